//! The parser's place among the tokens.
//!
//! Tokens are found as they are needed: a list of them would be several times as large as the text.
//! A first pass only reports stray characters and unmatched brackets.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Mark;
use crate::text::lex::{Kind, first_token, simple_token};
use crate::text::{Diagnostic, Source};

/// Brackets that are more bytes apart than this are remembered, so that skipping them is quick.
const FAR: u32 = 1024;

/// The bytes that are part of some token or a space wherever they stand, and are no bracket.
const IS_PLAIN: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], b' ');
    while byte <= b'~' {
        let is_bracket = matches!(byte, b'(' | b')' | b'[' | b']' | b'{' | b'}');
        table[byte as usize] = !is_bracket && !matches!(byte, b'"' | b'`' | b'\'' | b'#');
        byte += 1;
    }
    table
};

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) line: u32,
    pub(super) column: u32,
    pub(super) end_column: u32,
}

impl Token {
    /// An empty token, which the one at `mark` follows.
    fn before(Mark { offset, line, column }: Mark) -> Token {
        Token {
            kind: Kind::Punctuation,
            start: offset,
            end: offset,
            line,
            column,
            end_column: column,
        }
    }

    pub(super) fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The token after this one, or else the offset of a character that starts none.
    fn try_next(&self, text: &str) -> Result<Token, usize> {
        let (mut at, mut line, mut column) = (self.end as usize, self.line, self.end_column);
        loop {
            match text.as_bytes().get(at).filter(|_| self.kind != Kind::End) {
                Some(b' ') => (at, column) = (at + 1, column + 1),
                Some(b'\n') => (at, line, column) = (at + 1, line + 1, 1),
                Some(b'#') => at += text[at..].find('\n').unwrap_or(text.len() - at),
                Some(_) if let Some((kind, spelled)) = first_token(&text[at..]) => {
                    let (start, end) = (at as u32, (at + spelled.len()) as u32);
                    let width =
                        if spelled.is_ascii() { spelled.len() } else { spelled.chars().count() };
                    let end_column = column + width as u32;
                    return Ok(Token { kind, start, end, line, column, end_column });
                }
                Some(_) => {
                    let is_blank = |c: &char| c.is_whitespace() || *c == '\u{feff}';
                    let blank = text[at..].chars().next().filter(is_blank).ok_or(at)?;
                    (at, column) = (at + blank.len_utf8(), column + 1);
                }
                None => {
                    let end = Token::before(Mark { offset: self.end, line, column });
                    return Ok(Token { kind: Kind::End, ..end });
                }
            }
        }
    }

    /// The token after this one, in a text that has passed [`FarBrackets::of`].
    #[inline(always)]
    pub(super) fn next(&self, text: &str) -> Token {
        let (spaces, rest) = match &text.as_bytes()[self.end as usize..] {
            [b' ', rest @ ..] => (1, rest),
            rest => (0, rest),
        };
        let Some((kind, length)) = simple_token(rest) else { return self.next_of_any_kind(text) };
        let (start, column, length) = (self.end + spaces, self.end_column + spaces, length as u32);
        Token {
            kind,
            start,
            end: start + length,
            line: self.line,
            column,
            end_column: column + length,
        }
    }

    #[inline(never)]
    fn next_of_any_kind(&self, text: &str) -> Token {
        self.try_next(text).unwrap_or(Token { kind: Kind::End, start: self.end, ..*self })
    }

