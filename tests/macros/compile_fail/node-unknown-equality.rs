extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node", equality = graph)]
struct Node {}

fn main() {}
