//! A visitor layer, for others to build their visitors on.

use ir_core::{Context, Descent, Ref, VisitResult, ir_visitor};
use ir_dialects::s_tir;

use crate::Repeat;

/// [`s_tir::StmtExprVisitor`], which also keeps the [`enclosing_repeats`]. As with a built-in loop,
/// it does not meet the variable of a [`Repeat`] where that is defined.
#[derive(Clone, Copy, Debug, Default)]
pub struct RepeatVisitor;

#[derive(Default)]
struct Enclosing(Vec<Ref<Repeat>>);

#[ir_visitor(layer, extends = s_tir::StmtExprVisitor)]
impl RepeatVisitor {
    // It matters only to hooks below it, so a repeat without any may be skipped.
    #[ir(passive)]
    fn repeat(node: &Ref<Repeat>, cx: &mut Descent) -> VisitResult {
        cx.visit_field(node, Repeat::COUNT)?;
        cx.state::<Enclosing>().0.push(node.clone());
        let result: VisitResult = cx.visit_field(node, Repeat::BODY);
        cx.state::<Enclosing>().0.pop();
        result
    }
}

/// The repeats around the node that a [`RepeatVisitor`] has reached, outermost first.
pub fn enclosing_repeats(cx: &Context) -> &[Ref<Repeat>] {
    cx.existing_state::<Enclosing>().map_or(&[], |enclosing| &enclosing.0)
}
