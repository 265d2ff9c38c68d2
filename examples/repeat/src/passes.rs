//! Two passes: one of hooks that asks the analyzer, and one of closures.

use ir_core::{
    Edit, Mutate, Mutator, Order, Pass, PassContext, Ref, Result, Value, ir_mutator, map, register,
};
use ir_dialects::ir::{Effects, PrimExpr};
use ir_dialects::prim::{and, le};
use ir_dialects::s_tir;
use ir_dialects::tirx::WithConstraints;

use crate::{Clamp, Repeat};

/// `drop-clamps`: removes each clamp whose value is proved to be within its bounds.
#[derive(Clone, Copy, Debug, Default)]
pub struct DropClamps;

#[ir_mutator(extends = s_tir::StmtExprMutatorWithConstraintContext)]
impl DropClamps {
    fn clamp(&mut self, node: &mut Edit<Clamp>, cx: &mut Mutate<Self>) -> Result<Option<PrimExpr>> {
        cx.descend(self, node)?;
        let within: PrimExpr = and(le(&node.low, &node.value), le(&node.value, &node.high));
        let is_needless: bool =
            node.low.is_pure() && node.high.is_pure() && cx.analyzer().can_prove(&within);
        Ok(is_needless.then(|| node.value.clone()))
    }
}

register!(name "drop-clamps" as dyn Pass = &DropClamps);

impl Pass for DropClamps {
    fn summary(&self) -> &str {
        "Removes the clamps that change nothing"
    }

    fn run(&self, root: &mut Value, _: &PassContext) -> Result<bool> {
        DropClamps.mutate(root)
    }
}

/// `lower-repeat`: replaces this crate's nodes by built-in ones, so that TVM can load the program.
#[derive(Clone, Copy, Debug, Default)]
pub struct LowerRepeat;

register!(name "lower-repeat" as dyn Pass = &LowerRepeat);

impl Pass for LowerRepeat {
    fn summary(&self) -> &str {
        "Replaces repeats and clamps by built-in nodes"
    }

    fn run(&self, root: &mut Value, _: &PassContext) -> Result<bool> {
        let repeat = |node: &Ref<Repeat>| node.to_loop().map(Some);
        let clamp = |node: &Ref<Clamp>| Some(node.to_extrema());
        map(root, Order::Post, (repeat, clamp))
    }
}
