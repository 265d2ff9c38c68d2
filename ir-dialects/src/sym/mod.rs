//! Facts about expressions, and reasoning with them.

mod analyzer;
mod answers;
mod nodes;
mod rule;
mod translate;

pub use analyzer::{Analyzer, Checkpoint};
pub use answers::{Bounds, Congruence, Interval, IterSplit, IterSum, Orderings};
pub use nodes::{
    BindingConstraint, ConstIntBound, Constraint, ConstraintNode, IntSet, IntervalSet, IterMapExpr,
    IterMapResult, IterMark, IterSplitExpr, IterSumExpr, ModularSet, PredicateConstraint,
    RangeConstraint,
};
pub use rule::Rule;
