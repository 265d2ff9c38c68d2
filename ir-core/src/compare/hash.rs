//! The hash algorithm. It follows equality step by step, and never depends on sharing.

use std::convert::Infallible;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::WORTH_REMEMBERING;
use crate::node::{FieldSink, Node, Record};
use crate::object::all_types;
use crate::reflect::{FieldMeta, Hoisting};
use crate::stack::Window;
use crate::value::Scalar;
use crate::{Blob, EqualityKind, Error, Field, Region, Result, Value, ValueRef, with_stack};

pub(crate) type HashFn = fn(&mut Hasher, &Value) -> u64;

#[inline(always)]
pub(crate) fn mix(hash: u64, next: u64) -> u64 {
    let product = u128::from(hash ^ next.rotate_left(23)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (product as u64 ^ (product >> 64) as u64).wrapping_add(0x2545_f491_4f6c_dd1d)
}

pub(super) fn not_comparable(node: &Value) -> Error {
    Error::new(format_args!("{} cannot be compared or hashed", node.type_key())).with_node(node)
}

/// A hash in progress, as a node's `hash_with` function sees it.
pub struct Hasher {
    /// By type index: the function, and the hash of the type key.
    entries: &'static [(HashFn, u64)],
    stack: Window,
    region: Region,
    /// The hash so far of the node whose `hash_with` is running.
    partial: u64,
    steps: u64,
    /// A filter by type index over `known`.
    known_types: u64,
    known: FxHashMap<usize, u64>,
    identities: FxHashMap<usize, u64>,
    /// How many enclosing values equality may go through in another order. Inside them, a variable
    /// that looks free may be one that equality has paired.
    reordered: usize,
    /// Whether something was left out that may define variables.
    left_out: bool,
    /// Inside a const-tree, whose variables equality may or may not pair, all variables are alike.
    blind: bool,
    blind_hasher: Option<Box<Hasher>>,
    unsupported: Option<Value>,
    /// What `hash_with` functions passed in. It may be temporary, and the tables go by address.
    kept: Vec<Value>,
}

impl Hasher {
    fn new(region: Region, blind: bool) -> Hasher {
        static ENTRIES: OnceLock<Vec<(HashFn, u64)>> = OnceLock::new();
        let entry = |ty: &&crate::NodeType| (ty.operations.hash, FxBuildHasher.hash_one(ty.key()));
        Hasher {
            entries: ENTRIES.get_or_init(|| all_types().iter().map(entry).collect()),
            stack: Window::default(),
            region,
            partial: 0,
            steps: 0,
            known_types: 0,
            known: FxHashMap::default(),
            identities: FxHashMap::default(),
            reordered: 0,
            left_out: false,
            blind,
            blind_hasher: None,
            unsupported: None,
            kept: Vec::new(),
        }
    }

    pub(super) fn run(region: Region, value: ValueRef<'_>) -> Result<u64> {
        let mut this = Hasher::new(region, false);
        let hash = this.view(value);
        this.unsupported.map_or(Ok(hash), |node| Err(not_comparable(&node)))
    }

    /// Folds in a part of the node.
    pub fn field(&mut self, field: &impl Field) {
        let (before, next) = (self.partial, self.view(field.view()));
        self.partial = mix(before, next);
        self.kept.push(field.to_value());
    }

    /// As [`field`](Hasher::field), for a part whose variables equality pairs.
    pub fn definition(&mut self, field: &impl Field) {
        self.in_region(Region::Simple, field);
    }

    /// As [`field`](Hasher::field), for a part that equality takes as a
    /// [`pattern`](crate::Equality::pattern).
    pub fn pattern(&mut self, field: &impl Field) {
        self.in_region(Region::Pattern, field);
    }

    fn in_region(&mut self, region: Region, field: &impl Field) {
        let outer = self.region;
        self.region = outer.enter(region);
        self.field(field);
        self.region = outer;
    }

    /// Runs `fold` for parts that equality may compare in another order than `fold` takes them.
    pub fn reordered(&mut self, fold: impl FnOnce(&mut Hasher)) {
        self.reordered += 1;
        fold(self);
        self.reordered -= 1;
    }

    #[inline(always)]
    pub(crate) fn view(&mut self, value: ValueRef<'_>) -> u64 {
        match value {
            ValueRef::Object(value) => self.value(value),
            ValueRef::None => 1,
            ValueRef::Bool(value) => 2 + u64::from(value),
            ValueRef::Int(value) => value as u64 ^ 0x51ed_270b << 32,
            ValueRef::Float(value) => mix(5, Scalar::float_bits(value)),
            ValueRef::DType(value) => u64::from(value.packed()) ^ 0x7a3c_9b11 << 32,
            ValueRef::Data(data) => self.packed(data.to_value()),
        }
    }

    #[cold]
    #[inline(never)]
    fn packed(&mut self, packed: Value) -> u64 {
        let hash = self.view(packed.view());
        self.kept.push(packed);
        hash
    }

    #[inline(always)]
    pub(crate) fn text(&mut self, text: &str) -> u64 {
        self.steps += text.len() as u64 / 32;
        FxBuildHasher.hash_one(text)
    }

    #[inline(always)]
    pub(crate) fn items<T>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
        hash: impl Fn(&mut Self, T) -> u64,
    ) -> u64 {
        let len = items.len() as u64;
        self.steps += len;
        items.fold(len + 7, |all, item| mix(all, hash(self, item)))
    }

    #[inline(always)]
    pub(crate) fn record(&mut self, record: &impl Record) -> u64 {
        let mut fold = Fold { hasher: self, hash: record.variant() };
        let Ok(()) = record.each_member(record, &mut fold);
        fold.hash
    }

    #[inline(always)]
    fn value(&mut self, value: &Value) -> u64 {
        self.entries[value.type_index()].0(self, value)
    }

    /// Runs `hash` on an object unless its result is remembered.
    #[inline(always)]
    fn once(&mut self, value: &Value, hash: impl FnOnce(&mut Self) -> u64) -> u64 {
        let type_bit: u64 = 1 << (value.type_index() % 64);
        if self.known_types & type_bit != 0
            && !value.is_unique()
            && let Some(known) = self.recall(value)
        {
            return known;
        }
        let before = self.steps;
        self.steps += 1;
        let hash = hash(self);
        if self.steps - before > WORTH_REMEMBERING && !value.is_unique() {
            self.remember(value, type_bit, hash);
            self.steps = before + 1;
        }
        hash
    }

    #[inline(never)]
    fn recall(&self, value: &Value) -> Option<u64> {
        self.known.get(&value.address()).copied()
    }

    #[inline(never)]
    fn remember(&mut self, value: &Value, type_bit: u64, hash: u64) {
        self.known_types |= type_bit;
        self.known.insert(value.address(), hash);
    }

    #[cold]
    #[inline(never)]
    fn with_more_stack(&mut self, value: &Value) -> u64 {
        let outer = self.stack;
        let hash = with_stack(|| {
            self.stack = Window::current();
            self.value(value)
        });
        self.stack = outer;
        hash
    }

    #[inline(always)]
    fn fields_of<T: Node>(&mut self, value: &Value) -> u64 {
        let node = value.expect_node::<T>();
        let seed = self.entries[value.type_index()].1;
        if let Some(hash_with) = T::HASH_WITH {
            self.partial = seed;
            hash_with(node, self);
            return self.partial;
        }
        let mut fold = Fold { hasher: self, hash: seed };
        let Ok(()) = node.each_compared(node, &mut fold);
        fold.hash
    }

    /// Numbers the definitions that a list may use before their places.
    #[inline(never)]
    fn hoist(&mut self, hoisting: Hoisting, list: Value) {
        let outer = self.region;
        for definition in hoisting.definitions(&list) {
            self.steps += 1;
            self.region = outer.enter(definition.field.compare_region());
            self.value(definition.variable);
        }
        self.region = outer;
    }

    /// The hash of a variable or dag node that is met for the first time.
    fn first_meeting(&mut self, value: &Value, fields: u64, is_variable: bool) -> u64 {
        let surely_free =
            is_variable && self.region == Region::Use && self.reordered == 0 && !self.left_out;
        let identity = match (self.blind, surely_free) {
            (true, _) => 0,
            (false, true) => value.address(),
            (false, false) => self.identities.len(),
        };
        let hash = mix(fields, identity as u64);
        self.identities.insert(value.address(), hash);
        hash
    }

    fn blindly(&mut self, value: &Value) -> u64 {
        self.left_out = true;
        let blind =
            self.blind_hasher.get_or_insert_with(|| Box::new(Hasher::new(Region::Use, true)));
        // An object equals itself here even if it holds something that cannot be compared.
        blind.value(value)
    }
}

