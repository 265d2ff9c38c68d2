//! How the analyzer and `simplify` scale. It exits with 1 if either grows faster than it should.

use std::process::ExitCode;

use ir_bench::timing::{Measured, measure};
use ir_core::{DType, Edit, Mutate, Mutator, Pass, PassContext, Ref, Result, Value, ir_mutator};
use ir_dialects::ir::{
    AssertStmt, Evaluate, Expr, For, If, PrimExpr, PrimType, SeqStmt, Stmt, StringImm, TensorLoad,
    TensorStore, Var, VarNode,
};
use ir_dialects::prim::{floor_div, floor_mod, le, lt};
use ir_dialects::sym::Analyzer;
use ir_dialects::tirx::{self, TensorType, WithConstraints};
use ir_passes::{Simplify, count_occurrences};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Ten times the facts may take this many times as long.
const FACTS_LIMIT: f64 = 15.0;
/// Ten times the nodes may take this many times as long for each.
const NODES_LIMIT: f64 = 1.5;

fn var(name: &str) -> (Var, PrimExpr) {
    let var: Var = VarNode::new(PrimType::of(DType::INT32), name.into());
    (var.clone(), var.try_into().expect("the type is primitive"))
}

/// Pairs of a fact and a goal. Each goal needs its own fact and the one before.
fn chain_of_facts(count: usize) -> Vec<(PrimExpr, PrimExpr)> {
    let vars: Vec<PrimExpr> = (0..=count).map(|_| var("x").1).collect();
    let goal = |at: usize| le(&vars[at.max(1) - 1] + at.min(1) as i32 + 1, &vars[at + 1]);
    (0..count).map(|at| (lt(&vars[at], &vars[at + 1]), goal(at))).collect()
}

fn all_proved(proved: usize, count: usize) -> Result<i64> {
    match count - proved {
        0 => Ok(proved as i64),
        open => Err(ir_core::Error::new(format_args!("{open} goals were not proved"))),
    }
}

fn on_an_analyzer(count: usize) -> Result<Measured> {
    let steps: Vec<(PrimExpr, PrimExpr)> = chain_of_facts(count);
    let prove_all = |analyzer: &mut Analyzer| {
        let prove = |(fact, goal): &&(PrimExpr, PrimExpr)| {
            analyzer.assume(fact);
            analyzer.can_prove(goal)
        };
        Ok(steps.iter().filter(prove).count())
    };
    measure(|| Ok(Analyzer::new()), prove_all, |&proved| all_proved(proved, count))
}

/// Counts the evaluated conditions that it can prove.
struct Prover(usize);

#[ir_mutator(extends = tirx::StmtExprMutatorWithConstraintContext)]
impl Prover {
    fn goal(&mut self, node: &mut Edit<Evaluate>, cx: &mut Mutate<Self>) -> Result<()> {
        self.0 += usize::from(cx.analyzer().can_prove(&node.value.cast()?));
        Ok(())
    }
}

fn in_branch(condition: PrimExpr, body: impl IntoIterator<Item = Stmt>) -> Result<Stmt> {
    Ok(If::new(condition, SeqStmt::of(body), None)?.upcast())
}

/// Assertions in one branch, each followed by its goal, which may have a branch of its own.
fn in_a_mutator(count: usize, branch_each: bool) -> Result<Measured> {
    let mut body: Vec<Stmt> = Vec::new();
    for (fact, goal) in chain_of_facts(count) {
        body.push(AssertStmt::new(fact, StringImm::of("ValueError"), [].into())?.upcast());
        let goal: Stmt = Evaluate::new(goal.into()).upcast();
        body.push(if branch_each { in_branch(lt(var("y").1, 0), [goal])? } else { goal });
    }
    let root: Stmt = in_branch(lt(var("y").1, 0), body)?;
    let prove_all = |prover: &mut Prover| prover.mutate(&root).map(|_| prover.0);
    measure(|| Ok(Prover(0)), prove_all, |&proved| all_proved(proved, count))
}

fn tensor() -> Result<Expr> {
    let ty: Ref<TensorType> =
        TensorType::new([i32::MAX.into()].into(), PrimType::new(DType::INT32))?;
    Ok(VarNode::new(ty.upcast(), "A".into()).upcast())
}

fn in_loop(var: Var, extent: i32, body: impl IntoIterator<Item = Stmt>) -> Result<Stmt> {
    let [begin, end, step]: [PrimExpr; 3] = [0, extent, 1].map(PrimExpr::from);
    Ok(For::new(var, begin, end, step, Default::default(), SeqStmt::of(body))?.upcast())
}

