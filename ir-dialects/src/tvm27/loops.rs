//! Loops. TVM 0.27 gives an extent instead of an end, may leave out the step, and has a kind of
//! its own for loops over threads.

use ir_core::json::{RawField, RawGraph, RawNode};
use ir_core::{
    Error, Field, FieldType, Map, NodeType, Ref, Result, Str, Value, ValueRef, structural_equal,
};

use super::export::Exporter;
use super::import::{Importer, sequence};
use crate::ir::{For, ForKind, IntImm, PrimExpr, SeqStmt, Var, VarNode};
use crate::prim::{Add, BinaryOp};
use crate::s_tir::{IterType, IterVar};

const THREAD_KIND: i64 = 4;
/// The annotation with which later releases bind a parallel loop to threads.
const THREAD_TAG: &str = "thread_binding";
/// Holds a `thread_binding` that its tag does not imply.
const THREAD_ITER: &str = "tvm27.thread_iter";
/// Marks a step of 1 that was written out, which TVM 0.27 tells from none.
const EXPLICIT_STEP: &str = "tvm27.explicit_step";

fn integer(expr: &PrimExpr) -> Option<i128> {
    expr.downcast_ref::<IntImm>()?.value.to_i128()
}

fn end(begin: &PrimExpr, extent: PrimExpr) -> PrimExpr {
    if begin.as_int() == Some(0) {
        return extent;
    }
    let sum =
        || PrimExpr::int(extent.dtype(), integer(begin)?.checked_add(integer(&extent)?)?).ok();
    sum().unwrap_or_else(|| BinaryOp::Add.node(begin.clone(), extent))
}

fn extent(For { begin, end, .. }: &For) -> Result<PrimExpr> {
    if begin.as_int() == Some(0) {
        return Ok(end.clone());
    }
    if let (Some(first), Some(limit)) = (integer(begin), integer(end)) {
        let count: i128 = limit.saturating_sub(first);
        let constant = |count: i128| PrimExpr::int(end.dtype(), count);
        // A count below the type's range is that of a loop that never runs.
        return constant(count)
            .or_else(|_| constant(count.max(0)))
            .map_err(|error| error.context("TVM 0.27 needs the loop's extent"));
    }
    Ok(match end.downcast_ref::<Add>() {
        Some(sum) if sum.a.same_as(begin) || structural_equal(&sum.a, begin) => sum.b.clone(),
        // The difference must not wrap around if the loop never runs.
        _ if end.dtype().is_uint() => {
            BinaryOp::Sub.node(BinaryOp::Max.node(end.clone(), begin.clone()), begin.clone())
        }
        _ => BinaryOp::Sub.node(end.clone(), begin.clone()),
    })
}

fn usual_threads(var: &Var, tag: Str) -> Ref<IterVar> {
    let own: Var = VarNode::new(var.ty.clone(), "iter".into());
    IterVar::new(None, own, IterType::ThreadIndex).with(IterVar::THREAD_TAG, tag)
}

