//! The pass `lower-blocks`.
//!
//! `Lowerer` rewrites each block. A tensor from a block's `match_buffers`, called a *match*,
//! becomes a `Window` into its source. `Placement` says in which loop each allocated tensor
//! belongs.

mod window;

use std::rc::Rc;

use ir_core::{
    Array, Edit, Extends, FieldOf, Map, Mutate, Node, Pass, PassContext, Ref, Region, Result, Str,
    Value, free_variables, ir_mutator, register,
};
use ir_dialects::ir::{
    Bind, Call, Expr, For, If, PrimExpr, SeqStmt, Stmt, StmtNode, TensorLoad, TensorRegion,
    TensorStore, Var, VarNode,
};
use ir_dialects::prim::{and, cast, eq};
use ir_dialects::s_tir::{IterType, IterVar, MatchBufferRegion, SBlock, SBlockRealize};
use ir_dialects::tirx::Function;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::held::{lacks_device, needing_blocks};
use crate::analysis::holds;
use crate::analysis::jumps::jumps_out;
use crate::analysis::placement::Placement;
use crate::transform::pragmas::annotated;
use crate::transform::rewriting::{
    mentioned_aside, mutate_splicing, mutate_statements, rename_repeated, spliced,
    with_unique_variables,
};
use crate::transform::tensors::allocation;
use ir_dialects::tirx::ops::TENSOR_DATA_PTR;
use window::Window;

/// `lower-blocks`: replaces each block by plain statements that do the same.
///
/// The predicate becomes an `If`, each iterator a `Bind`, each allocated tensor an `alloc_tensor`,
/// and `init` an `If` on the reduction iterators. An access to a matched tensor goes to its source.
/// A tensor that only one parallel loop uses is allocated in its body, so that each turn has its
/// own.
///
/// A function with a GPU kernel or a software pipeline keeps its blocks, with a remark: TVM needs
/// them to find reductions across threads, and to size shared, local and buffered tensors.
#[derive(Clone, Copy, Debug, Default)]
pub struct LowerBlocks;

register!(name "lower-blocks" as dyn Pass = &LowerBlocks);

impl Pass for LowerBlocks {
    fn summary(&self) -> &str {
        "Replaces blocks by plain statements"
    }

    fn run(&self, root: &mut Value, context: &PassContext) -> Result<bool> {
        context.check_size(root)?;
        if !holds(root, |_: &Ref<SBlock>| true)? {
            return Ok(false);
        }
        with_unique_variables(root, context, |function| {
            if !holds(function, |_: &Ref<SBlock>| true)? {
                return Ok(false);
            }
            if let Some(reason) = obstacle(function)? {
                context.remark(format_args!("the blocks stay, since {reason}"));
                return Ok(false);
            }
            lower(function, context)
        })
    }

    fn is_per_function(&self) -> bool {
        true
    }
}

/// Lowers the blocks of a function in which no variable is defined twice.
fn lower(function: &mut Value, context: &PassContext) -> Result<bool> {
    let mut lowerer = Lowerer { placement: Placement::of(function)?, ..Lowerer::default() };
    if !function.is::<Function>() {
        lowerer.defined.extend(free_variables(function));
    }
    let changed = mutate_splicing(&mut lowerer, function)?;
    // Extents are repeated in allocations and offsets, and may define variables.
    Ok(changed | (lowerer.repeats_types && rename_repeated(function, context)?))
}

/// Prepares `function` for a pass that works on plain code for a CPU, by lowering any blocks. If it
/// cannot be made that, this returns false, with a remark that starts with the `consequence`.
pub(super) fn lower_for_cpu(
    function: &mut Value,
    context: &PassContext,
    consequence: &str,
) -> Result<bool> {
    let has_blocks = |function: &Value| holds(function, |_: &Ref<SBlock>| true);
    let reason = if let Some(part) = needing_blocks(function)? {
        format!("TVM has yet to lower {part}")
    } else if !has_blocks(function)? {
        return Ok(true);
    } else if let Some(reason) = obstacle(function)? {
        format!("the blocks stay: {reason}")
    } else if lower(function, context).is_ok() && !has_blocks(function)? {
        return Ok(true);
    } else {
        "a block cannot be lowered".into()
    };
    context.remark(format_args!("{consequence}, since {reason}"));
    Ok(false)
}

