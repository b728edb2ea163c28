//! The `encoder` backbone: logistic regression on the vectors of a frozen sentence encoder.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::{
    Backbone, BackboneComponent, Context, ENCODER_BACKBONE, ENGLISH_ENCODER, Example, Loss, Matrix,
    ModelFiles, Observer, Reading, Result, Row, Start, Step, Target, TokenCount, bail, ensure,
    random, register,
};
use textassay_linear::{Entry, Head, HeadOptions};
use textassay_transformers::{Precision, SentenceEncoder};

/// The rows that are encoded at a time.
const BATCH: usize = 512;

/// What a recipe can set.
#[derive(Serialize, Deserialize)]
pub struct EncoderOptions {
    /// The most tokens read from a text; 256 if unset.
    pub window: Option<usize>,
    /// The arithmetic of the encoder.
    pub precision: Precision,
    /// How the head learns.
    #[serde(flatten)]
    pub head: HeadOptions,
}

impl Default for EncoderOptions {
    fn default() -> Self {
        Self { window: None, precision: Precision::Auto, head: HeadOptions::default() }
    }
}

/// The backbone. [`Backbone::learn`] starts afresh each time, and is quick on texts that it has met.
pub struct Encoder {
    encoder: SentenceEncoder,
    head: Head,
    options: HeadOptions,
    /// The vectors of texts that were read, since nearly all the time goes into those.
    memory: Mutex<HashMap<Key, Encoded>>,
}

type Key = [u64; 2];
type Encoded = (Arc<[f32]>, TokenCount);

/// The vectors that reading adds to the memory. Those of examples are always kept.
const REMEMBERED: usize = 20_000;

fn key(row: &Row) -> Key {
    [0, 1].map(|seed| random::hash(seed, row.text.as_bytes()))
}

fn entries(vector: &[f32]) -> Vec<Entry> {
    (0..).zip(vector.iter().copied()).collect()
}

register!(Backbone, Encoder);

impl BackboneComponent for Encoder {
    const NAME: &'static str = ENCODER_BACKBONE;
    const ABOUT: &'static str =
        "logistic regression on a frozen sentence encoder; learns from a few rows";
    type Options = EncoderOptions;

    fn build(options: EncoderOptions, start: &Start, context: &Context) -> Result<Self> {
        options.head.check()?;
        options.window.map_or(Ok(()), |window| within("window", window, 3..=1 << 20))?;
        let load = |files| {
            SentenceEncoder::load(&files, options.window, options.precision, context.device)
        };
        let (encoder, head) = match start {
            Start::Untrained { classes, checkpoint, seed } => {
                ensure!(!classes.is_empty(), "there are no classes to learn");
                let encoder =
                    load(context.model_files(checkpoint.as_deref().unwrap_or(ENGLISH_ENCODER))?)?;
                let head = Head::untrained(classes.clone(), encoder.width(), *seed);
                (encoder, head)
            }
            Start::Saved(folder) => (load(ModelFiles::folder(folder))?, Head::load(folder)?),
            Start::Checkpoint(name) => bail!("`{name}` has no head for it; train one"),
        };
        ensure!(head.features() == encoder.width(), "its head does not fit its encoder");
        Ok(Self { encoder, head, options: options.head, memory: Mutex::default() })
    }
}

impl Encoder {
    /// A vector for each row. New ones are remembered while there are fewer than `room`.
    fn encode(&self, rows: &[&Row], room: usize) -> Result<Vec<Encoded>> {
        let memory = || self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        let mut all = Vec::with_capacity(rows.len());
        for rows in rows.chunks(BATCH) {
            let known: Vec<_> = rows.iter().map(|row| memory().get(&key(row)).cloned()).collect();
            let new = rows.iter().zip(&known).filter(|(_, known)| known.is_none());
            let (vectors, tokens) =
                self.encoder.encode(&new.map(|(row, _)| row.text.as_str()).collect::<Vec<_>>())?;
            let mut new = vectors.rows().map(Arc::from).zip(tokens);
            let mut memory = memory();
            for (row, encoded) in
                rows.iter().zip(known.into_iter().filter_map(|known| known.or_else(|| new.next())))
            {
                if memory.len() < room {
                    memory.insert(key(row), encoded.clone());
                }
                all.push(encoded);
            }
        }
        Ok(all)
    }
}

impl Backbone for Encoder {
    fn classes(&self) -> Vec<String> {
        self.head.classes().to_vec()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        let (vectors, tokens): (Vec<_>, _) =
            self.encode(&rows.iter().collect::<Vec<_>>(), REMEMBERED)?.into_iter().unzip();
        let mut logits = Matrix::zeros(rows.len(), self.head.classes().len());
        for ((row, vector), logits) in rows.iter().zip(vectors).zip(logits.rows_mut()) {
            self.head.read(row, &entries(&vector), logits);
        }
        Ok(Reading { logits, tokens })
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let anchors = examples.iter().filter_map(|example| match &example.target {
            Target::Anchor(row) => Some(row),
            _ => None,
        });
        let rows: Vec<&Row> = examples.iter().map(|example| &example.row).chain(anchors).collect();
        let batches = rows.len().div_ceil(BATCH);
        // Encoding is nearly all of the wait, so the head's own steps together count as the last one.
        for (done, rows) in (1..).zip(rows.chunks(BATCH)) {
            self.encode(rows, usize::MAX)?;
            if observer.step(Step { done, total: batches + 1, loss: None }).is_break() {
                return Ok(());
            }
        }
        let memory = &*self.memory.get_mut().unwrap_or_else(PoisonError::into_inner);
        let vector = |row: &Row| entries(&memory[&key(row)].0);
        let mut last = None;
        let mut watch = |step: Step| {
            last = step.loss;
            ControlFlow::Continue(())
        };
        self.head.learn(&self.options, examples, self.encoder.width(), vector, loss, &mut watch)?;
        let _ = observer.step(Step { done: batches + 1, total: batches + 1, loss: last });
        Ok(())
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.encoder.save(folder)?;
        self.head.save(folder)
    }
}
