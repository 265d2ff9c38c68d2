//! The visitor behind `check_bounds`.
//!
//! `BoundsChecker` walks each function and keeps the facts that hold at each place. At a load, a store, a
//! view or a call, it asks `claims` or `storage` for a proof, and lists each failed proof in the
//! `BoundsReport`.

use ir_core::{
    Array, Order, Ref, Result, Str, Value, Visit, VisitResult, Visitor, ir_visitor, walk,
};
use ir_dialects::ir::OpName;
use ir_dialects::ir::{
    Bind, Call, Effects, Expr, For, GlobalVar, IRModule, If, PrimExpr, PrimType, SeqStmt,
    TensorLoad, TensorRegion, TensorStore, Var, VarNode, While,
};
use ir_dialects::prim;
use ir_dialects::s_tir::{MatchBufferRegion, SBlock, SBlockRealize};
use ir_dialects::tirx::ops::{
    ALLOC_TENSOR, ASSUME_ALIGNED, ASSUME_ALWAYS, DECL_TENSOR, HANDLE_ADD_BYTE_OFFSET, ISNULLPTR,
    MASKED_LOAD, MASKED_STORE, PTR_BYTE_OFFSET, REINTERPRET, TENSOR_DATA_PTR,
};
use ir_dialects::tirx::{self, Function, WithConstraints};
use rustc_hash::{FxHashMap, FxHashSet};

use super::claims::{self, Proof};
use super::guards::{self, suppose};
use super::report::{BoundsReport, Doubt, Subject, Unproved};
use super::storage::{Pointer, Pointers, view_fits};
use crate::analysis::assumptions::Assumptions;

/// An access is left unproved if loads nest deeper than this in its indices. The proof for each
/// load analyzes all the loads inside it again, so deep nesting would take quadratic time.
const MOST_NESTED_LOADS: usize = 8;

/// The Ops that are given a pointer or a tensor, and touch nothing through it.
const ONLY_HANDLE_POINTERS: [OpName<'_>; 7] = [
    ASSUME_ALIGNED,
    DECL_TENSOR,
    HANDLE_ADD_BYTE_OFFSET,
    ISNULLPTR,
    PTR_BYTE_OFFSET,
    REINTERPRET,
    TENSOR_DATA_PTR,
];

#[derive(Default)]
struct BoundsChecker {
    report: BoundsReport,
    assumptions: Assumptions,
    /// The name of the function being checked.
    function: Option<Str>,
    params: Array<Var>,
    functions: FxHashMap<Str, Ref<Function>>,
    /// Whether the module calls the function being checked.
    is_called: bool,
    /// The addresses of the variables that have a value here. A block's `match_buffers` defines
    /// only those variables of a shape that are not in this set.
    known: FxHashSet<usize>,
    pointers: Pointers,
    /// The addresses of the views that are not proved to lie within their storage or source.
    doubtful: FxHashSet<usize>,
    /// How deep loads nest in what was visited since the innermost access began.
    nesting: usize,
}

type Cx<'a, 'e> = Visit<'a, 'e, BoundsChecker>;

pub(super) fn check(root: &Value, assumptions: &Assumptions) -> Result<BoundsReport> {
    let mut checker = BoundsChecker { assumptions: assumptions.clone(), ..Default::default() };
    if !root.is::<IRModule>() {
        return checker.visit(root).map(|_| checker.report);
    }
    let functions = tirx::functions(root);
    let mut called = FxHashSet::default();
    for (name, function) in &functions {
        checker.functions.insert(Str::from(*name), Ref::clone(function));
        walk(*function, Order::Pre, |name: &Ref<GlobalVar>| {
            called.insert(name.name_hint.clone());
        })?;
    }
    for (name, function) in functions {
        checker.is_called = called.contains(&Str::from(name));
        checker.function = Some(name.into());
        checker.visit(function)?;
    }
    Ok(checker.report)
}

// The layer of `s_tir` would assume that each iterator lies in its domain, which is one of the
// things to prove. So this extends the layer of `tirx`.
#[ir_visitor(extends = tirx::StmtExprVisitorWithConstraintContext)]
impl BoundsChecker {
    #[ir(subtypes)]
    fn var(&mut self, node: &Var, cx: &mut Visit<Self>) -> VisitResult {
        if self.known.insert(node.address()) { cx.descend(self, node) } else { Ok(()) }
    }

