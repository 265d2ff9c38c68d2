//! What the declarations say about evaluating each type of node, worked out once.
//!
//! The generic passes and the rules ask at every node, so the answers are in a table, and fields go
//! by their positions.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use super::{FieldInfo, FieldType, NodeTest};
use crate::object::{PerType, all_types};
use crate::{EqualityKind, NodeType, Object, Region, Scope, Value};

pub(crate) struct Roles {
    pub(crate) is_variable: bool,
    /// Whether any type of its family says how it is evaluated. Other nodes, such as types, are
    /// taken for data.
    pub(crate) is_code: bool,
    pub(crate) is_function: bool,
    /// Whether a field of it defines variables.
    pub(crate) defines: bool,
    pub(crate) pure: Option<NodeTest>,
    is_strict: bool,
    lazy: Option<NodeTest>,
    /// The callee and the arguments.
    pub(crate) call: Option<[usize; 2]>,
    /// The parameters and the body.
    pub(crate) callable: Option<[usize; 2]>,
    pub(crate) returns: Option<usize>,
    /// Each variable that is declared with `value`, and that value.
    pub(crate) values: Vec<[usize; 2]>,
    pub(crate) binder: Option<Binder>,
    /// The fields that traversals enter and that can hold nodes, in order, but for the node's type.
    pub(crate) operands: Vec<usize>,
    pub(crate) location: Option<usize>,
    pub(crate) fields: Vec<FieldRoles>,
}

/// A node that does nothing but give one variable its value, so that a pass may drop or make one.
#[derive(Clone, Copy)]
pub(crate) struct Binder {
    pub(crate) variable: usize,
    pub(crate) value: usize,
    /// None for a statement, whose variable holds in the statements after it.
    pub(crate) body: Option<usize>,
}

pub(crate) struct FieldRoles {
    pub(crate) info: &'static FieldInfo,
    /// The type of the node that it holds, or of each node if it is a list.
    pub(crate) element: Option<&'static NodeType>,
    /// Whether it is a list of any length.
    pub(crate) is_list: bool,
    /// Whether another field's definitions hold in it.
    pub(crate) sees_definitions: bool,
}

impl FieldRoles {
    /// The type of its items, if it is a list of statements that see what the earlier ones define.
    pub(crate) fn statements(&self) -> Option<&'static NodeType> {
        let is_ordered = self.info.scope().is_some() && self.info.hoisting().is_none();
        self.element.filter(|_| self.is_list && is_ordered && self.info.region() == Region::Use)
    }

    /// Whether what it defines, or what the nodes in it define, holds outside its node.
    pub(crate) fn passes_up(&self) -> bool {
        matches!(self.info.scope(), Some(Scope::Following | Scope::Holder))
    }
}

impl Roles {
    #[inline]
    pub(crate) fn of(value: &Value) -> &'static Roles {
        table().of(value)
    }

    pub(crate) fn of_type(node_type: &NodeType) -> &'static Roles {
        &table().as_slice()[usize::from(node_type.index())]
    }

    /// Whether `node` evaluates each of its operands once, in order, before anything else.
    pub(crate) fn is_strict(&self, node: &Value) -> bool {
        self.lazy.map_or(self.is_strict, |is_lazy| !is_lazy(node))
    }

    /// The variable by which `node` is called, if it is a `callable` that defines one.
    pub(crate) fn symbol_of<'a>(&self, node: &'a Value) -> Option<&'a Value> {
        let [parameters, _] = self.callable?;
        let mut fields = self.fields.iter().enumerate();
        let (position, _) = fields.find(|(position, field)| {
            *position != parameters && field.info.region() != Region::Use && field.passes_up()
        })?;
        node.object_at(position).filter(|symbol| Roles::of(symbol).is_variable)
    }

    fn new(node_type: &'static NodeType, survey: &Survey) -> Roles {
        let fields: Vec<_> = node_type.fields().iter().map(|it| field(node_type, it)).collect();
        let position = |name: &str| node_type.field_position(name);
        let pair = |[a, b]: [&str; 2]| Some([position(a)?, position(b)?]);
        let values: Vec<_> = (fields.iter())
            .filter_map(|field| pair([field.info.name(), field.info.value_field()?]))
            .collect();
        let operands = (node_type.visited_fields().iter())
            .filter(|field| field.field_type().can_hold_nodes() && !survey.is_annotation(field));
        Roles {
            is_variable: node_type.equality() == EqualityKind::Var,
            is_code: survey.is_code(node_type),
            is_function: node_type.is_function(),
            defines: node_type.has_defining_field(),
            pure: node_type.declarations().find_map(|declared| declared.pure),
            is_strict: node_type.is_strict(),
            lazy: node_type.evaluation().and_then(|declared| declared.lazy),
            call: node_type.declarations().find_map(|declared| pair(declared.calls?)),
            callable: node_type.declarations().find_map(|declared| pair(declared.callable?)),
            returns: node_type.declarations().find_map(|it| position(it.returns?[0])),
            binder: binder(&fields, &values, survey).filter(|_| node_type.is_strict()),
            operands: operands.filter_map(|field| position(field.name())).collect(),
            location: fields.iter().position(|field| field.info.is_location()),
            values,
            fields,
        }
    }
}

