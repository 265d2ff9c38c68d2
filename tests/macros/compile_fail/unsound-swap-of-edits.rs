extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Leaf")]
struct Leaf {
    value: i64,
}

fn main() {
    Leaf::new(1).edit(|outer| Leaf::new(2).edit(|inner| replace(outer, inner)));
}

fn replace<'a>(_: &mut Edit<'a, Leaf>, _: &Edit<'a, Leaf>) {}
