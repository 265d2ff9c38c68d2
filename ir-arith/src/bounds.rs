//! The values that a term can take under the current facts.
//!
//! `Engine::value` works out a `ValueSet` from those of the operands, and intersects it with what
//! the facts state about the term. `Engine::sum_value` also uses the relations between atoms.

use smallvec::SmallVec;

use crate::facts::{Claim, Relation};
use crate::sum::Sum;
use crate::term::{MAX_DEPTH, Node};
use crate::value_set::{Congruence, INFINITY, ValueSet};
use crate::{Effect, Engine, Op, Term, TermType};

/// How many of an atom's newest relations the bounding of a sum looks at.
const RELATIONS_PER_ATOM: usize = 6;

/// The atoms of a sum with their values.
type Atoms = SmallVec<[(Term, ValueSet); 6]>;

impl Engine {
    /// A superset of the values of all lanes of `term`, with signed arithmetic unbounded.
    pub(crate) fn value(&mut self, term: Term) -> ValueSet {
        if let Some(literal) = self.terms.as_int(term) {
            return ValueSet::point(literal);
        }
        let Node { dtype, depth, .. } = *self.terms.node(term);
        if !dtype.is_discrete() {
            return ValueSet::ANY;
        }
        if let Some(known) = self.values.get(term, &mut self.facts.clock) {
            return known;
        }
        let outer = self.facts.clock.start();
        let derived = (depth <= MAX_DEPTH).then(|| self.nested(|engine| engine.derive_value(term)));
        let derived = derived.flatten().unwrap_or_else(|| any_result(dtype));
        let value = match self.facts.about(term).value {
            ValueSet::ANY => derived,
            stated => derived.intersect(stated),
        };
        self.values.finish(term, value, &mut self.facts.clock, outer)
    }

    fn derive_value(&mut self, term: Term) -> ValueSet {
        let Node { op, dtype, args: [a, b, c], .. } = *self.terms.node(term);
        let unwrapped = match op {
            Op::Var => match self.facts.about(term).binding {
                Some(bound) => self.value(bound),
                None => return ValueSet::of_type(dtype),
            },
            Op::Add | Op::Sub | Op::Mul => self.ring_value(term),
            Op::Div | Op::FloorDiv => self.value(a).div(self.value(b), op == Op::FloorDiv),
            Op::Mod | Op::FloorMod => self.value(a).rem(self.value(b), op == Op::FloorMod),
            Op::Min => self.value(a).least(self.value(b)),
            Op::Max => self.value(a).greatest(self.value(b)),
            Op::Shl => self.value(a).mul(self.power_of_two(b, dtype)),
            Op::Shr => self.value(a).div(self.power_of_two(b, dtype), true),
            Op::BitAnd | Op::BitOr | Op::BitXor | Op::And | Op::Or => {
                bitwise(op, self.value(a), self.value(b))
            }
            Op::BitNot | Op::Not => self.value(a).scale(-1).add(ValueSet::point(-1)),
            Op::Select | Op::IfThenElse => self.choice_value(a, b, c),
            Op::Cast if dtype.is_integer() && self.terms.dtype(a).is_discrete() => {
                let value = self.value(a);
                return if dtype.contains(self.terms.dtype(a)) { value } else { value.wrap(dtype) };
            }
            Op::Ramp => {
                let lanes = ValueSet::between(0, i128::from(dtype.lanes()) - 1);
                self.value(a).add(self.value(b).mul(lanes))
            }
            Op::Broadcast | Op::Likely => self.value(a),
            Op::Let => any_result(dtype),
            _ if op.is_comparison() && self.terms.dtype(a).is_discrete() => {
                let verdict = order_verdict(op, self.value(b).add(self.value(a).scale(-1)));
                verdict.map_or(ValueSet::between(0, 1), |holds| ValueSet::point(holds.into()))
            }
            _ => return ValueSet::of_type(dtype),
        };
        if dtype.is_signed() { unwrapped } else { unwrapped.wrap(dtype) }
    }

