extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Leaf")]
struct Leaf {
    value: i64,
}

struct Pass;

#[ir_mutator]
impl Pass {
    fn hook(&mut self, _: &mut Ref<Leaf>, _: &mut Mutate<Self>) -> Result<()> {
        todo!()
    }
}

fn main() {}
