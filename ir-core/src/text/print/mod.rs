//! The printer.
//!
//! Three things are known only once a value has been written: which large nodes occur twice and need
//! a `$1`, which variables are used outside their scope and need a `var` line, and where the text of
//! a template is ambiguous. So the printer runs until it learns nothing new, which is usually once.

mod generic;
mod hoist;
mod seams;
mod sharing;
mod template;
mod tensors;
mod variables;

use std::fmt::{Display, Write};

use rustc_hash::FxHashMap;

use self::hoist::Hoists;
use self::seams::Seams;
use self::sharing::Sharing;
use self::tensors::Tensors;
use self::variables::Outer;
use super::grammar::{Family, Grammar, family_of, string_field, unwrapped};
use super::location::{LocationField, location_of, span_of};
use super::scopes::{Scopes, is_variable};
use super::{Span, Syntax, VERSION, lex};
use crate::{
    Array, Behaviors, Field, FieldType, Handle, Value, ValueRef, structural_equal, with_stack,
};

/// Deeper levels are not indented further, or the text would grow with the square of the depth.
const MOST_INDENTS: usize = 32;

/// The choices in printing.
#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    generic: bool,
    locations: bool,
    version: bool,
    omits_tensor_data: bool,
    pub(super) is_for_diff: bool,
    /// Writes shared nodes out each time, unless equality sees the sharing.
    pub(super) expands: bool,
    /// Leaves out what only the parser needs, and stops after about this many bytes.
    snippet: Option<usize>,
}

impl PrintOptions {
    /// Each node in its own syntax, without locations or a version.
    pub fn new() -> PrintOptions {
        PrintOptions::default()
    }

    /// Whether every node is written in the generic form.
    #[must_use]
    pub fn with_generic(self, generic: bool) -> PrintOptions {
        PrintOptions { generic, ..self }
    }

    /// Whether locations are written, so that parsing restores them.
    #[must_use]
    pub fn with_locations(self, locations: bool) -> PrintOptions {
        PrintOptions { locations, ..self }
    }

    /// Whether the first line states the version of the format.
    #[must_use]
    pub fn with_version(self, version: bool) -> PrintOptions {
        PrintOptions { version, ..self }
    }

    /// Whether the data of tensors follows the code, as it does unless this says otherwise. Without
    /// it, the text of a program that has such data is only for people to read.
    #[must_use]
    pub fn with_tensor_data(self, is_written: bool) -> PrintOptions {
        PrintOptions { omits_tensor_data: !is_written, ..self }
    }

    /// The text of `value`, ending in a newline.
    pub fn print(self, value: &impl Field) -> String {
        self.run(&value.to_value()) + "\n"
    }

    fn run(self, root: &Value) -> String {
        let mut printer = Printer {
            options: self,
            grammar: Grammar::get(),
            syntaxes: Behaviors::get(),
            out: String::new(),
            indent: 0,
            precedence: 0,
            unlabelled: None,
            optional: None,
            scopes: Scopes::default(),
            declared: FxHashMap::default(),
            outer: Outer::default(),
            hoists: Hoists::default(),
            sharing: Sharing::default(),
            seams: Seams::default(),
            tensors: Tensors::default(),
            has_learnt: true,
        };
        while std::mem::take(&mut printer.has_learnt) {
            printer.file(root);
            if !printer.has_learnt && !printer.is_full() {
                printer.has_learnt = printer.seams.mend(&printer.out);
            }
        }
        printer.tensor_data();
        printer.out
    }
}

pub(super) fn snippet(value: &Value, about_bytes: usize) -> String {
    PrintOptions { snippet: Some(about_bytes), ..PrintOptions::new() }.run(value)
}

/// What a [`Syntax`] writes to. Its methods, and the closures that they take, return the printer, so
/// that calls chain.
pub struct Printer {
    options: PrintOptions,
    grammar: &'static Grammar,
    syntaxes: &'static Behaviors<dyn Syntax>,
    out: String,
    indent: usize,
    /// The least precedence that needs no parentheses here.
    precedence: u8,
    /// The family of a node that is about to start where any value may stand.
    unlabelled: Option<Family>,
    /// The offset and family of the latest optional node, which needs a label to start with `none`.
    optional: Option<(usize, Family)>,
    scopes: Scopes,
    /// The position in `scopes` that each variable has or had, by address.
    declared: FxHashMap<usize, (Value, usize)>,
    outer: Outer,
    hoists: Hoists,
    sharing: Sharing,
    seams: Seams,
    tensors: Tensors,
    has_learnt: bool,
}

