//! Functions and their parameters.
//!
//! A function of C takes a context, its first free slot, and room for its result as words. For a
//! tensor it takes the data, the extents, the strides and the offset. Those define the variables in
//! the parameter's type: `solve` works out `n` from an extent such as `n + 1`, and `conform` checks
//! that the rest of the type agrees.

use std::fmt::Write;

use ir_core::{DType, Ref, Result, bail};
use ir_dialects::ir::{self, PrimExpr, Var};
use ir_dialects::prim::BinaryOp;
use ir_dialects::tirx::Function;
use ir_passes::interpret::FailureKind;

use super::call::is_pointer;
use super::lane::Lane;
use super::problem::Problem;
use super::stmt::refuse_kernel;
use super::tensor::{Tensor, name_of};
use super::text::{constant, size};
use super::vector::Form;
use super::writer::declaration;
use super::{Emitter, Entry, Number, Operand, Pointer};

/// What a parameter takes.
pub(super) enum Parameter<'a> {
    Number(DType),
    Pointer,
    Tensor(&'a dyn ir::Tensor),
}

impl Parameter<'_> {
    pub(super) fn of(param: &Var) -> Result<Parameter<'_>> {
        match (param.tensor(), param.dtype()) {
            (Some(ty), _) => Lane::stored(ty.dtype()).map(|_| Parameter::Tensor(ty)),
            _ if is_pointer(param.upcast_ref()) => Ok(Parameter::Pointer),
            (_, DType::VOID) => bail!("a {} parameter cannot be compiled", param.ty.type_key()),
            (_, dtype) => Lane::of(dtype).map(|_| Parameter::Number(dtype)),
        }
    }
}

/// What messages call the parameter at `position`.
pub(super) fn parameter_name(param: &Var, position: usize) -> String {
    if param.name.is_empty() { format!("(parameter {})", position + 1) } else { name_of(param) }
}

/// Where the values of the parameters come from.
enum Source {
    /// Parameters of C, whose declarations these are.
    Caller(String),
    /// The run that Rust starts, of whose inputs this many have been read.
    Run(usize),
}

impl Emitter<'_, '_> {
    /// Translates a function that C calls, and gives the type of its result.
    pub(super) fn callee(mut self) -> Result<Option<DType>> {
        let mut source = Source::Caller(String::new());
        self.function(&mut source)?;
        if let Source::Caller(parameters) = source {
            self.finish(&parameters);
        }
        Ok(self.result)
    }

    /// Translates the function at which a checked run starts.
    pub(super) fn entry(mut self) -> Result<Entry> {
        let mut source = Source::Run(0);
        let arguments = self.function(&mut source)?;
        self.finish(", ir_run *run");
        let (name, symbol) = (&self.name, format!("{}_start", self.name));
        let _ = writeln!(
            self.unit.definitions,
            "IR_EXPORT int {symbol}(ir_run *run) {{ return ir_start(run, {name}); }}\n"
        );
        let inputs = if let Source::Run(count) = source { count } else { 0 };
        Ok(Entry { symbol, inputs, arguments, result: self.result.unwrap_or(DType::VOID) })
    }

    fn finish(&mut self, parameters: &str) {
        let (name, checks, code) = (&self.name, &self.outer_checks, &self.writer.code);
        let list = format!("(ir_context *cx, i64 slot, u64 *result{parameters})");
        let _ = writeln!(self.unit.prototypes, "static int {name}{list};");
        if checks.is_empty() {
            // Each check is a branch, and optimizing takes time in the square of their number.
            const MOST_OPTIMIZED_BYTES: usize = 256 << 10;
            let is_plain = self.is_checked() && code.len() > MOST_OPTIMIZED_BYTES;
            let head = if is_plain { "static IR_PLAIN int" } else { "static int" };
            let _ = writeln!(self.unit.definitions, "{head} {name}{list} {{\n{code}}}\n");
            return;
        }
        let names: Vec<_> =
            parameters.split(',').filter_map(|it| it.rsplit([' ', '*']).next()).collect();
        let _ = writeln!(
            self.unit.definitions,
            "static int {name}_body{list} {{\n{code}}}\n\n\
             static IR_PLAIN int {name}{list} {{\n{checks}  return {name}_body(cx, slot, result{});\n}}\n",
            names.join(", ")
        );
    }

    /// Gives the number of parameters.
    fn function(&mut self, source: &mut Source) -> Result<usize> {
        let function: Ref<Function> = self.unit.tables.functions[self.record].1.cast()?;
        let Some(body) = &function.body else { bail!("a mere declaration cannot be compiled") };
        if function.is_split_kernel() {
            refuse_kernel()?;
        }
        if function.is_packed() && self.is_checked() {
            bail!("a packed entry can be built into a library, but cannot run with checks");
        }
        self.traced("1", function.as_value());
        self.parameters(&function.params, source)?;
        self.body(body)?;
        self.leave(DType::VOID);
        Ok(function.params.len())
    }

