//! Constants, and how a bare number takes the dtype of what is beside it.

use ir_core::text::Trigger::{self, Starts};
use ir_core::text::{Parser, Printer};
use ir_core::{BigInt, DType, DTypeKind, Field, Ref, Str, Value, ValueRef};

use crate::ir::{DataTypeImm, Expr, ExprNode, FloatImm, IntImm, PrimExpr, StringImm};
use crate::syntax::form::UNARY;
use crate::syntax::form::{Parsed, done, require};

const SUFFIXES: [(&str, DTypeKind); 4] = [
    ("i", DTypeKind::Int),
    ("u", DTypeKind::UInt),
    ("f", DTypeKind::Float),
    ("bf", DTypeKind::BFloat),
];

/// The constant of `dtype` for a plain number.
pub(crate) fn constant(number: &Value, dtype: DType) -> ir_core::Result<PrimExpr> {
    match number.view() {
        ValueRef::Float(value) => PrimExpr::float(dtype, value),
        _ if dtype.is_float() => {
            PrimExpr::float(dtype, number.cast::<BigInt>()?.to_string().parse().unwrap_or(f64::NAN))
        }
        _ => PrimExpr::int(dtype, number.cast::<BigInt>()?),
    }
}

/// The constant that a number without a suffix is.
fn bare(number: &Value) -> Option<PrimExpr> {
    let dtypes: &[DType] = match number.view() {
        ValueRef::Float(_) => &[DType::FLOAT32, DType::FLOAT64],
        _ => &[DType::INT32, DType::INT64, DType::UINT64],
    };
    dtypes.iter().find_map(|dtype| constant(number, *dtype).ok())
}

/// The number in a well-typed constant that is no boolean.
fn number_of(expr: &PrimExpr) -> Option<Value> {
    let number = match expr.downcast_ref::<IntImm>() {
        Some(int) => int.value.to_value(),
        None => expr.as_float()?.into(),
    };
    (!expr.dtype().is_bool() && expr.check_node().is_ok()).then_some(number)
}

/// `expr` as a constant of another dtype, if it is what a bare number reads as, and fits.
#[inline]
fn adapt(expr: &PrimExpr, dtype: DType) -> Option<PrimExpr> {
    require(expr.dtype() != dtype && !dtype.is_bool())?;
    converted(expr, dtype)
}

#[inline(never)]
fn converted(expr: &PrimExpr, dtype: DType) -> Option<PrimExpr> {
    let number = number_of(expr)?;
    require(bare(&number)?.dtype() == expr.dtype())?;
    let adapted = constant(&number, dtype).ok()?.to_value();
    adapted.with_field(ExprNode::LOC.name(), expr.loc.as_value()).ok()?.cast().ok()
}

/// What `expr` is read as where a `dtype` is called for.
pub(crate) fn read_as(expr: PrimExpr, dtype: DType) -> PrimExpr {
    adapt(&expr, dtype).unwrap_or(expr)
}

/// What to write so that [`read_as`] gives `expr`, if anything will do.
pub(crate) fn written_for(out: &mut Printer, expr: &PrimExpr, dtype: DType) -> Option<PrimExpr> {
    require(adapt(expr, dtype).is_none())?;
    let shorter = number_of(expr)
        .filter(|_| expr.dtype() == dtype && out.can_unpack(expr))
        .and_then(|number| bare(&number));
    Some(shorter.unwrap_or_else(|| expr.clone()))
}

/// What two operands are read as.
#[inline]
pub(crate) fn read_pair(a: PrimExpr, b: PrimExpr) -> (PrimExpr, PrimExpr) {
    match adapt(&b, a.dtype()) {
        Some(b) => (a, b),
        None => (read_as(a, b.dtype()), b),
    }
}

/// What to write so that [`read_pair`] gives these operands, if anything will do.
pub(crate) fn written_pair(
    out: &mut Printer,
    a: &PrimExpr,
    b: &PrimExpr,
) -> Option<(PrimExpr, PrimExpr)> {
    let (short_a, short_b) = (written_for(out, a, b.dtype())?, written_for(out, b, a.dtype())?);
    // One of the two must keep its dtype.
    let keeps_a = out.is_untyped() || number_of(b).is_some();
    Some((if keeps_a { a.clone() } else { short_a }, short_b))
}

