//! Frees objects without recursing deeply.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::pointer::{Allocation, FOLLOWING, Header, prefetch};
use super::{ARRAY_INDEX, STR_INDEX, all_types, inline};

/// How many levels are freed by recursion before the rest is queued.
const RECURSION_LIMIT: u32 = 64;

// Neither has a destructor, so both work while the thread's other locals are being dropped.
thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static QUEUE: RefCell<ManuallyDrop<Vec<NonNull<Header>>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

struct Level(u32);

impl Drop for Level {
    fn drop(&mut self) {
        DEPTH.set(self.0);
    }
}

/// # Safety
/// `object` must be live, with no handle left.
pub(super) unsafe fn release(object: NonNull<Header>) {
    prefetch(object, FOLLOWING);
    let level = Level(DEPTH.get());
    DEPTH.set(level.0 + 1);
    // SAFETY: passed on from the caller.
    unsafe {
        if level.0 < RECURSION_LIMIT { destroy(object) } else { release_deep(object, level.0) }
    }
}

/// # Safety
/// As for `release`.
#[cold]
unsafe fn release_deep(object: NonNull<Header>, depth: u32) {
    QUEUE.with_borrow_mut(|queue| queue.push(object));
    if depth == RECURSION_LIMIT {
        drain_queue();
    }
}

fn drain_queue() {
    /// Goes on if a node's destructor panics.
    struct Resume;
    impl Drop for Resume {
        fn drop(&mut self) {
            drain_queue();
        }
    }
    while let Some(next) = QUEUE.with_borrow_mut(|queue| queue.pop()) {
        let resume = Resume;
        // SAFETY: only objects without handles are queued, each once.
        unsafe { destroy(next) };
        std::mem::forget(resume);
    }
    QUEUE.with_borrow_mut(|queue| queue.shrink_to_fit());
}

/// # Safety
/// As for `release`.
#[inline(always)]
unsafe fn destroy(object: NonNull<Header>) {
    // SAFETY: the object is live, and its index says how it was allocated.
    unsafe {
        match object.as_ref().index() {
            ARRAY_INDEX => inline::destroy_array(object),
            STR_INDEX => inline::destroy_str(object),
            index => (all_types()[usize::from(index)].destroy)(object),
        }
    }
}

/// # Safety
/// As for `release`, and the object must have been allocated as an `Allocation<T>`.
pub(super) unsafe fn destroy_node<T>(object: NonNull<Header>) {
    // SAFETY: `Ref::allocate` used the global allocator with this layout.
    drop(unsafe { Box::from_raw(object.cast::<Allocation<T>>().as_ptr()) });
}
