//! What the constraint layers offer to the hooks above them.

use std::ops::DerefMut;

use ir_core::{Context, Includes, Mutate, Mutator, Visit, Visitor};

use super::{StmtExprMutatorWithConstraintContext, StmtExprVisitorWithConstraintContext};
use crate::ir::PrimExpr;
use crate::sym::{Analyzer, ConstraintContext};
use crate::tirx::Function;

mod sealed {
    pub trait Sealed {}
    impl<V> Sealed for ir_core::Visit<'_, '_, V> {}
    impl<M> Sealed for ir_core::Mutate<'_, '_, M> {}
}

/// The methods of `cx` in a visitor or mutator that extends a layer with a constraint context.
///
/// The analyzer borrows `cx`, so it cannot be kept across a descent, which changes the facts:
///
/// ```compile_fail,E0499
/// # use ir_core::{Edit, Mutate, Result, ir_mutator};
/// # use ir_dialects::{ir::If, tirx::{self, WithConstraints}};
/// struct Stale;
///
/// #[ir_mutator(extends = tirx::StmtExprMutatorWithConstraintContext)]
/// impl Stale {
///     fn branch(&mut self, node: &mut Edit<If>, cx: &mut Mutate<Self>) -> Result<()> {
///         let analyzer = cx.analyzer();
///         cx.descend(self, node)?;
///         analyzer.can_prove(&node.condition);
///         Ok(())
///     }
/// }
/// ```
///
/// A layer that collects no facts does not offer it:
///
/// ```compile_fail,E0599
/// # use ir_core::{Edit, Mutate, Result, ir_mutator};
/// # use ir_dialects::{ir::If, tirx::{self, WithConstraints}};
/// struct Blind;
///
/// #[ir_mutator(extends = tirx::StmtExprMutator)]
/// impl Blind {
///     fn branch(&mut self, node: &mut Edit<If>, cx: &mut Mutate<Self>) -> Result<()> {
///         cx.analyzer().can_prove(&node.condition);
///         Ok(())
///     }
/// }
/// ```
pub trait WithConstraints: sealed::Sealed + DerefMut<Target = Context> + Sized {
    /// The facts that hold here. One that you add lasts to the end of the innermost scope.
    #[inline]
    fn constraints(&mut self) -> &mut ConstraintContext {
        ConstraintContext::of(self)
    }

    /// An analyzer that knows exactly those facts; see [`Analyzer::of`].
    #[inline]
    fn analyzer(&mut self) -> &mut Analyzer {
        Analyzer::of(self)
    }

    /// Runs `work`, and then drops the facts that it added.
    #[inline]
    fn constraint_scope<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        ConstraintContext::scope(self, work)
    }

    /// See [`ConstraintContext::add_param_constraints`].
    fn add_param_constraints(&mut self, function: &Function) {
        self.constraints().add_param_constraints(function);
    }

    /// [`Analyzer::iter_map_simplify`] under the facts that hold here.
    fn iter_map_simplify_with_context(
        &mut self,
        indices: &[PrimExpr],
        non_trivial_only: bool,
    ) -> Vec<PrimExpr> {
        self.analyzer().iter_map_simplify(indices, non_trivial_only)
    }
}

impl<V: Visitor<Layer: Includes<StmtExprVisitorWithConstraintContext>>> WithConstraints
    for Visit<'_, '_, V>
{
}

impl<M: Mutator<Layer: Includes<StmtExprMutatorWithConstraintContext>>> WithConstraints
    for Mutate<'_, '_, M>
{
}
