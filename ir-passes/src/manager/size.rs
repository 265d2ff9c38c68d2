//! The size guard: how much a traversal by occurrence would meet, found without making one.

use ir_core::{Error, Field, FieldInfo, Result, Value, ValueRef, with_stack};
use ir_dialects::ir::PrimType;
use rustc_hash::FxHashMap;

/// A shared value with no more in it than this is counted again each time, which is quicker than
/// remembering it.
const WORTH_REMEMBERING: u64 = 4;

/// The nodes, arrays and maps in `root`, each counted once for every path to it, up to `u64::MAX`.
/// Locations and primitive types do not count. The time is linear in the distinct values.
///
/// ```
/// use ir_core::DType;
/// use ir_dialects::ir::PrimExpr;
///
/// let mut sum = PrimExpr::var("x", DType::INT32);
/// (0..40).for_each(|_| sum = &sum + &sum);
/// assert_eq!(ir_passes::count_occurrences(sum.as_value()), (1 << 41) - 1);
/// assert!(ir_passes::check_size(sum.as_value(), 1_000_000).is_err());
/// ```
pub fn count_occurrences(root: &impl Field) -> u64 {
    Counter::default().count(&root.to_value())
}

/// Fails if [`count_occurrences`] is above `max_nodes`. Call it before a traversal by occurrence.
pub fn check_size(root: &impl Field, max_nodes: u64) -> Result<()> {
    within(count_occurrences(root), max_nodes)
}

pub(super) fn within(count: u64, max_nodes: u64) -> Result<()> {
    if count <= max_nodes {
        return Ok(());
    }
    let at_least: &str = if count == u64::MAX { "at least " } else { "" };
    Err(Error::new(format_args!(
        "the program has {at_least}{count} nodes when a shared one counts at each use, \
         and the limit is {max_nodes}; raise it with --max-nodes"
    )))
}

#[derive(Default)]
pub(super) struct Counter<'a> {
    /// By address.
    known: FxHashMap<usize, u64>,
    /// Whether `known` also has values with one owner.
    knows_unique: bool,
    /// A stack of the fields of the nodes being counted.
    views: Vec<ValueRef<'a>>,
}

impl<'a> Counter<'a> {
    /// Takes over a count that was made elsewhere.
    pub(super) fn know(&mut self, value: &'a Value, count: u64) {
        self.known.insert(value.address(), count);
        self.knows_unique = true;
    }

    #[inline]
    pub(super) fn count(&mut self, value: &'a Value) -> u64 {
        if value.is::<PrimType>() || value.as_str().is_some() {
            return 0;
        }
        let shared: bool = !value.is_unique();
        if (shared || self.knows_unique)
            && let Some(count) = self.known.get(&value.address())
        {
            return *count;
        }
        let (count, parts): (u64, usize) = with_stack(|| self.count_parts(value));
        if shared && count.max(parts as u64) > WORTH_REMEMBERING {
            self.known.insert(value.address(), count);
        }
        count
    }

    /// The count of `value`, and the number of items or entries that were looked at in it.
    fn count_parts(&mut self, value: &'a Value) -> (u64, usize) {
        let mut add = |sum: u64, part: &'a Value| sum.saturating_add(self.count(part));
        if let Some(items) = value.as_items() {
            (items.iter().fold(1, add), items.len())
        } else if let Some(entries) = value.as_entries() {
            let parts = entries.iter().flat_map(|(key, value)| [key, value]);
            (parts.fold(1, &mut add), entries.len())
        } else if value.is_node() {
            (self.count_fields(value), 0)
        } else {
            (0, 0)
        }
    }

    fn count_fields(&mut self, node: &'a Value) -> u64 {
        let start: usize = self.views.len();
        node.push_fields(&mut self.views);
        let fields: &[&FieldInfo] = node.node_type().fields();
        let mut sum: u64 = 1;
        for (position, field) in fields.iter().enumerate() {
            if let ValueRef::Object(part) = self.views[start + position]
                && !field.is_location()
            {
                sum = sum.saturating_add(self.count(part));
            }
        }
        self.views.truncate(start);
        sum
    }
}
