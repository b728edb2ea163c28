//! From texts to a model's numbers.

use burn::tensor::Tensor;
use rayon::prelude::*;
use textassay_core::{Matrix, Result, TokenCount, WordReading};

use crate::batches::pick;
use crate::model::{Classifier, Pass};
use crate::ops::Kernels;
use crate::precision::Plan;
use crate::window::{Excerpt, Input, Segmented};

/// The text that is tokenised while a GPU reads the text before it: a few batches' worth.
const GROUP_BYTES: usize = 512 << 10;

/// A CPU's batch is just large enough to hide reading the weights, and so stays near the cache.
pub fn cpu_tokens(kernels: Kernels) -> usize {
    if kernels == Kernels::Int8 { 288 } else { 576 }
}

/// One row of logits for each sequence, without dropout or gradient.
pub fn logits(model: &Classifier, sequences: &[&[u32]], kernels: Kernels) -> Result<Matrix> {
    let forward = |batch: &[&[u32]]| model.forward(batch, &mut Pass::inference(kernels));
    let batcher = &model.encoder.batcher;
    batcher.run(sequences, cpu_tokens(kernels), model.classes(), forward, |logits| {
        Ok(logits.try_into_vec_as()?)
    })
}

/// A token classifier's logits for the first token of each word.
pub fn word_logits(
    model: &Classifier,
    texts: Vec<Segmented>,
    plan: &Plan,
) -> Result<Vec<WordReading>> {
    let classes = model.classes();
    let read = |excerpts: &[&Excerpt], kernels| -> Result<Vec<Vec<f32>>> {
        let sequences = Vec::from_iter(excerpts.iter().map(|it| &it.sequence[..]));
        let found = model.encoder.batcher.run_each(
            &sequences,
            cpu_tokens(kernels),
            |sequence| sequence.len() * classes,
            |batch| model.forward(batch, &mut Pass::inference(kernels)),
            |logits| Ok(logits.try_into_vec_as()?),
        )?;
        let of_words = |(logits, excerpt): (Vec<f32>, &&Excerpt)| {
            excerpt
                .firsts
                .iter()
                .flat_map(|at| &logits[at * classes..][..classes])
                .copied()
                .collect()
        };
        Ok(found.into_iter().zip(excerpts).map(of_words).collect())
    };
    let excerpts = Vec::from_iter(texts.iter().flat_map(|text| &text.excerpts));
    let mut found = read(&excerpts, plan.reading)?;
    let is_clear = |words: &[f32]| words.chunks(classes).all(|word| plan.has_clear_lead(word));
    let (kernels, unsure) = plan.in_doubt(found.iter().map(Vec::as_slice), is_clear);
    for (&at, exact) in unsure.iter().zip(read(&pick(&excerpts, &unsure), kernels)?) {
        found[at] = exact;
    }
    let mut found = found.into_iter();
    let reading = |Segmented { words, excerpts }| {
        let logits = found.by_ref().take(excerpts.len()).flatten().collect();
        Ok(WordReading { words, logits: Matrix::new(classes, logits)? })
    };
    texts.into_iter().map(reading).collect()
}

/// What `read` makes of the sequences that `encode` makes of `texts`, and their token counts.
pub fn read_texts(
    texts: &[Input],
    kernels: Kernels,
    encode: impl Fn(Input) -> Result<(Vec<u32>, TokenCount)> + Sync,
    read: impl Fn(&[&[u32]]) -> Result<Matrix> + Sync,
) -> Result<(Matrix, Vec<TokenCount>)> {
    let mut bytes = 0;
    let mut groups = texts.split_inclusive(|input| {
        let length = input.text.len() + input.pair.map_or(0, str::len);
        bytes = if bytes >= GROUP_BYTES { length } else { bytes + length };
        kernels.is_gpu() && bytes >= GROUP_BYTES
    });
    let encode = |group: &[Input]| -> Result<(Vec<_>, Vec<_>)> {
        group.par_iter().map(|&input| encode(input)).collect()
    };
    let read = |encoded: &[Vec<u32>]| read(&Vec::from_iter(encoded.iter().map(Vec::as_slice)));

    let (mut sequences, mut counts) = encode(groups.next().unwrap_or_default())?;
    let mut earlier = Vec::new();
    for group in groups {
        let (found, next) = rayon::join(|| read(&sequences), || encode(group));
        let (next, more) = next?;
        earlier.extend_from_slice(found?.values());
        counts.extend(more);
        sequences = next;
    }
    let last = read(&sequences)?;
    earlier.extend_from_slice(last.values());
    Ok((Matrix::new(last.columns(), earlier)?, counts))
}

/// Reads `parts`, which have the same rows, into one matrix. Were they joined on a GPU, the last
/// would hide that the device had no room for another.
pub fn side_by_side(parts: Vec<Tensor<2>>) -> Result<Matrix> {
    let read = |part: Tensor<2>| Matrix::new(part.dims()[1], part.try_into_vec_as()?);
    let parts: Vec<_> = parts.into_iter().map(read).collect::<Result<_>>()?;
    let mut values = Vec::with_capacity(parts.iter().map(|part| part.values().len()).sum());
    for row in 0..parts[0].len() {
        parts.iter().for_each(|part| values.extend_from_slice(part.row(row)));
    }
    Matrix::new(parts.iter().map(Matrix::columns).sum(), values)
}
