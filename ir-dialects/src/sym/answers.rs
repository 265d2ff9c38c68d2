//! What the analyzer's queries return.

use crate::ir::PrimExpr;

/// A simplified expression.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Simplified {
    /// The result.
    pub expr: PrimExpr,
    /// Whether the input holds a node that the analyzer does not
    /// [look into](super::Analyzer::looks_into), and whose operands are therefore as they were.
    pub has_hidden_parts: bool,
}

/// Inclusive bounds of an integer. A missing end is no bound within 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bounds {
    /// The lower end.
    pub min: Option<i64>,
    /// The upper end.
    pub max: Option<i64>,
}

/// The integers `coeff * k + base`, for any integer `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Congruence {
    /// Never negative; 0 for the constant `base`.
    pub coeff: i64,
    /// In `0..coeff`, unless that is 0.
    pub base: i64,
}

/// The integers between two expressions, both included. A missing end is no bound.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Interval {
    /// The lower end.
    pub min: Option<PrimExpr>,
    /// The upper end.
    pub max: Option<PrimExpr>,
}

impl Interval {
    /// The interval with these ends, each an expression or `None`.
    pub fn new(min: impl Into<Option<PrimExpr>>, max: impl Into<Option<PrimExpr>>) -> Interval {
        Interval { min: min.into(), max: max.into() }
    }

    /// The integers from `begin` up to, and without, `begin + extent`.
    pub fn of_range(begin: &PrimExpr, extent: &PrimExpr) -> Interval {
        Interval::new(begin.clone(), begin + extent - 1)
    }
}

/// The orderings of two integers that the facts leave possible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Orderings {
    /// The first may be less.
    pub less: bool,
    /// They may be equal.
    pub equal: bool,
    /// The first may be greater.
    pub greater: bool,
}

/// `floor_mod(floor_div(source, lower_factor), extent) * scale`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IterSplit {
    /// An iterator, or a fusion: an expression that is itself an [`IterSum`].
    pub source: PrimExpr,
    /// The positive number by which the source is divided.
    pub lower_factor: i64,
    /// The positive modulus, if a remainder is taken.
    pub extent: Option<i64>,
    /// The coefficient in the sum.
    pub scale: i64,
}

/// An index as a sum of splits of iterators, and an offset that mentions none of them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IterSum {
    /// The splits, largest scale first.
    pub splits: Vec<IterSplit>,
    /// The offset.
    pub base: PrimExpr,
}
