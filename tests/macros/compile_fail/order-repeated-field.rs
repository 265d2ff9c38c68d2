extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node", visit = [body, body])]
struct Node {
    body: Value,
}

fn main() {}
