//! Diffs show all that equality sees, and nothing else.

use ir_core::text::diff;
use ir_core::{Comparison, assert_structural_eq};

use super::parse;

/// The lines that the diff of two texts removes or adds, and its notes.
fn changes(left: &str, right: &str, comparison: Comparison) -> Vec<String> {
    let text = diff(&parse(left), &parse(right), comparison).unwrap().map(|diff| diff.to_string());
    let lines = text
        .iter()
        .flat_map(|text| text.lines().skip(2))
        .filter(|line| line.starts_with(['-', '+', 'n']));
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn every_difference_shows_under_the_left_names() {
    let left = "fn f(A: int32[8]) {\nfor i in 0..8 { A[i] = 1 }\nA[1] = 1\nA[2] = 2\nA[3] = 3\nfor j in 0..4 { A[j] = j }\n}";
    let right = "fn f(B: int32[8]) {\nfor x in 0..8 { B[x] = 2 }\nB[1] = 1\nB[2] = 2\nB[3] = 3\nB[4] = 4\nfor y in 0..4 { B[y] = y }\n}";
    let diff = diff(&parse(left), &parse(right), Comparison::new()).unwrap().unwrap();
    assert_eq!(
        diff.with_names("a.ir", "b.ir").to_string(),
        "\
--- a.ir
+++ b.ir
@@ -1,10 +1,11 @@
 fn f(A: int32[8]) {
     for i in 0..8 {
-        A[i] = 1
+        A[i] = 2
     }
     A[1] = 1
     A[2] = 2
     A[3] = 3
+    A[4] = 4
     for j in 0..4 {
         A[j] = j
     }
first difference: the values differ at .functions[ir.GlobalVar \"f\"].body.seq[0].body.seq[0].value.value"
    );
}

#[test]
fn names_and_the_order_of_maps_do_not_show() {
    let left = "fn f() attrs {a: 1, b: 2} { block \"one\" { g() } }\nfn g() { return 1 }";
    let right = "fn g() { return 2 }\nfn f() attrs {b: 2, a: 1} { block \"two\" { g() } }";
    assert_eq!(changes(left, right, Comparison::new()), ["- return 1", "+ return 2"]);
}

#[test]
fn swapped_variables_show_though_the_texts_use_one_name() {
    let (left, right) =
        ("fn f(a: int32, b: int32) { return a }", "fn f(b: int32, a: int32) { return a }");
    assert_eq!(changes(left, right, Comparison::new()), ["- return a", "+ return b"]);
}

#[test]
fn free_variables_differ_unless_they_are_mapped() {
    let mapped = Comparison::new().map_free_vars(true);
    assert_eq!(changes("var n: int32; n + 1", "var m: int32; m + 1", mapped), [""; 0]);
    assert_eq!(changes("var n: int32; n + 1", "var m: int32; m + 2", mapped), ["-n + 1", "+n + 2"]);
    let [note] = &*changes("var n: int32; n + 1", "var n: int32; n + 1", Comparison::new()) else {
        panic!()
    };
    assert!(note.contains("free variables of its own (`n`)"), "{note}");
}

#[test]
fn sharing_does_not_show() {
    let large = format!("[{}]", "1, ".repeat(200));
    let [removed, added] = &*changes(
        &format!("[$1 := {large}, $1, 1]"),
        &format!("[{large}, {large}, 2]"),
        Comparison::new(),
    ) else {
        panic!()
    };
    assert_eq!(removed[1..removed.len() - 2], added[1..added.len() - 2]);
}

#[test]
#[should_panic(expected = "-[1, 2]\n+[1, 3]")]
fn the_assertion_shows_the_diff() {
    assert_structural_eq!(parse("var n: int32; n"), parse("var m: int32; m"), map_free_vars);
    assert_structural_eq!(parse("[1, 2]"), parse("[1, 3]"));
}
