//! A head that learns, on a model that does not.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use textassay_core::{
    Backbone, Example, Loss, Matrix, Observer, Reading, Result, Row, Step, Target, ensure,
};
use textassay_linear::{Entry, Head, HeadOptions};

use crate::vectors::{Purpose, Vectors};

/// The rows that are encoded at a time.
const BATCH: usize = 512;
const VECTORS: &str = "vectors.f32";

/// A head on the model `M`. [`Backbone::learn`] starts afresh each time, and is quick on texts that
/// it has met, or that another has which started from the same checkpoint and still exists.
pub struct Frozen<M> {
    vectors: Arc<Vectors>,
    head: Head,
    options: HeadOptions,
    model: PhantomData<fn() -> M>,
}

impl<M> Frozen<M> {
    pub(crate) fn new(vectors: Arc<Vectors>, head: Head, options: HeadOptions) -> Result<Self> {
        options.check()?;
        ensure!(head.features() == vectors.model.width(), "its head does not fit its encoder");
        Ok(Self { vectors, head, options, model: PhantomData })
    }
}

fn entries(vector: &[f32]) -> Vec<Entry> {
    (0..).zip(vector.iter().copied()).collect()
}

/// A checkpoint holds the vectors so far, as bare numbers.
fn write_vectors(folder: &Path, vectors: &[Arc<[f32]>]) -> Result<()> {
    let mut file = BufWriter::new(File::create(folder.join(VECTORS))?);
    vectors.iter().try_for_each(|vector| file.write_all(bytemuck::cast_slice(vector)))?;
    Ok(file.flush()?)
}

fn read_vectors(folder: &Path, width: usize) -> Result<Vec<Arc<[f32]>>> {
    let mut file = BufReader::new(File::open(folder.join(VECTORS))?);
    let (mut vectors, mut vector) = (Vec::new(), vec![0.0; width]);
    while !file.fill_buf()?.is_empty() {
        file.read_exact(bytemuck::cast_slice_mut(&mut vector))?;
        vectors.push(vector[..].into());
    }
    Ok(vectors)
}

impl<M> Backbone for Frozen<M> {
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
        let (batches, width) = (texts.len().div_ceil(BATCH), self.vectors.model.width());
        let mut vectors = Vec::new();
        observer.resume(&mut |folder| {
            vectors = read_vectors(folder, width)?;
            Ok(())
        })?;
        // Encoding is nearly all of the wait, so the head's own steps together count as the last one.
        for (done, texts) in (1..).zip(texts.chunks(BATCH)).skip(vectors.len().div_ceil(BATCH)) {
            let encoded = self.vectors.encode(texts, Purpose::Learning)?;
            vectors.extend(encoded.into_iter().map(|(vector, _)| vector));
            if observer.step(Step { done, total: batches + 1, loss: None }).is_break() {
                return Ok(());
            }
            observer.offer_checkpoint(&mut |folder| write_vectors(folder, &vectors));
        }
        ensure!(vectors.len() == texts.len(), "its checkpoint is of other examples");
        let encoded: HashMap<_, _> = texts.into_iter().zip(vectors).collect();
        let vector = |row: &Row| entries(&encoded[row.text.as_str()]);
        let mut last = None;
        let mut watch = |step: Step| {
            last = step.loss;
            ControlFlow::Continue(())
        };
        self.head.learn(&self.options, examples, width, vector, loss, &mut watch)?;
        let _ = observer.step(Step { done: batches + 1, total: batches + 1, loss: last });
        Ok(())
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.vectors.model.save(folder)?;
        self.head.save(folder)
    }
}
