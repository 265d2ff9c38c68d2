//! The pass `unroll-loop`.
//!
//! `obstacles` finds the loops that must stay. `UnrolledSize` counts the nodes of the result before
//! they are made, and `Unroller` copies the body of a loop for each of its `ConstantTurns`.

mod obstacles;

use ir_core::{
    AnyOption, Edit, EqualityKind, Mutate, Object, Pass, PassContext, PassOption, Ref, Region,
    Result, Rewrite, Value, Visit, VisitResult, Visitor, bail, ensure, ir_mutator, ir_visitor,
    register,
};
use ir_dialects::ir::{Effects, For, ForKind, IntImm, PrimExpr, Stmt, Var, VarNode};
use ir_dialects::s_tir;
use ir_dialects::sym::Analyzer;
use rustc_hash::FxHashMap;

use crate::analysis::holds;
use crate::analysis::jumps::jumps_out;
use crate::transform::pragmas::annotated;
use crate::transform::rewriting::{
    mutate_splicing, mutate_statements, rename_repeated, with_unique_variables,
};

/// `unroll-loop`: replaces each loop of the kind [`Unrolled`](ForKind::Unrolled) whose bounds and
/// step are constant by a copy of its body for each turn, with fresh variables.
///
/// The loop's annotations go on a loop of one turn around the copies. A loop with a `Break` or
/// `Continue` of its own stays. So does a loop that TVM must first see as a loop, with a remark. It
/// is an error if the result would have more nodes than [`PassContext::max_nodes`].
#[derive(Clone, Copy, Debug, Default)]
pub struct UnrollLoop;

register!(name "unroll-loop" as dyn Pass = &UnrollLoop);

const MAX_TURNS: PassOption<Option<i64>> =
    PassOption::new("max_turns", "Keep a loop that has more turns than this", || None);

impl Pass for UnrollLoop {
    fn summary(&self) -> &str {
        "Expands the loops that are marked as unrolled and have constant bounds"
    }

    fn run(&self, root: &mut Value, context: &PassContext) -> Result<bool> {
        context.check_size(root)?;
        let max_turns = MAX_TURNS.get(context)?;
        ensure!(max_turns.is_none_or(|most| most >= 0), "`max_turns` cannot be negative");
        let max_turns = max_turns.map_or(u64::MAX, i64::unsigned_abs);
        if !holds(root, |node: &Ref<For>| node.kind == ForKind::Unrolled)? {
            return Ok(false);
        }
        with_unique_variables(root, context, |function| {
            let obstacles = obstacles::find(function)?;
            let mut unroller =
                Unroller { context, obstacles, max_turns, nodes: 0, analyzer: Analyzer::new() };
            unroller.reserve(function, 1)?;
            let changed = mutate_splicing(&mut unroller, function)?;
            Ok(changed | (changed && rename_repeated(function, context)?))
        })
    }

    fn is_per_function(&self) -> bool {
        true
    }

    fn options(&self) -> &[&dyn AnyOption] {
        &[&MAX_TURNS]
    }
}

/// The values of a loop's variable.
#[derive(Clone, Copy)]
struct ConstantTurns {
    begin: i128,
    step: i128,
    count: u64,
}

impl ConstantTurns {
    /// The turns of `node` if it is to be unrolled, with `constant` to work out its bounds.
    fn of(
        node: &For,
        mut constant: impl FnMut(&PrimExpr) -> Option<i128>,
    ) -> Option<ConstantTurns> {
        let dtype = node.var.dtype();
        let is_sound = dtype.is_integer()
            && [&node.begin, &node.end, &node.step].iter().all(|bound| bound.dtype() == dtype);
        if node.kind != ForKind::Unrolled || !is_sound {
            return None;
        }
        let (begin, end, step) =
            (constant(&node.begin)?, constant(&node.end)?, constant(&node.step)?);
        let span = end.max(begin).abs_diff(begin);
        let count = span.div_ceil(u128::try_from(step).ok().filter(|step| *step > 0)?);
        (!jumps_out(&node.body)).then(|| ConstantTurns {
            begin,
            step,
            count: count.try_into().unwrap_or(u64::MAX),
        })
    }
}

fn literal(expr: &PrimExpr) -> Option<i128> {
    let constant: &Ref<IntImm> = expr.downcast_ref()?;
    constant.check_node().ok().and(constant.value.to_i128())
}

struct Unroller<'a> {
    context: &'a PassContext,
    /// The loops that have to stay, by their variables, each with the reason.
    obstacles: FxHashMap<Var, &'static str>,
    max_turns: u64,
    /// The size of the result, as far as it is known.
    nodes: u64,
    /// Evaluates constant bounds. It is given no facts.
    analyzer: Analyzer,
}

/// A layer that lists the `dag` nodes that the rewrite meets. A rewrite reuses its result for such
/// a node at later occurrences, but here a result is right for one turn only, so `Unroller` forgets
/// the listed results after each turn.
struct ListingDags;

#[derive(Default)]
struct Dags(Vec<Value>);

