//! The pass `outline-parallel`.
//!
//! `Outliner` replaces the body of each outermost parallel loop by a call. The new function takes
//! pointers and returns a status, since TVM can compile neither a tensor as an argument nor an
//! assertion in a function without a result.

use ir_core::{
    DType, Edit, Map, Mutate, Mutator, Order, PassContext, Ref, Renaming, Result, Str, Value,
    free_variables, ir, ir_mutator, ir_pass, match_node,
};
use ir_dialects::ir::{
    AssertStmt, BaseFunc, BaseFuncNode, Bind, Call, DictAttrs, Expr, For, ForKind, GlobalVar,
    IRModule, IntImm, PrimType, PtrType, SeqStmt, Stmt, Var, VarNode,
};
use ir_dialects::prim::EQ;
use ir_dialects::tirx::ops::ALLOC_TENSOR;
use ir_dialects::tirx::{Function, data_ptr, decl_tensor};
use rustc_hash::FxHashSet;

use crate::analysis::accesses::Accesses;
use crate::analysis::held::needs_device;
use crate::analysis::holds;
use crate::analysis::jumps::jumps_out;
use crate::transform::lower_blocks::lower_for_cpu;
use crate::transform::rewriting::{is_total, mentioned_aside, rename_repeated};

/// The attributes that say how a function is compiled, and so hold for a part of it too.
const INHERITED: [&str; 2] = ["s_tir", "target"];

/// Makes the body of each parallel loop a function of its free variables
///
/// The loop stays, and calls that function in each turn: see [`outlined_call`]. Parallel loops in
/// the body become serial. The blocks of a function that changes are lowered, as by
/// [`LowerBlocks`](crate::LowerBlocks).
#[ir_pass(name = "outline-parallel")]
pub fn outline_parallel(root: &mut Value, context: &PassContext) -> Result<bool> {
    let has_work = |root: &Value| holds(root, |node: &Ref<For>| is_to_be_outlined(node));
    if !has_work(root)? {
        return Ok(false);
    }
    let Some(module) = root.downcast_ref::<IRModule>() else {
        context.remark("parallel loops keep their bodies, since only a module can gain functions");
        return Ok(false);
    };
    let mut names = module.functions.iter().map(|(name, _)| name.name_hint.clone()).collect();
    let mut functions: Vec<(Ref<GlobalVar>, BaseFunc)> = Vec::new();
    for (name, original) in module.functions_by_name() {
        functions.push((name.clone(), original.clone()));
        let mut function = original.as_value().clone();
        if !original.is::<Function>() || !has_work(&function)? {
            continue;
        }
        rename_repeated(&mut function, context)?;
        if !lower_for_cpu(&mut function, context, "parallel loops keep their bodies")? {
            continue;
        }
        let mut outliner = Outliner {
            context,
            accesses: Accesses::of(&function)?,
            undefined: free_variables(&function).into_iter().collect(),
            stem: format!("{}_turn", &*name.name_hint),
            attributes: &original.attrs.dict,
            names: &mut names,
            made: Vec::new(),
        };
        if outliner.mutate(&mut function)? {
            functions.pop();
            functions.push((name.clone(), function.cast()?));
            functions.append(&mut outliner.made);
        }
    }
    if functions.len() == module.functions.len() {
        return Ok(false);
    }
    let outlined = IRModule::new(functions.into_iter().collect())?;
    let outlined = outlined.with(IRModule::ATTRS, module.attrs.clone());
    *root = outlined.with(IRModule::GLOBAL_INFOS, module.global_infos.clone()).into_value();
    Ok(true)
}

/// The call that is the whole body of `node`, if it has the form that `outline-parallel` leaves:
/// `assert(turn(i, n, data_ptr(A)) == 0, ..)`. The callee is a function of the module.
pub fn outlined_call(node: &For) -> Option<&Ref<Call>> {
    match_node!(match &*node.body.seq {
        [AssertStmt { condition: EQ(call @ Call { op: GlobalVar(..) }, IntImm { value: 0 }) }] =>
            Some(call),
        _ => None,
    })
}

fn allocates_much(bind: &Ref<Bind>) -> bool {
    let call = bind.value.downcast_ref::<Call>();
    call.is_some_and(|call| call.is_call_of(ALLOC_TENSOR)) && needs_device(&bind.var)
}

fn is_to_be_outlined(node: &For) -> bool {
    node.kind == ForKind::Parallel && node.thread_tag().is_none() && outlined_call(node).is_none()
}

struct Outliner<'a> {
    context: &'a PassContext,
    accesses: Accesses,
    /// The variables that the function mentions, as a call's types may, and does not define.
    undefined: FxHashSet<Var>,
    /// How the names of the new functions start.
    stem: String,
    /// Those of the function that holds the loops.
    attributes: &'a Map<Str, Value>,
    /// The names that the module's functions have.
    names: &'a mut FxHashSet<Str>,
    made: Vec<(Ref<GlobalVar>, BaseFunc)>,
}

