//! A frozen model that remembers its vectors, since nearly all the time goes into those.

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use textassay_core::{Cancel, Context, Device, ErrorContext, Matrix, Result, TokenCount, random};
use textassay_transformers::Input;

/// The most vectors that are kept of texts that were only read.
const REMEMBERED: usize = 20_000;

const CHECKPOINT: &str = "vectors.bin";

/// A text's vector and its token counts.
pub type Encoded = (Arc<[f32]>, TokenCount);

/// What makes two models give the same vectors. The switch that cancels it keeps the models of two
/// runtimes apart.
#[derive(PartialEq)]
pub struct Identity(String, Device, Cancel);

impl Identity {
    /// `settings` are the checkpoint, and all that is set for it.
    pub fn new(settings: impl Debug, context: &Context) -> Self {
        Self(format!("{settings:?}"), context.device, context.cancel.clone())
    }
}

/// What turns texts into vectors.
pub trait Embedder: Send + Sync + 'static {
    /// The numbers in a vector.
    fn width(&self) -> usize;
    /// A vector for each text, and its token counts.
    fn encode(&self, texts: &[Input]) -> Result<(Matrix, Vec<TokenCount>)>;
    fn save(&self, folder: &Path) -> Result<()>;
}

type Key = [u64; 2];

fn key(Input { text, pair }: &Input) -> Key {
    let own = [0, 1].map(|seed| random::hash(seed, text.as_bytes()));
    own.map(|own| pair.map_or(own, |pair| random::hash(own, pair.as_bytes())))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Why a text is encoded.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// To learn from it. Examples are in memory anyway, so their vectors are all kept.
    Learning,
    /// To answer it. A corpus may be endless, so only the first vectors are kept.
    Reading,
}

/// A model and its memory.
pub struct Vectors {
    pub model: Box<dyn Embedder>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    vectors: HashMap<Key, Encoded>,
    /// How many of them were added by reading.
    read: usize,
}

impl Vectors {
    pub fn new(model: impl Embedder) -> Arc<Self> {
        Arc::new(Self { model: Box::new(model), memory: Mutex::default() })
    }

    /// The one of this `identity` that is in use, or else a new one. So the many models of a
    /// cross-validation load the checkpoint once, and encode each text once.
    pub fn shared<M: Embedder>(
        identity: Identity,
        load: impl FnOnce() -> Result<M>,
    ) -> Result<Arc<Self>> {
        static IN_USE: Mutex<Vec<(Identity, Weak<Vectors>)>> = Mutex::new(Vec::new());
        let alike = |(other, vectors): &(Identity, Weak<Self>)| {
            vectors.upgrade().filter(|_| *other == identity)
        };
        if let Some(vectors) = lock(&IN_USE).iter().find_map(alike) {
            return Ok(vectors);
        }
        // Not under the lock: loading runs on the thread pool, whose other jobs may come here.
        let vectors = Self::new(load()?);
        let mut in_use = lock(&IN_USE);
        in_use.retain(|(_, vectors)| vectors.strong_count() > 0);
        in_use.push((identity, Arc::downgrade(&vectors)));
        Ok(vectors)
    }

    /// A vector for each text.
    pub fn encode(&self, texts: &[Input], purpose: Purpose) -> Result<Vec<Encoded>> {
        let keys: Vec<Key> = texts.iter().map(key).collect();
        let (new_keys, new_texts): (Vec<Key>, Vec<Input>) = {
            let (memory, mut met) = (lock(&self.memory), HashSet::new());
            let each = keys.iter().copied().zip(texts.iter().copied());
            each.filter(|(key, _)| !memory.vectors.contains_key(key) && met.insert(*key)).unzip()
        };
        let (vectors, tokens) = self.model.encode(&new_texts)?;
        let new: HashMap<Key, Encoded> =
            new_keys.into_iter().zip(vectors.rows().map(Arc::from).zip(tokens)).collect();

        let mut memory = lock(&self.memory);
        let find = |key| new.get(key).or_else(|| memory.vectors.get(key)).cloned();
        let all = keys.iter().map(find).collect::<Option<_>>().context("a text has no vector")?;
        if purpose == Purpose::Learning || memory.read < REMEMBERED {
            memory.read += if purpose == Purpose::Reading { new.len() } else { 0 };
            memory.vectors.extend(new);
        }
        Ok(all)
    }

