extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node", equal_with = |_, _, _| Ok(()))]
struct Node {}

fn main() {}
