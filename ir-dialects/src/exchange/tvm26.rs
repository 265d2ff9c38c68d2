//! What TVM 0.26 writes in another way than 0.27 does, with a rule for each direction. TVM 0.25
//! writes these as 0.26 does.

use ir_core::json::{RawField, RawNode};
use ir_core::{
    Array, Blob, DType, Field, FieldType, NodeType, Ref, Result, Value, ValueRef, bail, ensure,
    match_node,
};

use super::export::Exporter;
use super::import::Importer;
use super::spellings::located;
use crate::ir::{
    AnyType, Call, Evaluate, Expr, ExprNode, GenericConst, IntImm, Location, OpName, PrimExpr,
    PrimType, StringImm, StringType, TensorLoad, TensorRegion, TensorRegionType, TensorStore, Type,
};
use crate::tirx::ops::{MASKED_LOAD, MASKED_STORE};

/// The keys that only the rules here read.
pub(super) const KEYS: [&str; 4] =
    ["tirx.StringImm", "relax.expr.StringImm", "relax.expr.Constant", "relax.expr.DataTypeImm"];

/// The Ops that became nodes.
const OPERATORS: [(&str, &str); 6] = [
    ("tirx.bitwise_and", "prim.BitwiseAnd"),
    ("tirx.bitwise_not", "prim.BitwiseNot"),
    ("tirx.bitwise_or", "prim.BitwiseOr"),
    ("tirx.bitwise_xor", "prim.BitwiseXor"),
    ("tirx.shift_left", "prim.LShift"),
    ("tirx.shift_right", "prim.RShift"),
];

/// An integer from 2^63 up, from its lower and its upper half.
const LARGE_UINT: OpName<'_> = OpName::new("tirx.large_uint_imm");

impl Importer<'_> {
    /// Reads a node that has one of the [`KEYS`].
    #[inline(never)]
    pub(super) fn constant(&mut self, node: RawNode<'_>) -> Result<Value> {
        let (ty, loc) = (self.type_of(node)?, self.location(node)?.cast()?);
        let constant: Expr = match node.key() {
            "relax.expr.Constant" => GenericConst::new(ty, self.child(node, "data")?).upcast(),
            "relax.expr.DataTypeImm" => {
                GenericConst::new(ty, node.inline("value", &FieldType::DType)?.to_value()).upcast()
            }
            _ => StringImm::new(StringType::new().upcast(), self.typed(node, "value")?).upcast(),
        };
        constant.with_field("loc", Location::as_value(&loc))
    }

    /// `read` as later releases have it. It is what the counterpart of `node` gave.
    #[inline(never)]
    pub(super) fn after_tvm26(&mut self, node: RawNode<'_>, read: Value) -> Result<Value> {
        let mask: Option<Expr> = match node.key() {
            "tirx.BufferLoad" | "tirx.BufferStore" => self.typed(node, "predicate")?,
            _ => None,
        };
        let later = match_node!(match read {
            call @ Call(..) => operator(call).or_else(|| large_integer(call)),
            region @ TensorRegion(..) => {
                let ty = TensorRegionType::new().upcast();
                Some(region.clone().with(ExprNode::TY, ty).into_value())
            }
            load @ TensorLoad { source, indices } if let Some(mask) = &mask => {
                let operands = masked(std::slice::from_ref(source), indices, mask);
                let call = MASKED_LOAD.call(load.ty.clone(), operands)?;
                Some(call.with(ExprNode::LOC, load.loc.clone()).into_value())
            }
            store @ TensorStore { dest, indices, value } if let Some(mask) = &mask => {
                let operands = masked(&[dest.clone(), value.clone().into()], indices, mask);
                let call = MASKED_STORE.call(PrimType::of(DType::VOID), operands)?;
                Some(located(Evaluate::new(call.upcast()), &store.loc).into_value())
            }
            _ => None,
        });
        Ok(later.unwrap_or(read))
    }
}

fn masked(first: &[Expr], indices: &[PrimExpr], mask: &Expr) -> Vec<Expr> {
    let indices = indices.iter().cloned().map(Expr::from);
    first.iter().cloned().chain(indices).chain([mask.clone()]).collect()
}

fn is_bare(call: &Call) -> bool {
    call.attrs.is_none() && call.ty_args.is_empty()
}

fn operator(call: &Call) -> Option<Value> {
    let name = call.op_name().filter(|_| is_bare(call))?.as_str();
    let node_type = NodeType::find(OPERATORS.iter().find(|(op, _)| *op == name)?.1).ok()?;
    let operands = call.args.iter().map(Field::view);
    let fields: Vec<_> = [call.loc.view(), call.ty.view()].into_iter().chain(operands).collect();
    (fields.len() == node_type.fields().len()).then(|| node_type.from_fields(&fields).ok())?
}

fn large_integer(call: &Call) -> Option<Value> {
    let ([low, high], Some(LARGE_UINT)) = (&*call.args, call.op_name()) else { return None };
    let half = |half: &Expr| {
        let half = half.downcast_ref::<IntImm>().filter(|it| it.dtype() == DType::UINT32)?;
        u32::try_from(half.value.to_i64()?).ok().map(u64::from)
    };
    let value =
        Some(half(high)? << 32 | half(low)?).filter(|it| *it >> 63 == 1 && is_bare(call))?;
    let constant = IntImm::new(call.ty.clone(), value.into()).ok()?;
    Some(constant.with(ExprNode::LOC, call.loc.clone()).into_value())
}

