//! `irkit`, with this crate's nodes and passes beside the built-in ones.
#![forbid(unsafe_code)]

use repeat as _;

fn main() -> std::process::ExitCode {
    ir_cli::Tool::new("repeat-opt").main()
}
