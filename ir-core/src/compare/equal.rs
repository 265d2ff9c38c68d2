//! The equality algorithm.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::known_equal::KnownEqual;
use super::{Mismatch, WORTH_REMEMBERING};
use crate::node::{FieldSink, Node};
use crate::object::{Summary, all_types};
use crate::reflect::{FieldMeta, Hoisting};
use crate::stack::Window;
use crate::value::MapBody;
use crate::{EqualityKind, Field, Region, Result, Step, Value, ValueRef, with_stack};

pub(crate) type EqualFn = fn(&mut Equality, &Value, &Value) -> Verdict;
type Verdict = Result<(), Unequal>;

/// Ends a comparison: the values differ.
#[derive(Clone, Copy, Debug)]
pub struct Unequal;

/// A comparison in progress, as a node's `equal_with` function sees it.
pub struct Equality {
    entries: &'static [EqualFn],
    stack: Window,
    region: Region,
    steps: u64,
    /// The partner of each paired left node, by its address. There are no scopes.
    partners: FxHashMap<usize, Value>,
    paired_right: FxHashSet<usize>,
    known: KnownEqual,
    /// Map keys that were looked up without a partner.
    unpaired_keys: FxHashSet<usize>,
    /// The left and right steps to the mismatch, innermost first.
    trail: Vec<(Step, Step)>,
    unsupported: Option<Value>,
    /// What `equal_with` functions passed in. It may be temporary, and the tables go by address.
    kept: Vec<Value>,
}

impl Equality {
    pub(super) fn run(
        region: Region,
        left: ValueRef<'_>,
        right: ValueRef<'_>,
    ) -> Result<Option<Mismatch>> {
        static ENTRIES: OnceLock<Vec<EqualFn>> = OnceLock::new();
        let mut this = Equality {
            entries: ENTRIES
                .get_or_init(|| all_types().iter().map(|ty| ty.operations.equal).collect()),
            stack: Window::default(),
            region,
            steps: 0,
            partners: FxHashMap::default(),
            paired_right: FxHashSet::default(),
            known: KnownEqual::default(),
            unpaired_keys: FxHashSet::default(),
            trail: Vec::new(),
            unsupported: None,
            kept: Vec::new(),
        };
        let typed = match (left, right) {
            (ValueRef::Data(left), ValueRef::Data(right)) => left.__equal(right, &mut this),
            _ => None,
        };
        if typed.unwrap_or_else(|| this.views(left, right)).is_ok() {
            return Ok(None);
        }
        let (left, right): (Vec<Step>, Vec<Step>) = this.trail.into_iter().rev().unzip();
        let mismatch =
            Mismatch { left: left.into_iter().collect(), right: right.into_iter().collect() };
        match this.unsupported {
            Some(node) => Err(super::hash::not_comparable(&node).with_path(&mismatch.left)),
            None => Ok(Some(mismatch)),
        }
    }

    /// Compares two parts of the nodes, which a mismatch path calls `name`.
    pub fn field<F: Field>(
        &mut self,
        name: &'static str,
        left: &F,
        right: &F,
    ) -> Result<(), Unequal> {
        self.kept.extend([left.to_value(), right.to_value()]);
        FieldSink::field(self, FieldMeta::plain(name), left, right)
    }

    /// As [`field`](Equality::field), pairing the variables in both parts.
    pub fn definition<F: Field>(
        &mut self,
        name: &'static str,
        left: &F,
        right: &F,
    ) -> Result<(), Unequal> {
        self.in_region(Region::Simple, name, left, right)
    }

    /// As [`definition`](Equality::definition), also pairing the variables in the variables' types.
    pub fn pattern<F: Field>(
        &mut self,
        name: &'static str,
        left: &F,
        right: &F,
    ) -> Result<(), Unequal> {
        self.in_region(Region::Pattern, name, left, right)
    }

    fn in_region<F: Field>(
        &mut self,
        compare_region: Region,
        name: &'static str,
        left: &F,
        right: &F,
    ) -> Verdict {
        self.kept.extend([left.to_value(), right.to_value()]);
        FieldSink::field(self, FieldMeta { compare_region, ..FieldMeta::plain(name) }, left, right)
    }

    #[inline(always)]
    pub(crate) fn views(&mut self, left: ValueRef<'_>, right: ValueRef<'_>) -> Verdict {
        match (left, right) {
            (ValueRef::Object(left), ValueRef::Object(right)) => self.values(left, right),
            (ValueRef::Data(_), _) | (_, ValueRef::Data(_)) => self.packed(left, right),
            _ if left.same_as(right) => Ok(()),
            _ => Err(Unequal),
        }
    }

