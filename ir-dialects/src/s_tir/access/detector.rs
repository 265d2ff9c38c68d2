//! The visitor behind `access_regions`.
//!
//! `Detector` walks a block's body, and tells a `Relaxation` the ranges of the variables that it
//! passes. At each access, it adds the interval of every index to a `Touched`.

use ir_core::{Ref, Region, Result, Visit, VisitResult, Visitor, ir_visitor};
use rustc_hash::FxHashMap;

use super::AccessRegions;
use super::regions::{Touched, through_view};
use super::relax::Relaxation;
use crate::ir::{
    Bind, Call, Expr, For, If, PrimExpr, RegionStmt, SeqStmt, TensorLoad, TensorRegion,
    TensorStore, Var, VarNode,
};
use crate::prim::Let;
use crate::prim::ops::IF_THEN_ELSE;
use crate::s_tir::{MatchBufferRegion, SBlock, SBlockRealize};
use crate::sym::{ConstraintContext, Interval};
use crate::tirx::AttrStmt;
use crate::tirx::ops::{DECL_TENSOR, TENSOR_DATA_PTR, TVM_ACCESS_PTR};

#[derive(Clone, Copy)]
enum AccessKind {
    Read,
    Write,
    Opaque,
}

#[derive(Default)]
struct Detector {
    relaxation: Relaxation,
    /// Maps the address of each tensor in the block's `match_buffers` to its source, and to the
    /// region of the source that it matches.
    views: FxHashMap<usize, (Expr, Vec<Interval>)>,
    /// The accesses so far, indexed by `Kind`.
    touched: [Touched; 3],
}

pub(super) fn detect(block: &Ref<SBlock>) -> Result<AccessRegions> {
    let mut detector = Detector::default();
    block.alloc_buffers.iter().for_each(|tensor| detector.relaxation.define(tensor));
    block.match_buffers.iter().for_each(|view| detector.add_view(view));
    for range in block.match_buffers.iter().flat_map(|view| &view.source.region) {
        detector.visit(range)?;
    }
    detector.visit(&block.init)?;
    detector.visit(&block.body)?;
    let Detector { mut relaxation, touched: [reads, writes, opaque], .. } = detector;
    let changes = |tensor: &Expr| writes.holds(tensor) || opaque.holds(tensor);
    let mut regions = |touched: &Touched| touched.regions(&mut relaxation, &changes);
    let mut found = AccessRegions {
        reads: regions(&reads)?,
        writes: regions(&writes)?,
        opaque: regions(&opaque)?,
    };
    if block.init.is_some() {
        found.reads.retain(|region| !writes.holds(&region.source));
    }
    Ok(found)
}

#[ir_visitor]
impl Detector {
    #[ir(subtypes)]
    fn var(&mut self, node: &Var, cx: &mut Visit<Self>) -> VisitResult {
        match cx.region() {
            Region::Use => self.touch_whole(AccessKind::Opaque, node.upcast_ref()),
            _ => self.relaxation.define(node),
        }
        Ok(())
    }

    fn load(&mut self, node: &Ref<TensorLoad>, cx: &mut Visit<Self>) -> VisitResult {
        self.access(AccessKind::Read, &node.source, &node.indices, cx)?;
        cx.visit_field(self, node, TensorLoad::INDICES)
    }

    fn store(&mut self, node: &Ref<TensorStore>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit_field(self, node, TensorStore::VALUE)?;
        cx.visit_field(self, node, TensorStore::INDICES)?;
        self.access(AccessKind::Write, &node.dest, &node.indices, cx)
    }

    fn sequence(&mut self, node: &Ref<SeqStmt>, cx: &mut Visit<Self>) -> VisitResult {
        self.scope(|this| cx.descend(this, node))
    }

    fn bind(&mut self, node: &Ref<Bind>, cx: &mut Visit<Self>) -> VisitResult {
        cx.descend(self, node)?;
        let value: Option<&PrimExpr> = node.value.cast_ref();
        Ok(value.map_or(Ok(()), |value| self.relaxation.bind(&node.var, value))?)
    }

