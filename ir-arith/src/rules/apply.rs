//! Matching rules against terms, and building their results.
//!
//! A `Matcher` finds every way to bind a rule's wildcards to the parts of a term. The engine uses
//! the first of them for which it can prove the rule's condition.

use smallvec::SmallVec;

use super::{Class, Pattern, Rule, takes_condition};
use crate::term::{Node, TermList};
use crate::{Effect, Effort, Engine, Family, Op, Scalar, Term, TermType, Terms};

/// Commutative operators double the ways to match, so a search gives up after this many steps.
const MATCH_STEPS: u32 = 2_000;

type Bindings = SmallVec<[Option<Term>; 6]>;
type Goals<'a> = SmallVec<[(&'a Pattern, Term); 8]>;

struct Matcher<'a> {
    rule: &'a Rule,
    terms: &'a Terms,
    steps: u32,
    found: Vec<Bindings>,
}

impl<'a> Matcher<'a> {
    fn solve(&mut self, mut goals: Goals<'a>, mut bindings: Bindings) {
        while let Some((pattern, term)) = goals.pop() {
            let Node { op, dtype, args, .. } = *self.terms.node(term);
            self.steps += 1;
            let matches = self.steps <= MATCH_STEPS
                && match pattern {
                    Pattern::Wildcard(index) => {
                        let wildcard = &self.rule.wildcards[*index];
                        let class =
                            if wildcard.is_condition { Class::Bool } else { self.rule.class };
                        class.admits(dtype)
                            && (!wildcard.literal || matches!(op, Op::Int | Op::Float))
                            && *bindings[*index].get_or_insert(term) == term
                    }
                    Pattern::Number(number) => self
                        .terms
                        .as_scalar(term)
                        .is_some_and(|value| value.is_identical(number_in(dtype, *number))),
                    Pattern::Truth(truth) => {
                        dtype == TermType::BOOL && self.terms.as_int(term) == Some((*truth).into())
                    }
                    Pattern::Apply(wanted, parts) if *wanted == op => {
                        let swapped = [args[1], args[0]];
                        if op.is_commutative()
                            && args[0] != args[1]
                            && self.may_fit(parts, &swapped)
                        {
                            let mut goals = Goals::from_slice(&goals);
                            parts.iter().zip(swapped).for_each(|goal| goals.push(goal));
                            self.solve(goals, Bindings::from_slice(&bindings));
                        }
                        parts.iter().zip(args).for_each(|goal| goals.push(goal));
                        self.may_fit(parts, &args)
                    }
                    Pattern::Apply(..) => false,
                };
            if !matches {
                return;
            }
        }
        self.found.push(bindings);
    }

    fn may_fit(&self, parts: &[Pattern], args: &[Term]) -> bool {
        parts.iter().zip(args).all(|(part, arg)| part.admits(self.terms.op(*arg)))
    }
}

fn number_in(dtype: TermType, number: i64) -> Scalar {
    if dtype.kind() == Family::Float {
        Scalar::Float(number as f64)
    } else {
        Scalar::Int(number.into())
    }
}

impl Pattern {
    /// The term for this pattern, where `dtype` is the type of whatever is not a truth value.
    pub(super) fn instantiate(
        &self,
        terms: &mut Terms,
        is_condition: bool,
        dtype: TermType,
        bindings: &[Option<Term>],
    ) -> Option<Term> {
        let (op, parts) = match self {
            Pattern::Wildcard(index) => return bindings[*index],
            Pattern::Number(number) => return terms.scalar(dtype, number_in(dtype, *number)),
            Pattern::Truth(truth) => return Some(terms.bool(*truth)),
            Pattern::Apply(op, parts) => (*op, parts),
        };
        let mut args = TermList::new();
        for (position, part) in parts.iter().enumerate() {
            args.push(part.instantiate(
                terms,
                takes_condition(op, position, is_condition),
                dtype,
                bindings,
            )?);
        }
        let result = if op.is_comparison() { TermType::BOOL } else { terms.dtype(*args.last()?) };
        let term = terms.apply(op, result, &args)?;
        Some(terms.fold(term).unwrap_or(term))
    }

