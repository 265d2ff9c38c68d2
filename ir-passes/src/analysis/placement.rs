//! Works out in which loop TVM will allocate each tensor that a block declares.
//!
//! The program does not say where a tensor in a block's `alloc_buffers` lives. TVM puts it in the
//! innermost loop around all its uses, but outside any loop whose turns (iterations) pass values on
//! through it, as in a reduction or a scan. If that place is inside a parallel or vectorized loop,
//! each turn has its own copy, and the program depends on that. Such a loop is the tensor's
//! *owner*.
//!
//! `UseFinder` visits a function and keeps a `Reach` for each tensor. `Placement` is the result.

use ir_core::{
    Ref, Region, Result, Value, Visit, VisitResult, Visitor, free_variables, ir_visitor,
};
use ir_dialects::ir::{For, ForKind, TensorStore, Var, VarNode};
use ir_dialects::s_tir::{IterType, SBlock, SBlockRealize};
use rustc_hash::{FxHashMap, FxHashSet};

/// The tensors of which each turn of a parallel or vectorized loop has its own copy.
///
/// A loop is named by its variable, so no variable may be defined twice.
#[derive(Default)]
pub(crate) struct Placement {
    /// For each such tensor, the innermost such loop.
    owners: FxHashMap<Var, Var>,
    /// The loops from the block that allocates such a tensor down to its owner.
    around_owners: FxHashSet<Var>,
}

impl Placement {
    pub(crate) fn of(function: &Value) -> Result<Placement> {
        let mut survey = UseFinder::default();
        survey.visit(function)?;
        let UseFinder { loops, tensors, .. } = survey;
        let mut placement = Placement::default();
        // For each loop, the fewest loops around the allocation of a tensor that is owned within
        // it.
        let mut outermost = vec![usize::MAX; loops.len()];
        for (tensor, reach) in tensors {
            if let Some(owner) =
                reach.owner.filter(|&owner| loops[owner].depth > reach.allocated_in)
            {
                placement.owners.insert(tensor, loops[owner].var.clone());
                outermost[owner] = outermost[owner].min(reach.allocated_in);
            }
        }
        for (position, entry) in loops.iter().enumerate().rev() {
            if outermost[position] < entry.depth {
                placement.around_owners.insert(entry.var.clone());
                if let Some(parent) = entry.parent {
                    outermost[parent] = outermost[parent].min(outermost[position]);
                }
            }
        }
        Ok(placement)
    }

    /// The variable of the loop in whose body `tensor` must be allocated.
    pub(crate) fn owner_of(&self, tensor: &Var) -> Option<&Var> {
        self.owners.get(tensor)
    }

    /// Whether the body of `node` must not be copied, as unrolling does. A tensor that a loop in
    /// the body owns would then be used by several loops. TVM would move it out of them all, and
    /// their turns would share it.
    pub(crate) fn forbids_copying(&self, node: &For) -> bool {
        self.around_owners.contains(&node.var)
    }
}

/// A loop, by its position in the order of entry.
type LoopId = usize;

struct Loop {
    var: Var,
    parent: Option<LoopId>,
    /// How many loops are around its body.
    depth: usize,
    /// The innermost parallel or vectorized loop around the body, which may be this loop.
    concurrent: Option<LoopId>,
}

/// What is known of the uses of one tensor.
struct Reach {
    /// How many loops are around the block that allocates it.
    allocated_in: usize,
    /// How many blocks are around the block that allocates the tensor.
    blocks_around: usize,
    /// How many loops had been entered before its first use.
    first_use: Option<LoopId>,
    /// The most loops that can be around the allocation, judging by the uses so far.
    depth: usize,
    owner: Option<LoopId>,
}

#[derive(Default)]
struct UseFinder {
    loops: Vec<Loop>,
    /// The loops around the current node, outermost first.
    open: Vec<LoopId>,
    depths: FxHashMap<Var, usize>,
    /// For each block around the current node, the most loops that can be around the allocation of
    /// a tensor that the block writes.
    blocks: Vec<usize>,
    tensors: FxHashMap<Var, Reach>,
}

