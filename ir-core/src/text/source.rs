//! A text with its name.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Diagnostic, Parser};
use crate::{Field, Str, Value};

/// A text to parse, and to quote in diagnostics.
#[derive(Clone, Debug)]
pub struct Source {
    pub(super) name: Str,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// The text under this name, which is usually a path. A byte order mark is dropped, and every
    /// kind of line ending becomes `\n`.
    pub fn new(name: &str, text: &str) -> Source {
        let text: &str = text.strip_prefix('\u{feff}').unwrap_or(text);
        let text: String = match text.contains('\r') {
            true => text.replace("\r\n", "\n").replace('\r', "\n"),
            false => text.to_owned(),
        };
        Source { name: name.into(), text, line_starts: OnceLock::new() }
    }

    /// Reads UTF-8, or UTF-16 with a byte order mark.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Source, Diagnostic> {
        let refuse = |what: &str| {
            Diagnostic::new(format_args!("{name} is {what}")).with_help("save it as UTF-8")
        };
        let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
            let (pairs, rest): (&[[u8; 2]], &[u8]) = bytes.as_chunks();
            let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
            let text: Option<String> = String::from_utf16(&units).ok().filter(|_| rest.is_empty());
            text.map(|text| Source::new(name, &text)).ok_or_else(|| refuse("not valid UTF-16"))
        };
        match bytes {
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Err(refuse("UTF-32")),
            [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
            [0, 1..=255, 0, 1..=255, ..] | [1..=255, 0, 1..=255, 0, ..] => {
                Err(refuse("UTF-16 without a byte order mark"))
            }
            _ => str::from_utf8(bytes).map(|text| Source::new(name, text)).map_err(|error| {
                let (valid, rest): (&[u8], &[u8]) = bytes.split_at(error.valid_up_to());
                let at: usize = Source::new(name, &String::from_utf8_lossy(valid)).text.len();
                let lossy: Source = Source::new(name, &String::from_utf8_lossy(bytes));
                let label: String = format!("the byte 0x{:02X}", rest[0]);
                let place: Range<usize> = at..at + char::REPLACEMENT_CHARACTER.len_utf8();
                refuse("not valid UTF-8").at(&lossy, place, &label)
            }),
        }
    }

    /// The name that diagnostics and locations give.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The value that the text holds. Its nodes have their places in this source as locations.
    pub fn parse(&self) -> Result<Value, Diagnostic> {
        self.parse_as()
    }

    /// As [`parse`](Source::parse), for a text that must hold an `F`, and so needs no label.
    pub fn parse_as<F: Field>(&self) -> Result<F, Diagnostic> {
        self.parse_with(|_| None)
    }

    /// As [`parse_as`](Source::parse_as), asking `free` for each variable that the text uses and
    /// does not declare.
    pub fn parse_with<F: Field>(
        &self,
        mut free: impl FnMut(&str) -> Option<Value>,
    ) -> Result<F, Diagnostic> {
        Parser::new(self, &mut free)?.file(Parser::value)
    }

    /// Reads the whole text with `read`, for a piece of syntax that is not one value.
    pub fn parse_by<T>(
        &self,
        read: impl FnOnce(&mut Parser<'_>) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        Parser::new(self, &mut |_| None)?.file(read)
    }

    fn line_starts(&self) -> &[usize] {
        let after_breaks = || self.text.match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| [0].into_iter().chain(after_breaks()).collect())
    }

    /// The number of the line with this byte.
    pub(super) fn line_at(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|start| *start <= offset)
    }

    /// The bytes of a line, without its ending.
    pub(super) fn line(&self, number: usize) -> Option<Range<usize>> {
        let start: usize = *self.line_starts().get(number.checked_sub(1)?)?;
        Some(start..self.line_starts().get(number).map_or(self.text.len(), |next| next - 1))
    }

    /// The byte at a line and column, or the line's end.
    pub(super) fn offset(&self, line: u32, column: u32) -> Option<usize> {
        let line: Range<usize> = self.line(line as usize)?;
        let found: Option<(usize, char)> =
            self.text[line.clone()].char_indices().nth(column.saturating_sub(1) as usize);
        Some(found.map_or(line.end, |(at, _)| line.start + at))
    }
}
