extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node")]
struct Node {
    sizes: Array<i64>,
}

fn main() {}
