extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node")]
pub struct Node<T> {
    pub value: T,
}

fn main() {}
