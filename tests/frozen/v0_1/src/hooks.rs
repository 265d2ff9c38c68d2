//! Layers, visitors, mutators, a pass and a behaviour.

use kit::{
    Descent, Edit, EqualityKind, Mutate, Mutator, NodeType, Object, ObjectMutator, ObjectVisitor,
    Pass, PassContext, Ref, Result, Rewrite, Stop, UnchangedOr, Value, Visit, VisitResult,
    VisitorLayer, ir_mutator, ir_visitor, register,
};

use crate::nodes::*;

#[derive(Default)]
pub struct Log(pub Vec<String>);

fn is_dag(node_type: &NodeType) -> bool {
    node_type.equality() == EqualityKind::Dag
}

pub struct Native;

#[ir_visitor(layer, extends = ObjectVisitor, native = [Query, Define], crate = kit)]
impl Native {}

pub struct Logging;

#[ir_visitor(layer, extends = Native, affects_later, crate = kit)]
impl Logging {
    #[ir(passive)]
    fn define(node: &Ref<Define>, cx: &mut Descent) -> VisitResult {
        cx.descend(node)?;
        cx.state::<Log>().0.push(format!("define {}", node.column.name));
        Ok(())
    }

    fn filter(node: &Ref<Filter>, cx: &mut Descent<'_, '_>) -> VisitResult {
        cx.state::<Log>().0.push("filter".to_owned());
        cx.descend(node)
    }

    #[ir(when = is_dag)]
    fn shared(value: &Value, cx: &mut Descent) -> VisitResult {
        cx.state::<Log>().0.push(value.type_key().to_owned());
        cx.descend(value)
    }
}

pub struct Rewriting;

#[ir_mutator(layer, extends = ObjectMutator, native = [Query, Define], affects_later, crate = kit)]
impl Rewriting {
    #[ir(passive)]
    fn filter(node: &mut Edit<Filter>, cx: &mut Rewrite) -> Result<()> {
        cx.mutate_field(node, Filter::CONDITION).map(drop)
    }

    fn plan(node: &mut Edit<'_, Plan>, cx: &mut Rewrite<'_, '_>) -> Result<()> {
        cx.state::<Log>().0.push("plan".to_owned());
        cx.descend(node)
    }

    #[ir(passive, when = is_dag)]
    fn shared(value: &mut Edit<Object>, cx: &mut Rewrite) -> Result<()> {
        cx.descend(value)
    }
}

/// Logs columns, and stops at the one with the name that it borrows.
pub struct Columns<'a, L>(pub &'a str, pub L);

#[ir_visitor(extends = L, crate = kit)]
impl<L: VisitorLayer> Columns<'_, L> {
    fn column(&mut self, node: &Column, cx: &mut Visit<Self>) -> VisitResult {
        let line: String = format!("{} {:?}", node.name, cx.region());
        cx.state::<Log>().0.push(line);
        if node.name == self.0 { Err(Stop::interrupt(node.clone())) } else { Ok(()) }
    }

    fn less(&mut self, node: &Ref<Less>, cx: &mut Visit<'_, '_, Self>) -> VisitResult {
        cx.visit(self, &node.b)?;
        cx.visit_field(self, node, Less::A)
    }

    fn cached(&mut self, node: &Ref<Cached>, cx: &mut Visit<Self>) -> VisitResult {
        cx.descend(self, node)
    }
}

pub struct CountNodes(pub usize);

#[ir_visitor(crate = kit)]
impl CountNodes {
    #[ir(entry)]
    fn enter(&mut self, value: &Value, cx: &mut Visit<Self>) -> VisitResult {
        self.0 += usize::from(value.is_node());
        cx.dispatch(self, value)
    }
}

/// Replaces each column that is defined as a number by that number, doubled.
pub struct Inline(pub usize);

#[ir_mutator(extends = Rewriting, crate = kit)]
impl Inline {
    #[ir(entry)]
    fn enter(&mut self, value: &mut Edit<Object>, cx: &mut Mutate<Self>) -> Result<()> {
        cx.dispatch(self, value)?;
        self.0 += usize::from(value.is_changed() && value.is_node());
        Ok(())
    }

    fn define(&mut self, node: &mut Edit<Define>, cx: &mut Mutate<Self>) -> Result<Option<Step>> {
        cx.mutate_field(self, node, Define::VALUE)?;
        if !node.value.is::<Number>() {
            return Ok(None);
        }
        cx.remap(&node.column, &node.value);
        Ok(Some(Plan::new([].into()).upcast()))
    }

    fn number(&mut self, node: &mut Edit<Number>, _: &mut Mutate<Self>) {
        node.set(Number::VALUE, (2 * node.value.to_i128().unwrap_or(0)).into());
    }

    fn cached(&mut self, node: &mut Edit<Cached>, cx: &mut Mutate<Self>) -> Result<Option<Term>> {
        Ok(Some(cx.mutate(self, &node.inner)?.or_original(&node.inner)))
    }

    fn quoted(&mut self, _: &mut Edit<Quoted>, _: &mut Mutate<Self>) -> UnchangedOr<Term> {
        UnchangedOr::Unchanged
    }

    fn query(&mut self, node: &mut Edit<Query>, cx: &mut Mutate<Self>) -> Result<()> {
        node.part(Query::PLAN, |plan| cx.mutate(self, plan).map(drop))
    }
}

impl Pass for Inline {
    fn summary(&self) -> &str {
        "Inlines numbers"
    }

    fn run(&self, root: &mut Value, _: &PassContext) -> Result<bool> {
        Inline(0).mutate(root)
    }
}
register!(name "frozen-inline" as dyn Pass = &Inline(0));

pub trait Cost: Sync {
    fn cost(&self) -> usize;
}

impl Cost for Cached {
    fn cost(&self) -> usize {
        self.hits
    }
}
register!(Cached as dyn Cost);

impl Cost for Native {
    fn cost(&self) -> usize {
        1
    }
}
register!(TermNode as dyn Cost = &Native);
