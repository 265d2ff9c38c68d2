//! Rewrites take their facts from what they made.

use ir_core::{Edit, Error, Mutate, Mutator, Region, Result, Rewrite, ir_mutator};
use ir_dialects::ir::{IntImm, RegionStmt};
use ir_dialects::prim::{Min, le, lt, min};
use ir_dialects::sym::Analyzer;
use ir_dialects::tirx::{self, WithConstraints};

use super::*;

/// Folds a `min` and takes a branch where the facts decide them.
#[derive(Default)]
pub(super) struct Fold {
    in_place: Vec<bool>,
}

#[ir_mutator(extends = s_tir::StmtExprMutatorWithConstraintContext)]
impl Fold {
    fn min(&mut self, node: &mut Edit<Min>, cx: &mut Mutate<Self>) -> Result<Option<PrimExpr>> {
        self.in_place.push(node.is_in_place());
        cx.descend(self, node)?;
        Ok(cx.analyzer().can_prove(&le(&node.a, &node.b)).then(|| node.a.clone()))
    }

    fn branch(&mut self, node: &mut Edit<If>, cx: &mut Mutate<Self>) -> Result<Option<Stmt>> {
        cx.descend(self, node)?;
        Ok(cx.analyzer().can_prove(&node.condition).then(|| node.then_case.clone().upcast()))
    }

    fn call(&mut self, node: &mut Edit<Call>, cx: &mut Mutate<Self>) -> Result<()> {
        if node.is_call_of("test.fail") {
            Err(Error::new("as asked"))
        } else {
            cx.descend(self, node)
        }
    }
}

#[track_caller]
fn assert_same(found: &impl Field, expected: &impl Field) {
    let (found, expected) = (found.to_value(), expected.to_value());
    assert!(structural_equal(&found, &expected), "{found:#?}\nshould be\n{expected:#?}");
}

#[test]
fn each_entry_point_keeps_the_type_of_its_root() {
    let i = int("i");
    let start = || {
        let mut facts = ConstraintContext::new();
        facts.bind_range(&var(&i), &0.into(), &4.into());
        facts.into_context()
    };
    let least = min(&i, 9);
    let primitive: PrimExpr =
        Fold::default().mutate_in(&mut start(), &least).unwrap().changed().unwrap();
    let expr: Expr = Fold::default()
        .mutate_in(&mut start(), &Expr::from(least.clone()))
        .unwrap()
        .changed()
        .unwrap();
    assert!(primitive.same_as(&i) && expr.same_as(&i));
    let statement: Stmt =
        Fold::default().mutate_in(&mut start(), &evaluate(&least)).unwrap().changed().unwrap();
    assert_same(&statement, &evaluate(&i));
    assert!(Fold::default().mutate(&least).unwrap().is_unchanged());

    let first = |node: &mut Edit<SeqStmt>, _: &mut Rewrite| Some(node.seq[0].clone());
    let wrapped =
        tirx::mutate_with_constraint_context(&seq([here(), evaluate(&i)]), first).unwrap();
    assert_same(&wrapped.changed().unwrap(), &seq([here()]));
}

#[test]
fn facts_come_from_the_new_bounds_and_values() {
    let (i, x) = (int("i"), int("x"));
    let program = seq([bind(&x, &8.into()), repeat(&i, 8, here())]);
    let mut found = Vec::new();
    let halve =
        |constant: &Ref<IntImm>| (constant.value.to_i64() == Some(8)).then(|| PrimExpr::from(4));
    let note = |_: &Ref<Call>, cx: &mut Context| found.push(ConstraintContext::of(cx).clone());
    assert!(
        !tirx::map_with_constraint_context(&program, Order::Post, (halve, note))
            .unwrap()
            .is_unchanged()
    );
    assert_facts(
        &found,
        &[&[binding(&x, &4.into()), range(&i, 0, 4), holds(true.into()), holds(true.into())]],
    );
}

#[test]
fn a_spliced_sequence_gives_its_facts_to_what_follows() {
    let x = int("x");
    let taken = when(&true.into(), seq([here(), assertion(&lt(&x, 3))]).upcast());
    let mut program = seq([taken, evaluate(&min(&x, 5))]);
    assert!(Fold::default().mutate(&mut program).unwrap());
    assert_same(&program, &seq([here(), assertion(&lt(&x, 3)), evaluate(&x)]));
}

#[test]
fn uses_follow_a_variable_that_is_replaced_at_its_definition() {
    let (i, t, r, x) = (int("i"), int("t"), int("r"), int("x"));
    let region = RegionStmt::new(
        Op::named("test.region"),
        [].into(),
        [var(&t)].into(),
        seq([evaluate(&(&t + &i))]),
    );
    let region = region.with(RegionStmt::RESULT_VARS, [var(&r)].into());
    let program = repeat(&i, 4, seq([region.upcast(), bind(&x, &r), evaluate(&x)]).upcast());
    let rebind = |node: &Ref<Bind>| Bind::new(node.var.fresh(), node.value.clone()).ok();
    let rename = |var: &Var, cx: &mut Context| {
        (cx.region() != Region::Use && *var.name != *"x").then(|| var.fresh())
    };
    let renamed = tirx::map_with_constraint_context(&program, Order::Post, (rebind, rename))
        .unwrap()
        .changed()
        .unwrap();
    assert_same(&renamed, &program);
    ir_core::walk(&renamed, Order::Pre, |new: &Var| {
        assert!([&i, &t, &r, &x].iter().all(|old| !old.same_as(new)))
    })
    .unwrap();
}

#[test]
fn permission_to_write_in_place_is_passed_down_and_never_regained() {
    let (i, c) = (int("i"), int("c"));
    let guarded = || {
        let lazy = ir_dialects::prim::if_then_else(lt(&c, 0), min(&i, 9), 0).unwrap();
        when(&c, evaluate(&lazy))
    };
    let shared = guarded();
    let mut program = repeat(&i, 4, seq([guarded(), shared.clone(), guarded()]).upcast());
    let (mut copying, mut editing, address) = (Fold::default(), Fold::default(), program.address());
    let copy = copying.mutate(&program).unwrap().changed().unwrap();
    let copy = ir_core::json::to_string(&copy).unwrap();
    assert!(editing.mutate(&mut program).unwrap());
    assert_eq!((copying.in_place, editing.in_place), (vec![false; 3], vec![true, false, true]));
    assert_eq!(program.address(), address);
    assert_eq!(ir_core::json::to_string(&program).unwrap(), copy);
    assert_same(&shared, &guarded());
}

#[test]
fn an_error_names_its_place_and_leaves_valid_ir_and_no_facts() {
    let i = int("i");
    let failing = || evaluate(&call("test.fail", &[]));
    let mut program = repeat(&i, 4, seq([evaluate(&min(&i, 9)), failing()]).upcast());
    let mut context = Context::new();
    let error = Fold::default().mutate_in(&mut context, &mut program).unwrap_err();
    assert_eq!(error.path().to_string(), ".body.seq[1].value");
    assert_same(&program, &repeat(&i, 4, seq([evaluate(&i), failing()]).upcast()));
    assert!(!Analyzer::of(&mut context).can_prove(&lt(&i, 4)));
}
