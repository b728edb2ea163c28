//! A backbone: a linear model over hashed character trigrams. It needs no vocabulary, so it reads
//! any script and shrugs off a misspelling.

use std::path::Path;

use serde::{Deserialize, Serialize};
use textassay_core::random::{self, SliceRandom};
use textassay_core::{
    Backbone, BackboneComponent, Context, ErrorContext, Example, Loss, LossInput, Matrix, Observer,
    Reading, Result, Row, Start, Step, TokenCount, bail, ensure, options,
};

const BUCKETS: usize = 1 << 16;
const BATCH: usize = 8;
const FILE: &str = "trigrams.json";

/// How it trains.
#[derive(Serialize, Deserialize)]
pub struct Training {
    epochs: usize,
    learning_rate: f32,
}

impl Default for Training {
    fn default() -> Self {
        Self { epochs: 10, learning_rate: 4.0 }
    }
}

/// The backbone.
#[derive(Serialize, Deserialize)]
pub struct Trigrams {
    classes: Vec<String>,
    /// A row for each bucket.
    weights: Matrix,
    seed: u64,
    #[serde(skip)]
    training: Training,
}

impl BackboneComponent for Trigrams {
    const NAME: &'static str = "trigrams";
    const ABOUT: &'static str = "a linear model over hashed character trigrams";
    type Options = Training;

    fn build(training: Training, start: &Start, _: &Context) -> Result<Self> {
        options::within("epochs", training.epochs, 1..=1000)?;
        options::within("learning_rate", training.learning_rate, 1e-6..=100.0)?;
        match start {
            Start::Untrained { classes, checkpoint: None, seed } => {
                let weights = Matrix::new(classes.len(), vec![0.0; BUCKETS * classes.len()])?;
                Ok(Self { classes: classes.clone(), weights, seed: *seed, training })
            }
            Start::Saved(folder) => {
                let path = folder.join(FILE);
                let model = Self::open(&path).with_context(|| path.display().to_string())?;
                Ok(Self { training, ..model })
            }
            _ => bail!("it cannot start from a checkpoint"),
        }
    }
}

impl Trigrams {
    fn open(path: &Path) -> Result<Self> {
        let model: Self = serde_json::from_slice(&std::fs::read(path)?)?;
        let shape = (model.weights.len(), model.weights.columns());
        ensure!(shape == (BUCKETS, model.classes.len()), "the weights do not fit the classes");
        Ok(model)
    }

    fn logits<'a>(&self, rows: impl IntoIterator<Item = &'a Row>) -> Matrix {
        let mut logits = Matrix::zeros(0, self.classes.len());
        for row in rows {
            let mut sum = vec![0.0; self.classes.len()];
            for (bucket, value) in features(row) {
                add(&mut sum, self.weights.row(bucket), value);
            }
            logits.push(&sum);
        }
        logits
    }

    /// One step of gradient descent. Gives the loss for each unit of weight kept.
    fn descend(
        &mut self,
        batch: &[&Example],
        loss: &dyn Loss,
        progress: f32,
    ) -> Result<Option<f32>> {
        let label =
            |example: &&Example| example.target.label(|row| self.logits([row]).values().to_vec());
        let output = loss.evaluate(&LossInput {
            logits: &self.logits(batch.iter().map(|example| &example.row)),
            labels: &batch.iter().map(label).collect::<Vec<_>>(),
            weights: &batch.iter().map(|example| example.weight).collect::<Vec<_>>(),
            progress,
        })?;
        let rate = self.training.learning_rate * (1.0 - progress) / output.weight.max(1.0) as f32;
        for (example, gradient) in batch.iter().zip(output.gradient.rows()) {
            for (bucket, value) in features(&example.row) {
                add(self.weights.row_mut(bucket), gradient, -rate * value);
            }
        }
        Ok((output.weight > 0.0).then(|| (output.value / output.weight) as f32))
    }
}

impl Backbone for Trigrams {
    fn classes(&self) -> Vec<String> {
        self.classes.clone()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        let count = |row: &Row| row.text.split_whitespace().count() as u32;
        let tokens = rows.iter().map(|row| TokenCount { all: count(row), unknown: 0, cut: 0 });
        Ok(Reading { logits: self.logits(rows), tokens: tokens.collect() })
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let mut order: Vec<&Example> = examples.iter().collect();
        let mut random = random::generator(self.seed);
        let (mut done, total) = (0, self.training.epochs * examples.len().div_ceil(BATCH));
        for _ in 0..self.training.epochs {
            order.shuffle(&mut random);
            for batch in order.chunks(BATCH) {
                let loss = self.descend(batch, loss, done as f32 / total as f32)?;
                done += 1;
                if observer.step(Step { done, total, loss }).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn save(&self, folder: &Path) -> Result<()> {
        Ok(std::fs::write(folder.join(FILE), serde_json::to_vec(self)?)?)
    }
}

/// The bucket of each distinct trigram, with a value that gives every text a vector of length 1.
fn features(row: &Row) -> impl Iterator<Item = (usize, f32)> {
    let letters: Vec<char> = format!(" {} ", row.text.to_lowercase()).chars().collect();
    let hash = |three: &[char]| random::hash(0, String::from_iter(three).as_bytes());
    let mut buckets: Vec<usize> = letters.windows(3).map(|w| hash(w) as usize % BUCKETS).collect();
    buckets.sort_unstable();
    buckets.dedup();
    let value = (buckets.len() as f32).sqrt().recip();
    buckets.into_iter().map(move |bucket| (bucket, value))
}

fn add(sum: &mut [f32], terms: &[f32], factor: f32) {
    sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

textassay_core::register!(Backbone, Trigrams);
#[cfg(feature = "loadable")]
textassay_plugins::export!(Backbone: Trigrams);