    fn local(&mut self, node: &Ref<Let>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit_field(self, node, Let::VALUE)?;
        self.scope(|this| {
            this.relaxation.bind(&node.var, &node.value)?;
            cx.visit_field(this, node, Let::BODY)
        })
    }

    fn for_loop(&mut self, node: &Ref<For>, cx: &mut Visit<Self>) -> VisitResult {
        self.with_ranges(|facts| facts.enter_loop(node), |this| cx.descend(this, node))
    }

    fn region(&mut self, node: &Ref<RegionStmt>, cx: &mut Visit<Self>) -> VisitResult {
        self.with_ranges(|facts| facts.enter_region(node), |this| cx.descend(this, node))
    }

    fn attribute(&mut self, node: &Ref<AttrStmt>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit_field(self, node, AttrStmt::VALUE)?;
        cx.visit_field(self, node, AttrStmt::BODY)
    }

    fn branch(&mut self, node: &Ref<If>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit_field(self, node, If::CONDITION)?;
        self.under(&node.condition, true, |this| cx.visit_field(this, node, If::THEN_CASE))?;
        if node.else_case.is_none() {
            return Ok(());
        }
        self.under(&node.condition, false, |this| cx.visit_field(this, node, If::ELSE_CASE))
    }

    fn call(&mut self, node: &Ref<Call>, cx: &mut Visit<Self>) -> VisitResult {
        match (node.op_name(), &*node.args) {
            (Some(IF_THEN_ELSE), [condition, a, b]) if let Some(test) = condition.cast_ref() => {
                cx.visit(self, condition)?;
                self.under(test, true, |this| cx.visit(this, a))?;
                self.under(test, false, |this| cx.visit(this, b))
            }
            (Some(DECL_TENSOR), [data]) if owner_of(data).is_some() => Ok(()),
            (Some(TVM_ACCESS_PTR), [_, data, offset, extent, mask])
                if let Some(tensor) = owner_of(data) =>
            {
                let kind = match mask.cast_ref().and_then(PrimExpr::as_int) {
                    Some(1) => AccessKind::Read,
                    Some(2) => AccessKind::Write,
                    _ => AccessKind::Opaque,
                };
                self.touch_whole(kind, tensor);
                [offset, extent, mask].into_iter().try_for_each(|operand| cx.visit(self, operand))
            }
            _ => cx.descend(self, node),
        }
    }

    fn realize(&mut self, node: &Ref<SBlockRealize>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit_field(self, node, SBlockRealize::ITER_VALUES)?;
        self.scope(|this| {
            for (iterator, value) in node.block.iter_vars.iter().zip(&node.iter_values) {
                this.relaxation.bind(&iterator.var, value)?;
            }
            this.add_declared(&node.block);
            Ok(())
        })
    }

    fn block(&mut self, node: &Ref<SBlock>, _: &mut Visit<Self>) -> VisitResult {
        self.with_ranges(
            |facts| facts.enter_block(node),
            |this| {
                this.add_declared(node);
                Ok(())
            },
        )
    }
}

/// The tensor that `data` is the storage of.
fn owner_of(data: &Expr) -> Option<&Expr> {
    let call: &Ref<Call> = data.downcast_ref()?;
    call.args.first().filter(|_| call.is_call_of(TENSOR_DATA_PTR))
}

impl Detector {
    fn scope(&mut self, work: impl FnOnce(&mut Self) -> VisitResult) -> VisitResult {
        let mark = self.relaxation.mark();
        let result = work(self);
        self.relaxation.roll_back(mark);
        result
    }

    fn with_ranges(
        &mut self,
        state: impl FnOnce(&mut ConstraintContext),
        work: impl FnOnce(&mut Self) -> VisitResult,
    ) -> VisitResult {
        let mut facts = ConstraintContext::new();
        state(&mut facts);
        self.scope(|this| {
            this.relaxation.add_ranges(&facts);
            work(this)
        })
    }

