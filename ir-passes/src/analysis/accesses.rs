//! Lists the loads and stores of a function, each with the way that leads to it.
//!
//! The way is a chain of `Step`s: the loops, bindings and conditions around the access. Unlike the
//! facts of a traversal, the steps outlast it, so that a question can be about two accesses at once.
//! No variable of the function may be defined twice.

use std::ops::Range;

use ir_core::{Array, DType, Ref, Region, Result, Value, Visit, VisitResult, Visitor, ir_visitor};
use ir_core::{free_variables, match_node};
use ir_dialects::ir::{
    Bind, Call, Effect, Effects, Evaluate, Expr, ExprNode, For, If, Mobility, Motion, PrimExpr,
    SeqStmt, StmtNode, TensorLoad, TensorStore, Var, VarNode,
};
use ir_dialects::prim::eq;
use ir_dialects::prim::ops::{IF_THEN_ELSE, LIKELY};
use ir_dialects::s_tir::SBlockRealize;
use ir_dialects::sym::{Analyzer, VolatileTensors};
use ir_dialects::tirx::Function;
use ir_dialects::tirx::ops::{ALLOC_TENSOR, DECL_TENSOR, TENSOR_DATA_PTR};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::jumps::jumps_out;
use crate::transform::rewriting::mentioned_aside;
use crate::transform::tensors::are_indices;

/// A proof uses no more than this many steps of a way, so that long functions take linear time.
pub(crate) const MOST_STEPS: usize = 128;

/// A place in the function: the last step of the way there, or none at the start.
pub(crate) type Place = Option<usize>;

/// What is known past one step.
#[derive(Clone)]
pub(crate) enum Step {
    /// The variable lies in `begin..end`. If `is_whole`, each such value gets a whole turn.
    Loop { var: Var, begin: PrimExpr, end: PrimExpr, is_whole: bool },
    /// The variable has this value.
    Value(Var, PrimExpr),
    /// The condition holds.
    Holds(PrimExpr),
    /// What follows may run any number of times.
    Unknown,
}

impl Step {
    /// Tells `analyzer` of this step, with each expression and variable put through `renamed`.
    pub(crate) fn state(
        &self,
        analyzer: &mut Analyzer,
        renamed: &mut impl FnMut(&Expr) -> Option<PrimExpr>,
    ) -> Option<()> {
        match self {
            Step::Loop { var, begin, end, .. } => {
                let (var, begin, end) =
                    (renamed(var.upcast_ref())?, renamed(begin)?, renamed(end)?);
                // The extent of an unsigned loop may wrap, and then says nothing true.
                if var.dtype().is_int() {
                    analyzer.bind_range(var.as_var()?, &begin, &(end - &begin)).ok()?;
                }
            }
            Step::Value(var, value) => {
                analyzer.bind(renamed(var.upcast_ref())?.as_var()?, &renamed(value)?).ok()?;
            }
            Step::Holds(condition) => analyzer.assume(&renamed(condition)?),
            Step::Unknown => {}
        }
        Some(())
    }
}

/// A load or a store.
pub(crate) struct Access {
    pub(crate) tensor: Var,
    pub(crate) indices: Array<PrimExpr>,
    pub(crate) writes: bool,
    pub(crate) place: Place,
}

/// The body of a `For`.
pub(crate) struct Body {
    pub(crate) node: Ref<For>,
    /// The step into the body.
    pub(crate) step: usize,
    /// Its part of `Accesses::all`.
    pub(crate) accesses: Range<usize>,
    /// How many definitions come before that of the loop's variable.
    pub(crate) earlier_definitions: usize,
    /// Whether the listed accesses are all that it does, in loops and branches without jumps.
    pub(crate) is_plain: bool,
}

/// The result for one function.
#[derive(Default)]
pub(crate) struct Accesses {
    /// In the order of evaluation.
    pub(crate) all: Vec<Access>,
    /// By the variable of the loop.
    pub(crate) bodies: FxHashMap<Var, Body>,
    /// Each `alloc_tensor`, with its place.
    pub(crate) allocations: Vec<(Ref<Bind>, Place)>,
    /// The tensors with a use that is not listed.
    pub(crate) escaping: FxHashSet<Var>,
    pub(crate) volatile: VolatileTensors,
    /// Each step, with the place before it. A step comes after those that lead to it.
    steps: Vec<(Step, Place)>,
    /// For each variable, how many definitions come before its own.
    definitions: FxHashMap<Var, usize>,
    /// For a tensor or a pointer, the parameter or the allocation whose storage it reaches.
    owners: FxHashMap<Var, Var>,
    /// The parameters that may overlap each other.
    overlapping: FxHashSet<Var>,
}

