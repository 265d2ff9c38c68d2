//! Which tokens can come next in a form. The parser decides by this, and the printer asks the same
//! questions about its own text to be sure that the parser will decide as intended.

use std::ops::Range;

use super::{Form, Shape, Slot, Step};
use crate::FieldType;
use crate::text::Trigger;
use crate::text::grammar::{Grammar, admits_none, family_of, string_field, unwrapped};
use crate::text::lex::{self, Ahead, Kind};

/// The tokens and fields with which some steps can start.
pub(super) struct Firsts<'f> {
    steps: Vec<&'f Step>,
    pub(super) may_be_nothing: bool,
}

impl Form {
    pub(super) fn firsts(&self, range: Range<usize>) -> Firsts<'_> {
        let (mut steps, mut at) = (Vec::new(), range.start);
        while at < range.end {
            let step = &self.steps[at];
            at += 1;
            match step {
                Step::Space(_) | Step::Newline => {}
                Step::Group(inside) => {
                    steps.extend(self.firsts(inside.clone()).steps);
                    at = inside.end;
                }
                Step::Field(slot) if slot.shape == Shape::Commas => steps.push(step),
                Step::Token(_) | Step::Field(_) => {
                    steps.push(step);
                    return Firsts { steps, may_be_nothing: false };
                }
            }
        }
        Firsts { steps, may_be_nothing: true }
    }

    pub(super) fn find_triggers(&self) -> Result<Vec<Trigger>, String> {
        let is_operator = self.is_operator();
        let firsts = self.firsts(usize::from(is_operator)..self.steps.len());
        if firsts.may_be_nothing && is_operator {
            return Err("needs a token or a second field after its left operand".to_owned());
        }
        let (mut triggers, precedence) = (Vec::new(), self.precedence.unwrap_or(0));
        for step in firsts.steps {
            let starts = match step {
                Step::Token(token) => vec![Trigger::Starts(token)],
                Step::Field(slot) if is_operator || !self.starts_again(slot) => slot.triggers(),
                _ => return Err("can start with a value of its own family".to_owned()),
            };
            triggers.extend(starts.into_iter().map(|start| match start {
                Trigger::Starts(token) if is_operator => Trigger::Infix(token, precedence),
                _ if is_operator => Trigger::Adjacent(precedence),
                start => start,
            }));
        }
        triggers.extend(self.steps.iter().filter_map(|step| match step {
            Step::Token(token) if lex::is_identifier(token) => Some(Trigger::Keyword(token)),
            _ => None,
        }));
        let is_first = |at: &usize| !triggers[..*at].contains(&triggers[*at]);
        Ok((0..triggers.len()).filter(is_first).map(|at| triggers[at]).collect())
    }

    /// Whether a form that starts with `slot` would be entered again before anything is read.
    fn starts_again(&self, slot: &Slot) -> bool {
        slot.shape != Shape::Lines && !slot.declares && slot.family() == Some(self.family())
    }

    /// Whether the parser reads the group that has these steps.
    pub(in crate::text) fn opens(&self, group: Range<usize>, next: Ahead<'_>) -> bool {
        !next.starts_line
            && self.firsts(group).steps.iter().any(|step| match step {
                Step::Token(token) => *token == next.token,
                Step::Field(slot) if slot.shape == Shape::Lines => next.token == "{",
                Step::Field(slot) => slot.may_start(next),
                _ => false,
            })
    }

    /// The bracket that ends the list at this step, if one does.
    pub(in crate::text) fn closer_after(&self, at: usize) -> Option<&'static str> {
        match self.steps[at + 1..].iter().find(|step| !matches!(step, Step::Space(_)))? {
            Step::Token(token @ (")" | "]" | "}")) => Some(token),
            _ => None,
        }
    }

    /// The least precedence of the operators in the value at this step. It is high enough that the
    /// value leaves alone what follows it in the form.
    pub(in crate::text) fn least(&self, at: usize, slot: &Slot) -> u8 {
        *slot.least.get_or_init(|| {
            let own = self.precedence.unwrap_or(0);
            let tighter_if = |is_tighter: bool| own.saturating_add(is_tighter.into());
            let family = match (slot.shape, slot.family()) {
                // At 0 an operand with a location or a `$1 :=` would get no parentheses.
                (Shape::LeftOperand, _) => return tighter_if(self.template.right).max(1),
                (Shape::Lines, _) | (_, None) => return 0,
                (_, Some(family)) => family,
            };
            let (grammar, next) = (Grammar::get(), self.firsts(at + 1..self.steps.len()));
            let after = |token: &str| {
                let (kind, token) = lex::first_token(token)?;
                grammar.operator(Ahead { kind, token, starts_line: false }, family)
            };
            let rivals = next.steps.iter().flat_map(|step| match step {
                Step::Token(token) => after(token),
                Step::Field(slot) if slot.shape == Shape::Lines => after("{"),
                _ => grammar.adjacent(family),
            });
            let rivals = rivals.chain(after(",").filter(|_| slot.shape == Shape::Commas));
            let is_operand = next.may_be_nothing
                && self.template.precedence.is_some()
                && family == self.family();
            let as_operand = if is_operand { tighter_if(!self.template.right) } else { 0 };
            rivals.map(|rule| rule.precedence.saturating_add(1)).fold(as_operand, u8::max)
        })
    }
}

