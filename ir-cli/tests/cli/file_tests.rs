//! The runner of file tests.

use ir_cli::FileTests;

use crate::support::Folder;

const PROGRAM: &str = "{\"root_index\":0,\"nodes\":[{\"type\":\"ir.Op\",\"data\":\"a\"}]}\n";

fn folder_with(test: &str) -> Folder {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("tests/deeper")).unwrap();
    folder.write("tests/deeper/a.ir", test);
    folder
}

fn run(folder: &Folder, rewriting: bool) -> Result<usize, String> {
    let tests = FileTests::in_folder(folder.path("tests")).rewriting(rewriting);
    tests.run().map_err(|error| error.to_string())
}

#[test]
fn a_wrong_expectation_fails_until_it_is_rewritten() {
    let commands = |first: &str, second: &str| {
        format!(
            "{PROGRAM}#$ opt - --emit json | walk -\n{first}\n# Kept.\n#$ walk 'no file'\n{second}"
        )
    };
    let folder = folder_with(&commands("#> ir.Var\n", ""));
    let error = run(&folder, false).unwrap_err();
    assert!(error.contains("a.ir: the output is not as expected"), "{error}");
    assert!(error.contains("\n-#> ir.Var\n+#> ir.Op\n"), "{error}");

    assert_eq!(run(&folder, true), Ok(1));
    let missing = std::fs::read(folder.path("no file")).unwrap_err();
    let expected =
        commands("#> ir.Op\n", &format!("#! error: cannot read no file: {missing}\n#? 2\n"));
    assert_eq!(folder.read("tests/deeper/a.ir"), expected);
    assert_eq!(run(&folder, false), Ok(1));
    assert_eq!(run(&folder_with(expected.replace('\n', "\r\n").trim_end()), false), Ok(1));
    assert!(run(&folder_with(&expected.replace("#? 2", "#? 1")), false).is_err());
}

#[test]
fn a_test_that_checks_nothing_fails_even_when_rewriting() {
    for (test, cause) in [
        (PROGRAM.to_owned(), "it has no command"),
        (format!("#$ walk -\n{PROGRAM}"), "line 2: the program must come before the first command"),
        (format!("{PROGRAM}#$ walk '-\n"), "line 2: a quote is not closed"),
    ] {
        let error = run(&folder_with(&test), true).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    let folder = folder_with("");
    std::fs::remove_file(folder.path("tests/deeper/a.ir")).unwrap();
    assert!(run(&folder, true).unwrap_err().ends_with("there is no `.ir` file"));
}

#[test]
fn the_files_print_what_they_expect() {
    FileTests::in_folder(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files")).run().unwrap();
}

#[test]
fn the_test_in_the_manual_passes() {
    assert_eq!(run(&folder_with(&Folder::new().read("test.ir")), false), Ok(1));
}
