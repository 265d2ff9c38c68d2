extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node", bare)]
struct Node {
    a: i64,
    b: i64,
}

fn main() {}
