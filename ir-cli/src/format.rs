//! The file formats: telling them apart, reading and writing.

use clap::ValueEnum;
use ir_core::json::{self, Loaded};
use ir_core::{Result, Value};
use ir_dialects::tvm27;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// irkit's text form
    Text,
    /// TVM's JSON in the TIRx schema, which holds any node
    Json,
    /// TVM's JSON in the schema of release 0.27; what that cannot hold is refused
    #[value(name = "json-0.27")]
    Json027,
}

pub(crate) struct Parsed {
    pub(crate) root: Value,
    pub(crate) format: Format,
    pub(crate) warnings: Vec<String>,
}

/// Reads the contents of the file that messages call `name`.
pub(crate) fn read(name: &str, bytes: &[u8]) -> Result<Parsed> {
    let (format, loaded): (Format, Result<Loaded>) = match tvm27::detect(bytes) {
        true => (Format::Json027, tvm27::read(bytes)),
        false => (Format::Json, json::read(bytes)),
    };
    let Loaded { root, warnings, .. } = loaded.map_err(|error| error.context(name))?;
    Ok(Parsed { root, format, warnings })
}

pub(crate) fn write(root: &Value, format: Format, _text_locations: bool) -> Result<String> {
    match format {
        Format::Text => Ok(format!("{root:?}\n")),
        Format::Json => json::to_string(root),
        Format::Json027 => tvm27::to_string(root),
    }
}
