use textassay_core::softmax;

use super::*;
use crate::assert_near;

/// The probabilities that a weak model gives to so many rows of a class, out of three.
fn rows_of(class: usize, rows: usize, random: &mut Generator) -> Matrix {
    let mut logit = |at| f32::from(at == class) + random.random_range(-1.0..1.0);
    Matrix::of_rows(3, (0..rows).map(|_| softmax(&[0, 1, 2].map(&mut logit))))
}

#[test]
fn it_corrects_a_weak_model_on_any_number_of_rows() {
    let random = &mut generator(1);
    let held_back = [0, 1, 2].map(|class| rows_of(class, 1000, random));
    let quanet = QuaNet::train(&held_back, &[1.0 / 3.0; 3]);
    for counts in [[8000, 2000, 0], [100, 100, 800]] {
        let parts = [0, 1, 2].map(|class| rows_of(class, counts[class], random));
        let corpus = Matrix::of_rows(3, parts.iter().flat_map(Matrix::rows));
        let truth = normalised(counts.map(|rows| rows as f64).to_vec());
        let error = |shares| zip(shares, &truth).map(|(a, b): (f64, _)| (a - b).abs()).sum::<f64>();
        let [learned, counted] = [quanet.estimate(&corpus), count(corpus.rows(), 3)].map(error);
        assert!(learned < counted / 2.0, "{counts:?}: {learned}, {counted}");
    }
    let shares = quanet.estimate(&Matrix::of_rows(3, [[0.0, 1.0, 0.0]]));
    assert_near(shares.iter().sum(), 1.0, 1e-9);
    assert!(shares[1] > 0.5 && shares.iter().all(|&share| share >= 0.0), "{shares:?}");
}

#[test]
fn samples_have_the_shares_that_they_claim_and_cover_every_prevalence() {
    let held_back = [[1.0, 0.0], [0.0, 1.0]].map(|row| Matrix::of_rows(2, [row; 10]));
    let (random, mut fifths) = (&mut generator(0), [0; 5]);
    for _ in 0..500 {
        let (rows, shares) = draw_sample(&held_back, random);
        assert_eq!(count(rows.rows(), 2), shares);
        fifths[((shares[1] * 5.0) as usize).min(4)] += 1;
    }
    assert!(fifths.iter().all(|&samples| samples > 60), "{fifths:?}");
}

#[test]
fn slices_rise_and_do_not_depend_on_the_number_or_order_of_the_rows() {
    let rows = |chances: &[f32]| Matrix::of_rows(2, chances.iter().map(|&p| [1.0 - p, p]));
    let few = slices(&rows(&[0.75, 0.25]), 1);
    assert_eq!(few, slices(&rows(&[0.25, 0.75].repeat(500)), 1));
    assert_eq!([few.row(0)[0], few.row(SLICES - 1)[0]], [-0.5, 0.5]);
}
