//! Weights, under the names that checkpoints give them.

use std::fs::File;
use std::sync::{Arc, OnceLock};

use burn::tensor::{DType, Device, Tensor};
use half::slice::HalfFloatSliceExt;
use positioned_io::ReadAt;
use textassay_core::Result;

use super::{Dense, indices};
#[cfg(feature = "gpu")]
use crate::gpu::{Buffer, convert};
use textassay_kernels::attention::Absorbed;
use textassay_kernels::int8::Quantized;
use textassay_kernels::panels::Panels;
use textassay_kernels::view::View;

/// Where a model's weights come from.
pub trait Source {
    /// The tensor `name`, which must have `shape`, in f32 on the CPU. A vector comes as one row,
    /// and a third axis is joined to the second.
    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor<2>>;

    /// Whether it has that tensor.
    fn has(&self, _name: &str) -> Result<bool> {
        Ok(true)
    }

    /// Where that tensor lies, if it has that shape and can be read from there as it is.
    fn stored(&self, _name: &str, _shape: &[usize]) -> Result<Option<Stored>> {
        Ok(None)
    }
}

/// The place of a matrix in an open file, whose length has been checked.
#[derive(Clone)]
pub struct Stored {
    pub file: Arc<File>,
    pub offset: u64,
    /// f32, f16 or bf16.
    pub float: DType,
}

impl Stored {
    fn read(&self, first: usize, values: &mut [f32]) {
        let read = |bytes: &mut [u8]| {
            let read =
                self.file.read_exact_at(self.offset + (first * self.float.size()) as u64, bytes);
            read.expect("a model's weight file must stay readable while the model is in use")
        };
        if self.float == DType::F32 {
            return read(bytemuck::cast_slice_mut(values));
        }
        let mut halves = vec![0u16; values.len()];
        read(bytemuck::cast_slice_mut(&mut halves));
        match self.float {
            DType::F16 => {
                bytemuck::cast_slice::<_, half::f16>(&halves).convert_to_f32_slice(values)
            }
            _ => bytemuck::cast_slice::<_, half::bf16>(&halves).convert_to_f32_slice(values),
        }
    }
}

/// One tensor of a model.
///
/// On the CPU a matrix stays in its file until it is needed whole. So a model starts at once, and
/// holds neither its table of words nor, in int8, its f32 weights.
#[derive(Clone)]
pub struct Param {
    /// The checkpoint's tensors that are stacked in this one.
    pub names: Vec<String>,
    /// The shape of each of them.
    pub shape: Vec<usize>,
    /// Where each of them lies, unless the value is in memory from the start.
    stored: Vec<Stored>,
    pub(super) forms: Arc<Forms>,
}

/// A weight in each form that has been asked for.
#[derive(Default)]
pub(super) struct Forms {
    value: OnceLock<Tensor<2>>,
    #[cfg(feature = "gpu")]
    halves: [OnceLock<Buffer>; 2],
    pub packed: OnceLock<Panels>,
    pub quantized: OnceLock<Quantized>,
    pub absorbed: OnceLock<Absorbed>,
}

impl Forms {
    fn of(value: Tensor<2>) -> Arc<Self> {
        Arc::new(Self { value: value.into(), ..Self::default() })
    }
}

impl Param {
    /// The tensors `names`, each of `shape`, stacked along their first axis.
    pub fn load(
        source: &dyn Source,
        names: Vec<String>,
        shape: &[usize],
        device: &Device,
    ) -> Result<Self> {
        let stored = names.iter().map(|name| source.stored(name, shape));
        let stored = stored.collect::<Result<Option<_>>>()?;
        if let Some(stored) = stored.filter(|_| shape.len() == 2 && *device == Device::flex()) {
            return Ok(Self { names, shape: shape.to_vec(), stored, forms: Arc::default() });
        }
        let mut parts: Vec<_> =
            names.iter().map(|name| source.tensor(name, shape)).collect::<Result<_>>()?;
        let value = match parts.len() {
            1 => parts.remove(0),
            _ => Tensor::cat(parts, 2 - shape.len()),
        };
        let value = value.to_device(device);
        #[cfg(feature = "gpu")]
        textassay_core::ensure!(
            *device == Device::flex() || <Buffer as super::Storage>::of(value.clone()).is_sound(),
            "the GPU has no room for the model's weights; free its memory, or use `device=cpu`"
        );
        Ok(Self { names, shape: shape.to_vec(), ..Self::from(value) })
    }

