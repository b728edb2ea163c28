//! The numbers that a model for regression learns.

use std::borrow::Cow;

use crate::{Example, Target};

/// What turns standardised numbers back into their own units: `spread × number + mean`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueScale {
    /// What is added.
    pub mean: f32,
    /// What they are multiplied by.
    pub spread: f32,
}

impl ValueScale {
    /// For a model of one class whose targets are numbers: their scale, and the examples with a spread
    /// of 1 and, if `is_centred`, a mean of 0. Training then goes alike in any units. Other examples
    /// stay as they are.
    pub fn standardise(
        examples: &[Example],
        classes: usize,
        is_centred: bool,
    ) -> (Option<Self>, Cow<'_, [Example]>) {
        let value = |example: &Example| match &example.target {
            Target::Distribution(only) if classes == 1 => only.first().copied(),
            _ => None,
        };
        let Some(values) = examples.iter().map(value).collect::<Option<Vec<_>>>() else {
            return (None, examples.into());
        };
        let average = |term: &dyn Fn(f64) -> f64| {
            values.iter().map(|&value| term(value.into())).sum::<f64>() / values.len().max(1) as f64
        };
        let mean = if is_centred { average(&|value| value) } else { 0.0 };
        let spread = average(&|value| (value - mean).powi(2)).sqrt() as f32;
        let scale =
            Self { mean: mean as f32, spread: if spread.is_normal() { spread } else { 1.0 } };
        let standard = examples.iter().zip(values).map(|(example, value)| Example {
            target: Target::value((value - scale.mean) / scale.spread),
            ..example.clone()
        });
        (Some(scale), standard.collect())
    }

    /// The scale that undoes this one.
    pub fn inverse(self) -> Self {
        Self { mean: -self.mean / self.spread, spread: self.spread.recip() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standard(values: [f32; 2], classes: usize) -> (Option<ValueScale>, Vec<Target>) {
        let examples = values.map(|value| Example::new("a".into(), Target::value(value)));
        let (scale, examples) = ValueScale::standardise(&examples, classes, true);
        (scale, examples.iter().map(|example| example.target.clone()).collect())
    }

    #[test]
    fn numbers_are_standardised_even_if_all_are_equal_and_classes_are_not() {
        let scale = |mean, spread| Some(ValueScale { mean, spread });
        assert_eq!(
            standard([100.0, 300.0], 1),
            (scale(200.0, 100.0), [-1.0, 1.0].map(Target::value).into())
        );
        assert_eq!(standard([7.0; 2], 1), (scale(7.0, 1.0), vec![Target::value(0.0); 2]));
        assert_eq!(standard([1.0, 3.0], 2).0, None);
    }
}
