//! Sums whose atoms may be monomials: products of other atoms, in sorted order.

use crate::sum::{Sum, mul_add};
use crate::term::TermList;
use crate::{Op, Term, Terms};

const MAX_DEGREE: usize = 8;

/// The factors of `whole` that are left after taking out those of `part`, if it has them all.
pub(super) fn cofactors(whole: &[Term], part: &[Term]) -> Option<TermList> {
    if !part.iter().all(|factor| whole.contains(factor)) {
        return None;
    }
    let mut rest = TermList::from_slice(whole);
    for factor in part {
        rest.remove(rest.iter().position(|other| other == factor)?);
    }
    Some(rest)
}

impl Terms {
    #[inline]
    pub(crate) fn factors(&self, atom: Term) -> TermList {
        self.operands_of(Op::Mul, atom)
    }

    /// The atom that is the product of `factors`, if there are any.
    fn atom_of(&mut self, factors: &mut [Term]) -> Option<Term> {
        factors.sort_unstable();
        factors.iter().copied().reduce(|a, b| self.make(Op::Mul, self.dtype(a), &[a, b]))
    }

    /// `coefficient` times the product of `factors`.
    pub(super) fn monomial(&mut self, mut factors: TermList, coefficient: i64) -> Sum {
        let product = self.atom_of(&mut factors);
        product.map_or(Sum::constant(coefficient), |atom| Sum::multiple(atom, coefficient))
    }

    /// The sum of those `monomials` that have `factor`, each without it.
    pub(super) fn cofactor(&mut self, monomials: &[(TermList, i64)], factor: Term) -> Option<Sum> {
        let mut sum = Sum::constant(0);
        for (factors, coefficient) in monomials.iter().filter(|it| it.0.contains(&factor)) {
            match self.atom_of(&mut cofactors(factors, &[factor])?) {
                Some(atom) => sum.add_term(atom, *coefficient)?,
                None => sum.constant = *coefficient,
            }
        }
        Some(sum)
    }

    /// The terms of `sum` as factors and a coefficient, the constant last.
    pub(super) fn monomials(&self, sum: &Sum) -> Vec<(TermList, i64)> {
        let constant = (sum.constant != 0).then(|| (TermList::new(), sum.constant));
        sum.terms.iter().map(|&(atom, k)| (self.factors(atom), k)).chain(constant).collect()
    }

    pub(crate) fn is_nonlinear(&self, sum: &Sum) -> bool {
        sum.terms.iter().any(|term| self.op(term.0) == Op::Mul)
    }

    /// The expanded product, unless that is too large.
    pub(super) fn product(&mut self, a: &Sum, b: &Sum) -> Option<Sum> {
        let mut product = a.scaled(b.constant)?;
        for &(right, right_coefficient) in &b.terms {
            product.add_term(right, mul_add(0, a.constant, right_coefficient)?)?;
            let of_right = self.factors(right);
            for &(left, left_coefficient) in &a.terms {
                let mut factors = self.factors(left);
                of_right.iter().for_each(|factor| factors.push(*factor));
                if factors.len() > MAX_DEGREE {
                    return None;
                }
                let coefficient = left_coefficient.checked_mul(right_coefficient)?;
                product.add_term(self.atom_of(&mut factors)?, coefficient)?;
            }
        }
        Some(product)
    }

    /// Writes `dividend` as `divisor * quotient + rest`, taking each step of long division that
    /// leaves the rest with no more terms than it had.
    pub(super) fn long_division(&mut self, dividend: &Sum, divisor: &Sum) -> Option<(Sum, Sum)> {
        let by_degree = |monomial: &(TermList, i64)| monomial.0.len();
        let (leading, leading_coefficient) =
            self.monomials(divisor).into_iter().max_by_key(by_degree)?;
        let length = |sum: &Sum| sum.terms.len() * 2 + usize::from(sum.constant != 0);
        let (mut quotient, mut rest) = (Sum::constant(0), dividend.clone());
        let divided = |&(atom, _): &(Term, i64)| {
            let factors = self.factors(atom);
            cofactors(&factors, &leading).map(|others| (factors, others))
        };
        let mut candidates: Vec<_> = dividend.terms.iter().filter_map(divided).collect();
        candidates.sort_by_key(|(factors, _)| std::cmp::Reverse(factors.len()));
        for (mut factors, others) in candidates {
            let atom = self.atom_of(&mut factors)?;
            let coefficient = rest.coefficient(atom);
            if coefficient == 0 || coefficient % leading_coefficient != 0 {
                continue;
            }
            let step = self.monomial(others, coefficient / leading_coefficient);
            let shorter = rest.minus(&self.product(&step, divisor)?)?;
            if length(&shorter) < length(&rest) {
                quotient.add_scaled(&step, 1)?;
                rest = shorter;
            }
        }
        Some((quotient, rest))
    }

    /// The greatest monomial that divides both sums, and the two quotients.
    pub(super) fn cancel_common_factor(&mut self, a: &Sum, b: &Sum) -> Option<(Sum, Sum, Sum)> {
        let parts = [self.monomials(a), self.monomials(b)];
        let (mut common, _) = parts[1].first()?.clone();
        let mut content: i64 = 0;
        for (factors, coefficient) in parts.iter().flatten() {
            let mut available = factors.clone();
            common.retain(|factor| {
                available
                    .iter()
                    .position(|other| other == factor)
                    .map(|at| available.remove(at))
                    .is_some()
            });
            content = crate::value_set::gcd(content, *coefficient);
        }
        let [a, b] = parts.map(|monomials| {
            monomials.iter().try_fold(Sum::constant(0), |sum, (factors, coefficient)| {
                sum.plus(&self.monomial(cofactors(factors, &common)?, coefficient / content), 1)
            })
        });
        Some((self.monomial(common, content), a?, b?))
    }
}