impl Accesses {
    pub(crate) fn of(function: &Value) -> Result<Accesses> {
        let mut lister = Lister::default();
        lister.visit(function)?;
        Ok(lister.found)
    }

    pub(crate) fn step(&self, step: usize) -> &Step {
        &self.steps[step].0
    }

    pub(crate) fn before(&self, step: usize) -> Place {
        self.steps[step].1
    }

    /// The steps that lead to `place`, last first.
    pub(crate) fn way_to(&self, place: Place) -> impl Iterator<Item = usize> {
        std::iter::successors(place, |&step| self.before(step))
    }

    /// The steps from `outer` on to `place`, in order, unless there are too many.
    pub(crate) fn way_between(&self, outer: Place, place: Place) -> Option<Vec<usize>> {
        let way = self.way_to(place).take_while(|&step| Some(step) > outer);
        let mut way: Vec<usize> = way.take(MOST_STEPS + 1).collect();
        way.reverse();
        (way.len() <= MOST_STEPS).then_some(way)
    }

    /// The last place on the way to both `a` and `b`, unless it is too far back.
    pub(crate) fn common(&self, mut a: Place, mut b: Place) -> Option<Place> {
        for _ in 0..2 * MOST_STEPS {
            if a == b {
                return Some(a);
            }
            (a, b) = (a.min(b), self.before(a.max(b)?));
        }
        None
    }

    /// Tells `analyzer` what holds at `place`, as far as that is not on the way to `known`.
    pub(crate) fn state(&self, known: Place, place: Place, analyzer: &mut Analyzer) {
        let way = self.way_to(place).take_while(|&step| Some(step) > known);
        for step in way.take(MOST_STEPS).collect::<Vec<_>>().into_iter().rev() {
            self.step(step).state(analyzer, &mut |expr| expr.cast_ref().cloned());
        }
    }

    /// Whether `var` has one value all through the loop of `body`, if it is in scope there.
    pub(crate) fn is_from_outside(&self, var: &Var, body: &Body) -> bool {
        self.is_defined_before(var, body.earlier_definitions)
    }

    /// Whether `var` is free in the function, or among its first `count` definitions.
    pub(crate) fn is_defined_before(&self, var: &Var, count: usize) -> bool {
        self.definitions.get(var).is_none_or(|&position| position < count)
    }

    /// How many definitions come before that of `var`.
    pub(crate) fn definitions_before(&self, var: &Var) -> usize {
        self.definitions.get(var).copied().unwrap_or(0)
    }

    /// Whether two tensors or pointers may reach the same storage.
    pub(crate) fn may_alias(&self, a: &Var, b: &Var) -> bool {
        let Some((a, b)) = self.owners.get(a).zip(self.owners.get(b)) else { return true };
        a == b || (self.overlapping.contains(a) && self.overlapping.contains(b))
    }
}

#[derive(Default)]
struct Lister {
    found: Accesses,
    place: Place,
    /// How many things have been met that the listed accesses do not account for.
    surprises: usize,
    /// Whether the current node is within one that may use a load for more than its value.
    is_hidden: bool,
}

type Cx<'a, 'e> = Visit<'a, 'e, Lister>;

#[ir_visitor]
impl Lister {
    fn function(&mut self, node: &Ref<Function>, cx: &mut Visit<Self>) -> VisitResult {
        for param in &node.params {
            self.found.owners.insert(param.clone(), param.clone());
            if !node.promises_no_aliases() {
                self.found.overlapping.insert(param.clone());
            }
        }
        cx.descend(self, node)
    }

    fn sequence(&mut self, node: &Ref<SeqStmt>, cx: &mut Visit<Self>) -> VisitResult {
        // What a directly nested sequence binds holds after it too, so only other nodes end a scope.
        cx.descend(self, node)
    }

    fn evaluate(&mut self, node: &Ref<Evaluate>, cx: &mut Visit<Self>) -> VisitResult {
        cx.descend(self, node)
    }

