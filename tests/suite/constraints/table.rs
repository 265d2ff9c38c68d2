//! Which node gives which facts, and where they hold.

use ir_core::{Map, Value};
use ir_dialects::ir::{Break, DictAttrs, Range, RegionStmt, While};
use ir_dialects::prim::{self, Let, Not, eq, ge, gt, lt};
use ir_dialects::s_tir::{IterType, IterVar, SBlock, SBlockRealize};
use ir_dialects::tirx;

use super::*;

fn not(condition: &PrimExpr) -> PrimExpr {
    Not::new(condition.clone()).unwrap().into()
}

#[test]
fn each_arm_of_a_branch_has_its_condition() {
    let x = int("x");
    let both = |test: &PrimExpr| If::new(test.clone(), seq([here()]), Some(seq([here()]))).unwrap();
    for test in [lt(&x, 4), true.into()] {
        check(&both(&test), &[&[holds(test.clone())], &[holds(not(&test))]]);
    }
    check(&both(&x), &[&[holds(x.clone())], &[holds(eq(&x, 0))]]);
}

#[test]
fn a_condition_does_not_know_itself() {
    let test = lt(probe(), 4);
    let node = While::new(test.clone(), seq([here()])).unwrap();
    check(&seq([node.upcast(), here()]), &[&[], &[holds(test)], &[]]);
}

#[test]
fn a_loop_with_a_positive_constant_step_gives_a_range() {
    let (i, b, n) = (int("i"), int("b"), int("n"));
    check(&repeat(&i, 8, here()), &[&[range(&i, 0, 8), holds(true.into()), holds(true.into())]]);
    for (end, extent) in
        [(&b * 2 + &n, n.clone()), (&n + &b * 2, n.clone()), (n.clone(), &n - &b * 2)]
    {
        let facts =
            [range(&i, &b * 2, extent.clone()), holds(gt(&end, &b * 2)), holds(gt(&extent, 0))];
        check(&stepping(&i, [&b * 2, end, 3.into()], here()), &[&facts]);
    }
    for step in [n.clone(), 0.into(), (-1).into()] {
        check(&stepping(&i, [0.into(), n.clone(), step], here()), &[&[]]);
    }
}

#[test]
fn bindings_and_pure_assertions_hold_in_the_rest_of_their_sequence() {
    let (x, y, clock) = (int("x"), int("y"), call("test.clock", &[]));
    let inner =
        seq([here(), bind(&x, &clock), assertion(&gt(&clock, 0)), assertion(&gt(&x, 0)), here()]);
    let outer = seq([when(&y, inner.upcast()), here()]);
    let last = [holds(y.clone()), binding(&x, &clock), holds(gt(&x, 0))];
    check(&outer, &[&[holds(y.clone())], &last, &[]]);
}

#[test]
fn only_lazy_expressions_give_facts() {
    let (x, test) = (int("x"), lt(int("y"), 4));
    let lazy = prim::if_then_else(&test, probe(), probe()).unwrap();
    check(&lazy, &[&[holds(test.clone())], &[holds(not(&test))]]);
    check(&prim::select(&test, probe(), probe()).unwrap(), &[&[], &[]]);
    check(&prim::and(&test, gt(probe(), 0)), &[&[]]);
    check(&Let::new(var(&x), probe(), probe()).unwrap(), &[&[], &[binding(&x, &probe())]]);
}

#[test]
fn an_assumption_holds_to_the_end_of_its_scope_even_where_nothing_else_is_wanted() {
    let (x, test) = (int("x"), lt(int("y"), 4));
    let assume = |op: &str| evaluate(&call(op, &[&test]));
    let inner = seq([assume("prim.assume"), here(), assume("tirx.assume_always"), here()]);
    let always = Fact::Predicate { condition: test.clone(), assume_always: true };
    let program = seq([when(&x, inner.upcast()), here()]);
    check(&program, &[&[holds(x.clone())], &[holds(x.clone()), always.clone()], &[]]);

    let mut found = Vec::new();
    let note = |_: &Ref<Break>, cx: &mut Context| found.push(ConstraintContext::of(cx).clone());
    let program = seq([assume("tirx.assume_always"), Break::new().upcast()]);
    tirx::walk_with_constraint_context(&program, Order::Pre, note).unwrap();
    assert_facts(&found, &[&[always]]);
}

