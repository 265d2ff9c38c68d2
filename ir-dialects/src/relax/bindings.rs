//! Bindings, and the blocks that hold them.

use ir_core::{Array, Equality, Hasher, Ref, Str, Unequal, ir_node};

use super::Function;
use crate::ir::{Expr, Location, Type, UnknownLoc, Var, VarNode};

/// A variable that lives only within its [`DataflowBlock`].
#[ir_node(key = "relax.expr.DataflowVar", parent = Var, own_bit, new(base))]
pub struct DataflowVar {}

impl DataflowVar {
    /// A new one.
    pub fn of(ty: Type, name: Str) -> Ref<DataflowVar> {
        DataflowVar::new(VarNode::clone(&VarNode::new(ty, name)))
    }
}

/// A binding, or a block of them.
#[ir_node(key = "relax.expr.Item", base, fragment, pure)]
pub struct Item {
    /// Where it was written.
    #[ir(location, default = UnknownLoc::get())]
    pub loc: Location,
}

/// Something that gives a variable its value.
#[ir_node(key = "relax.expr.Binding", parent = Item, base, handle = Binding)]
pub struct BindingNode {}

/// Gives a variable a value of its type.
#[ir_node(
    key = "relax.expr.VarBinding", parent = Binding, equal_with = equal, hash_with = hash,
)]
pub struct VarBinding {
    /// The variable. A value that is a [`Function`] may use it, and so call itself.
    #[ir(def, scope = following, also_in = value, value = value)]
    pub var: Var,
    /// Its value.
    pub value: Expr,
}

fn equal(left: &VarBinding, right: &VarBinding, equality: &mut Equality) -> Result<(), Unequal> {
    if left.value.is::<Function>() {
        equality.pattern("var", &left.var, &right.var)?;
        return equality.field("value", &left.value, &right.value);
    }
    equality.field("value", &left.value, &right.value)?;
    equality.pattern("var", &left.var, &right.var)
}

fn hash(binding: &VarBinding, hasher: &mut Hasher) {
    if binding.value.is::<Function>() {
        hasher.pattern(&binding.var);
        return hasher.field(&binding.value);
    }
    hasher.field(&binding.value);
    hasher.pattern(&binding.var);
}

/// Gives a variable a value whose type is checked when the program runs.
#[ir_node(key = "relax.expr.MatchCast", parent = Binding)]
pub struct MatchCast {
    /// The variable.
    #[ir(def, compare_as = pattern, scope = following)]
    pub var: Var,
    /// Its value.
    pub value: Expr,
    /// The type that the value must have. It defines the dimensions that are new.
    #[ir(pattern, implicit, scope = following, also_in = var)]
    pub ty: Type,
}

/// Bindings in order.
#[ir_node(key = "relax.expr.BindingBlock", parent = Item, open, syntax = "bindings ${bindings}")]
pub struct BindingBlock {
    /// The bindings.
    #[ir(scope = following, local = DataflowVar)]
    pub bindings: Array<Binding>,
}

/// Bindings without effects or branches, which TVM may rearrange as a graph.
#[ir_node(
    key = "relax.expr.DataflowBlock", parent = BindingBlock, new(base),
    syntax = "dataflow ${bindings}",
)]
pub struct DataflowBlock {}
