//! From nodes to the table of another release's file.
//!
//! `Exporter` writes each node after its children, and refers to it by its index in the table. A
//! type with a `Counterpart` is written field by field. Other types are converted first, or
//! refused.

use ir_core::json::{RawField, RawSink};
use ir_core::{
    Array, Dict, Error, Field, List, Ref, Result, Structural, Value, ValueRef, bail, ensure,
    match_node, structural_equal, with_stack,
};
use ir_core::{Edge, Path};
use rustc_hash::{FxHashMap, FxHashSet};

use super::bounds::Nest;
use super::records::OF_ATTRS;
use super::schema::{Counterpart, Form, OldField, Schema};
use super::{LayoutRecord, Record, Release, ops, spellings};
use crate::ir::ExprNode;
use crate::ir::{
    Bind, Break, Call, CallSiteLoc, Continue, DictAttrs, Evaluate, For, IRModule, Location,
    MemoryScope, MissingType, Op, PrimExpr, RegionStmt, SeqStmt, SourceLoc, TensorStore, VarNode,
};
use crate::ir::{GlobalInfo, GlobalVar, StringImm, Type};
use crate::relax::{self, OpAttrs};
use crate::releases::calls;
use crate::releases::storage::Storage;
use crate::tirx::makes_tensor;
use crate::tirx::ops::{ALLOC_TENSOR, BREAK_LOOP, CONTINUE_LOOP};
use crate::tirx::{Function, TensorType};
use crate::tvm27::TilePrimitiveCall;

/// The most call sites in one `SequentialSpan`. A longer chain nests another span, which other
/// chains can share, so the file stays linear in size.
const MOST_SPANS: usize = 64;

pub(super) struct Exporter<'a> {
    pub(super) release: Release,
    schema: &'static Schema,
    pub(super) writer: &'a mut dyn RawSink,
    /// The index of each object that may be met again. The keys keep the objects alive, so that no
    /// address is reused.
    written: FxHashMap<Value, usize>,
    /// The same for devices, by their structure: TVM tells them apart by their addresses.
    infos: FxHashMap<Structural<Value>, usize>,
    /// The types that the names of functions get in place of their own.
    pub(super) types_of_names: FxHashMap<Ref<GlobalVar>, Type>,
    names_being_typed: FxHashSet<Ref<GlobalVar>>,
    /// Whether the node that is being written is part of a Relax function.
    pub(super) is_in_relax: bool,
    pub(super) nest: Nest,
    /// Whether the error being returned already names its node, so that outer nodes do not add
    /// theirs.
    error_is_placed: bool,
}

pub(super) fn export(release: Release, root: &Value, writer: &mut dyn RawSink) -> Result<usize> {
    let mut exporter = Exporter {
        release,
        schema: Schema::of(release),
        writer,
        written: FxHashMap::default(),
        infos: FxHashMap::default(),
        types_of_names: FxHashMap::default(),
        names_being_typed: FxHashSet::default(),
        is_in_relax: false,
        nest: Nest::new(release, Storage::of(root)),
        error_is_placed: false,
    };
    exporter.index(root).map_err(|error| {
        let path = error.node().map(|refused| path_to(root, refused)).unwrap_or_default();
        error.with_path(&path)
    })
}

