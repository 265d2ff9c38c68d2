//! Random arguments.

use ir_core::testing::Random;
use ir_core::{DType, Error, Result};
use ir_dialects::ir::Var;
use ir_dialects::tirx::Function;

use super::code::Routine;
use super::compile::{self, Parameter};
use super::failure::Fault;
use super::format::Format;
use super::machine::{Finish, Machine};
use super::{Argument, Limits, Scalar, TensorData};

/// Which values a seed favours. No one kind suits every program: an index must be small, a guard
/// needs a zero, and a narrowing cast shows only on large values.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Indices,
    Signed,
    ZeroScalars,
    Bits,
    Negative,
    Wide,
    Special,
    Positive,
}

const STYLES: [Style; 8] = [
    Style::Indices,
    Style::Signed,
    Style::ZeroScalars,
    Style::Bits,
    Style::Negative,
    Style::Wide,
    Style::Special,
    Style::Positive,
];

pub(super) fn arguments(function: &Function, seed: u64, limits: &Limits) -> Result<Vec<Argument>> {
    let style: Style = STYLES[seed as usize % STYLES.len()];
    let mut random: Random = Random::new(seed);
    // Assertions often ask for a multiple of some power of two.
    let unit: i64 = *random.pick(&[1, 1, 1, 4, 4, 8]);
    let mut extent = || unit * random.between(1, if unit == 1 { 7 } else { 3 });
    let (routine, sizes): (Routine, Vec<Vec<u32>>) =
        compile::shapes(function, limits, &mut extent).map_err(to_error)?;
    let routines: [Routine; 1] = [routine];
    let finish: Finish<'_> =
        Machine::new(&routines, &[], limits).run(&[]).map_err(|(fault, _)| to_error(fault))?;
    let mut memory_left: u64 = limits.max_memory;
    let mut argument = |(param, registers): (&Var, &Vec<u32>)| {
        let sizes: Vec<i64> =
            registers.iter().map(|at| finish.registers[*at as usize] as i64).collect();
        match Parameter::of(param).map_err(to_error)? {
            Parameter::Number(_) if !sizes.is_empty() => Ok(sizes[0].into()),
            Parameter::Number(dtype) if dtype.is_scalar() && style == Style::ZeroScalars => {
                Ok(0.into())
            }
            Parameter::Number(dtype) if dtype.is_scalar() => {
                let format: Format = Format::of(dtype).map_err(to_error)?;
                Ok(Argument::Scalar(value(&mut random, style, format)))
            }
            Parameter::Number(dtype) => tensor(&mut random, style, dtype, &[], &mut memory_left),
            Parameter::Tensor(ty) => {
                tensor(&mut random, style, ty.dtype(), &sizes, &mut memory_left)
            }
            Parameter::Pointer => Err(Error::new("the size behind a pointer is unknown")),
        }
    };
    let named = |pair: (&Var, &Vec<u32>)| {
        let context = format_args!("no random value for `{}`", pair.0.name);
        argument(pair).map_err(|error| error.context(context))
    };
    function.params.iter().zip(&sizes).map(named).collect()
}

fn to_error(fault: Fault) -> Error {
    Error::new(fault.0.1)
}

fn tensor(
    random: &mut Random,
    style: Style,
    dtype: DType,
    shape: &[i64],
    memory_left: &mut u64,
) -> Result<Argument> {
    let format: Format = Format::stored(dtype).map_err(to_error)?;
    let extents: Vec<usize> = (shape.iter().map(|extent| usize::try_from(*extent)))
        .collect::<Result<_, _>>()
        .map_err(|_| Error::new(format_args!("its shape is {shape:?}")))?;
    let count: usize = extents.iter().fold(dtype.lanes().into(), |n, by| n.saturating_mul(*by));
    *memory_left = (memory_left.checked_sub(count.saturating_mul(format.bytes()) as u64))
        .ok_or_else(|| Error::new(format_args!("the shape {shape:?} exceeds the memory limit")))?;
    // Chance alone would often leave a small tensor without any of these.
    const EXTREMES: [f64; 3] = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let lane = |position: usize| match style == Style::Special && format.is_float() && position < 4
    {
        true => Scalar::Float(*random.pick(&EXTREMES)),
        false => value(random, style, format),
    };
    TensorData::new(dtype, &extents, (0..count).map(lane)).map(Into::into)
}

fn value(random: &mut Random, style: Style, format: Format) -> Scalar {
    let lane: u64 = match format.is_float() {
        true => format.encode_float(float(random, style)),
        false => format.wrap(integer(random, style, format) as u64),
    };
    format.scalar(lane)
}

fn integer(random: &mut Random, style: Style, format: Format) -> i64 {
    match style {
        Style::Indices | Style::ZeroScalars => random.between(0, 3),
        Style::Bits => random.between(0, 1),
        Style::Positive => random.between(1, 8),
        // Wrapping is defined for these, and 32-bit products of 16-bit values rarely overflow.
        Style::Wide if !format.is_signed() || format.bits() <= 8 => random.next_u64() as i64,
        Style::Wide => random.between(-300, 300),
        _ if !format.is_signed() => random.between(0, 16),
        Style::Negative => random.between(-9, 1),
        Style::Signed | Style::Special => random.between(-8, 8),
    }
}

fn float(random: &mut Random, style: Style) -> f64 {
    const SPECIAL: [f64; 7] = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 1e30, 1e-40];
    let fraction: f64 = random.between(1, 1 << 40) as f64 / (1u64 << 40) as f64;
    match style {
        Style::Special if random.one_in(2) => *random.pick(&SPECIAL),
        Style::Indices | Style::Positive => 2.0 * fraction,
        Style::Bits | Style::ZeroScalars => random.between(-8, 8) as f64 / 4.0,
        Style::Wide => 200.0 * fraction - 100.0,
        Style::Signed | Style::Negative | Style::Special => 4.0 * fraction - 2.0,
    }
}
