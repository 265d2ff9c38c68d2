//! The rules of this dialect that need more than a node's `check` function.

use ir_core::{Checker, FieldInfo, FreeVariables, NodeCheck, Scope, Value, register};
use rustc_hash::FxHashSet;

use super::{For, IRModule, PrimType, StmtNode, TypeNode};

register!(For as dyn NodeCheck);

impl NodeCheck for For {
    fn check(&self, checker: &mut Checker<'_>) {
        if let Some(step) = self.step.as_int().filter(|step| *step <= 0) {
            checker.warn(format_args!("with the step {step}, the variable never reaches the end"));
        }
    }
}

register!(IRModule as dyn NodeCheck);

impl NodeCheck for IRModule {
    fn free_variables_in(&self, field: &FieldInfo) -> Option<FreeVariables> {
        (!IRModule::FUNCTIONS.is(field)).then_some(FreeVariables::Allowed)
    }
}

/// The addresses of the objects already searched for statements, so that a shared type is searched
/// only once.
#[derive(Default)]
struct SearchedTypes(FxHashSet<usize>);

/// Whether `node` is a statement of TIR, or defines something for what follows it, as one of Relax does.
fn is_statement(node: &Value) -> bool {
    let mut scopes = node.node_type().fields().iter().map(|field| field.scope());
    node.is::<StmtNode>() || scopes.any(|scope| matches!(scope, Some(Scope::Following)))
}

register!(TypeNode as dyn NodeCheck);

impl NodeCheck for TypeNode {
    fn check(&self, checker: &mut Checker<'_>) {
        let ty = checker.node();
        if ty.is::<PrimType>() {
            return;
        }
        let searched = &mut checker.state::<SearchedTypes>().0;
        let mut parts = ty.distinct().following(|_, edge| !edge.is_ignored());
        while let Some(part) = parts.next() {
            if !searched.insert(part.address()) {
                parts.skip_parts();
            } else if is_statement(part) {
                return checker.error("a type cannot hold statements");
            }
        }
    }
}
