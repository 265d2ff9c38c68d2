//! How the tensors of a function are used, which decides whether and how each can be flattened.

use ir_core::{
    Array, Context, Descent, Ref, Region, Result, Value, Visit, VisitResult, Visitor, ir_visitor,
};
use ir_dialects::ir::{Bind, Call, Expr, For, PrimExpr, TensorLoad, TensorStore, Var};
use ir_dialects::s_tir::SBlock;
use ir_dialects::sym::VolatileTensors;
use ir_dialects::tirx::ops::TENSOR_DATA_PTR;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::transform::rewriting::mentioned_aside;
use crate::transform::tensors::are_indices;

#[derive(Default)]
pub(super) struct Uses {
    /// The tensors with a load or a store.
    pub(super) accessed: FxHashSet<Var>,
    /// The tensors with any use other than a load, a store or `tensor_data_ptr`.
    pub(super) escaping: FxHashSet<Var>,
    /// The tensors whose accesses must keep their indices, each with the reason.
    pub(super) kept: FxHashMap<Var, &'static str>,
    volatile: VolatileTensors,
    /// How many blocks are around the current node.
    depth: usize,
    /// For each tensor that a `Bind` defines, how many blocks are around the `Bind`.
    defined_at: FxHashMap<Var, usize>,
    is_in_pipeline: bool,
}

/// The variables that annotations and attributes mention, in any dialect.
#[derive(Default)]
pub(super) struct Mentioned(pub(super) Vec<Var>);

pub(super) struct ListingMentioned;

#[ir_visitor(layer)]
impl ListingMentioned {
    #[ir(when = |ty| !ty.unvisited_fields().is_empty())]
    fn annotated(node: &Value, cx: &mut Descent) -> VisitResult {
        cx.state::<Mentioned>().0.extend(mentioned_aside(node));
        cx.descend(node)
    }
}

#[ir_visitor(extends = ListingMentioned)]
impl Uses {
    fn load(&mut self, node: &Ref<TensorLoad>, cx: &mut Visit<Self>) -> VisitResult {
        self.access(&node.source, &node.indices, cx)
    }

    fn store(&mut self, node: &Ref<TensorStore>, cx: &mut Visit<Self>) -> VisitResult {
        self.access(&node.dest, &node.indices, cx)?;
        cx.visit(self, &node.value)
    }

    fn call(&mut self, node: &Ref<Call>, cx: &mut Visit<Self>) -> VisitResult {
        let Some(tensor) = data_of(node) else { return cx.descend(self, node) };
        self.note_place(tensor);
        Ok(())
    }

    fn bind(&mut self, node: &Ref<Bind>, cx: &mut Visit<Self>) -> VisitResult {
        self.volatile.note(node);
        if node.var.tensor().is_some() {
            self.defined_at.insert(node.var.clone(), self.depth);
            // A back end knows a volatile tensor by its variable, so accesses through a flat view
            // would not be volatile.
            if self.volatile.occur_in(&node.var) {
                self.kept.insert(node.var.clone(), "volatile tensors keep their indices");
            }
        }
        cx.descend(self, node)
    }

    fn block(&mut self, node: &Ref<SBlock>, cx: &mut Visit<Self>) -> VisitResult {
        self.depth += 1;
        cx.descend(self, node)?;
        self.depth -= 1;
        Ok(())
    }

    fn for_loop(&mut self, node: &Ref<For>, cx: &mut Visit<Self>) -> VisitResult {
        let outer = self.is_in_pipeline;
        self.is_in_pipeline |= node.is_pipelined();
        cx.descend(self, node)?;
        self.is_in_pipeline = outer;
        Ok(())
    }

    #[ir(subtypes)]
    fn variable(&mut self, node: &Var, cx: &mut Visit<Self>) -> VisitResult {
        if cx.region() != Region::Use {
            return cx.descend(self, node);
        }
        if node.tensor().is_some() {
            self.escaping.insert(node.clone());
            self.note_place(node);
        }
        Ok(())
    }
}

impl Uses {
    pub(super) fn of(function: &Value) -> Result<Uses> {
        let (mut uses, mut context) = (Uses::default(), Context::new());
        uses.visit_in(&mut context, function)?;
        uses.escaping.extend(context.state::<Mentioned>().0.drain(..));
        Ok(uses)
    }

    fn access(
        &mut self,
        tensor: &Expr,
        indices: &Array<PrimExpr>,
        cx: &mut Visit<'_, '_, Self>,
    ) -> VisitResult {
        match accessed(tensor, indices) {
            Some(variable) => {
                self.accessed.insert(variable.clone());
                self.note_place(variable);
            }
            None => cx.visit(self, tensor)?,
        }
        cx.visit(self, indices)
    }

    /// Marks `tensor` as kept if it is used in a software pipeline, or in a block that does not
    /// define it. TVM finds what those touch by the tensors that they name, and would miss a flat
    /// view.
    fn note_place(&mut self, tensor: &Var) {
        let reason = if self.is_in_pipeline {
            "the tensors of a software pipeline keep their indices"
        } else if self.depth > 0 && self.defined_at.get(tensor) != Some(&self.depth) {
            "the tensors that blocks use keep their indices, which their declared regions describe"
        } else {
            return;
        };
        self.kept.insert(tensor.clone(), reason);
    }
}

/// The variable that an access goes to, if the access makes sense.
pub(super) fn accessed<'a>(tensor: &'a Expr, indices: &[PrimExpr]) -> Option<&'a Var> {
    tensor
        .downcast_ref()
        .filter(|_| tensor.tensor().is_some_and(|ty| are_indices(indices, ty.shape().len())))
}

/// The variable whose storage `call` gives.
pub(super) fn data_of(call: &Call) -> Option<&Var> {
    let [tensor] = &*call.args else { return None };
    tensor.downcast_ref().filter(|_| call.is_call_of(TENSOR_DATA_PTR))
}