#[inline]
fn table() -> PerType<Roles> {
    static TABLE: OnceLock<PerType<Roles>> = OnceLock::new();
    *TABLE.get_or_init(|| {
        let survey = Survey::new();
        PerType::new(|node_type| Roles::new(node_type, &survey))
    })
}

/// What follows from all the declarations together.
struct Survey {
    code_families: FxHashSet<&'static NodeType>,
    /// The fields of variables. A node that inherits one of them has its own type or location there.
    annotations: FxHashSet<*const FieldInfo>,
}

impl Survey {
    fn new() -> Survey {
        let types = all_types().iter().copied();
        let code = types.clone().filter(|it| it.evaluation().is_some() || it.jump().is_some());
        let variables = types.filter(|it| it.equality() == EqualityKind::Var);
        // A field that could hold the variable itself holds code, and no type.
        let fields = variables.flat_map(|variable| {
            let holds_code = move |held: &NodeType| variable.is_subtype_of(held);
            variable.fields().iter().filter(move |field| !field.field_type().mentions(&holds_code))
        });
        Survey {
            code_families: code.map(NodeType::family).collect(),
            annotations: fields.map(|field| std::ptr::from_ref(*field)).collect(),
        }
    }

    fn is_code(&self, node_type: &'static NodeType) -> bool {
        self.code_families.contains(node_type.family())
    }

    fn is_annotation(&self, field: &FieldInfo) -> bool {
        self.annotations.contains(&std::ptr::from_ref(field))
    }
}

fn field(owner: &NodeType, info: &'static FieldInfo) -> FieldRoles {
    let (whole, mut is_list) = (info.field_type(), false);
    let mut inner = &whole;
    let element = loop {
        inner = match inner {
            FieldType::View(_, inner) | FieldType::Optional(inner) => inner,
            FieldType::Array(item) if !is_list => {
                is_list = true;
                item
            }
            FieldType::Node(node_type) => break Some(*node_type),
            FieldType::Any => break Some(NodeType::of::<Object>()),
            _ => break None,
        };
    };
    let holds_here = |other: &&FieldInfo| matches!(other.scope(), Some(Scope::Fields(names)) if names.contains(&info.name()));
    FieldRoles { info, element, is_list, sees_definitions: owner.fields().iter().any(holds_here) }
}

fn binder(fields: &[FieldRoles], values: &[[usize; 2]], survey: &Survey) -> Option<Binder> {
    let [[variable, value]] = *values else { return None };
    let is_one_node = |field: &FieldRoles| field.element.is_some() && !field.is_list;
    let body = match fields[variable].info.scope()? {
        Scope::Following | Scope::Holder => None,
        Scope::Fields([name]) => Some(fields.iter().position(|field| {
            field.info.name() == *name && is_one_node(field) && !field.info.is_loop_body()
        })?),
        _ => return None,
    };
    let is_data = |ty: &'static NodeType| {
        ty != NodeType::of::<Object>() && !ty.is_data() && !survey.is_code(ty)
    };
    let is_idle = |FieldRoles { info, element, .. }: &FieldRoles| {
        info.is_ignored()
            || survey.is_annotation(info)
            || !info.field_type().can_hold_nodes()
            || (info.scope().is_none() && element.is_some_and(is_data))
    };
    let is_known = |at: usize| at == variable || at == value || Some(at) == body;
    let others_are_idle = fields.iter().enumerate().all(|(at, it)| is_known(at) || is_idle(it));
    // What the value passes up would be lost with it.
    (others_are_idle && is_one_node(&fields[variable]) && fields[value].info.scope().is_none())
        .then_some(Binder { variable, value, body })
}
