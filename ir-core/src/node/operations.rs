//! The functions that are compiled once for each type.

use std::convert::Infallible;
use std::sync::OnceLock;

use crate::compare::{EqualFn, HashFn, equal_nodes, hash_node};
use crate::node::{FieldSink, Node};
use crate::object::{Draft, Place, Pointer, Summary};
use crate::reflect::{Arguments, FieldMeta, Rejected};
use crate::traverse::{RewriteFn, VisitFn, rewrite_entry, visit_entry};
use crate::{Array, Error, Field, Ref, Result, Value, ValueRef};

/// Each takes values of its exact type only.
#[derive(Clone, Copy)]
pub(crate) struct Operations {
    /// The size of the fields.
    pub(crate) size: usize,
    pub(crate) build: fn(&mut Arguments<'_>) -> Result<Value, Rejected>,
    pub(crate) views: for<'a> fn(&'a Value, &mut Vec<ValueRef<'a>>),
    /// The field at a position, if there is one.
    pub(crate) view_at: for<'a> fn(&'a Value, usize) -> Option<ValueRef<'a>>,
    /// Gives a node with one owner this location, in place.
    pub(crate) set_location: fn(&mut Value, Value),
    /// For a type with plain data in it, the test that the data would read back from a file.
    pub(crate) check_saved: Option<fn(&Value) -> Result<()>>,
    pub(crate) check: fn(&Value) -> Result<()>,
    /// For a type that declares `infer`, a copy on which that has run.
    pub(crate) infer: Option<fn(&Value) -> Result<Value>>,
    /// A copy with one owner, whose summary says everything.
    pub(crate) copy: fn(&Value) -> Value,
    pub(crate) summarize: fn(&Value) -> Summary,
    /// For an interned type, the canonical object with the same fields.
    pub(crate) intern: Option<fn(&Value) -> Value>,
    pub(crate) equal: EqualFn,
    pub(crate) hash: HashFn,
    pub(crate) visit: VisitFn,
    pub(crate) has_own_visit: bool,
    pub(crate) native_visit: VisitFn,
    pub(crate) rewrite: RewriteFn,
    pub(crate) native_rewrite: RewriteFn,
}

impl Operations {
    pub(crate) const fn of<T: Node>() -> Operations {
        let visit = visit_entry::<T, false>;
        let rewrite = rewrite_entry::<T, false>;
        Operations {
            size: size_of::<T>() + if T::MIRRORED { size_of::<OnceLock<Value>>() } else { 0 },
            build: |arguments| Ok(Ref::new(T::build(arguments)?).into_value()),
            views: |value, views| {
                let node = value.expect_node::<T>();
                let first = views.len();
                let Ok(()) = node.each_field(node, views);
                if T::MIRRORED {
                    for (position, view) in views[first..].iter_mut().enumerate() {
                        *view = reflected(node, position, *view);
                    }
                }
            },
            view_at: |value, position| {
                let node = value.expect_node::<T>();
                let view = node.each_field(node, &mut FieldAt(position)).err()?;
                Some(if T::MIRRORED { reflected(node, position, view) } else { view })
            },
            set_location: |value, location| {
                if let Some(mut draft) = Draft::<T>::new(value.writable_slot()) {
                    draft.lend(|place| {
                        if let Place::Exclusive(node) = place {
                            node.set_location(location);
                        }
                    });
                }
            },
            check_saved: if T::MIRRORED {
                Some(|value| {
                    let node = value.expect_node::<T>();
                    node.each_field(node, &mut CheckSaved)
                })
            } else {
                None
            },
            check: |value| T::check(value.expect_node::<T>()),
            infer: match T::INFER {
                Some(_) => Some(|value| {
                    let mut node = T::clone(value.expect_node::<T>());
                    T::INFER.map_or(Ok(()), |infer| infer(&mut node))?;
                    Ok(Ref::new(node).into_value())
                }),
                None => None,
            },
            copy: |value| {
                Ref::allocate(T::clone(value.expect_node::<T>()), Summary::ALL).into_value()
            },
            summarize: |value| Summary::of::<T>(value.expect_node::<T>()),
            intern: if T::INTERNED {
                Some(|value| Ref::new(T::clone(value.expect_node::<T>())).into_value())
            } else {
                None
            },
            equal: equal_nodes::<T>,
            hash: hash_node::<T>,
            visit,
            has_own_visit: T::VISIT_WITH.is_some(),
            native_visit: if T::NATIVE_VISIT.is_some() { visit_entry::<T, true> } else { visit },
            rewrite,
            native_rewrite: if T::HAS_NATIVE_REWRITE { rewrite_entry::<T, true> } else { rewrite },
        }
    }
}

/// The field at `position`, whose view is `view`, as reflection shows it: data comes from the mirror.
#[inline]
fn reflected<'a, T: Node>(node: &'a Ref<T>, position: usize, view: ValueRef<'a>) -> ValueRef<'a> {
    let (ValueRef::Data(_), Some(mirror)) = (view, node.mirror()) else { return view };
    let packed = mirror.get().unwrap_or_else(|| {
        let mut views = Vec::new();
        let Ok(()) = node.each_field(node, &mut views);
        // Packing runs the user's code, which must not run while the mirror is locked.
        let packed = pack(&views);
        mirror.get_or_init(|| packed)
    });
    packed.as_items().and_then(|items| items.get(position)).map_or(view, ValueRef::of)
}

/// An array with an item for each field: its packed form if it is data, and otherwise none.
fn pack(fields: &[ValueRef<'_>]) -> Value {
    let item = |position: usize| match fields[position] {
        ValueRef::Data(data) => data.to_value(),
        _ => Value::none(),
    };
    Array::from_fn(fields.len(), item).into()
}

struct CheckSaved;

impl FieldSink<'_> for CheckSaved {
    type Stop = Error;

    fn field<F: Field>(&mut self, meta: FieldMeta, field: &F, _: &F) -> Result<()> {
        field.check_saved().map_err(|error| error.context(format_args!("field `{}`", meta.name)))
    }
}

impl Value {
    /// The cast in a table entry, which is only ever given its own type.
    #[inline(always)]
    pub(crate) fn expect_node<T: Node>(&self) -> &Ref<T> {
        self.downcast_ref().unwrap_or_else(|| wrong_entry())
    }
}

#[cold]
#[inline(never)]
pub(crate) fn wrong_entry() -> ! {
    panic!("a node was passed to the descent of another type")
}

impl<'a> FieldSink<'a> for Vec<ValueRef<'a>> {
    type Stop = Infallible;

    fn field<F: Field>(&mut self, _: FieldMeta, field: &'a F, _: &'a F) -> Result<(), Infallible> {
        self.push(field.view());
        Ok(())
    }
}

/// Passes over this many fields, and stops with the next.
struct FieldAt(usize);

impl<'a> FieldSink<'a> for FieldAt {
    type Stop = ValueRef<'a>;

    #[inline]
    fn field<F: Field>(&mut self, _: FieldMeta, field: &'a F, _: &'a F) -> Result<(), Self::Stop> {
        self.0 = self.0.checked_sub(1).ok_or_else(|| field.view())?;
        Ok(())
    }
}
