//! Real programs in the text form.

use ir_core::text::{self, PrintOptions};
use ir_core::{Value, ValueRef};
use ir_tests::corpus;
use ir_tests::text::round_trip;

const CORPORA: [&str; 2] = ["tirx", "tvm27"];

/// Checks each program whose file has at most so many bytes.
fn check_all(most_bytes: u64, check: impl Fn(&Value) -> Result<(), String>) {
    for folder in CORPORA {
        let mut programs = corpus::programs(&format!("{folder}/programs"));
        programs.retain(|(_, file)| file.metadata().unwrap().len() <= most_bytes);
        let failure = |(name, file): &(String, _)| {
            Some(format!("{name}: {}", check(&corpus::load(file)).err()?))
        };
        let failures: Vec<String> = programs.iter().filter_map(failure).collect();
        println!("{folder}: {} of {} programs", programs.len() - failures.len(), programs.len());
        assert!(failures.is_empty(), "{}", failures[..failures.len().min(6)].join("\n\n"));
    }
}

#[test]
fn every_program_comes_back() {
    check_all(u64::MAX, |root| round_trip(root, PrintOptions::new()).map(drop));
}

#[test]
fn small_programs_come_back_from_the_generic_form() {
    check_all(20_000, |root| round_trip(root, PrintOptions::new().with_generic(true)).map(drop));
}

/// The locations of all statements and expressions, in the order of their fields.
fn locations(value: &Value, found: &mut Vec<String>) {
    for (field, view) in value.fields().filter(|(field, _)| field.name() != "ty") {
        match view {
            ValueRef::Object(location) if field.is_location() => {
                found.push(format!("{location:?}"))
            }
            ValueRef::Object(part) => locations(part, found),
            _ => {}
        }
    }
    let entries =
        value.as_entries().unwrap_or_default().iter().flat_map(|(key, value)| [key, value]);
    value
        .as_items()
        .unwrap_or_default()
        .iter()
        .chain(entries)
        .for_each(|part| locations(part, found));
}

#[test]
fn small_programs_keep_their_locations() {
    check_all(20_000, |root| {
        let printed = round_trip(root, PrintOptions::new().with_locations(true))?;
        // Where something has a name, a walk by occurrence may never end.
        let [before, after] = [root, &text::parse(&printed).unwrap()].map(|root| {
            let mut found = Vec::new();
            (!printed.contains("$20")).then(|| locations(root, &mut found));
            found
        });
        before
            .iter()
            .zip(&after)
            .find(|(a, b)| a != b)
            .map_or(Ok(()), |pair| Err(format!("{pair:?}")))
    });
}

#[test]
fn programs_that_run_read_like_their_scripts() {
    for folder in CORPORA {
        let (mut programs, mut ours, mut theirs) = (0, 0, 0);
        for (name, _) in corpus::programs(&format!("{folder}/run")) {
            let script = corpus::path(&format!("{folder}/programs/{name}.script.txt"));
            if script.exists() {
                let printed = text::print(&corpus::load(format!("{folder}/programs/{name}.json")));
                assert!(
                    !printed.contains('@'),
                    "{name} needs the generic form or a label:\n{printed}"
                );
                programs += 1;
                ours += printed.chars().count();
                theirs += corpus::text(script).chars().count();
            }
        }
        println!(
            "{folder}: {programs} programs take {ours} characters, and their scripts {theirs}"
        );
        assert!(programs > 0 && ours * 4 <= theirs * 5);
    }
}
