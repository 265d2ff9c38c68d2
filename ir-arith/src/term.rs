//! The arena of terms.
//!
//! `Terms` stores each distinct expression once (hash-consing), so a `Term` is just an index, and
//! comparing two is cheap. The `Node` behind a term holds its operator and operands, and a summary
//! of its subtree, such as its size and effect, which saves the analyses many searches.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::{Family, Math, Op, TermType};

/// Recursive analyses look no further into a term that is deeper than this.
pub(crate) const MAX_DEPTH: u16 = 64;

/// A *user* of a term has that term as its newest operand. Each term lists up to this many users,
/// and later ones go to the hash table.
const USERS_PER_TERM: usize = 3;
/// Ends a list of users. The first term has no operands, so it is never a user.
const NO_USER: Term = Term(0);

pub(crate) type TermList = SmallVec<[Term; 6]>;

/// An expression in one [`Terms`] arena. Terms are equal exactly when their structure is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    /// A dense index, for tables kept beside the arena.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What evaluating a term may do besides giving its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    /// Nothing.
    Pure,
    /// The term reads state. It has one value within an expression, but the value may change later.
    Reads,
    /// The term may do anything, so it is never merged, dropped, duplicated or reordered.
    Writes,
}

/// A term, with a summary of what lies beneath it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub dtype: TermType,
    pub effect: Effect,
    /// Whether evaluation can fail, signed overflow aside.
    pub partial: bool,
    /// Whether a part of it is hidden, and so may mention any variable.
    pub hides: bool,
    /// Whether it holds a `let`, which a copy would define a second time.
    pub defines: bool,
    /// Occurrences of extrema and choices, saturating. Each doubles the cases that a
    /// proof may have to tell apart.
    pub cases: u8,
    pub depth: u16,
    /// Occurrences of nodes, saturating.
    pub size: u32,
    /// Occurrences of divisions and remainders, saturating.
    pub divisions: u32,
    /// A Bloom filter of the variables and opaque terms within.
    pub unknowns: u64,
    /// A literal's bits, a variable's number or an opaque head.
    payload: u64,
    arity: u32,
    /// The head of this term's list of users, and this term's successor in the list that it is on.
    first_user: Term,
    next_user: Term,
    /// The operands, if there are at most three. Otherwise `args[0]` is their position in
    /// `Terms::long_args`.
    pub args: [Term; 3],
}

/// Owns terms.
#[derive(Debug, Default)]
pub struct Terms {
    nodes: Vec<Node>,
    long_args: Vec<Term>,
    table: HashTable<(Term, u32)>,
    /// The opaque heads that stand for known functions.
    pub(crate) math: Vec<(u64, Math)>,
}

impl Terms {
    /// An arena with room for the terms of a small function.
    pub(crate) fn roomy() -> Terms {
        let (nodes, table) = (Vec::with_capacity(256), HashTable::with_capacity(128));
        Terms { nodes, table, ..Terms::default() }
    }

    /// A new variable, unequal to every other.
    pub fn var(&mut self, dtype: TermType) -> Term {
        self.push(Op::Var, dtype, self.nodes.len() as u64, &[], Effect::Pure)
    }

    /// An integer or boolean literal, or `None` if the scalar type `dtype` cannot hold `value`.
    pub fn int(&mut self, dtype: TermType, value: i128) -> Option<Term> {
        (dtype.is_discrete() && dtype.lanes() == 1 && dtype.holds(value))
            .then(|| self.intern(Op::Int, dtype, value as u64, &[], Effect::Pure))
    }

    /// A boolean literal.
    pub fn bool(&mut self, value: bool) -> Term {
        self.intern(Op::Int, TermType::BOOL, value.into(), &[], Effect::Pure)
    }

    /// A float literal, or `None` if `dtype` is no scalar float type.
    pub fn float(&mut self, dtype: TermType, value: f64) -> Option<Term> {
        (dtype.kind() == Family::Float && dtype.lanes() == 1)
            .then(|| self.intern(Op::Float, dtype, value.to_bits(), &[], Effect::Pure))
    }

