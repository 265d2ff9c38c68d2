//! Traversals that know which facts hold at each node.

mod closures;
mod hooks;
mod mutator;
mod sources;
mod visitor;

pub use closures::{
    map_with_constraint_context, mutate_with_constraint_context, visit_with_constraint_context,
    walk_with_constraint_context,
};
pub use hooks::WithConstraints;
pub use mutator::StmtExprMutatorWithConstraintContext;
pub use visitor::StmtExprVisitorWithConstraintContext;
