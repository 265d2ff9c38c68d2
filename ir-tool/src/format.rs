//! The file formats: telling them apart, reading and writing.

use std::ffi::OsStr;
use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use ir_core::json::{self, Extras, Loaded};
use ir_core::text::{Diagnostic, PrintOptions, Source, decode};
use ir_core::{Behaviors, Result, Value};

/// A format beside irkit's own text and JSON. Register it under the name that `--emit` is to take:
/// `register!(name "mine" as dyn FileFormat = &Mine)`.
pub trait FileFormat: Sync {
    /// One line for `--help`.
    fn summary(&self) -> &'static str;

    /// The ending of its files' names, without the dot. With `json`, its files keep the top-level
    /// keys that irkit does not know.
    fn extension(&self) -> &'static str;

    /// Whether `text` is in this format. It is asked before the built-in formats are tried.
    fn recognizes(&self, text: &str) -> bool;

    /// The program in `text`.
    fn read(&self, text: &str) -> Result<Decoded>;

    /// Whether it can be written at all. If not, `--emit` does not offer it, and an output with its
    /// extension needs an `--emit`.
    fn is_writable(&self) -> bool {
        true
    }

    /// The text of `root`, or an error if the format cannot hold it. It may come in several pieces,
    /// which spares a copy of a large file. In JSON, the last one holds the end of the metadata.
    fn write(&self, root: &Value) -> Result<Vec<String>>;
}

/// What a [`FileFormat`] has read.
#[derive(Debug)]
#[non_exhaustive]
pub struct Decoded {
    /// The program.
    pub root: Value,
    /// What the file holds and no writer can give back.
    pub losses: Vec<String>,
    /// What a JSON file holds beside the graph.
    pub extras: Extras,
}

impl From<Value> for Decoded {
    fn from(root: Value) -> Decoded {
        Decoded { root, losses: Vec::new(), extras: Extras::default() }
    }
}

impl From<Loaded> for Decoded {
    fn from(Loaded { root, losses, extras, .. }: Loaded) -> Decoded {
        Decoded { root, losses, extras }
    }
}

/// One of the formats, as `--emit` names it.
#[derive(Clone, Copy)]
pub(crate) enum FormatName {
    Text,
    Json,
    Registered(&'static str, &'static dyn FileFormat),
}

impl FormatName {
    pub(crate) fn is_text(self) -> bool {
        matches!(self, FormatName::Text)
    }

    pub(crate) fn is_writable(self) -> bool {
        !matches!(self, FormatName::Registered(_, format) if !format.is_writable())
    }

    pub(crate) fn is_json(self) -> bool {
        self.extension() == "json"
    }

    pub(crate) fn extension(self) -> &'static str {
        match self {
            FormatName::Text => "ir",
            FormatName::Json => "json",
            FormatName::Registered(_, format) => format.extension(),
        }
    }

    /// The format for a file with this extension: `incoming` if that fits, and text if none does.
    pub(crate) fn for_extension(extension: &OsStr, incoming: FormatName) -> FormatName {
        let mut candidates = [incoming].into_iter().chain(Self::value_variants().iter().copied());
        let fitting = candidates.find(|format| extension.eq_ignore_ascii_case(format.extension()));
        fitting.unwrap_or(FormatName::Text)
    }
}

impl ValueEnum for FormatName {
    fn value_variants<'a>() -> &'a [FormatName] {
        static WRITABLE: LazyLock<Vec<FormatName>> = LazyLock::new(|| {
            let all = [FormatName::Text, FormatName::Json].into_iter().chain(registered());
            all.filter(|format| format.is_writable()).collect()
        });
        &WRITABLE
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, summary) = match *self {
            FormatName::Text => ("text", "The text form"),
            FormatName::Json => ("json", "A JSON graph, which holds any node"),
            FormatName::Registered(name, format) => (name, format.summary()),
        };
        Some(PossibleValue::new(name).help(summary))
    }
}

fn registered() -> impl Iterator<Item = FormatName> {
    let all = Behaviors::<dyn FileFormat>::get().all_named().into_iter();
    all.map(|(name, format)| FormatName::Registered(name, format))
}

/// Reads the contents of the file that messages call `name`. For the text form, it also gives the
/// source that the locations of the nodes point into.
pub(crate) fn read(
    name: &str,
    bytes: Vec<u8>,
) -> Result<(Decoded, FormatName, Option<Source>), Diagnostic> {
    let text = decode(name, &bytes)?;
    let in_file = |error: ir_core::Error| error.context(name);
    for candidate in registered() {
        if let FormatName::Registered(_, format) = candidate
            && (!candidate.is_json() || opens_json_object(&text))
            && format.recognizes(&text)
        {
            return Ok((format.read(&text).map_err(in_file)?, candidate, None));
        }
    }
    if opens_json_object(&text) {
        return Ok((json::read(text.as_bytes()).map_err(in_file)?.into(), FormatName::Json, None));
    }
    let source = Source::new(name, &text);
    drop(bytes);
    let root: Value = source.parse()?;
    Ok((root.into(), FormatName::Text, Some(source)))
}

/// The text form may open a brace too, for a map or a sequence of statements.
fn opens_json_object(text: &str) -> bool {
    let inside = text.as_bytes().trim_ascii_start().strip_prefix(b"{");
    inside.is_some_and(|inside| matches!(inside.trim_ascii_start(), [] | [b'"' | b'}', ..]))
}

/// The pieces of a file that holds `root`.
pub(crate) fn write(root: &Value, format: FormatName, text_locations: bool) -> Result<Vec<String>> {
    let options = PrintOptions::new().with_locations(text_locations);
    match format {
        FormatName::Text => Ok(vec![to_text(root, options)]),
        FormatName::Json => Ok(vec![json::to_string(root)?]),
        FormatName::Registered(_, format) => format.write(root),
    }
}

/// The text form of `root`, as a file that the tool reads back.
pub fn to_text(root: &Value, options: PrintOptions) -> String {
    let text = options.print(root);
    // A bare map would be read back as JSON, unless the version stands before it.
    if opens_json_object(&text) { options.with_version(true).print(root) } else { text }
}