    /// Goes on, byte by byte, for as long as nothing could be a mistake or need remembering, and
    /// keeps the offsets of the `open` brackets. It gives an empty token after the last bracket or
    /// line break that it took, and the offset up to which it has looked.
    fn skim(self, text: &str, open: &mut Vec<u32>) -> (Token, u32) {
        let bytes = text.as_bytes();
        let mut taken = Mark { offset: self.end, line: self.line, column: self.end_column };
        loop {
            let rest = &bytes[taken.offset as usize..];
            let plain = rest.iter().position(|byte| !IS_PLAIN[usize::from(*byte)]);
            let at = taken.offset + plain.unwrap_or(rest.len()) as u32;
            let closes = |closer: u8| match **open {
                [_, .., last] => at - last <= FAR && closer_of(bytes[last as usize]) == closer,
                _ => false,
            };
            match bytes.get(at as usize) {
                Some(b'\n') => {
                    taken = Mark { offset: at + 1, line: taken.line + 1, column: 1 };
                    continue;
                }
                Some(b'(' | b'[' | b'{') => open.push(at),
                Some(closer) if closes(*closer) => drop(open.pop()),
                _ => return (Token::before(taken), at + 1),
            }
            taken = Mark { offset: at + 1, column: taken.column + at + 1 - taken.offset, ..taken };
        }
    }

    /// 1 for an opening bracket, and -1 for a closing one.
    fn nesting(&self, text: &str) -> isize {
        match &text.as_bytes()[self.bytes()] {
            b"(" | b"[" | b"{" => 1,
            b")" | b"]" | b"}" => -1,
            _ => 0,
        }
    }
}

/// Each token with the one before it, up to the end of the text or a stray character.
fn neighbours(text: &str) -> impl Iterator<Item = (Token, Token)> {
    let start = Token::before(Mark::START);
    std::iter::successors(Some((start, start.next(text))), |(_, token)| {
        (token.kind != Kind::End).then(|| (*token, token.next(text)))
    })
}

/// The offset of the first `#` that is in no string or name.
pub(in crate::text) fn first_comment(text: &str) -> Option<usize> {
    neighbours(text).find_map(|(before, token)| {
        let start = before.end as usize;
        let end = if token.kind == Kind::End { text.len() } else { token.start as usize };
        Some(start + text[start..end].find('#')?)
    })
}

/// Whether any `@` starts a location, and not a type key.
pub(in crate::text) fn states_locations(text: &str) -> bool {
    let starts_location = |(before, token): (Token, Token)| {
        &text[before.bytes()] == "@" && text[token.bytes()].starts_with(['(', '"'])
    };
    text.contains('@') && neighbours(text).any(starts_location)
}

/// The token that was read last, and the two that come next.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) last: Token,
    pub(super) next: Token,
    pub(super) second: Token,
    /// The text of `next`, which the parser asks for many times.
    pub(super) spelled: &'a str,
}

