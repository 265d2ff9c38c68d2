extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Base", base)]
struct Base {}

#[ir_node(key = "t.Node", parent = Base, visit = [bodi])]
struct Node {
    body: Value,
}

fn main() {}
