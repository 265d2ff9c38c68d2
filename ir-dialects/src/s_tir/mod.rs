//! Schedulable blocks.

mod block;
mod constraints;
mod layers;

pub use block::{IterType, IterVar, MatchBufferRegion, SBlock, SBlockRealize};
pub use constraints::{StmtExprMutatorWithConstraintContext, StmtExprVisitorWithConstraintContext};
pub use layers::{
    StmtExprMutator, StmtExprVisitor, mutate_block, mutate_block_realize, visit_block,
    visit_block_realize,
};
