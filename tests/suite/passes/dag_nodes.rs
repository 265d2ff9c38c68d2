//! A rewrite enters a `dag` node once, so its result has to suit each of its places.

use ir_core::ir_node;
use ir_dialects::ir::{Expr, PrimExpr};
use ir_passes::{Cse, Simplify, UnrollLoop};

use super::*;

#[ir_node(key = "dag_test.Once", parent = Expr, equality = dag)]
struct Once {
    value: PrimExpr,
}

fn once(value: &str) -> String {
    format!("@dag_test.Once(ty: int32, value: {value})")
}

#[test]
fn the_facts_of_its_first_place_are_not_used() {
    let body = |value| format!("if x < 4 {{ A[0] = $1 := {} }}\nA[1] = $1", once(value));
    check_kept(&Simplify, &body("min(x, 4)"));
    check(&Simplify, &body("x * 1"), &body("x"));
}

#[test]
fn each_turn_of_an_unrolled_loop_has_its_own() {
    let body = format!("unrolled for i in 0..2 {{ A[i] = ($1 := {}) + $1 }}", once("i"));
    let turn = |i| format!("A[{i}] = (${i} := {}) + ${i}\n", once(i));
    check(&UnrollLoop, &body, &(turn("0") + &turn("1")));
}

#[test]
fn nothing_is_defined_in_it() {
    let shared = once("x * y + x * y");
    check_kept(&Cse, &format!("A[0] = $1 := {shared}\nA[1] = $1"));
}
