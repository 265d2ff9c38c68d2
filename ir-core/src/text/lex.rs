//! Tokens: how text splits into them, and how names and strings are spelled.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use super::{Diagnostic, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// An identifier, perhaps dotted or in backquotes, and perhaps with a `'2` after it.
    Name,
    Number,
    String,
    Punctuation,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) starts_line: bool,
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) line: u32,
    pub(super) column: u32,
    pub(super) end_column: u32,
    /// For an opening bracket the position of the closing one, and otherwise the token's own.
    pub(super) last: u32,
}

impl Token {
    pub(super) fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Longer ones first. The list is fixed, so that no dialect changes how another's text splits.
const LONG_PUNCTUATION: [&str; 22] = [
    "...", "..=", "..", "->", "=>", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "//", ":=",
    "::", "+=", "-=", "*=", "**", "|>", "++",
];

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn run(text: &str, accepts: impl Fn(char) -> bool) -> usize {
    text.find(|c| !accepts(c)).unwrap_or(text.len())
}

fn word_length(text: &str) -> usize {
    run(text, |c| c.is_alphanumeric() || c == '_')
}

fn identifier_length(text: &str) -> usize {
    let mut end: usize = word_length(text);
    while text[end..].strip_prefix('.').is_some_and(|rest| rest.starts_with(starts_name)) {
        end += 1 + word_length(&text[end + 1..]);
    }
    end
}

/// Whether `text` is one name token without quotes or a suffix.
pub(super) fn is_identifier(text: &str) -> bool {
    text.starts_with(starts_name) && identifier_length(text) == text.len()
}

fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut chars = text.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        match c {
            '\n' => break,
            '\\' => drop(chars.next().filter(|(_, c)| *c != '\n')?),
            _ if c == quote => return Some(at + 1),
            _ => {}
        }
    }
    None
}

/// The digits of the number that starts `text`, and what follows them.
pub(super) fn split_number(text: &str) -> (&str, &str) {
    let bytes: &[u8] = text.as_bytes();
    let is_hex: bool = text.starts_with("0x") && bytes.get(2).is_some_and(u8::is_ascii_hexdigit);
    let is_digit = |at: usize| {
        bytes.get(at).is_some_and(|b| b.is_ascii_digit() || is_hex && b.is_ascii_hexdigit())
    };
    let digits = |mut at: usize| {
        while is_digit(at) || bytes.get(at) == Some(&b'_') && is_digit(at + 1) {
            at += 1;
        }
        at
    };
    if is_hex {
        return text.split_at(digits(2));
    }
    let mut end: usize = digits(0);
    let fraction: Option<&str> = text[end..].strip_prefix('.');
    if fraction.is_some_and(|rest| !rest.starts_with(|c| c == '.' || starts_name(c))) {
        end = digits(end + 1);
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        let first: usize = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        if is_digit(first) {
            end = digits(first);
        }
    }
    text.split_at(end)
}

/// The token that starts `text`; none if that is a stray character or an open quote.
pub(super) fn first_token(text: &str) -> Option<(Kind, &str)> {
    let first: char = text.chars().next()?;
    let with_suffix = |end: usize| {
        let digits =
            text[end..].strip_prefix('\'').map_or(0, |rest| run(rest, |c| c.is_ascii_digit()));
        if digits == 0 { end } else { end + 1 + digits }
    };
    let (kind, length): (Kind, usize) = match first {
        '"' => (Kind::String, quoted_length(text, '"')?),
        '`' => (Kind::Name, with_suffix(quoted_length(text, '`')?)),
        '0'..='9' => {
            let (digits, rest): (&str, &str) = split_number(text);
            (Kind::Number, digits.len() + word_length(rest))
        }
        _ if starts_name(first) => (Kind::Name, with_suffix(identifier_length(text))),
        '(' | ')' | '[' | ']' | '{' | '}' | ',' => (Kind::Punctuation, 1),
        _ if first.is_ascii_punctuation() && !matches!(first, '\'' | '#') => {
            let long: Option<&&str> = LONG_PUNCTUATION.iter().find(|long| text.starts_with(**long));
            (Kind::Punctuation, long.map_or(1, |long| long.len()))
        }
        _ => return None,
    };
    Some((kind, &text[..length]))
}

