//! What `#[ir_node]` implements, and the types that a node's fields can have.

pub(crate) mod builtin;
mod data;
mod field;
mod intern;
mod operations;
mod templates;

pub use data::{Data, Leaf, Record, Via, ViaInner, read_object, via_view};
pub(crate) use data::{from_data, same_when_packed};
pub(crate) use field::rejection;
pub use field::{Field, FieldOf, fit, handle_from_value, handle_from_view};
pub(crate) use operations::{Operations, wrong_entry};

use crate::compare::{Equality, Hasher, Unequal};
use crate::object::{Class, Extends, NodeType, Pointer, Subtype, Summary};
use crate::reflect::{Arguments, FieldMeta, Inheritance, Rejected};
use crate::traverse::{Fields, RewriteEngine, VisitEngine};
use crate::{Descent, Edit, Object, Ref, Result, Rewrite, Value, VisitResult};

/// How structural equality treats the nodes of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EqualityKind {
    /// Fields are compared in order, and sharing is invisible.
    Tree,
    /// As `Tree`, but an object equals itself without a look inside.
    ConstTree,
    /// As `Tree`, and both sides must share the node in the same way.
    Dag,
    /// A variable: equal to the one that is defined in the same place.
    Var,
    /// Equal to the same object only.
    Singleton,
    /// Comparing or hashing it is an error.
    Unsupported,
}

/// Receives the fields of two nodes of one type, or of one node twice.
#[doc(hidden)]
pub trait FieldSink<'a> {
    type Stop;
    /// Whether a field that defines variables must come before the fields in which they hold.
    const DEFINITIONS_FIRST: bool = false;
    fn field<F: Field>(
        &mut self,
        meta: FieldMeta,
        left: &'a F,
        right: &'a F,
    ) -> Result<(), Self::Stop>;
}

#[doc(hidden)]
pub type VisitOrder<T> = fn(&Ref<T>, &mut VisitEngine<'_>) -> VisitResult;
#[doc(hidden)]
pub type Inference<T> = fn(&mut T) -> Result<()>;
#[doc(hidden)]
pub type VisitOverride<T> = fn(&Ref<T>, &mut Descent<'_, '_>) -> VisitResult;
#[doc(hidden)]
pub type RewriteOverride<T> = fn(&mut Edit<'_, T>, &mut Rewrite<'_, '_>) -> Result<()>;
#[doc(hidden)]
pub type EqualOverride<T> = fn(&T, &T, &mut Equality) -> Result<(), Unequal>;

#[doc(hidden)]
pub type HashOverride<T> = fn(&T, &mut Hasher);

/// A type of IR node. Implement it with [`#[ir_node]`](crate::ir_node); its items are internal.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an IR node",
    note = "declare it with `#[ir_node(key = \"...\")]`"
)]
pub trait Node: Clone + Send + Sync + 'static {
    #[doc(hidden)]
    type Parent: Node;
    /// The nodes that a rule may match where a handle to this type stands.
    #[doc(hidden)]
    type StandsFor: Node;
    #[doc(hidden)]
    const EQUALITY: EqualityKind = EqualityKind::Tree;
    #[doc(hidden)]
    const FIXES_EQUALITY: bool = false;
    #[doc(hidden)]
    const OPEN: bool = false;
    #[doc(hidden)]
    const INTERNED: bool = false;
    #[doc(hidden)]
    const INHERITANCE: Inheritance = Inheritance(&[], None);
    /// Whether any field, inherited ones included, is not ignored.
    #[doc(hidden)]
    const HAS_CHILDREN: bool = false;
    /// Whether any such field can hold a node.
    #[doc(hidden)]
    const HOLDS_NODES: bool = false;
    /// Whether any field, inherited ones included, may be plain data, which reflection must pack.
    #[doc(hidden)]
    const MIRRORED: bool = false;
    #[doc(hidden)]
    const NATIVE_VISIT: Option<VisitOrder<Self>> = None;
    #[doc(hidden)]
    const HAS_NATIVE_REWRITE: bool = false;
    #[doc(hidden)]
    const INFER: Option<Inference<Self>> = None;
    #[doc(hidden)]
    const VISIT_WITH: Option<VisitOverride<Self>> = None;
    #[doc(hidden)]
    const REWRITE_WITH: Option<RewriteOverride<Self>> = None;
    #[doc(hidden)]
    const EQUAL_WITH: Option<EqualOverride<Self>> = None;
    #[doc(hidden)]
    const HASH_WITH: Option<HashOverride<Self>> = None;

    #[doc(hidden)]
    fn class() -> &'static Class<Self>;
    #[doc(hidden)]
    fn parent(&self) -> &Self::Parent;
    #[doc(hidden)]
    fn parent_mut(&mut self) -> &mut Self::Parent;
    #[doc(hidden)]
    fn build(arguments: &mut Arguments<'_>) -> Result<Self, Rejected>;

    #[doc(hidden)]
    #[inline(always)]
    fn each_field<'a, S: FieldSink<'a>>(&'a self, _: &'a Self, _: &mut S) -> Result<(), S::Stop> {
        Ok(())
    }

    #[doc(hidden)]
    #[inline(always)]
    fn each_compared<'a, S: FieldSink<'a>>(
        &'a self,
        other: &'a Self,
        sink: &mut S,
    ) -> Result<(), S::Stop> {
        self.each_field(other, sink)
    }

    #[doc(hidden)]
    #[inline(always)]
    fn visit_children(node: &Ref<Self>, engine: &mut VisitEngine<'_>) -> VisitResult {
        engine.every_field(node)
    }

    /// Rewrites every field that is not ignored, inherited ones first.
    #[doc(hidden)]
    #[inline(always)]
    fn rewrite_fields(_: &mut Fields<'_, Self>, _: &mut RewriteEngine<'_>) -> Result<Option<Self>> {
        Ok(None)
    }

    #[doc(hidden)]
    #[inline(always)]
    fn rewrite_children(
        node: &mut Fields<'_, Self>,
        engine: &mut RewriteEngine<'_>,
    ) -> Result<Option<Self>> {
        Self::rewrite_fields(node, engine)
    }

    #[doc(hidden)]
    #[inline(always)]
    fn rewrite_native(
        node: &mut Fields<'_, Self>,
        engine: &mut RewriteEngine<'_>,
    ) -> Result<Option<Self>> {
        Self::rewrite_children(node, engine)
    }

    /// Does nothing if the node has no location, or one of another type.
    #[doc(hidden)]
    #[inline(always)]
    fn set_location(&mut self, location: Value) {
        self.parent_mut().set_location(location);
    }

    /// Puts the skipped fields back to their defaults.
    #[doc(hidden)]
    #[inline(always)]
    fn reset_skipped(&mut self) {}

    #[doc(hidden)]
    #[inline(always)]
    fn check(&self) -> Result<()> {
        Ok(())
    }

    #[doc(hidden)]
    #[inline(always)]
    fn needs_rewrite(&self) -> bool {
        false
    }

    #[doc(hidden)]
    #[inline(always)]
    fn affects_later(&self) -> bool {
        false
    }

    #[doc(hidden)]
    fn coerce(_: &Value) -> Option<Ref<Self>> {
        None
    }
}

