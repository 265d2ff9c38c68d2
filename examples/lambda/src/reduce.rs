//! Substitution, and a pass that is built on it.

use kit::{
    Context, ObjectMutator, Order, Pass, PassContext, Ref, Renaming, Result, Value, register,
};

use crate::{Apply, Function, Number, Sum, Term, Variable};

/// `term` with `value` for each free use of `variable`. The parameters in `term` become fresh
/// variables, so none of them can capture a variable of `value`.
pub fn substitute(term: &Term, variable: &Variable, value: &Term) -> Result<Term> {
    Ok(Renaming::all().replacing(variable, value).apply(term)?.or_original(term))
}

/// `reduce`: inlines the calls of functions that are written in place, and adds up numbers.
///
/// It goes over the term once, from the leaves up, so it ends even if evaluation would not.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reduce;

register!(name "reduce" as dyn Pass = &Reduce);

impl Pass for Reduce {
    fn summary(&self) -> &str {
        "Inlines calls and adds up numbers"
    }

    fn run(&self, root: &mut Value, context: &PassContext) -> Result<bool> {
        // Inlining shares an argument among its uses; this keeps the work on it to once.
        let once = || Context::new().once_per_node();
        let inlined: bool = once().map(ObjectMutator, &mut *root, Order::Post, inline)?;
        let added: bool = once().map(ObjectMutator, &mut *root, Order::Post, add)?;
        if inlined {
            // A function that was an argument may now stand in several places.
            let renaming: Renaming = Renaming::repeated().with_max_nodes(context.max_nodes);
            *root = renaming.apply(root)?.or_original(root);
        }
        Ok(inlined || added)
    }
}

fn inline(call: &Ref<Apply>) -> Result<Option<Term>> {
    let Some(function) = call.function.downcast_ref::<Function>() else { return Ok(None) };
    substitute(&function.body, &function.parameter, &call.argument).map(Some)
}

fn add(sum: &Ref<Sum>) -> Option<Ref<Number>> {
    let (a, b): (&Ref<Number>, &Ref<Number>) = (sum.a.downcast_ref()?, sum.b.downcast_ref()?);
    a.value.checked_add(b.value).map(Number::new)
}
