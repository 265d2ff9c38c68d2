//! The analyzer follows the facts, and the effects of expressions.

use std::cell::RefCell;

use ir_core::{Descent, Error, Stop, Visit, VisitResult, Visitor, ir_visitor};
use ir_dialects::ir::{Effect, Effects, PrimType, TensorLoad, TupleType, VarNode};
use ir_dialects::prim::{eq, floor_mod, ge, lt};
use ir_dialects::sym::{Analyzer, Checkpoint};
use ir_dialects::tirx::{self, Function, TensorType, WithConstraints};

use super::*;

/// Tries to prove the argument of each call of `test.prove`.
#[derive(Default)]
pub(super) struct Prover(pub(super) Vec<bool>);

#[ir_visitor(extends = s_tir::StmtExprVisitorWithConstraintContext)]
impl Prover {
    fn call(&mut self, node: &Ref<Call>, cx: &mut Visit<Self>) -> VisitResult {
        match node.called_op().map_or("", |op| &op.name) {
            "test.prove" => self.0.push(cx.analyzer().can_prove(node.args[0].cast_ref().unwrap())),
            "test.lie" => cx.analyzer().assume(node.args[0].cast_ref().unwrap()),
            "test.forget" => cx.analyzer().roll_back(Checkpoint::default()),
            "test.interrupt" => return Err(Stop::interrupt(7i64)),
            "test.fail" => return Err(Error::new("as asked").into()),
            _ => {}
        }
        cx.descend(self, node)
    }

    fn function(&mut self, node: &Ref<Function>, cx: &mut Visit<Self>) -> VisitResult {
        cx.constraint_scope(|cx| {
            cx.add_param_constraints(node);
            cx.descend(self, node)
        })
    }
}

pub(super) fn prove(claim: PrimExpr) -> Stmt {
    evaluate(&call("test.prove", &[&claim]))
}

pub(super) fn proofs(root: &impl Field) -> Vec<bool> {
    let mut prover = Prover::default();
    prover.visit(root).unwrap();
    prover.0
}

fn tensor(extent: &PrimExpr) -> Var {
    let dtype = PrimType::of(DType::INT32).downcast().unwrap();
    VarNode::new(TensorType::new([extent.clone()].into(), dtype).unwrap().upcast(), "A".into())
}

#[test]
fn facts_come_and_go_with_their_scopes() {
    let (i, x) = (int("i"), int("x"));
    let small = || prove(lt(&i, 2));
    let branch =
        If::new(lt(&i, 2), seq([small()]), Some(seq([small(), prove(ge(&i, 2))]))).unwrap();
    let body = seq([small(), branch.upcast(), small(), bind(&x, &(&i + 1)), prove(lt(&x, 9))]);
    let program = seq([repeat(&i, 8, body.upcast()), prove(lt(&i, 8)), repeat(&i, 2, small())]);
    assert_eq!(proofs(&program), [false, true, false, true, false, true, false, true]);
}

#[test]
fn what_a_hook_does_to_the_analyzer_does_not_last() {
    let i = int("i");
    let [lie, forget] = ["test.lie", "test.forget"].map(|op| evaluate(&call(op, &[&lt(&i, 2)])));
    let body = seq([lie, prove(lt(&i, 2)), forget, prove(lt(&i, 8))]);
    assert_eq!(proofs(&repeat(&i, 8, body.upcast())), [false, true]);
}

#[test]
fn a_fact_about_memory_is_not_trusted() {
    let load =
        PrimExpr::from(TensorLoad::new(tensor(&4.into()).upcast(), [0.into()].into()).unwrap());
    assert_eq!(proofs(&when(&lt(&load, 4), prove(lt(&load, 4)))), [false]);
    assert_eq!((&load + 1).strongest_effect(), Effect::ReadState);
}

#[test]
fn a_second_definition_hides_what_was_known_of_the_first() {
    let (x, y) = (int("x"), int("y"));
    let again = seq([bind(&x, &5.into()), prove(eq(&x, 1)), prove(eq(&y, &x)), prove(eq(&x, 5))]);
    let program =
        seq([bind(&x, &1.into()), bind(&y, &x), when(&int("c"), again.upcast()), prove(eq(&y, 1))]);
    assert_eq!(proofs(&program), [false, false, true, true]);
    let counting = (0..50).flat_map(|k| [bind(&x, &k.into()), prove(eq(&x, k - 1))]);
    assert_eq!(proofs(&SeqStmt::of(counting)), [false; 50]);
}