    /// The next value from `source`, as a variable.
    fn input(&mut self, source: &mut Source, name: &str, lane: Lane) -> String {
        match source {
            Source::Caller(declarations) => self.c_parameter(declarations, name, lane.c_type(), ""),
            Source::Run(count) => {
                *count += 1;
                self.declare(
                    name,
                    lane.c_type(),
                    &lane.in_word(&format!("run->inputs[{}]", *count - 1)),
                )
            }
        }
    }

    fn c_parameter(
        &mut self,
        declarations: &mut String,
        name: &str,
        c_type: &str,
        qualifier: &str,
    ) -> String {
        let name = self.variable(name, c_type);
        let _ = write!(declarations, ", {}", declaration(c_type, &format!("{qualifier}{name}")));
        name
    }

    /// The data of the parameter at `position`, as an array of `lane`s.
    fn data(&mut self, source: &mut Source, position: usize, name: &str, lane: Lane) -> Pointer {
        let Source::Caller(declarations) = source else {
            let storage = format!(
                "(ir_storage){{run->arguments[{position}].data, run->arguments[{position}].size, 0}}"
            );
            return Pointer::to(self.declare(name, "ir_storage", &storage));
        };
        if self.is_checked() {
            let storage = self.c_parameter(declarations, name, "ir_storage", "");
            return Pointer { storage, base: self.c_parameter(declarations, "base", "i64", "") };
        }
        let qualifier = if self.has_no_alias { "restrict " } else { "" };
        Pointer::to(self.c_parameter(
            declarations,
            name,
            &format!("{}_mem *", lane.c_type()),
            qualifier,
        ))
    }

    fn parameters(&mut self, params: &[Var], source: &mut Source) -> Result<()> {
        let (is_entry, mut given) = (matches!(source, Source::Run(_)), Vec::new());
        for (position, param) in params.iter().enumerate() {
            let name = parameter_name(param, position);
            let value = match Parameter::of(param)? {
                Parameter::Number(dtype) => {
                    let lane = Lane::of(dtype)?;
                    self.linker.charge(dtype.lanes().into())?;
                    Number::of_lanes(
                        dtype,
                        (0..dtype.lanes()).map(|_| self.input(source, &name, lane)).collect(),
                    )?
                    .into()
                }
                Parameter::Pointer => {
                    if is_entry {
                        self.input(source, "length", Lane::SIZE);
                    }
                    Operand::Pointer(self.data(source, position, &name, Lane::UInt(8)))
                }
                Parameter::Tensor(ty) => {
                    given.push((param, ty, self.given_tensor(source, position, name, ty)?));
                    continue;
                }
            };
            self.define(param, value);
        }
        // A plain `n` in one shape takes precedence over an `n + 1` in an earlier one.
        for (_, ty, tensor) in &given {
            for (extent, value) in
                ty.shape().iter().zip(&tensor.shape).filter(|(it, _)| it.as_var().is_some())
            {
                self.solve(extent, value.clone())?;
            }
        }
        given.iter().try_for_each(|(_, ty, tensor)| self.bind_type(*ty, tensor))?;
        for (param, ty, tensor) in given {
            let mut stated = self.conform(ty, &tensor, is_entry)?;
            if is_entry {
                self.adopt(ty, &mut stated);
            }
            let value = self.add_tensor(stated);
            self.define(param, value);
        }
        Ok(())
    }

    fn given_tensor(
        &mut self,
        source: &mut Source,
        position: usize,
        name: String,
        ty: &dyn ir::Tensor,
    ) -> Result<Tensor> {
        let (lane, rank) = (Lane::stored(ty.dtype())?, ty.shape().len());
        let data = self.data(source, position, &name, lane);
        let mut sizes = |this: &mut Self, role: &str, count: usize| -> Vec<String> {
            (0..count).map(|_| this.input(source, &format!("{name}_{role}"), Lane::SIZE)).collect()
        };
        let shape = sizes(self, "extent", rank);
        let (strides, offset) = match self.linked_as {
            Some(_) => (sizes(self, "stride", rank), sizes(self, "offset", 1).remove(0)),
            None => (self.row_major(&shape), size(0)),
        };
        Ok(Tensor { name, dtype: ty.dtype(), lane, data, offset, shape, strides, source: None })
    }

    /// Gives a tensor of the entry the storage that its type lays out. The argument is row-major.
    fn adopt(&mut self, ty: &dyn ir::Tensor, tensor: &mut Tensor) {
        let dense = tensor.data.storage.clone();
        if ty.strides().is_empty() && ty.elem_offset().is_none() {
            // The compiler removes more checks if it sees the size.
            let bytes = self.span(tensor);
            let message = format_args!("the argument `{}` lacks elements", tensor.name);
            self.require(
                &format!("{dense}.size >= {bytes}"),
                Problem::new(FailureKind::Arguments, message),
            );
            return self.line(format_args!("{dense}.size = {bytes};"));
        }
        tensor.data.storage = self.slot(tensor);
        let copy = |goes_in: u8| {
            format!(
                "ir_rearrange({dense}, {}, {goes_in}, {});",
                tensor.data.storage,
                tensor.layout()
            )
        };
        self.line(copy(1));
        self.epilogue.push(copy(0));
    }

