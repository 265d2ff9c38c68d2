extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Base", base)]
struct Base {}

#[ir_node(key = "t.Node", ope, parent = Base, handle = Handle)]
struct Node {
    value: i64,
}

fn main() {
    let node: Handle = Node::new(1).with(Node::VALUE, 2);
    node.upcast::<Base>();
}
