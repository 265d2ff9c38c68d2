//! Tokens: how text splits into them, and how names and strings are spelled.

use std::borrow::Cow;
use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// An identifier, perhaps dotted or in backquotes, and perhaps with a `'2` after it.
    Name,
    Number,
    String,
    Punctuation,
    End,
}

/// The token by which the parser decides what comes next.
#[derive(Clone, Copy)]
pub(super) struct Ahead<'a> {
    pub(super) kind: Kind,
    pub(super) token: &'a str,
    pub(super) starts_line: bool,
}

impl<'a> Ahead<'a> {
    /// The first token from `offset` on in a text without comments, and the offset of its end.
    pub(super) fn at(text: &'a str, offset: usize) -> (Ahead<'a>, usize) {
        let rest = text[offset..].trim_start();
        let start = text.len() - rest.len();
        let (kind, token) = first_token(rest).unwrap_or((Kind::End, ""));
        let starts_line = kind == Kind::End || text[..start].trim_end_matches(' ').ends_with('\n');
        (Ahead { kind, token, starts_line }, start + token.len())
    }

    /// The same token, but if `condition` holds, a line break before it does not count.
    pub(super) fn on_same_line_if(self, condition: bool) -> Ahead<'a> {
        Ahead { starts_line: self.starts_line && !condition, ..self }
    }
}

/// Longer ones first. The list is fixed, so that no dialect changes how another's text splits.
const LONG_PUNCTUATION: [&str; 22] = [
    "...", "..=", "..", "->", "=>", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "//", ":=",
    "::", "+=", "-=", "*=", "**", "|>", "++",
];

/// As `==`. Tokens are short and mostly differ at once, where a call of `memcmp` would cost more.
#[inline(always)]
pub(super) fn is_same_token(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().zip(b.bytes()).all(|(a, b)| a == b)
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn run(text: &str, accepts: impl Fn(char) -> bool) -> usize {
    text.find(|c| !accepts(c)).unwrap_or(text.len())
}

fn word_length(text: &str) -> usize {
    let ascii =
        text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    match text.as_bytes().get(ascii) {
        Some(0x80..) => ascii + run(&text[ascii..], |c| c.is_alphanumeric() || c == '_'),
        _ => ascii,
    }
}

fn identifier_length(text: &str) -> usize {
    let mut end = word_length(text);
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
    let bytes = text.as_bytes();
    let is_hex = text.starts_with("0x") && bytes.get(2).is_some_and(u8::is_ascii_hexdigit);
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
    let mut end = digits(0);
    let fraction = text[end..].strip_prefix('.');
    if fraction.is_some_and(|rest| !rest.starts_with(|c| c == '.' || starts_name(c))) {
        end = digits(end + 1);
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        let first = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        if is_digit(first) {
            end = digits(first);
        }
    }
    text.split_at(end)
}

/// The token that starts `text`; none if that is a stray character or an open quote.
#[inline]
pub(super) fn first_token(text: &str) -> Option<(Kind, &str)> {
    match simple_token(text.as_bytes()) {
        Some((kind, length)) => Some((kind, &text[..length])),
        None => any_token(text),
    }
}

/// The kind and length of the token that starts `bytes`, if it is one of the commonest: a bracket, a
/// plain word or whole number, or an operator of one character. All of these are ASCII.
#[inline(always)]
pub(super) fn simple_token(bytes: &[u8]) -> Option<(Kind, usize)> {
    let is_of_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (kind, length) = match bytes.first()? {
        b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' => return Some((Kind::Punctuation, 1)),
        b'+' | b'-' | b'*' | b'=' => {
            return (bytes.get(1)? == &b' ').then_some((Kind::Punctuation, 1));
        }
        b'0'..=b'9' => (Kind::Number, bytes.iter().position(|byte| !byte.is_ascii_digit())?),
        first if is_of_word(first) => {
            (Kind::Name, bytes.iter().position(|byte| !is_of_word(byte))?)
        }
        _ => return None,
    };
    let goes_on = is_of_word(&bytes[length]) || matches!(bytes[length], b'.' | b'\'' | 0x80..);
    (!goes_on).then_some((kind, length))
}

fn any_token(text: &str) -> Option<(Kind, &str)> {
    let first = text.chars().next()?;
    let with_suffix = |end: usize| {
        let digits =
            text[end..].strip_prefix('\'').map_or(0, |rest| run(rest, |c| c.is_ascii_digit()));
        if digits == 0 { end } else { end + 1 + digits }
    };
    let (kind, length) = match first {
        '"' => (Kind::String, quoted_length(text, '"')?),
        '`' => (Kind::Name, with_suffix(quoted_length(text, '`')?)),
        '0'..='9' => {
            let (digits, rest) = split_number(text);
            (Kind::Number, digits.len() + word_length(rest))
        }
        _ if starts_name(first) => (Kind::Name, with_suffix(identifier_length(text))),
        _ if first.is_ascii_punctuation() && !matches!(first, '\'' | '#') => {
            let long = LONG_PUNCTUATION.iter().find(|long| text.starts_with(**long));
            (Kind::Punctuation, long.map_or(1, |long| long.len()))
        }
        _ => return None,
    };
    Some((kind, &text[..length]))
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
    let inside = &token[1..token.rfind(quote).unwrap_or(1)];
    let (mut text, mut rest) = (String::new(), inside);
    while let Some((before, escape)) = rest.split_once('\\') {
        let offset = inside.len() - escape.len();
        let (c, after) = unescape(escape).ok_or(offset)?;
        text.push_str(before);
        text.push(c);
        rest = after;
    }
    Ok(if text.is_empty() { rest.into() } else { (text + rest).into() })
}

fn unescape(escape: &str) -> Option<(char, &str)> {
    if let Some(rest) = escape.strip_prefix("u{") {
        let (digits, rest) = rest.split_once('}')?;
        return Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest));
    }
    let c = match escape.chars().next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        '0' => '\0',
        c @ ('\\' | '"' | '\'' | '`') => c,
        _ => return None,
    };
    Some((c, &escape[1..]))
}

#[cfg(test)]
mod tests {
    use super::{any_token, first_token};

    #[test]
    fn the_shortcut_for_simple_tokens_changes_no_token() {
        let alphabet = || "ax_e07.'+-*=>(], \né".chars();
        let longer = |texts: Vec<String>| -> Vec<String> {
            texts.iter().flat_map(|text| alphabet().map(move |c| format!("{text}{c}"))).collect()
        };
        let texts = std::iter::successors(Some(vec![String::new()]), |it| Some(longer(it.clone())));
        for text in texts.take(5).flatten() {
            assert_eq!(first_token(&text), any_token(&text), "{text:?}");
        }
    }
}
