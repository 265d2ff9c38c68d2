//! The four closure traversals, with facts.

use ir_core::{
    Context, Field, MapCallbacks, MutateCallbacks, Order, Result, Target, Value, VisitCallbacks,
    WalkCallbacks,
};

use super::{StmtExprMutatorWithConstraintContext, StmtExprVisitorWithConstraintContext};

/// [`walk`](ir_core::walk) with facts. A callback gets them from its context, with
/// [`ConstraintContext::of`](crate::sym::ConstraintContext::of) or
/// [`Analyzer::of`](crate::sym::Analyzer::of).
///
/// To start with facts, or to know the domains of blocks, give a layer to [`Context::walk`].
pub fn walk_with_constraint_context<M>(
    root: &impl Field,
    order: Order,
    callbacks: impl WalkCallbacks<M>,
) -> Result<Option<Value>> {
    Context::new().walk(StmtExprVisitorWithConstraintContext, root, order, callbacks)
}

/// [`visit`](ir_core::visit) with facts, as in [`walk_with_constraint_context`].
pub fn visit_with_constraint_context<M>(
    root: &impl Field,
    callbacks: impl VisitCallbacks<M>,
) -> Result<Option<Value>> {
    Context::new().visit(StmtExprVisitorWithConstraintContext, root, callbacks)
}

/// [`map`](ir_core::map) with facts, as in [`walk_with_constraint_context`].
pub fn map_with_constraint_context<T: Target, M>(
    root: T,
    order: Order,
    callbacks: impl MapCallbacks<M>,
) -> Result<T::Output> {
    Context::new().map(StmtExprMutatorWithConstraintContext, root, order, callbacks)
}

/// [`mutate`](ir_core::mutate) with facts, as in [`walk_with_constraint_context`].
pub fn mutate_with_constraint_context<T: Target, M>(
    root: T,
    callbacks: impl MutateCallbacks<M>,
) -> Result<T::Output> {
    Context::new().mutate(StmtExprMutatorWithConstraintContext, root, callbacks)
}
