//! Depth and sharing, on a small stack.

use ir_core::text::{self, PrintOptions};
use ir_core::{Array, Comparison, DType, Value};
use ir_dialects::ir::{Break, If, PrimExpr, SeqStmt, Stmt, While};
use ir_dialects::prim::BinaryOp;

/// The length of the text of a value, which must come back from it.
fn length(options: PrintOptions, make: impl FnOnce() -> Value + Send + 'static) -> usize {
    let work = move || {
        let value = make();
        let printed = options.print(&value);
        assert!(
            Comparison::new()
                .map_free_vars(true)
                .equal(&value, &text::parse(&printed).unwrap())
                .unwrap()
        );
        printed.len()
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap()
}

fn chain(depth: usize, next: fn(PrimExpr, &PrimExpr) -> PrimExpr) -> Value {
    let x = PrimExpr::var("x", DType::INT32);
    (0..depth).fold(x.clone(), |chain, _| next(chain, &x)).as_value().clone()
}

fn nest(depth: usize, around: fn(PrimExpr, ir_core::Ref<SeqStmt>) -> Stmt) -> Value {
    let step = |inner: Stmt, _| around(true.into(), SeqStmt::of([inner]));
    (0..depth).fold(Break::new().upcast(), step).into_value()
}

const DEEP: usize = 30_000;

#[test]
fn depth_takes_linear_space() {
    let plain = PrintOptions::new();
    assert!(length(plain, || chain(DEEP, |a, x| BinaryOp::Sub.node(a, x.clone()))) < 5 * DEEP);
    assert!(length(plain, || chain(DEEP, |a, x| BinaryOp::Sub.node(x.clone(), a))) < 7 * DEEP);
    assert!(
        length(plain, || (0..DEEP).fold(Value::none(), |inner, _| Array::from([inner]).into()))
            < 3 * DEEP
    );
    let loops = |depth| move || nest(depth, |test, body| While::new(test, body).unwrap().upcast());
    assert!(length(plain, loops(DEEP)) < 300 * DEEP);
    assert!(length(plain.with_generic(true), loops(DEEP / 10)) < 100 * DEEP);
    let sums = || chain(DEEP, |a, x| BinaryOp::Sub.node(a, x.clone()));
    assert!(length(plain.with_generic(true), sums) < 60 * DEEP);
}

#[test]
fn doubling_takes_linear_space() {
    for options in [PrintOptions::new(), PrintOptions::new().with_generic(true)] {
        assert!(length(options, || chain(64, |a, _| BinaryOp::Add.node(a.clone(), a))) < 100_000);
        let both = |test, body: ir_core::Ref<SeqStmt>| {
            If::new(test, body.clone(), Some(body)).unwrap().upcast()
        };
        assert!(length(options, move || nest(64, both)) < 200_000);
    }
}

#[test]
fn a_wide_array_that_many_nodes_share_is_written_once() {
    let source =
        format!("[demo.f(...$1 := [{}]){}]", "1, ".repeat(2000), ", demo.g(...$1)".repeat(2000));
    assert!(length(PrintOptions::new(), move || text::parse(&source).unwrap()) < 40_000);
}

#[test]
fn deep_and_doubling_values_have_diffs() {
    let work = || {
        let mapped = Comparison::new().map_free_vars(true);
        let doubled = |depth| chain(depth, |a, _| BinaryOp::Add.node(a.clone(), a));
        assert!(
            text::diff(&doubled(64), &doubled(63), mapped).unwrap().unwrap().to_string().len()
                < 10_000
        );
        let deep = |depth| chain(depth, |a, x| BinaryOp::Sub.node(x.clone(), a));
        assert!(text::diff(&deep(DEEP), &deep(DEEP + 1), mapped).unwrap().is_some());
        assert!(
            text::parse(&"(".repeat(DEEP)).is_err() && text::parse(&"not ".repeat(DEEP)).is_err()
        );
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_function_may_call_a_later_one_across_a_body_of_any_length() {
    for statements in [0, 1, 500] {
        let body = "A[(0)] = 1\n".repeat(statements);
        let source = format!("fn f(A: int32[1]) {{ g()\n{body} }} fn g() {{}}");
        let report = ir_passes::check_well_formed(&text::parse(&source).unwrap());
        assert!(report.is_ok() && report.warnings().is_empty(), "{report:?}");
    }
}
