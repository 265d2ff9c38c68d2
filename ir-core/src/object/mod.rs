//! The object model: one thin pointer to a counted, tagged allocation.
//!
//! Apart from `dispatch::host`, all of the crate's `unsafe` is here. It rests on three invariants,
//! none of which a trait implementation outside this module can break:
//!
//! 1. A type index belongs to one [`Class<T>`], and an object with that index holds a `T`.
//! 2. A node in the heap starts with its parent, and a stored handle is exactly one pointer. Both
//!    are checked whenever a value is stored or written to; for honest types the checks fold away.
//! 3. An object is written only through an exclusive borrow of its only handle.
#![allow(unsafe_code)]

mod cast;
mod class;
mod free;
mod hierarchy;
mod inline;
mod per_type;
mod pointer;
mod slot;

pub use cast::{Extends, Handle, Pointer, Subtype};
pub(crate) use cast::{Invariant, cast_ref, confirm_handle};
pub use class::{Class, NodeType};
pub use hierarchy::Registration;
pub(crate) use hierarchy::{ARRAY_INDEX, STR_INDEX, all_types};
pub(crate) use inline::ArrayBuilder;
pub use inline::{Array, Str};
pub(crate) use per_type::PerType;
pub use pointer::{Ref, Value};
pub use slot::Place;
pub(crate) use slot::{Draft, Slot};
