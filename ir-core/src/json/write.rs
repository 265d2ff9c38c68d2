//! Writes a graph, children first.

use std::fmt::Write;
use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustc_hash::FxHashMap;

use super::layout::{Layout, layout_of};
use super::release::TVM_VERSION;
use super::{Extras, FORMAT_VERSION, StandIn};
use crate::text::location::location_of;
use crate::value::Scalar;
use crate::{Blob, DType, Error, Field, Result, Value, ValueRef, with_stack};

/// The size at which the text is set aside, when it need not end up in one string.
const PIECE: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Writer<'a> {
    pub(super) out: String,
    /// The text before `out`; none if it all stays in `out`.
    pieces: Option<Vec<String>>,
    count: usize,
    /// Shared objects by address; an object with one owner is met once.
    objects: FxHashMap<usize, usize>,
    /// Strings and scalars by value.
    plain: FxHashMap<Value, usize>,
    integers: FxHashMap<i64, usize>,
    /// Stacks of the fields of the nodes being written, and of the indices that they refer to.
    views: Vec<ValueRef<'a>>,
    indices: Vec<usize>,
    /// Why the text would not load as the same graph.
    loss: Option<Error>,
    /// What to ask for a stand-in, once a node was met that may need one.
    stand_in: Option<&'static dyn StandIn>,
}

pub(super) fn write(root: ValueRef<'_>) -> Result<String> {
    let (Writer { mut out, .. }, root, metadata) = table(root, None)?;
    out.pop();
    out.insert_str(0, &opening(root));
    Ok(out + &closing(&metadata, &Extras::default()))
}

/// The nodes of a file, the index of its root, and its metadata.
fn table(
    root: ValueRef<'_>,
    pieces: Option<Vec<String>>,
) -> Result<(Writer<'static>, usize, String)> {
    let finished = |Writer { out, pieces, .. }| Writer { out, pieces, ..Writer::default() };
    let mut writer = Writer { pieces: pieces.clone(), ..Writer::default() };
    let index = writer.index_of(root);
    if let Some(loss) = writer.loss {
        return Err(loss);
    }
    let stand_in = writer.stand_in.map(|asked| asked.for_root(&root.to_value())).transpose()?;
    let Some(stand_in) = stand_in.flatten() else {
        return Ok((finished(writer), index, own_metadata()));
    };
    // Nodes that had one owner are now shared with the stand-in, so their indices must be noted.
    drop(writer);
    let mut writer = Writer { pieces, ..Writer::default() };
    let metadata = format!("{},\"irkit_root\":{}", own_metadata(), writer.index_of(root));
    let index = writer.index_of(stand_in.view());
    Ok((finished(writer), index, metadata))
}

/// The same bytes as [`write`]. The root's index comes first and is known last, so the text waits in
/// pieces: a string that grows by doubling would need up to three times the memory.
pub(super) fn write_to(
    root: ValueRef<'_>,
    extras: &Extras,
    out: &mut dyn io::Write,
) -> io::Result<()> {
    let (writer, root, metadata) = table(root, Some(Vec::new())).map_err(io::Error::other)?;
    let pieces = writer.finish(root, &metadata, extras);
    pieces.iter().try_for_each(|piece| out.write_all(piece.as_bytes()))
}

fn own_metadata() -> String {
    format!("\"{TVM_VERSION}\",\"irkit_format\":{FORMAT_VERSION}")
}

fn opening(root: usize) -> String {
    format!("{{\"root_index\":{root},\"nodes\":[")
}

fn closing(metadata: &str, extras: &Extras) -> String {
    format!("],\"metadata\":{{\"tvm_version\":{metadata}{}", extras.ending())
}

impl<'a> Writer<'a> {
    /// One that never grows a long string, for files that may hold large weights.
    pub(super) fn in_pieces() -> Self {
        Writer { pieces: Some(Vec::new()), ..Writer::default() }
    }

