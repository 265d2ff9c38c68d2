//! `stats`, `graph` and `schema`.

use ir_core::{Array, DType, Field, Map, Str, Value, json};
use ir_dialects::ir::PrimExpr;

use crate::support::{Folder, irkit};

fn on(command: &str, root: &impl Field) -> String {
    Folder::new().irkit_with_input(&[command, "-"], json::to_string(root).unwrap()).output()
}

fn doubled(times: usize) -> PrimExpr {
    (0..times).fold(PrimExpr::var("x", DType::INT32), |sum, _| &sum + &sum)
}

#[test]
fn stats_counts_objects_once_and_occurrences_each_time() {
    let stats = on("stats", &doubled(10));
    assert!(stats.contains("occurrences  2047\ndepth        13\n"), "{stats}");
    let row = stats.lines().rfind(|line| line.ends_with("prim.Add")).unwrap();
    let bytes = 10 * doubled(1).as_value().shallow_size();
    assert_eq!(
        row.split_whitespace().collect::<Vec<_>>(),
        ["10", "9", &bytes.to_string(), "prim.Add"]
    );
    assert!(on("stats", &doubled(64)).contains("occurrences  at least 18446744073709551615\n"));
}

#[test]
fn a_graph_draws_a_shared_node_once_and_marks_it() {
    let dot = on("graph", &doubled(64));
    assert_eq!(dot.matches("label=\"prim.Add").count(), 64);
    assert_eq!(dot.matches("peripheries=2").count(), 63);
    assert_eq!(dot.matches(" -> ").count(), 128);
}

#[test]
fn a_graph_tells_definitions_from_uses() {
    let dot = irkit(&["graph", "kernel.json"]).output();
    let variable = dot.lines().find(|line| line.contains(r#"name: \"j\""#)).unwrap();
    let arrow = format!("-> {} ", variable.split_whitespace().next().unwrap());
    let arrows =
        |style| dot.lines().filter(|line| line.contains(&arrow) && line.contains(style)).count();
    assert_eq!((arrows("penwidth"), arrows("dashed")), (1, 4));
}

#[test]
fn names_in_a_graph_stay_text() {
    let name = "\"]; n9 [\\N &lt;\n";
    let variable = PrimExpr::var(name, DType::INT32);
    let map: Map<Str, Value> = [(name.into(), variable.to_value())].into_iter().collect();
    let dot = on("graph", &Array::from([map]));
    let escaped = r#"\"\\\"]; n9 [\\\\N &amp;lt;\\n\""#;
    assert_eq!(dot.matches(escaped).count(), 2, "{dot}");
}

#[test]
fn schema_shows_fields_scopes_and_ops() {
    let schema = irkit(&["schema", "ir.For"]).output();
    assert!(schema.starts_with("ir.For: ir.Stmt\n"), "{schema}");
    assert!(schema.contains("  loc: ir.Location\n") && schema.contains("In scope in `body`."));
    assert!(!schema.contains("ir.While"));
    assert!(irkit(&["schema", "prim"]).output().contains("op prim.exp: Pure\n"));
    let ran = irkit(&["schema", "ir.Fro"]);
    assert_eq!(
        (ran.code, &*ran.stderr),
        (2, "error: unknown type key `ir.Fro`; did you mean `ir.For`?\n")
    );
}