    fn under(
        &mut self,
        condition: &PrimExpr,
        truth: bool,
        work: impl FnOnce(&mut Self) -> VisitResult,
    ) -> VisitResult {
        self.scope(|this| {
            this.relaxation.narrow(condition, truth);
            work(this)
        })
    }

    fn access(
        &mut self,
        kind: AccessKind,
        tensor: &Expr,
        indices: &[PrimExpr],
        cx: &mut Visit<'_, '_, Self>,
    ) -> VisitResult {
        if !tensor.is::<VarNode>() {
            return cx.visit(self, tensor);
        }
        if self.is_of_interest(tensor) {
            let sides: Vec<Interval> =
                indices.iter().map(|index| self.relaxation.interval(index)).collect();
            self.touch(kind, tensor, sides);
        }
        Ok(())
    }

    fn add_declared(&mut self, block: &SBlock) {
        let views = block.match_buffers.iter().map(|view| &view.buffer);
        let iterators = block.iter_vars.iter().map(|iterator| &iterator.var);
        let defined = block.alloc_buffers.iter().chain(views).chain(iterators);
        defined.for_each(|var| self.relaxation.define(var));
        for (kind, regions) in
            [(AccessKind::Read, &block.reads), (AccessKind::Write, &block.writes)]
        {
            for region in regions {
                if self.is_of_interest(&region.source) {
                    let sides = self.sides_of(region);
                    self.touch(kind, &region.source, sides);
                }
            }
        }
    }

    fn add_view(&mut self, view: &MatchBufferRegion) {
        self.relaxation.define(&view.buffer);
        let Some(ty) = view.buffer.tensor() else { return };
        let placement = ty.strides().iter().chain(ty.elem_offset());
        placement.filter_map(PrimExpr::as_var).for_each(|var| self.relaxation.define(var));
        for (extent, range) in ty.shape().iter().rev().zip(view.source.region.iter().rev()) {
            if let Some(var) = extent.as_var().filter(|var| !range.extent.same_as(var)) {
                // If two views have the same variable as an extent, the first defines it, and this
                // fails harmlessly.
                self.relaxation.bind(var, &range.extent).ok();
            }
        }
        if self.is_of_interest(&view.source.source) {
            let sides: Vec<Interval> = view
                .source
                .region
                .iter()
                .map(|range| Interval::of_range(&range.begin, &range.extent))
                .collect();
            let matched = self.in_source(&view.source.source, sides);
            self.views.insert(view.buffer.address(), matched);
        }
    }

    fn sides_of(&mut self, region: &TensorRegion) -> Vec<Interval> {
        region.region.iter().map(|range| self.relaxation.hull_of_range(range)).collect()
    }

    /// Whether `tensor` is defined outside the block, or is a view of such a tensor.
    fn is_of_interest(&self, tensor: &Expr) -> bool {
        tensor.tensor().is_some()
            && (!self.relaxation.is_local(tensor) || self.views.contains_key(&tensor.address()))
    }

    fn touch_whole(&mut self, kind: AccessKind, tensor: &Expr) {
        if let Some(ty) = tensor.tensor().filter(|_| self.is_of_interest(tensor)) {
            self.touch(kind, tensor, vec![Interval::default(); ty.shape().len()]);
        }
    }

    fn touch(&mut self, kind: AccessKind, tensor: &Expr, sides: Vec<Interval>) {
        let (tensor, sides) = self.in_source(tensor, sides);
        self.touched[kind as usize].add(tensor, sides, &mut self.relaxation);
    }

    fn in_source(&mut self, tensor: &Expr, sides: Vec<Interval>) -> (Expr, Vec<Interval>) {
        match self.views.get(&tensor.address()) {
            Some((source, matched)) => {
                (source.clone(), through_view(matched, &sides, &mut self.relaxation))
            }
            None => (tensor.clone(), sides),
        }
    }
}