    fn for_loop(&mut self, node: &Ref<For>, cx: &mut Visit<Self>) -> VisitResult {
        [&node.begin, &node.end, &node.step].into_iter().try_for_each(|it| cx.visit(self, it))?;
        self.found.escaping.extend(mentioned_aside(node));
        if node.check_node().is_err() || node.thread_tag().is_some() {
            return self.hidden(node, cx);
        }
        let (first, surprises) = (self.found.all.len(), self.surprises);
        let (step, earlier_definitions) = (self.found.steps.len(), self.found.definitions.len());
        self.define(&node.var);
        let is_whole = node.step.as_int() == Some(1) && !jumps_out(&node.body);
        let (var, begin, end) = (node.var.clone(), node.begin.clone(), node.end.clone());
        self.past(Step::Loop { var, begin, end, is_whole }, |this| cx.visit(this, &node.body))?;
        let (accesses, is_plain) = (first..self.found.all.len(), self.surprises == surprises);
        let body = Body { node: node.clone(), step, accesses, earlier_definitions, is_plain };
        self.found.bodies.insert(node.var.clone(), body);
        Ok(())
    }

    fn branch(&mut self, node: &Ref<If>, cx: &mut Visit<Self>) -> VisitResult {
        if node.check_node().is_err() || !node.condition.dtype().is_scalar() {
            return self.hidden(node, cx);
        }
        let condition = &node.condition;
        cx.visit(self, condition)?;
        self.past(Step::Holds(condition.clone()), |this| cx.visit(this, &node.then_case))?;
        let Some(otherwise) = &node.else_case else { return Ok(()) };
        let opposite = if condition.dtype().is_bool() { !condition } else { eq(condition, 0) };
        self.past(Step::Holds(opposite), |this| cx.visit(this, otherwise))
    }

    fn bind(&mut self, node: &Ref<Bind>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit_field(self, node, Bind::VALUE)?;
        cx.visit_field(self, node, Bind::VAR)?;
        self.found.volatile.note(node);
        if let Some(value) = node.value.cast_ref() {
            self.note_value(&node.var, value);
        }
        if node.value.downcast_ref().is_some_and(|call: &Ref<Call>| call.is_call_of(ALLOC_TENSOR)) {
            self.found.owners.insert(node.var.clone(), node.var.clone());
            self.found.allocations.push((node.clone(), self.place));
        } else if let Some(owner) = viewed(&node.value).and_then(|it| self.found.owners.get(it)) {
            self.found.owners.insert(node.var.clone(), owner.clone());
        }
        Ok(())
    }

    /// The declared regions of a block are no accesses, and are skipped.
    fn realize(&mut self, node: &Ref<SBlockRealize>, cx: &mut Visit<Self>) -> VisitResult {
        let block = &node.block;
        if node.check_node().is_err() {
            return self.hidden(node, cx);
        }
        cx.visit(self, &node.predicate)?;
        self.past(Step::Holds(node.predicate.clone()), |this| {
            cx.visit(this, &node.iter_values)?;
            for (iterator, value) in block.iter_vars.iter().zip(&node.iter_values) {
                cx.visit(this, iterator)?;
                this.note_value(&iterator.var, value);
            }
            for tensor in &block.alloc_buffers {
                this.found.owners.insert(tensor.clone(), tensor.clone());
                this.define(tensor);
            }
            this.surprises += block.alloc_buffers.len();
            cx.visit(this, &block.match_buffers)?;
            if let Some(init) = &block.init {
                this.past(Step::Unknown, |this| cx.visit(this, init))?;
            }
            cx.visit(this, &block.body)
        })
    }

    fn load(&mut self, node: &Ref<TensorLoad>, cx: &mut Visit<Self>) -> VisitResult {
        self.access(&node.source, &node.indices, false, cx)
    }

    fn store(&mut self, node: &Ref<TensorStore>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit(self, &node.value)?;
        self.access(&node.dest, &node.indices, true, cx)
    }

    fn call(&mut self, node: &Ref<Call>, cx: &mut Visit<Self>) -> VisitResult {
        self.found.escaping.extend(mentioned_aside(node));
        let motion = Mobility::of(node.as_value()).motion(node.as_value());
        if let (Some(IF_THEN_ELSE), [condition, a, b]) = (node.op_name(), &*node.args)
            && let Some(condition) = condition.cast_ref::<PrimExpr>()
            && condition.dtype() == DType::BOOL
        {
            cx.visit(self, condition)?;
            self.past(Step::Holds(condition.clone()), |this| cx.visit(this, a))?;
            return self.past(Step::Holds(!condition), |this| cx.visit(this, b));
        }
        if motion == Motion::Operator || node.is_call_of(LIKELY) {
            return cx.descend(self, node);
        }
        // An Op such as `address_of` takes a load for the element that it names.
        self.hidden(node, cx)
    }

