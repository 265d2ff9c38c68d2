extern crate framework as ir_core;
use ir_core::*;

fn check(_: &Node) -> bool {
    true
}

#[ir_node(key = "t.Node", check = check)]
struct Node {}

fn main() {}
