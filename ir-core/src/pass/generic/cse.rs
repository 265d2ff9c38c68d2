//! The pass `cse`.
//!
//! It goes through the bindings in an order in which each comes after those that it can use, with
//! the blocks of a graph in the order of their dominator tree. A pure value is looked up, with the
//! replacements so far made in it, among those of the earlier bindings.

use rustc_hash::FxHashMap;

use super::restrictions::restrictions_of;
use super::sweep::{Addresses, Slot, Sweep, is_frozen};
use super::{are_alike, with_unique_variables};
use crate::check::scopes::bindings::{Binding, Bindings, ScopedWalk};
use crate::check::scopes::plan::{Plan, Reach, Role, item_order, may_hold_variables};
use crate::flow::{Purity, dominators_of};
use crate::reflect::{Hoisting, Roles};
use crate::{Pass, PassContext, Result, Structural, Value, with_stack};

/// `cse`: replaces a variable by an earlier one with an equal pure value, or by the variable that it
/// copies, and drops its binding. Nothing is shared between two functions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cse;

impl Pass for Cse {
    fn summary(&self) -> &str {
        "Replaces a variable by an earlier one that has the same pure value"
    }

    fn run(&self, root: &mut Value, context: &PassContext) -> Result<bool> {
        with_unique_variables(root, context, |root| {
            Sweep::run(root, |pinned| {
                let mut survey = Survey { pinned: pinned.clone(), ..Survey::default() };
                survey.sweep.remembers_all = true;
                let slot = if root.is_node() { Slot::root().alone() } else { Slot::root() };
                let place = Place { slot, function: 0, is_frozen: false };
                // As for the check, the items of a list that is the root do not see each other.
                survey.value(root, Role::Use, Reach::Part, place);
                Ok(survey.sweep)
            })
        })
    }
}

#[derive(Clone, Copy)]
struct Place {
    slot: Slot,
    /// The address of the function around it.
    function: usize,
    is_frozen: bool,
}

#[derive(Default)]
struct Survey<'a> {
    pinned: Addresses,
    bindings: Bindings<'a>,
    purity: Purity,
    sweep: Sweep,
    /// By function and value, the variables that have been bound to it.
    earlier: FxHashMap<(usize, Structural<Value>), Vec<&'a Value>>,
    /// The variables that neither replace nor are replaced: those of recursive lists, which may be
    /// used before they have their values, and those that a dialect names.
    left_alone: Addresses,
    /// For a replaced variable: its replacement, which must be in scope at each use, and its binding.
    needs: FxHashMap<usize, (&'a Value, usize)>,
}

impl<'a> ScopedWalk<'a> for Survey<'a> {
    fn bindings(&mut self) -> &mut Bindings<'a> {
        &mut self.bindings
    }
}

impl<'a> Survey<'a> {
    fn value(&mut self, value: &'a Value, role: Role, reach: Reach, place: Place) {
        if !may_hold_variables(value) {
            return;
        }
        let level = self.bindings.len();
        with_stack(|| match reach {
            _ if Roles::of(value).is_variable => self.variable(value, role, place),
            _ if value.is_node() => self.node(value, role, reach, place),
            Reach::List(Hoisting::Graph) => self.graph(value, role, place),
            _ => self.items(value, role, reach, place),
        });
        if !reach.keeps() {
            self.bindings.truncate(level);
        }
    }

    fn variable(&mut self, variable: &'a Value, role: Role, place: Place) {
        if role == Role::Use || self.bindings.level_of(variable).is_some() {
            let needs = self.needs.get(&variable.address());
            let is_lost = |(other, _): &&(&Value, usize)| self.bindings.level_of(other).is_none();
            // A binding whose variable outlives its replacement has to stay after all.
            return self.sweep.broken.extend(needs.filter(is_lost).map(|(_, binding)| binding));
        }
        let inside = Place { is_frozen: true, ..place };
        self.node(variable, role.inside_variable(), Reach::Part, inside);
        self.bindings.push(Binding { variable, replacement: None });
    }

