use textassay_core::softmax;

use super::*;
use crate::assert_near;

/// Written by `fixtures/quapy_shares.py`.
#[derive(Deserialize)]
struct Case {
    shares: BTreeMap<Method, Vec<f64>>,
    held_back: Vec<Vec<f32>>,
    corpus: Vec<f32>,
}

fn cases() -> impl Iterator<Item = (Quantifier, Matrix, BTreeMap<Method, Vec<f64>>)> {
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../../../fixtures/quapy.json")).unwrap();
    cases.into_iter().map(|case| {
        let matrix = |units: &Vec<f32>| {
            let probabilities = units.iter().map(|units| units / 9973.0).collect();
            Matrix::new(case.held_back.len(), probabilities).unwrap()
        };
        let quantifier = Quantifier::of_held_back(case.held_back.iter().map(matrix).collect());
        (quantifier, matrix(&case.corpus), case.shares)
    })
}

fn calibration(held_back: Vec<HeldBack>, classes: usize) -> Calibration {
    let prior = vec![1.0 / classes as f32; classes];
    Calibration { temperature: 1.0, fitted_on: String::new(), prior, held_back }
}

#[test]
fn every_method_agrees_with_quapy() {
    for (quantifier, corpus, expected) in cases() {
        for method in Method::SIMPLE {
            let shares = quantifier.estimate(method, &corpus).unwrap();
            // QuaPy's solver for the adjusted counts stops early.
            let tolerance = if matches!(method, Method::Acc | Method::Pacc) { 1e-3 } else { 2e-5 };
            for (share, expected) in shares.into_iter().zip(&expected[&method]) {
                assert!((share - expected).abs() < tolerance, "{method:?}: {share}, {expected}");
            }
        }
    }
}

#[test]
fn a_student_that_leans_to_one_class_still_gives_its_teacher_s_shares() {
    for (teacher, corpus, expected) in cases() {
        let mut leaning = Matrix::zeros(0, corpus.columns());
        for row in corpus.rows() {
            let logits = row.iter().zip(0u8..).map(|(p, class)| 2.0 * p.ln() - f32::from(class));
            leaning.push(&softmax(&logits.collect::<Vec<_>>()));
        }
        let priors = teacher.hand_on(&corpus, &leaning);
        let student = Quantifier::new(Some(&calibration(vec![], corpus.columns())), &priors);
        for method in Method::SIMPLE.into_iter().skip(2) {
            let shares = student.estimate(method, &leaning).unwrap();
            shares.iter().zip(&expected[&method]).for_each(|(a, b)| assert_near(*a, *b, 0.01));
        }
    }
}

#[test]
fn a_method_is_tried_only_with_what_it_needs() {
    let corpus = Matrix::new(2, vec![1.0, 0.0, 0.2, 0.8, 0.27, 0.73]).unwrap();
    let given = |quantifier: Quantifier| -> Vec<&str> {
        let is_given = |&method: &Method| quantifier.estimate(method, &corpus).is_some();
        Method::ALL.into_iter().filter(is_given).map(Method::name).collect()
    };
    let with = |rows: usize, lead: f32| {
        let row = |row: usize| HeldBack(row % 2, vec![0.0, [-lead, lead][row % 2]]);
        Quantifier::new(Some(&calibration((0..rows).map(row).collect(), 2)), &Priors::new())
    };
    assert_eq!(given(Quantifier::default()), ["cc", "pcc"]);
    assert_eq!(given(with(19, 1.0)), ["cc", "pcc", "emq"]);
    assert_eq!(given(with(20, 1.0)).len(), 7);
    assert_eq!(given(with(20, 0.0)), ["cc", "pcc", "emq"]);
}

#[test]
fn nothing_is_adjusted_for_a_model_that_chance_could_explain() {
    let corpus = Matrix::of_rows(2, [softmax(&[0.0, -1.0]), softmax(&[0.0, 1.0])]);
    // It is right on three rows of five.
    let row = |row: usize| {
        HeldBack(row % 2, vec![0.0, [-1.0, 1.0][(row + usize::from(row % 5 > 2)) % 2]])
    };
    for (rows, can_tell) in [(40, false), (100, false), (1000, true)] {
        let quantifier =
            Quantifier::new(Some(&calibration((0..rows).map(row).collect(), 2)), &Priors::new());
        for method in [Method::Acc, Method::Pacc, Method::Hdy, Method::Ms] {
            assert_eq!(
                quantifier.estimate(method, &corpus).is_some(),
                can_tell,
                "{rows}: {method:?}"
            );
        }
    }
}
