extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Leaf")]
struct Leaf {
    value: i64,
}

#[ir_node(key = "t.Base", base)]
struct Base {}

fn main() {
    Leaf::new(1).upcast::<Base>();
}