#[derive(Default)]
struct Lowerer {
    placement: Placement,
    /// By the variable of a loop, the allocations that its body has to start with.
    owned: FxHashMap<Var, Vec<Stmt>>,
    /// What each matched tensor is a view of.
    windows: FxHashMap<Var, Rc<Window>>,
    /// The variables defined so far. A match defines those in its type that are not among them.
    defined: FxHashSet<Var>,
    /// The variables that a match defines, until something uses them.
    unused: FxHashSet<Var>,
    repeats_types: bool,
}

/// The definition of a matched tensor, or of a variable in its type. It is emitted only if the
/// variable turns out to be used.
struct Optional {
    variable: Var,
    /// Where it goes among the statements of the block.
    position: usize,
    statement: Result<Stmt>,
}

type Cx<'a, 'e> = Mutate<'a, 'e, Lowerer>;

#[ir_mutator]
impl Lowerer {
    fn realize(
        &mut self,
        node: &mut Edit<SBlockRealize>,
        cx: &mut Mutate<Self>,
    ) -> Result<Option<Stmt>> {
        if !makes_sense(&node.block, &node.iter_values) || node.check_node().is_err() {
            cx.mutate_field(self, node, SBlockRealize::ITER_VALUES)?;
            cx.mutate_field(self, node, SBlockRealize::PREDICATE)?;
            // Descend directly, since the `block` hook might turn the block into another kind of
            // statement, which this field cannot hold.
            let keep = |block: &mut Edit<'_, SBlock>| cx.descend(self, block);
            return node.part(SBlockRealize::BLOCK, |block| block.edit(keep)).map(|()| None);
        }
        cx.mutate_field(self, node, SBlockRealize::PREDICATE)?;
        cx.mutate_field(self, node, SBlockRealize::ITER_VALUES)?;
        let lowered = self.lower(&node.block, &node.iter_values, cx)?;
        guarded(&node.predicate, vec![lowered], node).map(Some)
    }

    fn block(&mut self, node: &mut Edit<SBlock>, cx: &mut Mutate<Self>) -> Result<Option<Stmt>> {
        if !makes_sense(node, &[]) {
            return cx.descend(self, node).map(|()| None);
        }
        self.lower(node, &[], cx).map(Some)
    }

    fn for_loop(&mut self, node: &mut Edit<For>, cx: &mut Mutate<Self>) -> Result<()> {
        let allocations = self.owned.remove(&node.var);
        self.note_uses_aside(node);
        cx.descend(self, node)?;
        if let Some(allocations) = allocations {
            let statements = allocations.into_iter().chain(node.body.seq.iter().cloned()).collect();
            node.set(For::BODY, node.body.clone().with(SeqStmt::SEQ, statements));
        }
        Ok(())
    }

    fn load(&mut self, node: &mut Edit<TensorLoad>, cx: &mut Mutate<Self>) -> Result<()> {
        self.redirect(node, TensorLoad::SOURCE, TensorLoad::INDICES, cx)
    }

    fn store(&mut self, node: &mut Edit<TensorStore>, cx: &mut Mutate<Self>) -> Result<()> {
        self.redirect(node, TensorStore::DEST, TensorStore::INDICES, cx)?;
        cx.mutate_field(self, node, TensorStore::VALUE).map(drop)
    }

    fn call(&mut self, node: &mut Edit<Call>, cx: &mut Mutate<Self>) -> Result<()> {
        let window = match &*node.args {
            [tensor] if node.is_call_of(TENSOR_DATA_PTR) => self.window_of(tensor),
            _ => None,
        };
        self.note_uses_aside(node);
        let Some(window) = window else { return cx.descend(self, node) };
        node.set(Call::ARGS, [window.source.clone()].into());
        Ok(())
    }

    fn function(&mut self, node: &mut Edit<Function>, cx: &mut Mutate<Self>) -> Result<()> {
        self.defined.extend(node.params.iter().flat_map(|param| free_variables(&param.ty)));
        cx.descend(self, node)
    }

