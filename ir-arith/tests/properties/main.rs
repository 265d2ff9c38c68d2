//! Each query against evaluation, on random terms and facts. `IR_ARITH_CASES` sets how many.

mod generate;

use generate::World;
use ir_arith::{Effort, Interval, Op, Overflow, Term};

/// Runs `check` on each seeded world. It returns how many answers it could test, so that a
/// generator that drifts into undefined terms or a query that always gives up is noticed.
fn for_each_world(check: impl Fn(&mut World) -> usize) {
    let cases = std::env::var("IR_ARITH_CASES").map_or(1500, |count| count.parse().unwrap());
    let tested: usize = (0..cases).map(|seed| check(&mut World::new(seed))).sum();
    assert!(tested as u64 > cases / 20, "only {tested} answers were tested");
}

fn any_term(world: &mut World) -> Term {
    match world.below(6) {
        0 | 1 => world.condition(3),
        2 => world.vector(2),
        _ => world.integer(4),
    }
}

#[test]
fn a_simplified_term_has_the_same_value_even_where_overflow_wraps() {
    for_each_world(|world| {
        let (term, effort) = (any_term(world), world.pick(&[Effort::Quick, Effort::Thorough]));
        let simplified = world.engine.simplify(term, effort);
        assert_eq!(world.engine.terms.dtype(simplified), world.engine.terms.dtype(term));
        let samples = world.samples(term);
        for (at, lanes) in &samples {
            for (lane, &expected) in (0..).zip(lanes) {
                for overflow in [Overflow::Unbounded, Overflow::Wrap] {
                    let found = world.evaluate(simplified, lane, at, overflow);
                    assert_eq!(
                        found,
                        Some(expected),
                        "{overflow:?} at {at:?}: {}",
                        world.describe(&[term, simplified])
                    );
                }
            }
        }
        usize::from(simplified != term && !samples.is_empty())
    });
}

#[test]
fn what_is_proved_holds() {
    for_each_world(|world| {
        let term = world.condition(3);
        let proved = world.engine.can_prove(term);
        let samples = if proved { world.samples(term) } else { Vec::new() };
        for (at, lanes) in &samples {
            assert_eq!(lanes[0], 1, "at {at:?}: {}", world.describe(&[term]));
        }
        usize::from(!samples.is_empty())
    });
}

#[test]
fn a_value_that_occurs_is_never_ruled_out() {
    for_each_world(|world| {
        let term = world.integer(4);
        let Some((at, lanes)) = world.samples(term).pop() else { return 0 };
        let value = world.int(lanes[0]);
        assert!(
            world.engine.try_compare(term, value).equal,
            "at {at:?}: {}",
            world.describe(&[term, value])
        );
        1
    });
}

#[test]
fn orderings_and_equalities_hold() {
    for_each_world(|world| {
        let (a, b) = (world.integer(3), world.integer(2));
        let (possible, same) = (world.engine.try_compare(a, b), world.engine.can_prove_equal(a, b));
        for (at, lanes) in world.samples(a) {
            let Some(other) = world.evaluate(b, 0, &at, Overflow::Undefined) else { continue };
            let allowed = match lanes[0].cmp(&other) {
                std::cmp::Ordering::Less => possible.less && !same,
                std::cmp::Ordering::Equal => possible.equal,
                std::cmp::Ordering::Greater => possible.greater && !same,
            };
            assert!(allowed, "{possible:?} at {at:?}: {}", world.describe(&[a, b]));
        }
        usize::from(!(possible.less && possible.equal && possible.greater))
    });
}

#[test]
fn bounds_and_congruences_hold() {
    for_each_world(|world| {
        let term = any_term(world);
        let ((min, max), congruence) =
            (world.engine.const_int_bound(term), world.engine.modular_set(term));
        let samples = world.samples(term);
        for (at, value) in
            samples.iter().flat_map(|(at, lanes)| lanes.iter().map(move |&value| (at, value)))
        {
            let within = min.is_none_or(|min| value >= min.into())
                && max.is_none_or(|max| value <= max.into());
            let excess = value - i128::from(congruence.residue);
            let congruent = excess.checked_rem(congruence.modulus.into()).unwrap_or(excess) == 0;
            assert!(
                within && congruent,
                "{value} at {at:?} in {min:?}..={max:?}, {congruence:?}: {}",
                world.describe(&[term])
            );
        }
        usize::from(!samples.is_empty())
    });
}

