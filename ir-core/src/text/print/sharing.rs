//! Names for large nodes that occur more than once, and what a syntax may leave out.

use rustc_hash::FxHashMap;

use super::Printer;
use crate::text::scopes::is_variable;
use crate::value::Scalar;
use crate::{Blob, EqualityKind, Field, FieldType, Value, ValueRef};

/// A shared value with more parts than this is written once.
const MOST_REPEATED: usize = 100;
/// How many parts are looked at to decide whether a value is implied.
const MOST_COMPARED: usize = 1000;

/// Values are held by address, with a handle that keeps the address theirs.
#[derive(Default)]
pub(super) struct Sharing {
    /// The values that get a name. It is kept from one run to the next.
    named: FxHashMap<usize, Value>,
    /// The large values that were written in this run, with their numbers if they have names.
    written: FxHashMap<usize, (Value, usize)>,
    names: usize,
    parts: usize,
}

impl Sharing {
    pub(super) fn restart(&mut self) {
        self.written.clear();
        self.names = 0;
    }
}

/// The parts of a value that cost time or text without being values that are written themselves.
fn width(value: &Value) -> usize {
    if let Some(Scalar::Blob(Blob::Tensor(_))) = value.as_scalar() {
        return 0;
    }
    let parts = value.as_items().map(<[_]>::len).or(value.as_entries().map(<[_]>::len));
    parts.unwrap_or_else(|| crate::compare::plain_cost(value) as usize)
}

impl Printer {
    /// Whether a syntax may write the insides of `part`, a node or map within its own node, instead
    /// of giving it to [`value`](Printer::value). It may not if that would drop a location that is
    /// to be kept, or repeat something large.
    pub fn can_unpack(&mut self, part: &impl Field) -> bool {
        let ValueRef::Object(part) = part.view() else { return true };
        if self.kept_location(part).is_some()
            || self.hides_location(part)
            || self.sharing.named.contains_key(&part.address())
        {
            return false;
        }
        let field_width =
            |(_, field)| if let ValueRef::Object(field) = field { width(field) } else { 0 };
        let is_wide = width(part) + part.fields().map(field_width).sum::<usize>() > MOST_REPEATED;
        if self.matters(part, is_wide)
            && self.sharing.written.insert(part.address(), (part.clone(), 0)).is_some()
        {
            self.name(part);
            return false;
        }
        true
    }

    /// Has `node` written once, as `$1 := ...`, however small it is. It suits a node that many others
    /// refer to.
    pub fn share(&mut self, node: &impl Field) -> &mut Printer {
        if let ValueRef::Object(node) = node.view()
            && self.options.snippet.is_none()
            && !self.options.expands
        {
            self.name(node);
        }
        self
    }

    /// Whether a syntax may leave out `value`, given that its parser would supply `implied`. Unlike
    /// structural equality, this never takes one variable for another.
    pub fn is_implied(&self, value: &impl Field, implied: &impl Field) -> bool {
        let (value, implied) = (value.to_value(), implied.to_value());
        let mut pending = vec![(value.view(), implied.view())];
        for _ in 0..MOST_COMPARED {
            let (a, b) = match pending.pop() {
                None => return true,
                Some((a, b)) if a.same_as(b) => continue,
                Some((ValueRef::Object(a), ValueRef::Object(b))) => (a, b),
                Some(_) => return false,
            };
            let is_tree =
                matches!(a.node_type().equality(), EqualityKind::Tree | EqualityKind::ConstTree);
            if a.node_type() != b.node_type()
                || !is_tree
                || width(a) != width(b)
                || width(a) > MOST_COMPARED
            {
                return false;
            }
            if let (Some(a), Some(b)) = (a.as_items(), b.as_items()) {
                pending.extend(a.iter().zip(b).map(|(a, b)| (a.view(), b.view())));
            } else if let (Some(a), Some(b)) = (a.as_entries(), b.as_entries()) {
                pending.extend(
                    a.iter()
                        .zip(b)
                        .flat_map(|(a, b)| [(a.0.view(), b.0.view()), (a.1.view(), b.1.view())]),
                );
            } else if !a.is_node() && a != b || self.kept_location(a).is_some() {
                return false;
            }
            let fields = a.fields().zip(b.fields()).filter(|((field, _), _)| !field.is_location());
            pending.extend(fields.map(|((_, a), (_, b))| (a, b)));
        }
        false
    }

    /// Whether a second occurrence of `value` must be written as a name.
    #[inline]
    fn matters(&self, value: &Value, is_large: bool) -> bool {
        match value.node_type().equality() {
            EqualityKind::Dag => true,
            EqualityKind::Singleton if !value.is_immortal() => true,
            _ => is_large && !self.options.expands && !is_variable(value),
        }
    }

    fn name(&mut self, value: &Value) {
        self.has_learnt |= self.sharing.named.insert(value.address(), value.clone()).is_none();
    }

    /// Writes `value` with `write` the first time, and its name after that if it matters.
    #[inline]
    pub(super) fn once(&mut self, value: &Value, write: impl FnOnce(&mut Printer)) {
        self.sharing.parts += 1;
        // Both tables hold their values, so one with a single owner is in neither.
        let is_shared = !value.is_unique();
        if is_shared && let Some(&(_, number)) = self.sharing.written.get(&value.address()) {
            self.name(value);
            self.write(format_args!("${number}"));
            return;
        }
        let before = self.sharing.parts;
        if is_shared && self.sharing.named.contains_key(&value.address()) {
            self.sharing.names += 1;
            let number = self.sharing.names;
            self.sharing.written.insert(value.address(), (value.clone(), number));
            self.operator(0, |this| {
                write(this.write(format_args!("${number} := ")));
                this
            });
            return;
        }
        write(self);
        self.sharing.parts += width(value);
        if self.matters(value, self.sharing.parts - before > MOST_REPEATED) {
            self.sharing.written.insert(value.address(), (value.clone(), 0));
        }
    }

    /// Writes the items of an array, or `...$1` if it has a name.
    pub(super) fn spread(&mut self, array: &Value, item_type: &FieldType) {
        self.label();
        let address = array.address();
        if self.sharing.named.contains_key(&address) || self.sharing.written.contains_key(&address)
        {
            self.write("...").view(array.view(), &FieldType::Array(Box::new(item_type.clone())), 0);
            return;
        }
        self.once(array, |this| {
            this.list(array.as_items().unwrap_or_default(), |this, item| {
                this.view(item.view(), item_type, 0);
                this
            });
        });
    }
}