    /// The tensor that a parameter's type states, checked against the one that is `given`.
    fn conform(&mut self, ty: &dyn ir::Tensor, given: &Tensor, is_entry: bool) -> Result<Tensor> {
        let stated = self.lay_out(ty, &given.name, given.data.clone())?;
        let kind = if is_entry || !self.is_checked() {
            FailureKind::Arguments
        } else {
            FailureKind::Assertion
        };
        // The strides of an empty array mean nothing.
        let may_be_zero =
            |extent: &&String| !self.is_checked() && constant(extent).is_none_or(|it| it == 0);
        let or_empty: String =
            stated.shape.iter().filter(may_be_zero).map(|it| format!(" || !{it}")).collect();
        // Optimizing these checks would take the C compiler as long as a small kernel does.
        let is_outer = self.linker.uncalled.contains(&*self.unit.tables.functions[self.record].0)
            && (stated.shape.iter().chain(&stated.strides).chain([&stated.offset]))
                .all(|it| constant(it).is_some());
        let start = self.writer.code.len();
        let mut check = |what: &str, expected: &str, found: &str, excuse: &str| {
            if expected != found {
                let message =
                    format_args!("the argument `{}` has the wrong {what}: expected ", given.name);
                let problem =
                    Problem::new(kind, message).value(expected).text(", found ").value(found);
                self.require(&format!("{found} == {expected}{excuse}"), problem);
            }
        };
        for (at, extent) in given.shape.iter().enumerate() {
            check(&format!("extent in dimension {at}"), &stated.shape[at], extent, "");
        }
        if !is_entry {
            for (at, extent) in given.shape.iter().enumerate() {
                let excuse = format!(" || {extent} <= 1{or_empty}");
                check(
                    &format!("stride in dimension {at}"),
                    &stated.strides[at],
                    &given.strides[at],
                    &excuse,
                );
            }
            check("offset", &stated.offset, &given.offset, "");
        }
        if is_outer {
            self.outer_checks.extend(self.writer.code.drain(start..));
        }
        Ok(stated)
    }

    /// Defines the variables of `ty` that have no value yet, so that it describes `tensor`.
    pub(super) fn bind_type(&mut self, ty: &dyn ir::Tensor, tensor: &Tensor) -> Result<()> {
        let extents = ty.shape().iter().zip(&tensor.shape);
        let strides = ty.strides().iter().zip(&tensor.strides);
        let offset = ty.elem_offset().map(|offset| (offset, &tensor.offset));
        extents
            .chain(strides)
            .chain(offset)
            .try_for_each(|(expr, value)| self.solve(expr, value.clone()))
    }

    /// If `expr` is an undefined variable under sums and products with known operands, defines the
    /// variable so that `expr` has `value`.
    fn solve(&mut self, mut expr: &PrimExpr, mut value: String) -> Result<()> {
        while let Some((op, a, b)) = expr.as_binary() {
            self.linker.charge(1)?;
            let is_known =
                |it: &PrimExpr| it.as_int().is_some() || self.variables.contains_key(&it.address());
            let is_factor = |it: &PrimExpr| it.as_int().is_some_and(|by| by != 0);
            let (inverse, unknown, known) = match op {
                _ if is_known(a) == is_known(b) => return Ok(()),
                BinaryOp::Add if is_known(a) => (BinaryOp::Sub, b, a),
                BinaryOp::Add => (BinaryOp::Sub, a, b),
                BinaryOp::Sub if is_known(b) => (BinaryOp::Add, a, b),
                BinaryOp::Mul if is_factor(a) => (BinaryOp::Div, b, a),
                BinaryOp::Mul if is_factor(b) => (BinaryOp::Div, a, b),
                _ => return Ok(()),
            };
            let known = self.size(known)?;
            let solved = self.binary(inverse, Lane::SIZE, &value, &known);
            (expr, value) = (unknown, self.pin("i64", &solved));
        }
        let Some(var) = expr.as_var().filter(|var| !self.variables.contains_key(&var.address()))
        else {
            return Ok(());
        };
        let (name, dtype) = (name_of(var), var.dtype());
        let number =
            self.convert(Number::new(DType::INT64, Form::Uniform(value.clone()))?, dtype)?;
        if let Some(narrowed) = number.uniform().filter(|it| **it != value) {
            let wraps = format!("(i64){narrowed} != {value}");
            self.undefined_if(&wraps, format_args!("`{name}` wraps around, as it is a {dtype}"));
        }
        self.define(var, number.into());
        Ok(())
    }
}
