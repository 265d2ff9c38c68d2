//! How the elements of a tensor are spread over memory and threads.

use ir_core::{Array, Map, Ref, Str, Value, ir_node};

use crate::ir::{PrimExpr, Var};

/// A dimension of the hardware, such as `m` for memory or `laneid`. Any name is allowed.
#[ir_node(key = "tirx.Axis", equality = singleton, interned, bare)]
pub struct Axis {
    /// The name.
    pub name: Str,
}

/// One digit of an element's number, and where it goes.
#[ir_node(key = "tirx.Iter")]
pub struct Iter {
    /// The number of its values.
    pub extent: PrimExpr,
    /// The distance between two of them.
    pub stride: PrimExpr,
    /// The axis on which that distance lies.
    pub axis: Ref<Axis>,
}

/// A placement of a tensor's elements.
#[ir_node(key = "tirx.Layout", base, handle = Layout)]
pub struct LayoutNode {}

/// A placement that is linear in the digits of an element's number.
#[ir_node(key = "tirx.TileLayout", parent = Layout)]
pub struct TileLayout {
    /// The digits, most significant first.
    pub shard: Array<Ref<Iter>>,
    /// The directions in which each element is repeated.
    pub replica: Array<Ref<Iter>>,
    /// Where the first element lies on each axis.
    pub offset: Map<Ref<Axis>, PrimExpr>,
}

/// A tile layout whose addresses are then swizzled.
#[ir_node(key = "tirx.ComposeLayout", parent = Layout)]
pub struct ComposeLayout {
    /// How many low bits of an address stay.
    pub per_element: i32,
    /// How many bits are swizzled.
    pub swizzle_len: i32,
    /// The distance between the two groups of bits.
    pub atom_len: i32,
    /// Whether it is the lower group that changes.
    pub swizzle_inner: bool,
    /// The lower group of bits.
    pub inner_mask: i32,
    /// The upper group of bits.
    pub outer_mask: i32,
    /// The placement before the swizzle.
    pub tile_layout: Ref<TileLayout>,
}

/// A function from indices to indices.
#[ir_node(key = "tirx.IndexMap")]
pub struct IndexMap {
    /// The parameters.
    #[ir(pattern, scope = [final_indices])]
    pub initial_indices: Array<Var>,
    /// The results.
    pub final_indices: Array<PrimExpr>,
    /// The inverse, if it is known.
    #[ir(ignore, default, required)]
    pub inverse_index_map: Option<Value>,
}
