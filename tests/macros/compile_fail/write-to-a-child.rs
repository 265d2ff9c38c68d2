extern crate framework as ir_core;
use ir_core::*;

#[ir_node(key = "t.Node")]
struct Node {
    child: Value,
}

struct Pass;

#[ir_mutator]
impl Pass {
    fn hook(&mut self, node: &mut Edit<Node>, cx: &mut Mutate<Self>) -> Result<()> {
        cx.mutate(self, &mut node.child).map(drop)
    }
}

fn main() {}
