extern crate framework as ir_core;
use ir_core::*;

struct Pass;

#[ir_visitor(extends = ObjectMutator)]
impl Pass {}

fn main() {}
