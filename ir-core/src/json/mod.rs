//! TVM's JSON graph format: a flat table of nodes that refer to each other by index.
//!
//! ```
//! use ir_core::{Array, Value, json};
//!
//! let numbers: Array<Value> = [1.into(), 2.5.into()].into();
//! let text: String = json::to_string(&numbers)?;
//! assert!(ir_core::structural_equal(&json::from_str(&text)?, &numbers));
//! # Ok::<(), ir_core::Error>(())
//! ```

mod compact;
mod layout;
mod link;
mod plain;
mod raw;
mod raw_write;
mod scan;
mod write;

pub use raw::{RawGraph, RawNode};
pub use raw_write::{RawField, RawWriter};

use crate::{Field, NodeType, Result, Value};

/// The version of irkit's use of the format, written as `metadata.irkit_format`.
const FORMAT_VERSION: i64 = 1;

/// A graph that was read.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The root value.
    pub root: Value,
    /// What the file holds and `root` does not: fields that no declaration has.
    pub warnings: Vec<String>,
}

/// Reads a graph from UTF-8 bytes.
///
/// Each field must fit its declared type, but no constructor or check runs. Nodes that the root does
/// not reach are ignored. An error names the node and field, or the byte offset.
pub fn read(bytes: &[u8]) -> Result<Loaded> {
    NodeType::check_all()?;
    match compact::read(bytes) {
        Some(root) => Ok(Loaded { root, warnings: Vec::new() }),
        None => link::link(&scan::scan(bytes)?),
    }
}

/// As [`read`], without the warnings.
pub fn from_str(text: &str) -> Result<Value> {
    Ok(read(text.as_bytes())?.root)
}

/// Writes a graph without whitespace. The same objects, shared in the same way, give the same bytes.
pub fn to_string(root: &impl Field) -> Result<String> {
    NodeType::check_all()?;
    Ok(write::write(root.view()))
}

/// Writes what [`to_string`] returns, in large pieces, and needs less memory for a large graph.
pub fn to_writer(root: &impl Field, mut out: impl std::io::Write) -> std::io::Result<()> {
    NodeType::check_all().map_err(std::io::Error::other)?;
    write::write_to(root.view(), &mut out)
}
