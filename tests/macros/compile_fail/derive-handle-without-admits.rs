extern crate framework as ir_core;
use ir_core::*;

#[derive(Clone, Handle)]
pub struct Name(pub Str);

fn main() {}