/// Loop nests side by side, with variables and constants of their own and a guard that is needless.
fn loop_nests(count: i32) -> Result<Value> {
    let tensor: Expr = tensor()?;
    let nest = |number: i32| {
        let [(outer, i), (inner, j)]: [(Var, PrimExpr); 2] = ["i", "j"].map(var);
        let fused: PrimExpr = &i * 8 + &j;
        let index: PrimExpr = floor_div(&fused, 8) * 16 + floor_mod(&fused, 8) + number;
        let value: PrimExpr = TensorLoad::new(tensor.clone(), [index].into())?.into();
        let store: Ref<TensorStore> = TensorStore::new(tensor.clone(), [j].into(), value + 1)?;
        let guarded: Stmt = in_branch(lt(fused, 512), [store.upcast()])?;
        in_loop(outer, 64, [in_loop(inner, 8, [guarded])?])
    };
    Ok(SeqStmt::of((0..count).map(nest).collect::<Result<Vec<Stmt>>>()?).into_value())
}

/// One sum, as deep as it is long. It has nothing to cancel unless it has only one variable.
fn deep_sum(depth: i32, one_variable: bool) -> Value {
    let x: PrimExpr = var("x").1;
    let term = || if one_variable { x.clone() } else { var("y").1 };
    Expr::from((0..depth).fold(term(), |sum, _| sum + term())).into_value()
}

/// Loops and branches within one another, with a store at each level. Most guards are needless.
fn deep_nest(depth: i32) -> Result<Value> {
    let (tensor, n): (Expr, PrimExpr) = (tensor()?, var("n").1);
    let mut below: Option<Stmt> = None;
    for level in (0..depth).rev() {
        let store: Stmt =
            TensorStore::new(tensor.clone(), [level.into()].into(), n.clone())?.upcast();
        let body: Vec<Stmt> = [store].into_iter().chain(below).collect();
        below = Some(match level < depth / 2 {
            true if level % 2 == 0 => in_loop(var("i").0, 4, body)?,
            true => in_branch(lt(level, &n), body)?,
            false => in_branch(lt(0, &n), body)?,
        });
    }
    Ok(SeqStmt::of(below).into_value())
}

/// The nodes of `root`, and the nanoseconds that `simplify` takes for each.
fn simplify(root: &Value) -> Result<(u64, f64)> {
    let run = |copy: &mut Value| Simplify.run(copy, &PassContext::new());
    let nanos: i64 = measure(|| Ok(root.clone()), run, |&changed| Ok(changed.into()))?.nanos[0];
    let nodes: u64 = count_occurrences(root);
    Ok((nodes, nanos as f64 / nodes as f64))
}

/// The first argument picks the rows whose names hold it.
fn main() -> Result<ExitCode> {
    let wanted: String = std::env::args().nth(1).unwrap_or_default();
    let mut is_linear: bool = true;
    type Facts = fn(usize) -> Result<Measured>;
    let facts: [(&str, Facts); 3] = [
        ("facts on an analyzer", on_an_analyzer),
        ("facts inside a branch", |count| in_a_mutator(count, false)),
        ("facts, each proof in a branch", |count| in_a_mutator(count, true)),
    ];
    for (name, run) in facts.into_iter().filter(|row| row.0.contains(&wanted)) {
        let [small, large]: [f64; 2] =
            [run(10_000)?, run(100_000)?].map(|measured| measured.nanos[0] as f64 / 1e6);
        let ratio: f64 = large / small;
        println!("{name}: 10000 in {small:.1} ms, 100000 in {large:.1} ms, ratio {ratio:.1}");
        is_linear &= ratio <= FACTS_LIMIT;
    }
    type Program = fn(i32) -> Result<Value>;
    let programs: [(&str, Program); 4] = [
        ("simplify loop nests", |scale| loop_nests(2_000 * scale)),
        ("simplify a sum of one variable", |scale| Ok(deep_sum(100_000 * scale, true))),
        ("simplify a sum of many", |scale| Ok(deep_sum(100_000 * scale, false))),
        ("simplify nested statements", |scale| deep_nest(10_000 * scale)),
    ];
    for (name, make) in programs.into_iter().filter(|row| row.0.contains(&wanted)) {
        let ((few, small), (many, large)): ((u64, f64), (u64, f64)) =
            (simplify(&make(1)?)?, simplify(&make(10)?)?);
        let ratio: f64 = large / small;
        println!("{name}: {few} nodes at {small:.0} ns, {many} at {large:.0} ns, ratio {ratio:.2}");
        is_linear &= ratio <= NODES_LIMIT;
    }
    Ok(if is_linear { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
