//! The layers that know the domains of a block's iterators.

use ir_core::{Descent, Edit, Ref, Result, Rewrite, VisitResult, ir_mutator, ir_visitor};

use super::layers::{mutate_contents, mutate_domains};
use super::{SBlock, SBlockRealize, visit_block, visit_block_realize};
use crate::sym::ConstraintContext;
use crate::tirx;

/// [`tirx::StmtExprVisitorWithConstraintContext`], with each iterator of a block in its domain.
///
/// Blocks are visited as [`visit_block`] does. A realize adds nothing: neither its predicate nor
/// the values of the iterators.
#[derive(Clone, Copy, Debug, Default)]
pub struct StmtExprVisitorWithConstraintContext;

#[ir_visitor(layer, extends = tirx::StmtExprVisitorWithConstraintContext)]
impl StmtExprVisitorWithConstraintContext {
    #[ir(passive)]
    fn block(node: &Ref<SBlock>, cx: &mut Descent) -> VisitResult {
        ConstraintContext::scope_with(
            cx,
            |facts| facts.enter_block(node),
            |cx| visit_block(node, cx),
        )
    }

    #[ir(passive)]
    fn realize(node: &Ref<SBlockRealize>, cx: &mut Descent) -> VisitResult {
        visit_block_realize(node, cx)
    }
}

/// [`tirx::StmtExprMutatorWithConstraintContext`], with each iterator of a block in its domain.
///
/// Blocks are rewritten as [`mutate_block`](super::mutate_block) does. What follows the domains
/// sees them as rewritten.
#[derive(Clone, Copy, Debug, Default)]
pub struct StmtExprMutatorWithConstraintContext;

#[ir_mutator(layer, extends = tirx::StmtExprMutatorWithConstraintContext)]
impl StmtExprMutatorWithConstraintContext {
    #[ir(passive)]
    fn block(node: &mut Edit<SBlock>, cx: &mut Rewrite) -> Result<()> {
        for step in [mutate_domains, mutate_contents] {
            ConstraintContext::scope(cx, |cx| {
                ConstraintContext::of(cx).enter_block(node);
                step(node, cx)
            })?;
        }
        Ok(())
    }
}

impl ConstraintContext {
    /// Adds that each iterator of `block` lies in its domain.
    pub fn enter_block(&mut self, block: &SBlock) {
        for iterator in &block.iter_vars {
            if let Some(domain) = &iterator.dom {
                self.bind_range(&iterator.var, &domain.begin, &domain.extent);
            }
        }
    }
}
