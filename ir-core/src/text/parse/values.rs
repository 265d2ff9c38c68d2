//! Reading a value of an expected type, by precedence climbing over the registered syntaxes.

use super::{Mark, Parsed, Parser};
use crate::node::fit;
use crate::text::grammar::{
    Family, LITERALS, Rule, admits_none, family_of, string_field, unwrapped,
};
use crate::text::lex::{self, Kind};
use crate::text::location::LocationField;
use crate::text::{Diagnostic, Source, Span, Trigger};
use crate::{Array, Field, FieldType, Handle, NodeType, Value, with_stack};

/// A location that the text states.
pub(super) enum Stated {
    Span(Span),
    Value(Value),
}

/// What to call a node of a family in a message.
pub(super) fn noun(family: Option<Family>) -> String {
    let Some(key) = family.map(NodeType::key) else { return "a value".to_owned() };
    match key.rsplit('.').next() {
        Some("Expr") => "an expression".to_owned(),
        Some("Stmt") => "a statement".to_owned(),
        Some("Type") => "a type".to_owned(),
        _ => format!("a node of `{key}`"),
    }
}

impl Parser<'_> {
    /// Reads a value of the type `F`.
    pub fn value<F: Field>(&mut self) -> Result<F, Diagnostic> {
        self.operand(0)
    }

    /// Reads a value, stopping before any operator of a precedence below `least`.
    pub fn operand<F: Field>(&mut self, least: u8) -> Result<F, Diagnostic> {
        let start = self.mark();
        let value = self.value_of(&F::underlying_type(), least)?;
        fit(value).map_err(|error| self.placed(start, error))
    }

    /// Reads values with commas in between, up to a closing bracket or `;`, which is left to read.
    pub fn items<H: Handle>(&mut self) -> Result<Array<H>, Diagnostic> {
        let mut items = Vec::new();
        while !matches!(self.peek(), ")" | "]" | "}" | ";") {
            match self.splice()? {
                // A shared array stays that very array.
                Some(list) if items.is_empty() && self.peek() != "," => return Ok(list),
                Some(list) => items.extend_from_slice(&list),
                None => items.push(self.value()?),
            }
            if !self.eat(",") {
                break;
            }
        }
        Ok(items.into())
    }

    /// Reads `...list`, if that is next. Its items belong among those that are being read.
    pub fn splice<H: Handle>(&mut self) -> Result<Option<Array<H>>, Diagnostic> {
        if self.peek() != "..." {
            return Ok(None);
        }
        self.advance();
        self.value().map(Some)
    }

    /// Makes `$name` stand for each given value, and leaves new nodes without locations.
    pub(in crate::text) fn quoting(&mut self, given: &[(&'static str, Value)]) {
        self.shared.extend(given.iter().cloned());
        self.locates = false;
    }

    pub(super) fn value_of(&mut self, expected: &FieldType, least: u8) -> Parsed<Value> {
        with_stack(|| {
            let start = self.mark();
            let mut value = self.primary(expected)?;
            while let Some(rule) =
                self.operator_after(&value).filter(|rule| rule.precedence >= least)
            {
                let made = rule.syntax.parse_infix(value, self);
                value = self.finish(start, made)?;
            }
            Ok(value)
        })
    }

    #[inline(always)]
    fn operator_after(&self, left: &Value) -> Option<&'static Rule> {
        // No syntax can go on with one of these, and they follow most operands.
        if matches!(self.peek().as_bytes(), b")" | b"]" | b"}") {
            None
        } else {
            self.operator(left)
        }
    }

    #[inline(never)]
    fn operator(&self, left: &Value) -> Option<&'static Rule> {
        let (next, family) = (self.ahead(), left.is_node().then(|| family_of(left.node_type()))?);
        self.grammar.operator(next, family).or_else(|| {
            // A file may be older than the keyword that one of its variables is now spelled like.
            let may_be_operand = next.kind == Kind::Name && !next.starts_line;
            let adjacent = may_be_operand.then(|| self.grammar.adjacent(family))??;
            self.scopes.find(next.token).map(|_| adjacent)
        })
    }

    /// Gives a node that was just read its place, or an error its.
    #[inline(never)]
    pub(super) fn finish(&self, start: Mark, made: Parsed<Value>) -> Parsed<Value> {
        let node = made.map_err(|error| self.placed(start, error))?;
        if start == self.mark() {
            return Err(self.error(format_args!("the syntax of {} read nothing", node.type_key())));
        }
        Ok(self.located(start, node))
    }

    /// Gives a new node the place of all that was read since `start`. Only the inner nodes that a
    /// syntax makes need this.
    pub fn located(&self, start: Mark, mut node: Value) -> Value {
        // A node with other handles is one that was there before, such as a variable.
        let Some(field) = LocationField::of(&node)
            .filter(|field| self.locates && node.is_unique() && field.known_in(&node).is_none())
        else {
            return node;
        };
        let ((first, last), mut span) = (self.tokens_from(start), self.span.borrow_mut());
        (span.start, span.end) = ((first.line, first.column), (last.line, last.end_column));
        if let Some(location) = field.location_for(&span) {
            (node.node_type().operations.set_location)(&mut node, location);
        }
        node
    }

    fn primary(&mut self, expected: &FieldType) -> Parsed<Value> {
        let start = self.mark();
        match (self.peek(), unwrapped(expected)) {
            ("none", _) if admits_none(expected) => self.literal(),
            ("$", FieldType::Node(_)) if self.at_quoted_scalar() => self.quoted_scalar(expected),
            // After one of these, `none` starts the dialect's own node.
            ("(" | "$" | "@", node) if self.grammar.may_look_absent(expected) => self.primary(node),
            ("(", _) => {
                self.advance();
                let inner = self.value_of(expected, 0)?;
                self.expect(")").map(|()| inner)
            }
            ("$", _) if self.peek_ahead(2) == ":=" => {
                self.shared_definition(|this| this.value_of(expected, 0))
            }
            ("@", _) if self.at_location() => {
                let stated = self.stated_location()?;
                let node = self.value_of(expected, 0)?;
                self.relocate(start, &node, stated)
            }
            (_, FieldType::Node(node_type)) => self.node(Some(node_type)),
            ("$", _) => self.shared_use(),
            (_, FieldType::Any) => self.node(None),
            (_, plain) => self.data(plain),
        }
    }

    /// Reads a node of a type, or without one any value.
    fn node(&mut self, expected: Option<&'static NodeType>) -> Parsed<Value> {
        let start = self.mark();
        match self.choose(expected)? {
            Choice::Rule(rule) => {
                let made = rule.syntax.parse(self);
                self.finish(start, made)
            }
            Choice::Done(value) => Ok(value),
            Choice::Tagged => self.tagged(),
            Choice::Data => self.data(&FieldType::Any),
        }
    }

    /// Kept out of line, so that its locals are not on the stack once for each level.
    #[inline(never)]
    fn choose(&mut self, expected: Option<&'static NodeType>) -> Parsed<Choice> {
        let (kind, token) = (self.kind(), self.peek());
        let family = expected.map(family_of);
        if self.sought.0 != self.mark() {
            self.sought.0 = self.mark();
            self.sought.1.clear();
        }
        // A syntax that starts with a value of its own family would call itself for ever.
        let is_first_try = !self.sought.1.contains(&family);
        self.sought.1.push(family);
        if kind == Kind::String
            && let Some((node_type, field)) = expected.and_then(|ty| Some((ty, string_field(ty)?)))
        {
            return Ok(Choice::Done(node_type.construct([(field, self.literal()?)])?));
        }
        let variable = self.variable();
        let known = match token {
            "@" => Some(self.tagged_family()?),
            "$" => self
                .shared
                .get(self.peek_ahead(1))
                .map(|value| family_of(value.node_type()))
                .or(family),
            _ => variable.as_ref().map(|variable| family_of(variable.node_type())),
        };
        if known.is_some() && (family.is_none() || known == family) {
            return Ok(match variable {
                Some(variable) => {
                    self.advance();
                    Choice::Done(variable)
                }
                None if token == "@" => Choice::Tagged,
                None => Choice::Done(self.shared_use()?),
            });
        }
        let rule = match family {
            None => self.grammar.untyped_start(kind, token).or_else(|| self.arithmetic()),
            Some(family) => self.grammar.first(kind, token, known, family),
        };
        let is_data = matches!(kind, Kind::Number | Kind::String)
            || LITERALS.contains(&token)
            || matches!(token, "[" | "{" | "-");
        match rule.filter(|_| is_first_try) {
            Some(rule) => Ok(Choice::Rule(rule)),
            None if family.is_none() && is_data => Ok(Choice::Data),
            None => Err(self.unknown(&[])),
        }
    }

    /// The rule for a bare number that an operator follows, where any value may stand.
    fn arithmetic(&self) -> Option<&'static Rule> {
        let sign = usize::from(self.peek() == "-");
        let is_number = self.peek_ahead(sign).starts_with(|c: char| c.is_ascii_digit());
        let family = self.grammar.class(Trigger::Number, None).filter(|_| is_number)?.family;
        let has_suffix = !lex::split_number(self.peek_ahead(sign)).1.is_empty();
        let has_operator = self.grammar.infix(self.peek_ahead(sign + 1), family).is_some();
        self.grammar
            .start(self.kind(), self.peek(), Some(family))
            .filter(|_| has_suffix || has_operator)
    }

    pub(super) fn shared_definition(
        &mut self,
        read: impl FnOnce(&mut Self) -> Parsed<Value>,
    ) -> Parsed<Value> {
        let start = self.mark();
        let [_, name, _] = [(); 3].map(|()| self.advance());
        if self.shared.contains_key(name) {
            return Err(self.error_from(start, format_args!("`${name}` is defined twice")));
        }
        let value = read(self)?;
        self.shared.insert(name, value.clone());
        Ok(value)
    }

    #[inline(never)]
    pub(super) fn shared_use(&mut self) -> Parsed<Value> {
        let start = self.mark();
        let [_, name] = [(); 2].map(|()| self.advance());
        self.shared.get(name).cloned().ok_or_else(|| {
            self.recovery.miss(name);
            let help = match name.strip_prefix('w').map(|digits| u32::from_str_radix(digits, 16)) {
                Some(Ok(_)) => {
                    "`print` leaves out the data of tensors, and `opt` writes it".to_owned()
                }
                _ => format!("write `${name} := ...` where the value first occurs"),
            };
            self.error_from(start, format_args!("`${name}` is not defined")).with_help(help)
        })
    }

    fn at_quoted_scalar(&self) -> bool {
        let value = self.shared.get(self.peek_ahead(1));
        value.is_some_and(|value| value.as_scalar().is_some() || value.as_str().is_some())
    }

    /// Reads a number or a string from Rust, where a node is wanted, as if it had been typed.
    #[inline(never)]
    fn quoted_scalar(&mut self, expected: &FieldType) -> Parsed<Value> {
        let (start, value) = (self.mark(), self.shared_use()?);
        if value.is_none() && admits_none(expected) {
            return Ok(value);
        }
        let node = Source::new("", &crate::text::snippet(&value)).parse_by(|input| {
            input.quoting(&[]);
            input.value_of(expected, 0)
        });
        node.map_err(|error| self.error_from(start, error.message()))
    }

    pub(super) fn at_location(&self) -> bool {
        self.peek() == "@" && self.peek_ahead(1).starts_with(['(', '"'])
    }

    #[inline(never)]
    pub(super) fn stated_location(&mut self) -> Parsed<Stated> {
        self.expect("@")?;
        if self.eat("(") {
            let location = self.value()?;
            return self.expect(")").map(|()| Stated::Value(location));
        }
        let file = self.value()?;
        let mut after = |token: &'static str| self.expect(token).and_then(|()| self.value::<u32>());
        Ok(Stated::Span(Span::new(file, (after(":")?, after(":")?), (after("-")?, after(":")?))))
    }

    #[inline(never)]
    pub(super) fn relocate(&self, start: Mark, node: &Value, stated: Stated) -> Parsed<Value> {
        let refuse = || {
            self.error_from(
                start,
                format_args!("this {} cannot take the location", node.type_key()),
            )
        };
        let is_new = node.is_unique() || !crate::text::scopes::is_variable(node);
        with_location(node, stated).filter(|_| is_new).ok_or_else(refuse)
    }
}

enum Choice {
    Rule(&'static Rule),
    Done(Value),
    /// Something that starts with `@` and a key.
    Tagged,
    Data,
}

fn with_location(node: &Value, stated: Stated) -> Option<Value> {
    let field = LocationField::of(node)?;
    let location = match stated {
        Stated::Span(span) => field.location_for(&span)?,
        Stated::Value(location) => location,
    };
    node.with_field(field.info.name(), &location).ok()
}