    fn ring_value(&mut self, term: Term) -> ValueSet {
        let Node { op, dtype, effect, args: [a, b, _], .. } = *self.terms.node(term);
        let repeatable = effect != Effect::Writes;
        let sum = self.terms.ring_sum(term);
        if repeatable && dtype.lanes() == 1 && sum.coefficient(term) == 0 {
            return self.sum_value(&sum);
        }
        let (left, right) = (self.value(a), self.value(b));
        match op {
            Op::Add => left.add(right),
            Op::Sub => left.add(right.scale(-1)),
            _ if a == b && repeatable => left.mul(right).intersect(ValueSet::at_least(0)),
            _ => left.mul(right),
        }
    }

    fn power_of_two(&mut self, exponent: Term, dtype: TermType) -> ValueSet {
        let ValueSet { min, max, .. } = self.value(exponent);
        let power = |end: i64| 1i128 << end.clamp(0, i64::from(dtype.bits()) - 1);
        let multiple = Congruence::new(power(min).min(1 << 62) as i64, 0);
        ValueSet::between(power(min), power(max)).with(multiple)
    }

    fn choice_value(&mut self, condition: Term, on_true: Term, on_false: Term) -> ValueSet {
        match self.value(condition).as_point() {
            Some(0) => self.value(on_false),
            Some(_) => self.value(on_true),
            None => self.value(on_true).union(self.value(on_false)),
        }
    }

    /// The values of `sum`, from those of its atoms and from the relations between them.
    pub(crate) fn sum_value(&mut self, sum: &Sum) -> ValueSet {
        let mut total = ValueSet::point(sum.constant.into());
        let mut atoms = Atoms::new();
        let mut related = 0;
        for &(atom, coefficient) in &sum.terms {
            let value = self.value(atom);
            total = total.add(value.scale(coefficient));
            related += usize::from(self.facts.about(atom).has_relations());
            atoms.push((atom, value));
        }
        if related < 2 {
            return total;
        }
        let min = self.least_by_relations(sum, &atoms, &mut 12);
        let max = -self.least_by_relations(&sum.negated(), &atoms, &mut 12);
        total.intersect(ValueSet::between(min.into(), max.into()))
    }

    /// A lower bound of `sum`. Subtracting a quantity that is known to be at least zero keeps a
    /// lower bound valid, and improves it where that cancels atoms.
    fn least_by_relations(&mut self, sum: &Sum, atoms: &Atoms, attempts: &mut u32) -> i64 {
        let mut best = self.least_by_atoms(sum, atoms);
        let mut tried: SmallVec<[u32; 8]> = SmallVec::new();
        for &(atom, coefficient) in &sum.terms {
            let mut newest = self.facts.relations_of(atom);
            let relations = [(); RELATIONS_PER_ATOM].map(|()| newest.next());
            drop(newest);
            for id in relations.into_iter().flatten() {
                let Relation { claim: Claim::AtLeastZero(fact), defines: None, .. } =
                    self.facts.relation(id)
                else {
                    continue;
                };
                let share = fact.coefficient(atom);
                if share.signum() != coefficient.signum() || coefficient % share != 0 {
                    continue;
                }
                let shared = fact.terms.iter().filter(|term| sum.coefficient(term.0) != 0).count();
                // A relation with one shared atom helps only as a link in a chain.
                let useful = shared > 1 || fact.terms.len() == 2 && sum.terms.len() <= 3;
                if !useful || *attempts == 0 || tried.contains(&id) {
                    continue;
                }
                let Some(rest) = sum.plus(fact, -(coefficient / share)) else { continue };
                if rest.terms.len() + fact.terms.len() <= sum.terms.len() + 2 {
                    tried.push(id);
                }
                *attempts -= 1;
                best = best.max(match rest.terms.len() {
                    length if length <= sum.terms.len() => {
                        self.least_by_relations(&rest, atoms, attempts)
                    }
                    _ => self.least_by_atoms(&rest, atoms),
                });
            }
        }
        best
    }

