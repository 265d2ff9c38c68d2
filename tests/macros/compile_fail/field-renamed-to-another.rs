extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node")]
struct Node {
    a: i64,
    #[ir(rename = "a")]
    b: i64,
}

fn main() {}
