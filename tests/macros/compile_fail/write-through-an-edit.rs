extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Leaf")]
struct Leaf {
    value: i64,
}

struct Pass;

#[ir_mutator]
impl Pass {
    fn hook(&mut self, node: &mut Edit<Leaf>, _: &mut Mutate<Self>) -> Result<()> {
        node.value = 2;
        Ok(())
    }
}

fn main() {}
