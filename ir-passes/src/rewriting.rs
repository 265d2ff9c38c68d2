//! What the passes that restructure statements share.

use ir_core::{
    Map, Mutate, Mutator, Node, Order, PassContext, Ref, Renaming, Result, Value, Walk,
    structural_equal, walk,
};
use ir_dialects::ir::{
    BaseFunc, Effect, Effects, Expr, GlobalVar, IRModule, PrimExpr, SeqStmt, Stmt, TensorLoad,
    TensorStore,
};

/// Whether `root` holds a `T` for which `is_wanted` is true.
pub(crate) fn holds<T: Node>(root: &Value, is_wanted: impl Fn(&Ref<T>) -> bool) -> Result<bool> {
    let search = |node: &Ref<T>| match is_wanted(node) {
        true => Walk::Interrupt(Value::none()),
        false => Walk::Advance,
    };
    Ok(walk(root, Order::Pre, search)?.is_some())
}

/// Whether nothing but its value is lost if `expr` is not evaluated.
pub(crate) fn is_droppable(expr: &Expr) -> bool {
    expr.strongest_effect() <= Effect::ReadState
}

/// Whether `store` writes what it loads from the same place. `are_equal` is asked about two indices
/// of one dtype that are written differently.
#[inline(never)]
pub(crate) fn stores_own_value(
    store: &TensorStore,
    mut are_equal: impl FnMut(&PrimExpr, &PrimExpr) -> bool,
) -> bool {
    let Some(load) = store.value.downcast_ref::<TensorLoad>() else { return false };
    let is_same = |(a, b): (&PrimExpr, &PrimExpr)| {
        structural_equal(a, b) || (a.dtype() == b.dtype() && is_droppable(b) && are_equal(a, b))
    };
    load.source.same_as(&store.dest)
        && load.indices.len() == store.indices.len()
        && is_droppable(&store.value)
        && load.indices.iter().zip(&store.indices).all(is_same)
}

/// Runs `rewrite` on each function of a module, or else on `root`, with no variable defined twice.
/// A variable can then stand for its definition, and a scope can be widened. Where `rewrite` changes
/// nothing, nothing is renamed either.
pub(crate) fn with_unique_variables(
    root: &mut Value,
    context: &PassContext,
    rewrite: impl Fn(&mut Value) -> Result<bool>,
) -> Result<bool> {
    let rewritten = |original: &Value| -> Result<Option<Value>> {
        let mut copy: Value = original.clone();
        rename_repeated(&mut copy, context)?;
        Ok(rewrite(&mut copy)?.then_some(copy))
    };
    let Some(module) = root.downcast_ref::<IRModule>() else {
        return Ok(rewritten(root)?.map(|new| *root = new).is_some());
    };
    let mut changed: bool = false;
    let mut functions: Vec<(Ref<GlobalVar>, BaseFunc)> = Vec::new();
    for (name, function) in module.functions.iter() {
        let new: Option<Value> = rewritten(function.as_value())?;
        changed |= new.is_some();
        functions.push((name.clone(), new.map_or_else(|| Ok(function.clone()), |new| new.cast())?));
    }
    if changed {
        *root = module.clone().with(IRModule::FUNCTIONS, Map::from_iter(functions)).into_value();
    }
    Ok(changed)
}

/// Gives each repeated definition a fresh variable, and tells whether there was one.
pub(crate) fn rename_repeated(root: &mut Value, context: &PassContext) -> Result<bool> {
    let renaming: Renaming = Renaming::repeated().with_max_nodes(context.max_nodes);
    Ok(renaming.apply(root)?.changed().map(|renamed| *root = renamed).is_some())
}

/// Appends the rewritten statements of `body` to `statements`.
///
/// Unlike the rewrite of a sequence, this leaves nested sequences as they are. A hook that returns
/// them in a [`spliced`] one has them flattened once, by the nearest sequence that stays; flattening
/// at each level would take quadratic time.
pub(crate) fn mutate_statements<M: Mutator>(
    mutator: &mut M,
    body: &SeqStmt,
    statements: &mut Vec<Stmt>,
    cx: &mut Mutate<'_, '_, M>,
) -> Result<()> {
    for statement in &body.seq {
        statements.push(cx.mutate(mutator, statement)?.or_original(statement));
    }
    Ok(())
}

/// A statement that the sequence around it replaces by `statements`.
pub(crate) fn spliced(statements: Vec<Stmt>) -> Stmt {
    SeqStmt::verbatim(statements.into()).upcast()
}

/// Runs a mutator whose hooks return [`spliced`] statements, which may be the root.
pub(crate) fn mutate_splicing(mutator: &mut impl Mutator, root: &mut Value) -> Result<bool> {
    let changed: bool = mutator.mutate(&mut *root)?;
    if let Some(sequence) = root.downcast_ref::<SeqStmt>().filter(|node| !node.is_canonical()) {
        *root = SeqStmt::of(sequence.seq.iter().cloned()).into_value();
    }
    Ok(changed)
}
