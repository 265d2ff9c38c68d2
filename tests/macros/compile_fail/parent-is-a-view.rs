extern crate framework as ir_core;
use ir_core::*;

#[derive(Clone, Handle)]
#[ir(admits = Value::is_node)]
struct View(Value);

#[ir_node(key = "t.Node", parent = View)]
struct Node {}

fn main() {}
