//! Reading terms as sums, and writing sums as terms.

use crate::sum::{Sum, mul_add};
use crate::term::Node;
use crate::{Engine, Op, Term, TermType, Terms};

impl Terms {
    /// `term` as a `Sum`, with its additions, subtractions and constant multiples opened. For an
    /// unsigned term, the result is right only modulo 2 to the power of the type's width.
    pub(crate) fn ring_sum(&self, term: Term) -> Sum {
        let mut sum = Sum::constant(0);
        match self.open_into(&mut sum, term, 1, &mut 96) {
            Some(()) => sum,
            None => Sum::atom(term),
        }
    }

    fn open_into(
        &self,
        sum: &mut Sum,
        mut term: Term,
        mut scale: i64,
        steps: &mut u32,
    ) -> Option<()> {
        loop {
            *steps = steps.checked_sub(1)?;
            let Node { op, args: [a, b, _], .. } = *self.node(term);
            match op {
                Op::Add => self.open_into(sum, b, scale, steps)?,
                Op::Sub => self.open_into(sum, b, -scale, steps)?,
                Op::Mul => match (self.as_small(a), self.as_small(b)) {
                    (_, Some(factor)) => scale = mul_add(0, scale, factor)?,
                    (Some(factor), _) => {
                        (term, scale) = (b, mul_add(0, scale, factor)?);
                        continue;
                    }
                    _ => return sum.add_term(term, scale),
                },
                _ => {
                    let Some(value) = self.as_small(term) else { return sum.add_term(term, scale) };
                    sum.constant = mul_add(sum.constant, value, scale)?;
                    return Some(());
                }
            }
            term = a;
        }
    }

    /// The term for a sum of atoms of type `dtype`: positive terms first, large coefficients
    /// first, the constant last. It is `None` if a signed type cannot hold one of the numbers.
    pub(crate) fn build(&mut self, sum: &Sum, dtype: TermType) -> Option<Term> {
        let reduce = |k: i64| match dtype.period() {
            Some(period) if !dtype.is_signed() => k % period,
            _ => k,
        };
        let mut parts = sum.clone().terms;
        if !dtype.is_signed() {
            parts.iter_mut().for_each(|part| part.1 = reduce(part.1));
            parts.retain(|part| part.1 != 0);
        }
        parts.sort_by_key(|&(_, k)| (k < 0, -k.abs()));
        let mut constant = reduce(sum.constant);
        let mut built = None;
        if parts.first().is_none_or(|first| first.1 < 0 && (constant != 0 || !dtype.is_signed())) {
            let first = i128::from(std::mem::take(&mut constant));
            built =
                Some(self.int(dtype, if dtype.is_signed() { first } else { dtype.wrap(first) })?);
        }
        let last = (constant != 0).then_some((None, constant));
        for (atom, k) in parts.iter().map(|&(atom, k)| (Some(atom), k)).chain(last) {
            let subtract = k < 0 && built.is_some() && dtype.holds((-k).into());
            let part = match (atom, if subtract { -k } else { k }) {
                (Some(atom), 1) => atom,
                (Some(atom), k) => {
                    let factor = self.int(dtype, k.into())?;
                    self.make(Op::Mul, dtype, &[atom, factor])
                }
                (None, k) => self.int(dtype, k.into())?,
            };
            let op = if subtract { Op::Sub } else { Op::Add };
            built = Some(built.map_or(part, |before| self.make(op, dtype, &[before, part])));
        }
        built
    }

    /// Roughly the size of [`Terms::build`]'s result, with divisions weighing extra.
    pub(crate) fn cost(&self, sum: &Sum) -> u64 {
        let part = |&(atom, k): &(Term, i64)| {
            let node = self.node(atom);
            u64::from(node.size) + u64::from(node.divisions) + if k.abs() == 1 { 1 } else { 3 }
        };
        sum.terms.iter().map(part).sum::<u64>() + if sum.constant == 0 { 0 } else { 2 }
    }

    /// The dividend and divisor of `term`, if it is `op` by a positive constant.
    pub(crate) fn by_constant(&self, op: Op, term: Term) -> Option<(Term, i64)> {
        let node = self.node(term);
        let divisor: i64 = (node.op == op).then(|| self.as_small(node.args[1]))??;
        (divisor > 0).then_some((node.args[0], divisor))
    }
}

impl Engine {
    /// A sum that equals the integer `term` exactly. A term that may wrap stays a single atom.
    pub(crate) fn exact_sum(&mut self, term: Term) -> Sum {
        let Node { op, dtype, .. } = *self.terms.node(term);
        let sum = self.terms.ring_sum(term);
        if dtype.is_signed() || !op.is_ring() {
            return sum;
        }
        let shift = self.sum_value(&sum).wrap_shift(dtype);
        shift.and_then(|shift| sum.offset(shift)).unwrap_or_else(|| Sum::atom(term))
    }

    /// A term that equals `sum` exactly, or `None` if it might wrap.
    pub(crate) fn build_exact(&mut self, sum: &Sum, dtype: TermType) -> Option<Term> {
        let is_atom = sum.constant == 0 && matches!(sum.terms[..], [(_, 1)]);
        let exact = dtype.is_signed() || is_atom || self.sum_value(sum).fits(dtype);
        exact.then(|| self.terms.build(sum, dtype))?
    }

    /// `b - a`, less one if `strict`: at least zero exactly when `a` comes before `b`.
    pub(crate) fn gap(&mut self, a: Term, b: Term, strict: bool) -> Option<Sum> {
        self.exact_sum(b).minus(&self.exact_sum(a))?.offset(-i64::from(strict))
    }

    /// For an ordering, the sum that is at least zero exactly when it holds; for `==` and `!=`,
    /// the difference of the sides.
    pub(crate) fn comparison_sum(&mut self, op: Op, a: Term, b: Term) -> Option<Sum> {
        match op {
            Op::Gt | Op::Ge => self.gap(b, a, op == Op::Gt),
            _ => self.gap(a, b, op == Op::Lt),
        }
    }
}
