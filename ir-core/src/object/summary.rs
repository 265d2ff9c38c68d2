//! Summaries of the kinds of node in a subtree, which let a traversal skip it.

use std::ops::{BitOr, BitOrAssign};

use super::NodeType;
use crate::Field;
use crate::node::{EqualityKind, FieldSink, Node};
use crate::reflect::FieldMeta;

/// A set of kinds, in the 48 bits of a tag above the type index. It may say too much, never too
/// little. Its low 16 bits are always zero, so storing it never changes an object's type.
#[derive(Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub struct Summary(u64);

impl Default for Summary {
    fn default() -> Summary {
        Summary::ALL
    }
}

const FIRST_KIND_BIT: usize = 21;
const KIND_BITS: usize = 64 - FIRST_KIND_BIT;
/// How many bits stay for the types without one of their own.
const LEAST_SHARED_BITS: usize = 6;

impl Summary {
    pub(crate) const NONE: Summary = Summary(0);
    /// In every summary, so that wanting it means wanting every value.
    pub(crate) const ALWAYS: Summary = Summary(1 << 16);
    /// A node whose identity matters, such as a variable.
    pub(crate) const IDENTITY: Summary = Summary(1 << 17);
    /// A node that any rewrite changes.
    pub(crate) const NEEDS_REWRITE: Summary = Summary(1 << 18);
    /// A node that tells something about what follows it.
    pub(crate) const AFFECTS_LATER: Summary = Summary(1 << 19);
    /// A node with a field that defines variables.
    pub(crate) const DEFINES: Summary = Summary(1 << 20);
    pub(crate) const ALL: Summary = Summary(!0xffff);

    #[inline(always)]
    pub(crate) const fn from_tag(tag: u64) -> Summary {
        Summary(tag & Summary::ALL.0)
    }

    #[inline(always)]
    pub(crate) const fn bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub(crate) fn meets(self, other: Summary) -> bool {
        self.0 & other.0 != 0
    }

    /// What a traversal must want in order to meet every value of `node_type`.
    pub(crate) fn wanting(node_type: &NodeType) -> Summary {
        match node_type.own_summary().0 >> FIRST_KIND_BIT << FIRST_KIND_BIT {
            0 => Summary::ALL,
            kind => Summary(kind),
        }
    }

    #[inline(always)]
    pub(crate) fn of<T: Node>(node: &T) -> Summary {
        let mut summary = T::class().node_type().own_summary();
        let Ok(()) = node.each_field(node, &mut summary);
        if node.needs_rewrite() {
            summary |= Summary::NEEDS_REWRITE;
        }
        if node.affects_later() {
            summary |= Summary::AFFECTS_LATER;
        }
        summary
    }
}

impl FieldSink<'_> for Summary {
    type Stop = std::convert::Infallible;

    #[inline(always)]
    fn field<F: Field>(&mut self, meta: FieldMeta, field: &F, _: &F) -> Result<(), Self::Stop> {
        if !meta.location {
            *self |= field.summarize();
        }
        Ok(())
    }
}

impl BitOr for Summary {
    type Output = Summary;

    #[inline(always)]
    fn bitor(self, other: Summary) -> Summary {
        Summary(self.0 | other.0)
    }
}

impl BitOrAssign for Summary {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Summary) {
        self.0 |= other.0;
    }
}

/// The summary of one node of each type; `types` lists each family's members together.
///
/// Types that ask for a bit get one while they last. The remaining bits are dealt out among the
/// families, so that looking for a rare statement does not stop at expressions or types.
pub(super) fn assign_bits(types: &[&'static NodeType]) -> Vec<Summary> {
    let has_kind = |ty: &NodeType| !ty.declaration.plain && !ty.declaration.base && !ty.is_data();
    let asking = types.iter().filter(|ty| has_kind(ty) && ty.declaration.own_bit).count();
    let own_bits = asking.min(KIND_BITS - LEAST_SHARED_BITS);
    let shared_bits = KIND_BITS - own_bits;
    let families = family_numbers(types);
    let family_count = families.iter().max().map_or(1, |last| last + 1);
    let mut dealt = vec![0; family_count];
    let mut own_dealt = 0;
    let mut summaries = Vec::with_capacity(types.len());
    for (node_type, family) in types.iter().zip(families) {
        let mut summary = Summary::ALWAYS;
        if has_kind(node_type) {
            let bit = if node_type.declaration.own_bit && own_dealt < own_bits {
                own_dealt += 1;
                own_dealt - 1
            } else {
                dealt[family] += 1;
                let turn = dealt[family] % (shared_bits / family_count).max(1);
                own_bits + (family + turn * family_count) % shared_bits
            };
            summary |= Summary(1 << (FIRST_KIND_BIT + bit));
        }
        // A rewrite records its result for a dag node even if nothing changed.
        if node_type.declaration.equality == EqualityKind::Dag {
            summary |= Summary::NEEDS_REWRITE;
        }
        if node_type.has_defining_field() {
            summary |= Summary::DEFINES;
        }
        let by_structure = matches!(
            node_type.declaration.equality,
            EqualityKind::Tree | EqualityKind::ConstTree | EqualityKind::Singleton
        );
        summaries.push(if by_structure { summary } else { summary | Summary::IDENTITY });
    }
    summaries
}

/// Each open type under the root starts a family; the final ones there form family 0.
fn family_numbers(types: &[&'static NodeType]) -> Vec<usize> {
    let (mut last, mut current) = (0, 0);
    let mut number = |node_type: &NodeType| {
        if node_type.parent().is_some_and(|parent| parent.parent().is_none()) {
            let is_family = node_type.declaration.open && !node_type.is_data();
            last += usize::from(is_family);
            current = if is_family { last } else { 0 };
        }
        current
    };
    types.iter().map(|node_type| number(node_type)).collect()
}
