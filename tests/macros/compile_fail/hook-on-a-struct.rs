extern crate framework as ir_core;
use ir_core::*;

#[ir_visitor]
pub struct Pass;

fn main() {}
