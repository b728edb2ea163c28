//! The examples' targets as numbers.

use textassay_core::{Example, Matrix, Result, Target, ensure};

/// For each example, its weight in each class and then its whole weight. An anchor has none.
pub fn weighted(examples: &[Example], classes: usize) -> Matrix {
    let mut answers = Matrix::zeros(examples.len(), classes + 1);
    for (Example { target, weight, .. }, answer) in examples.iter().zip(answers.rows_mut()) {
        match target {
            Target::Class(class) => answer[*class] = *weight,
            Target::Distribution(each) | Target::Several(each) => {
                answer.iter_mut().zip(each).for_each(|(part, share)| *part = weight * share);
            }
            Target::Anchor(_) => continue,
        }
        answer[classes] = *weight;
    }
    answers
}

/// Whether the examples are of a multi-label task. Refuses those that nothing can learn from.
pub fn are_several(examples: &[Example]) -> Result<bool> {
    ensure!(
        examples.iter().all(|example| example.weight.is_finite() && example.weight >= 0.0),
        "an example's weight is negative, NaN or infinite"
    );
    let any = |test: fn(&Target) -> bool| examples.iter().any(|example| test(&example.target));
    let several = any(|target| matches!(target, Target::Several(_)));
    ensure!(
        !several || !any(|target| matches!(target, Target::Class(_) | Target::Distribution(_))),
        "some examples have one class, and others any number"
    );
    Ok(several)
}

/// The examples, weighted so that each class that has any weighs the same, and all as before.
pub fn balanced(examples: &[Example], classes: usize) -> Result<Vec<Example>> {
    ensure!(!are_several(examples)?, "`balance` cannot serve rows with several classes; unset it");
    let (answers, mut totals) = (weighted(examples, classes), vec![0.0; classes + 1]);
    for answer in answers.rows() {
        totals.iter_mut().zip(answer).for_each(|(total, &part)| *total += f64::from(part));
    }
    let present = || (0..classes).filter(|&class| totals[class] > 0.0);
    let fair = totals[classes] / present().count() as f64;
    let balance = |(example, answer): (&Example, &[f32])| {
        let weight: f64 = present().map(|i| f64::from(answer[i]) * fair / totals[i]).sum();
        let is_anchor = matches!(example.target, Target::Anchor(_));
        Example {
            weight: if is_anchor { example.weight } else { weight as f32 },
            ..example.clone()
        }
    };
    Ok(examples.iter().zip(answers.rows()).map(balance).collect())
}
