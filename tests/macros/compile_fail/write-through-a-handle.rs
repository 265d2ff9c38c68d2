extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Leaf")]
struct Leaf {
    value: i64,
}

fn main() {
    Leaf::new(1).value = 2;
}
