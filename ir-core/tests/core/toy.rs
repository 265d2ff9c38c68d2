//! A dialect with one node for each thing that a declaration can say.

use ir_core::{
    Array, Context, DType, Edit, Error, Field, Handle, Map, ObjectVisitor, Order, Ref, Result,
    Rewrite, Str, Value, ir_node,
};

#[ir_node(key = "toy.Line")]
pub(crate) struct Line {
    pub(crate) number: u32,
}

#[ir_node(key = "toy.Type", base, handle = Type)]
pub(crate) struct TypeNode {}

#[ir_node(key = "toy.Scalar", parent = Type, interned, visit = [])]
pub(crate) struct Scalar {
    pub(crate) dtype: DType,
}

#[ir_node(key = "toy.Shaped", parent = Type)]
pub(crate) struct Shaped {
    #[ir(compare_as = def)]
    pub(crate) shape: Array<Expr>,
}

#[ir_node(key = "toy.Expr", base, handle = Expr)]
pub(crate) struct ExprNode {
    #[ir(location, default)]
    pub(crate) loc: Option<Ref<Line>>,
    #[ir(default = scalar(DType::INT32))]
    pub(crate) ty: Type,
}

#[derive(Clone, Debug, Handle)]
#[ir(admits = |expr| expr.ty.is::<Scalar>())]
pub(crate) struct ScalarExpr(pub(crate) Expr);

#[ir_node(
    key = "toy.Var", former_keys = ["toy.Variable"], parent = Expr, handle = Var, equality = var,
    own_bit, new(ty: Type), visit = [ty if Ref::is::<Shaped>],
)]
pub(crate) struct VarNode {
    #[ir(ignore, former_names = ["hint"])]
    pub(crate) name: Str,
}

/// A whole number.
///
/// It is signed.
#[ir_node(key = "toy.Int", parent = Expr, own_bit, visit = [])]
pub(crate) struct Int {
    /// The number.
    pub(crate) value: i64,
}

#[ir_node(key = "toy.Real", parent = Expr, own_bit, visit = [])]
pub(crate) struct Real {
    pub(crate) value: f64,
}

#[ir_node(key = "toy.Add", parent = Expr, own_bit, visit = [a, b])]
pub(crate) struct Add {
    pub(crate) a: Expr,
    pub(crate) b: Expr,
}

#[ir_node(
    key = "toy.Let", parent = Expr, visit = [var, value, body], rewrite = [value, var, body],
    native_visit = [value, body],
)]
pub(crate) struct Let {
    #[ir(def, scope = [body])]
    pub(crate) var: Var,
    pub(crate) value: Expr,
    pub(crate) body: Expr,
}

#[ir_node(key = "toy.Op", equality = singleton, interned, bare, visit = [])]
pub(crate) struct Op {
    pub(crate) name: Str,
}

#[ir_node(key = "toy.Call", parent = Expr, visit = [args, attrs])]
pub(crate) struct Call {
    pub(crate) op: Ref<Op>,
    pub(crate) args: Array<Expr>,
    #[ir(default)]
    pub(crate) attrs: Map<Value, Value>,
}

#[ir_node(key = "toy.Mark", parent = Expr, equality = dag, visit = [source])]
pub(crate) struct Mark {
    pub(crate) source: Expr,
}

#[ir_node(key = "toy.Frozen", parent = Expr, equality = const_tree, visit = [inner])]
pub(crate) struct Frozen {
    pub(crate) inner: Expr,
}

#[ir_node(key = "toy.Secret", parent = Expr, equality = unsupported)]
pub(crate) struct Secret {}

#[ir_node(key = "toy.Stmt", base, handle = Stmt)]
pub(crate) struct StmtNode {}

#[ir_node(key = "toy.Eval", parent = Stmt, open, own_bit)]
pub(crate) struct Eval {
    pub(crate) value: Expr,
}

#[ir_node(key = "toy.Trace", parent = Eval, new(base), affects_later = |_| true)]
pub(crate) struct Trace {
    pub(crate) first: Expr,
    pub(crate) second: Expr,
}

/// A rewrite splices nested sequences.
#[ir_node(
    key = "toy.Seq", parent = Stmt, needs_rewrite = is_nested, rewrite_with = splice,
    coerce = |value| Some(seq([value.downcast_ref::<StmtNode>()?.clone()])),
)]
pub(crate) struct Seq {
    #[ir(scope = following)]
    pub(crate) items: Array<Stmt>,
}

fn is_nested(node: &Seq) -> bool {
    node.items.iter().any(Ref::is::<Seq>)
}

