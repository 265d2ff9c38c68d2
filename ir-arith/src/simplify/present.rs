//! Rewrites canonical terms to be short, by factoring products and by moving parts of a sum into
//! its quotients and extrema. Nothing here looks at the facts.

use super::extremum::opposite;
use crate::sum::{Sum, mul_add};
use crate::term::{MAX_DEPTH, Node, TermList};
use crate::{Engine, Op, Term, TermType};

impl Engine {
    pub(crate) fn present(&mut self, term: Term) -> Term {
        let Node { op, dtype, depth, effect, .. } = *self.terms.node(term);
        if depth == 1 || depth > MAX_DEPTH {
            return term;
        }
        if let Some(known) = self.presented.get(term, &mut self.facts.clock) {
            return known;
        }
        let outer = self.facts.clock.start();
        let is_sum = op.is_ring() && dtype.is_scalar_integer() && effect != crate::Effect::Writes;
        let result = self.nested(|engine| {
            let sum = is_sum.then(|| engine.terms.ring_sum(term));
            let plain = |atom: Term| engine.terms.node(atom).depth == 1;
            match sum {
                Some(sum) if sum.terms.iter().all(|term| plain(term.0)) => Some(term),
                Some(sum) if sum.coefficient(term) == 0 => engine.present_sum(sum, dtype),
                _ => None,
            }
            .unwrap_or_else(|| engine.map_args(term, Engine::present))
        });
        self.presented.finish(term, result.unwrap_or(term), &mut self.facts.clock, outer)
    }

    fn present_sum(&mut self, mut sum: Sum, dtype: TermType) -> Option<Term> {
        let mut shown = Sum::constant(0);
        while self.terms.is_nonlinear(&sum) && self.spend(100) {
            let Some((product, rest)) = self.nested(|engine| engine.take_product(&sum, dtype))?
            else {
                break;
            };
            shown.add_scaled(&product, 1)?;
            sum = rest;
        }
        if dtype.is_signed() {
            self.absorb(&mut sum, &mut shown, dtype);
        }
        shown.constant = mul_add(shown.constant, sum.constant, 1)?;
        for &(atom, coefficient) in &sum.terms {
            shown.add_term(self.present(atom), coefficient)?;
        }
        self.terms.build(&shown, dtype)
    }

    /// One step of Horner's scheme: a presented product, and the rest of `sum`.
    fn take_product(&mut self, sum: &Sum, dtype: TermType) -> Option<(Sum, Sum)> {
        let monomials = self.terms.monomials(sum);
        let mut candidates: TermList =
            monomials.iter().filter(|m| m.0.len() > 1).flat_map(|m| &m.0).copied().collect();
        candidates.sort_unstable();
        candidates.dedup();
        // Only a factor of several monomials is worth taking out.
        candidates.retain(|it| monomials.iter().filter(|m| m.0.contains(it)).count() > 1);
        let mut best: Option<(u64, Sum, Sum, Sum)> = None;
        for factor in candidates.into_iter().take(8) {
            let cofactor = self.terms.cofactor(&monomials, factor)?;
            let content = crate::value_set::gcd(cofactor.content(), cofactor.constant).max(1);
            let cofactor = cofactor.split(content).0;
            // Other multiples of the cofactor are taken out too, which gives forms like
            // `(n + 3) * (m + 7)`.
            let pivot = Sum::multiple(factor, content);
            let rest = sum.minus(&self.terms.product(&pivot, &cofactor)?)?;
            let (more, rest) = self.terms.long_division(&rest, &cofactor)?;
            let left = pivot.plus(&more, 1)?;
            let cost = self.terms.cost(&left) + self.terms.cost(&cofactor) + self.terms.cost(&rest);
            if best.as_ref().is_none_or(|best| cost < best.0) {
                best = Some((cost, left, cofactor, rest));
            }
        }
        let (_, left, right, rest) = best?;
        let mut scale: i64 = 1;
        let mut sides = TermList::new();
        for side in [right, left] {
            let unit: i64 = match side.terms[..] {
                [(_, coefficient)] if side.constant == 0 => coefficient,
                _ if side.terms.iter().all(|term| term.1 < 0) && side.constant <= 0 => -1,
                _ => 1,
            };
            scale = mul_add(0, scale, unit)?;
            sides.push(self.present_sum(side.split(unit.abs()).0.scaled(unit.signum())?, dtype)?);
        }
        Some((Sum::multiple(self.terms.make(Op::Mul, dtype, &sides), scale), rest))
    }

