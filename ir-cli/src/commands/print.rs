//! `print`: the text form.

use std::path::PathBuf;

use clap::Args;

use crate::console::{Console, Program};
use crate::failure::{Outcome, Verdict};
use crate::format::{self, Format};

/// Print a program in the text form
#[derive(Args)]
#[command(after_help = "Example:\n  irkit print kernel.json")]
pub(crate) struct Print {
    /// The program
    file: PathBuf,
    /// Keep source locations
    #[arg(long)]
    locations: bool,
}

impl Print {
    pub(crate) fn run(self, console: &mut Console<'_>) -> Outcome {
        let program: Program = console.load(&self.file)?;
        let text: String = format::write(&program.root, Format::Text, self.locations)?;
        console.write_to(None, text.as_bytes())?;
        Ok(Verdict::Yes)
    }
}
