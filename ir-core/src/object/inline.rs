//! Arrays and strings, whose contents follow the header in one allocation.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::slice;

use super::pointer::Header;
use super::{ARRAY_INDEX, Handle, Pointer, Ref, STR_INDEX, Summary, Value, confirm_handle};

static EMPTY_ARRAY: Header = Header::immortal(ARRAY_INDEX);

/// An immutable, shared sequence of handles. It dereferences to a slice.
// Each item is a valid `H::Repr`, and if there is one, `confirm_handle::<H>` has passed.
#[repr(transparent)]
pub struct Array<H>(Value, PhantomData<fn(H) -> H>);

/// An immutable, shared string. It dereferences to `str`.
#[derive(Clone)]
#[repr(transparent)]
pub struct Str(Value);

#[inline(always)]
fn layout_of<T>(len: usize) -> Layout {
    let items = Layout::array::<T>(len).expect("the items are in memory already");
    Layout::new::<Header>().extend(items).expect("the items are in memory already").0
}

/// Memory for a header and `len` items, with only the header written.
#[inline]
fn allocate<T>(index: u16, len: usize) -> NonNull<Header> {
    let short_len = u32::try_from(len).expect("arrays and strings hold under 2^32 items");
    let layout = layout_of::<T>(len);
    // SAFETY: the layout holds a header, so it is not empty.
    let memory: *mut Header = unsafe { alloc::alloc(layout) }.cast();
    let Some(memory) = NonNull::new(memory) else { alloc::handle_alloc_error(layout) };
    // SAFETY: the memory is fresh and fits a header.
    unsafe { memory.write(Header::new(index, Summary::ALWAYS, short_len)) };
    memory
}

/// # Safety
/// `object` must be a live array with no handle left.
pub(super) unsafe fn destroy_array(object: NonNull<Header>) {
    // SAFETY: the array is live.
    drop(Items { object, written: unsafe { object.as_ref() }.len as usize });
}

/// Owns the memory of an array from `allocate::<Value>`, and its first `written` items.
struct Items {
    object: NonNull<Header>,
    written: usize,
}

impl Drop for Items {
    #[inline(always)]
    fn drop(&mut self) {
        struct Memory(NonNull<Header>);
        impl Drop for Memory {
            #[inline(always)]
            fn drop(&mut self) {
                // SAFETY: the header has the length that the memory was allocated for.
                unsafe {
                    let layout = layout_of::<Value>(self.0.as_ref().len as usize);
                    alloc::dealloc(self.0.cast().as_ptr(), layout);
                }
            }
        }
        let _memory = Memory(self.object);
        // SAFETY: that many values follow the header, and this owns them.
        unsafe {
            let first: *mut Value = self.object.add(1).cast().as_ptr();
            ptr::drop_in_place(ptr::slice_from_raw_parts_mut(first, self.written));
        }
    }
}

/// # Safety
/// `object` must be a live string with no handle left.
pub(super) unsafe fn destroy_str(object: NonNull<Header>) {
    // SAFETY: the memory is from `allocate::<u8>`.
    unsafe {
        alloc::dealloc(object.cast().as_ptr(), layout_of::<u8>(object.as_ref().len as usize))
    };
}

impl Value {
    /// The items, if this is an array.
    #[inline(always)]
    pub fn as_items(&self) -> Option<&[Value]> {
        // SAFETY: an array's header is followed by `len` values.
        (self.header().index() == ARRAY_INDEX)
            .then(|| unsafe { slice::from_raw_parts(self.payload(), self.header().len as usize) })
    }

    /// The text, if this is a string.
    #[inline(always)]
    pub fn as_str(&self) -> Option<&str> {
        Str::checked_ref(self).map(|text| &**text)
    }
}

impl<H: Handle> Array<H> {
    /// The empty array, which needs no allocation.
    pub const fn new() -> Array<H> {
        // SAFETY: the static is an immortal array without items, which nothing writes to.
        Array(unsafe { Ref::from_raw(NonNull::from_ref(&EMPTY_ARRAY)) }, PhantomData)
    }

    #[inline]
    pub(crate) fn from_fn(len: usize, mut item: impl FnMut(usize) -> H) -> Array<H> {
        if len == 0 {
            return Array::new();
        }
        let mut array = ArrayBuilder::new(len);
        (0..len).for_each(|position| array.push(item(position)));
        array.finish()
    }

    /// The items as dynamic values.
    #[inline(always)]
    pub(crate) fn values(&self) -> &[Value] {
        // SAFETY: an array's header is followed by `len` values.
        unsafe { slice::from_raw_parts(self.0.payload(), self.0.header().len as usize) }
    }

    #[inline(always)]
    pub(crate) fn set_summary(&mut self, summary: Summary) {
        self.0.set_summary(summary);
    }

    /// Appends `item` without copying the others if this is the array's only handle, and otherwise
    /// gives it back.
    pub(crate) fn push_unique(&mut self, mut item: H) -> Result<(), H> {
        if !self.0.is_unique() {
            return Err(item);
        }
        confirm_handle(&mut item);
        let (value, len) = (item.into_repr().erase(), self.len());
        self.set_summary(self.0.summary() | value.summary());
        // SAFETY: this is the only handle, and the new place is filled at once with a valid item.
        unsafe {
            self.resize(len + 1);
            self.0.payload::<Value>().add(len).write(value);
        }
        Ok(())
    }