impl Printer {
    /// Writes tokens and spaces as they are.
    pub fn write(&mut self, text: impl Display) -> &mut Printer {
        let start = self.out.len();
        let _ = write!(self.out, "{text}");
        if let Some((offset, family)) = self.optional
            && offset == start
            && lex::first_token(&self.out[start..]).is_some_and(|(_, token)| token == "none")
        {
            self.unlabelled = Some(family);
        }
        if let Some(family) = self.unlabelled
            && let Some((kind, token)) = lex::first_token(self.out[start..].trim_start())
        {
            // At the top of a file these two words would start its header.
            let rule = self.grammar.untyped_start(kind, token);
            if rule.is_none_or(|rule| rule.family != family) || matches!(token, "irkit" | "var") {
                let written = self.out.split_off(start);
                self.label();
                self.out.push_str(&written);
            }
            self.unlabelled = None;
        }
        self
    }

    /// Writes a string in quotes.
    pub fn string(&mut self, text: &str) -> &mut Printer {
        self.label();
        lex::push_quoted(&mut self.out, text, '"');
        self
    }

    /// Writes a value, for [`Parser::value`](super::Parser::value) of the same type.
    pub fn value<F: Field>(&mut self, value: &F) -> &mut Printer {
        self.operand(value, 0)
    }

    /// Writes a value, in parentheses if it is an [`operator`](Printer::operator) of a precedence
    /// below `least`.
    pub fn operand<F: Field>(&mut self, value: &F, least: u8) -> &mut Printer {
        self.view(value.view(), &F::underlying_type(), least);
        self
    }

    /// Writes a node that binds as tightly as `precedence`, in parentheses where it needs them. One
    /// that ends in a [`value`](Printer::value) has the precedence 0.
    pub fn operator(
        &mut self,
        precedence: u8,
        write: impl FnOnce(&mut Printer) -> &mut Printer,
    ) -> &mut Printer {
        let needs_parentheses = precedence < std::mem::take(&mut self.precedence);
        if needs_parentheses {
            self.out.push('(');
        }
        write(self);
        if needs_parentheses {
            self.out.push(')');
        }
        self
    }

    /// Writes the items of an array with commas between them, for [`Parser::items`](super::Parser::items).
    pub fn items<H: Handle>(&mut self, items: &Array<H>) -> &mut Printer {
        self.spread(items.as_value(), &H::underlying_type());
        self
    }

