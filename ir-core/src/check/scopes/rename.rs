//! Fresh variables for definitions, and substitution.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bindings::{Binding, Bindings, ScopedWalk};
use super::plan::{Plan, Reach, Role, item_order, may_hold_variables};
use super::resolve::free_in_field;
use crate::node::fit;
use crate::object::{Summary, all_types};
use crate::reflect::Hoisting;
use crate::value::MapBody;
use crate::{
    Array, Error, Field, NodeType, Ref, Result, Step, UnchangedOr, Value, ValueRef, bail,
    with_stack,
};

/// The limit on the nodes that a renaming or a pass makes, unless another is set.
pub(crate) const DEFAULT_MAX_NODES: u64 = 50_000_000;

/// Gives definitions fresh variables with the same names. The uses in their scopes follow, also in
/// types and in fields that traversals do not enter.
///
/// With [`all`](Renaming::all) and [`replacing`](Renaming::replacing) it is a substitution that
/// cannot capture a variable:
///
/// ```
/// use ir_core::{Ref, Renaming, Str, free_variables, ir_node};
///
/// #[ir_node(key = "capture.Term", base, handle = Term)]
/// struct TermNode {}
///
/// #[ir_node(key = "capture.Name", parent = Term, equality = var)]
/// struct Name {
///     #[ir(ignore)]
///     name: Str,
/// }
///
/// #[ir_node(key = "capture.Function", parent = Term)]
/// struct Function {
///     #[ir(def, scope = [body])]
///     parameter: Ref<Name>,
///     body: Term,
/// }
///
/// let (x, y) = (Name::new("x".into()), Name::new("y".into()));
/// let constant = Function::new(x.clone(), y.clone().upcast());
/// let result = Renaming::all().replacing(&y, &x).apply(&constant)?.or_original(&constant);
/// assert_eq!(free_variables::<Name>(&result), [x]);
/// # Ok::<(), ir_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Renaming {
    renames_all: bool,
    replacements: Vec<(Value, Value)>,
    max_nodes: u64,
}

impl Renaming {
    /// Renames every definition.
    pub fn all() -> Renaming {
        Renaming { renames_all: true, replacements: Vec::new(), max_nodes: DEFAULT_MAX_NODES }
    }

    /// Renames each definition of a variable but the first, so that none is defined twice.
    pub fn repeated() -> Renaming {
        Renaming { renames_all: false, ..Renaming::all() }
    }

    /// Also puts `value`, as it is, for each free use of `variable`.
    #[must_use]
    pub fn replacing<T>(mut self, variable: &Ref<T>, value: &impl Field) -> Renaming {
        self.replacements.push((variable.as_value().clone(), value.to_value()));
        self
    }

    /// Fails after making this many nodes, instead of 50 million.
    /// Each occurrence of a shared subtree that defines something needs a copy of its own.
    #[must_use]
    pub fn with_max_nodes(self, max_nodes: u64) -> Renaming {
        Renaming { max_nodes, ..self }
    }

    /// The renamed `root`. What does not change stays shared.
    ///
    /// It is an error if the items of a list use a variable before its definition in that list holds,
    /// as that use would be left with the old variable. Such a list needs `scope = recursive`.
    pub fn apply<F: Field>(&self, root: &F) -> Result<UnchangedOr<F>> {
        let (root, is_plain) = (root.to_value(), !self.renames_all && self.replacements.is_empty());
        // Most programs repeat no definition, which a walk over the definitions alone can tell.
        if is_plain && may_define() != Summary::ALL && self.rename(&root, may_define()).is_ok() {
            return Ok(UnchangedOr::Unchanged);
        }
        let renamed = self.rename(&root, Summary::ALL)?.map(fit).transpose()?;
        Ok(renamed.map_or(UnchangedOr::Unchanged, UnchangedOr::Changed))
    }

    /// Unless `wanted` is everything, this only looks for a repeated definition, and fails at one.
    fn rename(&self, root: &Value, wanted: Summary) -> Result<Option<Value>> {
        let mut renamer = Renamer {
            options: self,
            wanted,
            is_probing: wanted != Summary::ALL,
            bindings: Bindings::default(),
            views: Vec::new(),
            defined: FxHashSet::default(),
            met: FxHashMap::default(),
            definitions: 0,
            made: 0,
            is_aside: false,
            free: FxHashSet::default(),
            unchecked: Vec::new(),
            relied_on: 0,
            hoisted: FxHashMap::default(),
            passing_to: None,
            redefined: Vec::new(),
        };
        for (variable, value) in &self.replacements {
            renamer.bindings.push(Binding { variable, replacement: Some(value.clone()) });
        }
        let renamed = renamer.value(root, Role::Use, Reach::Part)?;
        // The items of a list that is the root may well be meant to see each other.
        renamer.refuse_forward_uses(0, root, Role::Use, Reach::Onward, renamer.bindings.len())?;
        Ok(renamed)
    }
}

