//! The pass `flatten-tensor`.

use ir_core::{
    Array, DType, Edit, Extends, FieldOf, Mutate, Mutator, Node, Pass, PassContext, Ref, Region,
    Result, Value, Visit, VisitResult, Visitor, free_variables, ir_mutator, ir_visitor, register,
};
use ir_dialects::ir::{
    Bind, Call, DictAttrs, Effects, Expr, ExprNode, PrimExpr, SeqStmt, Stmt, StmtNode, Tensor,
    TensorLoad, TensorStore, Type, Var, VarNode,
};
use ir_dialects::prim::cast;
use ir_dialects::s_tir::SBlock;
use ir_dialects::tirx::{BufferType, Function, TensorType};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::rewriting::{holds, mutate_splicing, spliced, with_unique_variables};
use crate::tensors::{
    ALLOCATE, DATA, DECLARE, are_indices, declaration, has_plain_layout, position_dtype, shifted,
};

/// `flatten-tensor`: gives every load and store of a row-major tensor one index.
///
/// An allocated or declared tensor becomes flat itself, unless something else needs its shape. The
/// others, parameters among them, keep their types and are reached through a flat `decl_tensor`.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlattenTensor;

register!(name "flatten-tensor" as dyn Pass = &FlattenTensor);

impl Pass for FlattenTensor {
    fn summary(&self) -> &str {
        "Gives every access to a row-major tensor one index"
    }

    fn run(&self, root: &mut Value, context: &PassContext) -> Result<bool> {
        with_unique_variables(root, context, |function| {
            let mut flattener: Flattener = Flattener::default();
            flattener.uses.visit(function)?;
            let Some(statement) = function.downcast_ref::<StmtNode>() else {
                return flattener.mutate(function);
            };
            let mut statements: Vec<Stmt> = flattener.views_of(&free_variables(statement))?;
            let has_views: bool = !statements.is_empty();
            if has_views {
                statements.push(statement.clone());
                *function = spliced(statements).into_value();
            }
            Ok(mutate_splicing(&mut flattener, function)? || has_views)
        })
    }

    fn is_per_function(&self) -> bool {
        true
    }
}

/// How the tensors of a function are used.
#[derive(Default)]
struct Uses {
    /// Those with a load or a store.
    accessed: FxHashSet<Var>,
    /// Those with any use but these and `tensor_data_ptr`.
    escaping: FxHashSet<Var>,
}

#[ir_visitor]
impl Uses {
    fn load(&mut self, node: &Ref<TensorLoad>, cx: &mut Visit<Self>) -> VisitResult {
        self.access(&node.source, &node.indices, cx)
    }

    fn store(&mut self, node: &Ref<TensorStore>, cx: &mut Visit<Self>) -> VisitResult {
        self.access(&node.dest, &node.indices, cx)?;
        cx.visit(self, &node.value)
    }

    fn call(&mut self, node: &Ref<Call>, cx: &mut Visit<Self>) -> VisitResult {
        if data_of(node).is_some() { Ok(()) } else { cx.descend(self, node) }
    }

    fn variable(&mut self, node: &Var, cx: &mut Visit<Self>) -> VisitResult {
        if cx.region() != Region::Use {
            return cx.descend(self, node);
        }
        self.escaping.extend(node.tensor().map(|_| node.clone()));
        Ok(())
    }
}

impl Uses {
    fn access(
        &mut self,
        tensor: &Expr,
        indices: &Array<PrimExpr>,
        cx: &mut Visit<'_, '_, Self>,
    ) -> VisitResult {
        match accessed(tensor, indices) {
            Some(variable) => drop(self.accessed.insert(variable.clone())),
            None => cx.visit(self, tensor)?,
        }
        cx.visit(self, indices)
    }
}

/// The variable that an access goes to, if the access makes sense.
fn accessed<'a>(tensor: &'a Expr, indices: &[PrimExpr]) -> Option<&'a Var> {
    tensor
        .downcast_ref()
        .filter(|_| tensor.tensor().is_some_and(|ty| are_indices(indices, ty.shape().len())))
}

/// The variable whose storage `call` gives.
fn data_of(call: &Call) -> Option<&Var> {
    let [tensor] = &*call.args else { return None };
    tensor.downcast_ref().filter(|_| call.is_call_of(DATA))
}

#[derive(Clone)]
struct Flat {
    variable: Var,
    /// That of the tensor that it stands for.
    shape: Array<PrimExpr>,
}

