//! The counted pointer.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering, fence};

use super::cast::{Extends, abort_unless};
use super::{NodeType, Object, Place, Summary, all_types, free, is_root};
use crate::node::Node;

/// A count this high never changes again, so its object is never freed and sees no count traffic.
/// A count that overflows ends up here too.
const IMMORTAL: u32 = 1 << 31;

/// Readers and rewrites make a program from its first statement to its last, so what lies this many
/// bytes after an object is mostly needed soon after it. The processor does not see that by itself,
/// since a parent is met before its children and lies after them.
pub(super) const FOLLOWING: usize = 3 << 10;

/// Asks the processor to start loading what lies `offset` bytes after `object`, if anything does.
#[inline(always)]
pub(super) fn prefetch(object: NonNull<Header>, offset: usize) {
    let address = object.as_ptr().cast::<i8>().wrapping_add(offset);
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: SSE is enabled, and a prefetch of any address has no effect that a program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address);
    }
    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse")))]
    let _ = address;
}

#[repr(C)]
pub(super) struct Header {
    count: AtomicU32,
    /// The length of an array or string. In a node, the offset of its mirror, or 0 if it has none.
    pub(super) len: u32,
    /// The type index in the low 16 bits, and the subtree's summary above it.
    tag: u64,
}

impl Header {
    #[inline(always)]
    pub(super) const fn new(index: u16, summary: Summary, len: u32) -> Header {
        Header { count: AtomicU32::new(1), len, tag: summary.bits() | index as u64 }
    }

    pub(super) const fn immortal(index: u16) -> Header {
        let tag = Summary::ALWAYS.bits() | index as u64;
        Header { count: AtomicU32::new(IMMORTAL + IMMORTAL / 2), len: 0, tag }
    }

    #[inline(always)]
    pub(super) fn index(&self) -> u16 {
        self.tag as u16
    }
}

#[repr(C)]
pub(super) struct Allocation<T> {
    header: Header,
    node: T,
}

/// A node with fields that are plain Rust data, and the place for their packed forms. The mirror lies
/// outside the node, so no borrow of the node covers it, and a copy of the node has an empty one.
#[repr(C)]
pub(super) struct Mirrored<T> {
    node: T,
    mirror: OnceLock<Value>,
}

/// A shared, immutable handle to a node of type `T` or one of its subtypes.
///
/// It dereferences to the node's fields, inherited ones included. `==` and `Hash` go by identity
/// (by value for strings and scalars); see [`structural_equal`](crate::structural_equal).
#[repr(transparent)]
pub struct Ref<T> {
    header: NonNull<Header>,
    node: PhantomData<fn(T) -> T>,
}

/// Any value that can appear in IR: a node, an array, a map, a string, a scalar or none.
pub type Value = Ref<Object>;

// SAFETY: every payload is `Send + Sync` (`allocate` demands it), and the count is atomic.
unsafe impl<T> Send for Ref<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Ref<T> {}

impl<T> Ref<T> {
    /// # Safety
    /// `header` must start a live object that holds a `T`, and the caller gives up one count.
    #[inline(always)]
    pub(super) const unsafe fn from_raw(header: NonNull<Header>) -> Ref<T> {
        Ref { header, node: PhantomData }
    }

    #[inline(always)]
    pub(super) fn raw(&self) -> NonNull<Header> {
        self.header
    }

