//! One way of looking at a text, whose answers mean the same in every language.

use std::collections::BTreeMap;

use textassay_core::{ErrorContext, Example, Matrix, Result, Row, TokenCount};

use crate::language::Groups;
use crate::member::{Member, Trainer};
use crate::odds::Odds;
use crate::options::Design;
use crate::steps::Steps;

/// The languages that have `enough` rows for classifiers of their own, and those rows' places. If
/// one has all the rows, the common classifier is its own.
pub fn large(groups: &Groups, enough: usize) -> impl Iterator<Item = (&String, &Vec<usize>)> {
    let large = groups.iter().filter(move |(_, places)| groups.len() > 1 && places.len() >= enough);
    large.filter_map(|(language, places)| Some((language.as_ref()?, places)))
}

/// The classifiers of one design.
pub struct View {
    pub design: Design,
    /// Trained on every row, for the rows whose language is unstated or not in `own`.
    pub common: Member,
    /// By language; none, if the view is shared.
    pub own: BTreeMap<String, Member>,
}

impl View {
    /// The view, and its probabilities for `examples`. `None` if it was told to stop.
    pub fn learn(
        design: &Design,
        examples: &[Example],
        groups: &Groups,
        trainer: &Trainer,
        steps: &mut Steps,
    ) -> Result<Option<(Self, Matrix)>> {
        let Some((common, mut answers)) = trainer.member(design, examples, steps)? else {
            return Ok(None);
        };
        let mut own = BTreeMap::new();
        let languages = large(groups, trainer.options.min_language_rows);
        for (language, places) in languages.filter(|_| !design.shared) {
            let examples: Vec<_> = places.iter().map(|&at| examples[at].clone()).collect();
            let trained = trainer.member(design, &examples, steps);
            let Some((member, found)) = trained.with_context(|| format!("in `{language}`"))? else {
                return Ok(None);
            };
            for (&at, found) in places.iter().zip(found.rows()) {
                answers.row_mut(at).copy_from_slice(found);
            }
            own.insert(language.clone(), member);
        }
        Ok(Some((Self { design: design.clone(), common, own }, answers)))
    }

    /// Calibrated probabilities and token counts, for each row from its language's classifier.
    pub fn read(
        &self,
        rows: &[Row],
        groups: &Groups,
        classes: usize,
        odds: Odds,
    ) -> Result<(Matrix, Vec<TokenCount>)> {
        let mut answers = Matrix::zeros(rows.len(), classes);
        let mut tokens = vec![TokenCount::default(); rows.len()];
        for (language, places) in groups {
            let Member { backbone, calibration } = language
                .as_ref()
                .and_then(|language| self.own.get(language))
                .unwrap_or(&self.common);
            let reading =
                backbone.read(&Vec::from_iter(places.iter().map(|&at| rows[at].clone())))?;
            for ((&at, logits), count) in
                places.iter().zip(reading.logits.rows()).zip(reading.tokens)
            {
                answers.row_mut(at).copy_from_slice(&calibration.probabilities(logits, odds));
                tokens[at] = count;
            }
        }
        Ok((answers, tokens))
    }
}
