//! The entries of a library, which take their arguments as tvm-ffi passes them.

use std::fmt::Write;

use ir_core::{Context, DType, ObjectVisitor, Order, Ref, Result, Value, bail, ensure};
use ir_dialects::ir::{GlobalVar, Tensor};
use ir_dialects::tirx::{Function, functions};
use rustc_hash::FxHashSet;

use super::Unit;
use super::lane::Lane;
use super::signature::{Parameter, parameter_name};
use super::text::string;

/// tvm-ffi gives these a meaning of its own, after its prefix.
const RESERVED: [&str; 3] = ["_library_", "_metadata_", "_doc_"];

/// The functions of `root` that a library exports, each with its symbol: its `global_symbol`, or else
/// its name. One that has no `global_symbol` and is called by another stays private, if its name or
/// its types are unfit for an entry.
pub(crate) fn exported_names(root: &Value) -> Result<Vec<(String, String)>> {
    let all = functions(root);
    let (called, mut taken, mut exports) = (called_names(root)?, FxHashSet::default(), Vec::new());
    for (name, function) in all.iter().filter(|(_, function)| function.body.is_some()) {
        let stated = function.attrs.dict.get_str("global_symbol").and_then(Value::as_str);
        let symbol = stated.unwrap_or(name);
        let is_plain = !symbol.is_empty()
            && symbol.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !RESERVED.iter().any(|prefix| symbol.starts_with(prefix));
        let has_vector = function.params.iter().any(|it| it.dtype().lanes() > 1)
            || function
                .ret_type
                .downcast_ref::<ir_dialects::ir::PrimType>()
                .is_some_and(|it| it.dtype.lanes() > 1);
        if stated.is_none() && called.contains(*name) && (!is_plain || has_vector) {
            continue;
        }
        let shown = symbol.escape_debug();
        ensure!(is_plain, "`{shown}` cannot be the name of an entry; use letters, digits and `_`");
        ensure!(taken.insert(symbol), "two functions have the symbol `{shown}`");
        exports.push((name.to_string(), symbol.to_owned()));
    }
    ensure!(!exports.is_empty(), "this {} has no function to compile", root.type_key());
    Ok(exports)
}

/// The names of the functions of `root` that another one calls.
pub(super) fn called_names(root: &Value) -> Result<FxHashSet<String>> {
    let mut called = FxHashSet::default();
    for (own, function) in functions(root) {
        let note = |name: &Ref<GlobalVar>| {
            called.extend((name.name_hint != *own).then(|| name.name_hint.to_string()))
        };
        Context::new().once_per_node().walk(ObjectVisitor, function, Order::Pre, note)?;
    }
    Ok(called)
}

/// The entry `symbol`, which calls the function `c_name`.
pub(super) fn entry(
    unit: &mut Unit,
    symbol: &str,
    c_name: &str,
    function: &Function,
    result: Option<DType>,
) -> Result<String> {
    const PARAMETERS: &str = "const ir_any *args, i32 count, ir_any *result";
    let (name, mut body) = (unit.function_name(symbol, "unpack"), String::new());
    if function.is_packed() {
        let kinds = function.params.iter().map(|param| match Parameter::of(param) {
            Ok(Parameter::Pointer) => DType::HANDLE,
            _ => param.dtype(),
        });
        let usual = [DType::HANDLE, DType::HANDLE, DType::INT32, DType::HANDLE];
        ensure!(
            kinds.eq(usual) && result.is_none_or(|it| it == DType::INT32),
            "the packed entry lacks the usual signature"
        );
        let _ = write!(
            body,
            "  u64 code = 0;\n  if ({c_name}(cx, 0, &code, 0, (void *)args, count, result) < 0) return -1;\n  \
             return code ? ir_fail(cx, 0, \"RuntimeError\", \"`{symbol}` reports an error\") : 0;\n"
        );
    } else {
        unpack(unit, &mut body, symbol, c_name, function, result)?;
    }
    Ok(format!(
        "static IR_PLAIN int {name}(ir_context *cx, {PARAMETERS}) {{\n{body}}}\n\n\
         IR_EXPORT IR_PLAIN int __tvm_ffi_{symbol}(void *self, {PARAMETERS}) {{\n  \
         IR_CALL({name});\n}}\n\n"
    ))
}