    #[inline(always)]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: this handle keeps the object alive.
        unsafe { self.header.as_ref() }
    }

    #[inline(always)]
    pub(super) fn payload<P>(&self) -> *mut P {
        // SAFETY: one past the header is inside the allocation or at its end.
        unsafe { self.header.add(1).as_ptr().cast() }
    }

    #[inline(always)]
    pub(crate) fn type_index(&self) -> usize {
        usize::from(self.header().index())
    }

    #[inline(always)]
    pub(crate) fn summary(&self) -> Summary {
        Summary::from_tag(self.header().tag)
    }

    /// Whether the subtree may hold any of the kinds in `wanted`.
    #[inline(always)]
    pub(crate) fn may_hold(&self, wanted: Summary) -> bool {
        self.header().tag & wanted.bits() != 0
    }

    /// Asks the processor to start loading the header.
    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        prefetch(self.header, 0);
    }

    /// A hint for a recursion that is written by hand: call it at each node, and a program too large
    /// for the caches is gone through about twice as fast. Traversals do so already.
    #[inline(always)]
    pub fn prefetch_following(this: &Self) {
        prefetch(this.header, FOLLOWING);
    }

    /// Does nothing to a shared object.
    #[inline(always)]
    pub(crate) fn set_summary(&mut self, summary: Summary) {
        if self.is_unique() {
            let tag = summary.bits() | u64::from(self.header().index());
            // SAFETY: this is the only handle, and it is borrowed exclusively.
            unsafe { (*self.header.as_ptr()).tag = tag };
        }
    }

    /// Whether this is the only handle to the object.
    #[inline(always)]
    pub fn is_unique(&self) -> bool {
        self.header().count.load(Ordering::Acquire) == 1
    }

    pub(crate) fn is_immortal(&self) -> bool {
        self.header().count.load(Ordering::Relaxed) >= IMMORTAL
    }

    pub(crate) fn make_immortal(&mut self) {
        self.header().count.store(IMMORTAL + IMMORTAL / 2, Ordering::Relaxed);
    }

    /// The bytes that this object takes, without the objects that it refers to, a large map's index
    /// or the allocator's overhead.
    pub fn shallow_size(&self) -> usize {
        let this: &Value = self.as_value();
        let contents = (this.as_items().map(size_of_val))
            .or_else(|| this.as_str().map(str::len))
            .unwrap_or(this.node_type().operations.size);
        size_of::<Header>() + contents + this.as_entries().map_or(0, size_of_val)
    }

    /// A number that no other live object has, for tables keyed by identity.
    #[inline(always)]
    pub fn address(&self) -> usize {
        self.header.addr().get()
    }

    /// Whether both handles point at one object.
    #[inline(always)]
    pub fn same_as<U>(&self, other: &Ref<U>) -> bool {
        self.header == other.header
    }

    /// The object's exact type.
    #[inline]
    pub fn node_type(&self) -> &'static NodeType {
        all_types()[self.type_index()]
    }

    /// This handle as a dynamic value.
    #[inline(always)]
    pub fn as_value(&self) -> &Value {
        // SAFETY: `Ref` is transparent, and every object holds the empty `Object`.
        unsafe { &*ptr::from_ref(self).cast::<Value>() }
    }

    /// This handle as a dynamic value.
    #[inline(always)]
    pub fn into_value(self) -> Value {
        // SAFETY: every object holds the empty `Object`; the count moves over.
        unsafe { Ref::from_raw(ManuallyDrop::new(self).header) }
    }

    /// Whether the object is a `U` or a subtype of it.
    #[inline(always)]
    pub fn is<U: Node>(&self) -> bool {
        let (node_type, index): (&NodeType, u16) = (U::class().node_type(), self.header().index());
        is_root::<U>() || if U::OPEN { node_type.covers(index) } else { node_type.has_index(index) }
    }

    /// This handle as a `U`, if the object is one.
    #[inline(always)]
    pub fn downcast_ref<U: Node>(&self) -> Option<&Ref<U>> {
        // SAFETY: the index is that of `U` or of a subtype, which starts with a `U`.
        self.is::<U>().then(|| unsafe { &*ptr::from_ref(self).cast::<Ref<U>>() })
    }

    /// This handle as a `U`, or itself back if the object is something else.
    #[inline(always)]
    pub fn downcast<U: Node>(self) -> Result<Ref<U>, Ref<T>> {
        if !self.is::<U>() {
            return Err(self);
        }
        // SAFETY: as in `downcast_ref`; the count moves over.
        Ok(unsafe { Ref::from_raw(ManuallyDrop::new(self).header) })
    }
}

impl<T: Node> Ref<T> {
    /// Moves `node` to the heap as it is: nothing is checked or interned.
    #[inline(always)]
    pub(crate) fn allocate(node: T, summary: Summary) -> Ref<T>
    where
        T: Send + Sync + 'static,
    {
        const { assert!(align_of::<T>() <= size_of::<Header>(), "a node's alignment is at most 16") };
        let index = T::class().node_type().index();
        let (layout, mirror) = const {
            if T::MIRRORED {
                let offset = size_of::<Header>() + std::mem::offset_of!(Mirrored<T>, mirror);
                assert!(offset <= u32::MAX as usize, "a node is smaller than 4 GiB");
                (Layout::new::<Allocation<Mirrored<T>>>(), offset)
            } else {
                (Layout::new::<Allocation<T>>(), 0)
            }
        };
        // SAFETY: the layout holds a header, so it is not empty.
        let memory: *mut Allocation<T> = unsafe { alloc::alloc(layout) }.cast();
        let Some(memory) = NonNull::new(memory) else { alloc::handle_alloc_error(layout) };
        // SAFETY: the memory is fresh and fits; the alignment bound puts `node` right after the
        // header, and the mirror at its offset; the index is that of a `Class<T>`. The parents are
        // confirmed before any use.
        unsafe {
            let header = Header::new(index, summary, mirror as u32);
            memory.write(Allocation { header, node });
            if T::MIRRORED {
                memory.byte_add(mirror).cast::<OnceLock<Value>>().write(OnceLock::new());
            }
            confirm_parents(&mut (*memory.as_ptr()).node);
            Ref::from_raw(memory.cast())
        }
    }

    #[inline(always)]
    fn mirror_place(&self) -> Option<NonNull<OnceLock<Value>>> {
        // Only a handle of the root type can point at an array or a string, whose `len` is a length.
        let may_have_one = (T::MIRRORED || T::OPEN) && !is_root::<T>();
        let offset = if may_have_one { self.header().len as usize } else { 0 };
        // SAFETY: the object is a node, so `allocate` has put a mirror at this offset.
        (offset != 0).then(|| unsafe { self.header.byte_add(offset).cast() })
    }

