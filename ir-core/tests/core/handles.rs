//! Handles, casts and views.

use std::collections::HashSet;

use ir_core::{Array, BigInt, DType, Error, Map, NodeType, Object, Path, Ref, Str, Value};

use crate::toy::*;

#[test]
fn a_handle_is_one_pointer_even_if_optional() {
    let sizes = [
        size_of::<Option<Expr>>(),
        size_of::<Option<Array<Expr>>>(),
        size_of::<Option<Map<Str, Value>>>(),
        size_of::<Option<Str>>(),
        size_of::<Option<ScalarExpr>>(),
        size_of::<ir_core::Result<()>>(),
        size_of::<ir_core::VisitResult>(),
    ];
    assert_eq!(sizes, [size_of::<usize>(); 7]);
}

#[test]
fn a_node_is_no_larger_than_its_fields() {
    assert_eq!(size_of::<Add>(), 4 * size_of::<usize>());
    assert_eq!(size_of::<Eval>(), size_of::<usize>());
    assert_eq!(size_of::<DType>(), 4);
}

#[test]
fn values_and_errors_are_send_and_sync() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Value, Add, ScalarExpr, Array<Expr>, Map<Str, Expr>, Str, BigInt)>();
    shareable::<(Error, ir_core::Stop, Path, ir_core::Mismatch, NodeType)>();
    shareable::<ir_core::Functor<(), i64>>();
}

#[test]
fn casts_follow_the_hierarchy() {
    let node = trace(int(1), int(2), int(3));
    let stmt: Stmt = node.clone().upcast();
    assert!(stmt.same_as(&node) && node.upcast_ref::<Eval>().same_as(&node));
    assert!(stmt.is::<Trace>() && stmt.is::<Eval>() && stmt.is::<Object>());
    assert!(!stmt.is::<Seq>() && !stmt.is::<ExprNode>() && !eval(int(1)).is::<Trace>());
    assert_eq!(outline(&stmt.downcast_ref::<Eval>().unwrap().value), "1");
    let stmt = stmt.downcast::<Seq>().unwrap_err();
    assert_eq!(outline(&stmt.downcast::<Trace>().unwrap().second), "3");
    assert!(node.is_unique());
}

#[test]
fn plain_values_are_no_nodes() {
    let empty = Array::<Value>::new();
    for value in [1.into(), "a".into(), Value::none(), empty.into(), dictionary([]).into()] {
        assert!(!value.is_node() && !value.is::<ExprNode>() && value.fields().len() == 0);
    }
}

#[test]
fn a_view_admits_only_its_values() {
    let shaped = used(&tensor("A", int(4)));
    assert!(int(1).cast_ref::<ScalarExpr>().is_some());
    assert!(shaped.cast_ref::<ScalarExpr>().is_none());
    let refusal = message(ScalarExpr::try_from(shaped.clone()));
    assert_eq!(refusal, "expected ScalarExpr, but found toy.Var");
    let mixed = Value::from(Array::from([int(1), shaped]));
    assert!(mixed.cast_ref::<Array<Expr>>().is_some());
    assert!(mixed.cast_ref::<Array<ScalarExpr>>().is_none());
}

#[test]
fn casts_check_every_item_at_every_depth() {
    let nested = Value::from(Array::from([Array::from([int(1)]), [int(2), real(3.0)].into()]));
    assert!(nested.cast::<Array<Array<Expr>>>().is_ok());
    assert!(nested.cast::<Array<Array<Ref<Int>>>>().is_err());
    let map = Value::from(dictionary([("a".into(), int(1).into_value()), (2.into(), 3.into())]));
    assert!(map.cast::<Map<Value, Value>>().is_ok());
    assert!(map.cast::<Map<Str, Value>>().is_err() && map.cast::<Map<Value, Expr>>().is_err());
}

#[test]
fn nodes_are_keys_by_identity_and_scalars_by_value() {
    let one = int(1).into_value();
    let keys = [one.clone(), one, int(1).into_value(), 1.into(), 1.into(), "1".into(), "1".into()];
    assert_eq!(HashSet::from(keys).len(), 4);
}

#[test]
fn an_interned_node_is_one_object_however_it_is_made() {
    let wide = Scalar::new(DType::INT64);
    assert!(wide.same_as(&Scalar::new(DType::INT64)) && !wide.same_as(&scalar(DType::INT8)));
    assert!(Scalar::new(DType::INT8).with(Scalar::DTYPE, DType::INT64).same_as(&wide));
    let by_name = scalar(DType::INT8).with_field("dtype", &DType::INT64.into()).unwrap();
    assert!(by_name.same_as(&wide));
    assert_eq!(Scalar::new(DType::INT8).dtype, DType::INT8);
}

#[test]
fn with_copies_only_a_shared_node() {
    let node = Int::new(1);
    let address = node.address();
    let node = node.with(Int::VALUE, 2);
    let copy = node.clone().with(Int::VALUE, 3);
    assert_eq!((node.address(), node.value, copy.value), (address, 2, 3));
    assert!(node.clone().with(Int::VALUE, 2).same_as(&node));
}

#[test]
fn a_copy_through_an_ancestor_keeps_the_exact_type() {
    let original: Ref<Eval> = trace(int(1), int(2), int(3)).upcast();
    assert_eq!(outline(&original.clone().with(Eval::VALUE, int(9))), "Trace 9 2 3");
    assert_eq!(outline(&original), "Trace 1 2 3");
}

#[test]
fn debug_names_variables_and_hides_locations() {
    let x = var("x");
    let sum = Add::new(used(&x), used(&x)).with(ExprNode::LOC, Some(Line::new(7)));
    let ty = "ty: toy.Scalar(dtype: int32)";
    assert_eq!(
        format!("{sum:?}"),
        format!("toy.Add({ty}, a: toy.Var({ty}, name: \"x\")@0, b: x@0)")
    );
    assert_eq!(format!("{:?}", *Line::new(7)), "toy.Line(number: 7)");
}
