//! The pass `unroll-loop`.

use ir_core::{
    DType, Edit, EqualityKind, Error, Mutate, Object, Pass, PassContext, Ref, Region, Result,
    Rewrite, Stop, Value, Visit, VisitResult, Visitor, ir_mutator, ir_visitor, register,
};
use ir_dialects::ir::{
    Break, Call, Continue, Effects, For, ForKind, IntImm, PrimExpr, Stmt, VarNode, While,
};
use ir_dialects::sym::Analyzer;
use ir_dialects::{s_tir, tvm27};

use crate::rewriting::{
    holds, mutate_splicing, mutate_statements, rename_repeated, spliced, with_unique_variables,
};

/// `unroll-loop`: replaces each loop of the kind [`Unrolled`](ForKind::Unrolled) whose bounds and
/// step are constant by a copy of its body for each turn, with fresh variables.
///
/// A loop with a `Break` or `Continue` of its own stays. It is an error if the result would have
/// more than [`PassContext::max_nodes`].
#[derive(Clone, Copy, Debug, Default)]
pub struct UnrollLoop;

register!(name "unroll-loop" as dyn Pass = &UnrollLoop);

impl Pass for UnrollLoop {
    fn summary(&self) -> &str {
        "Expands the loops that are marked as unrolled and have constant bounds"
    }

    fn run(&self, root: &mut Value, context: &PassContext) -> Result<bool> {
        if !holds(root, |node: &Ref<For>| node.kind == ForKind::Unrolled)? {
            return Ok(false);
        }
        with_unique_variables(root, context, |function| {
            let mut unroller: Unroller = Unroller { context, nodes: 0, analyzer: Analyzer::new() };
            unroller.reserve(function, 1)?;
            let changed: bool = mutate_splicing(&mut unroller, function)?;
            Ok(changed | (changed && rename_repeated(function, context)?))
        })
    }

    fn is_per_function(&self) -> bool {
        true
    }
}

/// The values of a loop's variable.
#[derive(Clone, Copy)]
struct Turns {
    begin: i128,
    step: i128,
    count: u64,
}

impl Turns {
    /// The turns of `node` if it is to be unrolled, with `constant` to work out its bounds.
    fn of(node: &For, mut constant: impl FnMut(&PrimExpr) -> Option<i128>) -> Option<Turns> {
        let dtype: DType = node.var.dtype();
        let is_sound: bool = dtype.is_integer()
            && [&node.begin, &node.end, &node.step].iter().all(|bound| bound.dtype() == dtype);
        if node.kind != ForKind::Unrolled || !is_sound {
            return None;
        }
        let (begin, end, step): (i128, i128, i128) =
            (constant(&node.begin)?, constant(&node.end)?, constant(&node.step)?);
        let span: u128 = end.max(begin).abs_diff(begin);
        let count: u128 = span.div_ceil(u128::try_from(step).ok().filter(|step| *step > 0)?);
        let leaves_early: bool = !matches!(JumpFinder.visit(&node.body), Ok(None));
        (!leaves_early).then(|| Turns { begin, step, count: count.try_into().unwrap_or(u64::MAX) })
    }
}

fn literal(expr: &PrimExpr) -> Option<i128> {
    let constant: &Ref<IntImm> = expr.downcast_ref()?;
    constant.check_node().ok().and(constant.value.to_i128())
}

struct Unroller<'a> {
    context: &'a PassContext,
    /// The size of the result, as far as it is known.
    nodes: u64,
    /// It is told no facts, and only works out constants.
    analyzer: Analyzer,
}

