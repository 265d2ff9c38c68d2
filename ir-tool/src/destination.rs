//! Where a command writes its program, and whether all that the input held arrives there.

use std::path::{Path, PathBuf};

use clap::Args;
use ir_core::json::{self, Extras};
use ir_core::text::{Diagnostic, Source, has_locations};
use ir_core::{Result, Value, strip_locations};

use crate::console::{Console, Input};
use crate::ending::CommandError;
use crate::format::{self, FormatName};

/// How many losses a message names. A file may have any number of unknown keys.
const MOST_NAMED: usize = 20;

#[derive(Args)]
pub(crate) struct Destination {
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The format to write [default: text, or what the ending of OUT says]
    #[arg(long, value_name = "FORMAT")]
    emit: Option<FormatName>,
    /// Drop source locations
    #[arg(long)]
    strip_locations: bool,
    /// Write source locations in text, wherever they came from
    #[arg(long, conflicts_with = "strip_locations")]
    pub(crate) locations: bool,
    /// Write even if something that the input holds is lost
    #[arg(long)]
    allow_loss: bool,
}

/// How much of its input's program a command writes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keeps {
    /// One with the same meaning, which may take the input's place.
    Meaning,
    /// Only a piece, so the input is still needed.
    Piece,
}

impl Destination {
    /// Loads the program in `file`, and plans how it is saved. It fails, before any work is done,
    /// if saving would lose something and the user has not allowed that.
    pub(crate) fn load(
        &self,
        console: &mut Console<'_>,
        file: &Path,
        keeps: Keeps,
    ) -> Result<(Input, Saver<'_>), CommandError> {
        let program = console.load_quietly(file)?;
        let format = self.format(program.format);
        if let FormatName::Registered(_, unwritable) = format
            && !format.is_writable()
        {
            let refusal = format_args!("{}: this format cannot be written", program.name);
            let refusal =
                Diagnostic::new(refusal).with_note(format_args!("it is {}", unwritable.summary()));
            return Err(refusal.with_help("choose another with --emit").into());
        }
        let source = console.source_of(&program);

        let mut losses = program.losses.clone();
        if !format.is_json() {
            losses.extend(program.extras.descriptions());
        }
        let in_place = self.output.as_ref().is_some_and(|out| console.is_same_file(file, out));
        if in_place && keeps == Keeps::Piece {
            losses.push("the full program, which the output would replace".to_owned());
        } else if in_place && let Some(line) = source.and_then(Source::first_comment_line) {
            losses
                .push(format!("the comments, from line {line} on, which the output would replace"));
        }

        // Locations that came as JSON are kept in a text file, but not on the terminal, where they
        // would make the program hard to read.
        let is_file = self.output.as_ref().is_some_and(|out| !console.is_standard_stream(out));
        let keeps_locations = format.is_text() && source.map_or(is_file, Source::states_locations);
        self.accept(console, &program.name, &losses)?;
        let encoding = Encoding { format, keeps_locations, extras: program.extras.clone() };
        Ok((
            program,
            Saver { options: self, encoding, replaced: in_place.then(|| file.to_owned()) },
        ))
    }

    /// The format to write a program in that came in as `incoming`.
    fn format(&self, incoming: FormatName) -> FormatName {
        let extension = self.output.as_ref().and_then(|out| out.extension());
        let implied = extension.map(|extension| FormatName::for_extension(extension, incoming));
        self.emit.or(implied).unwrap_or(FormatName::Text)
    }

    fn accept(
        &self,
        console: &mut Console<'_>,
        name: &str,
        losses: &[String],
    ) -> Result<(), CommandError> {
        let mut named: Vec<_> = losses.iter().take(MOST_NAMED).cloned().collect();
        if losses.len() > MOST_NAMED {
            named.push(format!("{} more", losses.len() - MOST_NAMED));
        }
        if self.allow_loss || named.is_empty() {
            named.iter().for_each(|loss| console.warn(format_args!("{name}: dropped {loss}")));
            return Ok(());
        }
        let refusal =
            Diagnostic::new(format_args!("{name}: nothing is written, as data would be lost"));
        let refusal = named
            .iter()
            .fold(refusal, |refusal, loss| refusal.with_note(format_args!("it would lose {loss}")));
        Err(refusal.with_help("--allow-loss accepts this").into())
    }
}

/// A format, with what an input held beside its nodes.
pub(crate) struct Encoding {
    format: FormatName,
    /// Whether text has the locations that its nodes have.
    keeps_locations: bool,
    extras: Extras,
}

impl Encoding {
    /// The form that `program` came in, or irkit's JSON if that cannot be written.
    pub(crate) fn of(program: &Input, console: &Console<'_>) -> Encoding {
        let keeps_locations = console.source_of(program).is_some_and(Source::states_locations);
        let format = if program.format.is_writable() { program.format } else { FormatName::Json };
        Encoding { format, keeps_locations, extras: program.extras.clone() }
    }

    pub(crate) fn write(&self, root: &Value) -> Result<String> {
        Ok(self.pieces(root, false)?.concat())
    }

    fn pieces(&self, root: &Value, adds_locations: bool) -> Result<Vec<String>> {
        let with_locations = adds_locations || self.keeps_locations && has_locations(root);
        let mut pieces = format::write(root, self.format, with_locations)?;
        if let Some(last) = pieces.pop_if(|_| self.format.is_json()) {
            pieces.push(self.extras.add_to(last));
        }
        Ok(pieces)
    }
}

/// Writes what a command has made of its input.
pub(crate) struct Saver<'a> {
    options: &'a Destination,
    encoding: Encoding,
    /// The input, if the output takes its place. Until then no other file, such as a reproducer,
    /// may.
    replaced: Option<PathBuf>,
}

impl Saver<'_> {
    pub(crate) fn save(&self, console: &mut Console<'_>, root: &Value) -> Result<(), CommandError> {
        let stripped = self.options.strip_locations.then(|| strip_locations(root)).transpose()?;
        let root = stripped.as_ref().unwrap_or(root);
        let output = self.options.output.as_deref();
        self.replaced.iter().for_each(|input| console.allow_replacing(input));
        if matches!(self.encoding.format, FormatName::Json) {
            let extras = &self.encoding.extras;
            return console.write_with(output, &|out| json::to_writer_with(root, extras, out));
        }
        let pieces = self.encoding.pieces(root, self.options.locations);
        let pieces = pieces.map_err(|error| console.diagnose(&error, Some(root)))?;
        console.write_with(output, &|out| {
            pieces.iter().try_for_each(|piece| out.write_all(piece.as_bytes()))
        })
    }

    /// Whether a second save takes the place of the first, instead of following it.
    pub(crate) fn can_save_again(&self, console: &Console<'_>) -> bool {
        self.options.output.as_ref().is_some_and(|out| console.is_replaceable(out))
    }
}
