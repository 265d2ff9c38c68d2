//! A language of queries over tables.

use kit::{
    Array, BigInt, DType, Descent, Edit, Equality, Error, Field, Handle, Hasher, Map, Ref, Result,
    Rewrite, Str, Unequal, Value, VisitResult, ir_node,
};

#[ir_node(key = "frozen.Place", crate = kit)]
pub struct Place {
    pub line: u32,
}

#[ir_node(key = "frozen.Sort", interned, visit = [], crate = kit)]
pub struct Sort {
    pub dtype: DType,
}

#[ir_node(key = "frozen.Table", equality = singleton, interned, bare, crate = kit)]
pub struct Table {
    pub name: Str,
}

#[ir_node(key = "frozen.Connection", equality = unsupported, crate = kit)]
pub struct Connection;

/// Anything with a value.
#[ir_node(key = "frozen.Term", base, handle = Term, crate = kit)]
pub struct TermNode {
    #[ir(location, default)]
    pub place: Option<Ref<Place>>,
    /// The type of the value.
    #[ir(default = Sort::new(DType::INT64))]
    pub sort: Ref<Sort>,
}

#[derive(Clone, Debug, Handle)]
#[ir(admits = |term| term.sort.dtype.is_bool(), crate = kit)]
pub struct Condition(Term);

#[derive(Clone, Copy, Debug, Default, PartialEq, Field)]
#[ir(crate = kit)]
pub enum Direction {
    #[default]
    Ascending,
    Descending = 5,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Field)]
#[ir(crate = kit)]
pub struct Rows(pub u16);

#[ir_node(
    key = "frozen.Column", former_keys = ["frozen.Attribute"], parent = Term, handle = Column,
    equality = var, own_bit, new(sort: Ref<Sort>), visit = [sort if is_unusual], crate = kit,
)]
pub struct ColumnNode {
    #[ir(ignore, former_names = ["label"])]
    pub name: Str,
}

fn is_unusual(sort: &Ref<Sort>) -> bool {
    sort.dtype != DType::INT64
}

#[ir_node(key = "frozen.Number", parent = Term, equality = tree, visit = [], crate = kit)]
pub struct Number {
    pub value: BigInt,
}

#[ir_node(
    key = "frozen.Less", parent = TermNode, open, visit = [a, b], compare = [b, a], crate = kit,
    infer = |node| { node.sort = Sort::new(DType::BOOL); Ok(()) }, check = same_sorts,
)]
pub struct Less {
    pub a: Term,
    pub b: Term,
}

fn same_sorts(node: &Less) -> Result<()> {
    if node.a.sort == node.b.sort { Ok(()) } else { Err(Error::new("the sorts differ")) }
}

#[ir_node(key = "frozen.Nearly", parent = Less, new(base), crate = kit)]
pub struct Nearly {
    pub tolerance: f64,
}

#[ir_node(key = "frozen.Cached", parent = Term, equality = dag, visit = [inner], crate = kit)]
pub struct Cached {
    pub inner: Term,
    #[ir(skip, default = 3)]
    pub hits: usize,
}

#[ir_node(key = "frozen.Quoted", parent = Term, equality = const_tree, crate = kit)]
pub struct Quoted {
    #[ir(compare_as = def)]
    pub renamed: Array<Term>,
    #[ir(compare_as = pattern)]
    pub matched: Option<Term>,
}

#[ir_node(key = "frozen.Step", base, handle = Step, crate = kit)]
pub struct StepNode {}

#[ir_node(
    key = "frozen.Define", parent = Step, rewrite = [value, column], native_visit = [value],
    native_rewrite = [value], affects_later = |_| true, crate = kit,
)]
pub struct Define {
    #[ir(def, scope = following)]
    pub column: Column,
    pub value: Term,
}

/// Only the number of its notes is compared, and they are not visited.
#[ir_node(
    key = "frozen.Filter", parent = Step, equal_with = equal_filters, hash_with = hash_filter,
    visit_with = visit_filter, crate = kit,
)]
pub struct Filter {
    pub condition: Condition,
    #[ir(default)]
    pub notes: Map<Str, Value>,
}

fn equal_filters(left: &Filter, right: &Filter, equality: &mut Equality) -> Result<(), Unequal> {
    equality.field("condition", &left.condition, &right.condition)?;
    if left.notes.len() == right.notes.len() { Ok(()) } else { Err(Unequal) }
}

fn hash_filter(node: &Filter, hasher: &mut Hasher) {
    hasher.field(&node.condition);
}

fn visit_filter(node: &Ref<Filter>, cx: &mut Descent<'_, '_>) -> VisitResult {
    cx.visit_field(node, Filter::CONDITION)
}

/// A rewrite drops the empty plans in it.
#[ir_node(
    key = "frozen.Plan", parent = Step, rewrite_with = prune, crate = kit,
    needs_rewrite = |node| node.steps.iter().any(is_empty_plan),
    coerce = |value| Some(Plan::new([value.cast().ok()?].into())),
)]
pub struct Plan {
    #[ir(scope = following)]
    pub steps: Array<Step>,
}

fn is_empty_plan(step: &Step) -> bool {
    step.downcast_ref::<Plan>().is_some_and(|plan| plan.steps.is_empty())
}

fn prune(node: &mut Edit<'_, Plan>, cx: &mut Rewrite<'_, '_>) -> Result<()> {
    cx.descend(node)?;
    if node.steps.iter().any(is_empty_plan) {
        let kept = node.steps.iter().filter(|step| !is_empty_plan(step));
        node.set(Plan::STEPS, kept.cloned().collect());
    }
    Ok(())
}

#[ir_node(key = "frozen.Source", crate = kit)]
pub struct Source {
    #[ir(def, compare_as = pattern, scope = holder)]
    pub row: Column,
    pub table: Ref<Table>,
}

#[ir_node(key = "frozen.Query", native = [plan], crate = kit)]
pub struct Query {
    #[ir(pattern, scope = [plan])]
    pub parameters: Array<Column>,
    #[ir(scope = [plan])]
    pub source: Ref<Source>,
    pub plan: Ref<Plan>,
    #[ir(default, required)]
    pub direction: Direction,
    #[ir(default = Rows(10), rename = "LIMIT")]
    pub limit: Rows,
    #[ir(default)]
    pub distinct: bool,
}