#[test]
fn a_skipped_binding_still_gives_its_fact() {
    let x = int("x");
    let mut lengths = Vec::new();
    let note = |_: &Stmt, cx: &mut Context| lengths.push(ConstraintContext::of(cx).len());
    let skip = |_: &Ref<Bind>| ir_core::Walk::Skip;
    tirx::walk_with_constraint_context(
        &seq([bind(&x, &probe()), here()]),
        Order::Post,
        (skip, note),
    )
    .unwrap();
    assert_eq!(lengths, [1, 0]);
}

#[test]
fn launches_bound_their_ids() {
    let (t, n) = (PrimExpr::var("t", DType::INT64), PrimExpr::var("n", DType::INT64));
    let args = [StringImm::of("threadIdx.x").upcast(), n.clone().into()];
    let threads = RegionStmt::new(
        Op::named("tirx.launch_thread"),
        args.into(),
        [var(&t)].into(),
        seq([here()]),
    );
    check(&threads, &[&[range(&t, 0i64, n)]]);

    let fields: Array<Value> =
        ["cluster.x", "block.y"].map(|name| ir_core::Str::from(name).to_value()).into();
    let attrs = DictAttrs::new(Map::new().with("cuda.launch_fields".into(), fields.to_value()));
    let args = [2, 64].map(|extent| Expr::from(PrimExpr::from(extent)));
    let entry =
        RegionStmt::new(Op::named("tirx.device_entry"), args.into(), [].into(), seq([here()]));
    let axis = [StringImm::of("y").upcast()].into();
    let id =
        Call::new(PrimType::of(DType::INT32), Op::named("tirx.cuda.thread_idx").upcast(), axis)
            .unwrap();
    let id = id.cast_ref::<PrimExpr>().unwrap();
    check(&entry, &[&[]]);
    check(&entry.with(RegionStmt::ATTRS, attrs), &[&[holds(ge(id, 0)), holds(lt(id, 64))]]);
}

#[test]
fn only_the_s_tir_layers_know_a_domain_and_a_realize_adds_nothing() {
    let (v, i) = (int("v"), int("i"));
    let iterator = IterVar::new(Some(Range::new(0.into(), 8.into())), var(&v), IterType::Spatial);
    let block = SBlock::new([iterator].into(), [].into(), [].into(), "b".into(), seq([here()]));
    let realize = SBlockRealize::new([probe()].into(), lt(&i, 2), block).unwrap();
    check(&realize, &[&[], &[range(&v, 0, 8)]]);
    let mut lengths = Vec::new();
    let note = |_: &Ref<Call>, cx: &mut Context| lengths.push(ConstraintContext::of(cx).len());
    tirx::walk_with_constraint_context(&realize, Order::Pre, note).unwrap();
    assert_eq!(lengths, [0, 0]);
}

#[test]
fn children_come_in_structural_order() {
    let (i, x) = (int("i"), int("x"));
    let lazy = prim::if_then_else(
        lt(&i, 1),
        Let::new(var(&x), i.clone(), &x + 1).map(PrimExpr::from).unwrap(),
        0,
    );
    let program =
        repeat(&i, 4, seq([assertion(&gt(&i, 0)), when(&i, bind(&x, &lazy.unwrap()))]).upcast());
    let (mut plain, mut aware) = (Vec::new(), Vec::new());
    let entry =
        |value: &Value, cx: &Context| value.is_node().then(|| (value.type_key(), cx.region()));
    ir_core::walk(&program, Order::Pre, |value: &Value, cx: &mut Context| {
        plain.extend(entry(value, cx))
    })
    .unwrap();
    let note = |value: &Value, cx: &mut Context| aware.extend(entry(value, cx));
    tirx::walk_with_constraint_context(&program, Order::Pre, note).unwrap();
    assert!(plain.len() > 20);
    assert_eq!(aware, plain);
}