/// What a subtree holds if it may define a variable.
fn may_define() -> Summary {
    static KINDS: OnceLock<Summary> = OnceLock::new();
    *KINDS.get_or_init(|| {
        // Plain Rust data adds only its nodes to a summary, and nothing of its own.
        let is_hidden = |ty: &&NodeType| ty.is_data() && ty.has_defining_field();
        if all_types().iter().any(is_hidden) { Summary::ALL } else { Summary::DEFINES }
    })
}

/// What became of a shared value that defines nothing.
struct Met {
    /// The [`Renamer::state`] in which that holds.
    state: u64,
    /// At this time, its uses found their definitions among the lowest `relied_on`.
    time: u64,
    relied_on: usize,
    result: Option<Value>,
}

struct Renamer<'a> {
    options: &'a Renaming,
    /// What a subtree of uses must hold to be entered.
    wanted: Summary,
    is_probing: bool,
    bindings: Bindings<'a>,
    views: Vec<ValueRef<'a>>,
    defined: FxHashSet<usize>,
    met: FxHashMap<(usize, Role, bool), Met>,
    definitions: u64,
    made: u64,
    /// Whether this is inside a field that traversals do not enter. Its definitions do not count.
    is_aside: bool,
    /// The addresses of the variables that were used where no definition of them held.
    free: FxHashSet<usize>,
    /// The definitions that are still being passed up, each with whether it got a new variable.
    unchecked: Vec<(&'a Value, bool)>,
    /// How many of the lowest definitions the current shared subtree relies on.
    relied_on: usize,
    /// What the innermost list has hoisted and not yet met at its own place, with the new variables.
    hoisted: FxHashMap<usize, Option<Value>>,
    /// The scope of that list, if it has hoisted what is defined here.
    passing_to: Option<Hoisting>,
    /// The variables that the blocks of the graphs around this place pass up a second time.
    redefined: Vec<&'a Value>,
}

impl<'a> ScopedWalk<'a> for Renamer<'a> {
    fn bindings(&mut self) -> &mut Bindings<'a> {
        &mut self.bindings
    }
}

impl<'a> Renamer<'a> {
    /// The new value, if it changes.
    fn value(&mut self, value: &'a Value, role: Role, reach: Reach) -> Result<Option<Value>> {
        let is_skipped = role == Role::Use && !value.may_hold(self.wanted);
        if is_skipped
            || !may_hold_variables(value)
            || (self.is_aside && !self.bindings.has_replacements())
        {
            return Ok(None);
        }
        Value::prefetch_following(value);
        let level = self.bindings.len();
        let result = with_stack(|| match Plan::of(value).is_variable {
            true => self.variable(value, role),
            false if value.is_unique() => self.parts(value, role, reach),
            false => self.shared(value, role, reach),
        })?;
        if !reach.keeps() {
            self.bindings.truncate(level);
        }
        Ok(result)
    }

    /// A number that stays the same for as long as variables in this role mean the same.
    fn state(&self, role: Role) -> u64 {
        if role == Role::Use && !self.bindings.has_replacements() {
            0
        } else {
            self.bindings.time() + 1
        }
    }

    #[inline(never)]
    fn shared(&mut self, value: &'a Value, role: Role, reach: Reach) -> Result<Option<Value>> {
        let key = (value.address(), role, self.is_aside);
        let (state, definitions) = (self.state(role), self.definitions);
        // Where a definition has ended, the walk must go in again and note that its uses are free.
        let holds =
            |met: &&Met| met.state == state && self.bindings.has_kept(met.relied_on, met.time);
        if let Some(met) = self.met.get(&key).filter(holds) {
            self.relied_on = self.relied_on.max(met.relied_on);
            return Ok(met.result.clone());
        }
        let outer = std::mem::take(&mut self.relied_on);
        let result = self.parts(value, role, reach)?;
        let (relied_on, time) = (self.relied_on, self.bindings.time());
        self.relied_on = outer.max(relied_on);
        if self.definitions == definitions {
            self.met.insert(key, Met { state, time, relied_on, result: result.clone() });
        }
        Ok(result)
    }

