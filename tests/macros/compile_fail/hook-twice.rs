extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Leaf")]
struct Leaf {
    value: i64,
}

struct Pass;

#[ir_visitor]
impl Pass {
    fn first(&mut self, _: &Ref<Leaf>, _: &mut Visit<Self>) -> VisitResult {
        Ok(())
    }

    fn hook(&mut self, _: &Ref<Leaf>, _: &mut Visit<Self>) -> VisitResult {
        todo!()
    }
}

fn main() {}