    /// An application of the uninterpreted function `head`.
    pub fn opaque(&mut self, head: u64, dtype: TermType, args: &[Term], effect: Effect) -> Term {
        self.intern(Op::Opaque, dtype, head, args, effect)
    }

    /// Says that `head` is this function, so that it can be folded where its result is exact.
    pub fn interpret(&mut self, head: u64, function: Math) {
        if !self.math.contains(&(head, function)) {
            self.math.push((head, function));
        }
    }

    /// An expression that the engine cannot look into, told from others by `head`.
    pub fn hidden(&mut self, head: u64, dtype: TermType, effect: Effect) -> Term {
        let term = self.opaque(head, dtype, &[], effect);
        self.nodes[term.index()].hides = true;
        term
    }

    /// An operator applied to operands, or `None` if that is ill-typed.
    pub fn apply(&mut self, op: Op, dtype: TermType, args: &[Term]) -> Option<Term> {
        let mut types = [dtype; 3];
        let types = types.get_mut(..args.len())?;
        for (slot, &arg) in types.iter_mut().zip(args) {
            *slot = self.dtype(arg);
        }
        let well_formed =
            op.accepts(types, dtype) && (op != Op::Let || self.op(args[0]) == Op::Var);
        well_formed.then(|| self.make(op, dtype, args))
    }

    /// A binary operator whose type follows from its operands, or `None` if that is ill-typed.
    pub fn binary(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        let dtype = self.dtype(a);
        let truth = TermType::BOOL.with_lanes(dtype.lanes());
        self.apply(op, if op.is_comparison() { truth } else { dtype }, &[a, b])
    }

    /// The operator at the root.
    pub fn op(&self, term: Term) -> Op {
        self.node(term).op
    }

    /// The type.
    pub fn dtype(&self, term: Term) -> TermType {
        self.node(term).dtype
    }

    /// The strongest effect within.
    pub fn effect(&self, term: Term) -> Effect {
        self.node(term).effect
    }

    /// Whether `term` holds one made by [`Terms::hidden`].
    pub fn hides(&self, term: Term) -> bool {
        self.node(term).hides
    }

    /// The operands.
    pub fn args(&self, term: Term) -> &[Term] {
        let node = self.node(term);
        let arity = node.arity as usize;
        node.args.get(..arity).unwrap_or_else(|| &self.long_args[node.args[0].index()..][..arity])
    }

    /// The value of an integer or boolean literal.
    pub fn as_int(&self, term: Term) -> Option<i128> {
        let node = self.node(term);
        (node.op == Op::Int).then(|| match node.dtype.kind() {
            Family::Int => i128::from(node.payload as i64),
            _ => i128::from(node.payload),
        })
    }

    /// The value of a float literal.
    pub fn as_float(&self, term: Term) -> Option<f64> {
        let node = self.node(term);
        (node.op == Op::Float).then(|| f64::from_bits(node.payload))
    }

    /// The head of an opaque term.
    pub fn head(&self, term: Term) -> Option<u64> {
        let node = self.node(term);
        (node.op == Op::Opaque).then_some(node.payload)
    }

    /// The value of an integer literal that can be negated in 64 bits.
    pub(crate) fn as_small(&self, term: Term) -> Option<i64> {
        let node = self.node(term);
        let value = node.payload as i64;
        let fits = value >= 0 || node.dtype.is_signed() && value != i64::MIN;
        (node.op == Op::Int && fits).then_some(value)
    }

    pub(crate) fn node(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }

    pub(crate) fn size(&self, term: Term) -> u32 {
        self.node(term).size
    }

    /// As [`Terms::apply`], for operands that are known to be well-typed.
    #[inline]
    pub(crate) fn make(&mut self, op: Op, dtype: TermType, args: &[Term]) -> Term {
        self.intern(op, dtype, 0, args, Effect::Pure)
    }

