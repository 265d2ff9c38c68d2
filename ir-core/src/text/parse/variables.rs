//! Declaring variables, and finding them by name.

use std::marker::PhantomData;

use super::tokens::Cursor;
use super::values::{Stated, noun};
use super::{Mark, Parsed, Parser};
use crate::node::fit;
use crate::text::Diagnostic;
use crate::text::diagnostic::shortened;
use crate::text::grammar::{Family, LITERALS, family_of, unwrapped};
use crate::text::lex::{self, Kind};
use crate::text::scopes::{annotations, has_variables, is_variable, variable_type};
use crate::{EqualityKind, Field, FieldType, NodeType, Value};

pub(super) const COMMON_DTYPES: [&str; 14] = [
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16",
    "float32", "float64", "bfloat16", "void",
];

/// A variable that was read by [`Parser::declare`], and that [`Parser::bind`] is to make.
#[must_use]
pub struct Binder<F>(Declared, PhantomData<fn() -> F>);

pub(super) enum Declared {
    /// `&x`: a variable that exists is defined again.
    Again(Mark, Value),
    /// A variable that was hoisted, with the position of the entry that it gets at its own place.
    Hoisted(Mark, Value, usize),
    New(Box<New>),
}

impl Declared {
    pub(super) fn name(&self) -> Mark {
        match self {
            Declared::Again(name, _) | Declared::Hoisted(name, ..) => *name,
            Declared::New(new) => new.name,
        }
    }
}

