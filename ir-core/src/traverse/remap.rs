//! Carries the variable remap into the fields that traversals do not enter.
//!
//! No hook is called for a loop's annotations, but a variable in them still means the same as in the
//! loop's body. If a rewrite remaps it and they keep the old one, that is left without a definition.

use std::sync::LazyLock;

use super::{Context, Edit, RewriteEngine, RewriteFn, Rewritten};
use crate::object::{PerType, Slot, Summary};
use crate::reflect::Unvisited;
use crate::{
    EqualityKind, Field, Node, NodeType, Object, Renaming, Result, UnchangedOr, Value, ValueRef,
    free_variables,
};

impl Context {
    /// `part` with each [remapped](Context::remap) variable replaced. It calls no hook.
    pub fn remapped_in<F: Field>(&self, part: &F) -> Result<UnchangedOr<F>> {
        if !self.remaps_any() || !part.to_value().may_hold(Summary::IDENTITY) {
            return Ok(UnchangedOr::Unchanged);
        }
        let mut renaming = Renaming::repeated();
        for variable in free_variables::<Object>(part) {
            if let Some(new) = self.remapped(&variable).filter(|new| !new.same_as(&variable)) {
                renaming = renaming.replacing(&variable, new);
            }
        }
        renaming.apply(part)
    }

    /// Replaces the remapped variables in the [unvisited fields](NodeType::unvisited_fields) of
    /// `node`. The default descent ends with this, so only a hook that goes through the fields one
    /// by one has to call it.
    #[inline]
    pub fn remap_unvisited<T: Node>(&self, node: &mut Edit<'_, T>) -> Result<()> {
        if !self.remaps_any() || !has_variables_aside(node.as_value()) {
            return Ok(());
        }
        for field in node.node_type().unvisited_fields() {
            if let UnchangedOr::Changed(new) = self.remapped_in(&node.get_field(field.name())?)? {
                node.set_by_name(field.name(), &new)?;
            }
        }
        Ok(())
    }
}

/// What a descent needs of a type with unvisited fields, in one place, as every call has them.
struct Aside {
    positions: &'static [usize],
    view_at: fn(&Value, usize) -> Option<ValueRef<'_>>,
    /// The declared descent, and the native one.
    descents: [RewriteFn; 2],
}

impl Aside {
    #[inline(always)]
    fn of(node: &Value) -> &'static Aside {
        static BY_TYPE: LazyLock<PerType<Aside>> = LazyLock::new(|| {
            PerType::new(|node_type| Aside {
                positions: &Unvisited::of(node_type).positions,
                view_at: node_type.operations.view_at,
                descents: [node_type.operations.rewrite, node_type.operations.native_rewrite],
            })
        });
        BY_TYPE.of(node)
    }
}

/// Whether a field of `node` that no traversal enters may hold a variable. Few do.
#[inline(always)]
fn has_variables_aside(node: &Value) -> bool {
    let Aside { positions, view_at, .. } = Aside::of(node);
    positions.iter().any(|&position| {
        let field = view_at(node, position);
        matches!(field, Some(ValueRef::Object(part)) if part.may_hold(Summary::IDENTITY))
    })
}

/// The default descent of a rewrite into `node_type`. Only types with unvisited fields pay for them.
pub(super) fn descent_of<const NATIVE: bool>(node_type: &NodeType) -> RewriteFn {
    // A copy of a variable or a dag node would be another one.
    let has_identity = matches!(node_type.equality(), EqualityKind::Var | EqualityKind::Dag);
    if has_identity || node_type.unvisited_fields().is_empty() {
        if NATIVE { node_type.operations.native_rewrite } else { node_type.operations.rewrite }
    } else {
        descend_and_remap::<NATIVE>
    }
}

fn descend_and_remap<const NATIVE: bool>(
    engine: &mut RewriteEngine<'_>,
    mut slot: Slot<'_>,
) -> Rewritten<Value> {
    let outcome = Aside::of(slot.value()).descents[usize::from(NATIVE)](engine, slot.reborrow());
    if !engine.state.context.remap_changes {
        return outcome;
    }
    let result = if let Rewritten::Replaced(new) = &outcome { new } else { slot.value() };
    if has_variables_aside(result) { remap_result(engine, slot, outcome) } else { outcome }
}

#[cold]
#[inline(never)]
fn remap_result(
    engine: &mut RewriteEngine<'_>,
    slot: Slot<'_>,
    outcome: Rewritten<Value>,
) -> Rewritten<Value> {
    Edit::<Object>::run_hook(slot, |node| {
        node.absorb(outcome)?;
        engine.state.context.remap_unvisited(node).map(|()| None)
    })
}
