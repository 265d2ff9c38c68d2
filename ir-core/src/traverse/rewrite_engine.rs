//! The default descent of a rewrite.

use super::fields::rewrite_declared;
use super::part::rewrite_items;
use super::{Edit, Rewrite, RewriteEngine, RewriteFn, Rewritten};
use crate::node::fit;
use crate::object::{Place, Pointer, Slot, Summary};
use crate::value::MapBody;
use crate::{Array, EqualityKind, Field, Handle, Node, Object, Region, Step, Value};

impl RewriteEngine<'_> {
    #[inline(always)]
    pub(crate) fn value(&mut self, slot: Slot<'_>) -> Rewritten<Value> {
        if !slot.value().may_hold(self.state.context.wanted) {
            return Rewritten::Unchanged;
        }
        if !self.state.stack.has_room() {
            return self.value_on_new_stack(slot);
        }
        Value::prefetch_following(slot.value());
        self.state.entries.of(slot.value())(self, slot)
    }

    #[cold]
    #[inline(never)]
    fn value_on_new_stack(&mut self, slot: Slot<'_>) -> Rewritten<Value> {
        self.with_more_stack(|engine| engine.state.entries.of(slot.value())(engine, slot))
    }

    /// The parent layer's entry for the value in `slot`.
    #[inline(always)]
    pub(crate) fn descend(&mut self, slot: Slot<'_>) -> Rewritten<Value> {
        self.state.inherited.of(slot.value())(self, slot)
    }

    #[inline(always)]
    pub fn handle_field<H: Handle>(&mut self, mut place: Place<'_, H>) -> Rewritten<H> {
        match self.value(place.reborrow().into_slot()) {
            Rewritten::InPlace if !H::admits(place.get().repr()) => refit(place.get()),
            outcome => outcome.and_then(fit),
        }
    }

    /// A field that is a scalar, a string or a map: nothing is written in place below it.
    #[inline(always)]
    pub(crate) fn plain_field<F: Field>(&mut self, field: &F) -> Rewritten<F> {
        match field.view() {
            crate::ValueRef::Object(value) if !value.may_hold(self.state.context.wanted) => {
                Rewritten::Unchanged
            }
            crate::ValueRef::Object(_) => self.as_dynamic(field),
            crate::ValueRef::Data(_) if F::HOLDS_NODES => self.as_dynamic(field),
            _ if self.state.sees_plain => self.as_dynamic(field),
            _ => Rewritten::Unchanged,
        }
    }

    #[inline(never)]
    fn as_dynamic<F: Field>(&mut self, field: &F) -> Rewritten<F> {
        match self.value(Slot::shared(&field.to_value())) {
            Rewritten::Replaced(new) if new.view().same_as(field.view()) => Rewritten::Unchanged,
            outcome => outcome.and_then(fit),
        }
    }

    #[inline(always)]
    pub(crate) fn optional_field<F: Field>(
        &mut self,
        mut place: Place<'_, Option<F>>,
    ) -> Rewritten<Option<F>> {
        match place.reborrow().into_present() {
            Some(present) => F::rewrite_field(present, self).and_then(|value| Ok(Some(value))),
            None => self.plain_field(place.get()),
        }
    }

    #[inline(always)]
    pub(crate) fn array_field<H: Handle>(
        &mut self,
        place: Place<'_, Array<H>>,
    ) -> Rewritten<Array<H>> {
        if place.get().erased().may_hold(self.state.context.wanted) {
            self.items(place)
        } else {
            Rewritten::Unchanged
        }
    }

    #[inline(never)]
    fn items<H: Handle>(&mut self, mut place: Place<'_, Array<H>>) -> Rewritten<Array<H>> {
        if self.state.dispatches_arrays {
            return match self.value_on_new_stack(place.reborrow().into_slot()) {
                Rewritten::InPlace if !Array::<H>::accepts(place.get().erased()) => {
                    refit(place.get())
                }
                outcome => outcome.and_then(fit),
            };
        }
        Value::prefetch_following(place.get().erased());
        rewrite_items(
            place,
            #[inline(always)]
            |_, item| H::rewrite_field(item, self),
        )
    }

    /// The descent into a variable or a dag node, whose result holds for every later occurrence.
    #[inline(always)]
    fn with_identity(
        &mut self,
        slot: Slot<'_>,
        is_variable: bool,
        descend: RewriteFn,
    ) -> Rewritten<Value> {
        let old = slot.value();
        if !self.state.context.remap.is_empty()
            && let Some(new) = self.state.context.remapped(old)
        {
            return if new.same_as(old) {
                Rewritten::Unchanged
            } else {
                Rewritten::Replaced(new.clone())
            };
        }
        if is_variable && self.state.context.region == Region::Use {
            return Rewritten::Unchanged;
        }
        self.define(old, is_variable, descend)
    }

    #[inline(never)]
    fn define(&mut self, old: &Value, is_variable: bool, descend: RewriteFn) -> Rewritten<Value> {
        let outcome = if is_variable {
            self.inside_variable(|engine| descend(engine, Slot::shared(old)))
        } else {
            descend(self, Slot::shared(old))
        };
        match &outcome {
            Rewritten::Replaced(new) => self.state.context.remap(old, new),
            Rewritten::Unchanged
                if !is_variable || self.state.context.region == Region::Pattern =>
            {
                self.state.context.remap(old, old)
            }
            _ => {}
        }
        outcome
    }
}

