//! `walk` and `visit`.

use std::cell::RefCell;

use ir_core::{
    Array, Context, Descent, Error, Field, ObjectVisitor, Order, Ref, Result, Stop, Str, Value,
    VisitResult, Walk, visit, walk,
};

use crate::toy::*;

fn labels(root: &impl Field, order: Order, decide: impl Fn(&str) -> Walk) -> String {
    let mut labels = Vec::new();
    let note = |value: &Value| {
        labels.push(label(value));
        decide(&label(value))
    };
    let interrupt = walk(root, order, note).unwrap();
    labels.extend(interrupt.map(|payload| format!("-> {payload:?}")));
    labels.join(" ")
}

fn regions(root: &impl Field) -> String {
    let mut seen = Vec::new();
    let note = |var: &Var, cx: &mut Context| seen.push(format!("{}:{:?}", var.name, cx.region()));
    walk(root, Order::Pre, note).unwrap();
    seen.join(" ")
}

#[test]
fn a_broad_callback_meets_arrays_maps_and_scalars_but_no_absent_field_or_key() {
    let attrs = dictionary([(int(9).into_value(), "text".into())]);
    let root = repeat(&var("i"), int(4), [eval(call([int(1)]).with(Call::ATTRS, attrs).upcast())]);
    let pre = "Loop i int 4 Seq Array Eval Call Array 1 Map String";
    assert_eq!(labels(&root, Order::Pre, |_| Walk::Advance), pre);
    let post = "i int 4 1 Array String Map Call Eval Array Seq Loop";
    assert_eq!(labels(&root, Order::Post, |_| Walk::Advance), post);
    assert_eq!((count::<Str>(&root), count::<Array<Stmt>>(&root)), (1, 1));
}

#[test]
fn skip_leaves_out_children_in_pre_order_only() {
    let root = Array::from([add(int(1), int(2)), int(3)]);
    let skip = |label: &str| if label == "Add" { Walk::Skip } else { Walk::Advance };
    assert_eq!(labels(&root, Order::Pre, skip), "Array Add 3");
    assert_eq!(labels(&root, Order::Post, skip), "1 2 Add 3 Array");
}

#[test]
fn an_interrupt_ends_the_walk_with_its_payload() {
    let root = add(add(int(1), int(2)), int(3));
    let stop = |label: &str| if label == "2" { Walk::Interrupt(7.into()) } else { Walk::Advance };
    assert_eq!(labels(&root, Order::Pre, stop), "Add Add 1 2 -> 7");
    assert_eq!(labels(&root, Order::Post, stop), "1 2 -> 7");
}

#[test]
fn the_first_callback_that_matches_runs() {
    let seen = RefCell::new(String::new());
    let note = |letter| seen.borrow_mut().push(letter);
    let root = trace(int(1), used(&tensor("A", real(2.0))), used(&var("x")));
    let callbacks = (
        |_: &Ref<Int>| note('i'),
        |_: &ScalarExpr| note('s'),
        |_: &Expr| note('e'),
        |_: &Ref<Eval>| note('v'),
        |_: &Ref<Trace>| note('t'),
    );
    walk(&root, Order::Pre, callbacks).unwrap();
    assert_eq!(seen.into_inner(), "viess");
}

#[test]
fn a_shared_node_is_met_once_for_each_path_unless_asked() {
    let shared = add(int(1), int(2));
    let root = add(shared.clone(), shared);
    assert_eq!(outline(&root), "Add Add 1 2 Add 1 2");
    let mut seen = Vec::new();
    let note = |expr: &Expr| seen.push(label(expr));
    Context::new().once_per_node().walk(ObjectVisitor, &root, Order::Pre, note).unwrap();
    assert_eq!(seen.join(" "), "Add Add 1 2");
}

#[test]
fn regions_follow_the_declarations() {
    let n = var("n");
    let a = tensor("A", used(&n));
    assert_eq!(regions(&bind(&a, used(&n), used(&a))), "A:Simple n:Use n:Use A:Use n:Use");
    let function = Function::new([a].into(), used(&n));
    assert_eq!(regions(&function), "A:Pattern n:Pattern n:Use");
    let nested = tensor("B", bind(&var("x"), used(&n), int(0)));
    assert_eq!(regions(&Function::new([nested].into(), int(0))), "B:Pattern x:Pattern n:Pattern");
    assert_eq!(regions(&Sum::new(Binder::new(n.clone()), used(&n))), "n:Simple n:Use");
}

#[test]
fn a_visit_callback_owns_the_descent() {
    let seen = RefCell::new(Vec::new());
    let root = Array::from([add(int(1), int(2)), bind(&var("x"), int(3), int(4))]);
    let callbacks = (
        |node: &Ref<Add>, cx: &mut Descent| {
            cx.visit(&node.b)?;
            cx.visit_field(node, Add::A)
        },
        |node: &Ref<Let>, cx: &mut Descent| cx.descend(node),
        |node: &Ref<Int>, _: &mut Descent| {
            seen.borrow_mut().push(node.value);
            if node.value == 3 { Err(Stop::interrupt(true)) } else { Ok(()) }
        },
    );
    assert_eq!(visit(&root, callbacks).unwrap(), Some(true.into()));
    assert_eq!(seen.into_inner(), [2, 1, 3]);
}

#[test]
fn an_error_carries_its_node_and_its_path() {
    let attrs = dictionary([("k".into(), add(int(1), real(2.0)).into_value())]);
    let root = seq([eval(int(0)), eval(call([]).with(Call::ATTRS, attrs).upcast())]);
    let expected = r#"no reals (in the toy.Real at .items[1].value.attrs["k"].b)"#;
    for order in [Order::Pre, Order::Post] {
        let refuse = |_: &Ref<Real>| -> Result<()> { Err(Error::new("no reals")) };
        let error = walk(&root, order, refuse).unwrap_err();
        assert_eq!(error.to_string(), expected);
        assert_eq!(error.path().resolve(root.as_value()).as_ref(), error.node());
    }
    let by_hand = (
        |node: &Ref<Seq>, cx: &mut Descent| node.items.iter().try_for_each(|item| cx.visit(item)),
        |node: &Ref<Add>, cx: &mut Descent| cx.visit(&node.b),
        |_: &Ref<Real>, _: &mut Descent| -> VisitResult { Err(Error::new("no reals").into()) },
    );
    assert_eq!(message(visit(&root, by_hand)), expected);
}

#[test]
fn a_walk_inside_a_callback_leaves_the_outer_one_as_it_was() {
    let root = call([add(int(1), real(2.0)), add(int(3), int(4))]);
    let mut reals = Vec::new();
    let outer = |node: &Ref<Add>, cx: &mut Context| {
        let mut inner = 0;
        cx.walk(ObjectVisitor, node, Order::Pre, |_: &Ref<Real>| inner += 1)?;
        reals.push(inner);
        Ok(())
    };
    walk(&root, Order::Pre, outer).unwrap();
    assert_eq!(reals, [1, 0]);
}

#[test]
fn replacing_the_context_in_a_callback_loses_no_node() {
    let mut met = 0;
    let reset = |_: &Ref<Int>, cx: &mut Context| {
        *cx = Context::new();
        met += 1;
    };
    walk(&add(int(1), int(2)), Order::Pre, reset).unwrap();
    assert_eq!(met, 2);
}