    /// A lower bound of `sum` from the bounds of its atoms alone. An atom that is not in `atoms`
    /// came from a relation, and uses only its stated value, since deriving its value could recurse
    /// forever.
    fn least_by_atoms(&mut self, sum: &Sum, atoms: &Atoms) -> i64 {
        let mut least = Some(i128::from(sum.constant));
        for &(atom, coefficient) in &sum.terms {
            let known = atoms.iter().find(|known| known.0 == atom);
            let value = known.map_or_else(|| self.facts.about(atom).value, |known| known.1);
            let end = if coefficient > 0 { value.lower() } else { value.upper() };
            least = least.zip(end).and_then(|(least, end)| {
                least.checked_add(i128::from(end) * i128::from(coefficient))
            });
        }
        least.map_or(-INFINITY, |least| ValueSet::at_least(least).min)
    }
}

/// What an operator of type `dtype` can give, whatever its operands.
fn any_result(dtype: TermType) -> ValueSet {
    if dtype.is_signed() { ValueSet::ANY } else { ValueSet::of_type(dtype) }
}

/// Whether `a op b` holds, given the values of `b - a`.
fn order_verdict(op: Op, gap: ValueSet) -> Option<bool> {
    let (always, never) = match op {
        Op::Lt => (gap.min > 0, gap.max <= 0),
        Op::Le => (gap.min >= 0, gap.max < 0),
        Op::Eq => (gap.as_point() == Some(0), gap.excludes(0)),
        _ => return order_verdict(op.negated(), gap).map(|holds| !holds),
    };
    (always || never).then_some(always)
}

fn bitwise(op: Op, a: ValueSet, b: ValueSet) -> ValueSet {
    let combine = |a: i64, b: i64| match op {
        Op::BitAnd | Op::And => a & b,
        Op::BitOr | Op::Or => a | b,
        _ => a ^ b,
    };
    if let (Some(a), Some(b)) = (a.as_point(), b.as_point()) {
        return ValueSet::point(combine(a, b).into());
    }
    let mask = i128::from(a.magnitude_mask() | b.magnitude_mask());
    let is_and = matches!(op, Op::BitAnd | Op::And);
    let cap = |value: ValueSet| if value.min >= 0 { value.max } else { INFINITY };
    let ends = match op {
        _ if is_and && (a.min >= 0 || b.min >= 0) => {
            ValueSet::between(0, cap(a).min(cap(b)).into())
        }
        _ if is_and => ValueSet::between(-mask - 1, a.max.max(b.max).into()),
        _ if a.min >= 0 && b.min >= 0 => {
            // Each operand changes only those bits of the other that it can have itself.
            let [of_a, of_b] = [a, b].map(ValueSet::magnitude_mask);
            let min = if op == Op::BitXor {
                (a.min & !of_b).max(b.min & !of_a)
            } else {
                a.min.max(b.min)
            };
            let max = (a.max | of_b).min(b.max | of_a).min(a.add(b).max);
            ValueSet::between(min.into(), mask.min(max.into()))
        }
        Op::BitXor => ValueSet::between(-mask - 1, mask),
        _ => ValueSet::between(
            a.min.min(b.min).into(),
            if a.max < 0 || b.max < 0 { -1 } else { mask },
        ),
    };
    let ((count_a, bits_a), (count_b, bits_b)) = (a.low_bits(), b.low_bits());
    let (known_a, known_b): (i64, i64) = ((1i64 << count_a) - 1, (1i64 << count_b) - 1);
    let forced: i64 = match op {
        _ if is_and => known_a & !bits_a | known_b & !bits_b,
        Op::BitXor => 0,
        _ => bits_a | bits_b,
    };
    let count = (known_a & known_b | forced).trailing_ones();
    ends.with(Congruence::new(1 << count, combine(bits_a, bits_b).into()))
}
