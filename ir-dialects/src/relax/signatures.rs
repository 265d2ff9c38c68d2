//! The type by which Relax knows a function of its module.
//!
//! For a TIR function that type follows from the parameters and the body, as in TVM's constructor.

use ir_core::{DType, Ref, Result, Value, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FuncType, TensorType};
use crate::ir::{
    AnyType, BaseFunc, Bind, Call, Effect, GlobalVar, IRModule, PrimExpr, PrimType, TensorStore,
    TupleType, Type, Var, VarNode,
};
use crate::prim::cast;
use crate::releases::any;
use crate::tirx;
use crate::tirx::ops::ALLOC_TENSOR;

/// The Ops that may do anything as far as irkit knows, and that TVM 0.27 allows in a pure function.
/// The first two are statements there.
const WITHOUT_EFFECT: &str = "\
    tirx.alloc_tensor tirx.decl_tensor te.tensor_load tirx.anylist_getitem tirx.break_loop \
    tirx.buffer_offset tirx.continue_loop tirx.end_profile_intrinsic tirx.q_multiply_shift \
    tirx.q_multiply_shift_per_axis tirx.s_tir.ldg32 tirx.start_profile_intrinsic \
    tirx.tvm_access_ptr tirx.tvm_context_id tirx.tvm_tuple tirx.type_annotation";

/// The type that the name of `function` needs for Relax to call it.
pub fn type_of(function: &BaseFunc) -> Type {
    let Some(function) = function.downcast_ref::<tirx::Function>() else {
        return function.ty.clone();
    };
    let params = function.params.iter().map(parameter_type).collect();
    FuncType::new(Some(params), plain_type(&function.ret_type), None, is_pure(function)).upcast()
}

fn parameter_type(param: &Var) -> Type {
    let Some(tensor) = param.tensor() else { return plain_type(&param.ty) };
    let wide = |extent: &PrimExpr| cast(DType::INT64, extent).unwrap_or_else(|_| extent.clone());
    TensorType::of(tensor.shape().iter().map(wide).collect(), tensor.dtype()).upcast()
}

fn plain_type(ty: &Type) -> Type {
    let is_unit = ty.downcast_ref::<TupleType>().is_some_and(|tuple| tuple.fields.is_empty());
    if ty.is::<PrimType>() || is_unit { ty.clone() } else { AnyType::new().upcast() }
}

/// Whether the function stores only into what it allocates, and calls nothing that has an effect.
fn is_pure(function: &tirx::Function) -> bool {
    let mut own = FxHashSet::default();
    !any(&function.body, |node: &Value| {
        if let Some(bind) = node.downcast_ref::<Bind>()
            && bind.value.downcast_ref::<Call>().is_some_and(|it| it.is_call_of(ALLOC_TENSOR))
        {
            own.insert(bind.var.clone());
        }
        if let Some(call) = node.downcast_ref::<Call>() {
            let is_listed = WITHOUT_EFFECT.split(' ').any(|name| call.is_call_of(name));
            return call.effect() == Effect::UpdateState && !is_listed;
        }
        node.downcast_ref::<TensorStore>().is_some_and(|store| {
            !store.dest.downcast_ref::<VarNode>().is_some_and(|var| own.contains(var))
        })
    })
}

/// `module` with some of its functions' names replaced, wherever they occur. It goes by reflection,
/// since a mutator would miss the attributes, and would make the sequences canonical.
pub(crate) fn with_names(
    module: &Ref<IRModule>,
    replacements: FxHashMap<Ref<GlobalVar>, Ref<GlobalVar>>,
) -> Result<Ref<IRModule>> {
    fn replaced(value: &Value, done: &mut FxHashMap<Value, Value>) -> Result<Value> {
        if !Ref::may_contain::<GlobalVar>(value) {
            return Ok(value.clone());
        }
        if let Some(known) = done.get(value) {
            return Ok(known.clone());
        }
        let is_shared = !value.is_unique();
        let new = with_stack(|| value.map_parts(|_, part| replaced(part, done)))?;
        let new = new.unwrap_or_else(|| value.clone());
        if is_shared {
            done.insert(value.clone(), new.clone());
        }
        Ok(new)
    }
    let names = replacements.into_iter().map(|(old, new)| (old.into_value(), new.into_value()));
    replaced(module.as_value(), &mut names.collect())?.cast()
}
