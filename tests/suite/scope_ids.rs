//! Scope ids: where their variables hold, and what `check` asks of them.

use ir_core::{
    Array, Context, DType, ObjectVisitor, Order, Ref, Result, VisitorLayer, free_variables,
};
use ir_dialects::ir::{Evaluate, If, PrimExpr, SeqStmt, Stmt, TupleType, Var, VarNode};
use ir_dialects::tirx::{self, Function, ScopeBinding, ScopeIdDef, ScopeIdDefStmt};
use ir_passes::check_well_formed;

use ScopeBinding::{CtaInCluster, CtaInPair, ThreadInCta, WarpInCta};

fn id(name: &str) -> PrimExpr {
    PrimExpr::var(name, DType::INT32)
}

fn definition(
    ids: &[&PrimExpr],
    extents: Option<&[i32]>,
    scope: ScopeBinding,
) -> Result<Ref<ScopeIdDef>> {
    let ids = ids.iter().map(|id| id.as_var().unwrap().clone()).collect();
    ScopeIdDef::new(ids, extents.map(|all| all.iter().map(|&n| n.into()).collect()), scope)
}

fn define(ids: &[&PrimExpr], extents: &[i32], scope: ScopeBinding) -> Stmt {
    ScopeIdDefStmt::new(definition(ids, Some(extents), scope).unwrap()).upcast()
}

fn use_of(id: &PrimExpr) -> Stmt {
    Evaluate::new(id.clone().into()).upcast()
}

/// What `check` finds in a function of these statements.
fn findings(body: impl IntoIterator<Item = Stmt>) -> String {
    let nothing = TupleType::new(Array::new()).upcast();
    let function = Function::new(Array::new(), nothing, Some(SeqStmt::of(body))).unwrap();
    let report = check_well_formed(function.as_value());
    report.errors().iter().map(|finding| format!("{finding}\n")).collect()
}

#[track_caller]
fn assert_one_finding(body: impl IntoIterator<Item = Stmt>, wanted: &str) {
    let found = findings(body);
    assert!(found.lines().count() == 1 && found.contains(wanted), "{found}");
}

#[test]
fn an_id_holds_in_the_statements_after_its_definition() {
    let tx = id("tx");
    let defined = || define(&[&tx], &[32], ThreadInCta);
    assert_eq!(findings([defined(), use_of(&tx)]), "");
    assert!(free_variables::<VarNode>(&SeqStmt::of([defined(), use_of(&tx)])).is_empty());
    assert_one_finding([use_of(&tx), defined()], ".seq[0].value");
    let branch = If::new(true.into(), SeqStmt::of([defined(), use_of(&tx)]), None).unwrap();
    assert_one_finding([branch.upcast(), use_of(&tx)], ".body.seq[1].value");
    assert_one_finding([defined(), defined()], ".body.seq[1]");
}

#[test]
fn an_extent_does_not_see_its_own_ids() {
    let tx = id("tx");
    let own = definition(&[&tx], Some(&[1]), ThreadInCta).unwrap();
    let own = own.with(ScopeIdDef::EXTENTS, Some([tx.clone()].into()));
    assert_one_finding([ScopeIdDefStmt::new(own).upcast()], ".extents[0]");
}

#[test]
fn definitions_of_one_scope_agree_on_the_product_of_their_extents() {
    let flat = || define(&[&id("t")], &[128], ThreadInCta);
    assert_eq!(findings([flat(), define(&[&id("x"), &id("y")], &[32, 4], ThreadInCta)]), "");
    assert_eq!(findings([flat(), define(&[&id("w")], &[4], WarpInCta)]), "");
    assert_one_finding([flat(), define(&[&id("x"), &id("y")], &[32, 2], ThreadInCta)], "64");
}

#[test]
fn a_pair_needs_a_cluster() {
    let pair = || define(&[&id("p")], &[2], CtaInPair);
    assert_one_finding([pair()], "cluster");
    assert_eq!(findings([pair(), define(&[&id("c")], &[2], CtaInCluster)]), "");
}

#[test]
fn there_is_one_id_for_each_extent_and_one_without_extents() {
    let (x, y) = (id("x"), id("y"));
    assert!(definition(&[&x], None, ThreadInCta).is_ok());
    assert!(definition(&[&x, &y], None, ThreadInCta).is_err());
    assert!(definition(&[&x, &y], Some(&[4]), ThreadInCta).is_err());
}

#[test]
fn only_a_cluster_has_preferred_extents_and_one_for_each_extent() {
    let preferring = |scope: ScopeBinding, preferred: Array<PrimExpr>| {
        let def = definition(&[&id("c")], Some(&[2]), scope).unwrap();
        [ScopeIdDefStmt::new(def.with(ScopeIdDef::PREFERRED_EXTENTS, Some(preferred))).upcast()]
    };
    assert_eq!(findings(preferring(CtaInCluster, [4.into()].into())), "");
    assert_one_finding(preferring(ThreadInCta, [4.into()].into()), "preferred");
    assert_one_finding(preferring(CtaInCluster, [4.into(), 1.into()].into()), "preferred");
}

#[test]
fn the_native_path_leaves_the_ids_out() {
    fn visited(layer: impl VisitorLayer, root: &Stmt) -> Vec<String> {
        let mut met = Vec::new();
        let note = |var: &Var| met.push(var.name.to_string());
        Context::new().walk(layer, root, Order::Pre, note).unwrap();
        met
    }
    let def = (definition(&[&id("id")], Some(&[1]), CtaInCluster).unwrap())
        .with(ScopeIdDef::EXTENTS, Some([id("extent")].into()))
        .with(ScopeIdDef::PREFERRED_EXTENTS, Some([id("preferred")].into()));
    let mut root: Stmt = ScopeIdDefStmt::new(def).upcast();
    assert_eq!(visited(tirx::StmtExprVisitor, &root), ["extent", "preferred"]);
    assert_eq!(visited(ObjectVisitor, &root), ["id", "extent", "preferred"]);
    let constant = |_: &Var| Some(PrimExpr::from(2));
    Context::new().map(tirx::StmtExprMutator, &mut root, Order::Post, constant).unwrap();
    assert_eq!(visited(ObjectVisitor, &root), ["id"]);
}
