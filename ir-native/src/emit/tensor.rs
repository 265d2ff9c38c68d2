//! Allocations, views and pointers.

use ir_core::{DType, Error, Ref, Result, bail, ensure};
use ir_dialects::ir::{self, Call, Expr, TensorLoad, Var};
use ir_dialects::tirx::{TileLayout, ops};
use ir_passes::interpret::FailureKind;

use super::call::{only_argument, unfit};
use super::lane::Lane;
use super::problem::Problem;
use super::text::{constant, list, product, shortened, size, sum};
use super::{Emitter, Operand, Pointer};

/// An allocation of at most this many bytes is an array of C, which the compiler can keep in
/// registers, until those of one function add up to `MOST_STACK_BYTES`.
const LARGEST_ARRAY: i64 = 16 << 10;
const MOST_STACK_BYTES: i64 = 128 << 10;

op_rules! {
    Call;
    [ops::ALLOC_TENSOR, ops::DECL_TENSOR] => |this, call| this.new_tensor(call, None);
    [ops::TENSOR_DATA_PTR] => |this, call| this.address(only_argument(call)?).map(Operand::Pointer);
    [ops::ADDRESS_OF] => |this, call| match only_argument(call)?.downcast_ref::<TensorLoad>() {
        Some(load) => this.address_of(load).map(Operand::Pointer),
        None => bail!("the address of anything but an element cannot be compiled"),
    };
    [ops::PTR_BYTE_OFFSET, ops::HANDLE_ADD_BYTE_OFFSET] => |this, call| match &*call.args {
        [pointer, bytes, ..] => {
            let (pointer, bytes) = (this.address(pointer)?, this.size(bytes)?);
            Ok(Operand::Pointer(this.advance(pointer, &bytes)))
        }
        _ => Err(unfit(call)),
    };
    [ops::ISNULLPTR] => |this, call| {
        let pointer = this.address(only_argument(call)?)?;
        this.truth(call, if this.is_checked() { "0".to_owned() } else { format!("!{}", pointer.storage) })
    };
}

/// Where the elements of a tensor lie. All its sizes are variables or literals.
#[derive(Clone)]
pub(super) struct Tensor {
    /// What messages call it.
    pub name: String,
    pub dtype: DType,
    pub lane: Lane,
    pub data: Pointer,
    /// From `data` to the first element, in elements.
    pub offset: String,
    pub shape: Vec<String>,
    pub strides: Vec<String>,
    /// For a tensor of a block's `match_buffers`: the position of its source in `Emitter::tensors`,
    /// and the first index of the region in each dimension of the source.
    pub source: Option<(usize, Vec<String>)>,
}

impl Tensor {
    pub(super) fn element_bytes(&self) -> i64 {
        self.lane.bytes() as i64 * i64::from(self.dtype.lanes())
    }

    /// How many elements lie between `data` and the one at `indices`.
    pub(super) fn position(&self, indices: &[String]) -> String {
        let steps = indices.iter().zip(&self.strides).map(|(index, stride)| product(index, stride));
        steps.fold(self.offset.clone(), |position, step| sum(&position, &step))
    }

    /// The arguments by which the runtime takes its layout.
    pub(super) fn layout(&self) -> String {
        let array = |sizes: &[String]| {
            if sizes.is_empty() { "0".to_owned() } else { format!("(i64[]){{{}}}", list(sizes)) }
        };
        let (rank, shape, strides) = (self.shape.len(), array(&self.shape), array(&self.strides));
        format!("{}, {}, {rank}, {shape}, {strides}", self.element_bytes(), self.offset)
    }

    /// The bytes of its storage, if they are few enough and known now.
    fn fixed_bytes(&self) -> Option<i64> {
        let known = |code: &String| i64::try_from(constant(code)?).ok().filter(|it| *it >= 0);
        let last = self.shape.iter().zip(&self.strides).try_fold(
            known(&self.offset)?,
            |last, (extent, stride)| {
                last.checked_add(
                    (known(extent).filter(|it| *it > 0)? - 1).checked_mul(known(stride)?)?,
                )
            },
        )?;
        last.checked_add(1)?.checked_mul(self.element_bytes())
    }
}

impl Pointer {
    pub(super) fn to(storage: String) -> Pointer {
        Pointer { storage, base: size(0) }
    }

    /// In a library, the pointer of C.
    pub(super) fn address(&self) -> String {
        match constant(&self.base) {
            Some(0) => format!("(void *){}", self.storage),
            _ => format!("(void *)((char *){} + {})", self.storage, self.base),
        }
    }
}

pub(super) fn tensor_type(expr: &Expr) -> Result<&(dyn ir::Tensor + 'static)> {
    expr.tensor()
        .ok_or_else(|| Error::new(format_args!("a {} is not a tensor type", expr.ty.type_key())))
}

/// What messages call `var`.
pub(super) fn name_of(var: &Var) -> String {
    if var.name.is_empty() { "(nameless)".to_owned() } else { shortened(&var.name, 200) }
}