pub(super) struct New {
    name: Mark,
    position: usize,
    node_type: &'static NodeType,
    /// None if the text gives nothing but the name.
    fields: Option<Vec<(&'static str, Value)>>,
    location: Option<Stated>,
}

impl<'a> Parser<'a> {
    /// Runs `read`. The variables that it declares go out of scope after it.
    pub fn scoped<T>(
        &mut self,
        read: impl FnOnce(&mut Parser<'a>) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let start = self.scopes.entries.len();
        let result = read(self);
        self.scopes.truncate(start);
        result
    }

    /// Reads a new variable, as `x: T`, and brings it into scope.
    ///
    /// The name goes in the variable's field `name`, `name_hint` or an ignored string, and `T` in
    /// its one other field, a location aside. A variable without such a field is just `x`.
    pub fn define<F: Field>(&mut self) -> Result<F, Diagnostic> {
        let binder = self.declare()?;
        self.bind(binder, None)
    }

    /// Reads a new variable, with or without its `: T`. It is not in scope until
    /// [`bind`](Parser::bind), so what comes in between cannot use it.
    pub fn declare<F: Field>(&mut self) -> Result<Binder<F>, Diagnostic> {
        Ok(Binder(self.declaration(variable_type(&F::field_type()))?, PhantomData))
    }

    /// Makes a declared variable and brings it into scope. Without a `: T` it gets `inferred`.
    pub fn bind<F: Field>(
        &mut self,
        binder: Binder<F>,
        inferred: Option<Value>,
    ) -> Result<F, Diagnostic> {
        let name = binder.0.name();
        let variable = self.make(binder.0, inferred)?;
        fit(variable).map_err(|error| self.at_token(name, |this| this.placed(name, error)))
    }

    /// Defines the name that comes next as a global variable, unless it is in scope.
    pub(super) fn define_global(&mut self, node_type: &'static NodeType) -> Parsed<()> {
        if self.kind() == Kind::Name && self.scopes.find(self.peek()).is_none() {
            let new = self.new_variable(node_type, None);
            self.make(Declared::New(Box::new(New { fields: Some(Vec::new()), ..new })), None)?;
        }
        Ok(())
    }

    /// The error that nothing starts with the next token. If that is a name, the error suggests the
    /// nearest variable, keyword or one of `words`.
    #[cold]
    pub fn unknown(&self, words: &[&str]) -> Diagnostic {
        let token = self.peek();
        let sought: &[Option<Family>] =
            if self.sought.0 == self.mark() { &self.sought.1 } else { &[] };
        let wanted = noun(sought.first().copied().flatten());
        if self.kind() != Kind::Name
            || self.grammar.is_keyword(token)
            || self.scopes.find(token).is_some()
        {
            let error = self.expected(&wanted);
            let found = match token {
                "@" => NodeType::lookup(self.peek_ahead(1)),
                _ => self.scopes.find(token).map(Value::node_type),
            };
            return match (found, &*self.grammar.families_of(token)) {
                (Some(found), _) => {
                    error.with_note(format_args!("this is {}", noun(Some(family_of(found)))))
                }
                (_, [family, _, ..]) if sought == [None] => error.with_help(format_args!(
                    "several kinds of node start so; put a label such as `@{}:` first",
                    family.key()
                )),
                (_, [family]) => {
                    error.with_note(format_args!("`{token}` starts {}", noun(Some(family))))
                }
                _ => error,
            };
        }
        let message = format!("unknown name `{}`", shortened(token, 40));
        let here = self.bytes_from(self.mark());
        if let Some(declared) = self.declared.get(token) {
            let error = Diagnostic::new(message).at(self.source, here, "not in scope here");
            let reason = if self.scopes.position(token).is_some() {
                "to be used ahead, it needs a `: T` that mentions only earlier names"
            } else {
                "its definition does not reach that far"
            };
            return error.at(self.source, *declared..declared + token.len(), reason);
        }
        let variables =
            self.scopes.entries.iter().filter(|entry| entry.is_visible).map(|entry| &*entry.key);
        let keywords = sought.iter().flat_map(|family| self.grammar.starts_of(*family));
        let known =
            variables.chain(keywords.chain(LITERALS).chain(COMMON_DTYPES).map(|word| word as &str));
        let error = Diagnostic::new(message).at(self.source, here, &format!("expected {wanted}"));
        let variable = self.grammar.variable_type.map(family_of);
        let may_be_variable = variable.is_some()
            && self.peek_ahead(1) != "("
            && matches!(sought, [first] if first.is_none() || *first == variable);
        match self.near(known.chain(words.iter().copied())) {
            Some(near) => self.suggest(error, [near]),
            None if may_be_variable => error.with_help(format_args!(
                "to use it as a free variable, start the file with `var {}: ...`",
                shortened(token, 40)
            )),
            None => error,
        }
    }

    /// The variable that the next token names.
    pub(super) fn variable(&mut self) -> Option<Value> {
        let token = Some(self.peek()).filter(|_| self.kind() == Kind::Name)?;
        self.scopes.find(token).cloned().or_else(|| {
            self.recovery.miss(token);
            let may_be_free = !self.grammar.is_keyword(token) && self.peek_ahead(1) != "(";
            may_be_free.then(|| (self.free)(&lex::unquote(token).ok()?))?
        })
    }

    pub(super) fn use_variable(&mut self) -> Parsed<Value> {
        let variable = self.variable().ok_or_else(|| self.unknown(&[]))?;
        self.advance();
        Ok(variable)
    }

    fn new_variable(&mut self, node_type: &'static NodeType, location: Option<Stated>) -> New {
        let name = self.mark();
        let key = self.advance();
        self.declared.insert(key, name.offset as usize);
        New { name, position: self.scopes.push(key, None), node_type, fields: None, location }
    }

    pub(super) fn declaration(&mut self, expected: Option<&'static NodeType>) -> Parsed<Declared> {
        if self.peek() == "&" {
            self.advance();
            return Ok(Declared::Again(self.mark(), self.use_variable()?));
        }
        if self.peek() == "$" && self.peek_ahead(2) != ":=" {
            let (start, variable) = (self.mark(), self.shared_use()?);
            if !is_variable(&variable) {
                let message = format!("expected a variable, found {}", variable.type_key());
                return Err(self.error_from(start, message));
            }
            return Ok(Declared::Again(start, variable));
        }
        if let Some(Some(ahead)) = self.hoists.ahead.get(&self.mark().offset) {
            let key = Cursor::at(ahead.name, self.source.text()).spelled;
            self.cursor = ahead.end;
            self.tried.clear();
            let position = self.scopes.push(key, None);
            return Ok(Declared::Hoisted(ahead.name, ahead.variable.clone(), position));
        }
        let location = self.at_location().then(|| self.stated_location()).transpose()?;
        if self.kind() != Kind::Name {
            return Err(self.expected("a name for a variable"));
        }
        let mut new = self.new_variable(NodeType::of::<crate::Object>(), location);
        if self.peek() == "as" && self.peek_ahead(1) == "@" {
            self.advance();
            let key = self.mark();
            new.node_type = self.type_key()?;
            if new.node_type.equality() != EqualityKind::Var {
                return Err(self.error_from(
                    key,
                    format_args!("{} is no type of variable", new.node_type.key()),
                ));
            }
            new.fields = Some(self.fields(new.node_type)?);
            return Ok(Declared::New(Box::new(new)));
        }
        new.node_type =
            expected.ok_or_else(|| self.expected("`as` and the variable in the generic form"))?;
        if let [field] = *annotations(new.node_type)
            && self.eat(":")
        {
            new.fields = Some(vec![(field.name(), self.value_of(&field.field_type(), 0)?)]);
        }
        Ok(Declared::New(Box::new(new)))
    }

    /// Runs `work` as if only the token at `mark` had just been read.
    pub(super) fn at_token<T>(&mut self, mark: Mark, work: impl FnOnce(&mut Self) -> T) -> T {
        let cursor = self.cursor;
        self.cursor = Cursor::at(mark, self.source.text());
        self.cursor.advance(self.source.text());
        let tried = std::mem::take(&mut self.tried);
        let result = work(self);
        (self.cursor, self.tried) = (cursor, tried);
        result
    }

    #[inline(never)]
    pub(super) fn make(&mut self, declared: Declared, inferred: Option<Value>) -> Parsed<Value> {
        let New { name, position, node_type, fields, location } = match declared {
            Declared::Again(_, variable) => return Ok(variable),
            Declared::Hoisted(_, variable, position) => return Ok(self.fill(position, variable)),
            Declared::New(new) => *new,
        };
        let variable = self.at_token(name, |this| {
            this.cursor = Cursor::at(name, this.source.text());
            let text = this.text()?;
            let mut fields = match (fields, &*annotations(node_type), inferred) {
                (Some(fields), ..) => fields,
                (None, [field], Some(inferred)) => vec![(field.name(), inferred)],
                (None, [_], None) => {
                    let missing =
                        this.error_from(name, format_args!("`{text}` needs an annotation"));
                    return Err(missing.with_help(format_args!("write `{text}: ...`")));
                }
                (None, ..) => Vec::new(),
            };
            fields.extend(node_type.name_field().map(|field| (field.name(), (*text).into())));
            let variable = this.finish(name, node_type.construct(fields).map_err(Into::into))?;
            location.map_or_else(
                || Ok(variable.clone()),
                |stated| this.relocate(name, &variable, stated),
            )
        })?;
        Ok(self.fill(position, variable))
    }

    /// Brings `variable` into scope, in the entry that was made for it.
    fn fill(&mut self, position: usize, variable: Value) -> Value {
        if let Some(entry) =
            self.scopes.entries.get_mut(position).filter(|entry| entry.variable.is_none())
        {
            (entry.variable, entry.is_visible) = (Some(variable.clone()), true);
        }
        variable
    }

    /// Reads a field of the generic form that holds only variables, and defines them.
    pub(super) fn definitions(&mut self, expected: &FieldType) -> Parsed<Value> {
        match unwrapped(expected) {
            _ if !has_variables(expected) => self.value_of(expected, 0),
            _ if self.peek() == "none" => self.literal(),
            array if array.is_sequence() && self.peek() == "$" => self.shared_use(),
            array if array.is_sequence() => self.array(array, Self::definitions),
            _ => {
                let declared = self.declaration(variable_type(expected))?;
                self.make(declared, None)
            }
        }
    }

    /// Reads what follows `var`.
    pub(super) fn outer_variables(&mut self) -> Parsed<()> {
        loop {
            let declared = self.declaration(self.grammar.variable_type)?;
            self.make(declared, None)?;
            if !self.eat(",") {
                return Ok(());
            }
        }
    }
}
