//! The host's checks on what components take and return.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};

use crate::{
    Augmenter, Backbone, ErrorKind, Example, Feature, Loss, LossInput, LossOutput, Matrix,
    Observer, OrKind, Preserves, Reading, Row, TaggedExample, Target, WordReading,
};

/// A component whose faults come out as errors that name it.
pub(crate) struct Checked<K: ?Sized> {
    pub inner: Box<K>,
    pub label: String,
}

impl<K: ?Sized> Checked<K> {
    fn blame<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        call().with_context(|| self.label.clone()).or_kind(ErrorKind::Component)
    }
}

fn check_matrix(what: &str, matrix: &Matrix, rows: usize, columns: usize) -> Result<()> {
    ensure!(
        (matrix.len(), matrix.columns()) == (rows, columns),
        "it returned {} × {} {what} for {rows} rows and {columns} classes",
        matrix.len(),
        matrix.columns()
    );
    ensure!(
        matrix.values().iter().all(|x| x.is_finite()),
        "it returned {what} that are NaN or infinite"
    );
    Ok(())
}

impl Augmenter for Checked<dyn Augmenter> {
    fn preserves(&self) -> Preserves {
        self.inner.preserves()
    }

    fn checkpoints(&self) -> Vec<String> {
        self.inner.checkpoints()
    }

    fn fit(&mut self, sample: &[Row]) -> Result<()> {
        let outcome = self.inner.fit(sample);
        self.blame(|| outcome)
    }

    fn augment(&self, rows: &[Row], seeds: &[u64]) -> Result<Vec<String>> {
        self.blame(|| {
            ensure!(
                rows.len() == seeds.len(),
                "it was given {} seeds for {} rows",
                seeds.len(),
                rows.len()
            );
            let texts = self.inner.augment(rows, seeds)?;
            ensure!(
                texts.len() == rows.len(),
                "it returned {} texts for {} rows",
                texts.len(),
                rows.len()
            );
            Ok(texts)
        })
    }
}

impl Backbone for Checked<dyn Backbone> {
    fn classes(&self) -> Vec<String> {
        self.inner.classes()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        self.blame(|| {
            let reading = self.inner.read(rows)?;
            check_matrix("logits", &reading.logits, rows.len(), self.classes().len())?;
            let counts = reading.tokens.len();
            ensure!(
                counts == rows.len(),
                "it returned {counts} token counts for {} rows",
                rows.len()
            );
            Ok(reading)
        })
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let classes = self.classes().len();
        self.blame(|| {
            ensure!(!examples.is_empty(), "there are no examples to learn from");
            let fits = |example: &Example| match &example.target {
                Target::Class(class) => *class < classes,
                Target::Distribution(each) | Target::Several(each) => each.len() == classes,
                Target::Anchor(_) => true,
            };
            ensure!(
                examples.iter().all(fits),
                "an example's target does not fit {classes} classes"
            );
            Ok(())
        })?;
        let outcome = self.inner.learn(examples, loss, observer);
        self.blame(|| outcome)
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.blame(|| self.inner.save(folder))
    }

    fn vectors(&self, rows: &[Row]) -> Result<Option<crate::Matrix>> {
        self.blame(|| {
            let vectors = self.inner.vectors(rows)?;
            let count = vectors.as_ref().map_or(rows.len(), crate::Matrix::len);
            ensure!(count == rows.len(), "it returned {count} vectors for {} rows", rows.len());
            Ok(vectors)
        })
    }

    fn read_words(&self, rows: &[Row]) -> Result<Vec<WordReading>> {
        self.blame(|| {
            let (readings, classes) = (self.inner.read_words(rows)?, self.classes().len());
            let count = readings.len();
            ensure!(count == rows.len(), "it returned {count} readings for {} rows", rows.len());
            for (WordReading { words, logits }, row) in readings.iter().zip(rows) {
                check_matrix("logits", logits, words.len(), classes)?;
                ensure!(
                    words.iter().all(|word| row.text.get(word.clone()).is_some())
                        && words.is_sorted_by(|first, second| first.end <= second.start),
                    "it returned words that are not parts of the text, in order"
                );
            }
            Ok(readings)
        })
    }

    fn learn_words(
        &mut self,
        examples: &[TaggedExample],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let outcome = self.inner.learn_words(examples, loss, observer);
        self.blame(|| outcome)
    }

    fn strongest_features(&self, count: usize) -> Result<Vec<Vec<Feature>>> {
        self.blame(|| {
            let features = self.inner.strongest_features(count)?;
            let (lists, classes) = (features.len(), self.classes().len());
            ensure!(
                lists == 0 || lists == classes,
                "it returned {lists} lists of features for {classes} classes"
            );
            Ok(features)
        })
    }
}

impl Loss for Checked<dyn Loss> {
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        ensure!(
            input.logits.values().iter().all(|x| x.is_finite()),
            "training diverged: the logits are NaN or infinite; lower the learning rate"
        );
        self.blame(|| {
            let output = self.inner.evaluate(input)?;
            check_matrix(
                "gradients",
                &output.gradient,
                input.logits.len(),
                input.logits.columns(),
            )?;
            ensure!(output.value.is_finite(), "it returned a value that is NaN or infinite");
            ensure!(
                output.weight.is_finite() && output.weight >= 0.0,
                "it kept a weight of {}",
                output.weight
            );
            Ok(output)
        })
    }
}