    /// Drops the last item without copying the others, if there is one and this is the array's only
    /// handle. It tells whether it did.
    pub(crate) fn shorten_unique(&mut self) -> bool {
        let Some(last) = self.len().checked_sub(1).filter(|_| self.0.is_unique()) else {
            return false;
        };
        // SAFETY: this is the only handle, and the item is moved out before its place goes.
        let _item = unsafe {
            let item = self.0.payload::<Value>().add(last).read();
            self.resize(last);
            item
        };
        true
    }

    /// # Safety
    /// This must be the only handle. The caller has moved out the items from `len` on, or writes the
    /// new ones before anything else happens. A panic comes before any change.
    unsafe fn resize(&mut self, len: usize) {
        let short_len = u32::try_from(len).expect("arrays and strings hold under 2^32 items");
        let (old, new) = (layout_of::<Value>(self.len()), layout_of::<Value>(len));
        // SAFETY: an array with one handle is from `allocate::<Value>`, with the layout `old`. The
        // handle is overwritten without being dropped, so its count moves to the new memory.
        unsafe {
            let memory = alloc::realloc(self.0.raw().cast().as_ptr(), old, new.size());
            let Some(object) = NonNull::new(memory.cast::<Header>()) else { std::process::abort() };
            (*object.as_ptr()).len = short_len;
            ptr::write(&raw mut self.0, Ref::from_raw(object));
        }
    }

    /// Lends an item for writing if this is the array's only handle. The summary is the caller's
    /// concern.
    #[inline(always)]
    pub(crate) fn write_unique<R>(
        &mut self,
        position: usize,
        write: impl FnOnce(&mut H) -> R,
    ) -> Option<R> {
        struct Confirm<'a, H: Handle>(&'a mut H);
        impl<H: Handle> Drop for Confirm<'_, H> {
            #[inline(always)]
            fn drop(&mut self) {
                confirm_handle(self.0);
            }
        }
        if !self.0.is_unique() || position >= self.len() {
            return None;
        }
        // SAFETY: the only handle is borrowed exclusively, and the item is a valid `H`. `Confirm`
        // shows that it is a valid `H::Repr` afterwards, on a panic as well.
        let item = Confirm(unsafe { &mut *self.0.payload::<H>().add(position) });
        Some(write(item.0))
    }
}

/// An array of a known length, while its items are being written.
pub(crate) struct ArrayBuilder<H> {
    items: Items,
    len: usize,
    summary: Summary,
    item: PhantomData<H>,
}

impl<H: Handle> ArrayBuilder<H> {
    #[inline(always)]
    pub(crate) fn new(len: usize) -> Self {
        let items = Items { object: allocate::<Value>(ARRAY_INDEX, len), written: 0 };
        ArrayBuilder { items, len, summary: Summary::ALWAYS, item: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, mut item: H) {
        assert!(self.items.written < self.len, "the array is full");
        confirm_handle(&mut item);
        let value = item.into_repr().erase();
        self.summary |= value.summary();
        // SAFETY: the allocation has room for `len` values after the header.
        unsafe { self.items.object.add(1).cast::<Value>().add(self.items.written).write(value) };
        self.items.written += 1;
    }

    #[inline(always)]
    pub(crate) fn finish(self) -> Array<H> {
        assert!(self.items.written == self.len, "the array is not full");
        // SAFETY: the array is complete, and this is its one count.
        let mut array: Value = unsafe { Ref::from_raw(ManuallyDrop::new(self.items).object) };
        array.set_summary(self.summary);
        Array(array, PhantomData)
    }
}

impl<H: Handle> Deref for Array<H> {
    type Target = [H];

    #[inline(always)]
    fn deref(&self) -> &[H] {
        // An empty array has had no item to confirm, and its slice must be aligned all the same.
        const { assert!(size_of::<H>() == size_of::<Value>(), "a handle is one pointer") };
        let values: &[Value] = self.values();
        // SAFETY: by the type's invariant each item is a valid `H`, which is one pointer.
        unsafe { slice::from_raw_parts(values.as_ptr().cast::<H>(), values.len()) }
    }
}

impl<H> Clone for Array<H> {
    #[inline(always)]
    fn clone(&self) -> Array<H> {
        Array(self.0.clone(), PhantomData)
    }
}

impl Str {
    /// A copy of `text`.
    ///
    /// # Panics
    /// If `text` is 4 GiB or longer.
    pub fn new(text: &str) -> Str {
        let object = allocate::<u8>(STR_INDEX, text.len());
        // SAFETY: the allocation has room for the bytes; with them it is a complete string.
        unsafe {
            ptr::copy_nonoverlapping(text.as_ptr(), object.add(1).cast().as_ptr(), text.len());
            Str(Ref::from_raw(object))
        }
    }
}

impl Deref for Str {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        // SAFETY: a string's header is followed by `len` bytes that were copied from a `str`.
        unsafe {
            str::from_utf8_unchecked(slice::from_raw_parts(
                self.0.payload(),
                self.0.header().len as usize,
            ))
        }
    }
}
