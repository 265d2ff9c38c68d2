//! Reading a list whose items may use a name before its definition. `text::hoist` has the rules.

use rustc_hash::FxHashMap;

use super::tokens::Cursor;
use super::{Mark, Parsed, Parser};
use crate::check::scopes::hoist::item_type;
use crate::reflect::Hoisting;
use crate::text::Diagnostic;
use crate::text::grammar::unwrapped;
use crate::text::hoist::{names_item, names_of, starts_with};
use crate::text::lex::Kind;
use crate::text::scopes::{annotations, variable_type};
use crate::{Array, Field, FieldInfo, FieldType, NodeType, Value};

/// A definition that was read ahead of its place.
pub(super) struct ReadAhead<'a> {
    pub(super) name: Mark,
    pub(super) variable: Value,
    /// Where the definition ends.
    pub(super) end: Cursor<'a>,
}

#[derive(Default)]
pub(super) struct Hoists<'a> {
    /// By the offset of the definition. None is one that can only be read at its place.
    pub(super) ahead: FxHashMap<u32, Option<ReadAhead<'a>>>,
    /// By address, the variables that have the name of an earlier one in their list.
    twins: FxHashMap<usize, (Value, Mark)>,
}

impl<'a> Parser<'a> {
    /// Defines a variable for each name that follows `keyword` from here to the next comma or closing
    /// bracket, outside any brackets or `<...>`. Functions can then call those that come later. At
    /// its place, [`define`](Parser::define) or [`value`](Parser::value) gives that variable.
    ///
    /// The names hide those from further out, unless the type of the variables is `global`.
    pub fn hoist<F: Field>(&mut self, keyword: &str) -> Result<(), Diagnostic> {
        let Some(node_type) = variable_type(&F::field_type()) else {
            return Err(self.error(format_args!("{} is no type of variable", F::field_type())));
        };
        let default =
            if let [field] = *annotations(node_type) { field.default_value() } else { None };
        let (start, level, mut angles) = (self.cursor, self.scopes.entries.len(), 0);
        while !matches!((self.peek(), angles), ("" | ")" | "]" | "}", _) | (",", 0)) {
            angles = (angles + usize::from(self.peek() == "<"))
                .saturating_sub(usize::from(self.peek() == ">"));
            let is_keyword = self.peek() == keyword;
            self.skip();
            if is_keyword && node_type.is_global() {
                self.define_global(node_type)?;
            } else if is_keyword {
                self.read_ahead(node_type, default.clone(), level);
            }
        }
        self.cursor = start;
        Ok(())
    }

    /// Brings into scope the names that the items of `field` define, if its scope says so. The items
    /// go from here to the next closing bracket; read each within [`item`](Parser::item).
    pub(in crate::text) fn hoist_items(&mut self, field: &FieldInfo) {
        let Some(hoisting) = field.hoisting() else { return };
        let base = item_type(&field.field_type());
        let (start, tried, level) = (self.cursor, self.tried.clone(), self.scopes.entries.len());
        let mut by_word: FxHashMap<&str, Option<&'static NodeType>> = FxHashMap::default();
        while !matches!(self.peek(), "" | ")" | "]" | "}") {
            let token = self.peek();
            let starts_item = self.cursor.next.start == start.next.start || self.may_start_item();
            self.skip();
            if starts_item && token == "@" && self.peek_ahead(1) == "(" {
                let item = NodeType::lookup(self.advance()).filter(|ty| ty.is_subtype_of(base));
                item.into_iter().for_each(|item| self.hoist_generic(item, hoisting, level));
            } else if starts_item
                && self.grammar.is_keyword(token)
                && let Some(named) =
                    *by_word.entry(token).or_insert_with(|| named_after(token, base))
            {
                self.read_ahead(named, None, level);
            }
        }
        (self.cursor, self.tried) = (start, tried);
    }

    /// Runs `read` for an item of the list in `field`.
    pub(in crate::text) fn item(
        &mut self,
        field: &FieldInfo,
        read: impl FnOnce(&mut Self) -> Parsed<Value>,
    ) -> Parsed<Value> {
        let Some(hoisting) = field.hoisting() else { return read(self) };
        let (start, first) = (self.scopes.start_item(hoisting), self.mark());
        let second = self.cursor.second.start;
        let item = read(self);
        self.scopes.end_item(hoisting, start, item.as_ref().ok());
        let item = item?;
        if let Some(Some(ahead)) = self.hoists.ahead.get(&second)
            && !names_of(&item, hoisting).contains(&&ahead.variable)
        {
            let message = format!("this {} does not start with its name", item.type_key());
            let help = "its `Syntax` must return false from `starts_with_name`";
            return Err(self.error_from(first, message).with_help(help));
        }
        let names =
            if self.hoists.twins.is_empty() { Vec::new() } else { names_of(&item, hoisting) };
        match names.iter().find_map(|name| self.hoists.twins.remove(&name.address())) {
            Some((_, name)) => Err(self.at_token(name, |this| {
                let spelling = &this.source.text()[this.bytes_from(name)];
                this.error_from(name, format_args!("this list defines `{spelling}` twice"))
            })),
            None => Ok(item),
        }
    }