impl Emitter<'_, '_> {
    pub(super) fn add_tensor(&mut self, tensor: Tensor) -> Operand {
        self.tensors.push(tensor);
        Operand::Tensor(self.tensors.len() - 1)
    }

    /// The type of a variable that can hold any storage.
    pub(super) fn storage_type(&self) -> &'static str {
        if self.is_checked() { "ir_storage" } else { "void *" }
    }

    /// Notes that the variable `storage` may lead into the storage of another.
    pub(super) fn note_alias(&mut self, storage: &str) {
        self.writer.variables.entry(storage.to_owned()).and_modify(|it| it.may_alias = true);
    }

    /// The first slot of the context that no allocation in scope has.
    pub(super) fn next_slot(&self) -> String {
        if self.slots == 0 { "slot".to_owned() } else { format!("slot + {}", self.slots) }
    }

    /// An `alloc_tensor` or a `decl_tensor`, perhaps as the value of `var`.
    #[inline(never)]
    pub(super) fn new_tensor(&mut self, call: &Ref<Call>, var: Option<&Var>) -> Result<Operand> {
        let ty = tensor_type(var.map_or(call.upcast_ref(), Ref::upcast_ref))?;
        let name = var.map_or("tensor".to_owned(), name_of);
        let tensor = match (call.is_call_of(ops::ALLOC_TENSOR), &*call.args) {
            (true, []) => self.allocate(ty, &name, var.is_some())?,
            (true, _) => bail!("an allocation at a given address cannot be compiled"),
            (false, [data]) => {
                let Operand::Pointer(data) = self.expr(data)? else {
                    bail!("the data of a tensor is not a pointer");
                };
                self.lay_out(ty, &name, data)?
            }
            (false, _) => return Err(unfit(call)),
        };
        Ok(self.add_tensor(tensor))
    }

    /// Only an allocation that `is_statement` is sure to be used within its own block of C.
    pub(super) fn allocate(
        &mut self,
        ty: &dyn ir::Tensor,
        name: &str,
        is_statement: bool,
    ) -> Result<Tensor> {
        let was_sizing = std::mem::replace(&mut self.is_sizing, true);
        let tensor = self.lay_out(ty, name, Pointer::to(String::new()));
        self.is_sizing = was_sizing;
        let mut tensor = tensor?;
        let room = LARGEST_ARRAY.min(MOST_STACK_BYTES - self.stack_bytes);
        tensor.data.storage =
            match tensor.fixed_bytes().filter(|bytes| is_statement && *bytes <= room) {
                Some(bytes) => self.array(&tensor, bytes),
                None => self.slot(&tensor),
            };
        Ok(tensor)
    }

    fn array(&mut self, tensor: &Tensor, bytes: i64) -> String {
        self.stack_bytes += bytes;
        if self.is_checked() {
            let data = self.fresh("bytes");
            self.line(format_args!("char {data}[{bytes}], {data}_written[{bytes}] = {{0}};"));
            let storage = format!("(ir_storage){{{data}, {bytes}, (u8 *){data}_written}}");
            return self.declare(&tensor.name, "ir_storage", &storage);
        }
        let (ty, count) = (tensor.lane.c_type(), bytes / tensor.lane.bytes() as i64);
        let name = self.variable(&tensor.name, &format!("{ty}_mem *"));
        let alignment = (bytes as usize).next_power_of_two().min(self.unit.settings.vector_bytes);
        self.line(format_args!("{ty} {name}[{count}] __attribute__((aligned({alignment})));"));
        name
    }

    /// The bytes from the start of the storage of `tensor` to the end of its last element.
    pub(super) fn span(&mut self, tensor: &Tensor) -> String {
        if let Some(bytes) = tensor.fixed_bytes() {
            return size(bytes);
        }
        let (name, bytes) =
            (&tensor.name, self.declare("bytes", "i64", &format!("ir_span({})", tensor.layout())));
        let problem =
            Problem::new(FailureKind::OutOfRange, format_args!("`{name}` has a negative extent"));
        self.require(&format!("{bytes} != -1"), problem);
        let problem = Problem::new(
            FailureKind::Unsupported,
            format_args!("`{name}` has a negative stride or offset"),
        );
        self.require(&format!("{bytes} >= 0"), problem);
        bytes
    }

    /// New storage for `tensor`, in the next slot of the context.
    pub(super) fn slot(&mut self, tensor: &Tensor) -> String {
        let (bytes, slot) = (self.span(tensor), self.next_slot());
        self.slots += 1;
        let problem =
            Problem::new(FailureKind::MemoryLimit, "there is no room for the ").value(&bytes);
        let problem = problem.text(format_args!(" bytes of `{}`", tensor.name));
        if self.is_checked() {
            let storage = self.declare(
                &tensor.name,
                "ir_storage",
                &format!("ir_new_storage(cx, {slot}, {bytes})"),
            );
            self.require(&format!("{storage}.data"), problem);
            self.spend(&format!("{bytes} / 64"));
            // The compiler removes more checks if it sees the size.
            self.line(format_args!("{storage}.size = {bytes};"));
            return storage;
        }
        self.unit.allocates = true;
        let ty = format!("{}_mem *", tensor.lane.c_type());
        let storage = self.declare(&tensor.name, &ty, &format!("ir_allocate(cx, {slot}, {bytes})"));
        self.require(&storage, problem);
        storage
    }

    /// Evaluates the type of a tensor on `data`.
    pub(super) fn lay_out(
        &mut self,
        ty: &dyn ir::Tensor,
        name: &str,
        data: Pointer,
    ) -> Result<Tensor> {
        let (lane, shape) = (Lane::stored(ty.dtype())?, self.sizes(ty.shape())?);
        let strides = match ty.strides() {
            [] => self.row_major(&shape),
            strides if strides.len() == shape.len() => self.sizes(strides)?,
            _ => bail!("`{}` lacks one stride for each extent", name.escape_debug()),
        };
        let offset = ty.elem_offset().map_or(Ok(size(0)), |offset| self.size(offset))?;
        self.require_row_major_layout(ty, name)?;
        Ok(Tensor {
            name: name.to_owned(),
            dtype: ty.dtype(),
            lane,
            data,
            offset,
            shape,
            strides,
            source: None,
        })
    }

    /// A product that wraps around, since nothing has checked its factors yet.
    fn unchecked_product(&mut self, a: &str, b: &str) -> String {
        let is_folded = [a, b].iter().any(|it| constant(it) == Some(1))
            || constant(a).and(constant(b)).is_some();
        let code = if is_folded { product(a, b) } else { format!("(i64)((u64){a} * {b})") };
        self.pin_as("stride", "i64", &code)
    }

    pub(super) fn row_major(&mut self, shape: &[String]) -> Vec<String> {
        let mut strides = vec![size(1); shape.len()];
        for at in (1..shape.len()).rev() {
            strides[at - 1] = self.unchecked_product(&strides[at], &shape[at]);
        }
        strides
    }

    fn require_row_major_layout(&mut self, ty: &dyn ir::Tensor, name: &str) -> Result<()> {
        let Some(layout) = ty.layout() else { return Ok(()) };
        let refusal =
            format!("`{}` cannot be compiled, as its layout is not row-major", name.escape_debug());
        let is_in_memory = |tile: &&Ref<TileLayout>| {
            tile.replica.is_empty()
                && tile.offset.iter().all(|(_, offset)| offset.as_int() == Some(0))
                && tile.shard.iter().all(|digit| digit.axis.name == "m")
        };
        let Some(tile) = layout.downcast_ref().filter(is_in_memory) else { bail!("{refusal}") };
        let mut expected = size(1);
        for digit in tile.shard.iter().rev() {
            let (extent, stride) = (self.size(&digit.extent)?, self.size(&digit.stride)?);
            match [&stride, &expected, &extent].map(|it| constant(it)) {
                _ if stride == expected => {}
                [Some(_), Some(_), Some(extent)] => ensure!(extent <= 1, "{refusal}"),
                _ => self.require(
                    &format!("{stride} == {expected} || {extent} <= 1"),
                    Problem::new(FailureKind::Unsupported, &refusal),
                ),
            }
            expected = self.unchecked_product(&expected, &extent);
        }
        Ok(())
    }

    /// The data of a tensor, or a pointer as it is.
    pub(super) fn pointer(&self, value: Operand) -> Result<Pointer> {
        match value {
            Operand::Tensor(tensor) => Ok(self.tensors[tensor].data.clone()),
            Operand::Pointer(pointer) => Ok(pointer),
            _ => bail!("expected a tensor or a pointer"),
        }
    }

    pub(super) fn address(&mut self, expr: &Expr) -> Result<Pointer> {
        self.expr(expr).and_then(|value| self.pointer(value))
    }

    pub(super) fn advance(&mut self, pointer: Pointer, bytes: &str) -> Pointer {
        Pointer { base: self.pin_as("base", "i64", &sum(&pointer.base, bytes)), ..pointer }
    }

    /// The position in `tensors` of the tensor that `expr` is, which has the dtype and the rank that
    /// its type states.
    pub(super) fn tensor(&mut self, expr: &Expr) -> Result<usize> {
        let ty = tensor_type(expr)?;
        match self.expr(expr)? {
            Operand::Tensor(at)
                if (self.tensors[at].dtype, self.tensors[at].shape.len())
                    == (ty.dtype(), ty.shape().len()) =>
            {
                Ok(at)
            }
            _ => bail!("the value is not a tensor of its type"),
        }
    }

    #[inline(never)]
    fn address_of(&mut self, load: &Ref<TensorLoad>) -> Result<Pointer> {
        self.admit(load.as_value())?;
        let (tensor, indices) = (self.tensor(&load.source)?, self.sizes(&load.indices)?);
        let tensor = &self.tensors[tensor];
        let bytes = product(&tensor.position(&indices), &size(tensor.element_bytes()));
        Ok(self.advance(tensor.data.clone(), &bytes))
    }
}
