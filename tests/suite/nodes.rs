//! The constructors, operators and rewrite rules of the built-in nodes.

use ir_core::{DType, Order, Ref, Value, map, structural_equal};
use ir_dialects::ir::{
    Bind, Call, Evaluate, Expr, If, IntImm, Op, PrimExpr, PrimType, SeqStmt, Stmt, TensorLoad,
    TensorStore, TupleType, Var, VarNode,
};
use ir_dialects::prim::{
    Add, BinaryOp, Broadcast, Cast, Let, Not, Ramp, and, cast, eq, floor_div, floor_mod,
    if_then_else, lt, max, ne,
};
use ir_dialects::tirx::{Function, TensorType};

fn dtype(text: &str) -> DType {
    text.parse().unwrap()
}

fn var(dtype_text: &str) -> PrimExpr {
    PrimExpr::var("x", dtype(dtype_text))
}

fn int(dtype_text: &str, value: i64) -> PrimExpr {
    PrimExpr::int(dtype(dtype_text), value).unwrap()
}

fn tensor(shape: &[PrimExpr]) -> Var {
    VarNode::new(
        TensorType::new(shape.into(), PrimType::new(DType::FLOAT32)).unwrap().upcast(),
        "A".into(),
    )
}

fn evaluate(value: impl Into<PrimExpr>) -> Stmt {
    Evaluate::new(value.into().into()).upcast()
}

#[test]
fn operators_promote_their_operands() {
    for (a, b, common) in [
        ("int32", "int64", "int64"),
        ("int32", "uint32", "uint32"),
        ("int64", "uint32", "int64"),
        ("bool", "int8", "int8"),
        ("int64", "float16", "float16"),
        ("float16", "float32", "float32"),
        ("float16", "bfloat16", "float32"),
        ("int32", "float32x4", "float32x4"),
        ("int64", "int32xvscalex4", "int64xvscalex4"),
    ] {
        for sum in [var(a) + var(b), var(b) + var(a)] {
            assert_eq!(sum.dtype(), dtype(common), "{a} + {b}");
            sum.check_node().unwrap();
        }
    }
    assert_eq!(lt(var("int8x4"), 3).dtype(), dtype("boolx4"));
    assert_eq!((var("uint8") + 200).dtype(), DType::UINT8);
    assert_eq!((var("uint8") + 300).dtype(), DType::INT32);
    assert_eq!((var("float16") * 0.5).dtype(), DType::FLOAT16);
}

#[test]
fn operands_without_a_common_type_give_a_node_that_fails_its_check() {
    let error = (var("int32x2") + var("int32x4")).check_node().unwrap_err();
    assert_eq!(error.message(), "the operands have different types, int32x2 and int32x4");
}

#[test]
fn operators_fold_constants_as_the_machine_computes() {
    let seven = || PrimExpr::from(7);
    let folded =
        [seven() / -2, seven() % -2, floor_div(seven(), -2), floor_mod(seven(), -2), -seven() >> 1];
    assert_eq!(folded.map(|result| result.as_int()), [-3, 1, -4, -1, -4].map(Some));
    assert_eq!((int("uint8", 200) + 100).as_int(), Some(44));
    assert_eq!((int("uint8", 0) - 1).as_int(), Some(255));
    assert_eq!(cast(DType::INT8, int("int32", 200)).unwrap().as_int(), Some(-56));
    assert_eq!(cast(DType::INT32, PrimExpr::from(-2.7)).unwrap().as_int(), Some(-2));
    assert_eq!((PrimExpr::from(0.1f32) + 0.2).as_float(), Some(f64::from(0.1f32 + 0.2f32)));
    assert_eq!(
        [eq(f64::NAN, f64::NAN), ne(f64::NAN, f64::NAN), !lt(1, 2)].map(|test| test.as_int()),
        [0, 1, 0].map(Some)
    );
    assert_eq!(if_then_else(false, var("int32"), 4).unwrap().as_int(), Some(4));
}

#[test]
fn what_is_undefined_or_has_an_effect_is_not_folded() {
    let call: Expr =
        Call::new(PrimType::of(DType::INT32), Op::named("test.read").upcast(), [].into())
            .unwrap()
            .upcast();
    let call = PrimExpr::try_from(call).unwrap();
    for (kept, op) in [
        (int("int8", 127) + 1, BinaryOp::Add),
        (int("int32", 1) / 0, BinaryOp::Div),
        (int("int32", i32::MIN.into()) / -1, BinaryOp::Div),
        (int("int32", 1) << 32, BinaryOp::LShift),
        (var("float32") + 0.0, BinaryOp::Add),
        (max(f64::NAN, 1.0), BinaryOp::Max),
        (&call * PrimExpr::from(0), BinaryOp::Mul),
        (and(lt(&call, 1), false), BinaryOp::And),
    ] {
        assert_eq!(kept.as_binary().map(|(op, ..)| op), Some(op));
    }
}

