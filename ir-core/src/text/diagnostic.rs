//! Messages that quote the source.

use std::fmt::{self, Display};
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::{Source, Span};
use crate::Error;

/// The most characters that are shown before, within and after what is underlined.
const SHOWN: usize = 100;

/// An error or warning with its place. It prints as a compiler's message does:
///
/// ```text
/// error: unknown name `idx`
///  --> copy.ir:3:18
///   |
/// 3 |         B[i] = A[idx]
///   |                  ^^^ not defined here
///   |
///   = help: did you mean `ix`?
/// ```
#[derive(Clone)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Default)]
struct Details {
    is_warning: bool,
    message: String,
    span: Option<Span>,
    /// The first is the place itself.
    excerpts: Vec<Excerpt>,
    /// The printed node, where there is no source to quote.
    listing: Vec<String>,
    remarks: Vec<(&'static str, String)>,
}

#[derive(Clone)]
struct Excerpt {
    line: usize,
    text: String,
    /// In cells of a terminal.
    underlined: Range<usize>,
    label: String,
}

/// `text` as it is safe to show on a terminal.
fn visible(text: &str) -> String {
    let mut shown: String = String::new();
    for c in text.chars() {
        match c {
            '\t' => shown.push_str("    "),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(c.escape_unicode()),
            _ if c.is_control() => shown.extend(c.escape_debug()),
            _ => shown.push(c),
        }
    }
    shown
}

/// The first `most` characters, with a mark if there are more.
pub(super) fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((at, _)) => format!("{}...", &text[..at]),
        None => text.to_owned(),
    }
}

impl Excerpt {
    fn new(source: &Source, bytes: Range<usize>, label: &str) -> Excerpt {
        let (text, number): (&str, usize) = (source.text(), source.line_at(bytes.start));
        let line: Range<usize> = source.line(number).unwrap_or_default();
        let end: usize = bytes.end.clamp(bytes.start, line.end);
        let before: &str = &text[line.start..bytes.start];
        let before: String = visible(&match before.char_indices().nth_back(SHOWN) {
            Some((at, _)) => format!("...{}", &before[at..]),
            None => before.to_owned(),
        });
        let [within, after]: [String; 2] = [&text[bytes.start..end], &text[end..line.end]]
            .map(|part| visible(&shortened(part, SHOWN)));
        Excerpt {
            line: number,
            underlined: before.width()..before.width() + within.width().max(1),
            text: before + &within + &after,
            label: label.to_owned(),
        }
    }
}

impl Diagnostic {
    /// An error without a place. If a [`Syntax`](super::Syntax) returns it, the parser adds one.
    #[cold]
    pub fn new(message: impl Display) -> Diagnostic {
        Diagnostic(Box::new(Details { message: message.to_string(), ..Details::default() }))
    }

    /// Adds a line that says what to do.
    #[must_use]
    pub fn with_help(mut self, help: impl Display) -> Diagnostic {
        self.0.remarks.push(("help", help.to_string()));
        self
    }

    /// Adds a line with more facts.
    #[must_use]
    pub fn with_note(mut self, note: impl Display) -> Diagnostic {
        self.0.remarks.push(("note", note.to_string()));
        self
    }

    /// Makes it a warning.
    #[must_use]
    pub fn into_warning(mut self) -> Diagnostic {
        self.0.is_warning = true;
        self
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place, if it is known.
    pub fn span(&self) -> Option<&Span> {
        self.0.span.as_ref()
    }

    /// Underlines some bytes. The first call gives the place.
    pub(super) fn at(mut self, source: &Source, bytes: Range<usize>, label: &str) -> Diagnostic {
        let position = |offset: usize| {
            let line: usize = source.line_at(offset);
            let start: usize = source.line(line).unwrap_or_default().start;
            (line as u32, source.text()[start..offset].chars().count() as u32 + 1)
        };
        let span = || Span::new(source.name.clone(), position(bytes.start), position(bytes.end));
        self.0.span.get_or_insert_with(span);
        self.0.excerpts.push(Excerpt::new(source, bytes, label));
        self
    }

    pub(super) fn with_listing(mut self, span: Option<Span>, lines: Vec<String>) -> Diagnostic {
        (self.0.span, self.0.listing) = (span, lines);
        self
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { is_warning, message, span, excerpts, listing, remarks } = &*self.0;
        let digits: usize =
            excerpts.iter().map(|excerpt| excerpt.line).max().unwrap_or(1).to_string().len();
        let gutter: String = " ".repeat(digits);
        write!(f, "{}: {}", if *is_warning { "warning" } else { "error" }, visible(message))?;
        if let Some(span) = span {
            write!(f, "\n{gutter}--> {}", visible(&span.to_string()))?;
        }
        let has_body: bool = !excerpts.is_empty() || !listing.is_empty();
        if has_body {
            write!(f, "\n{gutter} |")?;
        }
        let mut in_order: Vec<(usize, &Excerpt)> = excerpts.iter().enumerate().collect();
        in_order.sort_by_key(|(_, excerpt)| (excerpt.line, excerpt.underlined.start));
        let mut previous: Option<&Excerpt> = None;
        for (position, excerpt) in in_order {
            let Excerpt { line, text, underlined, label } = excerpt;
            if previous.is_some_and(|previous| previous.line + 1 < *line) {
                f.write_str("\n...")?;
            }
            if previous.is_none_or(|previous| previous.line != *line || previous.text != *text) {
                write!(f, "\n{}", format!("{line:>digits$} | {text}").trim_end())?;
            }
            let marks: String = if position == 0 { "^" } else { "-" }.repeat(underlined.len());
            let under: String =
                format!("{}{marks} {}", " ".repeat(underlined.start), visible(label));
            write!(f, "\n{gutter} | {}", under.trim_end())?;
            previous = Some(excerpt);
        }
        listing.iter().try_for_each(|line| write!(f, "\n{gutter} | {}", visible(line)))?;
        if has_body && !remarks.is_empty() {
            write!(f, "\n{gutter} |")?;
        }
        remarks
            .iter()
            .try_for_each(|(kind, text)| write!(f, "\n{gutter} = {kind}: {}", visible(text)))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostic {}

/// Keeps the message alone; [`Diagnostic::of_error`] also finds the place.
impl From<Error> for Diagnostic {
    fn from(error: Error) -> Diagnostic {
        Diagnostic::new(error.message())
    }
}

/// Keeps the place and the message, on one line.
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        let error: Error = Error::new(diagnostic.message());
        match diagnostic.span() {
            Some(span) => error.context(span),
            None => error,
        }
    }
}