impl Exporter<'_> {
    pub(super) fn field(&mut self, field: &impl Field) -> Result<RawField<'static>> {
        self.index(&field.to_value()).map(RawField::Index)
    }

    pub(super) fn index(&mut self, value: &Value) -> Result<usize> {
        if !value.is_node() && value.as_items().is_none() && value.as_entries().is_none() {
            return Ok(self.writer.plain(value));
        }
        // An object with one reference is met only once, and needs no entry in `written`. Code that
        // writes an object twice clones it first.
        // TVM 0.26 has one kind of string for TIR and one for Relax, so a string is not shared.
        let is_shared = (!value.is_unique() || value.is::<VarNode>())
            && !(self.release == Release::Tvm26 && value.is::<StringImm>());
        if is_shared
            && let Some(index) =
                self.writer.original(value).or_else(|| self.written.get(value).copied())
        {
            return Ok(index);
        }
        let index = with_stack(|| self.object(value)).map_err(|error| {
            let is_placed = std::mem::replace(&mut self.error_is_placed, true);
            if is_placed { error } else { error.with_node(value) }
        })?;
        if is_shared {
            self.written.insert(value.clone(), index);
        }
        Ok(index)
    }

    fn object(&mut self, value: &Value) -> Result<usize> {
        if let Some(items) = value.as_items() {
            self.list("ffi.Array", items.iter())
        } else if let Some(entries) = value.as_entries() {
            self.list("ffi.Map", entries.iter().flat_map(|(key, value)| [key, value]))
        } else if let Some(spelling) = old_spelling(self.release, value)? {
            self.index(&spelling)
        } else if self.release == Release::Tvm26
            && let Some(index) = self.for_tvm26(value)?
        {
            Ok(index)
        } else {
            match_node!(match value {
                node @ Bind { value: call @ Call(..) } if makes_tensor(call) =>
                    self.tensor_binding(node, call),
                _ if let Some(counterpart) = self.schema.of_type(value.node_type()) =>
                    self.with_counterpart(value, counterpart),
                node @ For(..) => self.for_loop(node),
                _ => self.rare_node(value),
            })
        }
    }

    #[inline(never)]
    fn rare_node(&mut self, value: &Value) -> Result<usize> {
        match_node!(match value {
            op @ Op(..) => Ok(self.writer.named("ir.Op", old_op(self.release, op)?)),
            module @ IRModule(..) => self.module(module),
            site @ CallSiteLoc(..) => self.call_sites(site),
            Location(..) => Ok(self.writer.plain(&Value::none())),
            List { items } => self.list("ffi.List", items.iter()),
            Dict { entries } =>
                self.list("ffi.Dict", entries.iter().flat_map(|(key, value)| [key, value])),
            OpAttrs { class, fields } => self.record(&format!("{OF_ATTRS}{class}"), &[fields]),
            LayoutRecord { class, fields } => self.record(class, &[fields]),
            Record { class, binds, fields } => self.record(class, &[binds, fields]),
            _ => Err(Error::new(format_args!("{} has no {}", self.release, value.type_key()))),
        })
    }

    fn list<'a>(&mut self, key: &str, parts: impl Iterator<Item = &'a Value>) -> Result<usize> {
        let indices: Vec<usize> = parts.map(|part| self.index(part)).collect::<Result<_>>()?;
        Ok(self.writer.list(key, &indices))
    }

    fn with_counterpart(&mut self, node: &Value, counterpart: &Counterpart) -> Result<usize> {
        if node.is::<relax::SeqExpr>() {
            let was_in_relax = std::mem::replace(&mut self.is_in_relax, true);
            return self
                .same_fields(node, counterpart)
                .inspect(|_| self.is_in_relax = was_in_relax);
        } else if node.is::<GlobalInfo>() {
            return self.global_info(node, counterpart);
        }
        self.same_fields(node, counterpart)
    }

    #[inline(never)]
    fn global_info(&mut self, info: &Value, counterpart: &Counterpart) -> Result<usize> {
        let key = Structural(info.clone());
        if let Some(index) = self.infos.get(&key) {
            return Ok(*index);
        }
        let index = self.same_fields(info, counterpart)?;
        self.infos.insert(key, index);
        Ok(index)
    }

    fn same_fields(&mut self, node: &Value, counterpart: &Counterpart) -> Result<usize> {
        if counterpart.node_type.is_bare() {
            return Ok(self.writer.named(&counterpart.old_key, node.name().unwrap_or_default()));
        }
        check_expressible(self.release, node)?;
        let mut fields = Vec::with_capacity(counterpart.fields.len());
        for (field, (_, view)) in counterpart.fields.iter().zip(node.fields()) {
            let written = match (&field.form, view) {
                (Form::Inline(_), _) => RawField::Inline(view),
                (Form::Small, _) => RawField::Inline(ValueRef::Int(view.to_value().cast()?)),
                (Form::Dropped, _) if node.cast_ref::<PrimExpr>().is_some() => {
                    bail!("{} has no {} of a primitive type", self.release, node.type_key())
                }
                (Form::Dropped, _) => continue,
                (Form::Absent | Form::RelaxType | Form::ScopeName, _) => {
                    let Some(written) = self.rare_field(node, field, view)? else { continue };
                    written
                }
                (_, ValueRef::Object(child)) => RawField::Index(self.index(child)?),
                _ => RawField::Index(self.writer.plain(&view.to_value())),
            };
            fields.push((field.name, written));
        }
        Ok(self.writer.node(&counterpart.old_key, &fields))
    }

    #[inline(never)]
    fn rare_field(
        &mut self,
        node: &Value,
        field: &OldField,
        view: ValueRef<'_>,
    ) -> Result<Option<RawField<'static>>> {
        let release = self.release;
        match &field.form {
            Form::RelaxType => {
                // The node would get another type, and could then no longer be a primitive operand.
                let is_primitive = node.cast_ref::<PrimExpr>().is_some();
                ensure!(!is_primitive, "{release} has no {} of a primitive type", node.type_key());
                let ty = match node.downcast_ref::<GlobalVar>() {
                    None => relax::type_of(&node.cast()?),
                    Some(name) if let Some(ty) = self.types_of_names.get(name).cloned() => {
                        // Such a type is derived, so unlike a stored one it can lead back to the name.
                        let is_new = self.names_being_typed.insert(name.clone());
                        ensure!(
                            is_new,
                            "{release} has no function whose type mentions its own name"
                        );
                        let written = self.field(&ty)?;
                        self.names_being_typed.remove(name);
                        return Ok(Some(written));
                    }
                    Some(name) if name.ty.is::<crate::ir::FuncType>() => MissingType::get(),
                    Some(name) => name.ty.clone(),
                };
                self.field(&ty).map(Some)
            }
            Form::ScopeName => {
                self.field(&view.to_value().cast::<Ref<MemoryScope>>()?.name).map(Some)
            }
            _ => {
                let is_default = structural_equal(&view.to_value(), &field.info.default_value());
                ensure!(is_default, "{release} has no `{}` in a {}", field.name, node.type_key());
                Ok(None)
            }
        }
    }

    #[inline(never)]
    fn tensor_binding(&mut self, node: &Bind, call: &Call) -> Result<usize> {
        let release = self.release;
        ensure!(node.var.tensor().is_some(), "the variable of an allocation or view is no tensor");
        let attrs = match &call.attrs {
            Some(attrs) => Some(attrs.cast().map_err(|error| error.context("the attributes"))?),
            None => None,
        };
        let attrs = attrs.unwrap_or_else(DictAttrs::empty);
        let (key, name, last) = if call.is_call_of(ALLOC_TENSOR) {
            ensure!(call.args.is_empty(), "{release} has no allocation with a placement");
            ("tirx.AllocBuffer", "annotations", self.field(&attrs.dict)?)
        } else {
            let is_plain = call.args.len() == 1 && attrs.dict.is_empty();
            ensure!(is_plain, "in {release} a view has one operand and no attributes");
            ("tirx.DeclBuffer", "data", self.field(&call.args[0])?)
        };
        let fields =
            [("span", self.field(&node.loc)?), ("buffer", self.field(&node.var)?), (name, last)];
        Ok(self.writer.node(key, &fields))
    }

    fn call_sites(&mut self, mut site: &Ref<CallSiteLoc>) -> Result<usize> {
        let mut spans = vec![&site.callee];
        while let Some(outer) = site.caller.downcast_ref().filter(|_| spans.len() < MOST_SPANS) {
            site = outer;
            spans.push(&site.callee);
        }
        spans.push(&site.caller);
        spans.retain(|span| span.is::<SourceLoc>() || span.is::<CallSiteLoc>());
        let spans: Array<Location> = spans.into_iter().rev().cloned().collect();
        let zero = RawField::Inline(ValueRef::Int(0));
        let fields = [
            ("source_name", self.field(&Value::none())?),
            ("line", zero),
            ("column", zero),
            ("end_line", zero),
            ("end_column", zero),
            ("spans", self.field(&spans)?),
        ];
        Ok(self.writer.node("ir.SequentialSpan", &fields))
    }
}

