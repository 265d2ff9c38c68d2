extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Leaf")]
struct Leaf {
    value: i64,
}

struct Pass;

#[ir_visitor]
impl Pass {
    fn hook(&mut self, _: &Ref<Leaf>, _: &mut Visit<Self>) -> bool {
        todo!()
    }
}

fn main() {}
