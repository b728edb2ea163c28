//! A matrix in a GPU's memory.

use burn::backend::Cube;
use burn::tensor::{DType, Shape, Tensor};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use cubecl::client::Client;
use cubecl::ir::{ElemType, FloatKind};
use cubecl::prelude::*;
use cubecl::server::Handle;

use crate::ops::Storage;

/// A contiguous matrix. Clones share their values.
#[derive(Clone)]
pub struct Buffer(CubeTensor);

impl Buffer {
    pub fn rows(&self) -> usize {
        self.0.meta.shape()[0]
    }

    pub fn columns(&self) -> usize {
        self.0.meta.shape()[1]
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// Whether its kernel was accepted, which it is not if the device had no room.
    pub fn is_sound(&self) -> bool {
        self.client().check([&self.0.handle]).is_ok()
    }

    pub(super) fn len(&self) -> usize {
        self.rows() * self.columns()
    }

    pub(super) fn client(&self) -> &Client {
        &self.0.client
    }

    /// A matrix on the same device, for a kernel to fill.
    pub(super) fn blank(&self, shape: [usize; 2], dtype: DType) -> Self {
        self.holding(self.client().empty(shape[0] * shape[1] * dtype.size()), shape, dtype)
    }

    /// The same, of this one's shape.
    pub(super) fn blank_like(&self, dtype: DType) -> Self {
        self.blank([self.rows(), self.columns()], dtype)
    }

    pub(super) fn zeros_like(&self) -> Self {
        Self::of(self.clone().into_tensor().zeros_like())
    }

    /// The same values, in rows of another length.
    pub(super) fn reshaped(&self, shape: [usize; 2]) -> Self {
        self.holding(self.0.handle.clone(), shape, self.dtype())
    }

    /// One of this shape that no device has room for.
    #[cfg(test)]
    pub fn failed_like(&self) -> Self {
        self.blank([1 << 20; 2], self.dtype()).reshaped([self.rows(), self.columns()])
    }

    /// Rows of indices, on the same device.
    pub(super) fn table<const N: usize>(&self, rows: impl Iterator<Item = [usize; N]>) -> Self {
        let values: Vec<u32> = rows.flatten().map(|index| index as u32).collect();
        let handle = self.client().create_from_slice(bytemuck::cast_slice(&values));
        self.holding(handle, [values.len() / N, N], DType::U32)
    }

    fn holding(&self, handle: Handle, shape: [usize; 2], dtype: DType) -> Self {
        let (client, device) = (self.client().clone(), self.0.device.clone());
        Self(CubeTensor::new_contiguous(client, device, Shape::new(shape), handle, dtype))
    }

    /// This one for a kernel to change, copied first if its values are shared.
    pub(super) fn into_unshared(self) -> Self {
        if self.0.can_mut() { self } else { Self::from_primitive(self.0.copy()) }
    }

    pub(super) fn arg(&self) -> BufferArg {
        self.0.clone().into_buffer_arg()
    }

    /// The type of its values, as a kernel names it.
    pub(super) fn element(&self) -> ElemType {
        element(self.dtype())
    }

    /// How many values a thread reads at once, if it reads them in runs of `length`.
    pub(super) fn vector_size(&self, length: usize) -> usize {
        let sizes = self.client().io_optimized_vector_sizes(self.dtype().size());
        sizes.filter(|&size| size <= 8 && length.is_multiple_of(size)).max().unwrap_or(1)
    }

    /// A launch of at least so many threads, which `ABSOLUTE_POS` numbers.
    pub(super) fn threads(&self, count: usize) -> (CubeCount, CubeDim) {
        let block = CubeDim::new_1d(128);
        (cubecl::calculate_cube_count_elemwise(self.client(), count, block), block)
    }
}

pub(super) fn element(dtype: DType) -> ElemType {
    ElemType::Float(match dtype {
        DType::F16 => FloatKind::F16,
        DType::BF16 => FloatKind::BF16,
        _ => FloatKind::F32,
    })
}

impl Storage for Buffer {
    type Backend = Cube;

    fn of(tensor: Tensor<2>) -> Self {
        let tensor = tensor.without_autodiff().try_into_primitive::<Cube>();
        Self::from_primitive(tensor.expect("the tensor is on a GPU"))
    }

    fn into_tensor(self) -> Tensor<2> {
        Tensor::from_primitive::<Cube>(self.0)
    }

    fn from_primitive(tensor: CubeTensor) -> Self {
        Self(into_contiguous(tensor))
    }

    fn into_primitive(self) -> CubeTensor {
        self.0
    }
}
