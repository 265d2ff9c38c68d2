//! Going on after an error, to report the later ones too.
//!
//! A list drops the item with the error, and goes on at the next. No value comes of such a text, so all
//! that matters is that no later error merely follows from an earlier one. Two kinds might, and are
//! left out: an error about a stretch of text that holds a dropped item, and an error in an item that
//! uses a name which a dropped one may have defined.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::tokens::Cursor;
use super::{Parsed, Parser};
use crate::text::Diagnostic;
use crate::text::lex::Kind;

const MOST_ERRORS: usize = 20;
/// An error can take time in the size of the text, so those that are left out have a limit too.
const MOST_DROPPED: usize = 100;

#[derive(Default)]
pub(super) struct Recovery {
    errors: Vec<Diagnostic>,
    dropped: usize,
    /// The line and column before which an error is no news.
    settled: (u32, u32),
    /// The names that dropped items may have defined.
    doubtful: FxHashSet<Rc<str>>,
    /// Whether the current item has looked for one of them in vain.
    has_doubt: bool,
    /// Whether the parser is reading ahead, and will come back to report what is wrong.
    pub(super) is_off: bool,
}

impl Recovery {
    /// Notes that nothing has this name.
    #[inline]
    pub(super) fn miss(&mut self, name: &str) {
        self.has_doubt |= self.dropped > 0 && self.doubtful.contains(name);
    }

    fn has_given_up(&self) -> bool {
        self.errors.len() >= MOST_ERRORS || self.dropped >= MOST_DROPPED
    }

    fn note(&mut self, error: Diagnostic) {
        let start = error.span().map(|span| span.start);
        let is_news = !self.has_doubt && start.is_some_and(|start| start >= self.settled);
        if self.errors.is_empty() || (is_news && !self.has_given_up()) {
            self.errors.push(error);
        }
        self.settled = self.settled.max(start.map_or((0, 0), |(line, column)| (line, column + 1)));
        self.has_doubt = false;
    }

    /// `result`, unless there was any error on the way to it.
    pub(super) fn finish<T>(&mut self, result: Parsed<T>) -> Parsed<T> {
        let is_cut_short = self.has_given_up();
        match result {
            Ok(value) if self.errors.is_empty() => return Ok(value),
            Ok(_) => {}
            Err(error) => self.note(error),
        }
        let mut errors = std::mem::take(&mut self.errors);
        if is_cut_short && let Some(last) = errors.pop() {
            errors.push(last.with_note("there are too many errors, so the rest was not read"));
        }
        Err(errors.remove(0).followed_by(errors))
    }
}

impl<'a> Parser<'a> {
    /// Runs `read` for one item of a list whose items end with their lines or with `;`, such as a
    /// statement. If that fails, the error is kept for the end, the parser moves on to the next item or
    /// to the closing bracket, and the result is none. It is an error only if the parser gives up.
    pub fn recovering<T>(
        &mut self,
        read: impl FnOnce(&mut Parser<'a>) -> Result<T, Diagnostic>,
    ) -> Result<Option<T>, Diagnostic> {
        self.recovering_at(";", read)
    }

    /// As [`recovering`](Parser::recovering), in a list with this `separator`.
    #[inline]
    pub(super) fn recovering_at<T>(
        &mut self,
        separator: &str,
        read: impl FnOnce(&mut Parser<'a>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        let (start, level, dropped) =
            (self.mark(), self.scopes.entries.len(), self.recovery.dropped);
        let had_doubt = self.recovery.has_doubt;
        match read(self) {
            Ok(item) => {
                self.recovery.has_doubt = had_doubt;
                // An item with a part missing may have given its variables the wrong types.
                if self.recovery.dropped > dropped {
                    self.doubt_definitions(level);
                }
                Ok(Some(item))
            }
            Err(error) => {
                let error = self.placed(start, error);
                self.recover(Cursor::at(start, self.source.text()), level, separator, error)
                    .map(|()| None)
            }
        }
    }

    #[cold]
    fn recover(
        &mut self,
        start: Cursor<'a>,
        level: usize,
        separator: &str,
        error: Diagnostic,
    ) -> Parsed<()> {
        if self.recovery.is_off || self.recovery.has_given_up() {
            return Err(error);
        }
        let failed = self.cursor;
        self.cursor = start;
        let is_closer = |this: &Self| matches!(this.peek(), "" | ")" | "]" | "}");
        while !is_closer(self) {
            self.skip();
            if self.mark().offset >= failed.next.start && self.is_next_item(&start, separator) {
                break;
            }
        }
        // With nothing left of a list with commas, the error belongs to what holds the list.
        if self.mark().offset == start.next.start || (separator == "," && is_closer(self)) {
            self.cursor = failed;
            return Err(error);
        }
        self.recovery.note(error);
        self.recovery.dropped += 1;
        self.recovery.settled = self.recovery.settled.max((self.mark().line, self.mark().column));
        self.doubt_definitions(level);
        self.doubt_unknown_names(failed);
        self.tried.clear();
        Ok(())
    }

    /// Whether an item starts here that follows the one at `start`. Lines that are indented further, or
    /// that start as no node does, are taken to go on with that one.
    fn is_next_item(&self, start: &Cursor<'_>, separator: &str) -> bool {
        let is_separated = &self.source.text()[self.cursor.last.bytes()] == separator;
        let is_aligned = self.at_line_start() && self.mark().column <= start.next.column;
        if separator == "," {
            return is_separated && is_aligned;
        }
        let token = self.peek();
        let may_start = match self.kind() {
            Kind::Name => {
                !self.grammar.is_keyword(token) || !self.grammar.families_of(token).is_empty()
            }
            _ => matches!(token, "@" | "$"),
        };
        may_start && (is_separated || is_aligned)
    }

    /// Makes the variables from `level` on stand for nothing. They still hide those further out.
    #[cold]
    fn doubt_definitions(&mut self, level: usize) {
        for entry in self.scopes.entries.iter_mut().skip(level) {
            (entry.variable, entry.is_visible) = (None, true);
            self.recovery.doubtful.insert(entry.key.clone());
        }
    }

    /// Any new name from `from` to the cursor may have been defined there.
    fn doubt_unknown_names(&mut self, mut from: Cursor<'a>) {
        let text = self.source.text();
        while from.next.start < self.mark().offset {
            let (name, is_shared) = (&text[from.next.bytes()], &text[from.last.bytes()] == "$");
            if is_shared || (from.next.kind == Kind::Name && !self.grammar.is_keyword(name)) {
                self.recovery.doubtful.insert(name.into());
            }
            from.advance(text);
        }
    }
}