    /// `term` with other operands of the same types.
    pub(crate) fn with_args(&mut self, term: Term, args: &[Term]) -> Term {
        if self.args(term) == args {
            return term;
        }
        let Node { op, dtype, payload, effect, .. } = *self.node(term);
        let effect = if op == Op::Opaque { effect } else { Effect::Pure };
        self.intern(op, dtype, payload, args, effect)
    }

    /// Whether `unknown`, a variable or an opaque term, may occur in `term`.
    pub(crate) fn mentions(&self, term: Term, unknown: Term) -> bool {
        if self.node(term).hides {
            return true;
        }
        let mask = self.node(unknown).unknowns;
        let mut seen = FxHashSet::default();
        let mut pending = TermList::from_slice(&[term]);
        while let Some(next) = pending.pop() {
            if next == unknown {
                return true;
            }
            // Operands have lower indices than the terms that hold them, so a term with a lower
            // index than `unknown` cannot hold it.
            if next > unknown && self.node(next).unknowns & mask == mask && seen.insert(next) {
                pending.extend_from_slice(self.args(next));
            }
        }
        false
    }

    /// Adds the variables and outermost opaque terms of `term` to `found`. A term too large to
    /// search gives some of them.
    pub(crate) fn collect_unknowns(&self, term: Term, found: &mut TermList) {
        let mut pending: SmallVec<[Term; 16]> = SmallVec::from_slice(&[term]);
        for _ in 0..512 {
            let Some(next) = pending.pop() else { return };
            match self.op(next) {
                Op::Var | Op::Opaque if !found.contains(&next) => found.push(next),
                Op::Var | Op::Opaque => {}
                _ => pending.extend_from_slice(self.args(next)),
            }
        }
    }

    /// The operands of a nest of `op`, left to right. A nest too large to open keeps inner nodes.
    #[inline]
    pub(crate) fn operands_of(&self, op: Op, term: Term) -> TermList {
        let mut operands = TermList::new();
        self.push_operands(op, term, 0, &mut operands);
        operands
    }

    /// `waiting` is the number of right operands that are still to come after `term`.
    fn push_operands(&self, op: Op, mut term: Term, waiting: usize, to: &mut TermList) {
        loop {
            let Node { op: own, args: [a, b, _], .. } = *self.node(term);
            if own != op || to.len() + waiting >= 24 {
                return to.push(term);
            }
            self.push_operands(op, a, waiting + 1, to);
            term = b;
        }
    }

    /// Finds or adds a term.
    #[inline(always)]
    fn intern(
        &mut self,
        op: Op,
        dtype: TermType,
        payload: u64,
        args: &[Term],
        own: Effect,
    ) -> Term {
        // Nearly all terms have no operand or two, and code for an array of that length has no loops.
        match *args {
            [] => self.intern_by_users(op, dtype, payload, [], own),
            [a, b] => self.intern_by_users(op, dtype, payload, [a, b], own),
            _ => self.intern_by_users(op, dtype, payload, args, own),
        }
    }

    /// Most terms are found among the users of their newest operand, which is more likely to be in
    /// the processor's cache than the hash table is.
    #[inline(never)]
    fn intern_by_users(
        &mut self,
        op: Op,
        dtype: TermType,
        payload: u64,
        args: impl AsRef<[Term]>,
        own: Effect,
    ) -> Term {
        let args = args.as_ref();
        let Some(&newest) = args.iter().max() else {
            return self.intern_by_hash(op, dtype, payload, args, own);
        };
        let first_user = self.node(newest).first_user;
        let mut user = first_user;
        for _ in 0..USERS_PER_TERM {
            if user == NO_USER {
                let term = self.push(op, dtype, payload, args, own);
                self.nodes[term.index()].next_user = first_user;
                self.nodes[newest.index()].first_user = term;
                return term;
            }
            if self.is(user, op, dtype, payload, args, own) {
                return user;
            }
            user = self.node(user).next_user;
        }
        self.intern_by_hash(op, dtype, payload, args, own)
    }

