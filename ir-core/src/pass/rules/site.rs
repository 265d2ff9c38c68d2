//! Builds the result of a rule. The macro wraps each of its parts in a call of one of these methods.
#![allow(missing_docs, reason = "only generated code names these items")]

use super::Run;
use super::dispatch::defines;
use crate::compare::equal_nearby;
use crate::matching::Named;
use crate::node::{FieldSink, fit};
use crate::object::{Draft, Place, Pointer, Summary};
use crate::reflect::{FieldMeta, Roles};
use crate::text::location::location_of;
use crate::traverse::{RewriteEngine, Target};
use crate::{Field, Handle, IntoField, Node, NodeType, Ref, Result, Value, ValueRef, with_stack};

/// What a result is, as [`Run::fire`] takes it.
type Outcome = Result<Option<(Value, bool)>>;

/// The place at which a rule fires.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub(super) run: &'a Run,
    /// The node that is replaced.
    pub(super) node: &'a Value,
}

impl Site<'_> {
    /// Gives a node that the rule has just made the location of the node that is replaced.
    #[inline(always)]
    pub(super) fn located<T: Node>(self, mut new: Ref<T>) -> Ref<T> {
        let position = Roles::of(self.node).location;
        let view_at = self.node.node_type().operations.view_at;
        if let Some(location) = position.and_then(|position| view_at(self.node, position))
            && let Some(mut draft) = Draft::<T>::new(new.writable_slot())
        {
            draft.lend(|place| {
                if let Place::Exclusive(node) = place {
                    node.set_location(location.to_value());
                }
            });
        }
        new
    }

    /// The node of the type `N` that `build` makes, with its arguments.
    #[inline(always)]
    pub fn within<N: Named, R>(self, build: impl FnOnce() -> Result<R>) -> Result<R> {
        self.inside(NodeType::of::<N::Node>(), build)
    }

    #[inline(always)]
    fn inside<R>(self, node_type: &NodeType, work: impl FnOnce() -> R) -> R {
        let run = self.run;
        let is_blind = run.is_blind.get();
        if run.looks_through && defines(node_type) {
            run.is_blind.set(true);
            run.needs_round.set(true);
        }
        let result = work();
        run.is_blind.set(is_blind);
        result
    }

    /// A new node inside the result.
    #[inline(always)]
    pub fn inner<T: Node, F: Field>(self, new: Ref<T>) -> Result<F>
    where
        Ref<T>: IntoField<F>,
    {
        fit(self.settled(self.located(new).into_value())?)
    }

    #[inline]
    pub(super) fn settled(self, mut new: Value) -> Result<Value> {
        if !self.run.stretches.of(&new).is_empty() {
            with_stack(|| self.run.settle(&new)).apply(|settled| new = settled)?;
        }
        Ok(new)
    }

    /// A new node as the whole result.
    #[inline(always)]
    pub fn outer<T: Node, H: Handle>(self, new: Ref<T>) -> Outcome
    where
        Ref<T>: IntoField<H>,
    {
        let new = self.located(new);
        let may_be_equal = self.node.downcast_ref::<T>().is_some_and(|old| {
            T::EQUAL_WITH.is_some() || T::each_compared(old, &new, &mut PlainDifference).is_ok()
        });
        if may_be_equal && equal_nearby(self.node, new.as_value()) {
            return Ok(None);
        }
        Ok(Some((fit::<H>(new.into_value())?.into_repr().erase(), false)))
    }

    /// A part of the matched node as the whole result.
    #[inline(always)]
    pub fn part<H: Handle>(self, part: H) -> Outcome {
        Ok(Some((part.into_repr().erase(), true)))
    }

    /// A part of the matched node that the result holds already.
    #[inline(always)]
    pub fn again<F: Field>(self, part: F) -> F {
        self.run.note_copy(part.summarize());
        part
    }

    /// What Rust code has computed for a field. Nothing is known of the nodes in it.
    #[inline(always)]
    pub fn computed<F: Field>(self, mut value: F) -> Result<F> {
        if F::HOLDS_NODES {
            value = fit(self.relocated(value.to_value(), value)?)?;
            self.revisit(|engine| (&mut value).rewrite(engine))?;
        }
        Ok(value)
    }

    /// What Rust code has computed as the whole result.
    #[inline(never)]
    pub fn whole<H: Handle>(self, value: H) -> Outcome {
        let mut new = self.relocated(value.to_value(), value)?;
        if new.same_as(self.node) {
            return Ok(None);
        }
        // The rules for the node itself are tried by the caller, which watches for cycles.
        let node_type = new.node_type();
        let children =
            self.inside(node_type, || self.revisit(|it| Ok(it.descend(new.writable_slot()))));
        children?.apply(|copy| new = copy)?;
        Ok((!equal_nearby(self.node, &new)).then_some((new, false)))
    }

    fn revisit<R>(self, work: impl FnOnce(&mut RewriteEngine<'_>) -> Result<R>) -> Result<R> {
        let run = self.run;
        let outer = (run.is_revisiting.replace(true), run.earns.replace(0), run.awaited.replace(0));
        let definitions = run.values.borrow().count();
        let result = run.traverse(work);
        run.needs_round.update(|needs| needs || run.values.borrow().count() != definitions);
        run.is_revisiting.set(outer.0);
        run.earns.set(outer.1);
        run.awaited.set(outer.2);
        result
    }

    /// `value` with a location for each node that only it holds. `typed` is another handle to it.
    fn relocated(self, value: Value, typed: impl Field) -> Result<Value> {
        drop(typed);
        self.run.note_copy(value.summary());
        match location_of(self.node) {
            Some(location) => with_location(&value, &location),
            None => Ok(value),
        }
    }
}

/// The matched node still holds its parts, so a node with one owner is new.
fn with_location(value: &Value, location: &Value) -> Result<Value> {
    let roles = Roles::of(value);
    if !value.is_unique() || roles.is_variable {
        return Ok(value.clone());
    }
    let new = with_stack(|| {
        value.map_parts(|field, part| {
            if field.is_some_and(|field| field.is_ignored()) {
                Ok(part.clone())
            } else {
                with_location(part, location)
            }
        })
    })?;
    let new = new.unwrap_or_else(|| value.clone());
    let position = roles.location.filter(|at| roles.fields[*at].info.accepts(location));
    match position.filter(|_| location_of(&new).is_none()) {
        Some(position) => new.with_changes(&[(position, location.clone())]),
        None => Ok(new),
    }
}

impl Run {
    /// Notes that a result may hold a second copy of a subtree with this summary.
    #[inline(always)]
    pub(super) fn note_copy(&self, summary: Summary) {
        if summary.meets(self.dispatch.defining) && summary.meets(Summary::IDENTITY) {
            self.has_copied.set(true);
        }
    }
}

/// Stops at two fields that differ at first sight, as those of most results do.
struct PlainDifference;

impl FieldSink<'_> for PlainDifference {
    type Stop = ();

    #[inline(always)]
    fn field<F: Field>(&mut self, meta: FieldMeta, old: &F, new: &F) -> Result<(), ()> {
        match (old.view(), new.view()) {
            _ if meta.ignored => Ok(()),
            (ValueRef::Object(old), ValueRef::Object(new))
                if old.type_index() != new.type_index() =>
            {
                Err(())
            }
            (ValueRef::Int(old), ValueRef::Int(new)) if old != new => Err(()),
            _ => Ok(()),
        }
    }
}
