//! Breaks programs on purpose, and compares the bounds check with what a run shows.

use ir_core::testing::Random;
use ir_core::{Order, PassContext, Ref, Value, map, walk};
use ir_dialects::ir::{Expr, If, PrimExpr, TensorLoad, TensorStore};
use ir_dialects::prim::BinaryOp;
use ir_dialects::s_tir::MatchBufferRegion;
use ir_passes::interpret::{Argument, FailureKind, Limits, Program};
use ir_passes::{BoundsReport, check_bounds, check_well_formed};

/// A likely slip in place of `expr`: a number that is off, or a neighbouring operator.
fn slip(expr: &PrimExpr, random: &mut Random) -> Option<PrimExpr> {
    if let Some(value) = expr.as_int() {
        let wrong: i64 = *random.pick(&[value.checked_add(1)?, value - 1, value.checked_mul(2)?]);
        return PrimExpr::int(expr.dtype(), wrong).ok();
    }
    let (op, a, b): (BinaryOp, &PrimExpr, &PrimExpr) = expr.as_binary()?;
    let other: BinaryOp = match op {
        _ if a.dtype().is_float() => return None,
        BinaryOp::Add => BinaryOp::Sub,
        BinaryOp::Sub | BinaryOp::Mul | BinaryOp::FloorMod | BinaryOp::Mod => BinaryOp::Add,
        BinaryOp::FloorDiv | BinaryOp::Div => BinaryOp::Mul,
        BinaryOp::Min => BinaryOp::Max,
        BinaryOp::Max => BinaryOp::Min,
        BinaryOp::LT => BinaryOp::LE,
        BinaryOp::LE => BinaryOp::GE,
        BinaryOp::GE => BinaryOp::NE,
        BinaryOp::GT => BinaryOp::GE,
        BinaryOp::And => BinaryOp::Or,
        _ => return None,
    };
    Some(other.node(a.clone(), b.clone()))
}

/// `root` with one slip in an expression or one guard left out, if that is still well-formed.
pub fn broken(root: &Value, random: &mut Random) -> Option<Value> {
    let with_change = |chosen: usize, random: &mut Random| {
        let mut places: usize = 0;
        let change = |value: &Value| {
            let new: Value = match value.downcast_ref::<If>() {
                Some(branch) => branch.clone().with(If::CONDITION, true.into()).into_value(),
                None => slip(value.cast_ref()?, random)?.as_value().clone(),
            };
            places += 1;
            (places == chosen).then_some(new)
        };
        let changed: Option<Value> =
            map(root, Order::Post, change).ok().and_then(|it| it.changed());
        (changed, places)
    };
    let places: usize = with_change(0, random).1;
    with_change(1 + random.below(places), random).0.filter(|new| check_well_formed(new).is_ok())
}

/// Runs `function`. If an access goes out of range, says so, after asserting that the bounds check
/// lists an access to that tensor in that statement.
pub fn goes_out_of_range(root: &Value, function: Option<&str>, arguments: &[Argument]) -> bool {
    let Ok(program) = Program::compile(root, function) else { return false };
    let Err(failure) = program.run(arguments, &Limits::new().with_max_steps(300_000)) else {
        return false;
    };
    let message: &str = failure.error().message();
    let is_access: bool = message.contains("is out of range") || message.contains("its storage");
    if failure.kind() != FailureKind::OutOfRange || !is_access {
        return false;
    }
    let report: BoundsReport = check_bounds(root, &PassContext::new()).expect("it is small");
    let mut views: Vec<Value> = Vec::new();
    walk(root, Order::Pre, |view: &Ref<MatchBufferRegion>| {
        views.push(view.buffer.as_value().clone())
    })
    .expect("the callback does not fail");
    let mut is_listed: bool = false;
    let look = |node: &Value| {
        let Some(tensor) = tensor_of(node) else { return };
        // A run names the source of a view.
        let is_meant: bool = message
            .starts_with(&format!("{}[", tensor.name().unwrap_or_default()))
            || views.iter().any(|view| view.same_as(tensor));
        is_listed |= is_meant && report.unproved().iter().any(|it| it.node().same_as(node));
    };
    let statement: &Value = failure.error().node().expect("a failure names its statement");
    walk(statement, Order::Pre, look).expect("the callback does not fail");
    assert!(is_listed, "{failure}, but it is proved in range:\n{}", ir_core::text::print(root));
    true
}

fn tensor_of(access: &Value) -> Option<&Expr> {
    let source: Option<&Expr> = access.downcast_ref::<TensorLoad>().map(|load| &load.source);
    source.or_else(|| access.downcast_ref::<TensorStore>().map(|store| &store.dest))
}
