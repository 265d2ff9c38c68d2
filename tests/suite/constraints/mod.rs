//! Traversal with facts.

mod analysis;
mod downstream;
mod rewriting;
mod size;
mod table;

use ir_core::{Array, Context, DType, Field, Order, Ref, structural_equal};
use ir_dialects::ir::{
    AssertStmt, Bind, Call, Evaluate, Expr, For, ForKind, If, Op, PrimExpr, PrimType, SeqStmt,
    Stmt, StringImm, Var,
};
use ir_dialects::s_tir;
use ir_dialects::sym::{Constraint, ConstraintContext, Fact};

fn int(name: &str) -> PrimExpr {
    PrimExpr::var(name, DType::INT32)
}

fn var(expr: &PrimExpr) -> Var {
    expr.as_var().unwrap().clone()
}

fn call(op: &str, args: &[&PrimExpr]) -> PrimExpr {
    let args: Array<Expr> = args.iter().map(|&arg| arg.clone().into()).collect();
    let call = Call::new(PrimType::of(DType::INT32), Op::named(op).upcast(), args).unwrap();
    call.cast_ref::<PrimExpr>().unwrap().clone()
}

/// The expression at which the tests read the facts.
fn probe() -> PrimExpr {
    call("test.probe", &[])
}

fn evaluate(value: &PrimExpr) -> Stmt {
    Evaluate::new(value.clone().into()).upcast()
}

fn here() -> Stmt {
    evaluate(&probe())
}

fn seq<const N: usize>(statements: [Stmt; N]) -> Ref<SeqStmt> {
    SeqStmt::of(statements)
}

fn bind(name: &PrimExpr, value: &PrimExpr) -> Stmt {
    Bind::new(var(name), value.clone().into()).unwrap().upcast()
}

fn assertion(condition: &PrimExpr) -> Stmt {
    AssertStmt::new(condition.clone(), StringImm::of("Error"), [].into()).unwrap().upcast()
}

fn when(condition: &PrimExpr, body: Stmt) -> Stmt {
    If::new(condition.clone(), seq([body]), None).unwrap().upcast()
}

fn stepping(i: &PrimExpr, [begin, end, step]: [PrimExpr; 3], body: Stmt) -> Stmt {
    For::new(var(i), begin, end, step, ForKind::Serial, seq([body])).unwrap().upcast()
}

fn repeat(i: &PrimExpr, count: i32, body: Stmt) -> Stmt {
    stepping(i, [0.into(), count.into(), 1.into()], body)
}

fn holds(condition: PrimExpr) -> Fact {
    Fact::Predicate { condition, assume_always: false }
}

fn range(i: &PrimExpr, begin: impl Into<PrimExpr>, extent: impl Into<PrimExpr>) -> Fact {
    Fact::Range { var: var(i), begin: begin.into(), extent: extent.into() }
}

fn binding(name: &PrimExpr, value: &PrimExpr) -> Fact {
    Fact::Binding { var: var(name), value: value.clone() }
}

#[track_caller]
fn assert_facts(found: &[ConstraintContext], expected: &[&[Fact]]) {
    let nodes =
        |facts: Vec<Fact>| facts.into_iter().map(Fact::into_node).collect::<Array<Constraint>>();
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!(found.len(), expected.len(), "{found:#?}");
        let (found, expected) = (nodes(found.iter().collect()), nodes(expected.to_vec()));
        assert!(structural_equal(&found, &expected), "{found:#?}\nshould be\n{expected:#?}");
    }
}

/// Checks the facts at each probe, in walks and maps of both orders, with and without skipping.
#[track_caller]
fn check(root: &impl Field, expected: &[&[Fact]]) {
    for order in [Order::Pre, Order::Post] {
        for (rewrites, skips) in [(false, true), (false, false), (true, true), (true, false)] {
            let mut context =
                if skips { Context::new() } else { Context::new().without_skipping() };
            let mut found = Vec::new();
            let note = |call: &Ref<Call>, cx: &mut Context| {
                if call.is_call_of("test.probe") {
                    found.push(ConstraintContext::of(cx).clone());
                }
            };
            if rewrites {
                let layer = s_tir::StmtExprMutatorWithConstraintContext;
                assert!(context.map(layer, root, order, note).unwrap().is_unchanged());
            } else {
                context
                    .walk(s_tir::StmtExprVisitorWithConstraintContext, root, order, note)
                    .unwrap();
            }
            assert_facts(&found, expected);
            assert!(ConstraintContext::of(&mut context).is_empty());
        }
    }
}
