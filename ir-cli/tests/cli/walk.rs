//! `walk`.

use ir_core::{DType, json};
use ir_dialects::ir::PrimExpr;

use crate::support::{Folder, irkit};

#[test]
fn a_bare_expression_is_walked_in_either_order() {
    let folder = Folder::new();
    folder.write("sum.json", json::to_string(&(PrimExpr::var("x", DType::INT32) + 1)).unwrap());
    for via in ["structural", "visitor", "mutator"] {
        let walk = |order| folder.irkit(&["walk", "sum.json", "--via", via, "--order", order]);
        assert_eq!(walk("pre").output(), "prim.Add\nir.Var\nir.IntImm\n", "{via}");
        assert_eq!(walk("post").output(), "ir.Var\nir.IntImm\nprim.Add\n", "{via}");
    }
}

#[test]
fn native_walks_start_at_the_bodies() {
    assert!(irkit(&["walk", "kernel.json"]).output().starts_with("ir.IRModule\n"));
    for via in ["visitor", "mutator"] {
        assert!(irkit(&["walk", "kernel.json", "--via", via]).output().starts_with("ir.SeqStmt\n"));
    }
}

#[test]
fn regions_are_shown_on_request() {
    let folder = Folder::new();
    let plain = folder.shell("irkit walk kernel.json").output();
    let marked =
        folder.shell("irkit walk kernel.json --regions > marked").output() + &folder.read("marked");
    assert!(marked.contains("ir.Var:pattern\n") && marked.contains("ir.Var:simple\n"));
    assert_eq!(marked.replace(":pattern", "").replace(":simple", ""), plain);
}