/// An edit in place made a value unfit for its view: fail as a copy would have.
#[cold]
#[inline(never)]
fn refit<F: Field>(field: &F) -> Rewritten<F> {
    Rewritten::Replaced(field.to_value()).and_then(fit)
}

pub(crate) fn rewrite_entry<T: Node, const NATIVE: bool>(
    engine: &mut RewriteEngine<'_>,
    slot: Slot<'_>,
) -> Rewritten<Value> {
    match const { T::EQUALITY } {
        EqualityKind::Var => engine.with_identity(slot, true, overridden::<T, NATIVE>),
        EqualityKind::Dag => engine.with_identity(slot, false, overridden::<T, NATIVE>),
        _ => overridden::<T, NATIVE>(engine, slot),
    }
}

#[inline(always)]
fn overridden<T: Node, const NATIVE: bool>(
    engine: &mut RewriteEngine<'_>,
    slot: Slot<'_>,
) -> Rewritten<Value> {
    match const { T::REWRITE_WITH } {
        Some(rewrite) => Edit::run_hook(slot, |node| {
            rewrite(node, &mut Rewrite::new(engine, rewrite_declared::<T, NATIVE>)).map(|()| None)
        }),
        None => rewrite_declared::<T, NATIVE>(engine, slot),
    }
}

/// An array whose item type is unknown here. Its items can change in place, but replacing one
/// copies the array, which its holder then checks.
pub(crate) fn rewrite_array(engine: &mut RewriteEngine<'_>, slot: Slot<'_>) -> Rewritten<Value> {
    let mut array: Edit<'_, Object> = Edit::of(slot);
    let summary = array.open();
    let mut replacements = Vec::new();
    let (mut position, mut changed) = (0, false);
    while let Some(item) = array.draft.item(position) {
        match engine.value(item).apply(|new| replacements.push((position, new))) {
            Ok(item_changed) => changed |= item_changed,
            Err(error) => return Rewritten::Failed(error.leaving(Step::Item(position), &array)),
        }
        position += 1;
    }
    let items = array.as_items().unwrap_or_default();
    if !replacements.is_empty() {
        let mut items = items.to_vec();
        replacements.into_iter().for_each(|(position, new)| items[position] = new);
        return Rewritten::Replaced(Array::from(items).erase());
    }
    let summary = if changed {
        items.iter().fold(Summary::ALWAYS, |all, item| all | item.summary())
    } else {
        summary
    };
    array.draft.set_summary(summary);
    if changed { Rewritten::InPlace } else { Rewritten::Unchanged }
}

pub(crate) fn rewrite_map(engine: &mut RewriteEngine<'_>, slot: Slot<'_>) -> Rewritten<Value> {
    let entries = slot.value().as_entries().unwrap_or_default();
    let mut copy = None;
    for (position, (key, value)) in entries.iter().enumerate() {
        let store = |new: Value| copy.get_or_insert_with(|| entries.to_vec())[position].1 = new;
        if let Err(error) = engine.value(Slot::shared(value)).apply(store) {
            return Rewritten::Failed(error.leaving(Step::Key(key.clone()), slot.value()));
        }
    }
    copy.map_or(Rewritten::Unchanged, |entries| {
        Rewritten::Replaced(MapBody::collect(entries).into_value())
    })
}

pub(super) fn rewrite_once(engine: &mut RewriteEngine<'_>, slot: Slot<'_>) -> Rewritten<Value> {
    let entry = *engine.state.table.front.of(slot.value());
    if slot.value().is_unique() {
        return entry(engine, slot);
    }
    let key = (slot.value().address(), engine.state.context.region);
    if let Some((_, result)) = engine.state.met.get(&key) {
        return result.clone().map_or(Rewritten::Unchanged, Rewritten::Replaced);
    }
    let old = slot.value().clone();
    let outcome = entry(engine, slot);
    match &outcome {
        Rewritten::Replaced(new) => engine.state.met.insert(key, (old, Some(new.clone()))),
        Rewritten::Unchanged => engine.state.met.insert(key, (old, None)),
        _ => None,
    };
    outcome
}