/// Every token, and one for the end. Brackets are matched.
pub(super) fn tokens(source: &Source) -> Result<Vec<Token>, Diagnostic> {
    let text: &str = source.text();
    if u32::try_from(text.len()).is_err() {
        return Err(Diagnostic::new("the text is longer than 4 GiB"));
    }
    let (mut tokens, mut open): (Vec<Token>, Vec<usize>) = (Vec::new(), Vec::new());
    let (mut at, mut line, mut column): (usize, u32, u32) = (0, 1, 1);
    while let Some(c) = text[at..].chars().next() {
        if c == '#' {
            at += run(&text[at..], |c| c != '\n');
            continue;
        }
        if c.is_whitespace() || c == '\u{feff}' {
            (line, column) = if c == '\n' { (line + 1, 1) } else { (line, column + 1) };
            at += c.len_utf8();
            continue;
        }
        let (kind, spelled): (Kind, &str) =
            first_token(&text[at..]).ok_or_else(|| stray(source, at, c))?;
        let token: Token = Token {
            kind,
            starts_line: tokens.last().is_none_or(|previous| previous.line != line),
            start: at as u32,
            end: (at + spelled.len()) as u32,
            line,
            column,
            end_column: column + spelled.chars().count() as u32,
            last: tokens.len() as u32,
        };
        match spelled {
            "(" | "[" | "{" => open.push(tokens.len()),
            ")" | "]" | "}" => {
                let opener: Option<&mut Token> = open.pop().map(|position| &mut tokens[position]);
                close(source, opener, &token)?;
            }
            _ => {}
        }
        (at, column) = (token.end as usize, token.end_column);
        tokens.push(token);
    }
    if let Some(position) = open.pop() {
        let bytes: Range<usize> = tokens[position].bytes();
        let (opener, closer): (&str, &str) =
            (&text[bytes.clone()], closer_of(&text[bytes.clone()]));
        let unclosed: Diagnostic = Diagnostic::new(format_args!("this `{opener}` is never closed"));
        return Err(unclosed.at(source, bytes, &format!("the file ends before its `{closer}`")));
    }
    let end: u32 = tokens.last().map_or(0, |last| last.end);
    let last: u32 = tokens.len() as u32;
    let kind: Kind = Kind::End;
    tokens.push(Token {
        kind,
        starts_line: true,
        start: end,
        end,
        line,
        column,
        end_column: column,
        last,
    });
    Ok(tokens)
}

fn closer_of(opener: &str) -> &'static str {
    match opener {
        "(" => ")",
        "[" => "]",
        _ => "}",
    }
}

fn close(source: &Source, opener: Option<&mut Token>, closer: &Token) -> Result<(), Diagnostic> {
    let found: &str = &source.text()[closer.bytes()];
    let Some(opener) = opener else {
        let unexpected: Diagnostic = Diagnostic::new(format_args!("unexpected `{found}`"));
        return Err(unexpected.at(source, closer.bytes(), "nothing is open here"));
    };
    opener.last = closer.last;
    let expected: &str = closer_of(&source.text()[opener.bytes()]);
    if expected == found {
        return Ok(());
    }
    Err(Diagnostic::new(format_args!("expected `{expected}`, found `{found}`"))
        .at(source, closer.bytes(), &format!("expected `{expected}`"))
        .at(source, opener.bytes(), "to close this"))
}

fn stray(source: &Source, at: usize, c: char) -> Diagnostic {
    let here: Range<usize> = at..at + c.len_utf8();
    if matches!(c, '"' | '`') {
        let what: &str = if c == '"' { "string" } else { "quoted name" };
        let unclosed: Diagnostic =
            Diagnostic::new(format_args!("this {what} is not closed on its line"));
        return unclosed.at(source, here, "it starts here");
    }
    let shown: String = if c == '\'' { c.to_string() } else { c.escape_debug().to_string() };
    let message: String = format!("unexpected character `{shown}` (U+{:04X})", u32::from(c));
    let stray: Diagnostic = Diagnostic::new(message).at(source, here, "");
    match c {
        '\'' | '‘' | '’' | '“' | '”' => {
            stray.with_help("strings go in plain double quotes: \"like this\"")
        }
        '−' | '–' | '—' => stray.with_help("the minus sign is `-`"),
        _ => stray,
    }
}

/// Appends `text` in quotes. Whatever is invisible or ends a line is escaped.
pub(super) fn push_quoted(out: &mut String, text: &str, quote: char) {
    out.push(quote);
    for c in text.chars() {
        match c {
            _ if c == quote => out.extend(['\\', c]),
            '"' | '\'' => out.push(c),
            _ => drop(write!(out, "{}", c.escape_debug())),
        }
    }
    out.push(quote);
}

/// What a string or name token stands for, or else the offset of a bad escape in it.
pub(super) fn unquote(token: &str) -> Result<Cow<'_, str>, usize> {
    let Some(quote) = token.chars().next().filter(|c| matches!(c, '"' | '`')) else {
        return Ok(token[..run(token, |c| c != '\'')].into());
    };
    let inside: &str = &token[1..token.rfind(quote).unwrap_or(1)];
    let (mut text, mut rest): (String, &str) = (String::new(), inside);
    while let Some((before, escape)) = rest.split_once('\\') {
        let offset: usize = inside.len() - escape.len();
        let (c, after): (char, &str) = unescape(escape).ok_or(offset)?;
        text.push_str(before);
        text.push(c);
        rest = after;
    }
    Ok(if text.is_empty() { rest.into() } else { (text + rest).into() })
}

fn unescape(escape: &str) -> Option<(char, &str)> {
    if let Some(rest) = escape.strip_prefix("u{") {
        let (digits, rest): (&str, &str) = rest.split_once('}')?;
        return Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest));
    }
    let c: char = match escape.chars().next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        '0' => '\0',
        c @ ('\\' | '"' | '\'' | '`') => c,
        _ => return None,
    };
    Some((c, &escape[1..]))
}
