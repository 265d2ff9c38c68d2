extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "Node")]
struct Node {}

fn main() {}
