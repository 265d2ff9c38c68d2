//! The rules that are not about variables: one walk over the distinct nodes.

use std::fmt::Display;
use std::str::EscapeDebug;

use ir_core::{FieldInfo, Finding, Ref, Step, Trail, Value, ValueRef, with_stack};
use ir_dialects::ir::{
    BaseFunc, BaseFuncNode, Break, Call, Continue, For, GlobalVar, IRModule, RegionStmt, While,
};
use ir_dialects::tirx::{Function, ScopeIdDef};
use rustc_hash::FxHashSet;

use super::WellFormedness;
use super::scope_ids::ScopeIds;

/// Adds to `report` what is wrong with the nodes of `root`.
pub(super) fn check(root: &Value, report: WellFormedness) -> WellFormedness {
    let mut checker: NodeChecker<'_> = NodeChecker {
        module: root.downcast_ref(),
        report,
        trail: Trail::new(),
        views: Vec::new(),
        met: FxHashSet::default(),
        reported: FxHashSet::default(),
        scope_ids: ScopeIds::default(),
    };
    checker.kernel(|checker| checker.value(root, false));
    checker.report
}

struct NodeChecker<'a> {
    module: Option<&'a Ref<IRModule>>,
    report: WellFormedness,
    trail: Trail,
    views: Vec<ValueRef<'a>>,
    /// The shared values met so far, each with whether it was in a loop.
    met: FxHashSet<(usize, bool)>,
    /// The nodes that have a finding, as one may be met both in and outside a loop.
    reported: FxHashSet<usize>,
    scope_ids: ScopeIds,
}

impl<'a> NodeChecker<'a> {
    fn value(&mut self, value: &'a Value, in_loop: bool) {
        if !value.is_unique() && !self.met.insert((value.address(), in_loop)) {
            return;
        }
        with_stack(|| {
            if let Some(items) = value.as_items() {
                for (position, item) in items.iter().enumerate() {
                    self.child(Step::Item(position), item, in_loop);
                }
            } else if let Some(entries) = value.as_entries() {
                for (key, entry) in entries {
                    self.child(Step::Key(key.clone()), entry, in_loop);
                }
            } else if is_kernel(value) {
                self.kernel(|checker| checker.node(value, in_loop));
            } else if value.is_node() {
                self.node(value, in_loop);
            }
        });
    }

    fn child(&mut self, step: Step, value: &'a Value, in_loop: bool) {
        self.trail.push(step);
        self.value(value, in_loop);
        self.trail.pop();
    }

    /// Runs `walk` with a set of scope ids of its own.
    #[inline(never)]
    fn kernel(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer: ScopeIds = std::mem::take(&mut self.scope_ids);
        walk(self);
        std::mem::replace(&mut self.scope_ids, outer).finish(&mut self.report);
    }

    fn node(&mut self, node: &'a Value, in_loop: bool) {
        self.apply_rules(node, in_loop);
        let first: usize = self.views.len();
        node.push_fields(&mut self.views);
        let is_loop: bool = node.is::<For>() || node.is::<While>();
        let in_loop: bool = in_loop && !node.is::<BaseFuncNode>();
        let fields: &[&FieldInfo] = node.node_type().fields();
        let visited: &[&FieldInfo] = node.node_type().visited_fields();
        for (position, field) in fields.iter().enumerate().filter(|(_, field)| !field.is_ignored())
        {
            if let ValueRef::Object(part) = self.views[first + position] {
                let is_body: bool = is_loop && field.name() == For::BODY.name();
                // No pass would see a jump in a field that traversals leave out.
                let stays_in_loop: bool =
                    in_loop && visited.iter().any(|other| std::ptr::eq(*other, *field));
                self.child(Step::Field(field.name()), part, stays_in_loop || is_body);
            }
        }
        self.views.truncate(first);
    }

    #[inline(never)]
    fn apply_rules(&mut self, node: &Value, in_loop: bool) {
        if let Err(error) = node.check_node() {
            self.error(node, error.message());
        } else if node.is::<Break>() && !in_loop {
            self.error(node, "there is no loop to break out of");
        } else if node.is::<Continue>() && !in_loop {
            self.error(node, "there is no loop to continue");
        } else if let Some(definition) = node.downcast_ref::<ScopeIdDef>() {
            self.scope_ids.add(definition, &mut self.trail, &mut self.report);
        } else if let Some(doubt) = self.doubt_about(node) {
            let finding: Option<Finding> = self.finding(node, doubt);
            self.report.warnings.extend(finding);
        }
    }

    fn doubt_about(&self, node: &Value) -> Option<String> {
        if let Some(node) = node.downcast_ref::<For>() {
            let step: i64 = node.step.as_int().filter(|step| *step <= 0)?;
            return Some(format!("with the step {step}, the variable never reaches the end"));
        }
        let call: &Ref<Call> = node.downcast_ref()?;
        let name: &str = &call.op.downcast_ref::<GlobalVar>()?.name_hint;
        let callee: Option<&BaseFunc> = self.module?.function(name);
        let name: EscapeDebug<'_> = name.escape_debug();
        let Some(callee) = callee else {
            return Some(format!("the module has no function `{name}`"));
        };
        let (expected, found): (usize, usize) =
            (callee.downcast_ref::<Function>()?.params.len(), call.args.len());
        (expected != found).then(|| {
            format!("`{name}` has {expected} parameters, but the call has {found} arguments")
        })
    }

    fn error(&mut self, node: &Value, message: &str) {
        let finding: Option<Finding> = self.finding(node, message);
        self.report.errors.extend(finding);
    }

    fn finding(&mut self, node: &Value, message: impl Display) -> Option<Finding> {
        self.reported.insert(node.address()).then(|| self.trail.finding(node, message))
    }
}

fn is_kernel(value: &Value) -> bool {
    let is_entry = |region: &Ref<RegionStmt>| region.op.name == *"tirx.device_entry";
    value.is::<BaseFuncNode>() || value.downcast_ref().is_some_and(is_entry)
}