impl Node for Object {
    type Parent = Object;
    type StandsFor = Object;
    const OPEN: bool = true;

    #[inline(always)]
    fn set_location(&mut self, _: Value) {}

    #[inline(always)]
    fn class() -> &'static Class<Object> {
        static CLASS: Class<Object> = Class::new(&builtin::OBJECT);
        &CLASS
    }

    fn parent(&self) -> &Object {
        self
    }

    fn parent_mut(&mut self) -> &mut Object {
        self
    }

    #[inline(always)]
    fn build(_: &mut Arguments<'_>) -> Result<Object, Rejected> {
        Ok(Object {})
    }
}

impl Extends<Object> for Object {
    const PROOF: Subtype<Object, Object> = Subtype::SAME;

    fn as_ancestor(&self) -> &Object {
        self
    }

    fn as_ancestor_mut(&mut self) -> &mut Object {
        self
    }
}

/// What `parent =` may name: a node type or its handle. Final types and views are here too, so that
/// naming one is a single error, from an assertion of `OPEN`.
///
/// Naming the child makes the bound local to its crate, which lets coherence resolve it.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a parent",
    note = "a parent is declared with `open` or `base` in its `#[ir_node]`"
)]
pub trait Parent<Child> {
    type Node: Node;
    const OPEN: bool = Self::Node::OPEN;
}

impl<Child> Parent<Child> for Object {
    type Node = Object;
}

impl<T: Node + Parent<Child>, Child> Parent<Child> for Ref<T> {
    type Node = T;
}

/// A node type that has objects of its own, or its handle: what `native` can list.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "no node has the exact type `{Self}`, so it has no order of children",
    note = "list its subtypes"
)]
pub trait Concrete {
    type Node: Node;
}

#[diagnostic::do_not_recommend]
impl<T: Node + Concrete> Concrete for Ref<T> {
    type Node = T;
}

/// What a visitor's hook takes.
#[diagnostic::on_unimplemented(
    message = "a visitor's hook cannot take `{Self}`",
    note = "it takes `&Ref<T>` for a node type `T`; views, strings and arrays have no type of their \
            own to dispatch on, but `walk` and `visit` can match them"
)]
pub trait NodeHandle: Pointer {
    type Node: Node;
}

impl<T: Node> NodeHandle for Ref<T> {
    type Node = T;
}

/// An open type whose fields all have defaults.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has fields without a default, which a subtype's constructor must be given",
    note = "add `new(base)` to the subtype's `#[ir_node]`"
)]
pub trait Defaults {
    fn defaults() -> Self;
}

impl Defaults for Object {
    #[inline(always)]
    fn defaults() -> Object {
        Object {}
    }
}

impl NodeType {
    /// The record of the node type `T`. Naming a type here also makes sure its crate is linked.
    pub fn of<T: Node>() -> &'static NodeType {
        T::class().node_type()
    }
}

impl<T: Node> Ref<T> {
    /// Moves `node` to the heap. Nothing is inferred or checked.
    #[inline(always)]
    pub fn new(node: T) -> Ref<T> {
        let summary = Summary::of(&node);
        if T::INTERNED {
            return intern::intern(node, summary);
        }
        Ref::allocate(node, summary)
    }

    /// This node with one field replaced: the same object if this is its only handle, otherwise a
    /// copy. Nothing is inferred or checked.
    #[must_use]
    pub fn with<O: Node, F: Field>(mut self, field: FieldOf<O, F>, value: F) -> Ref<T>
    where
        T: Extends<O>,
    {
        self.edit(|node| node.set(field, value));
        self
    }

    /// Changes the node that this handle points at, copying it first unless this is its only handle.
    pub fn edit<R>(&mut self, change: impl FnOnce(&mut Edit<'_, T>) -> R) -> R {
        let mut node = Edit::of(crate::object::Pointer::writable_slot(self));
        let result = change(&mut node);
        if let Some(copy) = node.into_copy() {
            *self = copy;
        }
        result
    }
}
