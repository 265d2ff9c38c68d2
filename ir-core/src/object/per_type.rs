//! Tables with one entry for each type.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::{NodeType, Ref, all_types};

/// One `E` for each type, for ever; not nameable outside this crate. Finding a value's entry needs no bounds check.
pub struct PerType<E: 'static>(NonNull<E>, PhantomData<&'static [E]>);

// SAFETY: it is a `&'static [E]` whose length is left out.
unsafe impl<E: Sync> Send for PerType<E> {}
// SAFETY: as for `Send`.
unsafe impl<E: Sync> Sync for PerType<E> {}

impl<E> PerType<E> {
    pub(crate) fn new(mut entry: impl FnMut(&'static NodeType) -> E) -> PerType<E> {
        let entries: &'static [E] = Vec::leak(all_types().iter().map(|ty| entry(ty)).collect());
        PerType(NonNull::from_ref(entries).cast(), PhantomData)
    }

    /// The entry for the exact type of `value`.
    #[inline(always)]
    pub(crate) fn of<T>(self, value: &Ref<T>) -> &'static E {
        // SAFETY: the types are numbered once, each object's index is one of those numbers, and
        // there is an entry for each.
        unsafe { self.0.add(value.type_index()).as_ref() }
    }

    pub(crate) fn as_slice(self) -> &'static [E] {
        // SAFETY: this is the slice that `new` leaked.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr(), all_types().len()) }
    }
}

impl<E> Clone for PerType<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for PerType<E> {}