    /// The parts of the file. `metadata` is the value of `tvm_version`, and any further entries.
    pub(super) fn finish(mut self, root: usize, metadata: &str, extras: &Extras) -> Vec<String> {
        self.out.pop();
        let nodes = self.pieces.into_iter().flatten().chain([self.out]);
        [opening(root)].into_iter().chain(nodes).chain([closing(metadata, extras)]).collect()
    }

    fn index_of(&mut self, view: ValueRef<'a>) -> usize {
        let value = match view {
            ValueRef::Object(value) => value,
            ValueRef::Int(integer) if let Some(index) = self.integers.get(&integer) => {
                return *index;
            }
            ValueRef::Int(integer) => {
                let index = self.plain(&integer.into());
                self.integers.insert(integer, index);
                return index;
            }
            scalar => return self.plain(&scalar.to_value()),
        };
        Value::prefetch_following(value);
        if value.is_unique() {
            return with_stack(|| self.object(value));
        }
        if let Some(index) = self.objects.get(&value.address()) {
            return *index;
        }
        let index = with_stack(|| self.object(value));
        self.objects.insert(value.address(), index);
        index
    }

    pub(super) fn end_node(&mut self) -> usize {
        if let Some(pieces) = &mut self.pieces
            && self.out.len() >= PIECE
        {
            let next = String::with_capacity(PIECE + PIECE / 64);
            pieces.push(std::mem::replace(&mut self.out, next));
        }
        self.out.push_str("},");
        self.count += 1;
        self.count - 1
    }

    fn object(&mut self, value: &'a Value) -> usize {
        if value.as_items().is_some() {
            self.container("{\"type\":\"ffi.Array\",\"data\":", value)
        } else if value.is_node() {
            self.node(layout_of(value.node_type()), value)
        } else if value.as_entries().is_some() {
            self.container("{\"type\":\"ffi.Map\",\"data\":", value)
        } else {
            self.plain(value)
        }
    }

    fn container(&mut self, opening: &str, container: &'a Value) -> usize {
        let start = self.indices.len();
        let entries =
            container.as_entries().unwrap_or_default().iter().flat_map(|(key, value)| [key, value]);
        for part in container.as_items().unwrap_or_default().iter().chain(entries) {
            let index = self.index_of(part.view());
            self.indices.push(index);
        }
        self.out.push_str(opening);
        push_integers(&mut self.out, self.indices.drain(start..));
        self.end_node()
    }

    fn node(&mut self, layout: &Layout, node: &'a Value) -> usize {
        let (first_view, first_index) = (self.views.len(), self.indices.len());
        if let Some(asked) = layout.stand_in
            && self.stand_in.is_none()
            && asked.may_need_one(node)
        {
            self.stand_in = Some(asked);
        }
        if let Some(check) = layout.node_type.operations.check_saved
            && let Err(error) = check(node)
        {
            self.loss.get_or_insert(error.context(node.type_key()).with_node(node));
        }
        node.push_fields(&mut self.views);
        if layout.node_type.is_bare()
            && let Err(error) = layout.node_type.check_bare(&self.views[first_view..])
        {
            self.loss.get_or_insert(error.context(node.type_key()).with_node(node));
        }
        if layout.node_type.is_bare() && !keeps_location(layout, node) {
            let data = self
                .views
                .drain(first_view..)
                .next_back()
                .filter(|_| !layout.node_type.own_fields().is_empty());
            return self.bare(layout, data.unwrap_or(ValueRef::None));
        }
        for (position, _) in layout.fields.iter().enumerate().filter(|(_, field)| !field.inline) {
            let index = self.index_of(self.views[first_view + position]);
            self.indices.push(index);
        }
        self.out.push_str(&layout.opening);
        let mut indices = self.indices.drain(first_index..);
        for (field, view) in layout.fields.iter().zip(self.views.drain(first_view..)) {
            self.out.push_str(&field.label);
            match if field.inline { None } else { indices.next() } {
                Some(index) => self.out.push_str(itoa::Buffer::new().format(index)),
                None => push_inline(&mut self.out, view),
            }
        }
        drop(indices);
        self.out.push_str(if layout.fields.is_empty() { "{}" } else { "}" });
        self.end_node()
    }

