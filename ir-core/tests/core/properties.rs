//! Laws that hold for seeded programs.

use ir_core::{
    Array, Comparison, Context, Field, ObjectMutator, Order, Ref, Value, json, structural_equal,
    structural_hash,
};

use crate::random::{Programs, variables};
use crate::toy::*;

fn closed(shape: u64, style: u64) -> Ref<Function> {
    let vars = variables();
    let body = Programs::new(shape, style, &vars).expr(6);
    Function::new(vars.into(), body)
}

#[test]
fn names_sharing_and_the_order_of_maps_change_neither_verdict_nor_hash() {
    for seed in 0..300 {
        let (left, right) = (closed(seed, 1), closed(seed, 2));
        assert_eq!(Comparison::new().first_mismatch(&left, &right).unwrap(), None, "seed {seed}");
        assert_eq!(structural_hash(&left), structural_hash(&right), "seed {seed}");
    }
}

#[test]
fn equal_programs_hash_alike() {
    let vars = [var("x"), var("y")];
    let mut programs = Programs::new(1, 1, &vars);
    let mut all: Vec<Expr> = (0..200).map(|at| programs.expr(1 + at % 2)).collect();
    // Each has a twin with the variables exchanged, which may or may not be equal to it.
    let exchanged = [vars[1].clone(), vars[0].clone()];
    let mut twins = Programs::new(1, 2, &exchanged);
    all.extend((0..200).map(|at| twins.expr(1 + at % 2)));
    for comparison in [Comparison::new(), Comparison::new().map_free_vars(true)] {
        let hashes: Vec<u64> = all.iter().map(|expr| comparison.hash(expr).unwrap()).collect();
        let mut equal_pairs = 0;
        for (i, j) in (0..all.len()).flat_map(|i| (0..i).map(move |j| (i, j))) {
            if comparison.equal(&all[i], &all[j]).unwrap() {
                assert_eq!(hashes[i], hashes[j], "{:?}\n{:?}", all[i], all[j]);
                equal_pairs += usize::from(count::<Expr>(&all[i]) > 2);
            }
        }
        assert!(equal_pairs > 20, "only {equal_pairs} pairs were equal");
    }
}

#[test]
fn a_mismatch_path_leads_to_the_constant_that_was_changed() {
    let mut found = 0;
    for seed in 0..200 {
        let (left, marker) = (closed(seed, 1), int(99));
        let mut remaining = 1 + seed % 3;
        let change = |_: &Ref<Real>| {
            remaining = remaining.wrapping_sub(1);
            (remaining == 0).then(|| marker.clone())
        };
        let Some(right) = ir_core::map(&left, Order::Post, change).unwrap().changed() else {
            continue;
        };
        let mismatch = Comparison::new().first_mismatch(&left, &right).unwrap().unwrap();
        assert_eq!(
            mismatch.right.resolve(right.as_value()),
            Some(marker.to_value()),
            "seed {seed}"
        );
        found += 1;
    }
    assert!(found > 10);
}

#[test]
fn programs_survive_json() {
    for seed in 0..200 {
        let program = closed(seed, seed);
        let text = json::to_string(&program).unwrap();
        let loaded = json::from_str(&text).unwrap();
        assert!(structural_equal(&loaded, &program), "seed {seed}");
        assert_eq!(json::to_string(&loaded).unwrap(), text, "seed {seed}");
    }
}

#[test]
fn a_rewrite_is_the_same_in_place_on_a_copy_and_without_skipping() {
    let rule = |node: &Ref<Int>| (node.value == 1).then(|| add(real(1.0), int(2)));
    let mut changes = 0;
    for (seed, order) in (0..200).zip([Order::Pre, Order::Post].into_iter().cycle()) {
        let original = closed(seed, 1);
        let saved = json::to_string(&original).unwrap();
        let mut thorough = Context::new().without_skipping();
        let expected = thorough.map(ObjectMutator, &original, order, rule).unwrap();
        let copy = ir_core::map(&original, order, rule).unwrap();
        // A callback for arrays takes the descents that do not know the items' types.
        let (mut typed, mut dynamic) = (closed(seed, 1), closed(seed, 1));
        let reports = [
            !copy.is_unchanged(),
            ir_core::map(&mut typed, order, rule).unwrap(),
            ir_core::map(&mut dynamic, order, (rule, |_: &Array<Value>| ())).unwrap(),
        ];
        assert_eq!(reports, [!expected.is_unchanged(); 3], "seed {seed}");
        changes += usize::from(reports[0]);
        let expected = expected.or_original(&original);
        for result in [copy.or_original(&original), typed, dynamic] {
            assert_eq!(outline(&result), outline(&expected), "seed {seed}");
            assert_eq!(structural_hash(&result), structural_hash(&expected), "seed {seed}");
            assert_eq!(count::<Ref<Real>>(&result), count::<Ref<Real>>(&expected), "seed {seed}");
        }
        assert_eq!(json::to_string(&original).unwrap(), saved, "seed {seed}");
    }
    assert!(changes > 100);
}
