//! Walks, visitors and mutators meet the nodes that TVM's meet, in its order and regions.

use ir_core::{
    Context, Edit, Mutate, Mutator, Object, Order, Region, Result, Value, Visit, VisitResult,
    Visitor, ir_mutator, ir_visitor, walk,
};
use ir_dialects::tirx;
use ir_tests::corpus;
use sha2::{Digest, Sha256};

#[derive(Default)]
struct Trace {
    pre: Vec<(&'static str, Region)>,
    post: Vec<(&'static str, Region)>,
}

fn record(list: &mut Vec<(&'static str, Region)>, value: &Value, region: Region) {
    let key = value.type_key();
    if key.contains('.') && !key.starts_with("ffi.") {
        list.push((key, region));
    }
}

#[ir_visitor(extends = tirx::StmtExprVisitor)]
impl Trace {
    #[ir(entry)]
    fn seen(&mut self, value: &Value, cx: &mut Visit<Self>) -> VisitResult {
        record(&mut self.pre, value, cx.region());
        cx.dispatch(self, value)?;
        record(&mut self.post, value, cx.region());
        Ok(())
    }
}

#[ir_mutator(extends = tirx::StmtExprMutator)]
impl Trace {
    #[ir(entry)]
    fn rewritten(&mut self, value: &mut Edit<Object>, cx: &mut Mutate<Self>) -> Result<()> {
        record(&mut self.pre, value, cx.region());
        cx.dispatch(self, value)?;
        record(&mut self.post, value, cx.region());
        Ok(())
    }
}

impl Trace {
    fn assert_matches(&self, expected: &serde_json::Value, what: &str) {
        for (order, list) in [("pre", &self.pre), ("post", &self.post)] {
            let with_region = |(key, region): &(&str, Region)| match region {
                Region::Simple => format!("{key}:simple"),
                Region::Pattern => format!("{key}:pattern"),
                _ => (*key).to_owned(),
            };
            let lines: Vec<String> = list.iter().map(with_region).collect();
            if let Some(sequence) = expected[order]["seq"].as_str() {
                assert_eq!(lines.join(" "), sequence, "{what}, {order}-order");
            }
            assert_eq!(lines.len(), expected["total"], "{what}");
            let digest = format!("{:x}", Sha256::digest(lines.join("\n")));
            assert_eq!(digest, expected[order]["sha256_def"], "{what}, {order}-order");
        }
    }
}

#[test]
fn sequences_and_regions_match() {
    for (name, file) in corpus::programs("tirx/programs") {
        let (root, expected) =
            (corpus::load(&file), corpus::json(file.with_extension("expect.json")));
        let mut walked = Trace::default();
        for (order, list) in [(Order::Pre, &mut walked.pre), (Order::Post, &mut walked.post)] {
            walk(&root, order, |value: &Value, cx: &mut Context| record(list, value, cx.region()))
                .unwrap();
        }
        walked.assert_matches(&expected["walk"], &format!("the walk of {name}"));
        for (function, node) in tirx::functions(&root) {
            let expected = &expected["functions"][function];
            let Some(body) = &node.body else {
                assert!(expected.is_null(), "{name}.{function}");
                continue;
            };
            let (mut visited, mut mutated) = (Trace::default(), Trace::default());
            visited.visit(body).unwrap();
            visited
                .assert_matches(&expected["visitor"], &format!("the visit of {name}.{function}"));
            let unchanged = mutated.mutate(body).unwrap().is_unchanged();
            mutated
                .assert_matches(&expected["mutator"], &format!("the rewrite of {name}.{function}"));
            assert_eq!(unchanged, expected["mutator"]["unchanged"], "{name}.{function}");
        }
    }
}