    fn bare(&mut self, layout: &Layout, data: ValueRef<'a>) -> usize {
        if let ValueRef::Object(value) = data
            && (value.as_items().is_some() || value.as_entries().is_some())
        {
            return self.container(&layout.opening, value);
        }
        self.out.push_str(&layout.opening);
        push_inline(&mut self.out, data);
        self.end_node()
    }

    pub(super) fn plain(&mut self, value: &Value) -> usize {
        if let Some(index) = self.plain.get(value) {
            return *index;
        }
        self.out.extend(["{\"type\":\"", value.type_key(), "\""]);
        if !value.is_none() {
            self.out.push_str(",\"data\":");
            push_inline(&mut self.out, value.view());
        }
        self.plain.insert(value.clone(), self.count);
        self.end_node()
    }
}

/// Whether a bare node is written as any other is, to make room for its location. An interned type
/// never is: its nodes are known by their names, as the Ops in TVM's files are.
fn keeps_location(layout: &Layout, node: &Value) -> bool {
    layout.node_type.operations.intern.is_none() && location_of(node).is_some()
}

pub(super) fn push_integers(out: &mut String, integers: impl Iterator<Item: itoa::Integer>) {
    out.push('[');
    for (position, integer) in integers.enumerate() {
        if position > 0 {
            out.push(',');
        }
        out.push_str(itoa::Buffer::new().format(integer));
    }
    out.push(']');
}

pub(super) fn push_inline(out: &mut String, view: ValueRef<'_>) {
    match view {
        ValueRef::None => out.push_str("null"),
        ValueRef::Bool(value) => out.push_str(if value { "true" } else { "false" }),
        ValueRef::Int(value) => out.push_str(itoa::Buffer::new().format(value)),
        ValueRef::Float(f64::INFINITY) => out.push_str("Infinity"),
        ValueRef::Float(f64::NEG_INFINITY) => out.push_str("-Infinity"),
        // The shortest digits that read back to the same bits, or `NaN`.
        ValueRef::Float(value) => write!(out, "{value:?}").unwrap_or_default(),
        ValueRef::DType(DType::VOID) => out.push_str("\"\""),
        ValueRef::DType(dtype) => push_string(out, &dtype.to_string()),
        ValueRef::Data(data) => push_inline(out, data.to_value().view()),
        ValueRef::Object(value) => match value.as_scalar() {
            Some(Scalar::BigInt(digits)) => push_string(out, digits),
            Some(Scalar::Blob(Blob::Bytes(bytes) | Blob::Tensor(bytes))) => {
                // With room for the end of the node, a large weight is not moved as the text grows.
                out.reserve(bytes.len().div_ceil(3) * 4 + 8);
                out.push('"');
                STANDARD.encode_string(bytes, out);
                out.push('"');
            }
            Some(Scalar::Blob(Blob::Shape(dimensions))) => {
                push_integers(out, dimensions.iter().copied())
            }
            Some(Scalar::Blob(Blob::Device(kind, id))) => {
                push_integers(out, [*kind, *id].into_iter())
            }
            _ => push_string(out, value.as_str().unwrap_or_default()),
        },
    }
}

pub(super) fn push_string(out: &mut String, text: &str) {
    out.push('"');
    let needs_care = |byte: u8| !matches!(byte, b' '..=b'~') || matches!(byte, b'"' | b'\\');
    let (plain, rest) = text.split_at(text.bytes().position(needs_care).unwrap_or(text.len()));
    out.push_str(plain);
    for character in rest.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            _ => push_character(out, character),
        }
    }
    out.push('"');
}

/// Escapes more than JSON asks for, since a file may be written to a terminal.
pub(super) fn push_character(out: &mut String, character: char) {
    if crate::text::is_control(character) {
        write!(out, "\\u{:04x}", u32::from(character)).unwrap_or_default();
    } else {
        out.push(character);
    }
}
