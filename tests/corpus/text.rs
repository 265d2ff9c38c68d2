//! Real programs in the text form.

use ir_core::Value;
use ir_core::text::PrintOptions;
use ir_tests::corpus;
use ir_tests::text::round_trip;

fn programs() -> Vec<(String, Value)> {
    let all = corpus::programs("tirx/programs").into_iter();
    all.map(|(name, file)| (format!("tirx/{name}"), corpus::load(file))).collect()
}

fn all_come_back(options: PrintOptions) {
    let programs = programs();
    let failure = |(name, root): &(String, Value)| {
        Some(format!("{name}: {}", round_trip(root, options).err()?))
    };
    let failures: Vec<String> = programs.iter().filter_map(failure).collect();
    println!("{} of {} programs came back", programs.len() - failures.len(), programs.len());
    assert!(failures.is_empty(), "{}", failures[..failures.len().min(8)].join("\n\n"));
}

#[test]
fn every_program_comes_back() {
    all_come_back(PrintOptions::new());
}
