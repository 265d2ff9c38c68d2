//! Linear combinations with integer coefficients.

use smallvec::SmallVec;

use crate::Term;
use crate::value_set::gcd;

/// Bounds the cost of each operation on a sum.
const MAX_TERMS: usize = 40;

/// `constant + Σ coefficient * atom`. Atoms are sorted and no coefficient is zero. No number is
/// `i64::MIN`, so each can be negated; an operation that would overflow gives `None`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sum<A: Copy = Term> {
    pub terms: SmallVec<[(A, i64); 6]>,
    pub constant: i64,
}

// The derived one would clone the terms one by one.
impl<A: Copy> Clone for Sum<A> {
    fn clone(&self) -> Self {
        Sum { terms: SmallVec::from_slice(&self.terms), constant: self.constant }
    }
}

/// `base + a * b`, unless that overflows or cannot be negated.
pub(crate) fn mul_add(base: i64, a: i64, b: i64) -> Option<i64> {
    a.checked_mul(b)?.checked_add(base).filter(|&result| result != i64::MIN)
}

impl<A: Copy + Ord> Sum<A> {
    pub(crate) fn constant(constant: i64) -> Self {
        Sum { terms: SmallVec::new(), constant }
    }

    pub(crate) fn atom(atom: A) -> Self {
        Sum::multiple(atom, 1)
    }

    #[inline]
    pub(crate) fn multiple(atom: A, coefficient: i64) -> Self {
        Sum { terms: SmallVec::from_slice(&[(atom, coefficient)]), constant: 0 }
    }

    pub(crate) fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub(crate) fn coefficient(&self, atom: A) -> i64 {
        self.terms.iter().find(|term| term.0 == atom).map_or(0, |term| term.1)
    }

    pub(crate) fn add_term(&mut self, atom: A, coefficient: i64) -> Option<()> {
        let terms = self.terms.as_mut_slice();
        // New atoms tend to come last.
        let after = terms.iter().rposition(|term| term.0 <= atom).map_or(0, |at| at + 1);
        let is_last = after == terms.len();
        match terms[..after].last_mut() {
            Some(term) if term.0 == atom => {
                term.1 = mul_add(term.1, coefficient, 1)?;
                if term.1 == 0 {
                    self.terms.remove(after - 1);
                }
            }
            _ if coefficient == 0 => {}
            _ if is_last => self.terms.push((atom, mul_add(0, coefficient, 1)?)),
            _ => self.terms.insert(after, (atom, mul_add(0, coefficient, 1)?)),
        }
        (self.terms.len() <= MAX_TERMS).then_some(())
    }

    pub(crate) fn add_scaled(&mut self, other: &Self, factor: i64) -> Option<()> {
        self.constant = mul_add(self.constant, other.constant, factor)?;
        other.terms.iter().try_for_each(|&(atom, k)| self.add_term(atom, k.checked_mul(factor)?))
    }

    /// `self + other * factor`.
    pub(crate) fn plus(&self, other: &Self, factor: i64) -> Option<Self> {
        let mut sum = self.clone();
        sum.add_scaled(other, factor)?;
        Some(sum)
    }

    pub(crate) fn minus(&self, other: &Self) -> Option<Self> {
        self.plus(other, -1)
    }

    pub(crate) fn scaled(&self, factor: i64) -> Option<Self> {
        if factor == 0 {
            return Some(Sum::constant(0));
        }
        let mut terms = SmallVec::from_slice(&self.terms);
        for (_, coefficient) in &mut terms {
            *coefficient = mul_add(0, *coefficient, factor)?;
        }
        Some(Sum { terms, constant: mul_add(0, self.constant, factor)? })
    }

    pub(crate) fn negated(&self) -> Self {
        let mut negated = Sum { constant: -self.constant, ..self.clone() };
        negated.terms.iter_mut().for_each(|term| term.1 = -term.1);
        negated
    }

    /// `-self - 1`, which is at least zero exactly when `self` is not.
    pub(crate) fn complement(&self) -> Option<Self> {
        self.negated().offset(-1)
    }

    pub(crate) fn offset(mut self, amount: i64) -> Option<Self> {
        self.constant = mul_add(self.constant, amount, 1)?;
        Some(self)
    }

    pub(crate) fn without(&self, atom: A) -> Self {
        let terms: SmallVec<[(A, i64); 6]> =
            self.terms.iter().copied().filter(|term| term.0 != atom).collect();
        Sum { terms, constant: self.constant }
    }

    /// The greatest common divisor of the coefficients; 0 if there are none.
    pub(crate) fn content(&self) -> i64 {
        self.terms.iter().fold(0, |divisor, term| gcd(divisor, term.1))
    }

    /// Writes `self` as `divisor * quotient + rest`, where the quotient takes the terms that the
    /// positive `divisor` divides, and the constant of the rest is in `0..divisor`.
    pub(crate) fn split(&self, divisor: i64) -> (Self, Self) {
        let mut quotient = Sum::constant(self.constant.div_euclid(divisor));
        let mut rest = Sum::constant(self.constant.rem_euclid(divisor));
        for &(atom, k) in &self.terms {
            match k % divisor {
                0 => quotient.terms.push((atom, k / divisor)),
                _ => rest.terms.push((atom, k)),
            }
        }
        (quotient, rest)
    }

    /// As [`Sum::split`], but the quotient also takes what it can from larger coefficients.
    pub(crate) fn split_coefficients(&self, divisor: i64) -> (Self, Self) {
        let part = |constant: i64, of: fn(i64, i64) -> i64| {
            let terms = self.terms.iter().map(|&(atom, k)| (atom, of(k, divisor)));
            Sum { terms: terms.filter(|term| term.1 != 0).collect(), constant }
        };
        (
            part(self.constant.div_euclid(divisor), |k, by| k / by),
            part(self.constant.rem_euclid(divisor), |k, by| k % by),
        )
    }

    /// The sum with coprime coefficients that is at least zero exactly when `self` is.
    pub(crate) fn tightened(self) -> Self {
        match self.content() {
            0 | 1 => self,
            content => self.split(content).0,
        }
    }
}
