//! Which syntax a token calls for, gathered from everything that is registered.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lex::{self, Ahead, Kind};
use super::template::Form;
use super::{Syntax, Trigger};
use crate::{Behaviors, DType, EqualityKind, FieldType, NodeType};

/// The words that are plain values.
pub(super) const LITERALS: [&str; 5] = ["none", "true", "false", "inf", "nan"];
const CORE_KEYWORDS: [&str; 3] = ["irkit", "var", "as"];

/// A topmost node type, which stands for all the types below it.
pub(super) type Family = &'static NodeType;

pub(super) struct Rule {
    pub(super) family: Family,
    pub(super) syntax: &'static dyn Syntax,
    pub(super) precedence: u8,
    pub(super) owner: &'static str,
    preference: u8,
}

#[derive(Default)]
pub(super) struct Grammar {
    starts: FxHashMap<&'static str, Vec<&'static Rule>>,
    /// By the first byte of the token, as nearly every token is looked for here.
    infixes: Vec<Vec<(&'static str, &'static Rule)>>,
    adjacent: Vec<&'static Rule>,
    classes: FxHashMap<Trigger, Vec<&'static Rule>>,
    keywords: FxHashSet<&'static str>,
    /// By type index, the forms of the types that declare a template.
    forms: Vec<Option<&'static Form>>,
    with_operators: FxHashSet<Family>,
    /// The families in which `none` starts a node.
    with_none: Vec<Family>,
    /// What `var x: T` declares.
    pub(super) variable_type: Option<&'static NodeType>,
    pub(super) conflict: Option<String>,
}

#[inline]
pub(super) fn family_of(node_type: &'static NodeType) -> Family {
    node_type.family()
}

/// The type without the views and options around it.
#[inline]
pub(super) fn unwrapped(mut field_type: &FieldType) -> &FieldType {
    while let FieldType::View(_, inner) | FieldType::Optional(inner) = field_type {
        field_type = inner;
    }
    field_type
}

pub(super) fn admits_none(field_type: &FieldType) -> bool {
    match field_type {
        FieldType::View(_, inner) => admits_none(inner),
        other => matches!(other, FieldType::Optional(_)),
    }
}

/// The field of a type that is written as a string where only that type can stand.
pub(super) fn string_field(node_type: &NodeType) -> Option<&'static str> {
    let [field] = node_type.fields() else { return None };
    let is_string =
        node_type.is_bare() && !node_type.is_open() && field.field_type() == FieldType::Str;
    is_string.then(|| field.name())
}

fn is_dtype(word: &str) -> bool {
    word.starts_with(['b', 'f', 'h', 'i', 'u', 'v'])
        && word.len() > 2
        && word.parse::<DType>().is_ok()
}

/// The one item with the highest preference.
fn preferred<T>(items: &[T], preference: impl Fn(&T) -> u8) -> Option<&T> {
    let highest = items.iter().map(&preference).max()?;
    let mut best = items.iter().filter(|item| preference(item) == highest);
    best.next().filter(|_| best.next().is_none())
}

