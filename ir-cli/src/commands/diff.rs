//! `diff`: structural comparison.

use std::path::PathBuf;

use clap::Args;
use ir_core::Comparison;
use ir_core::text::diff;

use crate::console::{Console, Program};
use crate::failure::{Outcome, Verdict};

/// Compare two programs up to renaming, and show where they differ
#[derive(Args)]
#[command(after_help = "Example:\n  irkit diff kernel.ir other.ir")]
pub(crate) struct Diff {
    /// The first program
    a: PathBuf,
    /// The second program
    b: PathBuf,
    /// Pair up the variables that the programs use and do not define
    #[arg(long)]
    map_free_vars: bool,
}

impl Diff {
    pub(crate) fn run(self, console: &mut Console<'_>) -> Outcome {
        let (a, b): (Program, Program) = (console.load(&self.a)?, console.load(&self.b)?);
        let comparison: Comparison = Comparison::new().map_free_vars(self.map_free_vars);
        let Some(differences) = diff(&a.root, &b.root, comparison)? else {
            return Ok(Verdict::Yes);
        };
        writeln!(console, "{}", differences.with_names(&a.name, &b.name))?;
        Ok(Verdict::No)
    }
}
