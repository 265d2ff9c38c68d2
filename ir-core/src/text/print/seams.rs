//! Makes sure that what templates write is read as it was meant.
//!
//! Whether a template's text is ambiguous depends on what lands next to it: in
//! `if a then if b then c else d`, the inner `if` would take the `else`. So wherever the parser will
//! have to decide something, the printer notes a *seam*: the offset, and the decision that it
//! assumes. Once the text is complete, each seam is tested against the token that follows it. A node
//! with a failed seam gets a [`Remedy`], and the printer runs again.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::text::grammar::{Family, Grammar, Rule, family_of};
use crate::text::lex::{Ahead, Kind};
use crate::text::template::Step;
use crate::{NodeType, Value};

/// After this many runs that needed remedies no template is used, so that printing ends.
const MOST_RUNS: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Assumption {
    /// The next token triggers the node's form.
    Start,
    /// The next token is taken for the node's operator.
    Operator,
    /// The next token is no operator that the value before it would take.
    End { family: Family, least: u8 },
    /// The group at this step is read only if it is written.
    Group { at: usize, is_written: bool },
    /// An item of the list at this step is read only if one is written.
    Item { at: usize, is_written: bool },
    /// The next token is not this one.
    Not(&'static str),
    /// No `as @` follows a variable's name.
    NoGenericForm,
    /// No token reaches across the seam.
    Apart,
}

/// A place counts the tokens and values that the node has written before it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Remedy {
    Space(usize),
    EncloseValue(usize),
    /// Parentheses around the node.
    Enclose,
    Generic,
}

struct Seam {
    offset: usize,
    node: usize,
    place: usize,
    assumption: Assumption,
}

#[derive(Default)]
pub(super) struct Seams {
    seams: Vec<Seam>,
    /// The nodes that templates wrote in this run, with the offsets of their ends.
    nodes: Vec<(Value, usize)>,
    /// The offset of the latest node that starts with a value.
    start: Option<usize>,
    /// The families of the variables at such offsets.
    variables: FxHashMap<usize, Family>,
    /// By address, with a handle that keeps the address the node's. It is kept from run to run.
    remedies: FxHashMap<(usize, Remedy), Value>,
    failed_runs: usize,
}

impl Seams {
    pub(super) fn restart(&mut self) {
        self.seams.clear();
        self.nodes.clear();
        self.variables.clear();
        self.start = None;
    }

    pub(super) fn has(&self, node: &Value, remedy: Remedy) -> bool {
        self.failed_runs > 0 && self.remedies.contains_key(&(node.address(), remedy))
            || self.failed_runs >= MOST_RUNS && remedy == Remedy::Generic
    }

    /// Gives the number by which the seams of `node` name it.
    pub(super) fn begin(&mut self, node: &Value) -> usize {
        self.nodes.push((node.clone(), 0));
        self.nodes.len() - 1
    }

    pub(super) fn end(&mut self, node: usize, offset: usize) {
        self.nodes[node].1 = offset;
    }

    pub(super) fn push(
        &mut self,
        offset: usize,
        node: usize,
        place: usize,
        assumption: Assumption,
    ) {
        self.seams.push(Seam { offset, node, place, assumption });
    }

    pub(super) fn push_start(&mut self, offset: usize, node: usize) {
        self.start = Some(offset);
        self.push(offset, node, 0, Assumption::Start);
    }

    /// Notes that the parser will know the name at `offset` as a variable.
    #[inline]
    pub(super) fn mention(&mut self, offset: usize, variable: &Value) {
        if self.start == Some(offset) {
            self.variables.insert(offset, family_of(variable.node_type()));
        }
    }

    /// Tests the seams of `text`, and tells whether it has to be written again.
    pub(super) fn mend(&mut self, text: &str) -> bool {
        let is_about_tokens = |seam: &Seam| matches!(seam.assumption, Assumption::Apart);
        let ends =
            if self.seams.iter().any(is_about_tokens) { token_ends(text) } else { Vec::new() };
        let (mut failed, mut remedies) = (FxHashSet::default(), Vec::new());
        // Of the nodes that end at one offset, the outermost comes last. Mending it mends the others.
        for seam in self.seams.iter().rev() {
            if !self.holds(seam, text, &ends) && failed.insert(seam.offset) {
                let node = &self.nodes[seam.node].0;
                remedies.push(((node.address(), self.remedy(seam)), node.clone()));
            }
        }
        self.remedies.extend(remedies);
        self.failed_runs += usize::from(!failed.is_empty());
        !failed.is_empty()
    }

    fn remedy(&self, seam: &Seam) -> Remedy {
        let (node, end) = &self.nodes[seam.node];
        let gentle = match seam.assumption {
            Assumption::Apart => Remedy::Space(seam.place),
            _ if seam.place == 0 => Remedy::Generic,
            _ if seam.offset == *end => Remedy::Enclose,
            _ => Remedy::EncloseValue(seam.place),
        };
        if self.has(node, gentle) { Remedy::Generic } else { gentle }
    }

    fn holds(&self, seam: &Seam, text: &str, token_ends: &[usize]) -> bool {
        let (grammar, (node, end)) = (Grammar::get(), &self.nodes[seam.node]);
        let Some(form) = grammar.form(node.node_type()) else { return false };
        let (next, after) = Ahead::at(text, seam.offset);
        let second = || Ahead::at(text, after).0.token;
        let is_inside = after <= *end && next.kind != Kind::End;
        let is_own = |rule: Option<&Rule>| rule.is_some_and(|rule| rule.owner == node.type_key());
        let inner = next.on_same_line_if(seam.place == 0);
        match seam.assumption {
            Assumption::Start => {
                let known = match next.token {
                    "(" | "$" | "none" => return false,
                    "@" => match NodeType::lookup(second()) {
                        Some(node_type) => Some(family_of(node_type)),
                        None => return false,
                    },
                    _ if next.kind == Kind::Name => self.variables.get(&seam.offset).copied(),
                    _ => None,
                };
                let rule = grammar.first(next.kind, next.token, known, form.family());
                is_inside && known != Some(form.family()) && is_own(rule)
            }
            Assumption::Operator => is_inside && is_own(grammar.operator(next, form.family())),
            Assumption::End { family, least } => {
                grammar.operator(next, family).is_none_or(|rule| rule.precedence < least)
            }
            Assumption::Group { at, is_written } => {
                let Step::Group(inside) = &form.steps[at] else { return false };
                form.opens(inside.clone(), inner) == is_written
            }
            Assumption::Item { at, is_written } => {
                let Step::Field(slot) = &form.steps[at] else { return false };
                (slot.may_start(inner) && !inner.starts_line) == is_written
            }
            Assumption::Not(token) => next.token != token,
            Assumption::NoGenericForm => next.token != "as" || second() != "@",
            Assumption::Apart => token_ends.binary_search(&seam.offset).is_ok(),
        }
    }
}

fn token_ends(text: &str) -> Vec<usize> {
    let next = |at: &usize| Some(Ahead::at(text, *at)).filter(|(next, _)| next.kind != Kind::End);
    std::iter::successors(Some(0), |at| next(at).map(|(_, end)| end)).collect()
}
