//! A classifier of pairs as a judge of whether a statement holds of a text.

use std::path::Path;

use textassay_core::{
    Backbone, BackboneComponent, Context, Matrix, Result, Start, TokenCount, bail, names,
};

use crate::inference::{cpu_tokens, read_texts, side_by_side};
use crate::model::Pass;
use crate::window::Input;
use crate::{Transformer, TransformerOptions};

/// What a yes-or-no reranker is told, unless an option says.
const INSTRUCTION: &str = "Given a text as the query, retrieve statements that are true of it";

/// An entailment model, or a reranker.
pub struct PairJudge {
    model: Transformer,
    /// The outputs for and against. One output is log odds itself.
    sides: (usize, Option<usize>),
}

impl PairJudge {
    /// Opens a finished checkpoint, or what [`Self::save`] wrote.
    pub fn load(mut options: TransformerOptions, start: &Start, context: &Context) -> Result<Self> {
        options.instruction.get_or_insert_with(|| INSTRUCTION.to_owned());
        let model = Transformer::build(options, start, context)?;
        let labels = Vec::from_iter(model.classes().iter().map(|label| label.to_lowercase()));
        let find = |starts: &[&str]| {
            labels.iter().position(|it| starts.iter().any(|start| it.starts_with(start)))
        };
        let sides = match (find(&["entail"]), find(&["contradict"]).or(find(&["not", "non"]))) {
            _ if labels.len() == 1 => (0, None),
            (Some(holds), against @ Some(_)) => (holds, against),
            _ => bail!(
                "its classes ({}) are not those of an entailment model, which has `entailment`, and `contradiction` or `not_entailment`",
                names::list(&labels)
            ),
        };
        Ok(Self { model, sides })
    }

    /// The numbers in a state.
    pub fn width(&self) -> usize {
        self.model.model.encoder.blueprint.config.width
    }

    /// For each text and its statement: the log odds that it holds, and the state that those came from.
    pub fn judge(&self, pairs: &[Input]) -> Result<(Matrix, Vec<TokenCount>)> {
        let Transformer { model, window, plan, .. } = &self.model;
        let (outputs, (holds, against)) = (model.classes(), self.sides);
        let finish = |parts| {
            let both = side_by_side(parts)?;
            let row = |row: &[f32]| {
                [&[row[holds] - against.map_or(0.0, |at| row[at])], &row[outputs..]].concat()
            };
            Ok(both.rows().flat_map(row).collect())
        };
        let read = |pairs: &[Input], kernels| {
            let start = |batch: &[&[u32]]| {
                model.logits_and_states(batch, &mut Pass::inference(kernels)).into()
            };
            read_texts(
                pairs,
                kernels,
                |pair| window.encode(pair),
                |sequences| {
                    model.encoder.batcher.run(
                        sequences,
                        cpu_tokens(kernels),
                        1 + self.width(),
                        start,
                        finish,
                    )
                },
            )
        };
        plan.read(pairs, read, |_| true)
    }

    /// Writes the checkpoint into `folder`, in the Hugging Face layout.
    pub fn save(&self, folder: &Path) -> Result<()> {
        self.model.save(folder)
    }
}
