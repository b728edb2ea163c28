//! The `encoder` backbone: logistic regression on the vectors of a frozen sentence encoder.

mod vectors;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::{
    Backbone, BackboneComponent, Context, ENCODER_BACKBONE, ENGLISH_ENCODER, Example, Loss, Matrix,
    ModelFiles, Observer, Reading, Result, Row, Start, Step, Target, bail, ensure, register,
};
use textassay_linear::{Entry, Head, HeadOptions};
use textassay_transformers::{Precision, SentenceEncoder};

use crate::vectors::{Purpose, Vectors};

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

/// The backbone. [`Backbone::learn`] starts afresh each time, and is quick on texts that it has met,
/// or that another has which started from the same checkpoint and still exists.
pub struct Encoder {
    vectors: Arc<Vectors>,
    head: Head,
    options: HeadOptions,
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
        let (vectors, head) = match start {
            Start::Untrained { classes, checkpoint, seed } => {
                ensure!(!classes.is_empty(), "there are no classes to learn");
                let name = checkpoint.as_deref().unwrap_or(ENGLISH_ENCODER);
                let identity = (name.to_owned(), options.window, options.precision, context.device);
                let vectors = Vectors::shared(identity, || load(context.model_files(name)?))?;
                let head = Head::untrained(classes.clone(), vectors.encoder.width(), *seed);
                (vectors, head)
            }
            Start::Saved(folder) => {
                (Vectors::new(load(ModelFiles::folder(folder))?), Head::load(folder)?)
            }
            Start::Checkpoint(name) => bail!("`{name}` has no head for it; train one"),
        };
        ensure!(head.features() == vectors.encoder.width(), "its head does not fit its encoder");
        Ok(Self { vectors, head, options: options.head })
    }
}

impl Backbone for Encoder {
    fn classes(&self) -> Vec<String> {
        self.head.classes().to_vec()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        let mut logits = Matrix::zeros(rows.len(), self.head.classes().len());
        let (mut answers, mut tokens) = (logits.rows_mut(), Vec::with_capacity(rows.len()));
        for rows in rows.chunks(BATCH) {
            let texts: Vec<&str> = rows.iter().map(|row| row.text.as_str()).collect();
            let encoded = self.vectors.encode(&texts, Purpose::Reading)?;
            for ((row, (vector, count)), answer) in rows.iter().zip(encoded).zip(&mut answers) {
                self.head.read(row, &entries(&vector), answer);
                tokens.push(count);
            }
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
        let rows = examples.iter().map(|example| &example.row).chain(anchors);
        let texts: Vec<&str> = rows.map(|row| row.text.as_str()).collect();
        let (batches, mut encoded) = (texts.len().div_ceil(BATCH), HashMap::new());
        // Encoding is nearly all of the wait, so the head's own steps together count as the last one.
        for (done, texts) in (1..).zip(texts.chunks(BATCH)) {
            encoded
                .extend(texts.iter().copied().zip(self.vectors.encode(texts, Purpose::Learning)?));
            if observer.step(Step { done, total: batches + 1, loss: None }).is_break() {
                return Ok(());
            }
        }
        let vector = |row: &Row| entries(&encoded[row.text.as_str()].0);
        let mut last = None;
        let mut watch = |step: Step| {
            last = step.loss;
            ControlFlow::Continue(())
        };
        self.head.learn(
            &self.options,
            examples,
            self.vectors.encoder.width(),
            vector,
            loss,
            &mut watch,
        )?;
        let _ = observer.step(Step { done: batches + 1, total: batches + 1, loss: last });
        Ok(())
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.vectors.encoder.save(folder)?;
        self.head.save(folder)
    }
}
