//! Options that several commands have.

use std::path::PathBuf;

use clap::Args;
use ir_core::{PassContext, Result, Value, json, strip_locations};

use crate::console::Console;
use crate::failure::Failure;
use crate::format::{self, Format};

#[derive(Args)]
pub(crate) struct SizeLimit {
    /// Refuse a program with more nodes than this, counting a shared node at each use
    #[arg(long, value_name = "N", default_value_t = PassContext::new().max_nodes)]
    pub(crate) max_nodes: u64,
}

impl SizeLimit {
    /// Fails if a traversal of `root` by occurrence would pass the limit.
    pub(crate) fn check(&self, root: &Value) -> Result<()> {
        ir_passes::check_size(root, self.max_nodes)
    }

    pub(crate) fn context(&self) -> PassContext {
        PassContext::new().with_max_nodes(self.max_nodes)
    }
}

#[derive(Args)]
pub(crate) struct Destination {
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT")]
    pub(crate) output: Option<PathBuf>,
    /// The format to write [default: text, or for an OUT ending in .json the schema that came in]
    #[arg(long, value_name = "FORMAT")]
    emit: Option<Format>,
    /// Drop source locations
    #[arg(long)]
    strip_locations: bool,
    /// Keep source locations in text, as JSON always does
    #[arg(long, conflicts_with = "strip_locations")]
    pub(crate) locations: bool,
}

impl Destination {
    /// The format to write a program in that came in as `incoming`.
    pub(crate) fn format(&self, incoming: Format) -> Format {
        let extension: Option<&std::ffi::OsStr> =
            self.output.as_ref().and_then(|out| out.extension());
        let names_json: bool = extension.is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        self.emit.unwrap_or(match (names_json, incoming) {
            (false, _) => Format::Text,
            (true, Format::Text) => Format::Json,
            (true, schema) => schema,
        })
    }

    /// Writes a program that came in as `incoming`.
    pub(crate) fn save(
        &self,
        console: &mut Console<'_>,
        root: &Value,
        incoming: Format,
    ) -> Result<(), Failure> {
        let stripped: Option<Value> =
            self.strip_locations.then(|| strip_locations(root)).transpose()?;
        let root: &Value = stripped.as_ref().unwrap_or(root);
        let format: Format = self.format(incoming);
        if format == Format::Json {
            return console.write_with(self.output.as_deref(), &|out| json::to_writer(root, out));
        }
        let text: String = format::write(root, format, self.locations)
            .map_err(|error| console.diagnose(&error, Some(root)))?;
        console.write_to(self.output.as_deref(), text.as_bytes())
    }
}
