//! `map` and `mutate`: orders, the remap, categories and errors.

use std::cell::RefCell;

use ir_core::{
    Array, Context, Edit, Error, Field, ObjectMutator, Order, Ref, Result, Rewrite, UnchangedOr,
    Value, map, mutate,
};

use crate::toy::*;

fn changed<T>(result: Result<UnchangedOr<T>>) -> T {
    result.unwrap().changed().expect("nothing changed")
}

fn increment(node: &Ref<Int>) -> Option<Expr> {
    Some(int(node.value + 1))
}

fn replace(old: &Var, new: &Expr) -> impl FnMut(&Var) -> Option<Expr> {
    move |var| var.same_as(old).then(|| new.clone())
}

#[test]
fn the_same_object_counts_as_unchanged() {
    let root = add(int(1), int(2));
    for order in [Order::Pre, Order::Post] {
        assert!(map(&root, order, |node: &Expr| Some(node.clone())).unwrap().is_unchanged());
        assert!(map(&root, order, |value: &Value| Some(value.clone())).unwrap().is_unchanged());
    }
    let keep = |node: &mut Edit<Add>, _: &mut Rewrite| node.set(Add::A, node.a.clone());
    assert!(mutate(&root, keep).unwrap().is_unchanged());
}

#[test]
fn a_copy_keeps_its_location_and_its_untouched_children() {
    let root = Add::new(int(1), real(2.0)).with(ExprNode::LOC, Some(Line::new(5)));
    let new = changed(map(&root, Order::Post, increment));
    assert!(new.b.same_as(&root.b) && new.loc == root.loc);
    assert_eq!([outline(&root), outline(&new)], ["Add 1 Real", "Add 2 Real"]);
}

#[test]
fn pre_order_maps_the_children_of_a_replacement_but_not_the_replacement() {
    let expand = |node: &Ref<Int>| (node.value > 0).then(|| add(int(node.value - 1), real(0.0)));
    assert_eq!(outline(&changed(map(&int(2), Order::Pre, expand))), "Add Add 0 Real Real");
    assert_eq!(outline(&changed(map(&int(2), Order::Post, expand))), "Add 1 Real");
    assert_eq!(outline(&changed(map(&int(2), Order::Pre, increment))), "3");
}

#[test]
fn post_order_sees_the_new_children() {
    let fold = |node: &Ref<Add>| {
        Some(int(node.a.downcast_ref::<Int>()?.value + node.b.downcast_ref::<Int>()?.value))
    };
    let root = add(add(int(1), int(2)), int(3));
    assert_eq!(outline(&changed(map(&root, Order::Post, fold))), "6");
    assert_eq!(outline(&changed(map(&root, Order::Pre, fold))), "Add 3 3");
}

#[test]
fn the_result_of_a_mutate_callback_is_final() {
    let root = add(int(1), add(int(2), int(3)));
    let callbacks = (
        |node: &mut Edit<Add>, cx: &mut Rewrite| cx.mutate_field(node, Add::B).map(drop),
        |node: &mut Edit<Int>, _: &mut Rewrite| Some(add(int(node.value), int(0))),
    );
    assert_eq!(outline(&changed(mutate(&root, callbacks))), "Add 1 Add 2 Add 3 0");
}

#[test]
fn rewrites_have_their_own_order() {
    let mut seen = Vec::new();
    let root = bind(&var("x"), int(1), int(2));
    assert!(map(&root, Order::Pre, |expr: &Expr| seen.push(label(expr))).unwrap().is_unchanged());
    assert_eq!([seen.join(" "), outline(&root)], ["Let 1 x 2", "Let x 1 2"]);
}

#[test]
fn a_broad_callback_replaces_scalars_absent_fields_and_map_values() {
    let attrs = dictionary([(0.into(), 0.into())]);
    let root = repeat(&var("i"), int(9), [eval(call([]).with(Call::ATTRS, attrs).upcast())]);
    let fill = |value: &Value| match value.cast::<Option<i64>>().ok()? {
        Some(_) => Some(Value::from(4)),
        None => Some(int(2).into_value()),
    };
    let new = changed(map(&root, Order::Post, fill));
    assert_eq!((new.kind, outline(&new.step)), (Kind::Parallel, "2".to_owned()));
    assert!(format!("{new:?}").contains("attrs: {0: 4}"));
}

