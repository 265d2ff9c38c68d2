//! Infix and prefix operators, with Python's precedences.

use ir_core::text::Trigger::{Infix, Starts};
use ir_core::text::{Diagnostic, Parser, Printer};
use ir_core::{DType, Field, Value};

use crate::ir::syntax::constants::{read_pair, written_pair};
use crate::ir::{Constant, Expr, ExprNode, PrimExpr, Type};
use crate::prim::{self, BinaryOp, BitwiseNot, Not};
use crate::syntax::form::{Parsed, UNARY, after, applied, done, require};

const NOT: u8 = 30;
const COMPARISON: u8 = 40;

macro_rules! spellings {
    ($($(#[doc = $doc:literal])+ $node:ident $options:tt $engine:ident $rust:tt $text:tt;)*) => {
        $(spellings!(@one $node $text);)*
    };
    (@one $node:ident (infix $precedence:literal $token:literal $($other:literal)?)) => {
        syntax!(
            prim::$node,
            [Infix($token, $precedence), $(Infix($other, $precedence))?],
            |node, out| print_infix(node.as_value(), out, $token, $precedence),
            infix: |left, input| parse_infix(left, input, BinaryOp::$node, &[$token, $($other)?], $precedence)
        );
    };
    (@one $node:ident (call $name:literal)) => {
        syntax!(
            prim::$node,
            [Starts($name)],
            |node, out| print_function(node.as_value(), out, $name),
            parse: |input| parse_function(input, BinaryOp::$node)
        );
    };
    // On integers `/` could round either way, so they get the call.
    (@one $node:ident (either $precedence:literal $token:literal $name:literal)) => {
        syntax!(
            prim::$node,
            [Starts($name), Infix($token, $precedence)],
            |node, out| if node.a.dtype().is_integer() {
                print_function(node.as_value(), out, $name)
            } else {
                print_infix(node.as_value(), out, $token, $precedence)
            },
            parse: |input| parse_function(input, BinaryOp::$node),
            infix: |left, input| parse_infix(left, input, BinaryOp::$node, &[$token], $precedence)
        );
    };
}

for_each_binary_operator!(spellings);

/// The operands to write, unless the node's type is not the one that they imply.
#[inline(never)]
fn operands(node: &Value, out: &mut Printer) -> Option<(PrimExpr, PrimExpr)> {
    let expr: &PrimExpr = node.cast_ref()?;
    let (op, a, b) = expr.as_binary()?;
    require(op.result_dtype(a.dtype()) == expr.dtype())?;
    written_pair(out, a, b)
}

fn print_infix(node: &Value, out: &mut Printer, token: &str, precedence: u8) -> Option<()> {
    let expr: &PrimExpr = node.cast_ref()?;
    let (op, mut a, mut b) = expr.as_binary()?;
    // Operands are written as they are, unless a constant's dtype can or must be left to the parser.
    let is_plain = |it: &PrimExpr| !it.is::<Constant>() || it.dtype() == DType::INT32;
    let adapted;
    if !(is_plain(a)
        && is_plain(b)
        && a.dtype() == b.dtype()
        && op.result_dtype(a.dtype()) == expr.dtype())
    {
        adapted = operands(node, out)?;
        (a, b) = (&adapted.0, &adapted.1);
    }
    let left = precedence + u8::from(precedence == COMPARISON);
    done(out.operator(precedence, |out| {
        out.operand::<Expr>(a, left).infix(token).operand::<Expr>(b, precedence + 1)
    }))
}

fn print_function(node: &Value, out: &mut Printer, name: &str) -> Option<()> {
    let (a, b) = operands(node, out)?;
    done(out.write(name).write("(").value(&a).write(", ").value(&b).write(")"))
}

fn parse_infix(
    left: Value,
    input: &mut Parser<'_>,
    op: BinaryOp,
    tokens: &[&'static str],
    precedence: u8,
) -> Parsed {
    let a = PrimExpr::from_value(left).map_err(|left| not_a_number(&left, input.peek()))?;
    tokens.iter().any(|token| input.eat(token));
    let (a, b): (PrimExpr, PrimExpr) = read_pair(a, input.operand(precedence + 1)?);
    if op == BinaryOp::Div || op.is_comparison() {
        check_use(input, op, &a)?;
    }
    Ok(Expr::from(op.node(a, b)).into_value())
}

#[cold]
fn not_a_number(left: &Value, token: &str) -> Diagnostic {
    let ty = left
        .downcast_ref::<ExprNode>()
        .map(|expr| ir_core::text::snippet(&expr.ty))
        .unwrap_or_default();
    Diagnostic::new(format_args!(
        "`{token}` takes scalars or vectors, but this has the type {ty:.80}"
    ))
}

#[inline(never)]
fn check_use(input: &Parser<'_>, op: BinaryOp, a: &PrimExpr) -> Parsed<()> {
    if op == BinaryOp::Div && a.dtype().is_integer() {
        let help = "`a // b` rounds down, and `truncdiv(a, b)` towards zero";
        return Err(Diagnostic::new("`/` does not divide integers").with_help(help));
    }
    if op.is_comparison() && matches!(input.peek(), "==" | "!=" | "<" | "<=" | ">" | ">=") {
        return Err(input
            .error("comparisons cannot be chained")
            .with_help("write `a < b and b < c`"));
    }
    Ok(())
}

fn parse_function(input: &mut Parser<'_>, op: BinaryOp) -> Parsed {
    let (a, b): (PrimExpr, PrimExpr) =
        applied(input, |input| Ok(read_pair(input.value()?, after(input, ",")?)))?;
    Ok(Expr::from(op.node(a, b)).into_value())
}

syntax!(Not, [Starts("not"), Starts("!")], |node, out| print_prefix(&node.ty, &node.a, out, "not ", NOT), parse: |input| {
    let precedence = if input.eat("not") { NOT } else { input.expect("!").map(|()| UNARY)? };
    let a: PrimExpr = input.operand(precedence)?;
    let ty = a.ty.clone();
    node!(Not { ty, a })
});

syntax!(BitwiseNot, [Starts("~")], |node, out| print_prefix(&node.ty, &node.a, out, "~", UNARY), parse: |input| {
    input.expect("~")?;
    let a: PrimExpr = input.operand(UNARY)?;
    let ty = a.ty.clone();
    node!(BitwiseNot { ty, a })
});

fn print_prefix(
    ty: &Type,
    a: &PrimExpr,
    out: &mut Printer,
    token: &str,
    precedence: u8,
) -> Option<()> {
    require(out.is_implied(ty, &a.ty))?;
    done(out.operator(precedence, |out| out.write(token).operand(a, precedence)))
}
