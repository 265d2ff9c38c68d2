extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node")]
pub struct Node(pub i64);

fn main() {}
