//! Weight files: safetensors, and PyTorch's `.bin`.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use burn::store::pytorch_reader::{self, PytorchReader};
use burn::tensor::{DType, Device, Tensor, TensorData};
use memmap2::Mmap;
use positioned_io::ReadAt;
use safetensors::tensor::{Metadata, TensorView};
use safetensors::{Dtype, SafeTensors};
use textassay_core::{ErrorContext, ModelFiles, Result, bail, ensure};

use super::CONFIG;
use crate::ops::{Dense, Param, Source, Stored};

const SAFETENSORS: &str = "model.safetensors";
const PYTORCH: &str = "pytorch_model.bin";

/// A `.bin` may list one tensor under several names, as T5 does with its embeddings. It may also
/// stretch one number to any shape, so its tensors together may only be this many times its size.
const MOST_GROWTH: u64 = 8;

/// An open weight file.
pub struct Weights {
    /// The file and its model, for messages.
    label: String,
    prefix: String,
    file: Arc<File>,
    /// Where the file was when it was opened, and whether that is in the download cache.
    path: PathBuf,
    is_cached: bool,
    format: Format,
}

enum Format {
    Safetensors { start: usize, index: Metadata },
    PyTorch(HashMap<String, pytorch_reader::Tensor>),
}

impl Weights {
    /// A tensor whose name starts with `prefix`, such as `bert.`, is also looked for without it.
    pub fn open(files: &ModelFiles, prefix: &str) -> Result<Self> {
        Self::open_in(files, "", prefix)
    }

    /// The same for the file in a `folder` of the checkpoint, whose name ends in a slash.
    pub fn open_in(files: &ModelFiles, folder: &str, prefix: &str) -> Result<Self> {
        let names = [SAFETENSORS, PYTORCH].map(|name| format!("{folder}{name}"));
        let path = files.require(&names.each_ref().map(String::as_str))?;
        let name = if path.ends_with(PYTORCH) { PYTORCH } else { SAFETENSORS };
        let label = format!("{folder}{name} of `{}`", files.name());
        textassay_disk::check_file(&path, u64::MAX)?;
        let open = || -> Result<_> {
            let file = Arc::new(File::open(&path)?);
            if name == PYTORCH {
                // This reader takes tensors out of the pickle, and calls nothing that it names.
                let tensors = PytorchReader::new(&path)?.into_tensors();
                let (size, claimed) =
                    (file.metadata()?.len(), tensors.values().map(|x| x.byte_len()));
                let claimed = claimed.fold(0, usize::saturating_add) as u64;
                ensure!(
                    claimed <= MOST_GROWTH * size,
                    "its tensors claim {claimed} bytes, and it has {size}; save it as safetensors"
                );
                return Ok((file, Format::PyTorch(tensors)));
            }
            // SAFETY: the mapping lasts only while the header is read. The hub's cache and this
            // program replace files by renaming them, and never change one in place.
            let (header, index) = SafeTensors::read_metadata(&unsafe { Mmap::map(&*file)? })?;
            Ok((file, Format::Safetensors { start: size_of::<u64>() + header, index }))
        };
        let (file, format) = open().with_context(|| format!("cannot read {label}"))?;
        Ok(Self {
            label,
            prefix: prefix.to_owned(),
            file,
            path,
            is_cached: files.is_cached(),
            format,
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// The name under which the file holds a tensor, and its shape.
    fn find(&self, name: &str) -> Option<(String, &[usize])> {
        let old = name.replace("LayerNorm.weight", "LayerNorm.gamma");
        let old = old.replace("LayerNorm.bias", "LayerNorm.beta");
        let names = [name, &old].into_iter();
        names.flat_map(|name| [name, name.strip_prefix(&self.prefix).unwrap_or(name)]).find_map(
            |name| {
                let shape = match &self.format {
                    Format::Safetensors { index, .. } => &index.info(name)?.shape[..],
                    Format::PyTorch(tensors) => tensors.get(name)?.shape(),
                };
                Some((name.to_owned(), shape))
            },
        )
    }

    fn read(&self, name: &str) -> Result<(Vec<u8>, DType)> {
        let (bytes, stored) = match &self.format {
            Format::Safetensors { start, index } => {
                let info = index.info(name).context("it is not listed")?;
                let mut bytes = vec![0; info.data_offsets.1 - info.data_offsets.0];
                self.file.read_exact_at((start + info.data_offsets.0) as u64, &mut bytes)?;
                (bytes, format!("{:?}", info.dtype))
            }
            Format::PyTorch(tensors) => {
                let tensor = &tensors[name];
                (tensor.read()?, format!("{:?}", tensor.dtype()))
            }
        };
        let floats = [DType::F32, DType::F16, DType::BF16, DType::F64];
        match floats.into_iter().find(|float| format!("{float:?}") == stored) {
            Some(float) => Ok((bytes, float)),
            None => bail!("it holds {stored}, not floats; use the model's unquantised weights"),
        }
    }

    /// Puts the file into `folder` as it is, without using more disk where that can be avoided.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        let name = if matches!(self.format, Format::PyTorch(_)) { PYTORCH } else { SAFETENSORS };
        let path = folder.join(name);
        textassay_disk::duplicate(&self.file, &self.path, self.is_cached, &path)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Source for Weights {
    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor<2>> {
        let label = &self.label;
        let Some((name, found)) = self.find(name) else { bail!("{label} has no tensor `{name}`") };
        ensure!(
            found == shape,
            "`{name}` in {label} is {found:?}, but {CONFIG} calls for {shape:?}"
        );
        let read = || -> Result<_> {
            let (bytes, float) = self.read(&name)?;
            let matrix = if let [length] = *shape { vec![1, length] } else { shape.to_vec() };
            Ok(TensorData::try_from_bytes_vec(bytes, matrix, float)?)
        };
        let data = read().with_context(|| format!("cannot read `{name}` in {label}"))?;
        Ok(Tensor::from_data(data, (&Device::flex(), DType::F32)))
    }

    fn stored(&self, name: &str, shape: &[usize]) -> Option<Stored> {
        let Format::Safetensors { start, index } = &self.format else { return None };
        let info = index.info(&self.find(name)?.0)?;
        let offset = (start + info.data_offsets.0) as u64;
        (info.dtype == Dtype::F32 && info.shape == shape)
            .then(|| Stored { file: self.file.clone(), offset })
    }
}

/// Writes `params` as a safetensors file, each under its checkpoint names.
pub fn write_weights(params: Vec<&mut Param>, folder: &Path) -> Result<()> {
    let values: Vec<_> = params.iter().map(|param| Dense::of(param.glance())).collect();
    let mut tensors = Vec::new();
    for (param, values) in params.iter().zip(&values) {
        let parts = values.values().chunks(param.shape.iter().product());
        for (name, part) in param.names.iter().zip(parts) {
            let bytes = bytemuck::cast_slice(part);
            tensors.push((name, TensorView::new(Dtype::F32, param.shape.clone(), bytes)?));
        }
    }
    let path = folder.join(SAFETENSORS);
    safetensors::serialize_to_file(tensors, Some([("format".into(), "pt".into())].into()), &path)
        .with_context(|| format!("cannot write {}", path.display()))
}