#[test]
fn each_occurrence_gets_its_own_copy_but_a_dag_node_is_rewritten_once() {
    let twice = |node: Expr| Add::new(node.clone(), node);
    let tree = twice(add(int(1), int(2)));
    let new = changed(map(&tree, Order::Post, increment));
    assert!(!new.a.same_as(&new.b));
    let new =
        changed(Context::new().once_per_node().map(ObjectMutator, &tree, Order::Post, increment));
    assert!(new.a.same_as(&new.b) && outline(&new.a) == "Add 2 3");
    let new = changed(map(&twice(Mark::new(int(1)).upcast()), Order::Post, increment));
    assert!(new.a.same_as(&new.b) && outline(&new.a) == "Mark 2");
}

#[test]
fn a_dag_node_that_was_kept_stays_so_with_or_without_skipping() {
    let x = var("x");
    let mark: Expr = Mark::new(used(&x)).upcast();
    let root = call([mark.clone(), real(0.0), mark]);
    for mut cx in [Context::new(), Context::new().without_skipping()] {
        let remap = |_: &Ref<Real>, cx: &mut Context| cx.remap(&x, &int(1));
        assert!(cx.map(ObjectMutator, &root, Order::Pre, remap).unwrap().is_unchanged());
    }
}

#[test]
fn a_definition_with_a_new_type_is_a_new_variable_that_its_uses_follow() {
    let a = tensor("A", int(4));
    let root = Let::new(a.clone(), real(0.0), add(used(&a), real(1.0)));
    let new = changed(map(&root, Order::Post, increment));
    assert_eq!(outline(&new), "Let A Shaped 5 Real Add A Shaped 5 Real");
    assert!(new.body.downcast_ref::<Add>().unwrap().a.same_as(&new.var) && new.var != a);
}

#[test]
fn the_type_of_a_use_is_never_entered() {
    assert!(map(&used(&tensor("A", int(4))), Order::Post, increment).unwrap().is_unchanged());
}

#[test]
fn pre_order_sees_the_old_variable_and_post_order_the_new() {
    let n = var("n");
    let a = tensor("A", used(&n));
    let root = Function::new([a.clone()].into(), used(&a));
    for (order, expected) in [(Order::Pre, [true, true]), (Order::Post, [false, false])] {
        let mut is_old = Vec::new();
        let substitute = |var: &Var| {
            is_old.extend((var.name == "A").then(|| var.same_as(&a)));
            var.same_as(&n).then(|| int(8))
        };
        let new = changed(map(&root, order, substitute));
        assert!(new.body.same_as(&new.params[0]) && outline(&new.body) == "A Shaped 8");
        assert_eq!(is_old, expected);
    }
}

#[test]
fn the_type_of_a_pattern_variable_is_entered_once() {
    let a = tensor("A", int(4));
    let entered = |root: Value| {
        let mut count = 0;
        assert!(map(&root, Order::Pre, |_: &Ref<Int>| count += 1).unwrap().is_unchanged());
        count
    };
    assert_eq!(entered(Function::new([a.clone(), a.clone()].into(), real(0.0)).into_value()), 1);
    assert_eq!(entered(bind(&a, real(0.0), bind(&a, real(0.0), real(0.0))).into_value()), 2);
}

#[test]
fn the_result_of_a_callback_is_not_recorded() {
    let (x, y) = (var("x"), var("y"));
    let at_definition =
        |_: &Var, cx: &mut Context| (cx.region() != ir_core::Region::Use).then(|| y.clone());
    let new = changed(map(&bind(&x, int(0), used(&x)), Order::Pre, at_definition));
    assert_eq!(outline(&new), "Let y 0 x");
}

#[test]
fn a_remap_reaches_subtrees_that_no_callback_wants() {
    let x = var("x");
    let mut cx = Context::new();
    cx.remap(&x, &int(1));
    let root = call([add(used(&x), real(0.0))]);
    let new = changed(cx.map(ObjectMutator, &root, Order::Post, increment));
    assert_eq!(outline(&new), "Call Add 2 Real");
    assert_eq!(cx.unmap(&x).map(|new| outline(&new)), Some("1".to_owned()));
    assert!(cx.map(ObjectMutator, &root, Order::Post, increment).unwrap().is_unchanged());
}

