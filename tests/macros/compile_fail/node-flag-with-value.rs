extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node", open = true)]
struct Node {}

fn main() {}
