//! Rotating one language's vectors onto another's, as in MUSE (Conneau et al. 2018).

use std::collections::HashSet;

use nalgebra::DMatrix;
use textassay_core::{ErrorContext, Matrix, Result, ensure, random};
use textassay_kernels::gemm::{Finish, product};
use textassay_kernels::panels::Panels;
use textassay_kernels::view::View;

use crate::Vectors;
use crate::neighbours::{Index, length};

/// Refinement and the estimate of precision use only this many of each language's most frequent
/// words. Rarer words have noisy vectors, and the time grows with the square of the number.
const FREQUENT: usize = 10_000;

/// The fewest held-out words that a precision is reported for.
const FEWEST_HELD_OUT: usize = 20;

/// The row of a source word, and that of its translation.
pub type Pair = (usize, usize);

/// What [`align`] found.
pub struct Alignment {
    /// The source's vectors in the target's space.
    pub rotated: Vectors,
    /// The pairs that the last rotation was fitted to.
    pub pairs: usize,
    /// The share of a held-out tenth of the given words whose best translation by CSLS is a given
    /// one, before refinement. `None` if there are too few.
    pub precision: Option<f64>,
}

/// Fits a rotation to the `given` pairs by orthogonal Procrustes. Each round of refinement fits it
/// again to the words that are each other's best translations by CSLS. `report` hears of each round.
pub fn align(
    source: &Vectors,
    target: &Vectors,
    given: &[Pair],
    rounds: usize,
    mut report: impl FnMut(usize) -> Result<()>,
) -> Result<Alignment> {
    let (from, to) = (&source.values, &target.values);
    ensure!(
        from.columns() == to.columns(),
        "one file has {} dimensions and the other has {}; they must have the same number",
        from.columns(),
        to.columns()
    );
    let frequent = |all: &Matrix| Matrix::of_rows(all.columns(), all.rows().take(FREQUENT));
    let (sources, targets) = (frequent(from), Index::new(frequent(to)));
    let rotated = |pairs: &[Pair]| -> Result<Index> {
        Ok(Index::new(rotate(&sources, &procrustes(from, to, pairs)?)?))
    };
    let precision =
        held_out_precision(given, |pairs| Ok(targets.best_translations(&rotated(pairs)?)))?;

    let mut pairs = given.to_vec();
    for round in 0..rounds {
        report(round)?;
        let refined = mutual_translations(&rotated(&pairs)?, &targets, given);
        if refined == pairs {
            break;
        }
        pairs = refined;
    }
    let values = rotate(from, &procrustes(from, to, &pairs)?)?;
    let rotated = Vectors { words: source.words.clone(), values };
    Ok(Alignment { rotated, pairs: pairs.len(), precision })
}

/// The orthogonal `W` that minimises `‖XW − Y‖` over the pairs. It is `UVᵀ`, where `XᵀY = UΣVᵀ`.
fn procrustes(from: &Matrix, to: &Matrix, pairs: &[Pair]) -> Result<Panels> {
    let width = from.columns();
    let mut sums = vec![0.0; width * width];
    for &(source, target) in pairs {
        for (sums, &x) in sums.chunks_mut(width).zip(from.row(source)) {
            for (sum, &y) in sums.iter_mut().zip(to.row(target)) {
                *sum += f64::from(x) * f64::from(y);
            }
        }
    }
    let svd = DMatrix::from_row_slice(width, width, &sums).svd_unordered(true, true);
    let (u, v_t) = svd.u.zip(svd.v_t).context("the singular value decomposition failed")?;
    // nalgebra stores a matrix column by column.
    let transposed = Vec::from_iter((u * v_t).iter().map(|&x| x as f32));
    Ok(Panels::of_transposed(View::new(&transposed, width)))
}

fn rotate(vectors: &Matrix, rotation: &Panels) -> Result<Matrix> {
    let width = vectors.columns();
    Matrix::new(width, product(View::new(vectors.values(), width), rotation, Finish::default()))
}

/// The words that are each other's best translations, and the `given` pairs that none contradicts.
fn mutual_translations(sources: &Index, targets: &Index, given: &[Pair]) -> Vec<Pair> {
    let (forward, back) = (targets.best_translations(sources), sources.best_translations(targets));
    let is_mutual = |&(source, target): &Pair| back[target] == source;
    let mut pairs = Vec::from_iter(forward.into_iter().enumerate().filter(is_mutual));
    let (left, right): (HashSet<_>, HashSet<_>) = pairs.iter().copied().unzip();
    pairs.extend(given.iter().filter(|pair| !left.contains(&pair.0) && !right.contains(&pair.1)));
    pairs
}

