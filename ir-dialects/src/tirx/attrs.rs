//! The attributes of particular Ops, and of a stretch of statements.
#![allow(missing_docs, reason = "the fields of an instruction's attributes are the hardware's own")]

use ir_core::{Array, DType, Map, Ref, Str, Value, ir_node};

use crate::ir::{Attrs, Expr, SeqStmt, Stmt};

/// An attribute that TVM 0.27 puts on a body, where no region says the same.
#[ir_node(key = "tirx.AttrStmt", parent = Stmt)]
pub struct AttrStmt {
    /// What the attribute is about.
    #[ir(scope = [body])]
    pub node: Value,
    /// The attribute's name.
    pub attr_key: Str,
    /// Its value.
    pub value: Expr,
    /// The statements that it holds for.
    pub body: Ref<SeqStmt>,
}

/// A group of threads, such as `cuda.warp`. Any name is allowed.
#[ir_node(key = "tirx.ThreadScope", equality = singleton, interned, bare)]
pub struct ThreadScope {
    /// The name.
    pub name: Str,
}

/// How `tirx.call_ffi_kernel` launches its kernel.
#[ir_node(key = "tirx.CallFFIKernelAttr", parent = Attrs)]
pub struct CallFFIKernelAttr {
    #[ir(default)]
    pub launch_params: Array<Str>,
    #[ir(default)]
    pub launch_fields: Array<Str>,
    #[ir(default = -1)]
    pub num_kernel_args: i64,
    #[ir(default)]
    pub kernel_attrs: Map<Str, Value>,
}

/// The descriptor of a `tcgen05` matrix instruction.
#[ir_node(key = "tirx.cuda.TCGen05InstrDescriptorAttrs", parent = Attrs)]
pub struct TCGen05InstrDescriptorAttrs {
    pub d_dtype: Str,
    pub a_dtype: Str,
    pub b_dtype: Str,
    #[ir(rename = "M")]
    pub m: i64,
    #[ir(rename = "N")]
    pub n: i64,
    #[ir(rename = "K")]
    pub k: i64,
    pub trans_a: bool,
    pub trans_b: bool,
    #[ir(default = 1)]
    pub n_cta_groups: i64,
    #[ir(default)]
    pub neg_a: bool,
    #[ir(default)]
    pub neg_b: bool,
    #[ir(default)]
    pub sat_d: bool,
    #[ir(default)]
    pub is_sparse: bool,
}

/// The descriptor of a `tcgen05` matrix instruction with block scales.
#[ir_node(key = "tirx.cuda.TCGen05InstrDescriptorBlockScaledAttrs", parent = Attrs)]
pub struct TCGen05InstrDescriptorBlockScaledAttrs {
    pub d_dtype: Str,
    pub a_dtype: Str,
    pub b_dtype: Str,
    pub sfa_dtype: Str,
    pub sfb_dtype: Str,
    #[ir(rename = "M")]
    pub m: i64,
    #[ir(rename = "N")]
    pub n: i64,
    #[ir(rename = "K")]
    pub k: i64,
    pub trans_a: bool,
    pub trans_b: bool,
    #[ir(default = 1)]
    pub n_cta_groups: i64,
    #[ir(default)]
    pub neg_a: bool,
    #[ir(default)]
    pub neg_b: bool,
    #[ir(default)]
    pub is_sparse: bool,
}

/// The settings of a tiled CUDA tensor map.
#[ir_node(key = "tirx.cuda.TensorMapEncodeTiledAttr", parent = Attrs)]
pub struct TensorMapEncodeTiledAttr {
    pub descriptor_dtype: DType,
    pub rank: i64,
    #[ir(default)]
    pub interleave: i64,
    #[ir(default)]
    pub swizzle: i64,
    #[ir(default)]
    pub l2_promotion: i64,
    #[ir(default)]
    pub oob_fill: i64,
    #[ir(default = -1)]
    pub force_cu_dtype: i64,
}

/// The threads that carry out a tile operation together.
#[ir_node(key = "tirx.tensor.ScopeAttrs", parent = Attrs)]
pub struct ScopeAttrs {
    pub scope: Ref<ThreadScope>,
}

/// The settings of a tile operation on Trainium.
#[ir_node(key = "tirx.tensor.TrnAttrs", parent = Attrs)]
pub struct TrnAttrs {
    pub scope: Ref<ThreadScope>,
    #[ir(default)]
    pub max_inst_size: Option<i64>,
    #[ir(default)]
    pub opcode: Str,
    #[ir(default = Str::from("sum"))]
    pub reduce_op: Str,
    #[ir(default)]
    pub op0: Str,
    #[ir(default)]
    pub op1: Str,
    #[ir(default)]
    pub axes: Array<Value>,
    #[ir(default)]
    pub negate: bool,
    #[ir(default)]
    pub reverse1: bool,
}
