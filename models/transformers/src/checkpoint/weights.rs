//! Weight files: safetensors and PyTorch's `.bin`, whole or in shards.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use burn::store::pytorch_reader::{self, PytorchReader};
use burn::tensor::{DType, Device, Tensor, TensorData};
use memmap2::Mmap;
use positioned_io::ReadAt;
use safetensors::tensor::{Metadata, TensorView};
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde_json::json;
use textassay_core::{ErrorContext, ModelFiles, Result, bail, ensure};

use super::{CONFIG, read_json, write_file};
use crate::ops::{Dense, Param, Source, Stored};

const SAFETENSORS: &str = "model.safetensors";
const PYTORCH: &str = "pytorch_model.bin";

/// The name of a file with this after it is that of the list of its shards.
const INDEX: &str = ".index.json";

/// Each shard stays open.
const MOST_SHARDS: usize = 256;

/// A `.bin` may list one tensor under several names, as T5 does with its embeddings. It may also
/// stretch one number to any shape, so its tensors together may only be this many times its size.
const MOST_GROWTH: u64 = 8;

/// A checkpoint's weights. They are downloaded and opened when a tensor is first asked for.
pub struct Weights {
    files: ModelFiles,
    folder: String,
    prefix: String,
    opened: OnceLock<Opened>,
}

struct Opened {
    /// The name of the one file, or of the list of shards.
    name: String,
    shards: Vec<Shard>,
}

/// An open weight file.
struct Shard {
    name: String,
    file: Arc<File>,
    /// Where the file was when it was opened.
    path: PathBuf,
    format: Format,
}

enum Format {
    Safetensors { start: usize, index: Metadata },
    PyTorch(HashMap<String, pytorch_reader::Tensor>),
}

impl Weights {
    /// A tensor whose name starts with `prefix`, such as `bert.`, is also looked for without it.
    pub fn new(files: &ModelFiles, prefix: &str) -> Self {
        Self::in_folder(files, "", prefix)
    }

    /// The same for a `folder` of the checkpoint, whose name ends in a slash.
    pub fn in_folder(files: &ModelFiles, folder: &str, prefix: &str) -> Self {
        let (folder, prefix) = (folder.to_owned(), prefix.to_owned());
        Self { files: files.clone(), folder, prefix, opened: OnceLock::new() }
    }

    /// One of its files, for messages.
    fn label(&self, name: &str) -> String {
        format!("{}{name} of `{}`", self.folder, self.files.name())
    }

    fn opened(&self) -> Result<&Opened> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let names = [SAFETENSORS, PYTORCH].map(|name| [name.to_owned(), format!("{name}{INDEX}")]);
        let paths = Vec::from_iter(names.iter().flatten().map(|name| self.folder.clone() + name));
        let path = self.files.require(&Vec::from_iter(paths.iter().map(String::as_str)))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let listed = match name.ends_with(INDEX) {
            true => shard_names(&path).with_context(|| self.label(&name))?,
            false => [name.clone()].into(),
        };
        let open = |own: String| {
            let path = self.files.require(&[&format!("{}{own}", self.folder)])?;
            textassay_disk::check_file(&path, u64::MAX)?;
            let label = self.label(&own);
            Shard::open(own, path, name.starts_with(PYTORCH))
                .with_context(|| format!("cannot read {label}"))
        };
        let shards = listed.into_iter().map(open).collect::<Result<_>>()?;
        Ok(self.opened.get_or_init(|| Opened { name, shards }))
    }

    /// The shard that holds a tensor, its name there, and its shape.
    fn find(&self, name: &str) -> Result<Option<(&Shard, String, &[usize])>> {
        let old = name.replace("LayerNorm.weight", "LayerNorm.gamma");
        let (old, shards) =
            (old.replace("LayerNorm.bias", "LayerNorm.beta"), &self.opened()?.shards);
        let names =
            [name, &old].map(|name| [name, name.strip_prefix(&self.prefix).unwrap_or(name)]);
        Ok(names.into_iter().flatten().find_map(|name| {
            shards.iter().find_map(|shard| Some((shard, name.to_owned(), shard.shape(name)?)))
        }))
    }

    /// Puts the files into `folder` as they are, without using more disk where that can be avoided.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        let Opened { name, shards } = self.opened()?;
        for Shard { name, file, path, .. } in shards {
            let target = folder.join(name);
            textassay_disk::duplicate(file, path, self.files.is_cached(), &target)
                .with_context(|| format!("cannot write {}", target.display()))?;
        }
        if name.ends_with(INDEX) {
            let places = shards.iter().flat_map(|shard| {
                shard.tensor_names().into_iter().map(|tensor| (tensor, &shard.name))
            });
            let index = json!({"metadata": {}, "weight_map": BTreeMap::from_iter(places)});
            write_file(&folder.join(name), index.to_string())?;
        }
        Ok(())
    }
}