#[ir_mutator]
impl Outliner<'_> {
    fn for_loop(&mut self, node: &mut Edit<For>, cx: &mut Mutate<Self>) -> Result<()> {
        if !is_to_be_outlined(node) {
            return cx.descend(self, node);
        }
        let captured = captured_by(node);
        if let Some(reason) = self.obstacle(node, &captured)? {
            let name = node.var.name.escape_debug();
            self.context
                .remark(format_args!("the loop over `{name}` keeps its body, since {reason}"));
            return Ok(());
        }
        let (name, function) = (self.new_name(), self.function(&node.body, &captured)?);
        let argument = |var: &Var| match var.tensor() {
            Some(_) => data_ptr(var.upcast_ref()).map(Ref::upcast),
            None => Ok(var.clone().upcast()),
        };
        let arguments = captured.iter().map(argument).collect::<Result<_>>()?;
        let status: Expr =
            Call::new(PrimType::of(DType::INT32), name.clone().upcast(), arguments)?.upcast();
        let check: Stmt =
            ir!("assert($status == 0, \"RuntimeError\", \"a turn of a parallel loop failed\")")?;
        node.set(For::BODY, SeqStmt::of([check]));
        self.made.push((name, function.upcast()));
        Ok(())
    }
}

impl Outliner<'_> {
    fn obstacle(&self, node: &For, captured: &[Var]) -> Result<Option<&'static str>> {
        let can_be_passed = |var: &Var| match var.tensor() {
            Some(ty) => {
                let sizes = ty.shape().iter().chain(ty.strides()).chain(ty.elem_offset());
                var.ty.check_node().is_ok() && sizes.into_iter().all(is_total)
            }
            None => var.ty.is::<PtrType>() || var.dtype() != DType::VOID,
        };
        let Some(body) = self.accesses.bodies.get(&node.var) else {
            return Ok(Some("it is ill-formed"));
        };
        let parts = || node.body.as_value().distinct().filter(|part| part.is_node());
        let is_lost =
            |var: &Var| self.accesses.is_from_outside(var, body) && !captured.contains(var);
        Ok(
            if jumps_out(&node.body)
                || parts().any(|it| it.node_type().jump() == Some(ir_core::Jump::Return))
            {
                Some("it may jump out of it")
            } else if !captured
                .iter()
                .all(|var| can_be_passed(var) && !self.undefined.contains(var))
            {
                Some("it uses a variable that no call can pass")
            } else if captured.iter().any(|var| self.accesses.volatile.occur_in(var)) {
                Some("it uses a volatile tensor")
            } else if holds(node.body.as_value(), allocates_much)? {
                Some("TVM has no device on which a private function could allocate 1 kB or more")
            } else if parts().any(|part| mentioned_aside(part).iter().any(is_lost)) {
                Some("an annotation in it mentions a variable from outside")
            } else {
                None
            },
        )
    }

    fn new_name(&mut self) -> Ref<GlobalVar> {
        let mut number = self.made.len();
        loop {
            let name = Str::from(format!("{}{number}", self.stem));
            if self.names.insert(name.clone()) {
                return GlobalVar::new(name);
            }
            number += 1;
        }
    }

    fn function(&self, body: &Ref<SeqStmt>, captured: &[Var]) -> Result<Ref<Function>> {
        let (mut params, mut statements) = (Vec::new(), Vec::new());
        for var in captured {
            if var.tensor().is_none() {
                params.push(var.clone());
                continue;
            }
            let name = format!("{}_data", &*var.name);
            let pointer = VarNode::new(data_ptr(var.upcast_ref())?.ty.clone(), name.into());
            let view = decl_tensor(pointer.clone().upcast(), &var.ty)?;
            statements.push(Bind::new(var.clone(), view.upcast())?.upcast());
            params.push(pointer);
        }
        statements.extend([in_order(body)?.upcast(), ir!("return 0")?]);
        let body = Some(SeqStmt::of(statements));
        let function = Function::new(params.into(), PrimType::of(DType::INT32), body)?;
        let inherited = self.attributes.iter().filter(|(key, _)| INHERITED.contains(&&***key));
        let mut attributes: Map<Str, Value> =
            inherited.map(|(key, value)| (key.clone(), value.clone())).collect();
        if self.are_apart(captured) {
            attributes = attributes.with(Function::NO_ALIAS.into(), true.into());
        }
        let function = function.with(BaseFuncNode::ATTRS, DictAttrs::new(attributes));
        Ok(Renaming::all().apply(&function)?.or_original(&function))
    }

    /// Whether the tensors and pointers among `captured` are proved not to overlap.
    fn are_apart(&self, captured: &[Var]) -> bool {
        let is_number = |var: &&Var| !matches!(var.dtype(), DType::VOID | DType::HANDLE);
        let memory: Vec<&Var> = captured.iter().filter(|var| !is_number(var)).collect();
        (0..memory.len())
            .all(|at| memory[..at].iter().all(|it| !self.accesses.may_alias(it, memory[at])))
    }
}

/// The variable of the loop, and then those from outside that its body needs, with the tensors last.
fn captured_by(node: &For) -> Vec<Var> {
    let used = free_variables::<VarNode>(&node.body);
    let in_types = used.iter().flat_map(|var| free_variables::<VarNode>(&var.ty));
    let mut captured: Vec<Var> = [node.var.clone()].into_iter().chain(in_types).collect();
    captured.extend(used);
    let mut met = FxHashSet::default();
    captured.retain(|var| met.insert(var.clone()));
    captured.sort_by_key(|var| var.tensor().is_some());
    captured
}

/// `body` with its parallel loops made serial, as the threads are taken by the loop around it.
fn in_order(body: &Ref<SeqStmt>) -> Result<Ref<SeqStmt>> {
    let serial = |node: &Ref<For>| {
        (node.kind == ForKind::Parallel).then(|| node.clone().with(For::KIND, ForKind::Serial))
    };
    Ok(ir_core::map(body, Order::Post, serial)?.or_original(body))
}