#[test]
fn the_shapes_of_parameters_hold_in_their_function_only() {
    let n = int("n");
    let function = |params: Array<Var>| {
        Function::new(params, TupleType::new([].into()).upcast(), Some(seq([prove(ge(&n, 0))])))
            .unwrap()
    };
    let both = Array::from([function([tensor(&n)].into()), function([var(&n)].into())]);
    assert_eq!(proofs(&both), [true, false]);
}

#[test]
fn an_interrupt_or_an_error_leaves_the_starting_facts() {
    let (i, n) = (int("i"), int("n"));
    for op in ["test.interrupt", "test.fail"] {
        let mut start = ConstraintContext::new();
        start.assume(&lt(&n, 3));
        let (mut context, mut prover) = (start.into_context(), Prover::default());
        let body = seq([prove(lt(&i + &n, 10)), when(&lt(&i, 1), evaluate(&call(op, &[])))]);
        match prover.visit_in(&mut context, &repeat(&i, 8, body.upcast())) {
            Ok(payload) => {
                assert_eq!((op, payload.unwrap().cast::<i64>().unwrap()), ("test.interrupt", 7))
            }
            Err(error) => {
                assert_eq!(error.path().to_string(), ".body.seq[1].then_case.seq[0].value")
            }
        }
        assert_eq!(prover.0, [true]);
        assert_facts(&[ConstraintContext::of(&mut context).clone()], &[&[holds(lt(&n, 3))]]);
        let analyzer = Analyzer::of(&mut context);
        assert!(analyzer.can_prove(&lt(&n, 3)) && !analyzer.can_prove(&lt(&i, 8)));
    }
}

#[test]
fn a_visit_callback_goes_on_with_the_facts() {
    let i = int("i");
    let found = RefCell::new(Vec::new());
    let note = |node: &Stmt, cx: &mut Descent| {
        found.borrow_mut().push(Analyzer::of(cx).can_prove(&lt(&i, 8)));
        cx.descend(node)
    };
    tirx::visit_with_constraint_context(&repeat(&i, 8, here()), note).unwrap();
    assert_eq!(found.into_inner(), [false, true, true]);
}

#[test]
fn indices_are_simplified_under_the_facts() {
    struct Indices(Vec<PrimExpr>, Vec<Vec<PrimExpr>>);
    #[ir_visitor(extends = tirx::StmtExprVisitorWithConstraintContext)]
    impl Indices {
        fn call(&mut self, _: &Ref<Call>, cx: &mut Visit<Self>) -> VisitResult {
            self.1
                .extend([false, true].map(|only| cx.iter_map_simplify_with_context(&self.0, only)));
            Ok(())
        }
    }
    let (i, j, unit) = (int("i"), int("j"), int("unit"));
    let fused = &i * 8 + &j;
    let mut indices = Indices(vec![floor_mod(&fused, 30), unit.clone()], Vec::new());
    indices
        .visit(&repeat(&unit, 1, repeat(&i, 4, repeat(&j, 8, when(&lt(&fused, 30), here())))))
        .unwrap();
    assert!(structural_equal(&indices.1[0][0], &fused));
    assert_eq!(indices.1[0][1].as_int(), Some(0));
    assert!(indices.1[1][1].same_as(&unit));
}

#[test]
fn an_expression_has_the_strongest_effect_within_it() {
    let x = int("x");
    let effect = |op: &str, argument: &PrimExpr| (&x + call(op, &[argument])).strongest_effect();
    assert_eq!(effect("prim.likely", &x), Effect::Pure);
    assert_eq!(effect("tirx.undef", &x), Effect::ReadState);
    assert_eq!(effect("prim.exp", &probe()), Effect::UpdateState);
    assert_eq!(call("prim.exp", &[&probe()]).own_effect(), Effect::Pure);
    assert!(ir_dialects::prim::select(lt(&x, 1), &x, 2).unwrap().is_pure());
    assert!(!ir_dialects::prim::select(lt(&x, 1), &x, probe()).unwrap().is_pure());
}