impl Exporter<'_> {
    /// Writes `node`, if TVM 0.26 needs a rule for it.
    #[inline(never)]
    pub(super) fn for_tvm26(&mut self, node: &Value) -> Result<Option<usize>> {
        if let Some((op, _)) = OPERATORS.iter().find(|(_, key)| *key == node.type_key()) {
            let operands = node.fields().skip(2).map(|(_, operand)| operand.to_value().cast());
            let operands: Vec<Expr> = operands.collect::<Result<_>>()?;
            return self.call_like(&node.cast()?, OpName::new(op), operands).map(Some);
        }
        let written = match_node!(match node {
            constant @ IntImm { value } if value.to_i64().is_none() => {
                let Some(value) = value.to_i128().and_then(|it| u64::try_from(it).ok()) else {
                    bail!("{} has no integer constant of over 64 bits", self.release);
                };
                let half = |half: u64| PrimExpr::int(DType::UINT32, half).map(Expr::from);
                let halves = vec![half(value & 0xFFFF_FFFF)?, half(value >> 32)?];
                self.call_like(constant.upcast_ref(), LARGE_UINT, halves)?
            }
            text @ StringImm { value } => {
                let is_primitive = text.ty.is::<PrimType>();
                ensure!(!is_primitive, "{} has no string of a primitive type", self.release);
                let (key, ty) = match self.is_in_relax {
                    true => ("relax.expr.StringImm", AnyType::new().upcast()),
                    false => ("tirx.StringImm", PrimType::of(DType::VOID)),
                };
                let value = self.field(value)?;
                self.expression(key, &text.loc, &ty, &[("value", value)])?
            }
            StringType() => self.index(AnyType::new().as_value())?,
            constant @ GenericConst { value } => {
                let (key, field) = match (value.view(), value.as_blob()) {
                    (dtype @ ValueRef::DType(_), _) => {
                        ("relax.expr.DataTypeImm", ("value", RawField::Inline(dtype)))
                    }
                    (_, Some(Blob::Tensor(_))) => {
                        ("relax.expr.Constant", ("data", self.field(value)?))
                    }
                    _ => bail!("in {} a constant is a tensor or a dtype", self.release),
                };
                self.expression(key, &constant.loc, &constant.ty, &[field])?
            }
            load @ TensorLoad { source, indices } => self.load(load, source, indices, None)?,
            load @ Call { args: [tensor, indices @ .., mask] } if load.is_call_of(MASKED_LOAD) =>
                self.load(load, tensor, &primitive(indices)?, Some(mask))?,
            store @ TensorStore { dest, indices, value } =>
                self.store(&store.loc, dest, value, indices, None)?,
            store @ Evaluate {
                value: call @ Call { args: [tensor, value, indices @ .., mask] },
            } if call.is_call_of(MASKED_STORE) => {
                let value = PrimExpr::try_from(Ref::clone(value))?;
                self.store(&store.loc, tensor, &value, &primitive(indices)?, Some(mask))?
            }
            TensorRegion { source } if source.as_value().cast_ref::<crate::ir::Var>().is_none() =>
                bail!("in {} only a variable has regions", self.release),
            _ => return Ok(None),
        });
        Ok(Some(written))
    }

    fn call_like(&mut self, node: &Expr, op: OpName<'_>, operands: Vec<Expr>) -> Result<usize> {
        let call = op.call(node.ty.clone(), operands)?.with(ExprNode::LOC, node.loc.clone());
        self.index(call.as_value())
    }

    fn expression(
        &mut self,
        key: &str,
        loc: &Location,
        ty: &Type,
        own: &[(&str, RawField<'_>)],
    ) -> Result<usize> {
        let mut fields = vec![("span", self.field(loc)?), ("ty", self.field(ty)?)];
        fields.extend_from_slice(own);
        Ok(self.writer.node(key, &fields))
    }

    /// The fields that a load and a store have in common.
    fn access(
        &mut self,
        tensor: &Expr,
        indices: &Array<PrimExpr>,
        mask: Option<&Expr>,
    ) -> Result<[(&'static str, RawField<'static>); 3]> {
        let is_variable = tensor.is::<crate::ir::VarNode>();
        ensure!(is_variable, "{} loads and stores only through a variable", self.release);
        let (buffer, indices) = (self.field(tensor)?, self.field(indices)?);
        Ok([("buffer", buffer), ("indices", indices), ("predicate", self.field(&mask.cloned())?)])
    }

    fn load(
        &mut self,
        load: &ExprNode,
        tensor: &Expr,
        indices: &Array<PrimExpr>,
        mask: Option<&Expr>,
    ) -> Result<usize> {
        let fields = self.access(tensor, indices, mask)?;
        self.expression("tirx.BufferLoad", &load.loc, &load.ty, &fields)
    }

    fn store(
        &mut self,
        loc: &Location,
        tensor: &Expr,
        value: &PrimExpr,
        indices: &Array<PrimExpr>,
        mask: Option<&Expr>,
    ) -> Result<usize> {
        let [buffer, indices, mask] = self.access(tensor, indices, mask)?;
        let fields =
            [("span", self.field(loc)?), buffer, ("value", self.field(value)?), indices, mask];
        Ok(self.writer.node("tirx.BufferStore", &fields))
    }
}

fn primitive(indices: &[Expr]) -> Result<Array<PrimExpr>> {
    indices.iter().map(|index| PrimExpr::try_from(Ref::clone(index))).collect()
}
