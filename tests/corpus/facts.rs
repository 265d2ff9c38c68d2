//! The facts at every store are those that TVM collects.

use ir_core::{Array, Comparison, Context, Order, Ref, Value};
use ir_dialects::ir::TensorStore;
use ir_dialects::sym::{Constraint, ConstraintContext, Fact};
use ir_dialects::tirx::{
    StmtExprMutatorWithConstraintContext, StmtExprVisitorWithConstraintContext,
};
use ir_tests::corpus;

fn letters(facts: &ConstraintContext) -> String {
    let letter = |fact: Fact| match fact {
        Fact::Binding { .. } => 'B',
        Fact::Range { .. } => 'R',
        _ => 'P',
    };
    facts.iter().map(letter).collect()
}

fn at_stores(root: &Value, mut context: Context, rewrites: bool) -> Vec<ConstraintContext> {
    let mut found = Vec::new();
    let note =
        |_: &Ref<TensorStore>, cx: &mut Context| found.push(ConstraintContext::of(cx).clone());
    if rewrites {
        drop(context.map(StmtExprMutatorWithConstraintContext, root, Order::Pre, note).unwrap());
    } else {
        context.walk(StmtExprVisitorWithConstraintContext, root, Order::Pre, note).unwrap();
    }
    found
}

#[test]
fn the_facts_at_every_store_are_the_recorded_ones() {
    let (mut programs, mut graphs, mut stores) = (0, 0, 0);
    for (name, path) in corpus::programs("tirx/programs") {
        let expected = corpus::json(format!("tirx/programs/{name}.expect.json"));
        let Some(kinds) = expected["store_facts"].as_array() else { continue };
        let root = corpus::load(path);
        let graph = corpus::path(&format!("tirx/facts/{name}.json"));
        let graph = graph.exists().then(|| corpus::load(graph));
        let mut runs =
            vec![at_stores(&root, Context::new(), false), at_stores(&root, Context::new(), true)];
        if ir_passes::count_occurrences(&root) < 1_000_000 {
            runs.push(at_stores(&root, Context::new().without_skipping(), false));
        }
        for found in runs {
            assert_eq!(&found.iter().map(letters).collect::<Vec<_>>(), kinds, "{name}");
            let Some(graph) = &graph else { continue };
            let nodes = |facts: &ConstraintContext| facts.iter().map(Fact::into_node).collect();
            let found: Array<Array<Constraint>> = found.iter().map(nodes).collect();
            let mismatch = Comparison::new().map_free_vars(true).first_mismatch(&found, graph);
            assert!(matches!(mismatch, Ok(None)), "{name}: {mismatch:?}");
        }
        programs += 1;
        graphs += usize::from(graph.is_some());
        stores += kinds.len();
    }
    println!("{stores} stores in {programs} programs, {graphs} of them with a graph");
    assert_eq!(graphs, corpus::programs("tirx/facts").len());
}
