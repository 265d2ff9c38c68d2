//! The rules of this dialect that need more than a node's `check` function: that calls fit their
//! functions, that tensors fit their variables, and that the scope ids of a kernel agree.

use ir_core::{
    Checker, FieldInfo, Finding, FreeVariables, NodeCheck, Ref, register, structural_equal,
};

use super::{AttrStmt, Function, ScopeBinding, ScopeIdDef, makes_tensor};
use crate::ir::{Bind, Call, GlobalVar, IRModule, PrimExpr, RegionStmt, VarNode};
use crate::prim::ne;
use crate::sym::Analyzer;
use crate::tirx::ops::DEVICE_ENTRY;

register!(Call as dyn NodeCheck);

impl NodeCheck for Call {
    fn check(&self, checker: &mut Checker<'_>) {
        let Some(callee) = self.op.downcast_ref::<GlobalVar>() else { return };
        let Some(module) = checker.root().downcast_ref::<IRModule>() else { return };
        let name = callee.name_hint.escape_debug();
        let Some(function) = module.function(&callee.name_hint) else {
            return checker.warn(format_args!("the module has no function `{name}`"));
        };
        let Some(function) = function.downcast_ref::<Function>() else { return };
        let (expected, found) = (function.params.len(), self.args.len());
        if expected != found {
            checker.warn(format_args!(
                "`{name}` has {expected} parameters, but the call has {found} arguments"
            ));
        }
    }

    fn free_variables_in(&self, field: &FieldInfo) -> Option<FreeVariables> {
        Call::TY_ARGS.is(field).then_some(FreeVariables::Allowed)
    }
}

register!(Bind as dyn NodeCheck);

impl NodeCheck for Bind {
    fn check(&self, checker: &mut Checker<'_>) {
        // A rewrite gives the variable the type of its value, which must not move any element.
        let (held, made) = (&self.var.ty, &self.value.ty);
        if self.value.downcast_ref().is_some_and(|call: &Ref<Call>| makes_tensor(call))
            && !held.same_as(made)
            && !structural_equal(held, made)
        {
            checker.error("the variable does not have the type of the tensor that is made for it");
        }
    }
}

register!(AttrStmt as dyn NodeCheck);

impl NodeCheck for AttrStmt {
    fn free_variables_in(&self, field: &FieldInfo) -> Option<FreeVariables> {
        // The `node` field only names the attribute's subject, which is often defined inside the
        // body.
        (AttrStmt::NODE.is(field) && self.node.is::<VarNode>()).then_some(FreeVariables::Allowed)
    }
}

register!(Function as dyn NodeCheck);

impl NodeCheck for Function {
    fn check(&self, checker: &mut Checker<'_>) {
        Kernel::enter(checker);
    }

    fn finish(&self, checker: &mut Checker<'_>) {
        Kernel::leave(checker);
    }

    fn free_variables_in(&self, field: &FieldInfo) -> Option<FreeVariables> {
        Function::RET_TYPE.is(field).then_some(FreeVariables::Allowed)
    }
}

register!(RegionStmt as dyn NodeCheck);

impl NodeCheck for RegionStmt {
    fn check(&self, checker: &mut Checker<'_>) {
        if self.op.op_name() == DEVICE_ENTRY {
            Kernel::enter(checker);
        }
    }

    fn finish(&self, checker: &mut Checker<'_>) {
        if self.op.op_name() == DEVICE_ENTRY {
            Kernel::leave(checker);
        }
    }
}

/// The scope ids so far in the innermost function or device entry.
#[derive(Default)]
struct Kernel {
    /// For each scope, the number of units in its first definition that has extents.
    counts: Vec<(ScopeBinding, PrimExpr)>,
    has_cluster: bool,
    /// A finding for each definition of the CTAs of a pair, in case no cluster turns up.
    pairs: Vec<Finding>,
}

#[derive(Default)]
struct OuterKernels(Vec<Kernel>);

impl Kernel {
    fn enter(checker: &mut Checker<'_>) {
        let outer = std::mem::take(checker.state::<Kernel>());
        checker.state::<OuterKernels>().0.push(outer);
    }

    fn leave(checker: &mut Checker<'_>) {
        let outer = checker.state::<OuterKernels>().0.pop().unwrap_or_default();
        let kernel = std::mem::replace(checker.state::<Kernel>(), outer);
        if !kernel.has_cluster {
            kernel.pairs.into_iter().for_each(|finding| checker.report(finding));
        }
    }
}

register!(ScopeIdDef as dyn NodeCheck);

impl NodeCheck for ScopeIdDef {
    fn check(&self, checker: &mut Checker<'_>) {
        let pair = (self.scope == ScopeBinding::CtaInPair).then(|| {
            checker.finding("the CTAs of a pair are numbered, but not those of the cluster")
        });
        let kernel = checker.state::<Kernel>();
        kernel.pairs.extend(pair);
        kernel.has_cluster |= self.scope == ScopeBinding::CtaInCluster;
        let Some(extents) = &self.extents else { return };
        let count = extents.iter().fold(PrimExpr::from(1i64), |count, extent| count * extent);
        let Some((_, earlier)) =
            kernel.counts.iter().find(|(scope, _)| *scope == self.scope).cloned()
        else {
            return kernel.counts.push((self.scope, count));
        };
        match (count.as_int(), earlier.as_int()) {
            (Some(count), Some(earlier)) if count == earlier => {}
            (Some(count), Some(earlier)) => checker.error(format_args!(
                "the extents multiply to {count}, but to {earlier} in an earlier definition of this scope"
            )),
            _ if Analyzer::new().can_prove_equal(&count, &earlier) => {}
            _ if Analyzer::new().can_prove(&ne(&count, &earlier)) => {
                checker.error("the extents disagree with an earlier definition of this scope");
            }
            _ => checker.warn("the extents may disagree with an earlier definition of this scope"),
        }
    }
}
