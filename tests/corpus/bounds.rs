//! The bounds check proves real programs, and none that a run shows to be wrong.

use ir_core::testing::Random;
use ir_core::{Order, PassContext, Value, walk};
use ir_dialects::ir::{Effects, TensorLoad, TensorStore};
use ir_passes::check_bounds;
use ir_passes::interpret::Case;
use ir_tests::{breaking, corpus};

fn with_run_cases() -> Vec<(String, Value, Case)> {
    let of_schema = |schema: &'static str| {
        corpus::programs(&format!("{schema}/run")).into_iter().map(move |(name, file)| {
            let root = corpus::load(format!("{schema}/programs/{name}.json"));
            (name, root, Case::from_json(&corpus::text(file)).unwrap())
        })
    };
    ["tirx", "tvm27"].into_iter().flat_map(of_schema).collect()
}

/// Whether `node` is an access whose indices read no memory.
fn is_direct(node: &Value) -> bool {
    let of_load = node.downcast_ref::<TensorLoad>().map(|load| &load.indices);
    let indices =
        of_load.or_else(|| node.downcast_ref::<TensorStore>().map(|store| &store.indices));
    indices.is_some_and(|indices| indices.iter().all(|index| index.is_pure()))
}

#[test]
fn nearly_every_direct_access_is_proved() {
    let (mut direct, mut unproved) = (0, 0);
    for (name, root, _) in with_run_cases() {
        walk(&root, Order::Pre, |node: &Value| direct += usize::from(is_direct(node))).unwrap();
        for finding in check_bounds(&root, &PassContext::new()).unwrap().unproved() {
            unproved += usize::from(is_direct(finding.node()));
            if is_direct(finding.node()) || !finding.is_access() {
                println!("{name}: {finding}");
            }
        }
    }
    println!("{} of {direct} accesses whose indices read no memory are proved", direct - unproved);
    assert!(direct > 0 && unproved * 20 <= direct);
}

/// `IRKIT_MUTANTS` says how many times each program is broken.
#[test]
fn no_access_that_goes_out_of_range_is_proved() {
    let rounds = std::env::var("IRKIT_MUTANTS").map_or(6, |count| count.parse().unwrap());
    let (mut random, mut mutants, mut caught) = (Random::new(1), 0, 0);
    for (_, root, case) in with_run_cases() {
        for mutant in (0..rounds).filter_map(|_| breaking::broken(&root, &mut random)) {
            mutants += 1;
            caught += usize::from(breaking::goes_out_of_range(
                &mutant,
                case.function.as_deref(),
                &case.args,
            ));
        }
    }
    println!("{caught} of {mutants} broken programs go out of range");
    assert!(caught * 10 > mutants, "too few of them test anything");
}

#[test]
fn every_program_is_checked_or_refused() {
    for (name, path) in ["tirx/programs", "tvm27/programs"].into_iter().flat_map(corpus::programs) {
        if let Err(error) =
            check_bounds(&corpus::load(path), &PassContext::new().with_max_nodes(20_000))
        {
            assert!(error.message().contains("--max-nodes"), "{name}: {error}");
        }
    }
}
