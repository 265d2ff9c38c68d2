//! `check`: well-formedness.

use std::path::PathBuf;

use clap::Args;
use ir_passes::{WellFormedness, check_well_formed};

use crate::console::{Console, Program};
use crate::failure::{Outcome, Verdict};
use crate::findings::FindingLimit;

/// Check that a program is well-formed, and show everything that is wrong
#[derive(Args)]
#[command(after_help = "Example:\n  irkit check kernel.ir")]
pub(crate) struct Check {
    /// The program
    file: PathBuf,
    #[command(flatten)]
    findings: FindingLimit,
}

impl Check {
    pub(crate) fn run(self, console: &mut Console<'_>) -> Outcome {
        let program: Program = console.load(&self.file)?;
        let report: WellFormedness = check_well_formed(&program.root);
        let text: String =
            self.findings.render(console, &program.root, report.errors(), report.warnings());
        write!(console, "{text}")?;
        Ok(Verdict::from(report.is_ok()))
    }
}
