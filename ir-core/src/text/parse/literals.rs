//! Reading the values that are not nodes.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::{Parsed, Parser};
use crate::text::Diagnostic;
use crate::text::grammar::unwrapped;
use crate::text::lex::{self, Kind};
use crate::value::MapBody;
use crate::{Array, BigInt, DType, FieldType, Value};

fn number_of(sign: &str, digits: &str) -> Option<Value> {
    if let Ok(whole) = digits.parse::<i64>() {
        return Some(Value::from(if sign.is_empty() { whole } else { -whole }));
    }
    let digits = digits.replace('_', "");
    let digits = match digits.strip_prefix("0x") {
        Some(hex) => format!("{sign}{}", u128::from_str_radix(hex, 16).ok()?),
        None => format!("{sign}{digits}"),
    };
    if digits.contains(['.', 'e', 'E']) {
        digits.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from)
    } else {
        digits.parse::<BigInt>().ok().map(Value::from)
    }
}

impl<'a> Parser<'a> {
    /// Reads an integer or a float, with any minus sign, and gives it with its suffix: `-4i64` is
    /// -4 and "i64". `inf` and `nan` are floats.
    pub fn number(&mut self) -> Result<(Value, &'a str), Diagnostic> {
        let start = self.mark();
        let sign = if self.peek() == "-" { self.advance() } else { "" };
        let special = match self.peek() {
            "inf" if sign.is_empty() => f64::INFINITY,
            "inf" => f64::NEG_INFINITY,
            "nan" => f64::NAN,
            _ if self.kind() == Kind::Number => {
                let (digits, suffix) = lex::split_number(self.advance());
                let number = number_of(sign, digits)
                    .ok_or_else(|| self.error_from(start, "the number is too large"))?;
                return Ok((number, suffix));
            }
            _ => return Err(self.expected("a number")),
        };
        self.advance();
        Ok((special.into(), ""))
    }

    /// Reads a string or name token, for what it stands for.
    pub(super) fn text(&mut self) -> Parsed<Cow<'a, str>> {
        let start = self.cursor.next.bytes().start;
        lex::unquote(self.advance()).map_err(|offset| {
            Diagnostic::new("unknown escape")
                .at(self.source, start + offset..start + offset + 1, "")
                .with_help(r#"the escapes are \\, \", \`, \n, \r, \t, \0 and \u{1F600}"#)
        })
    }

    /// Reads a string, a number, `none`, `true` or `false`.
    #[inline(never)]
    pub(super) fn literal(&mut self) -> Parsed<Value> {
        let start = self.mark();
        let value = match self.peek() {
            "none" => Value::none(),
            word @ ("true" | "false") => (word == "true").into(),
            _ if self.kind() == Kind::String => return Ok((*self.text()?).into()),
            _ => {
                return match self.number()? {
                    (number, "") => Ok(number),
                    (_, suffix) => Err(self.error_from(
                        start,
                        format_args!("this number cannot have the suffix `{suffix}`"),
                    )),
                };
            }
        };
        self.advance();
        Ok(value)
    }

    /// Reads what is no node, as a type without views or options around it asks.
    pub(super) fn data(&mut self, expected: &FieldType) -> Parsed<Value> {
        match (expected, self.peek()) {
            _ if expected.is_sequence() => {
                self.array(expected, |this, item| this.value_of(item, 0))
            }
            (FieldType::Map(key, item), _) => self.map(key, item),
            (FieldType::Any, "[") => self.array(expected, |this, item| this.value_of(item, 0)),
            (FieldType::Any, "{") => self.map(expected, expected),
            _ => self.scalar(expected),
        }
    }

    /// Reads an array of the type `expected`. `read` is given the type of each item.
    pub(super) fn array(
        &mut self,
        expected: &FieldType,
        read: fn(&mut Self, &FieldType) -> Parsed<Value>,
    ) -> Parsed<Value> {
        self.expect("[")?;
        let (any, mut items) = ((*expected == FieldType::Any).then_some(expected), Vec::new());
        self.list("]", |this| {
            let surplus = || this.error(format_args!("{expected} has no room for this item"));
            let item = expected.item(items.len()).or(any).ok_or_else(surplus)?;
            match this.spread(item)? {
                Some(list) => items.extend_from_slice(list.as_items().unwrap_or_default()),
                None => items.push(read(this, item)?),
            }
            Ok(())
        })?;
        Ok(Array::from(items).into())
    }

    /// Reads a number as the `f32` that is nearest to it.
    fn float32(&mut self) -> Parsed<Value> {
        let (start, is_negative) = (self.mark(), self.peek() == "-");
        let digits = self.peek_ahead(usize::from(is_negative)).replace('_', "");
        let wide = self.literal()?;
        // Going through `f64` would round twice, so it serves only for hexadecimal digits.
        let narrow = match digits.parse::<f32>() {
            Ok(size) if is_negative => -size,
            Ok(size) => size,
            Err(_) => format!("{wide:?}").parse().unwrap_or(f32::INFINITY),
        };
        if narrow.is_infinite() && digits != "inf" {
            return Err(self.error_from(start, "the number is too large for `f32`"));
        }
        Ok(f64::from(narrow).into())
    }

    fn map(&mut self, key_type: &FieldType, item: &FieldType) -> Parsed<Value> {
        self.expect("{")?;
        let mut keys = FxHashSet::default();
        let entries = self.list("}", |this| {
            let start = this.mark();
            let key = if this.kind() == Kind::Name && *unwrapped(key_type) == FieldType::Str {
                this.word()?.into()
            } else {
                this.value_of(key_type, 0)?
            };
            if !keys.insert(key.clone()) {
                return Err(this.error_from(start, "the map already has this key"));
            }
            this.expect(":")?;
            Ok((key, this.value_of(item, 0)?))
        })?;
        Ok(MapBody::collect(entries).into_value())
    }

    #[inline(never)]
    fn scalar(&mut self, expected: &FieldType) -> Parsed<Value> {
        let token = self.peek();
        match expected {
            FieldType::Enum(_, variants) => {
                match variants.iter().find(|(name, _)| self.eat(name)) {
                    Some((_, number)) => Ok((*number).into()),
                    None => Err(self.expected("")),
                }
            }
            FieldType::DType => {
                match token.parse::<DType>().ok().filter(|_| self.kind() == Kind::Name) {
                    Some(dtype) => self.word().map(|_| dtype.into()),
                    None => {
                        Err(self.suggest(self.expected("a dtype"), super::variables::COMMON_DTYPES))
                    }
                }
            }
            FieldType::Str if self.kind() != Kind::String => Err(self.expected("a string")),
            FieldType::Bool if !matches!(token, "true" | "false") => {
                Err(self.suggest(self.expected("`true` or `false`"), ["true", "false"]))
            }
            FieldType::Int | FieldType::BigInt | FieldType::Float | FieldType::Float32
                if token != "-"
                    && !matches!(token, "inf" | "nan")
                    && self.kind() != Kind::Number =>
            {
                Err(self.expected("a number"))
            }
            FieldType::Float32 => self.float32(),
            _ => self.literal(),
        }
    }
}