/// What is written in place of a node.
#[inline(never)]
fn old_spelling(release: Release, node: &Value) -> Result<Option<Value>> {
    Ok(match_node!(match node {
        SeqStmt { seq: [] } => Some(Evaluate::new(PrimExpr::from(0).into()).into_value()),
        SeqStmt { seq: [only] } => Some(only.as_value().clone()),
        call @ Call(..) => calls::for_tvm27(call)?.map(Ref::into_value),
        tensor @ TensorType(..) => Some(spellings::buffer_type(tensor)?),
        region @ RegionStmt(..) => Some(spellings::attribute(release, region)?),
        jump @ Break() => Some(spellings::jump_call(BREAK_LOOP, jump)?),
        jump @ Continue() => Some(spellings::jump_call(CONTINUE_LOOP, jump)?),
        _ => None,
    }))
}

fn old_op(release: Release, op: &Op) -> Result<&str> {
    ops::old_name(release, &op.name)
        .ok_or_else(|| Error::new(format_args!("{release} has no Op `{}`", op.name.escape_debug())))
}

/// Refuses a node whose type the release has, but not in this form. An unknown Op is reported at the
/// call that uses it, since the Op itself is one object shared by all its uses.
#[inline(never)]
fn check_expressible(release: Release, node: &Value) -> Result<()> {
    match_node!(match node {
        call @ Call(..) => {
            ensure!(!makes_tensor(call), "{release} allocates or views a tensor only to bind it");
            call.called_op().map(|op| old_op(release, op)).transpose()?;
        }
        TilePrimitiveCall { op } => {
            old_op(release, op)?;
        }
        TensorStore { dest } =>
            ensure!(dest.is::<VarNode>(), "{release} stores only into a variable"),
        Function { body } => ensure!(body.is_some(), "{release} has no function without a body"),
        _ => {}
    });
    Ok(())
}

/// The path to `wanted` among what export writes of `root`.
fn path_to(root: &Value, wanted: &Value) -> Path {
    let is_written = |node: &Value, edge: Edge<'_>| {
        !(edge.field().is_some_and(|field| ExprNode::TY.is(field)) && node.is::<Function>())
    };
    let mut walk = root.distinct().following(is_written);
    walk.find(|value| value.same_as(wanted)).map(|_| walk.path()).unwrap_or_default()
}
