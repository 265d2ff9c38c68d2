//! How a dialect's locations relate to places in a text.

use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::grammar::unwrapped;
use crate::object::PerType;
use crate::{Behaviors, FieldInfo, FieldType, NodeType, Str, Value, ValueRef};

/// A stretch of a file. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// The file's name.
    pub file: Str,
    /// The line and column of the first character.
    pub start: (u32, u32),
    /// The line and column just after the last character.
    pub end: (u32, u32),
}

impl Span {
    /// The stretch between these lines and columns.
    pub fn new(file: Str, start: (u32, u32), end: (u32, u32)) -> Span {
        Span { file, start, end }
    }
}

/// Prints as `file:line:column`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.start.0, self.start.1)
    }
}

/// Converts between spans and a dialect's locations, so that parsed nodes know their places and
/// diagnostics can show them.
///
/// Register it for the type of `#[ir(location)]` fields:
/// `register!(MyLocation as dyn Locations = &MyLocations)`.
pub trait Locations: Sync {
    /// The location for a span.
    fn location(&self, span: &Span) -> Value;

    /// The span that a location points at, if any.
    fn span(&self, location: &Value) -> Option<Span>;
}

static LOCATIONS: LazyLock<&Behaviors<dyn Locations>> = LazyLock::new(Behaviors::get);

/// The field in which a type's nodes have their locations.
pub(super) struct LocationField {
    pub(super) info: &'static FieldInfo,
    position: usize,
    /// The field's default, which says that there is no location.
    unknown: Option<Value>,
    locations: Option<&'static dyn Locations>,
}

impl LocationField {
    #[inline]
    pub(super) fn of(node: &Value) -> Option<&'static LocationField> {
        static BY_TYPE: LazyLock<PerType<Option<LocationField>>> =
            LazyLock::new(|| PerType::new(LocationField::find));
        BY_TYPE.of(node).as_ref()
    }

    fn find(node_type: &NodeType) -> Option<LocationField> {
        let position = node_type.fields().iter().position(|field| field.is_location())?;
        let info = node_type.fields()[position];
        let locations = match *unwrapped(&info.field_type()) {
            FieldType::Node(held) => LOCATIONS.of_type(held),
            _ => None,
        };
        Some(LocationField { info, position, unknown: info.default_value(), locations })
    }

    /// The location that the field would hold for `span`.
    #[inline]
    pub(super) fn location_for(&self, span: &Span) -> Option<Value> {
        Some(self.locations?.location(span))
    }

    /// What `node` holds in the field, unless that is the default.
    #[inline]
    pub(super) fn known_in<'a>(&self, node: &'a Value) -> Option<ValueRef<'a>> {
        let location = (node.node_type().operations.view_at)(node, self.position)?;
        let is_unknown = |unknown: &Value| match location {
            ValueRef::Object(it) if it.same_as(unknown) => true,
            ValueRef::Object(it) if it.node_type() != unknown.node_type() => false,
            _ => crate::structural_equal(unknown, &location.to_value()),
        };
        (!self.unknown.as_ref().is_some_and(is_unknown)).then_some(location)
    }
}

/// The location of a node, unless it is the field's default.
pub(crate) fn location_of(node: &Value) -> Option<Value> {
    LocationField::of(node)?.known_in(node).map(ValueRef::to_value)
}

/// Whether any node in `root` has a location.
pub fn has_locations(root: &Value) -> bool {
    let (mut pending, mut met) = (vec![root], FxHashSet::default());
    let mut is_new = |value: &Value| value.is_unique() || met.insert(value.address());
    while let Some(value) = pending.pop() {
        for (field, view) in value.fields() {
            match view {
                // Most nodes share one unknown location, which is looked at once.
                ValueRef::Object(part) if !is_new(part) => {}
                ValueRef::Object(part) if !field.is_location() => pending.push(part),
                _ if field.is_location() && location_of(value).is_some() => return true,
                _ => {}
            }
        }
        let entries =
            value.as_entries().unwrap_or_default().iter().flat_map(|(key, item)| [key, item]);
        let parts = value.as_items().unwrap_or_default().iter().chain(entries);
        pending.extend(parts.filter(|part| is_new(part)));
    }
    false
}

pub(crate) fn span_of(location: &Value) -> Option<Span> {
    LOCATIONS.of_node(location)?.span(location)
}
