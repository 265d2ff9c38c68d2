//! `sym`: questions to the analyzer.

mod batch;
mod read;
mod write;

use std::path::{Path, PathBuf};

use clap::Args;

use crate::console::Console;
use crate::failure::{Failure, Outcome, Verdict};

/// Simplify expressions and prove conditions
#[derive(Args)]
#[command(after_help = "Example:\n  irkit sym --batch cases.jsonl")]
pub(crate) struct Sym {
    /// Answer the queries in these files, which hold one JSON object a line
    #[arg(long, value_name = "CASES", num_args = 1.., required = true)]
    batch: Vec<PathBuf>,
}

impl Sym {
    pub(crate) fn run(self, console: &mut Console<'_>) -> Outcome {
        for file in &self.batch {
            answer_file(file, console)?;
        }
        Ok(Verdict::Yes)
    }
}

fn answer_file(file: &Path, console: &mut Console<'_>) -> Result<(), Failure> {
    let bytes: Vec<u8> = console.read(file)?;
    for (number, line) in (1u64..).zip(bytes.split(|&byte| byte == b'\n')) {
        if !line.trim_ascii().is_empty() && !console.is_closed() {
            let answer: String = batch::answer(line).map_err(|error| {
                Failure::new(format_args!("{}:{number}: {}", file.display(), error.message()))
            })?;
            writeln!(console, "{answer}")?;
        }
    }
    Ok(())
}
