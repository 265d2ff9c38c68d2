extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Base", base)]
struct Base {
    size: i64,
}

#[ir_node(key = "t.Node", parent = Base)]
struct Node {}

fn main() {}