struct Fold<'a> {
    hasher: &'a mut Hasher,
    hash: u64,
}

impl FieldSink<'_> for Fold<'_> {
    type Stop = Infallible;
    const DEFINITIONS_FIRST: bool = true;

    #[inline(always)]
    fn field<F: Field>(&mut self, meta: FieldMeta, field: &F, _: &F) -> Result<(), Infallible> {
        if meta.ignored {
            return Ok(());
        }
        if let Some(hoisting) = meta.hoisting {
            self.hasher.hoist(hoisting, field.to_value());
        }
        let outer = self.hasher.region;
        if meta.compare_region != Region::Use {
            self.hasher.region = outer.enter(meta.compare_region);
        }
        self.hash = mix(self.hash, field.hash_field(self.hasher));
        if meta.compare_region != Region::Use {
            self.hasher.region = outer;
        }
        Ok(())
    }
}

pub(crate) fn hash_node<T: Node>(this: &mut Hasher, value: &Value) -> u64 {
    if !this.stack.has_room() {
        return this.with_more_stack(value);
    }
    Value::prefetch_following(value);
    match T::EQUALITY {
        EqualityKind::ConstTree | EqualityKind::Singleton
            if !this.blind && T::HAS_CHILDREN && may_bind(value) =>
        {
            this.blindly(value)
        }
        EqualityKind::Tree | EqualityKind::ConstTree | EqualityKind::Singleton => {
            this.once(value, |this| this.fields_of::<T>(value))
        }
        EqualityKind::Dag | EqualityKind::Var => {
            if let Some(known) = this.identities.get(&value.address()) {
                return *known;
            }
            let outer = this.region;
            let is_variable = T::EQUALITY == EqualityKind::Var;
            if is_variable {
                this.region = outer.inside_variable();
            }
            let fields = this.fields_of::<T>(value);
            this.region = outer;
            this.first_meeting(value, fields, is_variable)
        }
        EqualityKind::Unsupported => {
            this.unsupported.get_or_insert_with(|| value.clone());
            0
        }
    }
}

