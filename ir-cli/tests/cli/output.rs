//! Where output goes, and what is left when it cannot be written.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use ir_core::{DType, json};
use ir_dialects::ir::PrimExpr;

use crate::support::Folder;

/// The samples, with `out.json` holding "old", and `big.json`, whose every form overfills a pipe.
fn folder() -> Folder {
    let folder = Folder::new();
    let x = PrimExpr::var("x", DType::INT32);
    let sum = (1..12_000).fold(x.clone(), |sum, n| sum + &x * n);
    folder.write("big.json", json::to_string(&sum).unwrap());
    folder.write("out.json", "old");
    folder
}

fn kernel(folder: &Folder) -> String {
    folder.irkit(&["opt", "kernel.json", "--emit", "json"]).output()
}

fn leftovers(folder: &Folder) -> usize {
    let names = fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with(".irkit")).count()
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = folder();
    for command in ["print", "walk", "graph", "opt -o /dev/stdout", "opt -o /dev/fd/1"] {
        let script = format!("(irkit {command} big.json; echo $? > code) | head -c 1");
        assert_eq!(folder.shell(&script).output().len(), 1, "{command}");
        assert_eq!(folder.read("code"), "0\n", "{command}");
    }
}

#[test]
fn a_write_that_fails_half_way_leaves_the_old_file() {
    let folder = folder();
    let ran = folder.shell("trap '' XFSZ; ulimit -f 8; irkit opt big.json -o out.json");
    assert_eq!(ran.code, 2);
    assert!(ran.stderr.starts_with("error: cannot write out.json: "), "{}", ran.stderr);
    assert_eq!((&*folder.read("out.json"), leftovers(&folder)), ("old", 0));
}

#[test]
fn a_kill_half_way_leaves_the_old_file() {
    let folder = folder();
    let ran = folder.shell("ulimit -c 0; ulimit -f 8; exec irkit opt big.json -o out.json");
    assert_eq!((ran.code, &*folder.read("out.json")), (-1, "old"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_device_is_an_error() {
    let folder = Folder::new();
    for (script, name) in [
        ("irkit stats kernel.json > /dev/full", "standard output"),
        ("irkit opt kernel.json --time-passes > /dev/full", "standard output"),
        ("irkit opt kernel.json -o /dev/full", "/dev/full"),
    ] {
        let ran = folder.shell(script);
        assert_eq!(ran.code, 2, "{script}");
        assert!(ran.stderr.contains(&format!("cannot write {name}: No space")), "{}", ran.stderr);
    }
}

#[test]
fn a_place_that_cannot_hold_a_file_is_named() {
    let folder = Folder::new();
    fs::create_dir(folder.path("folder")).unwrap();
    symlink("loop", folder.path("loop")).unwrap();
    for out in ["missing/out.json", "folder", "kernel.json/out", "loop"] {
        let ran = folder.irkit(&["opt", "kernel.json", "-o", out]);
        assert_eq!(ran.code, 2);
        assert!(ran.stderr.starts_with(&format!("error: cannot write {out}: ")), "{}", ran.stderr);
    }
}

#[test]
fn a_read_only_file_or_folder_is_written_only_if_the_shell_could() {
    for (locked, mode, probe) in
        [("sub/out.json", 0o444, "sub/out.json"), ("sub", 0o555, "sub/new")]
    {
        let folder = Folder::new();
        fs::create_dir(folder.path("sub")).unwrap();
        folder.write("sub/out.json", "old");
        fs::set_permissions(folder.path(locked), Permissions::from_mode(mode)).unwrap();
        let is_privileged = folder.shell(&format!("true >> {probe}")).code == 0;
        let code = folder.irkit(&["opt", "kernel.json", "-o", "sub/out.json"]).code;
        let expected = if is_privileged { (0, kernel(&folder)) } else { (2, "old".to_owned()) };
        assert_eq!((code, folder.read("sub/out.json")), expected);
        fs::set_permissions(folder.path(locked), Permissions::from_mode(0o755)).unwrap();
    }
}

#[test]
fn json_of_several_megabytes_is_written_whole() {
    let folder = folder();
    assert!(folder.read("big.json").len() > 2 << 20);
    folder.irkit(&["opt", "big.json", "-o", "out.json"]).output();
    assert!(folder.read("out.json") == folder.read("big.json"));
}

#[test]
fn output_may_replace_the_input() {
    let folder = Folder::new();
    let expected = kernel(&folder);
    folder.write("kernel.json", expected.replace(',', ", "));
    folder.irkit(&["opt", "kernel.json", "-o", "kernel.json"]).output();
    assert_eq!(folder.read("kernel.json"), expected);
}

#[test]
fn a_symbolic_link_stays_and_its_target_is_written() {
    let folder = Folder::new();
    fs::create_dir(folder.path("sub")).unwrap();
    folder.write("real", "old");
    symlink("../real", folder.path("sub/hop")).unwrap();
    symlink("sub/hop", folder.path("chain.json")).unwrap();
    symlink("created", folder.path("sub/dangling.json")).unwrap();
    for (link, target) in [("chain.json", "real"), ("sub/dangling.json", "sub/created")] {
        folder.irkit(&["opt", "kernel.json", "-o", link]).output();
        assert!(folder.path(link).is_symlink());
        assert_eq!(folder.read(target), kernel(&folder));
    }
}

#[test]
fn descriptors_and_pipes_are_written_and_not_replaced() {
    let folder = Folder::new();
    let opt = "irkit opt kernel.json --emit json -o";
    for script in [
        format!("{{ printf a; {opt} /dev/stdout; printf z; }} > log"),
        format!("{{ printf a; {opt} /dev/fd/1; printf z; }} > log"),
        format!("{{ printf a; {opt} -; printf z; }} > log"),
        format!("ln -s /dev/stdout link; {{ printf a; {opt} link; printf z; }} > log"),
        format!("printf a > log; {opt} /dev/fd/3 3>> log; printf z >> log"),
        format!(
            "mkfifo fifo; {opt} fifo & {{ printf a; cat fifo; printf z; }} > log; test -p fifo"
        ),
    ] {
        folder.shell(&script).output();
        assert_eq!(folder.read("log"), format!("a{}z", kernel(&folder)), "{script}");
    }
}

#[test]
fn permissions_are_kept_and_a_new_file_obeys_the_umask() {
    let folder = Folder::new();
    let mode = |name| fs::metadata(folder.path(name)).unwrap().mode() & 0o7777;
    folder.write("out.json", "old");
    fs::set_permissions(folder.path("out.json"), Permissions::from_mode(0o764)).unwrap();
    let script =
        "umask 027; irkit opt kernel.json -o out.json && irkit opt kernel.json -o new.json";
    folder.shell(script).output();
    assert_eq!((mode("out.json"), mode("new.json"), leftovers(&folder)), (0o764, 0o640, 0));
}
