//! A field or an item under copy on write.

use std::fmt;
use std::ops::Deref;

use super::engine::prefetch_ahead;
use super::{Edit, Rewritten, rewrite_slice};
use crate::object::{ArrayBuilder, Place, Pointer, Summary};
use crate::{Array, Field, Handle, Node, Ref, Result, Step};

/// A field or an array item that is being rewritten, from [`Edit::part`].
///
/// It reads like the value, and carries the permission to write in place: pass it to `cx.mutate`,
/// or go further down with `each`, `edit` and `if_present`.
pub struct Part<'a, F> {
    original: Place<'a, F>,
    replacement: Option<F>,
    written: bool,
}

impl<F> Deref for Part<'_, F> {
    type Target = F;

    #[inline(always)]
    fn deref(&self) -> &F {
        self.replacement.as_ref().unwrap_or_else(|| self.original.get())
    }
}

impl<F: fmt::Debug> fmt::Debug for Part<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        F::fmt(self, f)
    }
}

impl<'a, F: Field> Part<'a, F> {
    #[inline(always)]
    pub(super) fn run(
        original: Place<'a, F>,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Rewritten<F> {
        let mut part = Part { original, replacement: None, written: false };
        match (change(&mut part), part.replacement) {
            (Err(error), _) => Rewritten::Failed(error),
            (Ok(()), Some(new)) if !new.same_field(part.original.get()) => Rewritten::Replaced(new),
            _ if part.written => Rewritten::InPlace,
            _ => Rewritten::Unchanged,
        }
    }

    /// Replaces the value.
    #[inline]
    pub fn set(&mut self, value: F) {
        self.replacement = Some(value);
    }

    #[inline(always)]
    pub(super) fn place(&mut self) -> Place<'_, F> {
        match &mut self.replacement {
            Some(replacement) => Place::Exclusive(replacement),
            None => self.original.reborrow(),
        }
    }

    #[inline(always)]
    pub(super) fn absorb(&mut self, outcome: Rewritten<F>) -> Result<bool> {
        self.written |= matches!(outcome, Rewritten::InPlace) && self.replacement.is_none();
        outcome.apply(|value| self.set(value))
    }
}

impl<H: Handle> Part<'_, Array<H>> {
    /// Changes each item in order; `change` is told its position.
    #[inline]
    pub fn each(
        &mut self,
        mut change: impl FnMut(usize, &mut Part<'_, H>) -> Result<()>,
    ) -> Result<()> {
        let outcome = rewrite_items(self.place(), |position, item| {
            Part::run(item, |item| change(position, item))
        });
        self.absorb(outcome).map(drop)
    }
}

impl<F: Field> Part<'_, Vec<F>> {
    /// Changes each item in order; `change` is told its position.
    #[inline]
    pub fn each(
        &mut self,
        mut change: impl FnMut(usize, &mut Part<'_, F>) -> Result<()>,
    ) -> Result<()> {
        let items = self.place().map(|items| &items[..], |items| &mut items[..]);
        let outcome =
            rewrite_slice(items, |position, item| Part::run(item, |item| change(position, item)));
        self.absorb(outcome).map(drop)
    }
}

impl<T: Node> Part<'_, Ref<T>> {
    /// Changes the fields of the node.
    #[inline]
    pub fn edit(&mut self, change: impl FnOnce(&mut Edit<'_, T>) -> Result<()>) -> Result<()> {
        let outcome = Edit::run_hook(self.place().into_slot(), |node| change(node).map(|()| None));
        self.absorb(outcome.and_then(crate::node::fit)).map(drop)
    }
}

impl<F: Field> Part<'_, Option<F>> {
    /// Changes the value, if there is one.
    #[inline]
    pub fn if_present(
        &mut self,
        change: impl FnOnce(&mut Part<'_, F>) -> Result<()>,
    ) -> Result<()> {
        let Some(present) = self.place().into_present() else { return Ok(()) };
        let outcome = Part::run(present, change);
        self.absorb(outcome.and_then(|value| Ok(Some(value)))).map(drop)
    }
}

impl<'a, F> Place<'a, Option<F>> {
    #[inline(always)]
    pub(super) fn into_present(self) -> Option<Place<'a, F>> {
        match self {
            Place::Shared(optional) => optional.as_ref().map(Place::Shared),
            Place::Exclusive(optional) => optional.as_mut().map(Place::Exclusive),
        }
    }
}

#[inline(always)]
pub(super) fn rewrite_items<H: Handle>(
    array: Place<'_, Array<H>>,
    rewrite: impl FnMut(usize, Place<'_, H>) -> Rewritten<H>,
) -> Rewritten<Array<H>> {
    match array {
        Place::Exclusive(array) if array.erased().is_unique() => {
            rewrite_items_in_place(array, rewrite)
        }
        array => rewrite_shared_items(array.get(), rewrite),
    }
}

#[inline(always)]
fn rewrite_items_in_place<H: Handle>(
    array: &mut Array<H>,
    mut rewrite: impl FnMut(usize, Place<'_, H>) -> Rewritten<H>,
) -> Rewritten<Array<H>> {
    let summary = array.erased().summary();
    array.set_summary(Summary::ALL);
    let mut changed = false;
    for position in 0..array.len() {
        prefetch_ahead(array.values(), position);
        let step =
            |item: &mut H| rewrite(position, Place::Exclusive(item)).apply(|new| *item = new);
        match array.write_unique(position, step) {
            Some(Err(error)) => {
                return Rewritten::Failed(error.leaving(Step::Item(position), array.erased()));
            }
            done => changed |= matches!(done, Some(Ok(true))),
        }
    }
    if changed {
        array.refresh_summary();
        return Rewritten::InPlace;
    }
    array.set_summary(summary);
    Rewritten::Unchanged
}

#[inline(always)]
fn rewrite_shared_items<H: Handle>(
    array: &Array<H>,
    mut rewrite: impl FnMut(usize, Place<'_, H>) -> Rewritten<H>,
) -> Rewritten<Array<H>> {
    let mut copy = None;
    for (position, item) in array.iter().enumerate() {
        prefetch_ahead(array.values(), position);
        match (rewrite(position, Place::Shared(item)), &mut copy) {
            (Rewritten::Replaced(new), copy) => {
                copy.get_or_insert_with(
                    #[inline(always)]
                    || {
                        let mut copy = ArrayBuilder::new(array.len());
                        array[..position].iter().for_each(|earlier| copy.push(earlier.clone()));
                        copy
                    },
                )
                .push(new);
            }
            (Rewritten::Failed(error), _) => {
                return Rewritten::Failed(error.leaving(Step::Item(position), array.erased()));
            }
            (_, Some(copy)) => copy.push(item.clone()),
            (_, None) => {}
        }
    }
    copy.map_or(Rewritten::Unchanged, |copy| Rewritten::Replaced(copy.finish()))
}
