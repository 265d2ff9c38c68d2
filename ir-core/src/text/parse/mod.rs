//! The parser: its tokens and errors.

mod generic;
mod hoist;
mod literals;
mod recovery;
mod template;
pub(super) mod tokens;
mod values;
mod variables;

use std::cell::RefCell;
use std::fmt::Display;
use std::ops::Range;

use rustc_hash::FxHashMap;
pub use variables::Binder;

use self::hoist::Hoists;
use self::recovery::Recovery;
use self::tokens::{Cursor, FarBrackets, Token};
use super::diagnostic::shortened;
use super::grammar::{Family, Grammar};
use super::lex::{self, Ahead, Kind};
use super::scopes::Scopes;
use super::{Diagnostic, Source, Span, VERSION};
use crate::Value;
use crate::reflect::near_name;

type Parsed<T> = Result<T, Diagnostic>;

/// A place among the tokens, from which an error can underline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    offset: u32,
    line: u32,
    column: u32,
}

impl Mark {
    const START: Mark = Mark { offset: 0, line: 1, column: 1 };
}

/// What a [`Syntax`](super::Syntax) reads from.
pub struct Parser<'a> {
    source: &'a Source,
    grammar: &'static Grammar,
    far_brackets: FarBrackets,
    cursor: Cursor<'a>,
    /// The tokens that were looked for in vain at the cursor.
    tried: Vec<&'static str>,
    /// The families that were looked for at one position, outermost first.
    sought: (Mark, Vec<Option<Family>>),
    scopes: Scopes,
    hoists: Hoists<'a>,
    recovery: Recovery,
    /// The offset of the latest declaration of each spelling.
    declared: FxHashMap<&'a str, usize>,
    free: &'a mut dyn FnMut(&str) -> Option<Value>,
    shared: FxHashMap<&'a str, Value>,
    /// Whether nodes get their places in this source, which they do unless it has its own.
    locates: bool,
    /// The place of the latest node. It is used again for the next, which spares a count on the name.
    span: RefCell<Span>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(
        source: &'a Source,
        free: &'a mut dyn FnMut(&str) -> Option<Value>,
    ) -> Parsed<Parser<'a>> {
        let grammar = Grammar::get();
        if let Some(conflict) = &grammar.conflict {
            return Err(Diagnostic::new(conflict));
        }
        Ok(Parser {
            source,
            grammar,
            far_brackets: FarBrackets::of(source)?,
            cursor: Cursor::at(Mark::START, source.text()),
            tried: Vec::new(),
            sought: (Mark::START, Vec::new()),
            scopes: Scopes::default(),
            hoists: Hoists::default(),
            recovery: Recovery::default(),
            declared: FxHashMap::default(),
            free,
            shared: FxHashMap::default(),
            locates: true,
            span: RefCell::new(Span::new(source.name.clone(), (1, 1), (1, 1))),
        })
    }

    pub(super) fn file<T>(mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let result = self.whole(read);
        self.recovery.finish(result)
    }

    fn whole<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let end = self.tensor_data()?;
        self.header()?;
        let root = read(self)?;
        self.eat(";");
        if Some(self.mark()) == self.far_brackets.data {
            self.cursor = end;
        }
        self.tried.clear();
        match self.kind() {
            Kind::End => Ok(root),
            _ => Err(self
                .suggest(self.expected("the end of the file"), self.grammar.starts_of(None))
                .with_note("a file holds one value")),
        }
    }

    /// Reads the definitions after the code, which the code uses. Gives the place where they end.
    fn tensor_data(&mut self) -> Parsed<Cursor<'a>> {
        let (start, Some(data)) = (self.cursor, self.far_brackets.data) else {
            return Ok(self.cursor);
        };
        self.cursor = Cursor::at(data, self.source.text());
        while self.eat("where") {
            if (self.peek(), self.peek_ahead(2)) != ("$", ":=") {
                return Err(self.expected("a definition such as `$w1 := ...`"));
            }
            self.shared_definition(Parser::value)?;
        }
        self.tried.clear();
        Ok(std::mem::replace(&mut self.cursor, start))
    }

    fn header(&mut self) -> Parsed<()> {
        if self.eat("irkit") {
            let start = self.mark();
            let version = self.value()?;
            if !(1..=VERSION).contains(&version) {
                let message = format!("the file has format version {version}");
                return Err(self
                    .error_from(start, message)
                    .with_note(format_args!("this irkit reads version {VERSION}")));
            }
            if !self.at_line_start() && self.eat("with") {
                self.expect("locations")?;
                self.locates = false;
            }
            self.eat(";");
        }
        while self.eat("var") {
            self.outer_variables()?;
            self.eat(";");
        }
        self.tried.clear();
        Ok(())
    }

    /// The text of the next token, quotes included; empty at the end.
    #[inline]
    pub fn peek(&self) -> &'a str {
        self.cursor.spelled
    }

    /// The text of the token that comes `skipped` tokens after the next. Those are read again
    /// on each call.
    pub fn peek_ahead(&self, skipped: usize) -> &'a str {
        let text = self.source.text();
        let further = |token: &Token| (token.kind != Kind::End).then(|| token.next(text));
        let token = match skipped {
            0 => Some(self.cursor.next),
            1 => Some(self.cursor.second),
            _ => std::iter::successors(Some(self.cursor.second), further).nth(skipped - 1),
        };
        token.map_or("", |token| &text[token.bytes()])
    }

    /// Whether the next token is the first of its line.
    pub fn at_line_start(&self) -> bool {
        let Cursor { last, next, .. } = self.cursor;
        last.end == 0 || last.line != next.line || next.kind == Kind::End
    }

    /// Reads the next token if it is this word or punctuation.
    #[inline]
    pub fn eat(&mut self, token: &'static str) -> bool {
        let is_next = lex::is_same_token(self.peek(), token);
        if is_next {
            self.advance();
        } else {
            self.tried.push(token)
        }
        is_next
    }

    /// Reads this word or punctuation. The error also lists what [`eat`](Parser::eat) looked for here.
    #[inline]
    pub fn expect(&mut self, token: &'static str) -> Result<(), Diagnostic> {
        if self.eat(token) { Ok(()) } else { Err(self.expected("")) }
    }

    /// Reads an identifier, which may have dots, as it is.
    pub fn word(&mut self) -> Result<&'a str, Diagnostic> {
        if lex::is_identifier(self.peek()) {
            Ok(self.advance())
        } else {
            Err(self.expected("a name"))
        }
    }

    /// Reads anything with commas in between, and then `close`. A comma may come last. If the items are
    /// on lines of their own, it [recovers](Parser::recovering) from an error in one.
    pub fn list<T>(
        &mut self,
        close: &'static str,
        mut read: impl FnMut(&mut Parser<'a>) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        let mut items = Vec::new();
        while !self.eat(close) {
            let Some(item) = self.recovering_at(",", &mut read)? else { continue };
            items.push(item);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    /// The place of the next token.
    #[inline]
    pub fn mark(&self) -> Mark {
        let Token { start, line, column, .. } = self.cursor.next;
        Mark { offset: start, line, column }
    }

    /// An error at the next token.
    pub fn error(&self, message: impl Display) -> Diagnostic {
        self.error_from(self.mark(), message)
    }

    /// An error at all that was read since `start`.
    #[cold]
    pub fn error_from(&self, start: Mark, message: impl Display) -> Diagnostic {
        Diagnostic::new(message).at(self.source, self.bytes_from(start), "")
    }

    /// The error that the next token is neither `what`, such as "a type", nor any of the tokens that
    /// [`eat`](Parser::eat) looked for here.
    #[cold]
    pub fn expected(&self, what: &str) -> Diagnostic {
        let mut options = Vec::new();
        for option in self.tried.iter().map(|token| format!("`{token}`")).chain([what.to_owned()]) {
            if !option.is_empty() && !options.contains(&option) {
                options.push(option);
            }
        }
        let wanted = match &*options {
            [others @ .., last] if !others.is_empty() => {
                format!("expected {} or {last}", others.join(", "))
            }
            _ => format!("expected {}", options.concat()),
        };
        let found = match self.kind() {
            Kind::End => "the end of the file".to_owned(),
            _ => format!("`{}`", shortened(self.peek(), 40)),
        };
        let error = Diagnostic::new(format_args!("{wanted}, found {found}"));
        let error = error.at(self.source, self.bytes_from(self.mark()), &wanted);
        match self.peek() {
            "//" if self.at_line_start() => error.with_help("a comment starts with `#`"),
            _ => self.suggest(error, self.tried.iter().copied()),
        }
    }

    /// Adds the word that the next token may be a misspelling of.
    fn suggest<'w>(
        &self,
        error: Diagnostic,
        words: impl IntoIterator<Item = &'w str>,
    ) -> Diagnostic {
        match self.near(words) {
            Some(near) => error.with_help(format_args!("did you mean `{near}`?")),
            None => error,
        }
    }

    fn near<'w>(&self, words: impl IntoIterator<Item = &'w str>) -> Option<&'w str> {
        let words =
            words.into_iter().filter(|word| self.kind() == Kind::Name && lex::is_identifier(word));
        let token = self.peek();
        // Any short name is near any other.
        let words = words.filter(|word| token.len() > 2 || word.eq_ignore_ascii_case(token));
        near_name(token, words).filter(|near| *near != token)
    }

    fn kind(&self) -> Kind {
        self.cursor.next.kind
    }

    #[inline]
    fn ahead(&self) -> Ahead<'a> {
        Ahead { kind: self.kind(), token: self.peek(), starts_line: self.at_line_start() }
    }

    #[inline(never)]
    fn advance(&mut self) -> &'a str {
        let token = self.peek();
        self.cursor.advance(self.source.text());
        self.tried.clear();
        token
    }

    /// The start and the last token of what was read since `start`, or else of the next token.
    fn tokens_from(&self, start: Mark) -> (Mark, &Token) {
        if start.offset < self.cursor.last.end {
            (start, &self.cursor.last)
        } else {
            (self.mark(), &self.cursor.next)
        }
    }

    fn bytes_from(&self, start: Mark) -> Range<usize> {
        let (first, last) = self.tokens_from(start);
        first.offset as usize..last.bytes().end
    }

    /// Gives an error without a place that of all that was read since `start`.
    #[cold]
    fn placed(&self, start: Mark, error: impl Into<Diagnostic>) -> Diagnostic {
        match error.into() {
            error if error.span().is_some() => error,
            error => error.at(self.source, self.bytes_from(start), ""),
        }
    }
}