/// Lists the `dag` nodes that a rewrite meets. It remembers the result of each for later
/// occurrences, but that holds for one turn only.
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
        let reserved: Option<Turns> = Turns::of(node, literal);
        for bound in [For::BEGIN, For::END, For::STEP] {
            cx.mutate_field(self, node, bound)?;
        }
        let Some(turns) =
            reserved.map_or_else(|| self.computed_turns(node), |turns| Ok(Some(turns)))?
        else {
            return cx.mutate_field(self, node, For::BODY).map(|_| None);
        };
        let mut statements: Vec<Stmt> = Vec::new();
        let earlier_dags: usize = cx.state::<Dags>().0.len();
        for turn in 0..turns.count {
            let value: i128 = turns.begin.wrapping_add(turns.step.wrapping_mul(turn.into()));
            cx.remap(&node.var, &PrimExpr::int(node.var.dtype(), value)?);
            mutate_statements(self, &node.body, &mut statements, cx)?;
            for dag in cx.state::<Dags>().0.split_off(earlier_dags) {
                cx.unmap(&dag);
            }
        }
        cx.unmap(&node.var);
        Ok(Some(spliced(statements)))
    }

    fn variable(&mut self, node: &mut Edit<VarNode>, cx: &mut Mutate<Self>) -> Result<()> {
        if cx.region() == Region::Simple {
            // Its type may depend on the turn, so the variable of the last copy will not do.
            cx.unmap(node);
        }
        cx.descend(self, node)
    }
}

impl Unroller<'_> {
    /// The turns of a loop whose bounds were not literals, and so are not counted yet.
    #[inline(never)]
    fn computed_turns(&mut self, node: &For) -> Result<Option<Turns>> {
        let constant = |bound: &PrimExpr| {
            literal(bound)
                .or_else(|| literal(&bound.is_pure().then(|| self.analyzer.simplify(bound))?))
        };
        let turns: Option<Turns> = Turns::of(node, constant);
        if let Some(Turns { count: count @ 2.., .. }) = turns {
            self.reserve(node.body.as_value(), count - 1)?;
        }
        Ok(turns)
    }

    /// Counts `copies` of `root`, with the loops in it that have literal bounds unrolled.
    fn reserve(&mut self, root: &Value, copies: u64) -> Result<()> {
        let mut size: UnrolledSize = UnrolledSize { nodes: self.nodes, copies };
        size.visit(root)?;
        self.nodes = size.nodes;
        let limit: u64 = self.context.max_nodes;
        if self.nodes > limit {
            return Err(Error::new(format_args!(
                "unrolling would make more than {limit} nodes; raise the limit with --max-nodes"
            )));
        }
        Ok(())
    }
}

struct UnrolledSize {
    nodes: u64,
    /// How many copies there will be of the current node.
    copies: u64,
}

#[ir_visitor(extends = s_tir::StmtExprVisitor)]
impl UnrolledSize {
    #[ir(entry)]
    fn any(&mut self, value: &Value, cx: &mut Visit<Self>) -> VisitResult {
        self.nodes = self.nodes.saturating_add(self.copies);
        let turns: Option<Turns> =
            value.downcast_ref::<For>().and_then(|node| Turns::of(node, literal));
        let outer: u64 = self.copies;
        self.copies = outer.saturating_mul(turns.map_or(1, |turns| turns.count));
        cx.dispatch(self, value)?;
        self.copies = outer;
        Ok(())
    }
}

/// Interrupts at a jump that belongs to the loop whose body it visits.
struct JumpFinder;

fn found() -> VisitResult {
    Err(Stop::interrupt(true))
}

#[ir_visitor]
impl JumpFinder {
    fn break_loop(&mut self, _: &Ref<Break>, _: &mut Visit<Self>) -> VisitResult {
        found()
    }

    fn continue_loop(&mut self, _: &Ref<Continue>, _: &mut Visit<Self>) -> VisitResult {
        found()
    }

    fn old_break(&mut self, _: &Ref<tvm27::Break>, _: &mut Visit<Self>) -> VisitResult {
        found()
    }

    fn old_continue(&mut self, _: &Ref<tvm27::Continue>, _: &mut Visit<Self>) -> VisitResult {
        found()
    }

    fn call(&mut self, node: &Ref<Call>, cx: &mut Visit<Self>) -> VisitResult {
        let is_jump: bool =
            node.is_call_of("tirx.break_loop") || node.is_call_of("tirx.continue_loop");
        if is_jump { found() } else { cx.descend(self, node) }
    }

    fn for_loop(&mut self, node: &Ref<For>, cx: &mut Visit<Self>) -> VisitResult {
        [&node.begin, &node.end, &node.step].into_iter().try_for_each(|bound| cx.visit(self, bound))
    }

    fn while_loop(&mut self, node: &Ref<While>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit(self, &node.condition)
    }
}