    fn function(&mut self, node: &Ref<Function>, cx: &mut Visit<Self>) -> VisitResult {
        self.params = node.params.clone();
        for param in node.params.iter().filter(|param| self.is_called && param.tensor().is_none()) {
            self.pointers.set(param, Pointer::Unknown);
        }
        cx.constraint_scope(|cx| {
            cx.add_param_constraints(node);
            self.assumptions.about(node).iter().for_each(|it| cx.constraints().assume(it));
            cx.descend(self, node)
        })
    }

    fn load(&mut self, node: &Ref<TensorLoad>, cx: &mut Visit<Self>) -> VisitResult {
        self.access(node.as_value(), "load", &node.source, &node.indices, cx)
    }

    fn store(&mut self, node: &Ref<TensorStore>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit_field(self, node, TensorStore::VALUE)?;
        self.access(node.as_value(), "store", &node.dest, &node.indices, cx)
    }

    fn bind(&mut self, node: &Ref<Bind>, cx: &mut Visit<Self>) -> VisitResult {
        cx.descend(self, node)?;
        if node.var.tensor().is_some() {
            let proof = self.place_tensor(&node.var, &node.value, cx);
            self.settle_view(node.as_value(), &node.var, proof);
        } else if !node.var.ty.is::<PrimType>() {
            self.pointers.set(&node.var, self.pointers.of(&node.value));
        }
        Ok(())
    }

    fn branch(&mut self, node: &Ref<If>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit_field(self, node, If::CONDITION)?;
        guards::arms(node).try_for_each(|(arm, truth)| {
            cx.constraint_scope(|cx| {
                suppose(&node.condition, truth, cx.constraints());
                cx.visit(self, arm)
            })
        })
    }

    fn sequence(&mut self, node: &Ref<SeqStmt>, cx: &mut Visit<Self>) -> VisitResult {
        cx.constraint_scope(|cx| {
            node.seq.iter().try_for_each(|statement| {
                cx.visit(self, statement)?;
                guards::go_past(statement, cx.constraints());
                Ok(())
            })
        })
    }

    fn while_loop(&mut self, node: &Ref<While>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit_field(self, node, While::CONDITION)?;
        cx.constraint_scope(|cx| {
            suppose(&node.condition, true, cx.constraints());
            cx.visit_field(self, node, While::BODY)
        })
    }

    fn for_loop(&mut self, node: &Ref<For>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit_field(self, node, For::VAR)?;
        [&node.begin, &node.end, &node.step].into_iter().try_for_each(|it| cx.visit(self, it))?;
        let rises = node.step.as_int().map_or_else(
            || node.step.is_pure() && cx.analyzer().can_prove(&prim::gt(&node.step, 0)),
            |step| step > 0,
        );
        cx.constraint_scope(|cx| {
            if rises {
                guards::enter_rising_loop(node, cx.constraints());
            }
            cx.visit_field(self, node, For::BODY)
        })
    }

    fn call(&mut self, node: &Ref<Call>, cx: &mut Visit<Self>) -> VisitResult {
        match (node.op_name(), &*node.args) {
            // Nothing tests an assumption when the program runs.
            (Some(ASSUME_ALWAYS), _) => cx.constraint_scope(|cx| cx.descend(self, node))?,
            (Some(MASKED_LOAD), [tensor, operands @ ..])
            | (Some(MASKED_STORE), [tensor, _, operands @ ..]) => {
                cx.descend(self, node)?;
                self.masked_access(node, tensor, operands, cx);
            }
            (name, _) => {
                cx.descend(self, node)?;
                if name.is_some_and(|name| !ONLY_HANDLE_POINTERS.contains(&name)) {
                    self.lend_storage(node);
                }
            }
        }
        let callee: Option<&Ref<GlobalVar>> = node.op.downcast_ref();
        if let Some(callee) = callee.and_then(|name| self.functions.get(&name.name_hint)).cloned() {
            self.pass_arguments(node, &callee, cx);
        }
        Ok(())
    }

