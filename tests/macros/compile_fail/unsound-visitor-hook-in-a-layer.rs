extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Leaf")]
struct Leaf {
    value: i64,
}

struct Pass;

#[ir_visitor]
impl Pass {
    fn hook(&mut self, _: &Ref<Leaf>, _: &mut Visit<Self>) -> VisitResult {
        todo!()
    }
}

#[ir_visitor(layer)]
impl Pass {}

fn main() {
    __private::TableBuilder::visitor_layer(<Pass as Visitor>::register);
}
