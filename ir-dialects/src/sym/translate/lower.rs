//! From expressions to terms.
//!
//! `shape` sorts an expression into a `Shape`, and a `Lowering` builds the terms of one expression
//! from those shapes.

use ir_arith::{Effect, Family, Math, Op, Term, TermType, Terms};
use ir_core::{Order, Ref, Walk, match_node, walk, with_stack};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{ByStructure, CALLED_OPERATORS, Head, IF_THEN_ELSE, Originals, Translator, Visited};
use crate::ir::{
    self, Call, DataTypeImm, Effects, Expr, FloatImm, IntImm, OpName, PrimExpr, StringImm,
    TensorLoad, TensorRegion, VarNode,
};
use crate::prim::{BitwiseNot, Broadcast, Cast, Let, Not, Ramp, Select, Shuffle, ops};
use crate::sym::OpFacts;

/// Shared nodes are looked up only after this many nodes, since a smaller query is quick anyway.
const SMALL_QUERY: usize = 128;
/// A hidden expression with more parts than this is not searched for effects.
const LARGEST_SEARCHED: usize = 256;

const MATH: [(OpName<'_>, Math); 7] = [
    (ops::CEIL, Math::Ceil),
    (ops::FLOOR, Math::Floor),
    (ops::TRUNC, Math::Trunc),
    (ops::FABS, Math::Fabs),
    (ops::SQRT, Math::Sqrt),
    (ops::LOG2, Math::Log2),
    (ops::EXP2, Math::Exp2),
];

type Operands = SmallVec<[Term; 6]>;

/// An expression, as far as the analyzer looks into it.
enum Shape<'a> {
    Constant,
    Variable,
    Operator(Op, [Option<&'a Expr>; 3]),
    Load(&'a Ref<TensorLoad>),
    Call(&'a Ref<Call>),
    Shuffle(&'a Ref<Shuffle>),
    Hidden,
}

#[inline(always)]
fn shape(expr: &Expr) -> Shape<'_> {
    if expr.is::<IntImm>() {
        return Shape::Constant;
    }
    let primitive: Option<&PrimExpr> = expr.cast_ref();
    if let Some((op, a, b)) = primitive.and_then(PrimExpr::as_binary) {
        return Shape::Operator(op.engine_op(), [Some(a), Some(b), None]);
    }
    if expr.is::<VarNode>() {
        return Shape::Variable;
    }
    match primitive {
        Some(primitive) => rarer_shape(primitive),
        None if expr.is::<StringImm>() || expr.is::<DataTypeImm>() => Shape::Constant,
        None => Shape::Hidden,
    }
}

fn rarer_shape(expr: &Expr) -> Shape<'_> {
    match_node!(match expr {
        load @ TensorLoad(..) => Shape::Load(load),
        FloatImm(..) => Shape::Constant,
        call @ Call(..) if is_plain(call) => Shape::Call(call),
        Cast { value } => Shape::Operator(Op::Cast, [Some(value), None, None]),
        Select(condition, yes, no) =>
            Shape::Operator(Op::Select, [Some(condition), Some(yes), Some(no)]),
        Not(a) => Shape::Operator(Op::Not, [Some(a), None, None]),
        BitwiseNot(a) => Shape::Operator(Op::BitNot, [Some(a), None, None]),
        Ramp(base, stride, lanes) =>
            Shape::Operator(Op::Ramp, [Some(base), Some(stride), Some(lanes)]),
        Broadcast(value, lanes) => Shape::Operator(Op::Broadcast, [Some(value), Some(lanes), None]),
        shuffle @ Shuffle(..) => Shape::Shuffle(shuffle),
        node @ Let(var, value, body)
            if var.dtype() == value.dtype() && node.dtype() == body.dtype() =>
        {
            Shape::Operator(Op::Let, [Some(var.upcast_ref()), Some(value), Some(body)])
        }
        _ => Shape::Hidden,
    })
}

/// Whether `call` is fully described by its Op and arguments, and gives no facts beyond those of
/// `if_then_else`, which the engine knows.
fn is_plain(call: &Call) -> bool {
    let gives_facts = |op: &Ref<ir::Op>| {
        op.info().affects_later || op.op_name() != IF_THEN_ELSE && <dyn OpFacts>::of(op).is_some()
    };
    call.attrs.is_none()
        && call.ty_args.is_empty()
        && call.called_op().is_some_and(|op| !gives_facts(op))
}

/// Whether the operands of `expr` become terms of their own.
pub(in crate::sym) fn is_transparent(expr: &Expr) -> bool {
    !matches!(shape(expr), Shape::Hidden)
}

fn engine_effect(effect: ir::Effect) -> Effect {
    match effect {
        ir::Effect::Annotation | ir::Effect::Pure => Effect::Pure,
        ir::Effect::ReadState => Effect::Reads,
        _ => Effect::Writes,
    }
}

/// What a hidden expression may do: anything, unless each node in it says otherwise.
fn hidden_effect(hidden: &Expr, translator: &Translator) -> Effect {
    let own = |expr: &Expr| {
        if translator.is_volatile(expr) { Effect::Writes } else { engine_effect(expr.own_effect()) }
    };
    let (mut effect, mut parts) = (own(hidden), 0);
    // A term that may write is never merged with another. Tensors and regions need that too:
    // structural equality takes the variables in a shape as definitions, and would confuse
    // different ones.
    if effect == Effect::Writes || hidden.cast_ref::<PrimExpr>().is_none() {
        return Effect::Writes;
    }
    let searched = walk(hidden, Order::Pre, |expr: &Expr| {
        parts += 1;
        effect = if parts > LARGEST_SEARCHED || expr.is::<TensorRegion>() {
            Effect::Writes
        } else {
            effect.max(own(expr))
        };
        if effect == Effect::Writes { Walk::Skip } else { Walk::Advance }
    })
    .is_ok();
    if searched { effect } else { Effect::Writes }
}

impl Translator {
    /// The term for `expr`.
    pub(in crate::sym) fn lower<'a>(
        &mut self,
        terms: &mut Terms,
        originals: &mut Originals<'a>,
        expr: &'a Expr,
    ) -> Term {
        let in_scope = FxHashSet::default();
        Lowering { translator: self, terms, originals, in_scope }.term(expr, Standing::default())
    }
}

/// Where an expression stands.
#[derive(Clone, Copy, Default)]
struct Standing {
    is_argument: bool,
    in_shared_array: bool,
}

struct Lowering<'q, 'a> {
    translator: &'q mut Translator,
    terms: &'q mut Terms,
    originals: &'q mut Originals<'a>,
    /// The addresses of the variables of the `Let`s whose bodies are being lowered.
    in_scope: FxHashSet<usize>,
}

impl<'a> Lowering<'_, 'a> {
    fn term(&mut self, expr: &'a Expr, place: Standing) -> Term {
        Ref::prefetch_following(expr);
        let first = self.originals.visited.len();
        let term = match shape(expr) {
            Shape::Constant => self.constant(expr),
            Shape::Variable
                if !self.in_scope.is_empty() && self.in_scope.contains(&expr.address()) =>
            {
                self.translator.locals[&expr.address()]
            }
            Shape::Variable => self.translator.variable(self.terms, expr),
            shape if first > SMALL_QUERY && (place.in_shared_array || !expr.is_unique()) => {
                let key = expr.address() | usize::from(place.is_argument);
                self.originals.shared.get(&key).copied().unwrap_or_else(|| {
                    let term = with_stack(|| self.compound(expr, shape, place));
                    self.originals.shared.insert(key, term);
                    term
                })
            }
            shape => with_stack(|| self.compound(expr, shape, place)),
        };
        self.originals.visited.push(Visited { expr, term, first: first as u32 });
        term
    }

    fn constant(&mut self, expr: &Expr) -> Term {
        let dtype = self.translator.engine_dtype(expr.dtype());
        let literal = match expr.downcast_ref::<IntImm>() {
            Some(int) => int.value.to_i128().and_then(|value| self.terms.int(dtype, value)),
            None => {
                expr.downcast_ref::<FloatImm>().and_then(|it| self.terms.float(dtype, it.value))
            }
        };
        literal.unwrap_or_else(|| {
            self.opaque(Head::Whole(ByStructure(expr.clone())), dtype, &[], Effect::Pure)
        })
    }

    fn compound(&mut self, expr: &'a Expr, shape: Shape<'a>, place: Standing) -> Term {
        let dtype = self.translator.engine_dtype(expr.dtype());
        let mut args = Operands::new();
        match shape {
            Shape::Operator(Op::Let, [Some(var), Some(value), Some(body)]) => {
                self.binding(var, value, body, dtype).unwrap_or_else(|| self.hidden(expr, dtype))
            }
            Shape::Operator(op, operands) => {
                for operand in operands.into_iter().flatten() {
                    args.push(self.term(operand, Standing::default()));
                }
                // The engine reads the number of lanes from the type.
                let used = args.len() - usize::from(matches!(op, Op::Ramp | Op::Broadcast));
                let known = self.terms.apply(op, dtype, &args[..used]);
                known.unwrap_or_else(|| self.opaque(Head::Operator(op), dtype, &args, Effect::Pure))
            }
            Shape::Load(load) => {
                args.push(self.term(&load.source, Standing::default()));
                self.indices(&load.indices, &mut args);
                let is_volatile = self.translator.is_volatile(&load.source);
                let effect = if is_volatile { Effect::Writes } else { Effect::Reads };
                self.opaque(Head::Load { is_argument: place.is_argument }, dtype, &args, effect)
            }
            Shape::Shuffle(shuffle) => {
                self.indices(&shuffle.vectors, &mut args);
                self.indices(&shuffle.indices, &mut args);
                let head = Head::Shuffle { vectors: shuffle.vectors.len() };
                self.opaque(head, dtype, &args, Effect::Pure)
            }
            Shape::Call(call) => self.call(call, dtype),
            _ => self.hidden(expr, dtype),
        }
    }

    /// The term of a `Let`, unless its variable also has a meaning outside it.
    fn binding(
        &mut self,
        var: &'a Expr,
        value: &'a Expr,
        body: &'a Expr,
        dtype: TermType,
    ) -> Option<Term> {
        let local = self.translator.local(self.terms, var)?;
        let first = self.originals.visited.len() as u32;
        self.originals.visited.push(Visited { expr: var, term: local, first });
        let value = self.term(value, Standing::default());
        let is_outermost = self.in_scope.insert(var.address());
        let operands = [local, value, self.term(body, Standing::default())];
        if is_outermost {
            self.in_scope.remove(&var.address());
        }
        let known = self.terms.apply(Op::Let, dtype, &operands);
        Some(known.unwrap_or_else(|| {
            self.opaque(Head::Operator(Op::Let), dtype, &operands, Effect::Pure)
        }))
    }

    fn indices(&mut self, indices: &'a ir_core::Array<PrimExpr>, args: &mut Operands) {
        let place =
            Standing { is_argument: false, in_shared_array: !indices.as_value().is_unique() };
        for index in indices {
            args.push(self.term(index, place));
        }
    }

    fn call(&mut self, call: &'a Ref<Call>, dtype: TermType) -> Term {
        let op =
            CALLED_OPERATORS.iter().find(|known| call.is_call_of(known.0)).map(|known| known.1);
        let place = Standing {
            is_argument: op.is_none(),
            in_shared_array: !call.args.as_value().is_unique(),
        };
        let args: Operands = call.args.iter().map(|arg| self.term(arg, place)).collect();
        op.and_then(|op| self.terms.apply(op, dtype, &args)).unwrap_or_else(|| {
            let is_volatile = call.args.iter().any(|arg| self.translator.is_volatile(arg));
            let effect = if is_volatile { Effect::Writes } else { engine_effect(call.effect()) };
            let head = self.translator.number_of(Head::Call(call.op.clone()));
            if let [only] = args[..]
                && self.terms.dtype(only).kind() == Family::Float
                && let Some((_, function)) = MATH.iter().find(|known| call.is_call_of(known.0))
            {
                self.terms.interpret(head, *function);
            }
            self.terms.opaque(head, dtype, &args, effect)
        })
    }

    fn hidden(&mut self, expr: &Expr, dtype: TermType) -> Term {
        let effect = hidden_effect(expr, self.translator);
        let head = if effect == Effect::Writes {
            self.translator.unique_terms += 1;
            !self.translator.unique_terms
        } else {
            self.translator.number_of(Head::Whole(ByStructure(expr.clone())))
        };
        self.terms.hidden(head, dtype, effect)
    }

    fn opaque(&mut self, head: Head, dtype: TermType, args: &[Term], effect: Effect) -> Term {
        self.terms.opaque(self.translator.number_of(head), dtype, args, effect)
    }
}
