//! Facts about expressions, and reasoning with them.

mod nodes;

pub use nodes::{
    BindingConstraint, ConstIntBound, Constraint, ConstraintNode, IntSet, IntervalSet, IterMapExpr,
    IterMapResult, IterMark, IterSplitExpr, IterSumExpr, ModularSet, PredicateConstraint,
    RangeConstraint,
};