    #[ir(subtypes)]
    fn variable(&mut self, node: &Var, cx: &mut Visit<Self>) -> VisitResult {
        if cx.region() != Region::Use {
            self.define(node);
            // A pass does not rewrite the loads in a type, so they are not listed.
            self.found.escaping.extend(free_variables::<VarNode>(&node.ty));
            return cx.descend(self, node);
        }
        if node.tensor().is_some() {
            self.found.escaping.insert(node.clone());
            self.surprises += 1;
        }
        Ok(())
    }

    fn other(&mut self, node: &Value, cx: &mut Visit<Self>) -> VisitResult {
        let is_understood = match node.downcast_ref::<ExprNode>() {
            Some(expr) => {
                let motion = Mobility::of(node).motion(node);
                expr.own_effect() == Effect::Pure
                    && matches!(motion, Motion::Leaf | Motion::Operator | Motion::Plain)
            }
            None => !node.is::<StmtNode>(),
        };
        if is_understood {
            return cx.descend(self, node);
        }
        self.found.escaping.extend(mentioned_aside(node));
        if node.is::<StmtNode>() && Mobility::of(node).motion(node) == Motion::Plain {
            self.surprises += 1;
            return self.past(Step::Unknown, |this| cx.descend(this, node));
        }
        self.hidden(node, cx)
    }
}

impl Lister {
    fn define(&mut self, var: &Var) {
        let position = self.found.definitions.len();
        self.found.definitions.entry(var.clone()).or_insert(position);
    }

    fn take(&mut self, step: Step) {
        self.found.steps.push((step, self.place));
        self.place = Some(self.found.steps.len() - 1);
    }

    /// Runs `work` past `step`, and ends the scope of all that it binds.
    fn past(&mut self, step: Step, work: impl FnOnce(&mut Self) -> VisitResult) -> VisitResult {
        let outer = self.place;
        self.take(step);
        work(self)?;
        self.place = outer;
        Ok(())
    }

    fn note_value(&mut self, var: &Var, value: &PrimExpr) {
        let dtype = var.dtype();
        if (dtype.is_integer() || dtype.is_bool())
            && value.is_pure()
            && let Ok(value) = ir_dialects::prim::cast(dtype, value)
        {
            self.take(Step::Value(var.clone(), value));
        }
    }

    /// Visits a node of which nothing is known, so that every tensor in it escapes.
    fn hidden<T>(&mut self, node: &Ref<T>, cx: &mut Cx<'_, '_>) -> VisitResult {
        self.surprises += 1;
        let outer = std::mem::replace(&mut self.is_hidden, true);
        self.past(Step::Unknown, |this| cx.descend(this, node.as_value()))?;
        self.is_hidden = outer;
        Ok(())
    }

    fn access(
        &mut self,
        tensor: &Expr,
        indices: &Array<PrimExpr>,
        writes: bool,
        cx: &mut Cx<'_, '_>,
    ) -> VisitResult {
        cx.visit(self, indices)?;
        let makes_sense = tensor.tensor().is_some_and(|ty| are_indices(indices, ty.shape().len()));
        let Some(tensor) = tensor.downcast_ref::<VarNode>().filter(|_| makes_sense) else {
            self.surprises += 1;
            return cx.visit(self, tensor);
        };
        if self.is_hidden {
            self.found.escaping.insert(tensor.clone());
        }
        self.surprises += usize::from(self.found.volatile.occur_in(tensor));
        let (tensor, indices, place) = (tensor.clone(), indices.clone(), self.place);
        self.found.all.push(Access { tensor, indices, writes, place });
        Ok(())
    }
}

/// The tensor or pointer whose storage `value` gives another name or type.
fn viewed(mut value: &Expr) -> Option<&Var> {
    loop {
        value = match_node!(match value {
            variable @ VarNode(..) => return Some(variable),
            call @ Call { args: [inner] }
                if matches!(call.op_name(), Some(DECL_TENSOR | TENSOR_DATA_PTR)) =>
                inner,
            _ => return None,
        });
    }
}
