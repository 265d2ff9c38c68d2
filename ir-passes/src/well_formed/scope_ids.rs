//! The rules that tie together the scope ids of one kernel.

use ir_core::{Finding, Ref, Trail};
use ir_dialects::ir::PrimExpr;
use ir_dialects::prim::ne;
use ir_dialects::sym::Analyzer;
use ir_dialects::tirx::{ScopeBinding, ScopeIdDef};

use super::WellFormedness;

#[derive(Default)]
pub(super) struct ScopeIds {
    /// For each scope, the product of the extents of its first definition that has any.
    counts: Vec<(ScopeBinding, PrimExpr)>,
    has_cluster: bool,
    /// What is wrong if the kernel turns out to have no cluster.
    pairs: Vec<Finding>,
}

impl ScopeIds {
    pub(super) fn add(
        &mut self,
        node: &Ref<ScopeIdDef>,
        trail: &mut Trail,
        report: &mut WellFormedness,
    ) {
        self.has_cluster |= node.scope == ScopeBinding::CtaInCluster;
        if node.scope == ScopeBinding::CtaInPair {
            let message: &str = "the CTAs of a pair are numbered, but not those of the cluster";
            self.pairs.push(trail.finding(node.as_value(), message));
        }
        let Some(extents) = &node.extents else { return };
        let count: PrimExpr = extents.iter().fold(1i64.into(), |count, extent| count * extent);
        let Some((_, earlier)) = self.counts.iter().find(|(scope, _)| *scope == node.scope) else {
            return self.counts.push((node.scope, count));
        };
        let mut finding = |message: &str| trail.finding(node.as_value(), message);
        match (count.as_int(), earlier.as_int()) {
            (Some(count), Some(earlier)) if count == earlier => {}
            (Some(count), Some(earlier)) => report.errors.push(finding(&format!(
                "the extents multiply to {count}, but to {earlier} in an earlier definition of this scope"
            ))),
            _ if Analyzer::new().can_prove_equal(&count, earlier) => {}
            _ if Analyzer::new().can_prove(&ne(&count, earlier)) => report
                .errors
                .push(finding("the extents disagree with an earlier definition of this scope")),
            _ => report
                .warnings
                .push(finding("the extents may disagree with an earlier definition of this scope")),
        }
    }

    pub(super) fn finish(self, report: &mut WellFormedness) {
        if !self.has_cluster {
            report.errors.extend(self.pairs);
        }
    }
}