impl<'a> Cursor<'a> {
    pub(super) fn at(mark: Mark, text: &'a str) -> Cursor<'a> {
        Cursor::after(Token::before(mark), text)
    }

    fn after(last: Token, text: &'a str) -> Cursor<'a> {
        let next = last.next(text);
        Cursor { last, next, second: next.next(text), spelled: &text[next.bytes()] }
    }

    #[inline]
    pub(super) fn advance(&mut self, text: &'a str) {
        if self.next.kind != Kind::End {
            (self.last, self.next) = (self.next, self.second);
            (self.second, self.spelled) = (self.next.next(text), &text[self.next.bytes()]);
        }
    }

    /// Goes past the next token, and if that is an opening bracket, past its partner.
    pub(super) fn skip(&mut self, text: &'a str, far: &FarBrackets) {
        if let Some(closer) = far.partners.get(&self.next.start) {
            *self = Cursor::after(*closer, text);
            return;
        }
        let mut depth = 0;
        loop {
            depth += self.next.nesting(text);
            self.advance(text);
            if depth <= 0 {
                return;
            }
        }
    }
}

/// The partners of those opening brackets that are far from them, by their offsets.
pub(super) struct FarBrackets {
    partners: FxHashMap<u32, Token>,
    /// The first `where $` outside all brackets. From there on, the file has the data of tensors.
    pub(super) data: Option<Mark>,
}

impl FarBrackets {
    /// It is an error unless the text is all tokens, and its brackets match.
    pub(super) fn of(source: &Source) -> Result<FarBrackets, Diagnostic> {
        let text = source.text();
        if text.len() >= u32::MAX as usize {
            return Err(Diagnostic::new("the text is longer than 4 GiB"));
        }
        let (mut far, mut open): (FxHashMap<u32, Token>, Vec<u32>) = Default::default();
        let (mut token, mut data) = (Token::before(Mark::START), None);
        let mut scanned = 0;
        while token.kind != Kind::End {
            if !open.is_empty() && token.end >= scanned {
                (token, scanned) = token.skim(text, &mut open);
            }
            token = token.try_next(text).map_err(|at| stray(source, at))?;
            match token.nesting(text) {
                0 if open.is_empty() && data.is_none() && starts_data(&token, text) => {
                    data =
                        Some(Mark { offset: token.start, line: token.line, column: token.column });
                }
                0 => {}
                1 => open.push(token.start),
                _ => {
                    let opener = close(source, open.pop(), &token)?;
                    far.extend((token.start - opener > FAR).then_some((opener, token)));
                }
            }
        }
        let Some(bytes) = open.pop().map(bracket_at) else {
            return Ok(FarBrackets { partners: far, data });
        };
        let opener = &text[bytes.clone()];
        let closer = char::from(closer_of(opener.as_bytes()[0]));
        let unclosed = Diagnostic::new(format_args!("this `{opener}` is never closed"));
        Err(unclosed.at(source, bytes, &format!("the file ends before its `{closer}`")))
    }
}

fn starts_data(token: &Token, text: &str) -> bool {
    let is_word = &text[token.bytes()] == "where";
    let rest = || text[token.end as usize..].trim_start();
    is_word
        && rest().starts_with("$w")
        && text[..token.start as usize].trim_end_matches(' ').ends_with('\n')
}

fn bracket_at(offset: u32) -> Range<usize> {
    offset as usize..offset as usize + 1
}

fn closer_of(opener: u8) -> u8 {
    match opener {
        b'(' => b')',
        b'[' => b']',
        _ => b'}',
    }
}

/// Gives `opener` back, if it is the offset of the partner of `closer`.
fn close(source: &Source, opener: Option<u32>, closer: &Token) -> Result<u32, Diagnostic> {
    let found = &source.text()[closer.bytes()];
    let Some(opener) = opener else {
        let unexpected = Diagnostic::new(format_args!("unexpected `{found}`"));
        return Err(unexpected.at(source, closer.bytes(), "nothing is open here"));
    };
    let expected = char::from(closer_of(source.text().as_bytes()[opener as usize]));
    if found.starts_with(expected) {
        return Ok(opener);
    }
    Err(Diagnostic::new(format_args!("expected `{expected}`, found `{found}`"))
        .at(source, closer.bytes(), &format!("expected `{expected}`"))
        .at(source, bracket_at(opener), "to close this"))
}

fn stray(source: &Source, at: usize) -> Diagnostic {
    let c = source.text()[at..].chars().next().unwrap_or_default();
    let here = at..at + c.len_utf8();
    if matches!(c, '"' | '`') {
        let what = if c == '"' { "string" } else { "quoted name" };
        let unclosed = Diagnostic::new(format_args!("this {what} is not closed on its line"));
        return unclosed.at(source, here, "it starts here");
    }
    let shown = if c == '\'' { c.to_string() } else { c.escape_debug().to_string() };
    let message = format!("unexpected character `{shown}` (U+{:04X})", u32::from(c));
    let stray = Diagnostic::new(message).at(source, here, "");
    match c {
        '\'' | '‘' | '’' | '“' | '”' => {
            stray.with_help("strings go in plain double quotes: \"like this\"")
        }
        '\0' => stray.with_help("save the file as UTF-8, or as UTF-16 with a byte order mark"),
        '−' | '–' | '—' => stray.with_help("the minus sign is `-`"),
        _ => stray,
    }
}