    #[ir(subtypes)]
    fn variable(&mut self, node: &mut Edit<VarNode>, cx: &mut Mutate<Self>) -> Result<()> {
        if !self.unused.remove(&**node) && cx.region() != Region::Use {
            self.defined.insert(Ref::clone(node));
        }
        cx.descend(self, node)
    }
}

impl Lowerer {
    fn note_uses_aside<T>(&mut self, node: &Ref<T>) {
        if !self.unused.is_empty() {
            mentioned_aside(node).iter().for_each(|variable| _ = self.unused.remove(variable));
        }
    }

    fn window_of(&self, tensor: &Expr) -> Option<Rc<Window>> {
        self.windows.get(tensor.downcast_ref::<VarNode>()?).cloned()
    }

    fn redirect<T: Node + Extends<T>>(
        &mut self,
        node: &mut Edit<'_, T>,
        tensor: FieldOf<T, Expr>,
        indices: FieldOf<T, Array<PrimExpr>>,
        cx: &mut Cx<'_, '_>,
    ) -> Result<()> {
        cx.mutate_field(self, node, indices)?;
        let window = self.window_of(tensor.get(node));
        let Some(window) = window.filter(|window| window.admits(indices.get(node))) else {
            return cx.mutate_field(self, node, tensor).map(drop);
        };
        node.set(indices, window.source_indices(indices.get(node))?.into());
        node.set(tensor, window.source.clone());
        Ok(())
    }

    /// What one execution of `block` does.
    fn lower(&mut self, block: &SBlock, values: &[PrimExpr], cx: &mut Cx<'_, '_>) -> Result<Stmt> {
        let (mut statements, mut optional) = (Vec::new(), Vec::new());
        let is_first = self.define(block, values, &mut statements, &mut optional, cx)?;
        let (pragmas, first) = (pragmas_of(block), statements.len());
        free_variables(&pragmas).iter().for_each(|variable: &Var| _ = self.unused.remove(variable));
        let pragmas = cx.remapped_in(&pragmas)?.or_original(&pragmas);
        if let Some(init) = &block.init {
            let mut steps = Vec::new();
            mutate_statements(self, init, &mut steps, cx)?;
            statements.push(guarded(&is_first, steps, init)?);
        }
        mutate_statements(self, &block.body, &mut statements, cx)?;
        for Optional { variable, position, statement } in optional {
            if !self.unused.remove(&variable) {
                statements[position] = statement?;
            }
        }
        // A pragma may mention what the block defines, so it goes around the rest only.
        let work = annotated(statements.split_off(first), pragmas, block)?;
        statements.push(work);
        Ok(spliced(statements))
    }

    /// Defines the iterators and the tensors of `block`, and returns the condition of its `init`.
    #[inline(never)]
    fn define(
        &mut self,
        block: &SBlock,
        values: &[PrimExpr],
        statements: &mut Vec<Stmt>,
        optional: &mut Vec<Optional>,
        cx: &mut Cx<'_, '_>,
    ) -> Result<PrimExpr> {
        let mut is_first: PrimExpr = true.into();
        for (iterator, value) in block.iter_vars.iter().zip(values) {
            let IterVar { var, dom, iter_type, .. }: &IterVar = iterator;
            self.defined.insert(var.clone());
            statements.push(Bind::new(var.clone(), cast(var.dtype(), value)?.into())?.upcast());
            if *iter_type == IterType::Reduction && block.init.is_some() {
                let begin = dom.as_ref().map_or_else(|| 0.into(), |dom| dom.begin.clone());
                let begin = cx.mutate(self, &begin)?.or_original(&begin);
                is_first = and(is_first, eq(PrimExpr::try_from(var.clone())?, begin));
            }
        }
        self.repeats_types |= !block.alloc_buffers.is_empty();
        for tensor in &block.alloc_buffers {
            let placement = placement(block, tensor);
            let placement = cx.mutate(self, &placement)?.or_original(&placement);
            let defined =
                cx.with(self, |cx| cx.in_region(Region::Simple, |cx| cx.mutate(tensor)))?;
            let allocation = allocation(&defined.or_original(tensor), placement)?;
            match self.placement.owner_of(tensor) {
                Some(owner) => self.owned.entry(owner.clone()).or_default().push(allocation),
                None => statements.push(allocation),
            }
        }
        for view in &block.match_buffers {
            self.define_match(view, statements, optional, cx)?;
        }
        Ok(is_first)
    }