    /// Reads the list in `field` in the generic form.
    #[inline(never)]
    pub(super) fn hoisting_list(&mut self, field: &FieldInfo) -> Parsed<Value> {
        let expected = field.field_type();
        let is_named = self.peek() == "$" && self.peek_ahead(2) == ":=";
        let FieldType::Array(item) = unwrapped(&expected) else {
            return self.value_of(&expected, 0);
        };
        if self.peek_ahead(if is_named { 3 } else { 0 }) != "[" {
            return self.value_of(&expected, 0);
        }
        let read = |this: &mut Self| {
            this.expect("[")?;
            this.hoist_items(field);
            let items = this.list("]", |this| this.item(field, |this| this.value_of(item, 0)))?;
            Ok(Array::from(items).into())
        };
        if is_named { self.shared_definition(read) } else { read(self) }
    }

    pub(super) fn skip(&mut self) {
        self.cursor.skip(self.source.text(), &self.far_brackets);
    }

    /// Whether the token before the next one can end an item, as an operator or a keyword does not.
    pub(super) fn may_start_item(&self) -> bool {
        let last = &self.source.text()[self.cursor.last.bytes()];
        match self.cursor.last.kind {
            _ if self.at_line_start() => !matches!(last, "=" | "=>" | "->" | ":="),
            Kind::Punctuation => matches!(last, ")" | "]" | "}" | "," | ";"),
            Kind::Name => !self.grammar.awaits_more(last),
            _ => true,
        }
    }

    /// Hoists from the fields of an item in the generic form, whose `(` is next and stays so.
    fn hoist_generic(&mut self, item: &'static NodeType, hoisting: Hoisting, level: usize) {
        let (start, before) = (self.cursor, self.scopes.entries.len());
        let is_done =
            |this: &Self| hoisting == Hoisting::Graph && this.scopes.entries.len() > before;
        self.advance();
        while !matches!(self.peek(), "" | ")") && !is_done(self) {
            let is_field = matches!(&self.source.text()[self.cursor.last.bytes()], "(" | ",");
            let position = is_field.then(|| item.field_position(self.peek().trim_matches('"')));
            let field = position.flatten().map(|at| item.fields()[at]).filter(|it| names_item(it));
            self.skip();
            let Some(named) = field.and_then(|field| variable_type(&field.field_type())) else {
                continue;
            };
            if !self.eat(":") || self.peek() == "none" {
                continue;
            }
            let value = self.cursor;
            let is_list = self.eat("[");
            while self.read_ahead(named, None, level) && is_list && !is_done(self) {
                while !matches!(self.peek(), "" | "," | "]") {
                    self.skip();
                }
                self.eat(",");
            }
            self.cursor = value;
        }
        self.cursor = start;
    }

    /// Defines the variable that comes next, in a list whose names start at `level`, and stays before
    /// it. Without a `: T` it gets `default`. The result tells whether a variable comes next at all.
    fn read_ahead(
        &mut self,
        named: &'static NodeType,
        default: Option<Value>,
        level: usize,
    ) -> bool {
        let is_name = self.kind() == Kind::Name && !self.grammar.is_keyword(self.peek());
        if !is_name && !self.at_location() {
            return self.peek() == "&";
        }
        let (start, offset, length) = (self.cursor, self.mark().offset, self.scopes.entries.len());
        // A second try after each failure would double the time with each level of nesting.
        let is_new = self.hoists.ahead.remove(&offset).is_none_or(|earlier| earlier.is_some());
        let was_off = std::mem::replace(&mut self.recovery.is_off, true);
        let declared = is_new.then(|| self.declaration(Some(named)).ok()).flatten();
        self.recovery.is_off = was_off;
        let ahead = declared.and_then(|declared| {
            let (name, key) = (declared.name(), self.scopes.entries.get(length)?.key.clone());
            let is_twin = self.scopes.position(&key).is_some_and(|position| position >= level);
            let variable = self.make(declared, default).ok()?;
            if is_twin {
                self.hoists.twins.insert(variable.address(), (variable.clone(), name));
            }
            Some(ReadAhead { name, variable, end: self.cursor })
        });
        self.cursor = start;
        if ahead.is_none() {
            // The name hides an outer one all the same, and stands for nothing until its place.
            self.scopes.truncate(length);
            let position = self.scopes.push(self.peek(), None);
            self.scopes.entries[position].is_visible = true;
        }
        self.hoists.ahead.insert(offset, ahead);
        true
    }
}

/// The type of the variable that names an item of the type `base` which starts with `word`.
fn named_after(word: &str, base: &NodeType) -> Option<&'static NodeType> {
    let types = crate::object::all_types().iter();
    let mut items = types.filter(|ty| ty.is_subtype_of(base) && starts_with(ty, word));
    let field = items.find_map(|item| item.fields().iter().find(|field| names_item(field)))?;
    variable_type(&field.field_type())
}