    /// Where the node keeps the packed forms of its fields, if it has any that need packing.
    #[inline(always)]
    pub(crate) fn mirror(&self) -> Option<&OnceLock<Value>> {
        // SAFETY: only `lend` writes to a mirror directly, and it borrows the only handle exclusively.
        self.mirror_place().map(|mirror| unsafe { mirror.as_ref() })
    }

    /// Lends the node: for writing if `exclusive` and this is its only handle. The summary is the
    /// caller's concern.
    #[inline(always)]
    pub(super) fn lend<R>(&mut self, exclusive: bool, borrow: impl FnOnce(Place<'_, T>) -> R) -> R {
        struct Confirm<T: Node>(Option<*mut T>);
        impl<T: Node> Drop for Confirm<T> {
            #[inline(always)]
            fn drop(&mut self) {
                if let Some(node) = self.0 {
                    // SAFETY: as below; the loan has ended.
                    confirm_parents(unsafe { &mut *node });
                }
            }
        }
        let writable = Confirm((exclusive && self.is_unique()).then(|| self.payload()));
        if writable.0.is_some()
            && let Some(mut mirror) = self.mirror_place()
        {
            // The mirror would be out of date, and its handles keep the children from being unique.
            // SAFETY: the only handle is borrowed exclusively, so nothing borrows from the mirror.
            unsafe { mirror.as_mut() }.take();
        }
        borrow(match writable.0 {
            // SAFETY: the only handle is borrowed exclusively, and the object starts with a `T` that
            // its real type lends out mutably too. `Confirm` restores invariant 2, also on a panic.
            Some(node) => Place::Exclusive(unsafe { &mut *node }),
            None => Place::Shared(&**self),
        })
    }

    /// This handle as one to an ancestor type. It costs nothing.
    #[inline(always)]
    pub fn upcast<U: Node>(self) -> Ref<U>
    where
        T: Extends<U>,
    {
        let _proof = T::PROOF;
        // SAFETY: the proof exists only for a chain of parents, each at offset 0.
        unsafe { Ref::from_raw(ManuallyDrop::new(self).header) }
    }

    /// This handle as one to an ancestor type. It costs nothing.
    #[inline(always)]
    pub fn upcast_ref<U: Node>(&self) -> &Ref<U>
    where
        T: Extends<U>,
    {
        let _proof = T::PROOF;
        // SAFETY: as in `upcast`, and `Ref` is transparent.
        unsafe { &*ptr::from_ref(self).cast::<Ref<U>>() }
    }
}

/// Shows that `node` starts with each of its ancestors. Each accessor is asked once, as it might
/// answer differently the next time; the readers come last, as a writer might move what they showed.
#[inline(always)]
fn confirm_parents<T: Node>(node: &mut T) {
    #[inline(always)]
    fn writable<T: Node>(node: &mut T) -> bool {
        const { assert!(size_of::<T::Parent>() <= size_of::<T>(), "a node holds its parent") };
        is_root::<T::Parent>() || {
            let (start, parent): (*const T, &mut T::Parent) = (node, node.parent_mut());
            ptr::addr_eq(start, parent) && writable(parent)
        }
    }
    #[inline(always)]
    fn readable<T: Node>(node: &T) -> bool {
        is_root::<T::Parent>() || {
            let parent: &T::Parent = node.parent();
            ptr::addr_eq(node, parent) && readable(parent)
        }
    }
    abort_unless(|| writable(node) && readable(node));
}

impl<T: Node> Deref for Ref<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the object starts with a `T`, and nothing writes while a handle is borrowed.
        unsafe { &*self.payload::<T>() }
    }
}

impl<T> Clone for Ref<T> {
    #[inline(always)]
    fn clone(&self) -> Ref<T> {
        let count: &AtomicU32 = &self.header().count;
        if count.load(Ordering::Relaxed) < IMMORTAL
            && count.fetch_add(1, Ordering::Relaxed) >= IMMORTAL - 1
        {
            // Far from both ends, so that racing updates cannot bring it back.
            count.store(IMMORTAL + IMMORTAL / 2, Ordering::Relaxed);
        }
        Ref { header: self.header, node: PhantomData }
    }
}

impl<T> Drop for Ref<T> {
    #[inline(always)]
    fn drop(&mut self) {
        let count: &AtomicU32 = &self.header().count;
        let seen = count.load(Ordering::Acquire);
        // The only owner needs no atomic update: nobody else can be looking.
        if seen == 1 || (seen < IMMORTAL && count.fetch_sub(1, Ordering::Release) == 1) {
            fence(Ordering::Acquire);
            // SAFETY: that was the last count.
            unsafe { free::release(self.header) };
        }
    }
}
