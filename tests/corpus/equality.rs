//! Structural equality gives TVM's verdicts and mismatch paths.

use std::collections::HashMap;

use ir_core::{Comparison, Path, Step, Value, json, structural_equal, structural_hash};
use ir_tests::corpus;
use serde_json::json;

fn recorded_key(key: &Value) -> serde_json::Value {
    match (key.as_str(), key.name()) {
        (Some(text), _) => json!(text),
        (_, Some(name)) => json!({"type": key.type_key(), "name": name}),
        _ if key.is_node() => json!({"type": key.type_key()}),
        _ => json!(key.cast::<i64>().unwrap()),
    }
}

fn recorded_path(path: &Path) -> serde_json::Value {
    let step = |step: &Step| match step {
        Step::Field(name) => json!(["attr", name]),
        Step::Item(position) => json!(["item", position]),
        Step::MissingItem(position) => json!(["item_missing", position]),
        Step::Key(key) => json!(["key", recorded_key(key)]),
        Step::MissingKey(key) => json!(["key_missing", recorded_key(key)]),
        other => panic!("{other:?}"),
    };
    path.steps().iter().map(step).collect()
}

#[test]
fn verdicts_paths_and_hashes_match() {
    let (mut cases, mut wrong) = (0, Vec::new());
    for line in corpus::text("tirx/equal.jsonl").lines() {
        // The graph may hold a bare NaN, which serde_json refuses.
        let (head, graph) = line.split_once(",\"graph\":").unwrap();
        let case: HashMap<String, serde_json::Value> =
            serde_json::from_str(&format!("{head}}}")).unwrap();
        let root = json::from_str(&graph[..graph.len() - 1])
            .unwrap_or_else(|error| panic!("{head}: {error}"));
        let [left, right] = root.as_items().unwrap() else { panic!("{head}") };
        let comparison = Comparison::new().map_free_vars(case["map_free_vars"] == true);
        let found = match comparison.first_mismatch(left, right) {
            Ok(None) => json!([
                comparison.hash(left).unwrap() == comparison.hash(right).unwrap(),
                null,
                null
            ]),
            Ok(Some(place)) => {
                json!([false, recorded_path(&place.left), recorded_path(&place.right)])
            }
            Err(_) => json!(["error", null, null]),
        };
        if found != json!([case["equal"], case["lhs_path"], case["rhs_path"]]) {
            wrong.push(format!("{head}\n    found {found}"));
        }
        cases += 1;
    }
    assert!(
        cases > 0 && wrong.is_empty(),
        "{} of {cases} are wrong:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
}

#[test]
fn reported_pairs_match() {
    for pair in corpus::json_lines("reports/pairs.jsonl") {
        let load = |side: &str| {
            corpus::load(format!(
                "reports/{}.json",
                pair[side].as_str().unwrap().trim_end_matches(".json")
            ))
        };
        let (a, b) = (load("a"), load("b"));
        assert_eq!(structural_equal(&a, &b), pair["equal"], "{pair}");
        assert!(pair["equal"] == false || structural_hash(&a) == structural_hash(&b), "{pair}");
    }
}