fn splice(node: &mut Edit<'_, Seq>, cx: &mut Rewrite<'_, '_>) -> Result<()> {
    cx.descend(node)?;
    if is_nested(node) {
        let inner = |item: &Stmt| match item.downcast_ref::<Seq>() {
            Some(nested) => nested.items.to_vec(),
            None => vec![item.clone()],
        };
        node.set(Seq::ITEMS, node.items.iter().flat_map(inner).collect());
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Field)]
pub(crate) enum Kind {
    #[default]
    Serial,
    Parallel = 4,
}

#[ir_node(key = "toy.Loop", parent = Stmt, native = [extent, body], check = extent_is_positive)]
pub(crate) struct Loop {
    #[ir(def, scope = [body])]
    pub(crate) var: Var,
    #[ir(default, required)]
    pub(crate) kind: Kind,
    pub(crate) extent: ScalarExpr,
    #[ir(default, rename = "stride")]
    pub(crate) step: Option<Expr>,
    pub(crate) body: Ref<Seq>,
}

fn extent_is_positive(node: &Loop) -> Result<()> {
    match node.extent.downcast_ref::<Int>() {
        Some(extent) if extent.value <= 0 => Err(Error::new("the loop never runs")),
        _ => Ok(()),
    }
}

#[ir_node(key = "toy.Function")]
pub(crate) struct Function {
    #[ir(pattern, scope = [body])]
    pub(crate) params: Array<Var>,
    pub(crate) body: Expr,
}

#[ir_node(key = "toy.Binder", base)]
pub(crate) struct Binder {
    #[ir(def, scope = holder, rename = "variable")]
    pub(crate) var: Var,
}

/// Its orders name an inherited definition.
#[ir_node(key = "toy.Sum", parent = Binder, new(base), visit = [var, term], compare = [var, term])]
pub(crate) struct Sum {
    pub(crate) term: Expr,
}

pub(crate) fn scalar(dtype: DType) -> Type {
    Scalar::new(dtype).upcast()
}

pub(crate) fn var(name: &str) -> Var {
    VarNode::new(scalar(DType::INT32), name.into())
}

pub(crate) fn tensor(name: &str, extent: Expr) -> Var {
    VarNode::new(Shaped::new([extent].into()).upcast(), name.into())
}

pub(crate) fn used(var: &Var) -> Expr {
    var.clone().upcast()
}

pub(crate) fn int(value: i64) -> Expr {
    Int::new(value).upcast()
}

pub(crate) fn real(value: f64) -> Expr {
    Real::new(value).upcast()
}

pub(crate) fn add(a: Expr, b: Expr) -> Expr {
    Add::new(a, b).upcast()
}

pub(crate) fn bind(var: &Var, value: Expr, body: Expr) -> Expr {
    Let::new(var.clone(), value, body).upcast()
}

pub(crate) fn call(args: impl Into<Array<Expr>>) -> Ref<Call> {
    Call::new(Op::new("f".into()), args.into())
}

pub(crate) fn dictionary(entries: impl IntoIterator<Item = (Value, Value)>) -> Map<Value, Value> {
    entries.into_iter().collect()
}

pub(crate) fn eval(value: Expr) -> Stmt {
    Eval::new(value).upcast()
}

pub(crate) fn trace(value: Expr, first: Expr, second: Expr) -> Ref<Trace> {
    Trace::new(Eval::clone(&Eval::new(value)), first, second)
}

pub(crate) fn seq(items: impl Into<Array<Stmt>>) -> Ref<Seq> {
    Seq::new(items.into())
}

pub(crate) fn repeat(var: &Var, extent: Expr, body: impl Into<Array<Stmt>>) -> Ref<Loop> {
    Loop::new(var.clone(), extent.try_into().unwrap(), seq(body)).unwrap()
}

/// A variable's name, a constant's value, or else the last part of the type key.
pub(crate) fn label<T>(value: &Ref<T>) -> String {
    match (value.downcast_ref::<VarNode>(), value.downcast_ref::<Int>()) {
        (Some(var), _) => var.name.to_string(),
        (_, Some(int)) => int.value.to_string(),
        _ => value.type_key().rsplit('.').next().unwrap().to_owned(),
    }
}

/// The labels of the nodes that a walk meets.
pub(crate) fn outline(root: &impl Field) -> String {
    let mut labels = Vec::new();
    let note = |value: &Value| labels.extend(value.is_node().then(|| label(value)));
    ir_core::walk(root, Order::Pre, note).unwrap();
    labels.join(" ")
}

/// How often a walk meets an `H`. A summary that says too little makes this fail.
pub(crate) fn count<H: Handle>(root: &impl Field) -> usize {
    let [skipping, thorough] = [Context::new(), Context::new().without_skipping()].map(|mut cx| {
        let mut count = 0;
        cx.walk(ObjectVisitor, root, Order::Pre, |_: &H| count += 1).unwrap();
        count
    });
    assert_eq!(skipping, thorough, "skipping lost nodes of {:?}", root.to_value());
    skipping
}

pub(crate) fn message<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}