/// The files that a list of shards names. They must lie beside it, and be none of a model's others.
fn shard_names(index: &Path) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: HashMap<String, String>,
    }
    let names =
        BTreeSet::from_iter(Index::deserialize(read_json(index)?)?.weight_map.into_values());
    ensure!(names.len() <= MOST_SHARDS, "it lists more than {MOST_SHARDS} shards");
    for name in &names {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        ensure!(
            is_plain && (name.ends_with(".safetensors") || name.ends_with(".bin")),
            "it lists `{name}`, which is not a weight file beside it"
        );
    }
    Ok(names)
}

impl Shard {
    fn open(name: String, path: PathBuf, is_pickle: bool) -> Result<Self> {
        let file = Arc::new(File::open(&path)?);
        let format = if is_pickle {
            // This reader takes tensors out of the pickle, and calls nothing that it names.
            let tensors = PytorchReader::new(&path)?.into_tensors();
            let (size, claimed) = (file.metadata()?.len(), tensors.values().map(|x| x.byte_len()));
            let claimed = claimed.fold(0, usize::saturating_add) as u64;
            ensure!(
                claimed <= MOST_GROWTH * size,
                "its tensors claim {claimed} bytes, and it has {size}; save it as safetensors"
            );
            Format::PyTorch(tensors)
        } else {
            // SAFETY: the mapping lasts only while the header is read. The hub's cache and this
            // program replace files by renaming them, and never change one in place.
            let (header, index) = SafeTensors::read_metadata(&unsafe { Mmap::map(&*file)? })?;
            Format::Safetensors { start: size_of::<u64>() + header, index }
        };
        Ok(Self { name, file, path, format })
    }

    fn tensor_names(&self) -> Vec<String> {
        match &self.format {
            Format::Safetensors { index, .. } => index.offset_keys(),
            Format::PyTorch(tensors) => tensors.keys().cloned().collect(),
        }
    }

    fn shape(&self, name: &str) -> Option<&[usize]> {
        Some(match &self.format {
            Format::Safetensors { index, .. } => &index.info(name)?.shape,
            Format::PyTorch(tensors) => tensors.get(name)?.shape(),
        })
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

    fn stored(&self, name: &str) -> Option<Stored> {
        let Format::Safetensors { start, index } = &self.format else { return None };
        let info = index.info(name)?;
        let float = match info.dtype {
            Dtype::F32 => DType::F32,
            Dtype::F16 => DType::F16,
            Dtype::BF16 => DType::BF16,
            _ => return None,
        };
        Some(Stored {
            file: self.file.clone(),
            offset: (start + info.data_offsets.0) as u64,
            float,
        })
    }
}

impl Source for Weights {
    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor<2>> {
        let Some((shard, name, found)) = self.find(name)? else {
            bail!("{} has no tensor `{name}`", self.label(&self.opened()?.name))
        };
        let label = self.label(&shard.name);
        ensure!(
            found == shape,
            "`{name}` in {label} is {found:?}, but {CONFIG} calls for {shape:?}"
        );
        let read = || -> Result<_> {
            let (bytes, float) = shard.read(&name)?;
            let rows = if shape.len() > 1 { shape[0] } else { 1 };
            let matrix = vec![rows, shape.iter().product::<usize>() / rows];
            Ok(TensorData::try_from_bytes_vec(bytes, matrix, float)?)
        };
        let data = read().with_context(|| format!("cannot read `{name}` in {label}"))?;
        Ok(Tensor::from_data(data, (&Device::flex(), DType::F32)))
    }

    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.find(name)?.is_some())
    }

    fn stored(&self, name: &str, shape: &[usize]) -> Result<Option<Stored>> {
        let found = self.find(name)?.filter(|found| found.2 == shape);
        Ok(found.and_then(|(shard, name, _)| shard.stored(&name)))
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
