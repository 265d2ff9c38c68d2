//! The pass `retype`.

use rustc_hash::FxHashMap;

use super::with_unique_variables;
use crate::compare::equal_nearby;
use crate::object::Summary;
use crate::reflect::Roles;
use crate::{Error, Pass, PassContext, Renaming, Result, UnchangedOr, Value, ValueRef, with_stack};

/// `retype`: runs each node's `infer` from the leaves up, and gives each variable that is declared
/// with `value` the type of that value. It fails where the new types do not fit together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retype;

impl Pass for Retype {
    fn summary(&self) -> &str {
        "Infers every type again, from the leaves up"
    }

    fn run(&self, root: &mut Value, context: &PassContext) -> Result<bool> {
        with_unique_variables(root, context, |root| {
            let bindings = root.distinct().flat_map(|node| {
                let pair = |[variable, value]: &[usize; 2]| {
                    Some((node.object_at(*variable)?.address(), node.object_at(*value)?))
                };
                Roles::of(node).values.iter().filter_map(pair)
            });
            let mut retyper = Retyper { values: bindings.collect(), ..Retyper::default() };
            retyper.value(root).map_err(|error| placed_in(root, error))
        })
    }
}

/// The walk goes from a use to its definition, and so cannot keep the path as it goes.
#[cold]
fn placed_in(root: &Value, error: Error) -> Error {
    let mut walk = root.distinct();
    let is_found = walk.any(|value| error.node().is_some_and(|node| node.same_as(value)));
    if is_found { error.with_path(&walk.path()) } else { error }
}

/// A variable is retyped when it is first met, with its value, so the order of blocks and of
/// recursive definitions does not matter.
#[derive(Default)]
struct Retyper<'a> {
    /// By the variable's address. An entry is taken out when its turn comes, which ends any cycle.
    values: FxHashMap<usize, &'a Value>,
    done: FxHashMap<usize, Value>,
    /// What was made on the way down. It must outlive `done`, which goes by addresses.
    kept: Vec<Value>,
}

impl Retyper<'_> {
    fn value(&mut self, value: &Value) -> Result<Value> {
        if let Some(known) = self.done.get(&value.address()) {
            return Ok(known.clone());
        }
        if super::restrictions::restrictions_of(value).is_some_and(|it| it.keeps_types()) {
            return Ok(value.clone());
        }
        let roles = Roles::of(value);
        // The value of a binding is reached through the variable too.
        let is_met_again = !value.is_unique();
        let new = with_stack(|| {
            let source = self.values.remove(&value.address()).filter(|_| roles.is_variable);
            let source = source.map(|source| self.source(source)).transpose()?;
            // A variable that its own value uses keeps the type that it had there.
            match self.done.get(&value.address()) {
                Some(known) => Ok(known.clone()),
                // A function that keeps its types may use the name too.
                None if roles.is_variable && source.is_none() && value.node_type().is_global() => {
                    Ok(value.clone())
                }
                None => self.rebuilt(value, source),
            }
        })?;
        if is_met_again || roles.is_variable {
            self.done.insert(value.address(), new.clone());
        }
        Ok(new)
    }

    fn source(&mut self, source: &Value) -> Result<Value> {
        let new = self.value(source)?;
        self.done.insert(source.address(), new.clone());
        Ok(new)
    }

    fn rebuilt(&mut self, old: &Value, source: Option<Value>) -> Result<Value> {
        let at_old = |error: Error| error.with_node(old);
        let mut failure = None;
        let spliced = spliced(old);
        self.kept.extend(spliced.clone());
        let start = spliced.as_ref().unwrap_or(old);
        let new = start.map_parts(|field, part| {
            if failure.is_some() || field.is_some_and(|field| field.is_location()) {
                return Ok(part.clone());
            }
            Ok(self.value(part).unwrap_or_else(|error| {
                failure = Some(error);
                part.clone()
            }))
        });
        failure.map_or(Ok(()), Err)?;
        let mut new = new.map_err(at_old)?.unwrap_or_else(|| start.clone());
        if !old.is_node() {
            return Ok(new);
        }
        let mut typed = new.inferred().map_err(at_old)?;
        for field in source.iter().flat_map(|_| old.node_type().annotations()) {
            let found = source.as_ref().and_then(|source| source.get_field(field.name()).ok());
            if let Some(ty) = found.filter(|ty| !field.is_ignored() && field.accepts(ty)) {
                typed = typed.with_field(field.name(), &own_copy(ty)?).map_err(at_old)?;
            }
        }
        if !typed.same_as(&new) && !has_equal_fields(&typed, &new) {
            new = typed;
        }
        if !new.same_as(old) && old.check_node().is_ok() {
            new.check_node().map_err(at_old)?;
        }
        Ok(new)
    }
}

/// `ty` with fresh variables for those that it defines, as a generic function's type does.
fn own_copy(ty: Value) -> Result<Value> {
    let defines = ty.may_hold(Summary::DEFINES);
    let renamed = defines.then(|| Renaming::all().apply(&ty)).transpose()?;
    Ok(renamed.and_then(UnchangedOr::changed).unwrap_or(ty))
}

/// `node` after its `infer`, if that changes a list that holds nodes of its own type. A sequence
/// splices those in, which would take quadratic time from the leaves up.
fn spliced(node: &Value) -> Option<Value> {
    if !node.is_node() || !node.may_hold(Summary::NEEDS_REWRITE) || Roles::of(node).is_variable {
        return None;
    }
    let mut items = node.parts().flat_map(|(_, part)| part.as_items().unwrap_or_default());
    let is_nested = items.any(|item| item.type_index() == node.type_index());
    is_nested.then(|| node.inferred().ok())?.filter(|new| !has_equal_fields(new, node))
}

fn has_equal_fields(a: &Value, b: &Value) -> bool {
    a.fields().zip(b.fields()).all(|((_, a), (_, b))| match (a, b) {
        (ValueRef::Object(a), ValueRef::Object(b)) => equal_nearby(a, b),
        _ => a.same_as(b),
    })
}