#[test]
fn an_interval_holds_the_term_and_does_not_depend_on_the_relaxed_variable() {
    for_each_world(|world| {
        let term = if world.below(5) == 0 { world.vector(1) } else { world.integer(3) };
        let var = world.vars.pop().unwrap();
        let outer = world.vars.first().copied();
        let (min, max) = (world.int(0), outer.unwrap_or_else(|| world.int(9)));
        world.vars.push(var);
        let interval =
            world.engine.int_set(term, &[(var, Interval { min: Some(min), max: Some(max) })]);
        let mut tested = 0;
        for (mut at, lanes) in world.samples(term) {
            let relaxed = at.pop().unwrap();
            if relaxed < 0 || Some(relaxed) > world.evaluate(max, 0, &at, Overflow::Undefined) {
                continue;
            }
            for (end, sign) in [(interval.min, 1), (interval.max, -1)] {
                let Some(end) = end else { continue };
                let value = world.evaluate(end, 0, &at, Overflow::Unbounded);
                let holds =
                    value.is_some_and(|value| lanes.iter().all(|lane| (lane - value) * sign >= 0));
                assert!(
                    holds,
                    "{lanes:?} at {at:?} and {relaxed}, sign {sign}: {}",
                    world.describe(&[term, end])
                );
                tested = 1;
            }
        }
        tested
    });
}

#[test]
fn the_splits_of_an_index_add_up_to_it() {
    for_each_world(|world| {
        let term = world.integer(3);
        let Some(sum) = world.engine.detect_iter_sum(term, &world.vars[..1]) else { return 0 };
        let (min, max) = world.dtype.limits();
        for (at, lanes) in world.samples(term) {
            let value = |term: Term| world.evaluate(term, 0, &at, Overflow::Unbounded).unwrap();
            let digits = sum.splits.iter().map(|split| {
                let high = value(split.source).div_euclid(split.lower_factor.into());
                split.extent.map_or(high, |extent| high.rem_euclid(extent.into()))
                    * i128::from(split.scale)
            });
            let excess = digits.sum::<i128>() + value(sum.base) - lanes[0];
            assert_eq!(
                excess % (max - min + 1),
                0,
                "{sum:?} at {at:?}: {}",
                world.describe(&[term])
            );
        }
        usize::from(!sum.splits.is_empty())
    });
}

#[test]
fn a_counterexample_falsifies_the_condition() {
    for_each_world(|world| {
        let term = world.condition(2);
        let Some(found) = world.engine.counterexample(term) else { return 0 };
        let value = |var: &Term| found.iter().find(|entry| entry.0 == *var).map(|entry| entry.1);
        let Some(at) = world.vars.iter().map(value).collect::<Option<Vec<i128>>>() else {
            return 0;
        };
        assert_eq!(
            world.evaluate(term, 0, &at, Overflow::Undefined),
            Some(0),
            "{}",
            world.describe(&[term])
        );
        usize::from(world.satisfies_facts(&at))
    });
}

#[test]
fn leaving_a_scope_leaves_no_trace_in_later_answers() {
    for_each_world(|world| {
        let (term, passing) = (world.integer(3), world.condition(1));
        let mark = world.engine.mark();
        world.engine.assume(passing);
        let inside = world.engine.simplify(term, Effort::Quick);
        world.engine.roll_back(mark);
        let outside = world.engine.simplify(term, Effort::Quick);
        let same = world.engine.terms.binary(Op::Eq, term, outside).unwrap();
        for (at, lanes) in world.samples(same) {
            assert_eq!(lanes[0], 1, "at {at:?}: {}", world.describe(&[passing, term, outside]));
        }
        usize::from(inside != outside)
    });
}
