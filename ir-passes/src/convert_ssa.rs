//! The pass `convert-ssa`.

use ir_core::{Pass, PassContext, Renaming, Result, Value, register};

/// `convert-ssa`: gives each definition of a variable but the first a fresh variable. The uses in
/// its scope follow.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConvertSsa;

register!(name "convert-ssa" as dyn Pass = &ConvertSsa);

impl Pass for ConvertSsa {
    fn summary(&self) -> &str {
        "Gives each repeated definition a fresh variable"
    }

    fn run(&self, root: &mut Value, context: &PassContext) -> Result<bool> {
        let renaming: Renaming = Renaming::repeated().with_max_nodes(context.max_nodes);
        Ok(renaming.apply(root)?.changed().map(|renamed| *root = renamed).is_some())
    }
}
