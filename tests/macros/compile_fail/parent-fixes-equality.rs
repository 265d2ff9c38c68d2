extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Base", base, equality = tree)]
struct Base {}

#[ir_node(key = "t.Node", parent = Base, equality = dag)]
struct Node {}

fn main() {}
