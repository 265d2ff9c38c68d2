//! Facts and the results of analyses, as nodes that files can hold.

use ir_core::{Array, Ref, Str, ir_node};

use crate::ir::{Expr, PrimExpr, Range, Type, Var};

/// A fact that holds at some place in a program.
#[ir_node(key = "sym.Constraint", base, handle = Constraint)]
pub struct ConstraintNode {}

/// A variable equals a value.
#[ir_node(key = "sym.BindingConstraint", parent = Constraint)]
pub struct BindingConstraint {
    /// The variable.
    pub var: Var,
    /// Its value.
    pub value: PrimExpr,
}

/// A variable lies in a range.
#[ir_node(key = "sym.RangeConstraint", parent = Constraint)]
pub struct RangeConstraint {
    /// The variable.
    pub var: Var,
    /// Its range.
    pub range: Ref<Range>,
}

/// A condition holds.
#[ir_node(key = "sym.PredicateConstraint", parent = Constraint)]
pub struct PredicateConstraint {
    /// The condition.
    pub condition: PrimExpr,
    /// Whether it comes from `tirx.assume_always`.
    #[ir(default)]
    pub assume_always: bool,
}

/// What is left of a constraint context in a file that TVM wrote: nothing.
#[ir_node(key = "sym.ConstraintContext", equality = unsupported)]
struct SavedContext {}

/// Inclusive bounds of an integer; the extremes of `i64` stand for infinity.
#[ir_node(key = "sym.ConstIntBound")]
pub struct ConstIntBound {
    /// The lower bound.
    pub min_value: i64,
    /// The upper bound.
    pub max_value: i64,
}

/// The integers `coeff * k + base`, for any `k`.
#[ir_node(key = "sym.ModularSet")]
pub struct ModularSet {
    /// The step; 0 for the constant `base`.
    pub coeff: i64,
    /// The remainder.
    pub base: i64,
}

/// A set of integers.
#[ir_node(key = "sym.IntSet", base, equality = unsupported)]
pub struct IntSet {}

/// The integers between two expressions, inclusive.
#[ir_node(key = "sym.IntervalSet", parent = IntSet)]
pub struct IntervalSet {
    /// The lower end.
    pub min_value: Expr,
    /// The upper end.
    pub max_value: Expr,
}

/// An index as a function of iterators.
#[ir_node(key = "sym.IterMapExpr", parent = Expr, base)]
pub struct IterMapExpr {}

/// A value that is taken as an iterator from 0 up to an extent.
#[ir_node(key = "sym.IterMark", equality = dag)]
pub struct IterMark {
    /// The value: a variable, or a sum of splits.
    pub source: PrimExpr,
    /// The number of its values.
    pub extent: PrimExpr,
}

/// `floor_mod(floor_div(source, lower_factor), extent) * scale`.
#[ir_node(key = "sym.IterSplitExpr", parent = IterMapExpr, new(ty: Type))]
pub struct IterSplitExpr {
    /// The iterator that is split.
    pub source: Ref<IterMark>,
    /// What it is divided by.
    pub lower_factor: PrimExpr,
    /// The number of values of this part.
    pub extent: PrimExpr,
    /// What the part is multiplied by.
    pub scale: PrimExpr,
}

/// A sum of splits, and an offset.
#[ir_node(key = "sym.IterSumExpr", parent = IterMapExpr, new(ty: Type))]
pub struct IterSumExpr {
    /// The splits.
    pub args: Array<Ref<IterSplitExpr>>,
    /// The offset.
    pub base: PrimExpr,
}

/// Indices as sums of splits, or why they are none.
#[ir_node(key = "sym.IterMapResult", equality = unsupported)]
pub struct IterMapResult {
    /// One sum for each index; empty on failure.
    pub indices: Array<Ref<IterSumExpr>>,
    /// The reasons for a failure.
    pub errors: Array<Str>,
    /// What holds at the points that padding added.
    pub padding_predicate: Option<PrimExpr>,
}
