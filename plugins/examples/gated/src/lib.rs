//! Components that let a test hold a job at any point. Each call prints `gate: WHAT` on standard
//! error, and goes on when standard input gives a line or has ended.

use std::io::Write;
use std::path::Path;

use textassay_core::{
    Augmenter, Backbone, BackboneComponent, Component, Context, Example, Loss, LossInput, Matrix,
    NoOptions, Observer, Preserves, Reading, Result, Row, Start, Step, TokenCount, bail, random,
};

const BUCKETS: usize = 256;
const STEPS: usize = 20;
const FILE: &str = "gated.json";

fn gate(what: &str) -> Result<()> {
    std::io::stderr().write_all(format!("gate: {what}\n").as_bytes())?;
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

/// A linear model over hashed words.
struct Gated {
    classes: Vec<String>,
    weights: Matrix,
}

fn buckets(row: &Row) -> impl Iterator<Item = usize> {
    row.text.split_whitespace().map(|word| random::hash(0, word.as_bytes()) as usize % BUCKETS)
}

impl Gated {
    fn logits<'a>(&self, rows: impl IntoIterator<Item = &'a Row>) -> Matrix {
        let mut logits = Matrix::zeros(0, self.classes.len());
        for row in rows {
            let logit = |class| buckets(row).map(|bucket| self.weights.row(bucket)[class]).sum();
            logits.push(&(0..self.classes.len()).map(logit).collect::<Vec<f32>>());
        }
        logits
    }
}

impl BackboneComponent for Gated {
    const NAME: &'static str = "gated";
    const ABOUT: &'static str = "waits before it reads, learns or saves";
    type Options = NoOptions;

    fn build(_: NoOptions, start: &Start, _: &Context) -> Result<Self> {
        let (classes, weights) = match start {
            Start::Untrained { classes, .. } => {
                (classes.clone(), Matrix::zeros(BUCKETS, classes.len()))
            }
            Start::Saved(folder) => serde_json::from_slice(&std::fs::read(folder.join(FILE))?)?,
            Start::Checkpoint(_) => bail!("it cannot start from a checkpoint"),
        };
        Ok(Self { classes, weights })
    }
}

impl Backbone for Gated {
    fn classes(&self) -> Vec<String> {
        self.classes.clone()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        gate(&format!("read {}", rows.len()))?;
        Ok(Reading { logits: self.logits(rows), tokens: vec![TokenCount::default(); rows.len()] })
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        gate("learn")?;
        let label =
            |example: &Example| example.target.label(|row| self.logits([row]).row(0).into());
        let labels: Vec<_> = examples.iter().map(label).collect();
        let weights: Vec<_> = examples.iter().map(|example| example.weight).collect();
        for done in 1..=STEPS {
            let logits = self.logits(examples.iter().map(|example| &example.row));
            let input =
                LossInput { logits: &logits, labels: &labels, weights: &weights, progress: 1.0 };
            let output = loss.evaluate(&input)?;
            for (example, slopes) in examples.iter().zip(output.gradient.rows()) {
                for bucket in buckets(&example.row) {
                    for (weight, slope) in self.weights.row_mut(bucket).iter_mut().zip(slopes) {
                        *weight -= slope / examples.len() as f32;
                    }
                }
            }
            let loss = (output.weight > 0.0).then(|| (output.value / output.weight) as f32);
            if observer.step(Step { done, total: STEPS, loss }).is_break() {
                break;
            }
        }
        Ok(())
    }

    fn save(&self, folder: &Path) -> Result<()> {
        std::fs::write(folder.join(FILE), serde_json::to_vec(&(&self.classes, &self.weights))?)?;
        gate("save")
    }
}

struct Echo;

impl Component for Echo {
    const NAME: &'static str = "gated-echo";
    const ABOUT: &'static str = "waits, and gives each text back";
    type Options = NoOptions;

    fn build(_: NoOptions, _: &Context) -> Result<Self> {
        Ok(Self)
    }
}

impl Augmenter for Echo {
    fn preserves(&self) -> Preserves {
        Preserves::MEANING
    }

    fn augment(&self, rows: &[Row], _: &[u64]) -> Result<Vec<String>> {
        gate("augment")?;
        Ok(rows.iter().map(|row| row.text.clone()).collect())
    }
}

textassay_plugins::export!(Backbone: Gated, Augmenter: Echo);