fn unpack(
    unit: &mut Unit,
    body: &mut String,
    symbol: &str,
    c_name: &str,
    function: &Function,
    result: Option<DType>,
) -> Result<()> {
    let needed = function.params.len();
    let plural = if needed == 1 { "" } else { "s" };
    let _ = writeln!(
        body,
        "  if (count != {needed}) return ir_fail(cx, 0, \"TypeError\", \"`%s` takes {needed} argument{plural}, not %d\", \"{symbol}\", count);"
    );
    let mut values = String::new();
    for (at, param) in function.params.iter().enumerate() {
        let name = string(&parameter_name(param, at));
        values += ", ";
        values += &match Parameter::of(param)? {
            Parameter::Number(dtype) => number(unit, body, at, &name, dtype)?,
            Parameter::Tensor(ty) => tensor(body, at, &name, ty)?,
            Parameter::Pointer => {
                unit.takes_pointers = true;
                let _ = writeln!(
                    body,
                    "  void *a{at};\n  if (ir_pointer_of(cx, &args[{at}], {name}, &a{at}) < 0) return -1;"
                );
                format!("a{at}")
            }
        };
    }
    let Some(dtype) = result else {
        let _ = writeln!(body, "  return {c_name}(cx, 0, 0{values});");
        return Ok(());
    };
    ensure!(dtype.is_scalar(), "tvm-ffi cannot pass the vector {dtype} as a result");
    let value = match Lane::of(dtype)? {
        Lane::Bool => "IR_BOOL, .integer = word".to_owned(),
        Lane::Int(_) | Lane::UInt(_) => "IR_INT, .integer = word".to_owned(),
        Lane::F16 => "IR_FLOAT, .real = ir_from_f16(word)".to_owned(),
        Lane::BF16 => "IR_FLOAT, .real = ir_from_bf16(word)".to_owned(),
        lane => format!("IR_FLOAT, .real = {}", lane.in_word("word")),
    };
    if Lane::of(dtype)?.is_half() {
        unit.need_halves();
    }
    let _ = writeln!(
        body,
        "  u64 word;\n  int status = {c_name}(cx, 0, &word{values});\n  if (status > 0) *result = (ir_any){{{value}}};\n  return status;"
    );
    Ok(())
}

/// Checks the argument `at`, and gives what to pass on for it.
fn number(
    unit: &mut Unit,
    body: &mut String,
    at: usize,
    name: &str,
    dtype: DType,
) -> Result<String> {
    if !dtype.is_scalar() {
        bail!("tvm-ffi cannot pass the vector {dtype} as an argument");
    }
    let (lane, argument) = (Lane::of(dtype)?, format!("args[{at}]"));
    let (last, noun) =
        if lane.is_float() { ("IR_FLOAT", "a number") } else { ("IR_BOOL", "an integer") };
    let _ = writeln!(
        body,
        "  if ({argument}.type < IR_INT || {argument}.type > {last})\n    \
         return ir_fail(cx, 0, \"TypeError\", \"the argument `%s` must be {noun}\", {name});"
    );
    if lane.is_float() {
        let real = format!("({argument}.type == IR_FLOAT ? {argument}.real : {argument}.integer)");
        if !lane.is_half() {
            return Ok(real);
        }
        unit.need_halves();
        return Ok(format!("ir_to_{}(ir_round_to_odd{real})", format!("{lane:?}").to_lowercase()));
    }
    // tvm-ffi passes a `uint64` as the signed integer of the same bits.
    if lane.bits() < 64 {
        let (least, greatest) = lane.range();
        let _ = writeln!(
            body,
            "  if ({argument}.integer < {least}LL || {argument}.integer > {greatest}LL)\n    \
             return ir_fail(cx, 0, \"ValueError\", \"the argument `%s` is %lld, which is no {dtype}\", {name}, {argument}.integer);"
        );
    }
    Ok(format!("{argument}.integer"))
}

/// As [`number`]. The function itself checks the extents and the strides.
fn tensor(body: &mut String, at: usize, name: &str, ty: &dyn Tensor) -> Result<String> {
    let (dtype, lane, rank) = (ty.dtype(), Lane::stored(ty.dtype())?, ty.shape().len());
    let code = match lane {
        Lane::Int(_) => 0,
        Lane::UInt(_) => 1,
        Lane::F16 | Lane::F32 | Lane::F64 => 2,
        Lane::BF16 => 4,
        Lane::Bool => 6,
    };
    let (bits, lanes) = (8 * lane.bytes(), usize::from(dtype.lanes()));
    let _ = writeln!(
        body,
        "  const ir_tensor *a{at} = ir_tensor_of(cx, &args[{at}], {name}, \"{dtype}\", {code}, {bits}, {lanes}, {rank});\n  if (!a{at}) return -1;"
    );
    let bytes = lane.bytes() * lanes;
    let (skipped, offset) = match ty.elem_offset() {
        Some(_) => {
            (format!("a{at}->byte_offset % {bytes}"), format!("a{at}->byte_offset / {bytes}"))
        }
        None => (format!("a{at}->byte_offset"), "0".to_owned()),
    };
    let extents: String = (0..rank).map(|d| format!("a{at}->shape[{d}], ")).collect();
    let strides: String = (0..rank).map(|d| format!("ir_stride(a{at}, {d}), ")).collect();
    Ok(format!("\n      (void *)((u64)a{at}->data + {skipped}), {extents}{strides}{offset}"))
}
