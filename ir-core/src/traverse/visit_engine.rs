//! The default descent of a visit.

use super::engine::prefetch_ahead;
use super::{Descent, VisitEngine};
use crate::node::{FieldSink, Node, VisitOrder};
use crate::reflect::FieldMeta;
use crate::{EqualityKind, Field, Ref, Region, Step, Stop, Value, ValueRef, VisitResult};

#[cold]
#[inline(never)]
fn leaving_field(stop: Stop, name: &'static str, parent: &Value) -> Stop {
    Stop(stop.0.leaving(Step::Field(name), parent))
}

impl VisitEngine<'_> {
    #[inline(always)]
    pub(crate) fn value(&mut self, value: &Value) -> VisitResult {
        if !value.may_hold(self.state.context.wanted) {
            return Ok(());
        }
        if !self.state.stack.has_room() {
            return self.value_on_new_stack(value);
        }
        Ref::prefetch_following(value);
        self.state.entries.of(value)(self, value)
    }

    #[cold]
    #[inline(never)]
    fn value_on_new_stack(&mut self, value: &Value) -> VisitResult {
        self.with_more_stack(|engine| engine.state.entries.of(value)(engine, value))
    }

    /// The parent layer's entry for `value`.
    #[inline(always)]
    pub(crate) fn descend(&mut self, value: &Value) -> VisitResult {
        self.state.inherited.of(value)(self, value)
    }

    #[inline(always)]
    pub(crate) fn view(&mut self, view: ValueRef<'_>) -> VisitResult {
        match view {
            ValueRef::Object(value) => self.value(value),
            ValueRef::None => Ok(()),
            _ if !self.state.sees_plain => Ok(()),
            plain => self.boxed(plain),
        }
    }

    /// Visits what is no object as a temporary one.
    #[cold]
    #[inline(never)]
    pub(crate) fn boxed(&mut self, view: ValueRef<'_>) -> VisitResult {
        self.value(&view.to_value())
    }

    #[inline(always)]
    pub(crate) fn array(&mut self, array: &Value, items: &[Value]) -> VisitResult {
        if !array.may_hold(self.state.context.wanted) {
            Ok(())
        } else if self.state.dispatches_arrays {
            self.value_on_new_stack(array)
        } else {
            self.items(array, items)
        }
    }

    #[inline(always)]
    fn items(&mut self, array: &Value, items: &[Value]) -> VisitResult {
        Ref::prefetch_following(array);
        for (position, item) in items.iter().enumerate() {
            prefetch_ahead(items, position);
            self.value(item).map_err(|stop| Stop(stop.0.leaving(Step::Item(position), array)))?;
        }
        Ok(())
    }

    /// Visits one field of `parent`.
    #[inline(always)]
    pub fn child<T, F: Field>(
        &mut self,
        parent: &Ref<T>,
        meta: FieldMeta,
        field: &F,
    ) -> VisitResult {
        self.in_region(
            meta.region,
            #[inline(always)]
            |engine| field.visit_field(engine),
        )
        .map_err(|stop| leaving_field(stop, meta.name, parent.as_value()))
    }

    #[inline(always)]
    pub(crate) fn every_field<T: Node>(&mut self, node: &Ref<T>) -> VisitResult {
        T::each_field(node, node, &mut EveryField { engine: self, parent: node.as_value() })
    }
}

struct EveryField<'a, 'e> {
    engine: &'a mut VisitEngine<'e>,
    parent: &'a Value,
}

impl FieldSink<'_> for EveryField<'_, '_> {
    type Stop = Stop;

    #[inline(always)]
    fn field<F: Field>(&mut self, meta: FieldMeta, field: &F, _: &F) -> VisitResult {
        if meta.ignored { Ok(()) } else { self.engine.child(self.parent, meta, field) }
    }
}

pub(crate) fn visit_entry<T: Node, const NATIVE: bool>(
    engine: &mut VisitEngine<'_>,
    value: &Value,
) -> VisitResult {
    match const { T::VISIT_WITH } {
        Some(visit) => visit(value.expect_node(), &mut Descent::new(engine, declared::<T, NATIVE>))
            .map_err(|stop| Stop(stop.0.leaving_hook(value))),
        None => declared::<T, NATIVE>(engine, value),
    }
}

#[inline(always)]
fn declared<T: Node, const NATIVE: bool>(
    engine: &mut VisitEngine<'_>,
    value: &Value,
) -> VisitResult {
    let node = value.expect_node();
    let order = const {
        match T::NATIVE_VISIT {
            Some(native) if NATIVE => native,
            _ => T::visit_children,
        }
    };
    if const { matches!(T::EQUALITY, EqualityKind::Var) } {
        match engine.state.context.region {
            // As in a rewrite, a native visit enters a variable only where it is defined.
            Region::Use if NATIVE => return Ok(()),
            Region::Use => {}
            _ => return inside_variable(engine, node, order),
        }
    }
    order(node, engine)
}

#[inline(never)]
fn inside_variable<T>(
    engine: &mut VisitEngine<'_>,
    node: &Ref<T>,
    order: VisitOrder<T>,
) -> VisitResult {
    engine.inside_variable(|engine| order(node, engine))
}

pub(crate) fn visit_array(engine: &mut VisitEngine<'_>, array: &Value) -> VisitResult {
    engine.items(array, array.as_items().unwrap_or_default())
}

pub(crate) fn visit_map(engine: &mut VisitEngine<'_>, map: &Value) -> VisitResult {
    map.as_entries().unwrap_or_default().iter().try_for_each(|(key, value)| {
        engine.view(value.view()).map_err(|stop| Stop(stop.0.leaving(Step::Key(key.clone()), map)))
    })
}

pub(super) fn visit_once(engine: &mut VisitEngine<'_>, value: &Value) -> VisitResult {
    let key = (value.address(), engine.state.context.region);
    if !value.is_unique() && engine.state.met.insert(key, (value.clone(), None)).is_some() {
        return Ok(());
    }
    engine.state.table.front.of(value)(engine, value)
}
