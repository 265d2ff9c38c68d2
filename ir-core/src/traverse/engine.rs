//! What visiting and rewriting have in common.
//!
//! An `Engine` is one traversal in progress: an `EngineState`, together with a borrow of the
//! visitor or mutator whose hooks it runs. Its `Mode` is `Visiting` or `Rewriting`, which decides
//! the type of the functions in its tables. `visit_engine` and `rewrite_engine` hold the two
//! descents.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{Context, Rewritten, Table};
use crate::object::{Hosted, PerType, Slot, Summary};
use crate::stack::Window;
use crate::{Error, NodeType, Region, Value, VisitResult, with_stack};

pub(crate) type VisitFn = fn(&mut VisitEngine<'_>, &Value) -> VisitResult;
pub(crate) type RewriteFn = fn(&mut RewriteEngine<'_>, Slot<'_>) -> Rewritten<Value>;

#[doc(hidden)]
pub type VisitEngine<'e> = Hosted<'e, EngineState<Visiting>>;
#[doc(hidden)]
pub type RewriteEngine<'e> = Hosted<'e, EngineState<Rewriting>>;

#[doc(hidden)]
pub enum Visiting {}
#[doc(hidden)]
pub enum Rewriting {}

/// The kind of a traversal: `Visiting` or `Rewriting`. Other crates cannot name this trait.
pub trait Mode: Sized + 'static {
    type Entry: Copy + Send + Sync + 'static;
    const REWRITES: bool;
    fn native(node_type: &NodeType) -> Self::Entry;
    /// The entries for `once_per_node`, which handle a shared node only the first time it is met.
    fn once_table() -> PerType<Self::Entry>;
}

impl Mode for Visiting {
    type Entry = VisitFn;
    const REWRITES: bool = false;

    fn native(node_type: &NodeType) -> VisitFn {
        node_type.operations.native_visit
    }

    fn once_table() -> PerType<VisitFn> {
        static TABLE: OnceLock<PerType<VisitFn>> = OnceLock::new();
        *TABLE.get_or_init(|| PerType::new(|_| super::visit_engine::visit_once as Self::Entry))
    }
}

impl Mode for Rewriting {
    type Entry = RewriteFn;
    const REWRITES: bool = true;

    fn native(node_type: &NodeType) -> RewriteFn {
        super::remap::descent_of::<true>(node_type)
    }

    fn once_table() -> PerType<RewriteFn> {
        static TABLE: OnceLock<PerType<RewriteFn>> = OnceLock::new();
        *TABLE.get_or_init(|| PerType::new(|_| super::rewrite_engine::rewrite_once as Self::Entry))
    }
}

/// A traversal in progress.
pub(super) type Engine<'e, M> = Hosted<'e, EngineState<M>>;

/// The state of an engine, apart from the borrow of its visitor or mutator.
pub struct EngineState<M: Mode> {
    pub(crate) context: Context,
    /// The function that is called for a child of each type.
    pub(super) entries: PerType<M::Entry>,
    /// The parent layer's function for each type, which a hook's `descend` calls.
    pub(super) inherited: PerType<M::Entry>,
    pub(super) table: &'static Table<M>,
    /// Whether some hook is for arrays, maps, strings or scalars.
    pub(super) sees_plain: bool,
    /// Whether an array goes through the table, and not straight to its items.
    pub(super) dispatches_arrays: bool,
    pub(super) stack: Window,
    /// The shared nodes met so far under `once_per_node`, by address and region. Each has the node
    /// itself, which keeps its address from being reused, and its replacement if it has one.
    pub(super) met: FxHashMap<(usize, Region), (Value, Option<Value>)>,
}

/// In a long array, most of the time would go into waiting for each item's summary.
#[inline(always)]
pub(super) fn prefetch_ahead(items: &[Value], position: usize) {
    const AHEAD: usize = 4;
    if let Some(later) = items.get(position + AHEAD) {
        later.prefetch();
    }
}

fn skipping_is_off() -> bool {
    static OFF: OnceLock<bool> = OnceLock::new();
    *OFF.get_or_init(|| std::env::var_os("IRKIT_NO_SKIP").is_some_and(|value| !value.is_empty()))
}

impl<M: Mode> EngineState<M> {
    fn new(table: &'static Table<M>, mut context: Context) -> Self {
        context.wanted =
            if context.never_skip || skipping_is_off() { Summary::ALL } else { table.wanted };
        if M::REWRITES {
            context.wanted |= Summary::NEEDS_REWRITE;
            if context.remap_changes {
                context.wanted |= Summary::IDENTITY;
            }
        }
        let sees_plain = table.wanted.meets(Summary::ALWAYS);
        let once_per_node = context.once_per_node && !table.depends_on_place;
        EngineState {
            entries: if once_per_node { M::once_table() } else { table.front },
            dispatches_arrays: sees_plain || once_per_node,
            context,
            inherited: table.inherited,
            table,
            sees_plain,
            stack: Window::default(),
            met: FxHashMap::default(),
        }
    }
}

impl<M: Mode> Engine<'_, M> {
    /// Runs `traverse` on an engine for `table`, whose hooks are those of `visitor`.
    pub(crate) fn run<V, R, E: From<Error>>(
        table: &'static Table<M>,
        context: &mut Context,
        visitor: &mut V,
        traverse: impl FnOnce(&mut Engine<'_, M>) -> Result<R, E>,
    ) -> Result<R, E> {
        if let Some(fault) = &table.fault {
            return Err(Error::new(fault).into());
        }
        let outer_wanted = context.wanted;
        let state = EngineState::new(table, std::mem::take(context));
        let (state, result) =
            Hosted::start(state, visitor, |engine| engine.with_more_stack(traverse));
        *context = state.context;
        // The context may belong to an outer traversal, which must still meet the nodes that it
        // wanted.
        context.wanted |= outer_wanted;
        result
    }

    pub(super) fn with_more_stack<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.state.stack;
        let result = with_stack(|| {
            self.state.stack = Window::current();
            work(self)
        });
        self.state.stack = outer;
        result
    }

    /// Runs `work` inside a field that is declared with `region`.
    #[inline(always)]
    pub(super) fn in_region<R>(&mut self, region: Region, work: impl FnOnce(&mut Self) -> R) -> R {
        if region == Region::Use {
            return work(self);
        }
        let (outer, wanted) = (self.state.context.region, self.state.context.wanted);
        self.state.context.region = outer.enter(region);
        // A rewrite records each variable that a pattern defines, so no subtree with one may be
        // skipped.
        let records = M::REWRITES && region == Region::Pattern;
        if records {
            self.state.context.wanted |= Summary::IDENTITY;
        }
        let result = work(self);
        self.state.context.region = outer;
        if records && !self.state.context.remap_changes {
            self.state.context.wanted = wanted;
        }
        result
    }

    /// Runs `work` on the fields of a variable.
    #[inline(always)]
    pub(super) fn inside_variable<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.state.context.region;
        self.state.context.region = outer.inside_variable();
        let result = work(self);
        self.state.context.region = outer;
        result
    }
}
