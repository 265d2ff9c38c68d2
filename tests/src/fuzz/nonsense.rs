//! Edits that keep the type of every field and nothing else, so that the result loads.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use ir_core::testing::Random;
use ir_core::{
    Array, Behaviors, BigInt, DType, FieldInfo, FieldType, Map, NodeType, Result, Value, ValueRef,
};
use ir_dialects::ir::{Op, OpInfo};

#[rustfmt::skip]
pub(super) const INTEGERS: [i64; 20] = [
    0, 0, 1, 1, -1, 2, 3, -2, 7, 31, 32, 64, 127, 999, 65_536, 0x7fff_ffff, -0x8000_0000, 1 << 32,
    i64::MAX, i64::MIN,
];
const FLOATS: [f64; 8] = [0.0, -0.0, 1.0, -2.5, 1e300, 5e-324, f64::INFINITY, f64::NAN];
#[rustfmt::skip]
pub(super) const DTYPES: [&str; 20] = [
    "bool", "int8", "int32", "int32", "int64", "uint1", "uint8", "uint32", "uint64", "int3",
    "int128", "float16", "float32", "float7", "float8_e5m2", "handle", "void", "int32x4", "boolx4",
    "int32xvscalex2",
];
const STRINGS: [&str; 10] =
    ["", "for", "a b", "0", "int32", "x", "\"\n\\", "é\u{202e}", "global", "threadIdx.x"];

static TYPES: LazyLock<Vec<&NodeType>> =
    LazyLock::new(|| NodeType::all().into_iter().filter(|ty| !ty.is_base()).collect());
static OPS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    Behaviors::<OpInfo>::get().all_named().into_iter().map(|(name, _)| name).collect()
});

struct Editor<'a> {
    random: &'a mut Random,
    own: Vec<Value>,
    foreign: &'a [Value],
}

/// `root` after a few edits, which may bring in parts of `donor`.
pub(super) fn edit(root: &Value, donor: &Value, random: &mut Random) -> Value {
    let (mut root, foreign): (Value, Vec<Value>) = (root.clone(), objects(donor));
    let mut wanted: usize = *random.pick(&[1, 1, 1, 2, 2, 3, 5, 10]);
    for _ in 0..20 * wanted {
        let mut editor: Editor<'_> = Editor { random, own: objects(&root), foreign: &foreign };
        let old: Value = editor.random.pick(&editor.own).clone();
        let Some(new) = editor.varied(&old, 2) else { continue };
        if let Ok(edited) = replaced(&root, &mut HashMap::from([(old.address(), new)])) {
            (root, wanted) = (edited, wanted - 1);
        }
        if wanted == 0 {
            break;
        }
    }
    if random.one_in(12) { random.pick(&objects(&root)).clone() } else { root }
}

/// The distinct objects of a program, locations aside.
fn objects(root: &Value) -> Vec<Value> {
    let (mut all, mut seen): (Vec<Value>, HashSet<usize>) = (vec![root.clone()], HashSet::new());
    let mut next: usize = 0;
    while let Some(object) = all.get(next).cloned() {
        let note = |field: Option<&FieldInfo>, part: &Value| {
            if !field.is_some_and(FieldInfo::is_location) && seen.insert(part.address()) {
                all.push(part.clone());
            }
            Ok(part.clone())
        };
        object.map_parts(note).expect("nothing is replaced");
        next += 1;
    }
    all
}

fn replaced(value: &Value, results: &mut HashMap<usize, Value>) -> Result<Value> {
    if let Some(result) = results.get(&value.address()) {
        return Ok(result.clone());
    }
    let copy: Option<Value> = value.map_parts(|_, part| replaced(part, results))?;
    let result: Value = copy.unwrap_or_else(|| value.clone());
    results.insert(value.address(), result.clone());
    Ok(result)
}

