//! NumPy's `.npy` files, for the plain number types.

use ir_core::{DType, DTypeKind, Error, Result};
use ir_passes::interpret::TensorData;

const MAGIC: &[u8] = b"\x93NUMPY";
const KINDS: [(char, DTypeKind); 4] = [
    ('b', DTypeKind::Bool),
    ('i', DTypeKind::Int),
    ('u', DTypeKind::UInt),
    ('f', DTypeKind::Float),
];

pub(crate) fn read(bytes: &[u8]) -> Result<TensorData> {
    let (header, data): (&str, &[u8]) =
        split(bytes).ok_or_else(|| Error::new("this is not a .npy file, or it is cut short"))?;
    let field = |key: &str| {
        let rest: Option<(&str, &str)> =
            header.split_once(key).and_then(|(_, it)| it.split_once(':'));
        rest.map(|(_, value)| value.trim_start())
            .ok_or_else(|| Error::new(format_args!("the header has no `{key}`")))
    };
    let code: &str = field("descr")?.split(['\'', '"']).nth(1).unwrap_or_default();
    let dtype: DType = dtype_of(code).ok_or_else(|| {
        Error::new(format_args!("the type {code:?} is not a boolean, an integer or a float"))
    })?;
    let shape: Vec<usize> =
        shape_of(field("shape")?).ok_or_else(|| Error::new("the header's shape cannot be read"))?;
    let tensor: TensorData = TensorData::from_bytes(dtype, &shape, data.to_vec())?;
    let (is_big_endian, is_transposed): (bool, bool) =
        (code.starts_with('>'), field("fortran_order")?.starts_with("True"));
    if !is_big_endian && !is_transposed {
        return Ok(tensor);
    }
    let size: usize = usize::from(dtype.bits() / 8);
    let mut ordered: Vec<u8> = Vec::with_capacity(data.len());
    for position in 0..data.len() / size {
        let stored: usize = if is_transposed { column_major(position, &shape) } else { position };
        let lane: &[u8] = &data[stored * size..][..size];
        match is_big_endian {
            true => ordered.extend(lane.iter().rev()),
            false => ordered.extend(lane),
        }
    }
    TensorData::from_bytes(dtype, &shape, ordered)
}

fn split(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest): (u32, &[u8]) = match bytes.strip_prefix(MAGIC)? {
        [1, _, a, b, rest @ ..] => (u16::from_le_bytes([*a, *b]).into(), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return None,
    };
    let (header, data): (&[u8], &[u8]) = rest.split_at_checked(length as usize)?;
    Some((str::from_utf8(header).ok()?, data))
}

fn dtype_of(code: &str) -> Option<DType> {
    let code: &str = code.strip_prefix(['<', '>', '|', '='])?;
    let (letter, kind): (char, DTypeKind) =
        KINDS.into_iter().find(|(it, _)| code.starts_with(*it))?;
    DType::new(kind, code.strip_prefix(letter)?.parse::<u8>().ok()?.checked_mul(8)?)
}

fn shape_of(text: &str) -> Option<Vec<usize>> {
    let extents = text.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    extents.filter(|extent| !extent.is_empty()).map(|extent| extent.parse().ok()).collect()
}

/// Where the element with this row-major position lies in column-major order.
fn column_major(mut position: usize, shape: &[usize]) -> usize {
    shape.iter().rev().fold(0, |stored, extent| {
        let index: usize = position % extent;
        position /= extent;
        stored * extent + index
    })
}

/// The lanes of a vector become a last dimension, and `bfloat16`, which NumPy lacks, `float32`.
pub(crate) fn write(tensor: &TensorData) -> Result<Vec<u8>> {
    let dtype: DType = tensor.dtype();
    let mut shape: Vec<usize> = tensor.shape().to_vec();
    shape.extend((!dtype.is_scalar()).then_some(usize::from(dtype.lanes())));
    let Some((letter, _)) = KINDS.into_iter().find(|(_, kind)| *kind == dtype.kind()) else {
        return write(&TensorData::new(DType::FLOAT32, &shape, tensor.values())?);
    };
    let size: u8 = dtype.bits().div_ceil(8);
    let order: char = if size == 1 { '|' } else { '<' };
    let shape: String = shape.iter().map(|extent| format!("{extent},")).collect();
    let mut header: String =
        format!("{{'descr': '{order}{letter}{size}', 'fortran_order': False, 'shape': ({shape})}}");
    let start: usize = MAGIC.len() + 4;
    header +=
        &" ".repeat((start + header.len() + 1).next_multiple_of(64) - start - header.len() - 1);
    header.push('\n');
    let length: u16 =
        header.len().try_into().map_err(|_| Error::new("the tensor has too many dimensions"))?;
    Ok([MAGIC, &[1, 0], &length.to_le_bytes(), header.as_bytes(), tensor.as_bytes()].concat())
}