#[ir_mutator(layer)]
impl ListingDags {
    #[ir(passive, when = |ty| ty.equality() == EqualityKind::Dag)]
    fn dag(node: &mut Edit<Object>, cx: &mut Rewrite) -> Result<()> {
        cx.state::<Dags>().0.push(node.to_value());
        cx.descend(node)
    }
}

#[ir_mutator(extends = ListingDags)]
impl Unroller<'_> {
    fn for_loop(&mut self, node: &mut Edit<For>, cx: &mut Mutate<Self>) -> Result<Option<Stmt>> {
        if let Some(reason) = self.obstacles.get(&node.var) {
            let name = node.var.name.escape_debug();
            self.context.remark(format_args!("the loop over `{name}` stays, since {reason}"));
            return cx.descend(self, node).map(|()| None);
        }
        let reserved = ConstantTurns::of(node, literal);
        for bound in [For::BEGIN, For::END, For::STEP] {
            cx.mutate_field(self, node, bound)?;
        }
        cx.remap_unvisited(node)?;
        let Some(turns) =
            reserved.map_or_else(|| self.computed_turns(node), |turns| Ok(Some(turns)))?
        else {
            return cx.mutate_field(self, node, For::BODY).map(|_| None);
        };
        if turns.count > self.max_turns {
            let (name, count) = (node.var.name.escape_debug(), turns.count);
            self.context.remark(format_args!(
                "the loop over `{name}` stays, since its {count} turns are more than `max_turns`"
            ));
            return cx.mutate_field(self, node, For::BODY).map(|_| None);
        }
        let mut statements = Vec::new();
        let earlier_dags = cx.state::<Dags>().0.len();
        for turn in 0..turns.count {
            let value = turns.begin.wrapping_add(turns.step.wrapping_mul(turn.into()));
            cx.remap(&node.var, &PrimExpr::int(node.var.dtype(), value)?);
            mutate_statements(self, &node.body, &mut statements, cx)?;
            for dag in cx.state::<Dags>().0.split_off(earlier_dags) {
                cx.unmap(&dag);
            }
        }
        cx.unmap(&node.var);
        // The `tvm27.` annotations only record how the imported loop was written, so they go.
        let kept = node.annotations.iter().filter(|(key, _)| !key.starts_with("tvm27."));
        let kept = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        annotated(statements, kept, node).map(Some)
    }

    #[ir(subtypes)]
    fn variable(&mut self, node: &mut Edit<VarNode>, cx: &mut Mutate<Self>) -> Result<()> {
        if cx.region() == Region::Simple {
            // The type of a defined variable may depend on the turn, so the variable of the
            // previous copy cannot be reused.
            cx.unmap(node);
        }
        cx.descend(self, node)
    }
}

impl Unroller<'_> {
    /// The turns of a loop whose bounds are not literals. The first `reserve` counted its body only
    /// once, so the other copies are counted here.
    #[inline(never)]
    fn computed_turns(&mut self, node: &For) -> Result<Option<ConstantTurns>> {
        let constant = |bound: &PrimExpr| {
            literal(bound)
                .or_else(|| literal(&bound.is_pure().then(|| self.analyzer.simplify(bound))?))
        };
        let turns = ConstantTurns::of(node, constant);
        if let Some(ConstantTurns { count: count @ 2.., .. }) = turns
            && count <= self.max_turns
        {
            self.reserve(node.body.as_value(), count - 1)?;
        }
        Ok(turns)
    }

    /// Adds the size of `copies` copies of `root` to `nodes`, and fails if that passes the limit. A
    /// loop in `root` with literal bounds counts as unrolled.
    fn reserve(&mut self, root: &Value, copies: u64) -> Result<()> {
        let mut size = UnrolledSize {
            obstacles: &self.obstacles,
            max_turns: self.max_turns,
            nodes: self.nodes,
            copies,
        };
        size.visit(root)?;
        self.nodes = size.nodes;
        let limit = self.context.max_nodes;
        if self.nodes > limit {
            bail!("unrolling would make more than {limit} nodes; raise the limit with --max-nodes");
        }
        Ok(())
    }
}

struct UnrolledSize<'a> {
    obstacles: &'a FxHashMap<Var, &'static str>,
    max_turns: u64,
    nodes: u64,
    /// How many copies there will be of the current node.
    copies: u64,
}

#[ir_visitor(extends = s_tir::StmtExprVisitor)]
impl UnrolledSize<'_> {
    #[ir(entry)]
    fn any(&mut self, value: &Value, cx: &mut Visit<Self>) -> VisitResult {
        self.nodes = self.nodes.saturating_add(self.copies);
        let turns = value
            .downcast_ref::<For>()
            .filter(|node| !self.obstacles.contains_key(&node.var))
            .and_then(|node| ConstantTurns::of(node, literal))
            .filter(|turns| turns.count <= self.max_turns);
        let outer = self.copies;
        self.copies = outer.saturating_mul(turns.map_or(1, |turns| turns.count));
        cx.dispatch(self, value)?;
        self.copies = outer;
        Ok(())
    }
}