impl Editor<'_> {
    /// `old` with one part changed, or its fields in a node of another type.
    fn varied(&mut self, old: &Value, depth: usize) -> Option<Value> {
        if let Some(items) = old.as_items() {
            return self.varied_items(items.to_vec(), depth).map(|items| Array::from(items).into());
        }
        if let Some(entries) = old.as_entries() {
            let mut entries: Vec<(Value, Value)> = entries.to_vec();
            let key: Value = match entries.is_empty() || self.random.one_in(3) {
                true if self.random.one_in(4) => self.value(&FieldType::Any, None, 0)?,
                true => self.value(&FieldType::Str, None, 0)?,
                false => entries.remove(self.random.below(entries.len())).0,
            };
            entries.extend(self.value(&FieldType::Any, None, depth).map(|value| (key, value)));
            return Some(Map::from_iter(entries).into());
        }
        let fields: Vec<(&FieldInfo, ValueRef<'_>)> = old.fields().collect();
        let (field, part) = *fields.get(self.random.below(fields.len()))?;
        if field.is_location() {
            let names = |ty: &'static NodeType| ty.fields().iter().map(|field| field.name());
            let alike = TYPES.iter().filter(|ty| names(ty).eq(names(old.node_type())));
            let views: Vec<ValueRef<'_>> = fields.iter().map(|(_, view)| *view).collect();
            let other: &NodeType = self.pick(alike.copied())?;
            return other.from_fields(&views).ok().filter(|_| other != old.node_type());
        }
        let new: Value = self.value(&field.field_type(), Some(&part.to_value()), depth)?;
        old.with_field(field.name(), &new).ok()
    }

    fn varied_items(&mut self, mut items: Vec<Value>, depth: usize) -> Option<Vec<Value>> {
        let [at, other]: [usize; 2] = [(); 2].map(|()| self.random.below(items.len()));
        let Some(item) = items.get(at).cloned() else {
            return Some(vec![self.value(&FieldType::Any, None, depth)?]);
        };
        let ancestors = std::iter::successors(Some(item.node_type()), |ty| ty.parent());
        let family: FieldType = (ancestors.filter(|ty| ty.parent().is_some()).last())
            .filter(|_| item.is_node())
            .map_or(FieldType::Any, FieldType::Node);
        match self.random.below(8) {
            0 => drop(items.remove(at)),
            1 => items.truncate(at),
            2 => items.swap(at, other),
            3 => items.insert(other, item),
            4 => items.insert(other, self.value(&family, Some(&item), depth)?),
            _ => items[at] = self.value(&family, Some(&item), depth)?,
        }
        Some(items)
    }

    fn pick<T: Clone>(&mut self, items: impl Iterator<Item = T>) -> Option<T> {
        let items: Vec<T> = items.collect();
        items.get(self.random.below(items.len())).cloned()
    }

    /// A value of this type, to stand where `old` did.
    fn value(&mut self, ty: &FieldType, old: Option<&Value>, depth: usize) -> Option<Value> {
        Some(match ty {
            FieldType::Bool => self.random.one_in(2).into(),
            FieldType::BigInt if self.random.one_in(10) => {
                BigInt::from(1_u128 << self.random.pick(&[63, 64, 127])).into()
            }
            FieldType::Int | FieldType::BigInt => (*self.random.pick(&INTEGERS)).into(),
            FieldType::Float => (*self.random.pick(&FLOATS)).into(),
            FieldType::DType => self.random.pick(&DTYPES).parse::<DType>().ok()?.into(),
            FieldType::Str if self.random.one_in(2) => (*self.random.pick(&STRINGS)).into(),
            FieldType::Str => self.existing(|value| value.as_str().is_some())?,
            FieldType::Enum(_, variants) => self.random.pick(variants).1.into(),
            FieldType::Node(node_type) => self.node(node_type, old, depth)?,
            FieldType::Optional(_) if self.random.one_in(3) => Value::none(),
            FieldType::View(_, inner) | FieldType::Optional(inner) => {
                self.value(inner, old, depth)?
            }
            FieldType::Array(item) => {
                let length: usize = self.random.below(4);
                let items = (0..length).filter_map(|_| self.value(item, old, depth));
                Array::from_iter(items).into()
            }
            FieldType::Map(..) => self.varied(&Map::<Value, Value>::new().into(), depth)?,
            _ if self.random.one_in(4) => (*self.random.pick(&INTEGERS)).into(),
            _ => self.existing(|_| true)?,
        })
    }

    fn existing(&mut self, fits: impl Fn(&Value) -> bool) -> Option<Value> {
        let pool: &[Value] = if self.random.one_in(5) { self.foreign } else { &self.own };
        let fitting: Vec<&Value> = pool.iter().filter(|value| fits(value)).collect();
        fitting.get(self.random.below(fitting.len())).map(|value| (*value).clone())
    }

    fn node(&mut self, ty: &NodeType, old: Option<&Value>, depth: usize) -> Option<Value> {
        let fits = |value: &Value| value.node_type().is_subtype_of(ty);
        let old: Option<&Value> = old.filter(|old| fits(old));
        if old.is_some_and(|old| old.is::<Op>()) {
            return NodeType::of::<Op>()
                .construct([("name", (*self.random.pick(&OPS)).into())])
                .ok();
        }
        // Keeping an expression's type leaves many programs well-formed, and so takes passes further.
        let type_of = |value: &Value| {
            value.node_type().field_position("ty").and_then(|_| value.get_field("ty").ok())
        };
        let kept: Option<Value> = old.and_then(type_of).filter(|_| !self.random.one_in(4));
        match (self.random.below(if depth == 0 { 2 } else { 5 }), old) {
            (0, Some(old)) if depth < 2 => Some(old.clone()),
            (0 | 1, _) => {
                self.existing(|value| fits(value) && (kept.is_none() || type_of(value) == kept))
            }
            (2, Some(old)) => self.varied(old, depth - 1),
            _ => {
                let subtype: &NodeType =
                    self.pick(TYPES.iter().copied().filter(|other| other.is_subtype_of(ty)))?;
                let mut named: Vec<(&str, Value)> = Vec::new();
                for field in subtype.fields().iter().filter(|field| !field.is_location()) {
                    let value: Option<Value> = (kept.clone().filter(|_| field.name() == "ty"))
                        .or_else(|| self.value(&field.field_type(), old, depth - 1));
                    named.extend(value.map(|value| (field.name(), value)));
                }
                subtype.construct(named).ok()
            }
        }
    }
}