/// Whether a const-tree or singleton may hold variables. The summary may say too much, so it only
/// serves for singletons, which are the same object on both sides.
fn may_bind(value: &Value) -> bool {
    value.may_hold(crate::object::Summary::IDENTITY)
        || value.node_type().equality() == EqualityKind::ConstTree
}

/// The work of comparing or hashing a string or scalar, in steps.
#[inline]
pub(crate) fn plain_cost(value: &Value) -> u64 {
    let bytes = value.as_str().map(str::len).unwrap_or_else(|| match value.as_scalar() {
        Some(Scalar::Blob(Blob::Bytes(bytes) | Blob::Tensor(bytes))) => bytes.len(),
        Some(Scalar::Blob(Blob::Shape(dimensions))) => size_of_val(&**dimensions),
        Some(Scalar::BigInt(digits)) => digits.len(),
        _ => 0,
    });
    bytes as u64 / 32
}

pub(crate) fn hash_plain(this: &mut Hasher, value: &Value) -> u64 {
    this.once(value, |this| {
        this.steps += plain_cost(value);
        FxBuildHasher.hash_one(value)
    })
}

pub(crate) fn hash_array(this: &mut Hasher, array: &Value) -> u64 {
    if !this.stack.has_room() {
        return this.with_more_stack(array);
    }
    this.once(array, |this| {
        let items = array.as_items().unwrap_or_default();
        items.iter().fold(items.len() as u64 + 7, |hash, item| mix(hash, this.value(item)))
    })
}

pub(crate) fn hash_map(this: &mut Hasher, map: &Value) -> u64 {
    if !this.stack.has_room() {
        return this.with_more_stack(map);
    }
    this.once(map, |this| {
        let entries = map.as_entries().unwrap_or_default();
        this.steps += entries.len() as u64;
        // Other keys are found through the pairing or by identity, so they have no order that both
        // sides agree on: their entries only count.
        let has_own_hash = |key: &Value| {
            let singleton = key.node_type().equality() == EqualityKind::Singleton;
            key.as_str().is_some() || key.as_scalar().is_some() || singleton
        };
        let mut sorted: Vec<(u64, &Value)> = entries
            .iter()
            .filter(|(key, _)| has_own_hash(key))
            .map(|(key, value)| (this.value(key), value))
            .collect();
        sorted.sort_unstable_by_key(|(key, _)| *key);
        let untied = || sorted.chunk_by(|a, b| a.0 == b.0).filter(|tied| tied.len() == 1).flatten();
        this.left_out |= untied().count() < entries.len();
        let reordered = usize::from(entries.len() > 1);
        this.reordered += reordered;
        let seed = mix(11, entries.len() as u64);
        let hash =
            untied().fold(seed, |hash, (key, value)| mix(mix(hash, *key), this.value(value)));
        this.reordered -= reordered;
        hash
    })
}