    fn variable(&mut self, variable: &'a Value, role: Role) -> Result<Option<Value>> {
        let level = self.bindings.level_of(variable);
        if role == Role::Use && level.is_none() {
            self.free.insert(variable.address());
        }
        if role == Role::Use || (role == Role::Implied && level.is_some()) {
            self.relied_on = self.relied_on.max(level.map_or(0, |level| level + 1));
            return Ok(level.and_then(|level| self.bindings.at(level).replacement.clone()));
        }
        if let Some(hoisting) = self.passing_to {
            if let Some(replacement) = self.hoisted.remove(&variable.address()) {
                self.definitions += 1;
                self.bindings.push(Binding { variable, replacement: replacement.clone() });
                return Ok(replacement);
            }
            self.redefined.extend((hoisting == Hoisting::Graph).then_some(variable));
        }
        let passing_to = self.passing_to.take();
        let mut replacement = self.parts(variable, role.inside_variable(), Reach::Part)?;
        self.passing_to = passing_to;
        let is_repeated = !self.is_aside && !self.defined.insert(variable.address());
        if is_repeated && self.is_probing {
            return Err(Error::new("a definition is repeated"));
        }
        if replacement.is_none() && (is_repeated || self.options.renames_all) {
            replacement = Some(self.rebuild(variable, &[])?);
        }
        self.definitions += 1;
        self.unchecked.push((variable, replacement.is_some()));
        self.bindings.push(Binding { variable, replacement: replacement.clone() });
        Ok(replacement)
    }

    /// Checks the definitions from `first` on, which `holder` passes up no further. Below `level`,
    /// the bindings are those from outside `holder`.
    fn refuse_forward_uses(
        &mut self,
        first: usize,
        holder: &Value,
        role: Role,
        reach: Reach,
        level: usize,
    ) -> Result<()> {
        let definitions = &self.unchecked[first..];
        let is_suspect = |(variable, is_renamed): &&(&Value, bool)| {
            *is_renamed
                && self.free.contains(&variable.address())
                && !self.bindings.holds_below(level, variable)
        };
        // A variable that is both free and defined is rare, so only then is `holder` searched again.
        if definitions.iter().any(|definition| is_suspect(&definition)) {
            let mut stranded = free_in_field(holder, role, reach);
            for (kept, _) in definitions.iter().filter(|(_, is_renamed)| !is_renamed) {
                stranded.remove(&kept.address());
            }
            let mut suspects = definitions.iter().filter(is_suspect).map(|(variable, _)| *variable);
            if let Some(variable) = suspects.find(|it| stranded.contains(&it.address())) {
                return Err(refusal(variable, "it is used before its definition holds"));
            }
        }
        self.unchecked.truncate(first);
        Ok(())
    }

    fn parts(&mut self, value: &'a Value, role: Role, reach: Reach) -> Result<Option<Value>> {
        match (reach, value.as_items(), value.as_entries()) {
            (Reach::List(hoisting), Some(items), _) => {
                self.hoisting_list(value, items, role, hoisting)
            }
            (_, Some(items), _) => self.items(value, items, role, reach),
            (_, _, Some(entries)) => self.entries(value, entries, role, reach.of_items()),
            _ => self.fields(value, role, reach),
        }
    }

    #[inline(never)]
    fn hoisting_list(
        &mut self,
        list: &'a Value,
        items: &'a [Value],
        role: Role,
        hoisting: Hoisting,
    ) -> Result<Option<Value>> {
        let (definitions, passing_to) = (hoisting.definitions(list), self.passing_to.take());
        let mut hoisted = FxHashMap::default();
        for definition in &definitions {
            let new = self.variable(definition.variable, definition.role).map_err(|error| {
                definition.steps(list).into_iter().rev().fold(error, Error::after)
            })?;
            hoisted.insert(definition.variable.address(), new);
        }
        let (outer, first) = (std::mem::replace(&mut self.hoisted, hoisted), self.redefined.len());
        self.passing_to = Some(hoisting);
        let renamed = self.items(list, items, role, Reach::List(hoisting))?;
        (self.hoisted, self.passing_to) = (outer, passing_to);
        // A use in a third block could mean either definition. A jump goes to the first with its label.
        let redefined = self.redefined.split_off(first);
        if !redefined.is_empty() {
            let used = items.iter().flat_map(|block| free_in_field(block, role, Reach::Block));
            let mut crossing: FxHashSet<usize> = used.collect();
            for label in definitions.iter().filter(|definition| definition.is_label) {
                crossing.remove(&label.variable.address());
            }
            if let Some(variable) = redefined.iter().find(|it| crossing.contains(&it.address())) {
                let reason = "the graph defines it twice, and uses it in another block";
                return Err(refusal(variable, reason));
            }
        }
        Ok(renamed)
    }

