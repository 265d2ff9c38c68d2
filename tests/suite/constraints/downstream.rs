//! Nodes and Ops of another dialect.

use ir_core::{Mutator, Region, ir_node, register, structural_equal};
use ir_dialects::ir::{Effect, Effects, OpInfo, RegionStmt};
use ir_dialects::prim::{gt, lt, min};
use ir_dialects::sym::{NodeFacts, OpFacts};

use super::rewriting::Fold;
use super::*;

#[ir_node(key = "facts_test.Below", parent = Stmt)]
struct Below {
    #[ir(def, scope = [body])]
    var: Var,
    limit: PrimExpr,
    body: Ref<SeqStmt>,
    afterwards: Option<Ref<SeqStmt>>,
}

impl NodeFacts for Below {
    fn within(&self, field: &str, facts: &mut ConstraintContext) {
        if field == "body" {
            facts.bind_range(&self.var, &0.into(), &self.limit);
        }
    }
}
register!(Below as dyn NodeFacts);

#[ir_node(key = "facts_test.Require", parent = Stmt, visit = [note, condition])]
struct Require {
    condition: PrimExpr,
    note: PrimExpr,
}

impl NodeFacts for Require {
    fn after(&self, facts: &mut ConstraintContext) {
        facts.assume(&self.condition);
    }
}
register!(Require as dyn NodeFacts);

#[ir_node(key = "facts_test.Plain", parent = Stmt)]
struct Plain {
    body: Ref<SeqStmt>,
}

#[ir_node(key = "facts_test.Mystery", parent = Expr)]
struct Mystery {}

#[ir_node(key = "facts_test.Twice", parent = Expr)]
struct Twice {
    value: Expr,
}
register!(Twice as OpInfo = &OpInfo::new(Effect::Pure));

/// Whatever it is in, its first operand is positive.
struct Positive;

impl OpFacts for Positive {
    fn in_argument(&self, earlier: &[Expr], facts: &mut ConstraintContext) {
        if let [first] = earlier {
            facts.assume(&gt(first.cast_ref::<PrimExpr>().unwrap(), 0));
        }
    }

    fn after_call(&self, call: &Call, facts: &mut ConstraintContext) {
        self.in_argument(&call.args[..1], facts);
    }

    fn in_region(&self, region: &RegionStmt, facts: &mut ConstraintContext) {
        self.in_argument(&region.args, facts);
    }
}
register!(name "facts_test.within" as dyn OpFacts = &Positive);
register!(name "facts_test.onwards" as dyn OpFacts = &Positive);
register!(name "facts_test.onwards" as OpInfo = &OpInfo::new(Effect::EmbedInfo).affecting_later());

#[test]
fn an_unknown_node_keeps_the_facts() {
    let x = int("x");
    check(&when(&x, Plain::new(seq([here()])).upcast()), &[&[holds(x.clone())]]);
}

#[test]
fn a_node_gives_facts_inside_a_field_and_after_itself() {
    let i = int("i");
    let below = Below::new(var(&i), probe(), seq([here()]), Some(seq([here()])));
    check(&below, &[&[], &[range(&i, 0, probe())], &[]]);
    check(&seq([Require::new(lt(&i, 3), probe()).upcast(), here()]), &[&[], &[holds(lt(&i, 3))]]);
}

#[test]
fn a_node_that_guards_no_field_keeps_its_order() {
    let mut names = Vec::new();
    let note = |var: &Var| names.push(var.name.to_string());
    ir_dialects::tirx::walk_with_constraint_context(
        &Require::new(int("a"), int("b")),
        Order::Pre,
        note,
    )
    .unwrap();
    assert_eq!(names, ["b", "a"]);
}

#[test]
fn a_rewrite_takes_the_facts_of_a_node_from_its_new_fields() {
    let i = int("i");
    let below = |limit: PrimExpr, value: PrimExpr| {
        Below::new(var(&i), limit, seq([evaluate(&value)]), None)
    };
    let folded = Fold::default().mutate(&below(4.into(), min(&i, 9))).unwrap().changed().unwrap();
    assert!(structural_equal(&folded, &below(4.into(), i.clone())));

    let mut found = Vec::new();
    let new = int("new");
    let rename = |_: &Var, cx: &mut Context| (cx.region() != Region::Use).then(|| new.clone());
    let note = |_: &Ref<Call>, cx: &mut Context| found.push(ConstraintContext::of(cx).clone());
    let mut node = below(4.into(), &i + probe());
    ir_dialects::tirx::map_with_constraint_context(&mut node, Order::Pre, (rename, note)).unwrap();
    assert_facts(&found, &[&[range(&new, 0, 4)]]);
    assert!(structural_equal(&node.body, &seq([evaluate(&(&new + probe()))])));
}

#[test]
fn an_op_gives_facts_to_arguments_to_a_body_and_to_what_follows() {
    let x = int("x");
    let positive = [holds(gt(&x, 0))];
    let using = |op: &str| seq([evaluate(&call(op, &[&x, &probe(), &probe()])), here()]);
    check(&using("facts_test.within"), &[&positive, &[], &[]]);
    check(&using("facts_test.onwards"), &[&positive, &[], &positive]);
    let region = RegionStmt::new(
        Op::named("facts_test.within"),
        [x.clone().into()].into(),
        [].into(),
        seq([here()]),
    );
    check(&region, &[&positive]);
}

#[test]
fn an_unknown_expression_may_do_anything_unless_it_says_otherwise() {
    let twice = |value: Expr| -> Expr { Twice::new(value).upcast() };
    assert!(twice(int("x").into()).is_pure());
    assert_eq!(twice(Mystery::new().upcast()).strongest_effect(), Effect::UpdateState);
}
