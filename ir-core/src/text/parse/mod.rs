//! The parser: its tokens and errors.

mod generic;
mod literals;
mod values;
mod variables;

use std::fmt::Display;
use std::ops::Range;

use rustc_hash::FxHashMap;
pub use variables::Binder;

use super::diagnostic::shortened;
use super::grammar::{Family, Grammar};
use super::lex::{self, Kind, Token};
use super::scopes::Scopes;
use super::{Diagnostic, Source, VERSION};
use crate::Value;
use crate::reflect::near_name;

type Parsed<T> = Result<T, Diagnostic>;

/// A place among the tokens, from which an error can underline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(usize);

/// What a [`Syntax`](super::Syntax) reads from.
pub struct Parser<'a> {
    source: &'a Source,
    grammar: &'static Grammar,
    tokens: Vec<Token>,
    next: usize,
    /// The tokens that were looked for in vain at `next`.
    tried: Vec<&'static str>,
    /// The families that were looked for at one position, outermost first.
    sought: (usize, Vec<Option<Family>>),
    scopes: Scopes,
    /// The token of the latest declaration of each spelling.
    declared: FxHashMap<&'a str, usize>,
    free: &'a mut dyn FnMut(&str) -> Option<Value>,
    shared: FxHashMap<&'a str, Value>,
    /// Whether nodes get their places in this source, which they do unless it has its own.
    locates: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn new(
        source: &'a Source,
        free: &'a mut dyn FnMut(&str) -> Option<Value>,
    ) -> Parsed<Parser<'a>> {
        let grammar: &'static Grammar = Grammar::get();
        if let Some(conflict) = &grammar.conflict {
            return Err(Diagnostic::new(conflict));
        }
        Ok(Parser {
            source,
            grammar,
            tokens: lex::tokens(source)?,
            next: 0,
            tried: Vec::new(),
            sought: (0, Vec::new()),
            scopes: Scopes::default(),
            declared: FxHashMap::default(),
            free,
            shared: FxHashMap::default(),
            locates: true,
        })
    }

    pub(super) fn file<T>(mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.header()?;
        let root: T = read(&mut self)?;
        self.eat(";");
        self.tried.clear();
        match self.kind() {
            Kind::End => Ok(root),
            _ => Err(self
                .suggest(self.expected("the end of the file"), self.grammar.starts_of(None))
                .with_note("a file holds one value")),
        }
    }

    fn header(&mut self) -> Parsed<()> {
        if self.eat("irkit") {
            let start: Mark = self.mark();
            let version: u32 = self.value()?;
            if !(1..=VERSION).contains(&version) {
                let message: String = format!("the file has format version {version}");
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
    pub fn peek(&self) -> &'a str {
        self.peek_ahead(0)
    }

    /// The text of the token that comes `skipped` tokens after the next.
    pub fn peek_ahead(&self, skipped: usize) -> &'a str {
        let token: Option<&Token> = self.tokens.get(self.next.saturating_add(skipped));
        token.map_or("", |token| &self.source.text()[token.bytes()])
    }

    /// Whether the next token is the first of its line.
    pub fn at_line_start(&self) -> bool {
        self.tokens[self.next].starts_line
    }

    /// Reads the next token if it is this word or punctuation.
    pub fn eat(&mut self, token: &'static str) -> bool {
        let is_next: bool = self.peek() == token;
        match is_next {
            true => drop(self.advance()),
            false => self.tried.push(token),
        }
        is_next
    }

    /// Reads this word or punctuation. The error also lists what [`eat`](Parser::eat) looked for here.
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

    /// Reads anything with commas in between, and then `close`. A comma may come last.
    pub fn list<T>(
        &mut self,
        close: &'static str,
        mut read: impl FnMut(&mut Parser<'a>) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        let mut items: Vec<T> = Vec::new();
        while !self.eat(close) {
            items.push(read(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    /// The place of the next token.
    pub fn mark(&self) -> Mark {
        Mark(self.next)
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
        let mut options: Vec<String> = Vec::new();
        for option in self.tried.iter().map(|token| format!("`{token}`")).chain([what.to_owned()]) {
            if !option.is_empty() && !options.contains(&option) {
                options.push(option);
            }
        }
        let wanted: String = match &*options {
            [others @ .., last] if !others.is_empty() => {
                format!("expected {} or {last}", others.join(", "))
            }
            _ => format!("expected {}", options.concat()),
        };
        let found: String = match self.kind() {
            Kind::End => "the end of the file".to_owned(),
            _ => format!("`{}`", shortened(self.peek(), 40)),
        };
        let error: Diagnostic = Diagnostic::new(format_args!("{wanted}, found {found}"));
        let error: Diagnostic = error.at(self.source, self.bytes_from(self.mark()), &wanted);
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
        let token: &str = self.peek();
        // Any short name is near any other.
        let words = words.filter(|word| token.len() > 2 || word.eq_ignore_ascii_case(token));
        near_name(token, words).filter(|near| *near != token)
    }

    fn kind(&self) -> Kind {
        self.tokens[self.next].kind
    }

    fn advance(&mut self) -> &'a str {
        let token: &'a str = self.peek();
        self.next += usize::from(self.kind() != Kind::End);
        self.tried.clear();
        token
    }

    /// The first and last of the tokens read since `start`, or else the one at `start`.
    fn tokens_from(&self, start: Mark) -> (&Token, &Token) {
        let first: usize = start.0.min(self.next);
        (&self.tokens[first], &self.tokens[self.next.saturating_sub(1).max(first)])
    }

    fn bytes_from(&self, start: Mark) -> Range<usize> {
        let (first, last): (&Token, &Token) = self.tokens_from(start);
        first.bytes().start..last.bytes().end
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