    #[inline(never)]
    fn items(
        &mut self,
        array: &Value,
        items: &'a [Value],
        role: Role,
        reach: Reach,
    ) -> Result<Option<Value>> {
        let mut copy = None;
        for position in item_order(items, role) {
            let level = self.bindings.len();
            let new = self.value(&items[position], role, reach.of_items());
            if let Reach::List(hoisting) = reach {
                self.bindings.end_item(level, &items[position], hoisting);
            }
            if let Some(new) = new.map_err(|error| error.leaving(Step::Item(position), array))? {
                copy.get_or_insert_with(|| items.to_vec())[position] = new;
            }
        }
        Ok(copy.map(|items| Array::from(items).into()))
    }

    #[inline(never)]
    fn entries(
        &mut self,
        map: &Value,
        entries: &'a [(Value, Value)],
        role: Role,
        reach: Reach,
    ) -> Result<Option<Value>> {
        let mut copy = None;
        for (position, (key, value)) in entries.iter().enumerate() {
            let leaving = |error: Error| error.leaving(Step::Key(key.clone()), map);
            if Plan::of(key).is_variable
                && let Some(new) = self.variable(key, Role::Use)?
            {
                copy.get_or_insert_with(|| entries.to_vec())[position].0 = new;
            }
            if let Some(new) = self.value(value, role, reach).map_err(leaving)? {
                copy.get_or_insert_with(|| entries.to_vec())[position].1 = new;
            }
        }
        Ok(copy.map(|entries| MapBody::collect(entries).into_value()))
    }

    fn fields(&mut self, node: &'a Value, role: Role, reach: Reach) -> Result<Option<Value>> {
        let first = self.views.len();
        node.push_fields(&mut self.views);
        let mut changes = Vec::new();
        let outer = role;
        self.each_field(Plan::of(node), role, reach, |this, field, role, reach| {
            let ValueRef::Object(part) = this.views[first + field.position] else { return Ok(()) };
            let (was_aside, passing_to) = (this.is_aside, this.passing_to);
            this.passing_to = passing_to.filter(|hoisting| {
                field.is_visited && field.passes_up(outer) && hoisting.passes(field.info)
            });
            this.is_aside |= !field.is_visited;
            let role = if field.is_visited { role } else { Role::Use };
            let (unchecked, level) = (this.unchecked.len(), this.bindings.len());
            let new = this.value(part, role, reach).and_then(|new| {
                if this.unchecked.len() > unchecked && !field.passes_up(outer) && !field.is_late {
                    this.refuse_forward_uses(unchecked, part, role, reach, level)?;
                }
                Ok(new)
            });
            (this.is_aside, this.passing_to) = (was_aside, passing_to);
            let new = new.map_err(|error| error.leaving(Step::Field(field.info.name()), node))?;
            changes.extend(new.map(|new| (field.position, new)));
            Ok(())
        })?;
        self.views.truncate(first);
        if changes.is_empty() {
            return Ok(None);
        }
        self.rebuild(node, &changes).and_then(super::after_renaming::mended).map(Some)
    }

    #[inline(never)]
    fn rebuild(&mut self, node: &Value, changes: &[(usize, Value)]) -> Result<Value> {
        self.made += 1;
        if self.made > self.options.max_nodes {
            let limit = self.options.max_nodes;
            bail!(at: node, "renaming would make more than {limit} nodes (--max-nodes)");
        }
        node.with_changes(changes).map_err(|error| error.with_node(node))
    }
}

fn refusal(variable: &Value, reason: &str) -> Error {
    let name = variable.name().unwrap_or(variable.type_key()).escape_debug();
    Error::new(format_args!("cannot rename `{name}`: {reason}")).with_node(variable)
}