impl Slot {
    fn triggers(&self) -> Vec<Trigger> {
        match unwrapped(&self.ty) {
            _ if self.shape == Shape::Lines => vec![Trigger::Starts("{")],
            array if array.is_sequence() => vec![Trigger::Starts("[")],
            _ if self.declares => vec![Trigger::Other],
            _ if let Some(variable) = self.variable_type() => {
                vec![Trigger::Variable(family_of(variable))]
            }
            FieldType::Map(..) => vec![Trigger::Starts("{")],
            FieldType::Int | FieldType::BigInt | FieldType::Float | FieldType::Float32 => {
                vec![Trigger::Number]
            }
            FieldType::Bool => vec![Trigger::Starts("true"), Trigger::Starts("false")],
            FieldType::Enum(_, all) => all.iter().map(|(name, _)| Trigger::Starts(name)).collect(),
            FieldType::DType => vec![Trigger::DType],
            FieldType::Str => vec![Trigger::String],
            _ => vec![Trigger::Other],
        }
    }

    /// Whether a value or an item of this field can start with the token.
    pub(in crate::text) fn may_start(&self, Ahead { kind, token, .. }: Ahead<'_>) -> bool {
        let grammar = Grammar::get();
        let is_name = kind == Kind::Name && !grammar.is_keyword(token);
        let is_number = kind == Kind::Number || matches!(token, "-" | "inf" | "nan");
        let starts_any = || is_name || token == "@" || grammar.starts_any(kind, token);
        match unwrapped(&self.ty) {
            _ if token == "$" || token == "..." && self.shape == Shape::Commas => true,
            _ if token == "none" && admits_none(&self.ty) => true,
            FieldType::Node(_) if self.declares => is_name || matches!(token, "&" | "@"),
            FieldType::Node(node_type) => {
                let family = Some(family_of(node_type));
                is_name
                    || matches!(token, "(" | "@")
                    || kind == Kind::String && string_field(node_type).is_some()
                    || grammar.start(kind, token, family).is_some()
                    || grammar.class(Trigger::Other, family).is_some() && starts_any()
            }
            FieldType::Int | FieldType::BigInt | FieldType::Float | FieldType::Float32 => is_number,
            FieldType::Bool => matches!(token, "true" | "false"),
            FieldType::Enum(_, variants) => variants.iter().any(|(name, _)| *name == token),
            FieldType::DType => kind == Kind::Name && token.parse::<crate::DType>().is_ok(),
            FieldType::Str => is_name || kind == Kind::String,
            array if array.is_sequence() => token == "[",
            FieldType::Map(..) => token == "{",
            _ => {
                let is_plain = matches!(token, "none" | "true" | "false" | "(" | "[" | "{");
                is_plain || is_number || kind == Kind::String || starts_any()
            }
        }
    }
}
