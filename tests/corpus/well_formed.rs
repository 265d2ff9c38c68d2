//! Undefined variables, well-formedness and `convert-ssa`, against TVM's answers.

use ir_core::{Pass, PassContext, undefined_variables};
use ir_dialects::ir::VarNode;
use ir_dialects::tirx::functions;
use ir_passes::{ConvertSsa, check_well_formed};
use ir_tests::corpus;

#[test]
fn verdicts_and_undefined_variables_match() {
    let mut wrong = Vec::new();
    for (name, file) in corpus::programs("tirx/programs") {
        let root = corpus::load(&file);
        let expected = corpus::json(file.with_extension("expect.json"));
        let report = check_well_formed(&root);
        if Some(report.is_ok()) != expected["well_formed"].as_bool() {
            wrong.push(format!("{name}: {:?}", report.errors().first()));
        }
        for (function_name, function) in functions(&root) {
            let Some(body) = &function.body else { continue };
            let undefined = undefined_variables::<VarNode>(body);
            for (key, given) in
                [("undefined_vars", &[][..]), ("undefined_vars_given_params", &function.params)]
            {
                let names =
                    undefined.iter().filter(|var| !given.contains(var)).map(|var| &*var.name);
                let names: serde_json::Value = names.collect();
                let recorded = &expected["functions"][function_name][key];
                if names != *recorded {
                    wrong.push(format!("{name} {function_name} {key}:\n{names}\n{recorded}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn convert_ssa_mends_repeated_definitions_and_nothing_else() {
    let mut mended = 0;
    for (name, file) in corpus::programs("tirx/programs") {
        let mut root = corpus::load(&file);
        let repeats = |root: &_| {
            check_well_formed(root)
                .errors()
                .iter()
                .any(|error| error.message().contains("more than once"))
        };
        let had_repeats = repeats(&root);
        assert_eq!(ConvertSsa.run(&mut root, &PassContext::new()).unwrap(), had_repeats, "{name}");
        assert!(!repeats(&root), "{name}");
        if name.ends_with("-twice") {
            assert!(had_repeats && check_well_formed(&root).is_ok(), "{name}");
            mended += 1;
        }
    }
    assert!(mended > 0);
}
