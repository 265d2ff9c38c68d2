//! `facts` and `check --bounds`.

use ir_core::{Array, json};
use ir_dialects::sym::{Constraint, RangeConstraint};

use crate::support::Folder;

fn with_program() -> Folder {
    let folder = Folder::new();
    let program = "fn main<n: int32>(A: int32[n]) {
    for i in 0..n {
        let j = i + 1
        if j < n { A[j] = 0 } else { A[j] = 1 }
    }
}";
    folder.write("shift.ir", program);
    folder
}

#[test]
fn each_store_is_listed_with_its_facts() {
    let outer = "  i in 0..n\n  n > 0\n  n > 0\n  j = i + 1\n";
    let expected = format!("A[j] = 0\n{outer}  j < n\nA[j] = 1\n{outer}  not j < n\n");
    assert_eq!(with_program().irkit(&["facts", "shift.ir"]).output(), expected);
}

#[test]
fn the_json_is_a_graph_of_constraints() {
    let graph = with_program().irkit(&["facts", "shift.ir", "--emit", "json"]).output();
    let stores: Array<Array<Constraint>> = json::from_str(&graph).unwrap().cast().unwrap();
    assert_eq!(stores.iter().map(|facts| facts.len()).collect::<Vec<_>>(), [5, 5]);
    let ranges =
        [0, 1].map(|store| stores[store][0].downcast_ref::<RangeConstraint>().cloned().unwrap());
    assert!(ranges[0].var.same_as(&ranges[1].var));
}

#[test]
fn too_many_facts_are_refused() {
    let ran = with_program().irkit(&["facts", "shift.ir", "--max-facts", "9"]);
    assert_eq!((ran.code, &*ran.stdout), (2, ""));
    assert!(ran.stderr.contains("10 facts in all") && ran.stderr.contains("--max-facts"));
}

#[test]
fn bounds_lists_what_is_not_proved() {
    let folder = with_program();
    assert_eq!(folder.irkit(&["check", "shift.ir"]).output(), "");
    let ran = folder.irkit(&["check", "shift.ir", "--bounds"]);
    let line = "shift.ir:4:38: in main, store A[j]: cannot prove j < n; it is false for ";
    assert!(ran.stdout.starts_with(line) && ran.stdout.lines().count() == 1, "{}", ran.stdout);
    assert_eq!(ran.code, 1);
    assert!(ran.stderr.contains("1 of 2 accesses are proved in range"));

    let ran = folder.irkit(&["check", "shift.ir", "--bounds", "--max-findings", "0"]);
    assert_eq!((ran.code, &*ran.stdout), (1, ""));
    assert!(ran.stderr.contains("1 not shown, see --max-findings"));

    folder.write("safe.ir", "fn main(A: int32[2]) { A[1] = A[0] }");
    let ran = folder.irkit(&["check", "safe.ir", "--bounds"]);
    assert_eq!((ran.code, &*ran.stdout), (0, ""));
}