    fn define_match(
        &mut self,
        view: &MatchBufferRegion,
        statements: &mut Vec<Stmt>,
        optional: &mut Vec<Optional>,
        cx: &mut Cx<'_, '_>,
    ) -> Result<()> {
        self.repeats_types = true;
        let TensorRegion { source: tensor, region: ranges, .. }: &TensorRegion = &view.source;
        let ranges = cx.mutate(self, ranges)?.or_original(ranges);
        let outer = match self.window_of(tensor) {
            Some(window) => window,
            None => Rc::new(Window::whole(cx.mutate(self, tensor)?.or_original(tensor))),
        };
        let window = outer.narrowed(&view.buffer, &ranges, statements)?;
        let mut definitions = window.implied(&view.buffer)?;
        definitions.retain(|(variable, _)| self.defined.insert(variable.clone()));
        let (twin, declaration) = window.declared(&view.buffer)?;
        cx.remap(&view.buffer, &twin);
        definitions.push((view.buffer.clone(), declaration));
        for (variable, statement) in definitions {
            self.unused.insert(variable.clone());
            optional.push(Optional { variable, position: statements.len(), statement });
            statements.push(spliced(Vec::new()));
        }
        self.windows.insert(view.buffer.clone(), Rc::new(window));
        Ok(())
    }
}

/// The annotations of `block` that TVM passes on to its back ends. It drops the others.
fn pragmas_of(block: &SBlock) -> Map<Str, Value> {
    let pragmas = block.annotations.iter().filter(|(key, _)| key.starts_with("pragma_"));
    pragmas.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Why `function` has to keep its blocks, if it does.
fn obstacle(function: &Value) -> Result<Option<String>> {
    Ok(if let Some(part) = needing_blocks(function)? {
        Some(format!("TVM needs them to lower {part}"))
    } else if lacks_device(function)? {
        Some("TVM needs them to shrink the tensors of a function without tensor parameters".into())
    } else {
        holds(function, has_pragma_around_jump)?
            .then(|| "nothing else can hold a pragma around a jump".into())
    })
}

fn has_pragma_around_jump(block: &Ref<SBlock>) -> bool {
    !pragmas_of(block).is_empty() && block.init.iter().chain([&block.body]).any(jumps_out)
}

/// Whether `block` is well-formed enough to lower, with `values` for its iterators. A block that is
/// not stays in the program, for the checker to report.
fn makes_sense(block: &SBlock, values: &[PrimExpr]) -> bool {
    let is_number = |expr: &Expr| {
        let dtype = expr.dtype();
        dtype.is_scalar() && (dtype.is_integer() || dtype.is_bool() || dtype.is_float())
    };
    let takes = |(iterator, value): (&Ref<IterVar>, &PrimExpr)| {
        is_number(iterator.var.upcast_ref())
            && is_number(value)
            && iterator.dom.as_ref().is_none_or(|dom| is_number(&dom.begin))
    };
    block.iter_vars.len() == values.len()
        && block.iter_vars.iter().zip(values).all(takes)
        && block.match_buffers.iter().all(|view| window::makes_sense(view))
}

#[inline(never)]
fn guarded(condition: &PrimExpr, statements: Vec<Stmt>, origin: &StmtNode) -> Result<Stmt> {
    if condition.as_int() == Some(1) {
        return Ok(spliced(statements));
    }
    let guard = If::new(condition.clone(), SeqStmt::of(statements), None)?;
    Ok(guard.with(StmtNode::LOC, origin.loc.clone()).upcast())
}

/// The addresses that `block` gives to `tensor`.
fn placement(block: &SBlock, tensor: &Var) -> Array<Expr> {
    let pairs = block.annotations.get_str(SBlock::PLACEMENT).and_then(Value::as_items);
    let addresses = |pair: &Value| match pair.as_items()? {
        [placed, addresses] if placed.same_as(tensor) => addresses.cast().ok(),
        _ => None,
    };
    pairs.unwrap_or_default().iter().find_map(addresses).unwrap_or_default()
}
