extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Base", base)]
struct Base {}

struct Pass;

#[ir_visitor]
impl Pass {
    fn hook(&mut self, _: &Ref<Base>, _: &mut Visit<Self>) -> VisitResult {
        todo!()
    }
}

fn main() {}