    /// Writes anything with commas in between.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Printer, T) -> &mut Printer,
    ) -> &mut Printer {
        for (position, item) in items.into_iter().enumerate() {
            self.out.push_str(if position == 0 { "" } else { ", " });
            write(self, item);
        }
        self
    }

    /// Starts a new line.
    pub fn newline(&mut self) -> &mut Printer {
        self.out.truncate(self.out.trim_end_matches(' ').len());
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n("    ", self.indent.min(MOST_INDENTS)));
        self
    }

    /// Indents the lines that `write` starts.
    pub fn indented(&mut self, write: impl FnOnce(&mut Printer) -> &mut Printer) -> &mut Printer {
        self.indent += 1;
        write(self);
        self.indent -= 1;
        self
    }

    /// Whether the next token stands where any value may. There a bare number is a plain number,
    /// while one with a suffix starts a node without a label.
    pub fn is_untyped(&self) -> bool {
        self.unlabelled.is_some()
    }

    /// Writes an infix operator, with a space on each side. Its left operand must have been written.
    #[inline]
    pub fn infix(&mut self, token: &str) -> &mut Printer {
        self.out.push(' ');
        self.out.push_str(token);
        self.out.push(' ');
        self
    }

    fn file(&mut self, root: &Value) {
        self.out.clear();
        self.scopes.truncate(0);
        self.declared.clear();
        self.hoists.pending.clear();
        self.sharing.restart();
        self.seams.restart();
        self.optional = None;
        if self.options.version || self.options.locations {
            let flag = if self.options.locations { " with locations" } else { "" };
            self.write(format_args!("irkit {VERSION}{flag}")).newline().newline();
        }
        self.outer_variables();
        self.value(root);
    }

    /// Names the family of the node that starts here, if that is still open.
    fn label(&mut self) {
        if let Some(family) = self.unlabelled.take() {
            self.key(family.key());
            self.out.push_str(": ");
        }
    }

    /// Whether a snippet has reached its length.
    fn is_full(&self) -> bool {
        self.options.snippet.is_some_and(|most| self.out.len() > most)
    }

    /// Whether a node may get a label here.
    fn may_label(&self, expected: &FieldType) -> bool {
        matches!(unwrapped(expected), FieldType::Any) || self.grammar.may_look_absent(expected)
    }

    fn view(&mut self, view: ValueRef<'_>, expected: &FieldType, least: u8) {
        if self.is_full() {
            return;
        }
        if let ValueRef::Data(data) = view {
            return self.view(data.to_value().view(), expected, least);
        }
        let may_look_absent = self.grammar.may_look_absent(expected);
        let mut expected = unwrapped(expected);
        if let Some(family) = self.unlabelled {
            // A left operand stands where its operator does, and its label serves both.
            if least > 0
                && matches!(view, ValueRef::Object(v) if family_of(v.node_type()) == family)
            {
                (self.unlabelled, expected) = (None, &FieldType::Any);
            }
            self.label();
        }
        if let (true, ValueRef::Object(node)) = (may_look_absent, view) {
            self.optional = Some((self.out.len(), family_of(node.node_type())));
        }
        let outer = std::mem::replace(&mut self.precedence, least);
        match view {
            ValueRef::Object(value) if is_variable(value) => {
                self.seams.mention(self.out.len(), value);
                self.mention(value);
            }
            ValueRef::Object(value) => {
                Value::prefetch_following(value);
                with_stack(|| self.once(value, |this| this.located(value, expected)));
            }
            scalar => self.scalar(scalar, expected),
        }
        self.precedence = outer;
    }

    fn located(&mut self, value: &Value, expected: &FieldType) {
        match self.kept_location(value) {
            Some(location) => {
                self.operator(0, |this| {
                    this.location(value, &location);
                    this.contents(value, expected);
                    this
                });
            }
            None => self.contents(value, expected),
        }
    }

    fn kept_location(&self, node: &Value) -> Option<Value> {
        self.options.locations.then(|| location_of(node))?
    }

    /// Whether a syntax would drop a location from a field of `node`. Syntaxes take an interned node,
    /// such as a scalar type, for a mere name, and spell it without asking the printer.
    #[inline]
    fn hides_location(&self, node: &Value) -> bool {
        let is_located_name = |part: &Value| {
            part.node_type().operations.intern.is_some()
                && !part.is_immortal()
                && location_of(part).is_some()
        };
        self.options.locations
            && node
                .fields()
                .any(|(_, view)| matches!(view, ValueRef::Object(part) if is_located_name(part)))
    }

    #[inline(never)]
    fn location(&mut self, node: &Value, location: &Value) {
        let is_all = |span: &Span| {
            let again = LocationField::of(node).and_then(|field| field.location_for(span));
            again.is_some_and(|again| structural_equal(&again, location))
        };
        self.write("@");
        match span_of(location).filter(is_all) {
            Some(Span { file, start, end }) => self
                .string(&file)
                .write(format_args!(":{}:{}-{}:{} ", start.0, start.1, end.0, end.1)),
            None => self.write("(").value(location).write(") "),
        };
    }

    #[inline]
    fn syntax_of(&self, node: &Value) -> Option<&'static dyn Syntax> {
        let is_usable = !self.options.generic && self.grammar.conflict.is_none();
        self.grammar.syntax_of(node.node_type(), self.syntaxes).filter(|_| is_usable)
    }

    fn contents(&mut self, value: &Value, expected: &FieldType) {
        if !value.is_node() {
            return self.data(value, expected);
        }
        if let FieldType::Node(node_type) = expected
            && node_type.is_bare()
            && let Some(Ok(text)) = string_field(node_type).map(|name| value.get_field(name))
        {
            return self.data(&text, &FieldType::Str);
        }
        if let Some(syntax) = self.syntax_of(value).filter(|_| !self.hides_location(value)) {
            let start = self.out.len();
            if matches!(expected, FieldType::Any) && self.options.snippet.is_none() {
                self.unlabelled = Some(family_of(value.node_type()));
            }
            let printed = syntax.print(value, self);
            self.unlabelled = None;
            if printed.is_some() {
                return;
            }
            assert!(
                self.out.len() == start,
                "the syntax of {} wrote, and then declined",
                value.type_key()
            );
        }
        self.generic(value);
    }
}
