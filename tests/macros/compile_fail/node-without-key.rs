extern crate framework as ir_core;
use ir_core::*;

#[ir_node(open)]
struct Node {}

fn main() {}
