extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node")]
#[derive(Clone)]
struct Node {}

fn main() {}
