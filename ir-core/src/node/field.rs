//! The types that a node's fields can have.

use crate::node::{EqualityKind, Node, from_data};
use crate::object::{Place, Pointer, Summary, is_root};
use crate::reflect::{FieldMeta, FieldType};
use crate::traverse::{RewriteEngine, Rewritten, VisitEngine};
use crate::{
    Array, BigInt, DType, Equality, Error, Handle, Hasher, Map, NodeType, Ref, Str, Unequal, Value,
    ValueRef, VisitResult,
};

/// A type that can be a node's field: it can be seen as a dynamic value and made from one.
///
/// Equality, hashing, traversal, JSON and text all work from these three functions. Use
/// `#[derive(Field)]` on a struct or an enum, or implement them by hand. If `view` gives
/// `ValueRef::Data(self)`, implement `to_value` too.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of an IR node",
    note = "a field is a handle, a number, `bool`, `char` or `String`, or a `Vec`, `Option`, `Box`, \
            tuple, array or `BTreeMap` of fields; a `HashMap` is none, as its order would reach files",
    note = "add `#[derive(Field)]` to a type of your own, wrap one that prints and parses in `Leaf`, \
            or mark the field `#[ir(skip)]`"
)]
pub trait Field: Clone + Send + Sync + 'static {
    #[doc(hidden)]
    const IS_OPTIONAL: bool = false;
    /// Why a declaration must refuse this type.
    #[doc(hidden)]
    const FAULT: Option<&'static str> = None;
    /// Whether `view` may give `ValueRef::Data`, so that a node with this field needs a mirror.
    #[doc(hidden)]
    const MIRRORED: bool = true;
    #[doc(hidden)]
    const HOLDS_NODES: bool = true;
    /// This looks into a node's fields but no further, as a type may contain itself.
    #[doc(hidden)]
    const MAY_HOLD_VARIABLES: bool = true;

    /// What reflection says about fields of this type.
    fn field_type() -> FieldType;

    /// The same, but for a view the type of what it views, which takes no allocation.
    #[doc(hidden)]
    #[inline]
    fn underlying_type() -> FieldType {
        Self::field_type()
    }

    /// The field as a dynamic value.
    fn view(&self) -> ValueRef<'_>;

    /// The field with this value, if the value fits the type.
    fn from_view(value: ValueRef<'_>) -> Option<Self>;

    /// What a rewrite stores when its result does not fit as it is.
    fn coerce(_value: &Value) -> Option<Self> {
        None
    }

    /// The field as an owned dynamic value.
    #[inline]
    fn to_value(&self) -> Value {
        self.view().to_value()
    }

    /// As [`from_view`](Field::from_view), giving the value back if it does not fit.
    #[inline]
    fn from_value(value: Value) -> Result<Self, Value> {
        Self::from_view(value.view()).ok_or(value)
    }

    #[doc(hidden)]
    fn accepts_view(value: ValueRef<'_>) -> bool {
        Self::from_view(value).is_some()
    }

    /// Why a value that was refused does not fit, where `field_type` does not show it.
    #[doc(hidden)]
    fn objection(_value: &Value) -> Option<String> {
        None
    }

    /// Fails if the packed form would not read back. It does not look into nodes, hidden or not.
    #[doc(hidden)]
    #[inline(always)]
    fn check_saved(&self) -> crate::Result<()> {
        Ok(())
    }

    /// Whether storing `other` in place of this is no change.
    #[doc(hidden)]
    #[inline(always)]
    fn same_field(&self, other: &Self) -> bool {
        self.view().same_or_packed(other.view())
    }

    #[doc(hidden)]
    #[inline(always)]
    fn equal_field(&self, other: &Self, equality: &mut Equality) -> Result<(), Unequal> {
        equality.views(self.view(), other.view())
    }

    #[doc(hidden)]
    #[inline(always)]
    fn hash_field(&self, hasher: &mut Hasher) -> u64 {
        hasher.view(self.view())
    }

    #[doc(hidden)]
    #[inline(always)]
    fn summarize(&self) -> Summary {
        if !Self::HOLDS_NODES {
            return Summary::NONE;
        }
        match self.view() {
            ValueRef::Object(value) => value.summary(),
            ValueRef::Data(data) => data.to_value().summary(),
            _ => Summary::NONE,
        }
    }

    #[doc(hidden)]
    #[inline(always)]
    fn visit_field(&self, engine: &mut VisitEngine<'_>) -> VisitResult {
        if Self::MIRRORED && !engine.looks_into::<Self>() {
            return Ok(());
        }
        match self.view() {
            data @ ValueRef::Data(_) => engine.boxed(data),
            view => engine.view(view),
        }
    }

    #[doc(hidden)]
    #[inline(always)]
    fn rewrite_field(place: Place<'_, Self>, engine: &mut RewriteEngine<'_>) -> Rewritten<Self> {
        engine.plain_field(place.get())
    }
}

