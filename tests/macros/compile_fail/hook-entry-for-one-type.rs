extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Leaf")]
struct Leaf {
    value: i64,
}

struct Pass;

#[ir_visitor]
impl Pass {
    #[ir(entry)]
    fn hook(&mut self, _: &Ref<Leaf>, _: &mut Visit<Self>) -> VisitResult {
        todo!()
    }
}

fn main() {}