#[test]
fn a_result_of_the_wrong_category_is_an_error_at_its_place() {
    let i = var("i");
    let root = seq([repeat(&i, used(&i), []).upcast()]);
    let constant = "expected toy.Var, but found toy.Int (in the toy.Int at .items[0].var)";
    assert_eq!(message(map(&root, Order::Post, replace(&i, &int(1)))), constant);
    let view = "expected ScalarExpr, but found toy.Var (in the toy.Var at .items[0].extent)";
    assert_eq!(message(map(&root, Order::Post, replace(&i, &used(&tensor("A", int(1)))))), view);
    let statement = |_: &Ref<Int>| Some(eval(real(0.0)));
    let at_root = "expected toy.Expr, but found toy.Eval";
    assert_eq!(message(map(&int(1), Order::Post, statement)), at_root);
    assert_eq!(
        message(map(&call([int(1)]), Order::Post, statement)),
        format!("{at_root} (in the toy.Eval at .args[0])")
    );
    assert!(map(&int(1).into_value(), Order::Post, statement).is_ok());
}

#[test]
fn a_result_is_coerced_to_its_field() {
    let unwrap = |node: &Ref<Seq>| Some(node.items[0].clone());
    let root = repeat(&var("i"), int(4), [eval(int(1)), eval(int(2))]);
    assert_eq!(outline(&changed(map(&root, Order::Post, unwrap))), "Loop i 4 Seq Eval 1");
}

#[test]
fn a_node_that_needs_a_rewrite_gets_it_from_any() {
    let nested = seq([seq([eval(int(1)), eval(int(2))]).upcast()]);
    let root = Array::from([nested]);
    let new = changed(map(&root, Order::Post, |_: &Ref<Real>| ()));
    assert_eq!(outline(&new), "Seq Eval 1 Eval 2");
}

#[test]
fn an_error_has_the_same_path_however_the_tree_is_held() {
    let build = || seq([eval(int(0)), eval(add(int(1), add(int(2), real(3.0))))]);
    let expected = "no reals (in the toy.Real at .items[1].value.b.b)";
    let refusal = || -> Result<()> { Err(Error::new("no reals")) };
    for order in [Order::Pre, Order::Post] {
        assert_eq!(message(map(&build(), order, (increment, |_: &Ref<Real>| refusal()))), expected);
        let callbacks = (increment, |_: &Ref<Real>| refusal());
        assert_eq!(message(map(&mut build(), order, callbacks)), expected);
    }
    let by_hand = (
        |node: &mut Edit<Eval>, cx: &mut Rewrite| cx.mutate(&node.value).map(drop),
        |node: &mut Edit<Int>, _: &mut Rewrite| increment(node),
        |_: &mut Edit<Real>, _: &mut Rewrite| refusal(),
    );
    assert_eq!(message(mutate(&build(), by_hand)), expected);
}

#[test]
fn an_error_below_a_hook_that_has_edited_its_node_keeps_its_path() {
    let root = eval(add(int(1), call([real(2.0)]).upcast()));
    let callbacks = (
        |node: &mut Edit<Eval>, cx: &mut Rewrite| cx.mutate(&node.value).map(drop),
        |node: &mut Edit<Add>, cx: &mut Rewrite| {
            node.set(Add::A, int(5));
            cx.descend(node)
        },
        |_: &mut Edit<Real>, _: &mut Rewrite| -> Result<()> { Err(Error::new("no reals")) },
    );
    assert_eq!(message(mutate(&root, callbacks)), "no reals (in the toy.Real at .value.b.args[0])");
}

#[test]
fn an_error_ends_the_rewrite() {
    let seen = RefCell::new(Vec::new());
    let refuse_two = |node: &Ref<Int>| {
        seen.borrow_mut().push(node.value);
        if node.value == 2 { Err(Error::new("two")) } else { Ok(increment(node)) }
    };
    assert!(map(&call([int(1), int(2), int(3)]).to_value(), Order::Pre, refuse_two).is_err());
    assert_eq!(seen.into_inner(), [1, 2]);
}