/// Names the field of type `F` that the node type `T` declares, as in `Add::A`.
pub struct FieldOf<T, F> {
    pub(crate) meta: FieldMeta,
    pub(crate) get: fn(&T) -> &F,
    pub(crate) get_mut: fn(&mut T) -> &mut F,
}

impl<T, F> FieldOf<T, F> {
    #[doc(hidden)]
    #[inline(always)]
    pub const fn new(meta: FieldMeta, get: fn(&T) -> &F, get_mut: fn(&mut T) -> &mut F) -> Self {
        FieldOf { meta, get, get_mut }
    }

    #[doc(hidden)]
    #[inline(always)]
    pub const fn __meta(&self) -> FieldMeta {
        self.meta
    }

    /// The field of `node`, for code that is given the field as an argument.
    #[inline(always)]
    pub fn get<'a>(&self, node: &'a T) -> &'a F {
        (self.get)(node)
    }

    /// The field's name in reflection and in files.
    pub const fn name(&self) -> &'static str {
        self.meta.name
    }

    /// Whether `field`, which is one of the fields of a `T`, is this one.
    pub fn is(&self, field: &crate::FieldInfo) -> bool {
        field.name() == self.meta.name
    }
}

/// Code that is given a field's name can compare it with a constant, which a typo cannot get past.
impl<T, F> PartialEq<FieldOf<T, F>> for &str {
    #[inline]
    fn eq(&self, field: &FieldOf<T, F>) -> bool {
        *self == field.meta.name
    }
}

impl<T, F> Clone for FieldOf<T, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, F> Copy for FieldOf<T, F> {}

impl<T, F> std::fmt::Debug for FieldOf<T, F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// The constants of `Field`, for a type that holds no node, or that holds what another type does.
#[doc(hidden)]
#[macro_export]
macro_rules! __field_contents {
    () => {
        const HOLDS_NODES: bool = false;
        const MAY_HOLD_VARIABLES: bool = false;
        const MIRRORED: bool = false;
    };
    ($inner:ty) => {
        const IS_OPTIONAL: bool = <$inner as $crate::Field>::IS_OPTIONAL;
        const FAULT: ::core::option::Option<&'static str> = <$inner as $crate::Field>::FAULT;
        const MIRRORED: bool = <$inner as $crate::Field>::MIRRORED;
        const HOLDS_NODES: bool = <$inner as $crate::Field>::HOLDS_NODES;
        const MAY_HOLD_VARIABLES: bool = <$inner as $crate::Field>::MAY_HOLD_VARIABLES;
    };
}

/// The items of `Field` that are the same for every handle type.
#[doc(hidden)]
#[macro_export]
macro_rules! __handle_field_items {
    () => {
        #[inline(always)]
        fn from_view(value: $crate::ValueRef<'_>) -> ::core::option::Option<Self> {
            $crate::__private::handle_from_view(value)
        }

        #[inline(always)]
        fn from_value(value: $crate::Value) -> ::core::result::Result<Self, $crate::Value> {
            $crate::__private::handle_from_value(value)
        }
    };
}

#[doc(hidden)]
#[inline(always)]
pub fn handle_from_view<H: Handle>(value: ValueRef<'_>) -> Option<H> {
    handle_from_value(value.to_value()).ok()
}

#[doc(hidden)]
#[inline(always)]
pub fn handle_from_value<H: Handle>(value: Value) -> Result<H, Value> {
    let repr = H::Repr::checked(value)?;
    if H::admits(&repr) { Ok(H::from_repr(repr)) } else { Err(repr.erase()) }
}

impl<T: Node> Field for Ref<T> {
    const MIRRORED: bool = false;
    const MAY_HOLD_VARIABLES: bool =
        T::OPEN || T::HOLDS_NODES || matches!(T::EQUALITY, EqualityKind::Var);