    #[cold]
    #[inline(never)]
    fn packed(&mut self, left: ValueRef<'_>, right: ValueRef<'_>) -> Verdict {
        let [left, right] = [left, right].map(ValueRef::to_value);
        let verdict = self.views(left.view(), right.view());
        self.kept.extend([left, right]);
        verdict
    }

    /// Notes work that was done outside any object, so that the node which caused it is remembered.
    #[inline(always)]
    pub(crate) fn count(&mut self, steps: usize) {
        self.steps += steps as u64;
    }

    /// Whether `compare` succeeds. Where it fails is forgotten.
    pub(crate) fn holds(&mut self, compare: impl FnOnce(&mut Self) -> Verdict) -> bool {
        let before = self.trail.len();
        compare(self).map_err(|Unequal| self.trail.truncate(before)).is_ok()
    }

    #[inline(always)]
    pub(crate) fn texts(&mut self, left: &str, right: &str) -> Verdict {
        self.count(left.len() / 32);
        if left == right { Ok(()) } else { Err(Unequal) }
    }

    #[inline(always)]
    pub(crate) fn items<T>(
        &mut self,
        left: &[T],
        right: &[T],
        compare: impl Fn(&mut Self, &T, &T) -> Verdict,
    ) -> Verdict {
        self.count(left.len());
        for (at, (left, right)) in left.iter().zip(right).enumerate() {
            compare(self, left, right)
                .map_err(|Unequal| self.differ_at(Step::Item(at), Step::Item(at)))?;
        }
        let at = left.len().min(right.len());
        match left.len().cmp(&right.len()) {
            std::cmp::Ordering::Equal => Ok(()),
            std::cmp::Ordering::Less => Err(self.differ_at(Step::MissingItem(at), Step::Item(at))),
            std::cmp::Ordering::Greater => {
                Err(self.differ_at(Step::Item(at), Step::MissingItem(at)))
            }
        }
    }

    #[inline(always)]
    fn values(&mut self, left: &Value, right: &Value) -> Verdict {
        if left.same_as(right) && !left.may_hold(Summary::IDENTITY) {
            return Ok(());
        }
        if left.type_index() != right.type_index() {
            return Err(Unequal);
        }
        self.entries[left.type_index()](self, left, right)
    }