impl Importer<'_> {
    pub(super) fn for_loop(&mut self, node: RawNode<'_>) -> Result<Value> {
        let (var, begin): (Var, PrimExpr) =
            (self.typed(node, "loop_var")?, self.typed(node, "min")?);
        let end: PrimExpr = end(&begin, self.typed(node, "extent")?);
        let body: Ref<SeqStmt> = sequence(self.typed(node, "body")?);
        let mut annotations: Map<Str, Value> = self.typed(node, "annotations")?;
        let kind: i64 = match node.inline("kind", &FieldType::Int)? {
            ValueRef::Int(kind @ 0..=THREAD_KIND) => kind,
            other => {
                return Err(Error::new(format_args!(
                    "field `kind`: expected a loop kind from 0 to {THREAD_KIND}, but found {:?}",
                    other.to_value()
                )));
            }
        };
        let ours: i64 = if kind == THREAD_KIND { ForKind::Parallel as i64 } else { kind };
        let is_taken = |key: &&str| {
            annotations.get_str(key).is_some()
                && (*key != THREAD_TAG || ours == ForKind::Parallel as i64)
        };
        if let Some(key) = [THREAD_TAG, THREAD_ITER, EXPLICIT_STEP].into_iter().find(is_taken) {
            return Err(Error::new(format_args!(
                "field `annotations`: the key `{key}` is reserved"
            )));
        }

        let has_own_variable: bool = self.is_only_binder(node);
        let threads: Option<Ref<IterVar>> = self.typed(node, "thread_binding")?;
        if kind == THREAD_KIND {
            let missing = || Error::new("field `thread_binding`: a loop over threads needs one");
            let tag: Str = threads.as_ref().ok_or_else(missing)?.thread_tag.clone();
            annotations = annotations.with(THREAD_TAG.into(), tag.into());
        }
        let is_usual = |threads: &Ref<IterVar>| {
            kind == THREAD_KIND
                && has_own_variable
                && structural_equal(threads, &usual_threads(&var, threads.thread_tag.clone()))
        };
        if let Some(threads) = threads.filter(|threads| !is_usual(threads)) {
            annotations = annotations.with(THREAD_ITER.into(), threads.into_value());
        }

        let step: Option<PrimExpr> = self.typed(node, "step")?;
        if step.as_ref().and_then(PrimExpr::as_int) == Some(1) {
            annotations = annotations.with(EXPLICIT_STEP.into(), true.into());
        }
        let one = || PrimExpr::int(var.dtype(), 1).unwrap_or_else(|_| 1.into());
        let (step, loc): (PrimExpr, Value) = (step.unwrap_or_else(one), self.location(node)?);
        NodeType::of::<For>().from_fields(&[
            loc.view(),
            var.view(),
            begin.view(),
            end.view(),
            step.view(),
            ValueRef::Int(ours),
            body.view(),
            annotations.view(),
        ])
    }

    /// Whether the variable of the loop's `thread_binding` is met nowhere else, so that any other
    /// would do as well.
    fn is_only_binder(&mut self, node: RawNode<'_>) -> bool {
        let binder = |node: RawNode<'_>| {
            let threads: RawNode<'_> = node.child("thread_binding").ok()?;
            (threads.key() != "None").then(|| Some(threads.child("var").ok()?.index()))?
        };
        let Some(var) = binder(node) else { return false };
        let graph: &RawGraph = self.graph;
        let loops: &Vec<u8> = self.loops_of_binders.get_or_insert_with(|| {
            let mut loops: Vec<u8> = vec![0; graph.nodes().len()];
            for var in graph.nodes().filter(|node| node.key() == "tirx.For").filter_map(binder) {
                loops[var] = loops[var].saturating_add(1);
            }
            loops
        });
        loops[var] == 1 && self.imported(var).is_none()
    }
}

impl Exporter {
    pub(super) fn for_loop(&mut self, node: &Ref<For>) -> Result<usize> {
        let tag: Option<&Value> =
            node.annotations.get_str(THREAD_TAG).filter(|_| node.kind == ForKind::Parallel);
        let tag: Option<Str> =
            tag.map(|tag| tag.cast().map_err(|error| error.context(THREAD_TAG))).transpose()?;
        let kind: i64 = if tag.is_some() { THREAD_KIND } else { node.kind as i64 };
        let is_ours = |key: &Str| {
            matches!(&**key, THREAD_ITER | EXPLICIT_STEP) || tag.is_some() && *key == *THREAD_TAG
        };
        let theirs = node.annotations.iter().filter(|(key, _)| !is_ours(key));
        let annotations: Map<Str, Value> =
            theirs.map(|(key, value)| (key.clone(), value.clone())).collect();
        let threads: Option<Ref<IterVar>> = match node.annotations.get_str(THREAD_ITER) {
            Some(threads) => Some(threads.cast().map_err(|error| error.context(THREAD_ITER))?),
            None => tag.map(|tag| usual_threads(&node.var, tag)),
        };
        let has_step: bool =
            node.step.as_int() != Some(1) || node.annotations.get_str(EXPLICIT_STEP).is_some();
        let fields: [(&str, RawField<'_>); 9] = [
            ("span", self.field(&node.loc)?),
            ("loop_var", self.field(&node.var)?),
            ("min", self.field(&node.begin)?),
            ("extent", self.field(&extent(node)?)?),
            ("kind", RawField::Inline(ValueRef::Int(kind))),
            ("body", self.field(&node.body)?),
            ("thread_binding", self.field(&threads)?),
            ("annotations", self.field(&annotations)?),
            ("step", self.field(&has_step.then(|| node.step.clone()))?),
        ];
        Ok(self.writer.node("tirx.For", &fields))
    }
}