#[ir_visitor]
impl UseFinder {
    fn for_loop(&mut self, node: &Ref<For>, cx: &mut Visit<Self>) -> VisitResult {
        [&node.begin, &node.end, &node.step]
            .into_iter()
            .try_for_each(|bound| cx.visit(self, bound))?;
        free_variables(&node.annotations).iter().for_each(|tensor| self.used(tensor, usize::MAX));
        let (id, parent) = (self.loops.len(), self.open.last().copied());
        let concurrent = if matches!(node.kind, ForKind::Parallel | ForKind::Vectorized) {
            Some(id)
        } else {
            parent.and_then(|parent| self.loops[parent].concurrent)
        };
        self.open.push(id);
        self.loops.push(Loop { var: node.var.clone(), parent, depth: self.open.len(), concurrent });
        self.depths.insert(node.var.clone(), self.open.len());
        cx.visit(self, &node.body)?;
        self.open.pop();
        Ok(())
    }

    fn realize(&mut self, node: &Ref<SBlockRealize>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit(self, &node.iter_values)?;
        cx.visit(self, &node.predicate)?;
        let mut written_within = usize::MAX;
        for (iterator, value) in node.block.iter_vars.iter().zip(&node.iter_values) {
            if iterator.iter_type == IterType::Spatial {
                continue;
            }
            let loops = free_variables::<VarNode>(value);
            let Some(depth) = loops.iter().filter_map(|var| self.depths.get(var)).min() else {
                continue;
            };
            let outside = depth - 1;
            written_within = written_within.min(outside);
            if iterator.iter_type == IterType::Reduction {
                continue;
            }
            for read in &node.block.reads {
                if let Some(tensor) = read.source.downcast_ref()
                    && free_variables(&read.region).contains(&iterator.var)
                {
                    self.used(tensor, outside);
                }
            }
        }
        self.enter_block(&node.block, written_within, cx)
    }

    fn block(&mut self, node: &Ref<SBlock>, cx: &mut Visit<Self>) -> VisitResult {
        self.enter_block(node, usize::MAX, cx)
    }

    fn store(&mut self, node: &Ref<TensorStore>, cx: &mut Visit<Self>) -> VisitResult {
        if let Some(tensor) = node.dest.downcast_ref() {
            self.written(tensor);
        }
        cx.descend(self, node)
    }

    #[ir(subtypes)]
    fn variable(&mut self, node: &Var, cx: &mut Visit<Self>) -> VisitResult {
        if cx.region() != Region::Use {
            return cx.descend(self, node);
        }
        self.used(node, usize::MAX);
        Ok(())
    }
}

impl UseFinder {
    fn enter_block(
        &mut self,
        block: &SBlock,
        written_within: usize,
        cx: &mut Visit<'_, '_, Self>,
    ) -> VisitResult {
        cx.visit(self, &block.iter_vars)?;
        for tensor in &block.alloc_buffers {
            cx.visit(self, &tensor.ty)?;
            let reach = Reach {
                allocated_in: self.open.len(),
                blocks_around: self.blocks.len(),
                first_use: None,
                depth: usize::MAX,
                owner: None,
            };
            self.tensors.insert(tensor.clone(), reach);
        }
        self.blocks.push(written_within);
        if written_within != usize::MAX {
            let tensors = block.writes.iter().filter_map(|region| region.source.downcast_ref());
            tensors.for_each(|tensor| self.written(tensor));
        }
        // The declared `reads` and `writes` do not count as uses: TVM drops the regions of a tensor
        // that it moves further in.
        cx.visit(self, &block.match_buffers)?;
        cx.visit(self, &block.init)?;
        cx.visit(self, &block.body)?;
        self.blocks.pop();
        Ok(())
    }

    /// Notes that the innermost block writes `tensor`. The block may accumulate in the tensor,
    /// which must then be allocated outside the loops of the reduction.
    fn written(&mut self, tensor: &Var) {
        let is_from_outside = |reach: &Reach| reach.blocks_around + 1 < self.blocks.len();
        if let Some(&within) = self.blocks.last()
            && self.tensors.get(tensor).is_some_and(is_from_outside)
        {
            self.used(tensor, within);
        }
    }

    /// Notes a use of `tensor` at the current node. At most the `within` outermost loops may be
    /// around its allocation.
    fn used(&mut self, tensor: &Var, within: usize) {
        let Some(reach) = self.tensors.get_mut(tensor) else { return };
        let first_use = *reach.first_use.get_or_insert(self.loops.len());
        let around_all = self.open.partition_point(|&id| id < first_use).min(within);
        if around_all < reach.depth {
            reach.depth = around_all;
            let innermost = around_all.checked_sub(1).map(|position| self.open[position]);
            reach.owner = innermost.and_then(|id| self.loops[id].concurrent);
        }
    }
}