    __handle_field_items!();

    #[inline]
    fn field_type() -> FieldType {
        if is_root::<T>() { FieldType::Any } else { FieldType::Node(NodeType::of::<T>()) }
    }

    #[inline(always)]
    fn view(&self) -> ValueRef<'_> {
        if is_root::<T>() {
            ValueRef::of(self.as_value())
        } else {
            ValueRef::Object(self.as_value())
        }
    }

    #[inline(always)]
    fn to_value(&self) -> Value {
        self.as_value().clone()
    }

    fn coerce(value: &Value) -> Option<Self> {
        T::coerce(value)
    }

    #[inline(always)]
    fn rewrite_field(place: Place<'_, Self>, engine: &mut RewriteEngine<'_>) -> Rewritten<Self> {
        engine.handle_field(place)
    }
}

impl<H: Handle> Field for Array<H> {
    __field_contents!(H);
    __handle_field_items!();

    fn field_type() -> FieldType {
        FieldType::Array(Box::new(H::field_type()))
    }

    #[inline(always)]
    fn view(&self) -> ValueRef<'_> {
        ValueRef::Object(self.erased())
    }

    fn coerce(value: &Value) -> Option<Self> {
        value.as_items()?.iter().map(|item| fit(item.clone()).ok()).collect()
    }

    #[inline]
    fn same_field(&self, other: &Self) -> bool {
        self.erased().same_as(other.erased())
            || self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a.same_field(b))
    }

    #[inline(always)]
    fn visit_field(&self, engine: &mut VisitEngine<'_>) -> VisitResult {
        engine.array(self.erased(), self.values())
    }

    #[inline(always)]
    fn rewrite_field(place: Place<'_, Self>, engine: &mut RewriteEngine<'_>) -> Rewritten<Self> {
        engine.array_field(place)
    }
}

impl<K: Handle, V: Handle> Field for Map<K, V> {
    const HOLDS_NODES: bool = K::HOLDS_NODES || V::HOLDS_NODES;
    const MAY_HOLD_VARIABLES: bool = V::MAY_HOLD_VARIABLES;
    const MIRRORED: bool = false;

    __handle_field_items!();

    fn field_type() -> FieldType {
        FieldType::Map(Box::new(K::field_type()), Box::new(V::field_type()))
    }

    fn same_field(&self, other: &Self) -> bool {
        let is_same = |(a, b): ((&K, &V), (&K, &V))| a.0.same_field(b.0) && a.1.same_field(b.1);
        self.erased().same_as(other.erased())
            || self.len() == other.len() && self.iter().zip(other.iter()).all(is_same)
    }

    #[inline(always)]
    fn view(&self) -> ValueRef<'_> {
        ValueRef::Object(self.erased())
    }
}

impl Field for Str {
    __field_contents!();
    __handle_field_items!();

    fn field_type() -> FieldType {
        FieldType::Str
    }

    #[inline]
    fn same_field(&self, other: &Str) -> bool {
        self == other
    }

    #[inline(always)]
    fn view(&self) -> ValueRef<'_> {
        ValueRef::Object(self.erased())
    }
}

const NESTED_OPTIONS: &str = "an `Option` of an `Option` cannot be a field, as files have only one \
                              `None`; use an enum with #[derive(Field)]";

impl<F: Field> Field for Option<F> {
    const IS_OPTIONAL: bool = true;
    const FAULT: Option<&'static str> =
        if F::IS_OPTIONAL { Some(NESTED_OPTIONS) } else { F::FAULT };
    const HOLDS_NODES: bool = F::HOLDS_NODES;
    const MAY_HOLD_VARIABLES: bool = F::MAY_HOLD_VARIABLES;
    const MIRRORED: bool = F::MIRRORED;

    fn field_type() -> FieldType {
        FieldType::Optional(Box::new(F::field_type()))
    }