/// `translate` fits a rotation to some pairs, and gives the translation of each frequent word.
fn held_out_precision(
    given: &[Pair],
    translate: impl FnOnce(&[Pair]) -> Result<Vec<usize>>,
) -> Result<Option<f64>> {
    let is_held_out =
        |word: usize| random::derive(0, "held out", &[word as u64]).is_multiple_of(10);
    let (mut held_out, rest): (Vec<Pair>, Vec<Pair>) =
        given.iter().partition(|pair| is_held_out(pair.0));
    held_out.retain(|&(source, target)| source.max(target) < FREQUENT);
    let words = HashSet::<usize>::from_iter(held_out.iter().map(|pair| pair.0)).len();
    if words < FEWEST_HELD_OUT {
        return Ok(None);
    }
    let found = translate(&rest)?;
    let right = held_out.iter().filter(|&&(source, target)| found[source] == target).count();
    Ok(Some(right as f64 / words as f64))
}

/// One table for two aligned languages. Their words alternate, so that a reader who takes only the
/// top gets the most frequent of both. A spelling that both have keeps the vector that comes first.
pub fn merge(source: &Vectors, target: &Vectors) -> Vectors {
    // One classifier reads both languages, so their vectors must be equally long on average.
    let size = |it: &Vectors| it.values.rows().map(length).sum::<f64>() / it.words.len() as f64;
    let scale = (size(target) / size(source).max(f64::MIN_POSITIVE)) as f32;
    let (mut seen, mut words) = (HashSet::new(), Vec::new());
    let mut values = Matrix::zeros(0, target.values.columns());
    for rank in 0..source.words.len().max(target.words.len()) {
        for (language, scale) in [(target, 1.0), (source, scale)] {
            if let Some(word) = language.words.get(rank).filter(|&word| seen.insert(word)) {
                words.push(word.clone());
                values.push(&Vec::from_iter(language.values.row(rank).iter().map(|x| x * scale)));
            }
        }
    }
    Vectors { words, values }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::random;

    /// 300 words, and the same vectors after a random rotation.
    fn planted() -> (Vectors, Vectors) {
        let source = random("w", 300, 12);
        let rotation =
            DMatrix::from_row_slice(12, 12, random("r", 12, 12).values.values()).qr().q();
        let values = rotate(&source.values, &Panels::of(View::new(rotation.as_slice(), 12)));
        (source.clone(), Vectors { values: values.unwrap(), ..source })
    }

    fn largest_error(found: &Alignment, target: &Vectors) -> f32 {
        let both = found.rotated.values.values().iter().zip(target.values.values());
        both.map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
    }

    #[test]
    fn a_planted_rotation_is_recovered() {
        let (source, target) = planted();
        for (known, precision) in [(12, None), (300, Some(1.0))] {
            let given = Vec::from_iter((0..known).map(|word| (word, word)));
            let found = align(&source, &target, &given, 0, |_| Ok(())).unwrap();
            assert!(largest_error(&found, &target) < 1e-4);
            assert_eq!((found.pairs, found.precision), (known, precision));
        }
    }

    #[test]
    fn refinement_overrules_wrong_pairs() {
        let (source, target) = planted();
        let given =
            Vec::from_iter((0..40).map(|word| (word, if word < 30 { word } else { word + 99 })));
        let found = |rounds| align(&source, &target, &given, rounds, |_| Ok(())).unwrap();
        assert!(largest_error(&found(0), &target) > 0.1);
        assert!(largest_error(&found(5), &target) < 1e-4);
    }

    #[test]
    fn unrelated_vectors_have_a_low_precision_and_a_single_pair_still_gives_a_rotation() {
        let (source, target) = (random("a", 300, 12), random("b", 300, 12));
        let given = Vec::from_iter((0..300).map(|word| (word, word)));
        assert!(align(&source, &target, &given, 0, |_| Ok(())).unwrap().precision.unwrap() < 0.1);
        let rotated = align(&source, &target, &given[..1], 0, |_| Ok(())).unwrap().rotated;
        assert!((length(rotated.values.row(7)) - length(source.values.row(7))).abs() < 1e-4);
    }

    #[test]
    fn merged_words_alternate_at_one_scale() {
        let vectors = |words: &[&str], values: &[f32]| Vectors {
            words: words.iter().map(|&word| word.to_owned()).collect(),
            values: Matrix::new(1, values.to_vec()).unwrap(),
        };
        let (source, target) =
            (vectors(&["no", "el"], &[-2.0, 2.0]), vectors(&["the", "of", "no"], &[1.0; 3]));
        assert_eq!(
            merge(&source, &target),
            vectors(&["the", "no", "of", "el"], &[1.0, -1.0, 1.0, 1.0])
        );
    }
}
