//! What is known of the errors of the model that scored the rows.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use textassay_core::{Classes, ErrorContext, Result, ensure, names};
use textassay_disk::{RunFolder, read_json};
use textassay_measures::prevalence::{Quantifier, trust_in_adjustment};
use textassay_pipeline::ModelConfig;

use super::part::Part;
use crate::scored::model_beside;

#[derive(Clone, Default)]
pub struct KnownErrors {
    /// Its classes are in the order of the scored columns'.
    pub quantifier: Quantifier,
    /// What the model was calibrated on; `None` if it is uncalibrated.
    pub calibrated_on: Option<String>,
    /// Whether those rows are from public sets, and so of other domains than the corpus.
    pub is_public: bool,
    /// If they are the user's own: the share of an adjustment that they are enough for.
    pub trust: Option<f64>,
    /// Whether it is calibrated, but has no answers for random rows: its labelled ones were chosen, or an
    /// early version kept none.
    is_unmeasured: bool,
    /// Whether it has priors from its teacher in place of held-out rows.
    is_adapted: bool,
    /// Whether it was asked about a list of aspects, which `calibrate=` does not go with.
    pub has_aspects: bool,
    /// If it was found and not named: its rows by class, which must be the file's.
    counts: Option<Vec<usize>>,
}

impl KnownErrors {
    pub fn of(model: &ModelConfig, classes: &Classes) -> Result<Self> {
        let positions = classes.positions_in(&model.task.classes).with_context(|| {
            let [own, scored] = [&model.task.classes[..], classes.names()].map(names::list);
            format!("the model has the classes {own}, and the rows are scored for {scored}")
        })?;
        let (mut calibration, mut priors) = (model.calibration.clone(), model.priors.clone());
        calibration.iter_mut().for_each(|calibration| calibration.reorder(&positions));
        for prior in priors.values_mut() {
            *prior = positions.iter().map(|&at| prior[at]).collect();
        }
        let calibrated_on = calibration.as_ref().map(|it| it.fitted_on.clone());
        let has_no_rows = calibration.as_ref().is_some_and(|it| it.held_back.is_empty());
        let own = model.evidence.filter(|evidence| !evidence.is_public);
        Ok(Self {
            quantifier: Quantifier::new(calibration.as_ref(), &priors),
            is_public: model.is_from_public_sets(),
            trust: own.map(|it| trust_in_adjustment(it.accuracy, it.rows, positions.len())),
            is_unmeasured: has_no_rows && priors.is_empty(),
            is_adapted: has_no_rows && !priors.is_empty(),
            calibrated_on,
            has_aspects: !model.aspects.is_empty(),
            counts: None,
        })
    }

    /// Those of the runs beside the files, which must all have one model.
    pub fn beside(files: &[PathBuf], classes: &Classes) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Summary {
            labels: BTreeMap<String, usize>,
        }
        let models = files.iter().map(|file| model_beside(file)).collect::<Result<Vec<_>>>()?;
        let mut known =
            models.iter().map(|model| model.as_ref().map(|it| (&it.calibration, &it.priors)));
        let first = known.next();
        ensure!(known.all(|other| Some(other) == first), "the files were not scored by one model");
        let Some(Some(model)) = models.first() else { return Ok(None) };
        let (errors, mut counts) = (Self::of(model, classes)?, vec![0; classes.names().len()]);
        // Its summary counts the labels of all the aspects together.
        if errors.has_aspects {
            return Ok(Some(errors));
        }
        for file in files {
            for (class, rows) in
                read_json::<Summary>(&RunFolder::beside(file).join(RunFolder::SUMMARY))?.labels
            {
                counts[classes.require(&class)?] += rows;
            }
        }
        Ok(Some(Self { counts: Some(counts), ..errors }))
    }

    /// Rows of public sets would teach it the errors made on other domains than the corpus.
    pub fn train_quanet(&mut self) -> Result<()> {
        ensure!(
            !self.is_public,
            "quanet learns from your own labels, and this model has seen none; make one with `textassay train`, \
             and label the rows with `textassay predict`"
        );
        ensure!(
            !self.is_adapted,
            "quanet learns from the model's answers on held-out rows, and a model that has adapted to the corpus \
             has none; score with `recipe=teacher`, or use `textassay train` and `textassay predict`"
        );
        self.quantifier.train_quanet();
        Ok(())
    }

    /// Why they cannot speak for these rows, if they cannot.
    pub fn flaw(&self, whole: &Part) -> Option<&'static str> {
        if self.counts.as_ref().is_some_and(|counts| *counts != whole.counts) {
            return Some(
                "the run beside the file wrote other labels than these; name the model that scored them with `run=`",
            );
        }
        self.is_unmeasured.then_some("the run holds no answers for random labelled rows; score again, with a random sheet as a `reference=`")
    }
}
