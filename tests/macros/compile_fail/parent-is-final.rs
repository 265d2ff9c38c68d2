extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Leaf")]
struct Leaf {
    value: i64,
}

#[ir_node(key = "t.Node", parent = Leaf)]
struct Node {}

fn main() {}