#[test]
fn constructors_infer_types() {
    let lanes: PrimExpr = Ramp::new(0.into(), 1.into(), 4.into()).unwrap().into();
    assert_eq!(lanes.dtype(), dtype("int32x4"));
    let matrix = tensor(&[8.into(), 8.into()]);
    assert_eq!(
        TensorLoad::new(matrix.upcast(), [1.into(), lanes].into()).unwrap().dtype(),
        dtype("float32x4")
    );
}

#[test]
fn constructors_say_what_does_not_fit() {
    fn message<T>(result: ir_core::Result<T>) -> String {
        result.err().unwrap().message().to_owned()
    }
    let vector: Expr = tensor(&[8.into()]).upcast();
    let choice = Call::new(
        PrimType::of(DType::INT32),
        Op::named("prim.if_then_else").upcast(),
        [var("bool").into()].into(),
    );
    for (found, expected) in [
        (message(Add::new(var("int32"), var("float32"))), "different types, int32 and float32"),
        (message(PrimExpr::int(DType::INT8, 999)), "999 is outside the range of int8"),
        (message(PrimExpr::float(DType::FLOAT16, 1e5)), "outside the range of float16"),
        (message(Not::new(var("int32"))), "should be a bool"),
        (message(Cast::new(PrimType::of(dtype("int8x2")), var("int8x4"))), "cannot be cast"),
        (message(Broadcast::new(var("int32"), var("int32"))), "the lanes are a constant"),
        (message(If::new(var("float32"), SeqStmt::of([]), None)), "not float32"),
        (
            message(TensorLoad::new(vector.clone(), [].into())),
            "1 dimensions, but there are 0 indices",
        ),
        (
            message(TensorStore::new(vector, [0.into()].into(), 1.into())),
            "int32, but the destination holds float32",
        ),
        (message(choice), "takes 3 arguments, but has 1"),
    ] {
        assert!(found.contains(expected), "{found:?} lacks {expected:?}");
    }
}

#[test]
fn rewrites_splice_sequences_and_wrap_single_statements() {
    let mut branch: Stmt =
        If::new(var("bool"), SeqStmt::of([evaluate(1), evaluate(2), evaluate(3)]), None)
            .unwrap()
            .upcast();
    let body = |branch: &Stmt| branch.downcast_ref::<If>().unwrap().then_case.clone();
    map(&mut branch, Order::Post, |node: &Ref<Evaluate>| {
        match node.value.downcast_ref::<IntImm>()?.value.to_i64()? {
            1 => Some(evaluate(0)),
            2 => Some(SeqStmt::of([evaluate(4), evaluate(5)]).upcast()),
            _ => None,
        }
    })
    .unwrap();
    assert!(structural_equal(&body(&branch), &SeqStmt::of([4, 5, 3].map(evaluate))));
    map(&mut branch, Order::Post, |_: &Ref<SeqStmt>| Some(evaluate(6))).unwrap();
    assert!(structural_equal(&body(&branch), &SeqStmt::of([evaluate(6)])));
}

#[test]
fn a_deep_nest_of_sequences_is_spliced() {
    let nest = (1..=100_000).fold(SeqStmt::of([]), |inner, number| {
        SeqStmt::verbatim([inner.upcast(), evaluate(number)].into())
    });
    let flat = map(&nest, Order::Post, |_: &Var| None::<Var>).unwrap().changed().unwrap();
    assert!(structural_equal(&flat, &SeqStmt::of((1..=100_000).map(evaluate))));
}

#[test]
fn bindings_and_signatures_follow_their_new_types() {
    let widen = |root: Value| {
        let wider =
            |constant: &Ref<IntImm>| PrimExpr::int(DType::INT64, constant.value.clone()).map(Some);
        map(&root, Order::Post, wider).unwrap().changed().unwrap()
    };
    let build = |dtype_text: &str| {
        let (x, y, one) = (var(dtype_text), var(dtype_text), int(dtype_text, 1));
        let local: PrimExpr = Let::new(y.as_var().unwrap().clone(), x.clone(), y).unwrap().into();
        let body = SeqStmt::of([
            Bind::new(x.as_var().unwrap().clone(), one.clone().into()).unwrap().upcast(),
            evaluate(local),
        ]);
        Function::new([tensor(&[one])].into(), TupleType::new([].into()).upcast(), Some(body))
            .unwrap()
    };
    let (widened, expected) = (widen(build("int32").into_value()), build("int64"));
    assert!(structural_equal(&widened, &expected));
    assert!(structural_equal(&widened.get_field("ty").unwrap(), &expected.ty));
}

#[test]
fn the_common_nodes_stay_small() {
    let store = TensorStore::new(tensor(&[]).upcast(), [].into(), 1f32.into()).unwrap();
    let sizes = [
        var("int32").shallow_size(),
        int("int32", 1).shallow_size(),
        (var("int32") + 1).shallow_size(),
        store.shallow_size(),
    ];
    assert_eq!(sizes, [40, 48, 48, 48]);
}
