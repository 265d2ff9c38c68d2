extern crate framework as ir_core;
use ir_core::*;

fn main() {
    let items: Array<Value> = [1.into()].into();
    items[0] = 2.into();
}