/// Writes a constant. Unless `explicit`, its dtype is left out if a bare number has it.
fn print_constant(node: &Value, out: &mut Printer, explicit: bool) -> Option<()> {
    let expr: &PrimExpr = node.cast_ref().filter(|_| node.check_node().is_ok())?;
    let dtype = expr.dtype();
    if let (DType::INT32, Some(value), false) = (dtype, expr.as_int(), explicit || out.is_untyped())
    {
        return done(out.write(value));
    }
    let (text, is_word) = match (expr.as_float(), expr.downcast_ref::<IntImm>()) {
        (Some(value), _) => (format!("{value:?}").to_lowercase(), !value.is_finite()),
        (_, Some(_)) if dtype.is_bool() => ((expr.as_int() == Some(1)).to_string(), true),
        (_, int) => (int?.value.to_string(), false),
    };
    let bare_dtype = if dtype.is_bool() {
        Some(DType::BOOL)
    } else {
        bare(&number_of(expr)?).map(|bare| bare.dtype())
    };
    let suffix = SUFFIXES.iter().find(|(_, kind)| *kind == dtype.kind() && !is_word);
    let text = match suffix {
        _ if bare_dtype == Some(dtype) && !explicit && !out.is_untyped() => &text,
        // A leading minus sign would need a label.
        Some((suffix, _)) if !(out.is_untyped() && text.starts_with('-')) => {
            &format!("{text}{suffix}{}", dtype.bits())
        }
        _ => &format!("{dtype}({text})"),
    };
    done(out.write(text))
}

/// Writes an operand, with its dtype if it is a constant.
pub(crate) fn write_explicit<'p>(
    out: &'p mut Printer,
    expr: &PrimExpr,
    least: u8,
) -> &'p mut Printer {
    let is_constant = expr.is::<IntImm>() || expr.is::<FloatImm>();
    let is_written =
        is_constant && out.can_unpack(expr) && print_constant(expr.as_value(), out, true).is_some();
    if is_written { out } else { out.operand(expr, least) }
}

/// Whether a number without a suffix comes next.
pub(crate) fn at_bare_number(input: &Parser<'_>) -> bool {
    let token = if input.peek() == "-" { input.peek_ahead(1) } else { input.peek() };
    let is_hex = token.starts_with("0x") && !token.contains(['i', 'u']);
    is_hex || is_number(token) && token.replace('_', "").parse::<f64>().is_ok()
}

syntax!(
    IntImm,
    [Trigger::Number, Starts("-"), Starts("true"), Starts("false")],
    |node, out| print_constant(node.as_value(), out, false),
    parse: parse_constant
);
syntax!(FloatImm, [Starts("inf"), Starts("nan")], |node, out| print_constant(node.as_value(), out, false), parse: parse_constant);

fn is_number(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit()) || matches!(token, "inf" | "nan")
}

fn parse_constant(input: &mut Parser<'_>) -> Parsed {
    if matches!(input.peek(), "true" | "false") {
        return Ok(PrimExpr::from(input.value::<bool>()?).to_value());
    }
    if input.peek() == "-" && !is_number(input.peek_ahead(1)) {
        input.expect("-")?;
        let operand: PrimExpr = input.operand(UNARY)?;
        return Ok((operand * -1).to_value());
    }
    let start = input.mark();
    let expr = match input.number()? {
        (number, "") => bare(&number).ok_or_else(|| {
            input
                .error_from(start, "the integer does not fit 64 bits")
                .with_help("give it a suffix such as `i128`")
        })?,
        (number, suffix) => {
            let dtype = |(prefix, kind): &(&str, DTypeKind)| {
                DType::new(*kind, suffix.strip_prefix(prefix)?.parse().ok()?)
            };
            let unknown = || {
                let error = input.error_from(start, format_args!("unknown suffix `{suffix}`"));
                error.with_help(
                    "a suffix is `i`, `u`, `f` or `bf` and a width, as in `4i64` and `0.5f16`",
                )
            };
            constant(&number, SUFFIXES.iter().find_map(dtype).ok_or_else(unknown)?)?
        }
    };
    Ok(Expr::from(expr).into_value())
}

syntax!(DataTypeImm, [], |node, out| {
    require(out.is_implied(&node.ty, &DataTypeImm::of(node.value).ty))?;
    done(out.write(node.value))
});

syntax!(StringImm, [Trigger::String], print_string, parse: |input| Ok(StringImm::of(&input.value::<Str>()?).into_value()));

fn print_string(node: &Ref<StringImm>, out: &mut Printer) -> Option<()> {
    require(out.is_implied(&node.ty, &StringImm::of("").ty) && out.can_unpack(&node.value))?;
    done(out.string(&node.value))
}
