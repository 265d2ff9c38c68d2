//! When a rewrite may write to its input, and what it leaves behind.

use std::cell::RefCell;

use ir_core::{Array, Edit, Error, Order, Ref, Result, Rewrite, Value, map, mutate};

use crate::toy::*;

fn to_real(node: &Ref<Int>) -> Option<Expr> {
    Some(real(node.value as f64))
}

#[test]
fn a_unique_tree_is_written_in_place_and_reports_the_change() {
    let mut root = call([add(int(1), int(2))]);
    let addresses =
        |root: &Ref<Call>| [root.address(), root.args.as_value().address(), root.args[0].address()];
    let before = addresses(&root);
    assert!(map(&mut root, Order::Post, to_real).unwrap());
    assert_eq!((addresses(&root), count::<Ref<Real>>(&root)), (before, 2));
    assert!(!map(&mut root, Order::Post, to_real).unwrap());
}

#[test]
fn permission_is_denied_by_a_shared_borrow_and_lost_at_a_shared_node() {
    type Hook<'a> = &'a dyn Fn(&mut Edit<Add>, &mut Rewrite) -> Result<()>;
    let permissions = |rewrite: &dyn Fn(Hook)| {
        let seen = RefCell::new(Vec::new());
        rewrite(&|node, cx| {
            seen.borrow_mut().push(node.is_in_place());
            cx.descend(node)
        });
        seen.into_inner()
    };
    let leaf = || add(int(1), int(2));
    let shared = add(leaf(), int(3));
    let build = || add(shared.clone(), leaf());
    let exclusive = permissions(&|hook| assert!(!mutate(&mut build(), hook).unwrap()));
    assert_eq!(exclusive, [true, false, false, true]);
    let borrowed = permissions(&|hook| assert!(mutate(&build(), hook).unwrap().is_unchanged()));
    assert_eq!(borrowed, [false; 4]);
}

#[test]
fn a_shared_array_protects_its_items() {
    let items = Array::from([add(int(1), int(2))]);
    let mut typed = call(items.clone());
    let mut dynamic = Value::from(items.clone());
    assert!(map(&mut typed, Order::Post, to_real).unwrap());
    assert!(map(&mut dynamic, Order::Post, to_real).unwrap());
    assert_eq!([outline(&items), outline(&dynamic)], ["Add 1 2", "Add Real Real"]);
}

#[test]
fn a_handle_that_a_hook_keeps_never_changes() {
    let kept = RefCell::new(Vec::new());
    let callbacks = (
        |node: &mut Edit<Add>, cx: &mut Rewrite| {
            node.set(Add::A, int(7));
            kept.borrow_mut().push(Ref::clone(node));
            cx.descend(node)
        },
        |node: &mut Edit<Int>, _: &mut Rewrite| node.set(Int::VALUE, -node.value),
    );
    let mut root = add(int(1), int(2));
    assert!(mutate(&mut root, callbacks).unwrap());
    assert_eq!([outline(&kept.borrow()[0]), outline(&root)], ["Add 7 2", "Add -7 -2"]);
}

#[test]
fn parts_pass_the_permission_down() {
    let build =
        || repeat(&var("i"), int(4), [eval(int(1)), eval(int(2))]).with(Loop::STEP, Some(int(3)));
    let callbacks = || {
        (
            |node: &mut Edit<Loop>, cx: &mut Rewrite| {
                node.part(Loop::STEP, |step| step.if_present(|step| cx.mutate(step).map(drop)))?;
                node.part(Loop::BODY, |body| {
                    body.edit(|body| {
                        body.part(Seq::ITEMS, |items| {
                            items.each(
                                |at, item| if at == 1 { cx.mutate(item).map(drop) } else { Ok(()) },
                            )
                        })
                    })
                })
            },
            |node: &mut Edit<Int>, _: &mut Rewrite| to_real(node),
        )
    };
    let (original, mut edited) = (build(), build());
    let address = edited.body.items[1].address();
    assert!(mutate(&mut edited, callbacks()).unwrap());
    let copy = mutate(&original, callbacks()).unwrap().changed().unwrap();
    for result in [&edited, &copy] {
        assert_eq!(outline(result), "Loop i 4 Real Seq Eval 1 Eval Real");
        assert_eq!(count::<Ref<Real>>(result), 2);
    }
    assert_eq!((edited.body.items[1].address(), count::<Ref<Real>>(&original)), (address, 0));
}

#[test]
fn an_edit_in_place_that_breaks_a_view_fails_as_a_copy_would() {
    let reshape = |node: &mut Edit<Int>, _: &mut Rewrite| {
        node.set(ExprNode::TY, Shaped::new(Array::new()).upcast());
    };
    let build = || repeat(&var("i"), int(4), []);
    let expected = "expected ScalarExpr, but found toy.Int (in the toy.Int at .extent)";
    assert_eq!(message(mutate(&build(), reshape)), expected);
    assert_eq!(message(mutate(&mut build(), reshape)), expected);
}

/// Replaces the constant 1, and fails at 2.
fn fail_midway(node: &Ref<Int>) -> Result<Option<Expr>> {
    match node.value {
        2 => Err(Error::new("two")),
        value => Ok((value == 1).then(|| real(1.0))),
    }
}

#[test]
fn an_error_leaves_no_summary_too_small() {
    let roots: [fn() -> Value; 6] = [
        || add(add(int(1), int(0)), int(2)).into_value(),
        || call([int(1), int(2)]).into_value(),
        || Array::from([add(int(1), int(0)), int(2)]).into(),
        || trace(int(1), int(2), int(0)).into_value(),
        || trace(int(0), int(1), int(2)).into_value(),
        || seq([eval(int(1)), eval(int(2))]).into_value(),
    ];
    for build in roots {
        let mut root = Array::from([build()]);
        assert!(map(&mut root, Order::Post, fail_midway).is_err());
        assert_eq!(count::<Ref<Real>>(&root), 1);
    }
}

#[test]
fn a_change_to_an_inherited_field_leaves_the_summary_open() {
    let mut root = trace(int(3), int(1), int(2));
    let callbacks =
        |node: &Ref<Int>| if node.value == 3 { Ok(Some(int(4))) } else { fail_midway(node) };
    assert!(map(&mut root, Order::Post, callbacks).is_err());
    assert_eq!(count::<Ref<Real>>(&root), 1);
}