    /// Runs `compare` on two objects unless they are known to be equal.
    #[inline(always)]
    fn once(
        &mut self,
        left: &Value,
        right: &Value,
        compare: impl FnOnce(&mut Self) -> Verdict,
    ) -> Verdict {
        if self.known.contains(left, right) {
            return Ok(());
        }
        let before = self.steps;
        self.steps += 1;
        compare(self)?;
        if self.steps - before > WORTH_REMEMBERING && !(left.is_unique() && right.is_unique()) {
            self.known.insert(left, right);
            self.steps = before + 1;
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn with_more_stack(&mut self, left: &Value, right: &Value) -> Verdict {
        let outer = self.stack;
        let verdict = with_stack(|| {
            self.stack = Window::current();
            self.entries[left.type_index()](self, left, right)
        });
        self.stack = outer;
        verdict
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn differ_at(&mut self, left: Step, right: Step) -> Unequal {
        self.trail.push((left, right));
        Unequal
    }

    #[cold]
    #[inline(never)]
    fn differ_in(&mut self, field: &'static str) -> Unequal {
        self.differ_at(Step::Field(field), Step::Field(field))
    }

    /// The verdict on two nodes with identity, if an earlier pairing decides it.
    #[inline]
    fn by_pairing(&self, left: &Value, right: &Value) -> Option<Verdict> {
        match self.partners.get(&left.address()) {
            Some(partner) => Some(if partner.same_as(right) { Ok(()) } else { Err(Unequal) }),
            None => self.paired_right.contains(&right.address()).then_some(Err(Unequal)),
        }
    }

    fn pair(&mut self, left: &Value, right: &Value) {
        // A map with this key was compared by the key itself, and would now be by its partner.
        if self.unpaired_keys.remove(&left.address()) && !left.same_as(right) {
            self.known = KnownEqual::default();
        }
        self.partners.insert(left.address(), right.clone());
        self.paired_right.insert(right.address());
    }

    fn partner_of_key(&mut self, key: &Value) -> Value {
        self.partners.get(&key.address()).cloned().unwrap_or_else(|| {
            if key.may_hold(Summary::IDENTITY) {
                self.unpaired_keys.insert(key.address());
            }
            key.clone()
        })
    }

    /// Pairs the definitions that two lists may use before their places. If one list has more of
    /// them, the comparison of the items finds out where.
    #[inline(never)]
    fn hoist(&mut self, hoisting: Hoisting, left: Value, right: Value) -> Verdict {
        let outer = self.region;
        for (a, b) in hoisting.definitions(&left).iter().zip(hoisting.definitions(&right)) {
            self.steps += 1;
            self.region = outer.enter(a.field.compare_region());
            if self.values(a.variable, b.variable).is_err() {
                let (a, b) = (a.steps(&left), b.steps(&right));
                // The two paths are kept in step, so they can only part where both go on.
                if a.len() != b.len() {
                    self.trail.clear();
                }
                let shown = if a.len() == b.len() { a.len() } else { 1 };
                self.trail.extend(a.into_iter().zip(b).take(shown).rev());
                return Err(Unequal);
            }
        }
        self.region = outer;
        Ok(())
    }

    #[inline(always)]
    fn fields_of<T: Node>(&mut self, left: &Value, right: &Value) -> Verdict {
        let (left, right) = (left.expect_node::<T>(), right.expect_node::<T>());
        match T::EQUAL_WITH {
            Some(equal) => equal(left, right, self),
            None => left.each_compared(right, self),
        }
    }
}

impl FieldSink<'_> for Equality {
    type Stop = Unequal;
    const DEFINITIONS_FIRST: bool = true;

    #[inline(always)]
    fn field<F: Field>(&mut self, meta: FieldMeta, left: &F, right: &F) -> Verdict {
        if meta.ignored {
            return Ok(());
        }
        if let Some(hoisting) = meta.hoisting {
            self.hoist(hoisting, left.to_value(), right.to_value())
                .map_err(|Unequal| self.differ_in(meta.name))?;
        }
        let verdict = if meta.compare_region == Region::Use {
            left.equal_field(right, self)
        } else {
            let outer = self.region;
            self.region = outer.enter(meta.compare_region);
            let verdict = left.equal_field(right, self);
            self.region = outer;
            verdict
        };
        verdict.map_err(|Unequal| self.differ_in(meta.name))
    }
}

pub(crate) fn equal_nodes<T: Node>(this: &mut Equality, left: &Value, right: &Value) -> Verdict {
    if !this.stack.has_room() {
        return this.with_more_stack(left, right);
    }
    Value::prefetch_following(left);
    Value::prefetch_following(right);
    match T::EQUALITY {
        EqualityKind::ConstTree | EqualityKind::Singleton if left.same_as(right) => Ok(()),
        EqualityKind::Tree | EqualityKind::ConstTree => {
            this.once(left, right, |this| this.fields_of::<T>(left, right))
        }
        EqualityKind::Dag | EqualityKind::Var => {
            this.by_pairing(left, right).unwrap_or_else(|| {
                let outer = this.region;
                let is_variable = T::EQUALITY == EqualityKind::Var;
                if is_variable {
                    this.region = outer.inside_variable();
                }
                this.fields_of::<T>(left, right)?;
                this.region = outer;
                if is_variable && outer == Region::Use && !left.same_as(right) {
                    return Err(Unequal);
                }
                this.pair(left, right);
                Ok(())
            })
        }
        EqualityKind::Singleton => Err(Unequal),
        EqualityKind::Unsupported => {
            this.unsupported = Some(left.clone());
            Err(Unequal)
        }
    }
}

pub(crate) fn equal_plain(this: &mut Equality, left: &Value, right: &Value) -> Verdict {
    this.once(left, right, |this| {
        this.steps += super::hash::plain_cost(left);
        if left == right { Ok(()) } else { Err(Unequal) }
    })
}

pub(crate) fn equal_arrays(this: &mut Equality, left: &Value, right: &Value) -> Verdict {
    if !this.stack.has_room() {
        return this.with_more_stack(left, right);
    }
    this.once(left, right, |this| {
        let [left, right] = [left, right].map(|array| array.as_items().unwrap_or_default());
        this.items(left, right, Equality::values)
    })
}

pub(crate) fn equal_maps(this: &mut Equality, left: &Value, right: &Value) -> Verdict {
    if !this.stack.has_room() {
        return this.with_more_stack(left, right);
    }
    this.once(left, right, |this| {
        let (left, right) = (left.expect_node::<MapBody>(), right.expect_node::<MapBody>());
        this.steps += left.entries.len() as u64;
        let mut matched = vec![false; right.entries.len()];
        for (key, value) in &left.entries {
            let partner = this.partner_of_key(key);
            let Some(position) = right.position(&partner) else {
                return Err(this.differ_at(Step::Key(key.clone()), Step::MissingKey(partner)));
            };
            matched[position] = true;
            this.values(value, &right.entries[position].1)
                .map_err(|Unequal| this.differ_at(Step::Key(key.clone()), Step::Key(partner)))?;
        }
        match matched.iter().position(|matched| !matched) {
            Some(extra) => {
                let key = &right.entries[extra].0;
                Err(this.differ_at(Step::MissingKey(key.clone()), Step::Key(key.clone())))
            }
            None if left.entries.len() != right.entries.len() => Err(Unequal),
            None => Ok(()),
        }
    })
}
