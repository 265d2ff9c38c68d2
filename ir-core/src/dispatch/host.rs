//! The type-erased `&mut` to the visitor whose hooks a table holds.
//!
//! Erasing it is what lets default descents be compiled once per node type, not once per visitor.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::ptr::NonNull;

use super::engine::{Engine, Mode};

/// `borrow` is some only while a `lend_host` for it is running and nobody else is using it.
///
/// The type test cannot see lifetimes. They agree because a table's hooks are all instantiated for
/// the one type that the table was built for (a layer's table has none), and `Visit` and `Mutate` are invariant in that type.
/// An engine cannot be swapped with another: users see it under a higher-ranked lifetime only.
pub(crate) struct Host {
    borrow: Option<NonNull<()>>,
    type_id: TypeId,
}

impl Host {
    pub(super) fn of<V>() -> Host {
        Host { borrow: None, type_id: typeid::of::<V>() }
    }

    #[inline(always)]
    fn pointer<V>(&self) -> NonNull<V> {
        match self.borrow {
            Some(borrow) if self.type_id == typeid::of::<V>() => borrow.cast(),
            _ => absent(),
        }
    }

    /// The visitor, for a callback that cannot reach the engine.
    #[inline(always)]
    pub(crate) fn get<V>(&mut self) -> &mut V {
        // SAFETY: the loan is running, and `self` stays borrowed for as long as the result.
        unsafe { self.pointer().as_mut() }
    }
}

#[cold]
#[inline(never)]
fn absent() -> ! {
    panic!("a traversal was resumed after a hook panicked")
}

/// Runs a hook with the visitor, which the engine cannot reach until the hook lends it back.
#[inline(always)]
pub(crate) fn with_host<'e, V, M: Mode, R>(
    engine: &mut Engine<'e, M>,
    hook: impl FnOnce(&mut V, &mut Engine<'e, M>) -> R,
) -> R {
    let mut visitor: NonNull<V> = engine.host.pointer();
    engine.host.borrow = None;
    // SAFETY: the loan is running, and taking the pointer out made this its only user.
    let result: R = hook(unsafe { visitor.as_mut() }, engine);
    engine.host.borrow = Some(visitor.cast());
    result
}

/// Lets the engine reach `visitor` during `descend`.
#[inline(always)]
pub(crate) fn lend_host<'e, V, M: Mode, R>(
    engine: &mut Engine<'e, M>,
    visitor: &mut V,
    descend: impl FnOnce(&mut Engine<'e, M>) -> R,
) -> R {
    struct Loan<'a, 'e, M: Mode>(&'a mut Engine<'e, M>);
    impl<M: Mode> Drop for Loan<'_, '_, M> {
        #[inline(always)]
        fn drop(&mut self) {
            self.0.host.borrow = None;
        }
    }
    if engine.host.type_id != typeid::of::<V>() {
        absent();
    }
    engine.host.borrow = Some(NonNull::from_mut(visitor).cast());
    let loan: Loan<'_, 'e, M> = Loan(engine);
    descend(loan.0)
}