#[derive(Default)]
struct Flattener {
    uses: Uses,
    /// What the accesses to a tensor go to.
    flats: FxHashMap<Var, Flat>,
    /// The tensors that are gone, because their flat ones took their place.
    replaced: FxHashSet<Var>,
}

#[ir_mutator]
impl Flattener {
    fn function(&mut self, node: &mut Edit<Function>, cx: &mut Mutate<Self>) -> Result<()> {
        let Some(body) = &node.body else { return Ok(()) };
        let body: Ref<SeqStmt> = self.with_views(&node.params, body, cx)?;
        node.set(Function::BODY, Some(body));
        Ok(())
    }

    fn block(&mut self, node: &mut Edit<SBlock>, cx: &mut Mutate<Self>) -> Result<()> {
        let (allocated, init, body): (Array<Var>, Option<Ref<SeqStmt>>, Ref<SeqStmt>) =
            (node.alloc_buffers.clone(), node.init.clone(), node.body.clone());
        cx.mutate_field(self, node, SBlock::ITER_VARS)?;
        cx.mutate_field(self, node, SBlock::ALLOC_BUFFERS)?;
        cx.mutate_field(self, node, SBlock::MATCH_BUFFERS)?;
        cx.mutate_field(self, node, SBlock::READS)?;
        cx.mutate_field(self, node, SBlock::WRITES)?;
        cx.mutate_field(self, node, SBlock::ANNOTATIONS)?;
        // A tensor whose type has changed is another variable now, and keeps its accesses.
        let kept: Vec<Var> =
            allocated.iter().filter(|old| cx.remapped(old).is_none()).cloned().collect();
        node.set(SBlock::INIT, init.map(|init| self.with_views(&kept, &init, cx)).transpose()?);
        node.set(SBlock::BODY, self.with_views(&kept, &body, cx)?);
        Ok(())
    }

    fn bind(&mut self, node: &mut Edit<Bind>, cx: &mut Mutate<Self>) -> Result<Option<Stmt>> {
        let original: Var = node.var.clone();
        cx.descend(self, node)?;
        self.flatten_definition(original, node)
    }

    fn load(&mut self, node: &mut Edit<TensorLoad>, cx: &mut Mutate<Self>) -> Result<()> {
        self.access(node, TensorLoad::SOURCE, TensorLoad::INDICES, cx)
    }

    fn store(&mut self, node: &mut Edit<TensorStore>, cx: &mut Mutate<Self>) -> Result<()> {
        self.access(node, TensorStore::DEST, TensorStore::INDICES, cx)
    }

    fn call(&mut self, node: &mut Edit<Call>, cx: &mut Mutate<Self>) -> Result<()> {
        let Some(tensor) = data_of(node).filter(|tensor| self.replaced.contains(*tensor)) else {
            return cx.descend(self, node);
        };
        let flat: Expr = self.flats[tensor].variable.clone().upcast();
        node.set(Call::ARGS, [flat].into());
        Ok(())
    }
}

impl Flattener {
    fn access<T: Node + Extends<T>>(
        &mut self,
        node: &mut Edit<'_, T>,
        tensor: FieldOf<T, Expr>,
        indices: FieldOf<T, Array<PrimExpr>>,
        cx: &mut Mutate<'_, '_, Self>,
    ) -> Result<()> {
        let variable: Option<&Var> = accessed(tensor.get(node), indices.get(node));
        let flat: Option<Flat> = variable.and_then(|variable| self.flats.get(variable)).cloned();
        cx.descend(self, node)?;
        if let Some(Flat { variable, shape }) = flat {
            node.set(indices, [position(&shape, indices.get(node))?].into());
            node.set(tensor, variable.upcast());
        }
        Ok(())
    }

    /// `body` rewritten, after the views of those `tensors` that need one.
    fn with_views(
        &mut self,
        tensors: &[Var],
        body: &Ref<SeqStmt>,
        cx: &mut Mutate<'_, '_, Self>,
    ) -> Result<Ref<SeqStmt>> {
        let views: Vec<Stmt> = self.views_of(tensors)?;
        let body: Ref<SeqStmt> = cx.mutate(self, body)?.or_original(body);
        if views.is_empty() {
            return Ok(body);
        }
        let statements: Array<Stmt> = views.into_iter().chain(body.seq.iter().cloned()).collect();
        Ok(body.with(SeqStmt::SEQ, statements))
    }

    fn views_of(&mut self, tensors: &[Var]) -> Result<Vec<Stmt>> {
        let mut views: Vec<Stmt> = Vec::new();
        for tensor in tensors {
            views.extend(self.view_of(tensor, tensor)?);
        }
        Ok(views)
    }