    #[inline(always)]
    fn is(
        &self,
        term: Term,
        op: Op,
        dtype: TermType,
        payload: u64,
        args: &[Term],
        own: Effect,
    ) -> bool {
        let node = self.node(term);
        let has_args = || match node.args.get(..args.len()) {
            Some(inline) => inline.iter().zip(args).all(|(a, b)| a == b),
            None => self.args(term) == args,
        };
        node.arity as usize == args.len()
            && has_args()
            && (node.op, node.payload, node.dtype) == (op, payload, dtype)
            && node.effect >= own
    }

    #[inline(always)]
    fn intern_by_hash(
        &mut self,
        op: Op,
        dtype: TermType,
        payload: u64,
        args: &[Term],
        own: Effect,
    ) -> Term {
        let shape = (op as u64) << 40
            | (dtype.kind() as u64) << 32
            | u64::from(dtype.bits()) << 16
            | u64::from(dtype.lanes());
        let operands: u64 =
            args.iter().fold(0u64, |mix, arg| mix.rotate_left(21) ^ u64::from(arg.0));
        let hash = FxBuildHasher.hash_one((shape, payload, operands)) as u32;
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let same = |&(term, stored): &(Term, u32)| {
            stored == hash && self.is(term, op, dtype, payload, args, own)
        };
        if let Some(&(term, _)) = self.table.find(spread(hash), same) {
            return term;
        }
        let term = self.push(op, dtype, payload, args, own);
        self.table.insert_unique(spread(hash), (term, hash), |entry| spread(entry.1));
        term
    }

    #[inline(always)]
    fn push(&mut self, op: Op, dtype: TermType, payload: u64, args: &[Term], own: Effect) -> Term {
        let term = Term(self.nodes.len() as u32);
        let mut node = Node {
            op,
            dtype,
            effect: own,
            partial: self.can_fail(op, dtype, args),
            hides: false,
            defines: op == Op::Let,
            cases: u8::from(matches!(op, Op::Min | Op::Max | Op::Select | Op::IfThenElse)),
            depth: 1,
            size: 1,
            divisions: op.is_division().into(),
            unknowns: 0,
            payload,
            arity: args.len() as u32,
            first_user: NO_USER,
            next_user: NO_USER,
            args: [Term(self.long_args.len() as u32); 3],
        };
        if matches!(op, Op::Var | Op::Opaque) {
            node.unknowns = 1 << (term.0.wrapping_mul(0x9e37_79b9) >> 26);
        }
        match node.args.get_mut(..args.len()) {
            Some(inline) => inline.copy_from_slice(args),
            None => self.long_args.extend_from_slice(args),
        }
        for &arg in args {
            let arg = self.node(arg);
            node.effect = node.effect.max(arg.effect);
            node.partial |= arg.partial;
            node.hides |= arg.hides;
            node.defines |= arg.defines;
            node.cases = node.cases.saturating_add(arg.cases);
            node.depth = node.depth.max(arg.depth.saturating_add(1));
            node.size = node.size.saturating_add(arg.size);
            node.divisions = node.divisions.saturating_add(arg.divisions);
            node.unknowns |= arg.unknowns;
        }
        self.nodes.push(node);
        term
    }

    #[inline]
    fn can_fail(&self, op: Op, dtype: TermType, args: &[Term]) -> bool {
        let second_within = |range: std::ops::Range<i128>| {
            self.as_int(args[1]).is_some_and(|value| range.contains(&value))
        };
        match op {
            Op::Opaque => true,
            Op::Shl | Op::Shr => !second_within(0..dtype.bits().into()),
            Op::Cast => dtype.is_integer() && self.dtype(args[0]).kind() == Family::Float,
            _ => op.is_division() && dtype.is_integer() && !second_within(1..i128::MAX),
        }
    }
}
