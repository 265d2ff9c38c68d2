//! Programs on which recursion would overflow, or quadratic work would not end.

use ir_core::Mutator;
use ir_dialects::ir::{Break, Effects};
use ir_dialects::prim::{BinaryOp, lt, min};
use ir_dialects::tirx;

use super::analysis::{proofs, prove};
use super::rewriting::Fold;
use super::*;

fn on_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

/// The snapshot at each `Break`.
fn snapshots(root: &impl Field) -> Vec<ConstraintContext> {
    let mut found = Vec::new();
    let note = |_: &Ref<Break>, cx: &mut Context| found.push(ConstraintContext::of(cx).clone());
    tirx::walk_with_constraint_context(root, Order::Pre, note).unwrap();
    found
}

#[test]
fn a_million_statements_have_half_a_million_snapshots() {
    on_small_stack(|| {
        let pair = [bind(&int("x"), &int("y")), Break::new().upcast()];
        let found =
            snapshots(&SeqStmt::verbatim(pair.iter().cycle().take(1_000_000).cloned().collect()));
        assert!(found.iter().map(ConstraintContext::len).eq(1..=500_000));
    });
}

#[test]
fn a_hundred_thousand_branches_nest() {
    on_small_stack(|| {
        let (x, stop): (PrimExpr, Stmt) = (int("x"), Break::new().upcast());
        let nest = (0..100_000)
            .fold(stop.clone(), |inner, _| when(&x, seq([stop.clone(), inner]).upcast()));
        assert_eq!(snapshots(&nest).last().unwrap().iter().len(), 100_000);
        assert!(
            tirx::map_with_constraint_context(&nest, Order::Pre, |_: &Ref<Break>| ())
                .unwrap()
                .is_unchanged()
        );
    });
}

#[test]
fn leaving_a_branch_does_not_replay_the_facts_around_it() {
    let step = |k: i32| {
        let (x, y) = (int("x"), int("y"));
        [assertion(&lt(&x, k)), when(&lt(&y, &x), prove(lt(&y, k)))]
    };
    assert_eq!(proofs(&SeqStmt::of((0..20_000).flat_map(step))), [true; 20_000]);
}

#[test]
fn directly_nested_sequences_are_spliced_once() {
    on_small_stack(|| {
        let x = int("x");
        let guard = assertion(&lt(&x, 3));
        let nest = |inner: Stmt, _| SeqStmt::verbatim([inner, guard.clone()].into()).upcast();
        let nested: Stmt = (0..100_000).fold(guard.clone(), nest);
        let mut program = SeqStmt::verbatim([nested, evaluate(&min(&x, 5))].into());
        assert!(Fold::default().mutate(&mut program).unwrap());
        assert_eq!(program.seq.len(), 100_002);
        assert!(structural_equal(&program.seq[100_001], &evaluate(&x)));
    });
}

#[test]
fn the_effect_of_a_deep_or_doubling_expression_is_found() {
    on_small_stack(|| {
        let doubling =
            |leaf: PrimExpr| (0..64).fold(leaf, |half, _| BinaryOp::Add.node(half.clone(), half));
        assert!(doubling(int("x")).is_pure() && !(probe() + doubling(int("x"))).is_pure());
        let x = int("x");
        assert!(!(0..200_000).fold(probe(), |sum, _| BinaryOp::Add.node(sum, x.clone())).is_pure());
    });
}

#[test]
fn a_shared_node_is_met_at_each_place_even_under_once_per_node() {
    let stop: Stmt = Break::new().upcast();
    let mut facts = Vec::new();
    let note = |_: &Ref<Break>, cx: &mut Context| facts.push(ConstraintContext::of(cx).len());
    let program = seq([when(&int("x"), stop.clone()), stop]);
    let layer = tirx::StmtExprVisitorWithConstraintContext;
    Context::new().once_per_node().walk(layer, &program, Order::Pre, note).unwrap();
    assert_eq!(facts, [1, 0]);
}
