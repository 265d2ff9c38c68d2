//! The part that a node plays in a program, as its declaration states it.
//!
//! Checks and passes ask here what is a loop, a jump or a function, so that they serve every dialect
//! and keep no list of types. A subtype plays the parts of its ancestors.

use std::sync::LazyLock;

use super::{Declaration, FieldInfo, FieldType, Roles};
use crate::object::all_types;
use crate::{Array, EqualityKind, Handle, NodeType, Ref, Region};

/// Where a node that is declared with `jump` sends control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Jump {
    /// Out of the innermost loop.
    Break,
    /// To the next turn of the innermost loop.
    Continue,
    /// Out of the innermost function.
    Return,
}

impl NodeType {
    pub(super) fn declarations(&self) -> impl Iterator<Item = &'static Declaration> {
        let ancestors = std::iter::successors(self.parent(), |ancestor| ancestor.parent());
        std::iter::once(self.declaration).chain(ancestors.map(|ancestor| ancestor.declaration))
    }

    /// Whether a field of it defines variables. This can be asked before the types are numbered.
    pub(crate) fn has_defining_field(&self) -> bool {
        self.declarations().flat_map(|it| it.own_fields).any(|field| field.region() != Region::Use)
    }

    /// Whether it is `strict`: such a node evaluates each of its operands once, in order, before
    /// anything else. `pure`, `calls`, `returns` and a variable with a
    /// [`value`](FieldInfo::value_field) imply this, unless the node is declared `lazy`.
    pub fn is_strict(&self) -> bool {
        self.evaluation().is_some_and(|declared| declared.strict || declared.lazy.is_none())
    }

    /// The nearest declaration that says how operands are evaluated.
    pub(super) fn evaluation(&self) -> Option<&'static Declaration> {
        self.declarations().find(|declared| {
            declared.strict
                || declared.lazy.or(declared.pure).is_some()
                || declared.calls.is_some()
                || declared.returns.is_some()
                || declared.own_fields.iter().any(|field| field.__value.is_some())
        })
    }

    /// Whether it is a `function`, which no jump leaves. A `callable` is one.
    pub fn is_function(&self) -> bool {
        self.declarations().any(|declared| declared.function || declared.callable.is_some())
    }

    /// The ancestor just below the root of the hierarchy, such as the base of all expressions.
    #[inline]
    pub(crate) fn family(&self) -> &'static NodeType {
        fn find(node_type: &'static NodeType) -> &'static NodeType {
            let line = std::iter::successors(Some(node_type), |it| it.parent());
            line.filter(|it| it.parent().is_some()).last().unwrap_or(node_type)
        }
        static FAMILIES: LazyLock<Vec<&NodeType>> =
            LazyLock::new(|| all_types().iter().copied().map(find).collect());
        FAMILIES[usize::from(self.index())]
    }

    /// Whether it is a `fragment`: a part of a program, whose free variables are defined in the rest.
    pub fn is_fragment(&self) -> bool {
        self.declarations().any(|declared| declared.fragment) && !self.is_function()
    }

    /// Whether it is a `global` variable, which needs no definition.
    pub fn is_global(&self) -> bool {
        self.declarations().any(|declared| declared.global)
    }

    /// The kind of `jump` that it is. A node that `returns` a value is a [`Jump::Return`].
    pub fn jump(&self) -> Option<Jump> {
        self.declarations()
            .find_map(|declared| declared.jump.or(declared.returns.map(|_| Jump::Return)))
    }

    /// The fields of a variable other than its name and location: its type, as a rule.
    pub(crate) fn annotations(&self) -> impl Iterator<Item = &'static FieldInfo> {
        let name = self.name_field().map(FieldInfo::name);
        let fields = self.fields().iter().copied();
        fields.filter(move |field| !field.is_location() && Some(field.name()) != name)
    }

    /// Whether one of its fields is the body of a [loop](FieldInfo::is_loop_body).
    pub fn is_loop(&self) -> bool {
        self.fields().iter().any(|field| field.is_loop_body())
    }

    /// The field that is marked `functions`, if this is a module.
    pub fn functions_field(&self) -> Option<&'static FieldInfo> {
        self.fields().iter().copied().find(|field| field.__functions)
    }

    /// The string that names such a node: the field that is marked or called `name`, or else a
    /// variable's first ignored string.
    pub fn name_field(&self) -> Option<&'static FieldInfo> {
        let fields = self.fields().iter().copied();
        let strings = fields.filter(|field| field.field_type() == FieldType::Str);
        let is_variable = self.equality() == EqualityKind::Var;
        (strings.clone().find(|field| field.__name))
            .or_else(|| strings.clone().find(|field| field.name() == "name"))
            .or_else(|| strings.clone().find(|field| is_variable && field.is_ignored()))
    }
}

impl<T> Ref<T> {
    /// Whether its declaration calls this node `pure`. [`is_pure`](crate::is_pure) also asks the
    /// nodes in it.
    pub fn is_declared_pure(&self) -> bool {
        Roles::of(self.as_value()).pure.is_some_and(|is_pure| is_pure(self.as_value()))
    }
}

/// The type of the arguments of a call, or of the parameters of a function.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "arguments and parameters are lists, and `{Self}` is none",
    label = "this should be an `Array` or a `Vec`"
)]
pub trait ArgumentList {
    fn require(&self) {}
}

#[diagnostic::do_not_recommend]
impl<H: Handle> ArgumentList for Array<H> {}
#[diagnostic::do_not_recommend]
impl<T> ArgumentList for Vec<T> {}

impl FieldInfo {
    /// Whether it is marked `loop`: its node runs it once for each turn, and takes its jumps.
    pub fn is_loop_body(&self) -> bool {
        self.__loop
    }

    /// The name of the field whose type this variable has, by `type_from` or `value`.
    pub fn type_from(&self) -> Option<&'static str> {
        self.__type_from.or(self.__value)
    }

    /// The name of the field that this variable stands for, by `value`.
    pub fn value_field(&self) -> Option<&'static str> {
        self.__value
    }
}