    fn realize(&mut self, node: &Ref<SBlockRealize>, cx: &mut Visit<Self>) -> VisitResult {
        cx.visit_field(self, node, SBlockRealize::PREDICATE)?;
        cx.constraint_scope(|cx| {
            suppose(&node.predicate, true, cx.constraints());
            cx.visit_field(self, node, SBlockRealize::ITER_VALUES)?;
            let bindings = node.block.iter_vars.iter().zip(&node.iter_values);
            for (iterator, value) in bindings.clone() {
                if let Ok(value) = prim::cast(iterator.var.dtype(), value) {
                    cx.constraints().bind(&iterator.var, &value);
                }
            }
            for (iterator, value) in bindings {
                let Some(domain) = &iterator.dom else { continue };
                let proof = claims::in_domain(value, domain, cx.analyzer());
                self.settle(node.as_value(), "the domain of", &iterator.var, proof);
            }
            self.contents(&node.block, cx)
        })
    }

    /// Checks a block that has no `SBlockRealize`. Its iterators have no values to check, so their
    /// domains are assumed.
    fn block(&mut self, node: &Ref<SBlock>, cx: &mut Visit<Self>) -> VisitResult {
        cx.constraint_scope(|cx| {
            cx.constraints().enter_block(node);
            self.contents(node, cx)
        })
    }
}

impl BoundsChecker {
    fn access(
        &mut self,
        node: &Value,
        verb: &'static str,
        tensor: &Expr,
        indices: &[PrimExpr],
        cx: &mut Cx<'_, '_>,
    ) -> VisitResult {
        let outer = std::mem::take(&mut self.nesting);
        cx.visit(self, tensor)?;
        indices.iter().try_for_each(|index| cx.visit(self, index))?;
        let (indices, proof): (&[PrimExpr], Proof) = match self.nesting {
            0..=MOST_NESTED_LOADS => (indices, self.prove_access(tensor, indices, cx)),
            _ => (&[], Err(Doubt::Other("loads nest too deeply in its indices"))),
        };
        self.nesting = outer.max(self.nesting + 1);
        self.settle_access(node, verb, tensor, indices, proof);
        Ok(())
    }

    /// Every lane has to be in range, whatever the mask, which is the last operand.
    fn masked_access(
        &mut self,
        node: &Ref<Call>,
        tensor: &Expr,
        operands: &[Expr],
        cx: &mut Cx<'_, '_>,
    ) {
        let indices = operands.iter().take(operands.len().saturating_sub(1));
        let indices: Vec<PrimExpr> =
            indices.filter_map(|index| index.cast_ref().cloned()).collect();
        let proof = if indices.iter().all(|index| index.is_pure()) {
            self.prove_access(tensor, &indices, cx)
        } else {
            Err(Doubt::Other("its indices read memory"))
        };
        self.settle_access(node.as_value(), "masked access", tensor, &indices, proof);
    }

    fn prove_access(&self, tensor: &Expr, indices: &[PrimExpr], cx: &mut Cx<'_, '_>) -> Proof {
        claims::indices_fit(tensor, indices, cx.analyzer())?;
        self.is_in_place(tensor)
    }

    fn is_in_place(&self, tensor: &Expr) -> Proof {
        if tensor.is::<VarNode>() && !self.doubtful.contains(&tensor.address()) {
            Ok(())
        } else {
            Err(Doubt::Other("it goes through a view that is not proved to fit"))
        }
    }

    fn place_tensor(&mut self, var: &Var, value: &Expr, cx: &mut Cx<'_, '_>) -> Proof {
        let call: Option<&Ref<Call>> = value.downcast_ref();
        if call.is_some_and(|call| call.is_call_of(ALLOC_TENSOR)) {
            return Ok(());
        }
        let declared =
            call.filter(|call| call.is_call_of(DECL_TENSOR)).and_then(|call| call.args.first());
        let data = self.pointers.of(declared.unwrap_or(value));
        self.pointers.set(var, data.clone());
        match (declared, var.tensor()) {
            (Some(_), Some(view)) => view_fits(view, &data, cx.analyzer()),
            _ if var.ty.same_as(&value.ty) => self.is_in_place(value),
            _ => Err(Doubt::Other("it is bound to a value of another type")),
        }
    }