impl Grammar {
    pub(super) fn get() -> &'static Grammar {
        static GRAMMAR: OnceLock<Grammar> = OnceLock::new();
        GRAMMAR.get_or_init(Grammar::collect)
    }

    fn collect() -> Grammar {
        let syntaxes = Behaviors::get();
        let mut this = Grammar { infixes: vec![Vec::new(); 256], ..Grammar::default() };
        this.keywords.extend(LITERALS.into_iter().chain(CORE_KEYWORDS));
        let checked = NodeType::check_all().and_then(|()| syntaxes.check());
        this.conflict = checked.err().map(|error| error.to_string());
        let mut variables = NodeType::all();
        for node_type in &variables {
            let Some(syntax) = syntaxes.of_type(node_type) else { continue };
            let inherited = node_type.parent().and_then(|parent| syntaxes.of_type(parent));
            if !inherited.is_some_and(|inherited| std::ptr::eq(inherited, syntax)) {
                this.add(node_type.key(), node_type, syntax, syntax.preference());
                if node_type.declaration.template.is_some() {
                    let key = node_type.key();
                    this.conflict = Some(format!("`{key}` has both a template and a `Syntax`"));
                }
            }
        }
        for (name, syntax) in syntaxes.all_named() {
            match syntax.node_type() {
                Some(node_type) => this.add(name, node_type, syntax, syntax.preference()),
                None => this.conflict = Some(format!("the syntax of `{name}` has no `node_type`")),
            }
        }
        this.add_templates(&variables);
        this.with_none = this.families_of("none");
        variables.retain(|ty| ty.equality() == EqualityKind::Var && !ty.is_base());
        this.variable_type =
            preferred(&variables, |ty| syntaxes.of_type(ty).map_or(0, Syntax::preference)).copied();
        this
    }

    fn add_templates(&mut self, all: &[&'static NodeType]) {
        // A template has the highest preference of the hand-written syntaxes in its family.
        let mut preferences = FxHashMap::default();
        for rule in self.starts.values().flatten() {
            let highest = preferences.entry(rule.family.key()).or_insert(0);
            *highest = rule.preference.max(*highest);
        }
        self.forms.resize(crate::object::all_types().len(), None);
        for node_type in all {
            let Some(template) = node_type.declaration.template else { continue };
            let key = node_type.key();
            match Form::new(node_type, template) {
                Ok(form) => {
                    let form: &'static Form = Box::leak(Box::new(form));
                    self.forms[usize::from(node_type.index())] = Some(form);
                    let preference = preferences.get(form.family().key()).copied().unwrap_or(0);
                    self.add(key, node_type, form, preference);
                }
                Err(fault) => self.conflict = Some(format!("the syntax of `{key}` {fault}")),
            }
        }
        // A template that starts with a string takes a bare word too, unless a word could be a
        // misspelt variable or is claimed.
        for rule in self.classes.get(&Trigger::String).cloned().unwrap_or_default() {
            let is_variable = |ty: &&NodeType| ty.equality() == EqualityKind::Var;
            if NodeType::lookup(rule.owner).is_some_and(|ty| self.form(ty).is_some())
                && !all.iter().copied().filter(is_variable).any(|ty| family_of(ty) == rule.family)
                && self.class(Trigger::Other, Some(rule.family)).is_none()
            {
                self.classes.entry(Trigger::Other).or_default().push(rule);
            }
        }
    }

    fn add(
        &mut self,
        owner: &'static str,
        made: &'static NodeType,
        syntax: &'static dyn Syntax,
        preference: u8,
    ) {
        let family = family_of(made);
        for trigger in syntax.triggers() {
            if let Trigger::Starts(word) | Trigger::Infix(word, _) | Trigger::Keyword(word) =
                trigger
            {
                self.keywords.insert(word);
                if lex::first_token(word).is_none_or(|(_, token)| token != *word) {
                    self.conflict =
                        Some(format!("`{word}` in the syntax of `{owner}` is not one token"));
                }
            }
            if let Trigger::Infix(..) | Trigger::Adjacent(_) = trigger {
                self.with_operators.insert(family);
            }
            let precedence = match *trigger {
                Trigger::Keyword(_) => continue,
                Trigger::Infix(_, level) | Trigger::Adjacent(level) => level,
                _ => 0,
            };
            let rule = Box::leak(Box::new(Rule { family, syntax, precedence, owner, preference }));
            if let Some(Rule { owner: other, .. }) = self.claim(*trigger, rule) {
                self.conflict =
                    Some(format!("the syntaxes of `{other}` and `{owner}` both claim {trigger:?}"));
            }
        }
    }

    /// Enters `rule` under `trigger`, and gives any other rule of its family that is there already.
    fn claim(&mut self, trigger: Trigger, rule: &'static Rule) -> Option<&'static Rule> {
        let rules = match trigger {
            Trigger::Infix(token, _) => {
                let rival = self.infix(token, rule.family);
                self.infixes[usize::from(*token.as_bytes().first()?)].push((token, rule));
                return rival;
            }
            Trigger::Starts(token) => self.starts.entry(token).or_default(),
            Trigger::Adjacent(_) => &mut self.adjacent,
            class => self.classes.entry(class).or_default(),
        };
        let rival = Grammar::pick(Some(rules), Some(rule.family));
        rules.push(rule);
        rival
    }

    pub(super) fn form(&self, node_type: &NodeType) -> Option<&'static Form> {
        self.forms[usize::from(node_type.index())]
    }

    /// The template of a type, or else the one of `by_hand` that it has or inherits.
    #[inline]
    pub(super) fn syntax_of(
        &self,
        node_type: &NodeType,
        by_hand: &Behaviors<dyn Syntax>,
    ) -> Option<&'static dyn Syntax> {
        self.form(node_type).map(|form| form as &dyn Syntax).or_else(|| by_hand.of_type(node_type))
    }

    pub(super) fn has_operators(&self, family: Family) -> bool {
        self.with_operators.contains(family)
    }

    /// Whether this is an optional node that may start with `none` although it is there.
    #[inline]
    pub(super) fn may_look_absent(&self, field_type: &FieldType) -> bool {
        self.with_none.iter().any(|family| {
            let is_of_family =
                matches!(unwrapped(field_type), FieldType::Node(ty) if family_of(ty) == *family);
            is_of_family && admits_none(field_type)
        })
    }

    pub(super) fn is_keyword(&self, word: &str) -> bool {
        self.keywords.contains(word) || is_dtype(word)
    }

    /// Whether something must follow this word, as after `in` or `let`, by all that triggers tell.
    pub(super) fn awaits_more(&self, word: &str) -> bool {
        self.keywords.contains(word) && !LITERALS.contains(&word)
    }

    fn pick(rules: Option<&Vec<&'static Rule>>, family: Option<Family>) -> Option<&'static Rule> {
        match family {
            Some(family) => rules?.iter().find(|rule| rule.family == family),
            None => preferred(rules?, |rule| rule.preference),
        }
        .copied()
    }

    /// The rule for a class of tokens; without a family, the preferred one.
    pub(super) fn class(&self, class: Trigger, family: Option<Family>) -> Option<&'static Rule> {
        Grammar::pick(self.classes.get(&class), family)
    }

    /// The rule that starts with this very token or its class.
    pub(super) fn start(
        &self,
        kind: Kind,
        token: &str,
        family: Option<Family>,
    ) -> Option<&'static Rule> {
        match kind {
            Kind::Number => self.class(Trigger::Number, family),
            Kind::String => self.class(Trigger::String, family),
            _ => Grammar::pick(self.starts.get(token), family)
                .or_else(|| is_dtype(token).then(|| self.class(Trigger::DType, family))?),
        }
    }

    /// Whether a node of some family starts with this very token or its class.
    pub(super) fn starts_any(&self, kind: Kind, token: &str) -> bool {
        match kind {
            Kind::Number => self.classes.contains_key(&Trigger::Number),
            Kind::String => self.classes.contains_key(&Trigger::String),
            _ => self.starts.contains_key(token) || is_dtype(token),
        }
    }

    /// The rule for a node of `family` at this token, which may be `known` to start one of another.
    pub(super) fn first(
        &self,
        kind: Kind,
        token: &str,
        known: Option<Family>,
        family: Family,
    ) -> Option<&'static Rule> {
        let rule = match known {
            Some(known) => self.class(Trigger::Variable(known), Some(family)),
            None => self.start(kind, token, Some(family)),
        };
        rule.or_else(|| self.class(Trigger::Other, Some(family)))
    }

    /// The rule that takes a node of `family` as its left operand, if this token follows the node.
    #[inline]
    pub(super) fn operator(&self, next: Ahead<'_>, family: Family) -> Option<&'static Rule> {
        let Ahead { kind, token, starts_line } = next;
        // A bracket at the start of a line begins something new.
        if starts_line && matches!(token, "(" | "[") {
            return None;
        }
        self.infix(token, family).or_else(|| {
            let adjacent = self.adjacent(family)?;
            let starts = kind == Kind::Name && !self.is_keyword(token)
                || matches!(token, "(" | "@" | "$")
                || self.start(kind, token, Some(family)).is_some();
            (starts && !starts_line).then_some(adjacent)
        })
    }

    /// The rule for a token that is no variable, where any value may stand.
    pub(super) fn untyped_start(&self, kind: Kind, token: &str) -> Option<&'static Rule> {
        let is_plain = match kind {
            Kind::Number => lex::split_number(token).1.is_empty(),
            Kind::String => true,
            _ => LITERALS.contains(&token) || matches!(token, "[" | "{" | "(" | "-" | "@" | "$"),
        };
        let is_other = || kind == Kind::Name && !self.is_keyword(token);
        let other = || is_other().then(|| self.class(Trigger::Other, None))?;
        if is_plain { None } else { self.start(kind, token, None).or_else(other) }
    }

    /// The families with a node that starts with this token.
    pub(super) fn families_of(&self, token: &str) -> Vec<Family> {
        self.starts.get(token).into_iter().flatten().map(|rule| rule.family).collect()
    }

    #[inline]
    pub(super) fn infix(&self, token: &str, family: Family) -> Option<&'static Rule> {
        let mut candidates = self.infixes[usize::from(*token.as_bytes().first()?)].iter();
        let found =
            candidates.find(|(own, rule)| rule.family == family && lex::is_same_token(own, token));
        found.map(|(_, rule)| *rule)
    }

    /// The rule for two nodes of `family` side by side.
    #[inline]
    pub(super) fn adjacent(&self, family: Family) -> Option<&'static Rule> {
        Grammar::pick(Some(&self.adjacent), Some(family))
    }

    /// Every token that starts a node of the family, or of any.
    pub(super) fn starts_of(&self, family: Option<Family>) -> impl Iterator<Item = &'static str> {
        let fits = move |rule: &&Rule| family.is_none_or(|family| family == rule.family);
        self.starts.iter().filter(move |(_, rules)| rules.iter().any(fits)).map(|(token, _)| *token)
    }
}
