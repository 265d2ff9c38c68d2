//! The native layers for expressions.

use ir_core::{ir_mutator, ir_visitor};

use crate::ir::{DataTypeImm, StringImm};

/// The visitor layer for expressions: structural, except that constants have no children.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExprVisitor;

#[ir_visitor(layer, native = [StringImm, DataTypeImm])]
impl ExprVisitor {}

/// The mutator layer for expressions: structural, except that constants have no children.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExprMutator;

#[ir_mutator(layer, native = [StringImm, DataTypeImm])]
impl ExprMutator {}