    /// Declares a flat view of `tensor`, which was `original` before it was rewritten.
    fn view_of(&mut self, original: &Var, tensor: &Var) -> Result<Option<Stmt>> {
        let is_needed: bool = self.uses.accessed.contains(original);
        let Some(flat) = is_needed.then(|| flat_twin(tensor)).flatten() else { return Ok(None) };
        let name: String = format!("{}_flat", &*tensor.name);
        let variable: Var = flat.variable.with(VarNode::NAME, name.as_str().into());
        let view: Stmt = declaration(&variable, tensor.upcast_ref())?;
        self.flats.insert(original.clone(), Flat { variable, shape: flat.shape });
        Ok(Some(view))
    }

    #[inline(never)]
    fn flatten_definition(
        &mut self,
        original: Var,
        node: &mut Edit<'_, Bind>,
    ) -> Result<Option<Stmt>> {
        let makes_tensor =
            |call: &&Ref<Call>| call.is_call_of(ALLOCATE) || call.is_call_of(DECLARE);
        let Some(call) = node.value.downcast_ref().filter(makes_tensor) else { return Ok(None) };
        // An attribute may be about a dimension.
        let has_attributes: bool = call.attrs.as_ref().is_some_and(|attributes| {
            attributes
                .downcast_ref::<DictAttrs>()
                .is_none_or(|attributes| !attributes.dict.is_empty())
        });
        if has_attributes || self.uses.escaping.contains(&original) {
            let view: Option<Stmt> = self.view_of(&original, &node.var)?;
            return Ok(view.map(|view| spliced(vec![Ref::clone(node).upcast(), view])));
        }
        let Some(flat) = flat_twin(&node.var) else { return Ok(None) };
        let ty: &Type = &flat.variable.ty;
        let call: Ref<Call> = call.clone().with(ExprNode::TY, ty.clone());
        node.set(Bind::VALUE, call.with(Call::TY_ARGS, [ty.clone()].into()).upcast());
        node.set(Bind::VAR, flat.variable.clone());
        self.replaced.insert(original.clone());
        self.flats.insert(original, flat);
        Ok(None)
    }
}

/// A variable like `tensor` with one dimension, if that is row-major and has more or fewer.
fn flat_twin(tensor: &Var) -> Option<Flat> {
    let ty: &dyn Tensor = tensor.tensor().filter(|ty| ty.shape().len() != 1)?;
    // The extents are evaluated again at each access.
    let can_be_repeated = |extent: &PrimExpr| {
        let defines = |node: &Expr| {
            node.node_type().fields().iter().any(|field| field.region() != Region::Use)
        };
        let binds = || !matches!(holds(extent.as_value(), defines), Ok(false));
        extent.dtype().is_integer() && extent.dtype().is_scalar() && extent.is_pure() && !binds()
    };
    if !ty.strides().is_empty() || !has_plain_layout(ty) || !ty.shape().iter().all(can_be_repeated)
    {
        return None;
    }
    let dtype: DType = position_dtype(ty.shape(), &[]);
    let multiply = |product: PrimExpr, extent: &PrimExpr| Some(product * cast(dtype, extent).ok()?);
    let count: PrimExpr = ty.shape().iter().try_fold(PrimExpr::int(dtype, 1).ok()?, multiply)?;
    let flat_type: Type = if let Some(plain) = tensor.ty.downcast_ref::<TensorType>() {
        plain
            .clone()
            .with(TensorType::SHAPE, [count].into())
            .with(TensorType::LAYOUT, None)
            .upcast()
    } else {
        let buffer: &Ref<BufferType> =
            tensor.ty.downcast_ref::<BufferType>().filter(|ty| ty.allocated_addr.is_empty())?;
        buffer
            .clone()
            .with(BufferType::SHAPE, [count].into())
            .with(BufferType::LAYOUT, None)
            .upcast()
    };
    Some(Flat { variable: tensor.fresh().with(ExprNode::TY, flat_type), shape: ty.shape().into() })
}

/// The row-major position of an element.
#[inline(never)]
fn position(shape: &[PrimExpr], indices: &[PrimExpr]) -> Result<PrimExpr> {
    let dtype: DType = position_dtype(shape, indices);
    let mut position: PrimExpr = PrimExpr::int(dtype, 0)?;
    for (dimension, (extent, index)) in shape.iter().zip(indices).enumerate() {
        if dimension > 0 && position.as_int() != Some(0) {
            position = position * cast(dtype, extent)?;
        }
        position = shifted(&position, index, dtype)?;
    }
    Ok(position)
}
