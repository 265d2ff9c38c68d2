//! The file formats: telling them apart, reading and writing.

use clap::ValueEnum;
use ir_core::json::{self, Loaded};
use ir_core::{Result, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// irkit's text form
    Text,
    /// TVM's JSON in the TIRx schema, which holds any node
    Json,
}

pub(crate) struct Parsed {
    pub(crate) root: Value,
    pub(crate) format: Format,
    pub(crate) warnings: Vec<String>,
}

/// Reads the contents of the file that messages call `name`.
pub(crate) fn read(name: &str, bytes: &[u8]) -> Result<Parsed> {
    let Loaded { root, warnings, .. } = json::read(bytes).map_err(|error| error.context(name))?;
    Ok(Parsed { root, format: Format::Json, warnings })
}

pub(crate) fn write(root: &Value, format: Format, _text_locations: bool) -> Result<String> {
    match format {
        Format::Text => Ok(format!("{root:?}\n")),
        Format::Json => json::to_string(root),
    }
}