    /// Those of `params` that have a name. A bias that a checkpoint lacks is zeros, and has none.
    pub fn named(params: [&mut Self; 2]) -> Vec<&mut Self> {
        params.into_iter().filter(|param| !param.names.is_empty()).collect()
    }

    pub fn value(&self) -> Tensor<2> {
        self.forms.value.get_or_init(|| self.glance()).clone()
    }

    /// The value, which is not kept if it has to be read.
    pub fn glance(&self) -> Tensor<2> {
        self.forms.value.get().cloned().unwrap_or_else(|| {
            let size: usize = self.shape.iter().product();
            let mut values = vec![0.0; self.stored.len() * size];
            values.chunks_mut(size).zip(&self.stored).for_each(|(part, from)| from.read(0, part));
            Dense::new(values, self.shape[1]).into_tensor()
        })
    }

    /// Some rows of a table.
    pub fn rows(&self, rows: impl Iterator<Item = usize>) -> Tensor<2> {
        let ([table], None) = (&self.stored[..], self.forms.value.get()) else {
            let table = self.value();
            let rows = indices(rows, &table.device().without_autodiff());
            return table.select(0, rows);
        };
        let (width, rows) = (self.shape[1], Vec::from_iter(rows));
        let mut values = vec![0.0; rows.len() * width];
        for (values, row) in values.chunks_mut(width).zip(rows) {
            assert!(row < self.shape[0], "row {row} is not in {}", self.names[0]);
            table.read(row * width, values);
        }
        Dense::new(values, width).into_tensor()
    }

    /// A table in blocks of at most `rows` rows, so that it is never converted all at once. One that is
    /// in memory stays whole.
    pub fn blocks(&self, rows: usize) -> Vec<Self> {
        if self.forms.value.get().is_some() {
            return vec![self.clone()];
        }
        let (count, width) = (self.shape[0], self.shape[1]);
        let mut blocks = Vec::new();
        for (name, table) in self.names.iter().zip(&self.stored) {
            for first in (0..count).step_by(rows) {
                let offset = table.offset + (first * width * table.float.size()) as u64;
                blocks.push(Self {
                    names: vec![name.clone()],
                    shape: vec![rows.min(count - first), width],
                    stored: vec![Stored { offset, ..table.clone() }],
                    forms: Arc::default(),
                });
            }
        }
        blocks
    }

    /// The rows of a matrix, with all that are stacked in it.
    pub fn height(&self) -> usize {
        self.names.len().max(1) * self.shape[0]
    }

    pub fn is_tracked(&self) -> bool {
        self.forms.value.get().is_some_and(Tensor::is_tracked)
    }

    /// Another form of the value, on the CPU.
    pub(super) fn convert<T>(&self, convert: impl FnOnce(View) -> T) -> T {
        convert(Dense::of(self.glance()).view())
    }

    /// The value on a GPU, in the type of a matrix product.
    #[cfg(feature = "gpu")]
    pub(super) fn cast(&self, to: burn::tensor::DType) -> Buffer {
        use burn::tensor::DType;
        let kept = &self.forms.halves[usize::from(to == DType::BF16)];
        if let Some(half) = kept.get().filter(|half| half.dtype() == to) {
            return half.clone();
        }
        let cast = convert(&super::Storage::of(self.value()), to, None);
        // One that the device had no room for is made again.
        if to != DType::F32 && cast.is_sound() {
            kept.get_or_init(|| cast.clone());
        }
        cast
    }

    /// Replaces the value. `change` is handed the only reference, so it can work in place.
    pub fn update(&mut self, change: impl FnOnce(Tensor<2>) -> Tensor<2>) {
        let value = self.value();
        (self.stored, self.forms) = Default::default();
        self.forms = Forms::of(change(value));
    }
}

/// A tensor that has no name yet.
impl From<Tensor<2>> for Param {
    fn from(value: Tensor<2>) -> Self {
        let shape = value.dims().to_vec();
        Self { names: Vec::new(), shape, stored: Vec::new(), forms: Forms::of(value) }
    }
}