    fn items(&mut self, list: &'a Value, role: Role, reach: Reach, place: Place) {
        let fixed = Place { slot: Slot::FIXED, ..place };
        let Some(items) = list.as_items() else {
            return list
                .parts()
                .for_each(|(_, part)| self.value(part, role, reach.of_items(), fixed));
        };
        let is_recursive = reach == Reach::List(Hoisting::Recursive);
        if is_recursive {
            let definitions = Hoisting::Recursive.definitions(list);
            self.left_alone.extend(definitions.iter().map(|it| it.variable.address()));
        }
        for item in item_order(items, role).map(|at| &items[at]) {
            let reach = if is_recursive { Reach::Part } else { reach.of_items() };
            self.value(item, role, reach, if item.is_node() { place } else { fixed });
        }
    }

    fn graph(&mut self, graph: &'a Value, role: Role, place: Place) {
        let (Some(blocks), Some(tree)) = (graph.as_items(), dominators_of(graph)) else { return };
        // The blocks that dominate the current one, each with the number of bindings before it.
        let mut above: Vec<(usize, usize)> = Vec::new();
        for block in tree.in_order() {
            while let Some((_, level)) = above.pop_if(|(other, _)| !tree.is_above(*other, block)) {
                self.bindings.truncate(level);
            }
            above.push((block, self.bindings.len()));
            self.value(&blocks[block], role, Reach::Block, Place { slot: Slot::FIXED, ..place });
        }
    }

    fn node(&mut self, node: &'a Value, role: Role, reach: Reach, outer: Place) {
        let roles = Roles::of(node);
        let function = if roles.is_function { node.address() } else { outer.function };
        let is_frozen = outer.is_frozen || is_frozen(node, &self.pinned);
        let unshared = restrictions_of(node).into_iter().flat_map(|it| it.unshared_variables());
        self.left_alone.extend(unshared.map(|variable| variable.address()));
        let first = roles.binder.map(|binder| binder.value);
        let enter = |this: &mut Self, position: usize, role: Role, reach: Reach| {
            let is_frozen = is_frozen || !roles.operands.contains(&position);
            let place = Place { slot: Slot::of_field(roles, position), function, is_frozen };
            node.object_at(position).inspect(|part| this.value(part, role, reach, place));
        };
        if let Some(position) = first {
            enter(self, position, role, Reach::Part);
            self.binding(node, Place { is_frozen, ..outer });
        }
        let _ = self.each_field(Plan::of(node), role, reach, |this, field, role, reach| {
            if first != Some(field.position) {
                enter(this, field.position, if field.is_visited { role } else { Role::Use }, reach);
            }
            Ok(())
        });
    }

    /// Finds a replacement for the variable of `node`, or else offers it to later bindings.
    fn binding(&mut self, node: &'a Value, place: Place) -> Option<()> {
        let binder = Roles::of(node).binder?;
        let (variable, value) = (node.object_at(binder.variable)?, node.object_at(binder.value)?);
        let swept = self.sweep.apply(value);
        if self.left_alone.contains(&variable.address()) || !self.purity.is_formula(&swept) {
            return None;
        }
        let (typed, mut candidates) = (self.sweep.apply(variable), None);
        let other = if Roles::of(value).is_variable {
            Some(self.needs.get(&value.address()).map_or(value, |(original, _)| original))
        } else if let Some(level) = self.bindings.level_of(&swept) {
            Some(self.bindings.at(level).variable)
        } else {
            let key = (place.function, Structural(swept));
            let earlier = candidates.insert(self.earlier.entry(key).or_default());
            while earlier.pop_if(|other| self.bindings.level_of(other).is_none()).is_some() {}
            earlier.last().copied()
        };
        let can_go = !place.is_frozen && place.slot.binding(node).is_some();
        let Some(other) = other.filter(|it| can_go && are_alike(&self.sweep.apply(it), &typed))
        else {
            return candidates.map(|candidates| candidates.push(variable));
        };
        // A variable that this walk has not bound is free or hoisted, and outlives this one.
        if self.bindings.level_of(other).is_some() {
            self.needs.insert(variable.address(), (other, node.address()));
        }
        self.sweep.dead.insert(node.address());
        self.sweep.replace(variable, other.clone());
        Some(())
    }
}
