//! Compares a node that is declared in this crate with a built-in one of the same shape.
//!
//! Usage: `downstream [DEPTH]`. It builds a full binary tree of each kind, and prints the least
//! time that each traversal took, in nanoseconds for each inner node.
#![forbid(unsafe_code)]

use ir_bench::timing::{Measured, measure};
use ir_core::{
    DType, Edit, Mutate, Mutator, Ref, Result, Visit, VisitResult, Visitor, ir_mutator, ir_node,
    ir_visitor,
};
use ir_dialects::ir::{Expr, FloatImm, PrimExpr};
use ir_dialects::prim::Add;
use ir_dialects::s_tir;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Has the fields and the children of [`Add`].
#[ir_node(
    key = "bench.Mean", parent = Expr, visit = [a, b],
    infer = |node| { node.ty = node.a.ty.clone(); Ok(()) },
)]
struct Mean {
    a: PrimExpr,
    b: PrimExpr,
}

/// Counts the leaves; the inner nodes take their default descent.
struct CountLeaves(i64);

#[ir_visitor(extends = s_tir::StmtExprVisitor)]
impl CountLeaves {
    fn leaf(&mut self, _: &Ref<FloatImm>, _: &mut Visit<Self>) -> VisitResult {
        self.0 += 1;
        Ok(())
    }
}

/// Has a hook on each inner node.
struct CountInner(i64);

#[ir_visitor(extends = s_tir::StmtExprVisitor)]
impl CountInner {
    fn built_in(&mut self, node: &Ref<Add>, cx: &mut Visit<Self>) -> VisitResult {
        self.0 += 1;
        cx.descend(self, node)
    }

    fn downstream(&mut self, node: &Ref<Mean>, cx: &mut Visit<Self>) -> VisitResult {
        self.0 += 1;
        cx.descend(self, node)
    }
}

/// Replaces every leaf, so that every inner node changes.
struct ReplaceLeaves(PrimExpr, i64);

#[ir_mutator(extends = s_tir::StmtExprMutator)]
impl ReplaceLeaves {
    fn leaf(&mut self, _: &mut Edit<FloatImm>, _: &mut Mutate<Self>) -> Option<PrimExpr> {
        self.1 += 1;
        Some(self.0.clone())
    }
}

type Join = fn(PrimExpr, PrimExpr) -> Result<PrimExpr>;
type Workload = fn(&dyn Fn() -> Result<PrimExpr>) -> Result<Measured>;

fn tree(depth: u32, join: Join) -> Result<PrimExpr> {
    match depth {
        0 => PrimExpr::float(DType::FLOAT32, 1.0),
        _ => join(tree(depth - 1, join)?, tree(depth - 1, join)?),
    }
}

fn replacer() -> ReplaceLeaves {
    ReplaceLeaves(2f32.into(), 0)
}

const WORKLOADS: [(&str, Workload); 4] = [
    ("visit, default descent", |build| {
        let root: PrimExpr = build()?;
        let work = |count: &mut CountLeaves| count.visit(&root).map(|_| count.0 - 1);
        measure(|| Ok(CountLeaves(0)), work, |inner| Ok(*inner))
    }),
    ("visit, with a hook", |build| {
        let root: PrimExpr = build()?;
        let work = |count: &mut CountInner| count.visit(&root).map(|_| count.0);
        measure(|| Ok(CountInner(0)), work, |inner| Ok(*inner))
    }),
    ("rewrite into a copy", |build| {
        let root: PrimExpr = build()?;
        let work = |replace: &mut ReplaceLeaves| Ok((replace.mutate(&root)?, replace.1 - 1));
        measure(|| Ok(replacer()), work, |(_, inner)| Ok(*inner))
    }),
    ("rewrite in place", |build| {
        let work = |(root, replace): &mut (PrimExpr, ReplaceLeaves)| {
            replace.mutate(root).map(|_| replace.1 - 1)
        };
        measure(|| Ok((build()?, replacer())), work, |inner| Ok(*inner))
    }),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const ROUNDS: usize = 3;
    let depth: u32 = std::env::args().nth(1).map_or(Ok(12), |text| text.parse())?;
    if !(1..=24).contains(&depth) {
        return Err("the depth is from 1 to 24".into());
    }
    let inner_nodes: i64 = (1 << depth) - 1;
    let joins: [Join; 2] =
        [|a, b| Add::new(a, b).map(PrimExpr::from), |a, b| Mean::new(a, b)?.cast()];
    println!("{:24}{:>12}{:>12}{:>8}", "", "prim.Add", "bench.Mean", "ratio");
    for (name, workload) in WORKLOADS {
        let mut least: [f64; 2] = [f64::INFINITY; 2];
        // The two take turns, so that a change in the machine's load meets both.
        for kind in [0, 1].repeat(ROUNDS) {
            let measured: Measured = workload(&|| tree(depth, joins[kind]))?;
            assert_eq!(measured.check, inner_nodes, "`{name}` did not reach every node");
            least[kind] = least[kind].min(measured.nanos[0] as f64 / inner_nodes as f64);
        }
        let [built_in, downstream]: [f64; 2] = least;
        println!("{name:24}{built_in:12.2}{downstream:12.2}{:8.2}", downstream / built_in);
    }
    Ok(())
}
