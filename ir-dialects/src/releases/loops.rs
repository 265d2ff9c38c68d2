//! Rewrites a loop into plainer forms that run the same turns (iterations), for a release of TVM
//! that would miscompile the original.

use ir_core::{DType, Ref, Result, Str};

use crate::ir::{
    Bind, Effects, For, ForKind, IntImm, PrimExpr, PrimType, SeqStmt, Stmt, StmtNode, VarNode,
};
use crate::prim::{BinaryOp, cast, select};

/// The annotation that binds a parallel loop to threads.
pub(crate) const THREAD_TAG: &str = For::THREAD_BINDING;

/// A bound of 32 bits or more that is not constant is assumed to lie at least this far from the end
/// of its type's range, as TVM's own programs assume. Adding a smaller step then cannot overflow.
const HEADROOM: i128 = 1 << 16;

pub(crate) fn integer(expr: &PrimExpr) -> Option<i128> {
    expr.downcast_ref::<IntImm>()?.value.to_i128()
}

/// The largest value of an integer type of up to 64 bits.
pub(crate) fn largest(dtype: DType) -> i128 {
    (1 << (dtype.bits() - u8::from(dtype.is_int()))) - 1
}

/// Whether the loop is well-formed, as the other functions here need it to be.
pub(crate) fn is_sound(node: &For) -> bool {
    let dtype = node.var.dtype();
    let fits = |bound: &PrimExpr| {
        let limit = largest(dtype);
        let range = if dtype.is_int() { -limit - 1..=limit } else { 0..=limit };
        bound.dtype() == dtype && integer(bound).is_none_or(|value| range.contains(&value))
    };
    dtype.is_integer()
        && dtype.is_scalar()
        && (2..=64).contains(&dtype.bits())
        && [&node.begin, &node.end, &node.step].into_iter().all(fits)
        && integer(&node.step).is_none_or(|step| step > 0)
}

/// Whether the loop starts at 0 and steps by 1.
pub(crate) fn counts_from_zero(node: &For) -> bool {
    node.begin.as_int() == Some(0) && node.step.as_int() == Some(1)
}

pub(crate) fn thread_tag(node: &For) -> Option<Str> {
    node.annotations.get_str(THREAD_TAG).filter(|_| node.kind == ForKind::Parallel)?.cast().ok()
}

/// Whether adding the step to a value below `limit` may leave the variable's type.
pub(crate) fn step_may_overflow(node: &For, limit: Option<i128>) -> bool {
    let dtype = node.var.dtype();
    match (integer(&node.step), limit) {
        (Some(1), None) => false,
        (Some(step), Some(limit)) => limit - 1 + step > largest(dtype),
        (step, _) => dtype.bits() < 32 || step.is_some_and(|step| step > HEADROOM),
    }
}

/// Statements that evaluate a loop's bounds, to stand before it.
#[derive(Default)]
pub(crate) struct Prelude(Vec<Stmt>);

impl Prelude {
    /// Returns a constant as it is. Any other value is bound to a new variable, which is returned.
    pub(crate) fn bind(&mut self, name: &str, value: &PrimExpr) -> Result<PrimExpr> {
        if value.is::<IntImm>() {
            return Ok(value.clone());
        }
        let var = VarNode::new(value.ty.clone(), name.into());
        self.0.push(Bind::new(var.clone(), value.clone().into())?.upcast());
        var.try_into()
    }

    /// The loop with each impure bound replaced by a variable that this prelude binds.
    pub(crate) fn settle(&mut self, node: &Ref<For>) -> Result<Ref<For>> {
        let mut node = node.clone();
        for (name, field) in [("begin", For::BEGIN), ("end", For::END), ("step", For::STEP)] {
            if !field.get(&node).is_pure() {
                let value = self.bind(name, field.get(&node))?;
                node = node.with(field, value);
            }
        }
        Ok(node)
    }

    pub(crate) fn before(mut self, statement: Stmt) -> Stmt {
        if self.0.is_empty() {
            return statement;
        }
        self.0.push(statement);
        SeqStmt::verbatim(self.0.into()).upcast()
    }
}

/// Rewrites a loop with pure bounds to count its turns from 0, in the type `dtype`. The body starts
/// by computing the old variable from the count.
pub(crate) fn counted(node: &Ref<For>, dtype: DType) -> Result<Ref<For>> {
    let int = |value: i128| PrimExpr::int(dtype, value);
    let widened = |bound: &PrimExpr| integer(bound).map_or_else(|| cast(dtype, bound), int);
    let (begin, end, step) = (widened(&node.begin)?, widened(&node.end)?, widened(&node.step)?);
    let count =
        if let [Some(begin), Some(end), Some(step @ 1..)] = [&begin, &end, &step].map(integer) {
            let span = int((end - begin).max(0));
            span.map_err(|error| error.context("the distance between the loop's bounds"))?;
            int(((end - begin).max(0) + step - 1) / step)?
        } else if step.as_int() == Some(1) {
            BinaryOp::Sub.node(BinaryOp::Max.node(end, begin.clone()), begin.clone())
        } else {
            let last = BinaryOp::Sub.node(BinaryOp::Sub.node(end.clone(), begin.clone()), int(1)?);
            let count = BinaryOp::Add.node(BinaryOp::FloorDiv.node(last, step.clone()), int(1)?);
            select(BinaryOp::LT.node(begin.clone(), end), count, int(0)?)?
        };
    let turn = VarNode::new(PrimType::of(dtype), format!("{}_turn", node.var.name).into());
    let value = cast(node.var.dtype(), begin + PrimExpr::try_from(turn.clone())? * step)?;
    let first: Stmt = Bind::new(node.var.clone(), value.into())?.upcast();
    let body =
        SeqStmt::verbatim([first].into_iter().chain(node.body.seq.iter().cloned()).collect());
    Ok(For::new(turn, int(0)?, count, int(1)?, node.kind, body)?
        .with(For::ANNOTATIONS, node.annotations.clone())
        .with(StmtNode::LOC, node.loc.clone()))
}

/// The loop as [`counted`] in 64 bits, preceded by the statements that evaluate its bounds.
pub(crate) fn widened(node: &Ref<For>) -> Result<Stmt> {
    let dtype = if node.var.dtype() == DType::UINT64 { DType::UINT64 } else { DType::INT64 };
    let mut prelude = Prelude::default();
    let node = counted(&prelude.settle(node)?, dtype)?;
    Ok(prelude.before(node.upcast()))
}