    #[inline(always)]
    fn view(&self) -> ValueRef<'_> {
        const { assert!(!F::IS_OPTIONAL, "an `Option` of an `Option` has no dynamic value") };
        self.as_ref().map_or(ValueRef::None, F::view)
    }

    #[inline]
    fn from_view(value: ValueRef<'_>) -> Option<Self> {
        if matches!(value, ValueRef::None) { Some(None) } else { F::from_view(value).map(Some) }
    }

    fn coerce(value: &Value) -> Option<Self> {
        F::coerce(value).map(Some)
    }

    fn objection(value: &Value) -> Option<String> {
        F::objection(value)
    }

    fn check_saved(&self) -> crate::Result<()> {
        self.as_ref().map_or(Ok(()), F::check_saved)
    }

    #[inline(always)]
    fn same_field(&self, other: &Self) -> bool {
        match (self, other) {
            (Some(left), Some(right)) => left.same_field(right),
            _ => is_absent(self) && is_absent(other),
        }
    }

    #[inline(always)]
    fn equal_field(&self, other: &Self, equality: &mut Equality) -> Result<(), Unequal> {
        match (self, other) {
            (Some(left), Some(right)) => left.equal_field(right, equality),
            _ if is_absent(self) && is_absent(other) => Ok(()),
            _ => Err(Unequal),
        }
    }

    #[inline(always)]
    fn hash_field(&self, hasher: &mut Hasher) -> u64 {
        match self {
            Some(field) => field.hash_field(hasher),
            None => hasher.view(ValueRef::None),
        }
    }

    #[inline(always)]
    fn summarize(&self) -> Summary {
        self.as_ref().map_or(Summary::NONE, F::summarize)
    }

    #[inline(always)]
    fn visit_field(&self, engine: &mut VisitEngine<'_>) -> VisitResult {
        self.as_ref().map_or(Ok(()), |field| field.visit_field(engine))
    }

    #[inline(always)]
    fn rewrite_field(place: Place<'_, Self>, engine: &mut RewriteEngine<'_>) -> Rewritten<Self> {
        engine.optional_field(place)
    }
}

/// Whether files would hold none for the field. `Some(Value::none())` is absent too.
#[inline(always)]
fn is_absent(field: &impl Field) -> bool {
    matches!(field.view(), ValueRef::None)
}

/// The objection to an integer that the type with this name has refused.
pub(super) fn out_of_range(value: &Value, name: &str) -> Option<String> {
    BigInt::from_view(value.view()).map(|_| format!("it is outside the range of `{name}`"))
}

/// Implements `Field` for a scalar type, from its `ValueRef` variant and the values it accepts.
macro_rules! scalar_field {
    ($ty:ty as $variant:ident, $($accepted:pat => $field:expr),+ $(; $more:item)?) => {
        impl Field for $ty {
            __field_contents!();

            fn field_type() -> FieldType {
                FieldType::$variant
            }

            #[inline(always)]
            fn view(&self) -> ValueRef<'_> {
                ValueRef::$variant(*self as _)
            }

            #[inline]
            fn from_view(value: ValueRef<'_>) -> Option<Self> {
                match value {
                    $($accepted => $field,)+
                    ValueRef::Data(data) => from_data(data),
                    _ => None,
                }
            }

            $($more)?
        }
    };
}

macro_rules! integer_fields {
    ($($ty:ty),*) => {$(
        scalar_field!($ty as Int,
            ValueRef::Int(value) => <$ty>::try_from(value).ok(),
            ValueRef::Bool(value) => Some(value.into());
            fn objection(value: &Value) -> Option<String> {
                out_of_range(value, stringify!($ty))
            });
    )*};
}

integer_fields!(i8, i16, i32, i64, isize, u8, u16, u32);
scalar_field!(bool as Bool, ValueRef::Bool(value) => Some(value), ValueRef::Int(value) => Some(value != 0));
scalar_field!(f64 as Float, ValueRef::Float(value) => Some(value), ValueRef::Int(value) => Some(value as f64));
scalar_field!(DType as DType, ValueRef::DType(value) => Some(value));

/// `value` as an `F`, as it is or coerced.
#[inline(always)]
#[doc(hidden)]
pub fn fit<F: Field>(value: Value) -> crate::Result<F> {
    F::from_value(value).or_else(coerce_or_fail)
}

#[cold]
#[inline(never)]
fn coerce_or_fail<F: Field>(value: Value) -> crate::Result<F> {
    F::coerce(&value).ok_or_else(|| rejection::<F>(&value).with_node(&value))
}

/// The error for a value that does not fit an `F`.
pub(crate) fn rejection<F: Field>(value: &Value) -> Error {
    F::field_type().rejection(value.view(), F::objection(value))
}
