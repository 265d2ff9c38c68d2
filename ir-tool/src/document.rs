//! A program in any of the tool's formats, for a caller that has its bytes and no command line.

use ir_core::text::{Diagnostic, Source};
use ir_core::{Result, Value, ensure};

use crate::format::{self, FormatName};

/// A program that was read, with what it takes to write another in the same format.
///
/// ```
/// let document = ir_tool::Document::read("list.ir", b"[1,2]".to_vec())?;
/// assert_eq!(document.write(document.root())?.trim(), "[1, 2]");
/// # Ok::<(), ir_core::Error>(())
/// ```
pub struct Document {
    root: Value,
    format: FormatName,
    source: Option<Source>,
    /// What the bytes hold beside the program.
    rest: Vec<String>,
}

impl Document {
    /// Reads `bytes` as a command reads a file. Messages call them `name`.
    pub fn read(name: &str, bytes: Vec<u8>) -> Result<Document, Diagnostic> {
        let (decoded, format, source) = format::read(name, bytes)?;
        let rest = decoded.losses.into_iter().chain(decoded.extras.descriptions()).collect();
        Ok(Document { root: decoded.root, format, source, rest })
    }

    /// The program.
    pub fn root(&self) -> &Value {
        &self.root
    }

    /// The text that the locations of its nodes point into, unless it came as JSON.
    pub fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }

    /// `root` in the format that was read. It is an error if that held more than its program.
    pub fn write(&self, root: &Value) -> Result<String> {
        ensure!(self.rest.is_empty(), "the result would lose {}", self.rest.join(", "));
        let has_locations = self.source().is_some_and(Source::states_locations);
        Ok(format::write(root, self.format, has_locations)?.concat())
    }
}