    /// Whether a term with this operator at its root could match.
    #[inline]
    fn admits(&self, root: Op) -> bool {
        match self {
            Pattern::Wildcard(_) => true,
            Pattern::Apply(op, _) => root == *op,
            _ => matches!(root, Op::Int | Op::Float),
        }
    }

    /// A cheap necessary condition for a match: the operators of the top two levels.
    #[inline]
    fn may_match(&self, terms: &Terms, node: &Node) -> bool {
        let Pattern::Apply(op, parts) = self else { return false };
        let occurs =
            |part: &Pattern| node.args[..parts.len()].iter().any(|&arg| part.admits(terms.op(arg)));
        *op == node.op && parts.iter().all(occurs)
    }
}

impl Engine {
    /// The replacement for `term`, if it matches `rule` at the root and the condition is proved.
    pub fn apply_rule(&mut self, rule: &Rule, term: Term) -> Option<Term> {
        self.start_query(Effort::Thorough);
        self.try_rule(rule, term, u32::MAX)
    }

    #[inline]
    fn try_rule(&mut self, rule: &Rule, term: Term, size_limit: u32) -> Option<Term> {
        let node = self.terms.node(term);
        let may_match = node.effect != Effect::Writes && rule.pattern.may_match(&self.terms, node);
        may_match.then(|| self.match_rule(rule, term, size_limit))?
    }

    #[inline(never)]
    fn match_rule(&mut self, rule: &Rule, term: Term, size_limit: u32) -> Option<Term> {
        let mut matcher = Matcher { rule, terms: &self.terms, steps: 0, found: Vec::new() };
        matcher.solve(
            Goals::from_slice(&[(&rule.pattern, term)]),
            Bindings::from_elem(None, rule.wildcards.len()),
        );
        // The match with the operands in their written order is found last, and is tried first.
        let found = matcher.found;
        found.iter().rev().find_map(|bindings| self.replacement(rule, term, bindings, size_limit))
    }

    fn replacement(
        &mut self,
        rule: &Rule,
        term: Term,
        bindings: &Bindings,
        size_limit: u32,
    ) -> Option<Term> {
        let typed = bindings.iter().zip(&rule.wildcards).find(|pair| !pair.1.is_condition);
        let dtype = self.terms.dtype(typed.and_then(|pair| *pair.0).unwrap_or(term));
        let result = rule.replacement.instantiate(&mut self.terms, false, dtype, bindings)?;
        if self.terms.dtype(result) != self.terms.dtype(term)
            || self.terms.size(result) > size_limit
        {
            return None;
        }
        let Some(condition) = &rule.condition else { return Some(result) };
        let condition = condition.instantiate(&mut self.terms, true, dtype, bindings)?;
        let condition = self.canonical(condition);
        (self.terms.as_int(condition) == Some(1)).then_some(result)
    }

    /// The result of the first rule that makes `term` smaller.
    pub(crate) fn rewrite(&mut self, term: Term) -> Option<Term> {
        let Node { op, size, .. } = *self.terms.node(term);
        let mut candidates = Rule::builtin_for(op).iter();
        candidates.find_map(|rule| self.try_rule(rule, term, size - 1)).or_else(|| {
            let rules = self.user_rules.clone()?;
            rules.iter().find_map(|rule| self.try_rule(rule, term, size - 1))
        })
    }

    /// Rewrites a canonical term to a smaller canonical term. A rule that the canonical form
    /// undoes would go round in circles, which the limits on fuel and nesting cut short.
    pub(crate) fn apply_rules(&mut self, term: Term) -> Term {
        if self.terms.node(term).depth == 1 || self.open_rewrites >= 4 {
            return term;
        }
        self.open_rewrites += 1;
        let rewritten =
            self.rewrite(term).filter(|_| self.spend(200)).map(|result| self.canonical(result));
        self.open_rewrites -= 1;
        rewritten.filter(|&result| self.terms.size(result) < self.terms.size(term)).unwrap_or(term)
    }
}