    fn contents(&mut self, block: &Ref<SBlock>, cx: &mut Cx<'_, '_>) -> VisitResult {
        self.known.extend(block.iter_vars.iter().map(|iterator| iterator.var.address()));
        cx.visit_field(self, block, SBlock::ALLOC_BUFFERS)?;
        let mut defined = Vec::new();
        for view in &block.match_buffers {
            cx.visit_field(self, view, MatchBufferRegion::SOURCE)?;
            let shape: &[PrimExpr] = view.buffer.tensor().map_or(&[], |tensor| tensor.shape());
            for (extent, range) in shape.iter().rev().zip(view.source.region.iter().rev()) {
                if let Some(var) = extent.as_var().filter(|var| self.known.insert(var.address())) {
                    defined.push(var.address());
                    cx.constraints().bind(var, &prim::cast(var.dtype(), &range.extent)?);
                }
            }
            let source = &view.source.source;
            self.pointers.set(&view.buffer, self.pointers.of(source).moved(None));
            let proof = claims::match_fits(
                view.buffer.upcast_ref(),
                source,
                &view.source.region,
                cx.analyzer(),
            )
            .and_then(|()| self.is_in_place(source));
            self.settle_view(view.as_value(), &view.buffer, proof);
        }
        cx.visit_field(self, block, SBlock::INIT)?;
        cx.visit_field(self, block, SBlock::BODY)?;
        for address in defined {
            self.known.remove(&address);
        }
        Ok(())
    }

    fn pass_arguments(&mut self, call: &Ref<Call>, callee: &Function, cx: &mut Cx<'_, '_>) {
        let pairs = callee.params.iter().zip(&call.args);
        let scalar = |(param, argument): (&Var, &Expr)| {
            Some((param.address(), argument.cast_ref().cloned()?))
        };
        let mut given: FxHashMap<usize, PrimExpr> = pairs.clone().filter_map(scalar).collect();
        for (param, argument) in pairs {
            let Some(wanted) = param.tensor() else { continue };
            let proof = claims::argument_fits(wanted, argument, &mut given, cx.analyzer())
                .and_then(|()| self.is_in_place(argument));
            self.settle(call.as_value(), "the argument for", param, proof);
        }
    }

    /// Reports each region of a tensor, and each pointer into one, that `call` passes to an Op.
    /// Nothing says how far the Op reads or writes.
    fn lend_storage(&mut self, call: &Ref<Call>) {
        for argument in &call.args {
            let doubt = Doubt::Other("it is given to an Op, whose accesses are not known");
            if let Some(region) = argument.downcast_ref::<TensorRegion>()
                && let Some(tensor) = region.source.downcast_ref()
            {
                self.settle(call.as_value(), "a region of", tensor, Err(doubt));
            } else if let Pointer::Into { owner, .. } = self.pointers.of(argument)
                && let Some(owner) = owner.downcast_ref()
            {
                self.settle(call.as_value(), "a pointer into", owner, Err(doubt));
            }
        }
    }

    fn settle_view(&mut self, node: &Value, view: &Var, proof: Proof) {
        match proof {
            Ok(()) => self.doubtful.remove(&view.address()),
            Err(_) => self.doubtful.insert(view.address()),
        };
        self.settle(node, "the view", view, proof);
    }

    fn settle(&mut self, node: &Value, what: &'static str, var: &Var, proof: Proof) {
        if let Err(doubt) = proof {
            self.list(node, Subject::Claim { what, var: var.clone() }, doubt);
        }
    }

    fn settle_access(
        &mut self,
        node: &Value,
        verb: &'static str,
        tensor: &Expr,
        indices: &[PrimExpr],
        proof: Proof,
    ) {
        self.report.accesses += 1;
        if let Err(doubt) = proof {
            self.list(
                node,
                Subject::Access { verb, tensor: tensor.clone(), indices: indices.to_vec() },
                doubt,
            );
        }
    }

    fn list(&mut self, node: &Value, subject: Subject, doubt: Doubt) {
        let function = self.function.clone();
        self.report.unproved.push(Unproved {
            function,
            params: self.params.clone(),
            node: node.clone(),
            subject,
            doubt,
        });
    }
}