    pub fn remembers(&self, texts: &[Input]) -> bool {
        let memory = lock(&self.memory);
        texts.iter().all(|text| memory.vectors.contains_key(&key(text)))
    }

    /// Remembers the vectors in a checkpoint, which are those of the first `texts`, and counts them.
    pub fn restore(&self, folder: &Path, texts: &[Input]) -> Result<usize> {
        let mut file = BufReader::new(File::open(folder.join(CHECKPOINT))?);
        let (mut found, mut vector) = (Vec::new(), vec![0.0; self.model.width()]);
        while !file.fill_buf()?.is_empty() {
            let (text, mut counts) =
                (texts.get(found.len()).context("it has too many vectors")?, [0; 3]);
            file.read_exact(bytemuck::cast_slice_mut(&mut vector))?;
            file.read_exact(bytemuck::cast_slice_mut(&mut counts))?;
            let [all, unknown, cut] = counts;
            found.push((key(text), (vector[..].into(), TokenCount { all, unknown, cut })));
        }
        let count = found.len();
        lock(&self.memory).vectors.extend(found);
        Ok(count)
    }
}

/// Writes what [`Vectors::restore`] reads: each vector and its token counts, as bare numbers.
pub fn write_checkpoint(folder: &Path, encoded: &[Encoded]) -> Result<()> {
    let mut file = BufWriter::new(File::create(folder.join(CHECKPOINT))?);
    for (vector, TokenCount { all, unknown, cut }) in encoded {
        file.write_all(bytemuck::cast_slice(vector))?;
        file.write_all(bytemuck::cast_slice(&[*all, *unknown, *cut]))?;
    }
    Ok(file.flush()?)
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;
    use textassay_core::ModelFiles;
    use textassay_transformers::testing::write_tiny_checkpoint;
    use textassay_transformers::{Overrides, Precision, SentenceEncoder};

    use super::*;

    fn shared(folder: &TempDir, window: Option<usize>) -> Arc<Vectors> {
        let files = ModelFiles::folder(folder.path());
        static CONTEXT: std::sync::LazyLock<Context> = std::sync::LazyLock::new(Context::offline);
        let overrides = Overrides { window, ..Overrides::default() };
        let load = || SentenceEncoder::load(&files, &overrides, Precision::F32, &CONTEXT);
        Vectors::shared(Identity::new((files.name(), window), &CONTEXT), load).unwrap()
    }

    fn checkpoint() -> TempDir {
        let folder = TempDir::new().unwrap();
        write_tiny_checkpoint(folder.path(), None, 1).unwrap();
        folder
    }

    fn vector(vectors: &Vectors, text: &str, purpose: Purpose) -> Arc<[f32]> {
        vectors.encode(&[text.into()], purpose).unwrap().remove(0).0
    }

    #[test]
    fn a_text_is_encoded_once_for_all_who_use_the_same_encoder() {
        let folder = checkpoint();
        let first = shared(&folder, None);
        let found =
            first.encode(&["good", "bad", "good"].map(Input::from), Purpose::Learning).unwrap();
        assert!(Arc::ptr_eq(&found[0].0, &found[2].0) && found[0].0 != found[1].0);
        let again = |window| vector(&shared(&folder, window), "bad", Purpose::Reading);
        assert!(Arc::ptr_eq(&found[1].0, &again(None)));
        assert!(!Arc::ptr_eq(&found[1].0, &again(Some(8))));
        drop(first);
        assert!(!Arc::ptr_eq(&found[1].0, &again(None)), "it outlived its last user");
    }

    #[test]
    fn reading_fills_the_memory_only_so_far() {
        let folder = checkpoint();
        let vectors = shared(&folder, None);
        lock(&vectors.memory).read = REMEMBERED - 1;
        let is_kept = |text, purpose| {
            Arc::ptr_eq(&vector(&vectors, text, purpose), &vector(&vectors, text, purpose))
        };
        assert!(is_kept("good", Purpose::Reading));
        assert!(!is_kept("bad", Purpose::Reading));
        assert!(is_kept("dull", Purpose::Learning));
    }
}
