extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node", compare = [name])]
struct Node {
    #[ir(ignore)]
    name: Str,
}

fn main() {}
