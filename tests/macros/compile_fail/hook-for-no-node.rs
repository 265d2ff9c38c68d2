extern crate framework as ir_core;
use ir_core::*;

struct Pass;

#[ir_visitor]
impl Pass {
    fn hook(&mut self, _: &Str, _: &mut Visit<Self>) -> VisitResult {
        todo!()
    }
}

fn main() {}