    /// Moves parts of `sum` into its quotients and extrema, wherever they cost less there.
    fn absorb(&mut self, sum: &mut Sum, shown: &mut Sum, dtype: TermType) {
        for &(atom, coefficient) in &sum.clone().terms {
            let op = self.terms.op(atom);
            if !matches!(op, Op::FloorDiv | Op::Min | Op::Max)
                || sum.coefficient(atom) != coefficient
            {
                continue;
            }
            let rest = sum.without(atom);
            let absorbed = match op {
                Op::FloorDiv => self.absorb_in_quotient(atom, coefficient, &rest, dtype),
                _ => self.absorb_in_extremum(atom, coefficient, &rest, dtype),
            };
            if let Some((part, rest)) = absorbed
                && let Some(more) = shown.plus(&part, 1)
            {
                (*shown, *sum) = (more, rest);
            }
        }
    }

    fn absorb_in_quotient(
        &mut self,
        atom: Term,
        coefficient: i64,
        rest: &Sum,
        dtype: TermType,
    ) -> Option<(Sum, Sum)> {
        let (dividend, divisor) = self.terms.by_constant(Op::FloorDiv, atom)?;
        let dividend = self.terms.ring_sum(dividend);
        if dividend.constant == 0 || rest.constant == 0 || rest.constant % coefficient != 0 {
            return None;
        }
        let dividend = dividend.offset(mul_add(0, rest.constant / coefficient, divisor)?)?;
        let operands = [self.present_sum(dividend, dtype)?, self.terms.args(atom)[1]];
        let quotient = self.terms.make(Op::FloorDiv, dtype, &operands);
        Some((Sum::multiple(quotient, coefficient), Sum { constant: 0, ..rest.clone() }))
    }

    fn absorb_in_extremum(
        &mut self,
        atom: Term,
        coefficient: i64,
        rest: &Sum,
        dtype: TermType,
    ) -> Option<(Sum, Sum)> {
        let op = self.terms.op(atom);
        let operands: Vec<Sum> = self
            .terms
            .operands_of(op, atom)
            .iter()
            .map(|&side| self.terms.ring_sum(side))
            .collect();
        let price = |engine: &Engine, operands: &[Sum], scale: i64, rest: &Sum| {
            let operand = |sum: &Sum| {
                let starts_negative =
                    sum.constant == 0 && sum.terms.iter().all(|term| term.1 == -1);
                engine.terms.cost(sum) + if starts_negative { 2 } else { 0 }
            };
            let scaling = scale.abs() > 1 || scale < 0 && rest.as_constant() == Some(0);
            operands.iter().map(operand).sum::<u64>()
                + engine.terms.cost(rest)
                + 2 * u64::from(scaling)
        };
        let mut best = (
            price(self, &operands, coefficient, rest),
            operands.clone(),
            coefficient,
            rest.clone(),
        );
        let unchanged = best.0;
        for scale in [coefficient, 1] {
            let scaled = operands.iter().map(|operand| operand.scaled(coefficient / scale));
            let (mut inside, mut outside) = (scaled.collect::<Option<Vec<Sum>>>()?, rest.clone());
            let parts = rest
                .terms
                .iter()
                .map(|&(atom, k)| Sum::multiple(atom, k))
                .chain([Sum::constant(rest.constant)]);
            for part in parts.filter(|part| (part.content() + part.constant) % scale == 0) {
                let share = part.split(scale.abs()).0;
                let moved: Vec<Sum> = inside
                    .iter()
                    .map(|operand| operand.plus(&share, scale.signum()))
                    .collect::<Option<_>>()?;
                let left = outside.minus(&part)?;
                if price(self, &moved, scale, &left) < price(self, &inside, scale, &outside) {
                    (inside, outside) = (moved, left);
                }
            }
            let cost = price(self, &inside, scale, &outside);
            if cost < best.0 {
                best = (cost, inside, scale, outside);
            }
        }
        let (cost, operands, scale, rest) = best;
        if cost == unchanged {
            return None;
        }
        let op = if scale.signum() == coefficient.signum() { op } else { opposite(op) };
        let sides = self.nested(|engine| {
            operands
                .into_iter()
                .map(|sum| engine.present_sum(sum, dtype))
                .collect::<Option<TermList>>()
        })??;
        let extremum = sides.into_iter().reduce(|a, b| self.terms.make(op, dtype, &[a, b]))?;
        Some((Sum::multiple(extremum, scale), rest))
    }
}
