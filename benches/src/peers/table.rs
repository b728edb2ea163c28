//! The measurements of one piece of work, as a Markdown table.

use textassay_core::{argmax, softmax};

use crate::worker::Answer;

/// One engine's answers, one for each round.
pub struct Measured {
    pub name: String,
    pub rounds: Vec<Answer>,
    pub peak_megabytes: Option<f64>,
}

impl Measured {
    /// The median of the tokens a second.
    fn rate(&self) -> f64 {
        median(self.rounds.iter().map(|x| x.tokens as f64 / x.seconds).collect())
    }

    /// The same without the time of tokenising, if that is known.
    fn model_rate(&self) -> Option<f64> {
        let rate = |x: &Answer| Some(x.tokens as f64 / (x.seconds - x.tokenising?));
        Some(median(self.rounds.iter().map(rate).collect::<Option<_>>()?))
    }

    fn numbers(&self) -> &[Vec<f32>] {
        &self.rounds[0].numbers
    }

    /// The distance of each number from the reference's, after `map` of each row.
    fn errors(&self, reference: &Self, map: fn(&[f32]) -> Vec<f32>) -> Vec<f32> {
        let rows = self.numbers().iter().zip(reference.numbers());
        rows.flat_map(|(a, b)| map(a).into_iter().zip(map(b))).map(|(a, b)| (a - b).abs()).collect()
    }

    /// The largest distance of a logit or loss from the reference's, as a share of the largest of those.
    pub fn worst_error(&self, reference: &Self) -> f32 {
        let sizes = Vec::from_iter(reference.numbers().iter().flatten().map(|x| x.abs()));
        largest(&self.errors(reference, <[f32]>::to_vec)) / largest(&sizes)
    }

    /// The percentage of rows whose label is the one in `labels`.
    fn agreement(&self, labels: impl Iterator<Item = usize>) -> f64 {
        let same = self.numbers().iter().zip(labels).filter(|(row, label)| argmax(row) == *label);
        100.0 * same.count() as f64 / self.numbers().len() as f64
    }

    /// How its logits compare with the reference's, and its labels with the true ones.
    fn quality(&self, reference: &Self, gold: Option<&[usize]>) -> String {
        let (logits, probabilities) =
            (self.errors(reference, <[f32]>::to_vec), self.errors(reference, softmax));
        let mean = |errors: &[f32]| errors.iter().sum::<f32>() / errors.len() as f32;
        format!(
            " {:.2}% | {:.1e} / {:.1e} | {:.1e} / {:.1e} | {} |",
            self.agreement(reference.numbers().iter().map(|row| argmax(row))),
            mean(&logits),
            largest(&logits),
            mean(&probabilities),
            largest(&probabilities),
            gold.map_or(String::new(), |gold| format!(
                "{:.2}%",
                self.agreement(gold.iter().copied())
            )),
        )
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}

fn largest(errors: &[f32]) -> f32 {
    errors.iter().copied().max_by(f32::total_cmp).unwrap_or_default()
}

/// Prints speed and memory; for inference, also how near each engine comes to the first.
pub fn print(title: &str, engines: &[Measured], inference: bool, gold: Option<&[usize]>) {
    let peers = || engines.iter().filter(|engine| !engine.name.starts_with("textassay"));
    let mut header = String::from("| Engine | Tokens/s |");
    header.extend(peers().map(|peer| format!(" × {} |", peer.name)));
    header += " Peak MB |";
    if inference {
        header += " Tokens/s without tokenising | Same label | Logit error, mean / max | Probability error | Accuracy |";
    }
    let rule = "|---".repeat(header.matches('|').count() - 1);
    println!("\n{title}, {} tokens\n\n{header}\n{rule}|", engines[0].rounds[0].tokens);
    for engine in engines {
        let mut line = format!("| {} | {:.0} |", engine.name, engine.rate());
        line.extend(peers().map(|peer| format!(" {:.2} |", engine.rate() / peer.rate())));
        line += &engine.peak_megabytes.map_or(" |".into(), |peak| format!(" {peak:.0} |"));
        if inference {
            line += &engine.model_rate().map_or(" |".into(), |rate| format!(" {rate:.0} |"));
            line += &engine.quality(&engines[0], gold);
        }
        println!("{line}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measured(seconds: &[f64], numbers: [[f32; 2]; 2]) -> Measured {
        let answer = |&seconds| Answer {
            seconds,
            tokenising: None,
            tokens: 60,
            numbers: numbers.map(Vec::from).into(),
        };
        Measured {
            name: String::new(),
            rounds: seconds.iter().map(answer).collect(),
            peak_megabytes: None,
        }
    }

    #[test]
    fn rates_are_medians_and_a_nan_is_the_worst_error() {
        let reference = measured(&[6.0, 1.0, 2.0], [[1.0, 0.0], [0.0, 1.0]]);
        let other = measured(&[1.0, 2.0], [[1.0, 0.0], [1.5, 1.0]]);
        assert_eq!((reference.rate(), other.rate()), (30.0, 45.0));
        assert_eq!(
            (other.worst_error(&reference), other.agreement([0, 1].into_iter())),
            (1.5, 50.0)
        );
        assert!(measured(&[1.0], [[f32::NAN, 9.0]; 2]).worst_error(&reference).is_nan());
    }
}
