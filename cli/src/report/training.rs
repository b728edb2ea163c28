//! The page of `train`, and the cards on learning that a run's page shares.

use textassay_core::{Result, names};
use textassay_measures::wilson;
use textassay_pipeline::findings::ClassFeatures;
use textassay_pipeline::{TrainSummary, Training};

use super::kit::{Axis, Block, Page, Plot, thousands};
use crate::table::percent;

/// The most classes whose features are shown.
const MAX_CLASSES: usize = 50;

pub fn training_page(summary: &TrainSummary) -> Result<String> {
    let report = &summary.fine_tuning;
    let training = &report.training;
    let subtitle =
        format!("`{}`, for the classes {}", training.backbone, names::list(&summary.classes));
    let measured = report.held_back_accuracy.zip(report.held_back_baseline);
    let range = report.held_back_accuracy.and_then(|accuracy| {
        let [low, high] =
            wilson((accuracy * report.held_back as f64).round() as usize, report.held_back)?;
        Some(format!("95% interval {} to {}", percent(low), percent(high)))
    });
    let verdict = match measured {
        Some((accuracy, baseline)) => format!(
            "The model is right on {} of the {} rows that it did not learn from, against {} for always giving the commonest label.",
            percent(accuracy),
            thousands(report.held_back),
            percent(baseline)
        ),
        None => "No rows were held back, so how often the model is right is not known.".to_owned(),
    };
    let mut page =
        Page::new(&super::titled("How well the model learned", &summary.task), &subtitle, &verdict);
    if let Some((accuracy, _)) = measured {
        page.figure("Held-back accuracy", &percent(accuracy), &range.unwrap_or_default());
    }
    page.figure("Examples learned from", &thousands(training.examples), "");
    page.figure("Classes", &thousands(summary.classes.len()), "");
    page.warn(&summary.warnings);
    page.section("How the model learned");
    add_losses(&mut page, &[(String::new(), training)]);
    page.render()
}

/// Adds a loss curve for each named model that has one.
pub fn add_losses(page: &mut Page, trained: &[(String, &Training)]) {
    let mut plot = Plot::new(Axis::share("Progress of training"), Axis::number("Loss"));
    for (name, Training { loss, .. }) in trained.iter().filter(|(_, it)| it.loss.len() > 1) {
        let point = |(at, &value)| [at as f64 / (loss.len() - 1) as f64, f64::from(value)];
        plot = plot.line(name, loss.iter().enumerate().map(point));
    }
    page.card("The loss", "How far the model was from its examples. Lower is closer.", plot);
}

pub fn add_features(page: &mut Page, classes: &[ClassFeatures]) {
    let group = |it: &ClassFeatures| {
        (it.class.clone(), it.features.iter().map(|feature| feature.name.clone()).collect())
    };
    let mut caption = "What speaks most for each class, the strongest first.".to_owned();
    if classes.len() > MAX_CLASSES {
        caption += &format!(" These are the first {MAX_CLASSES} classes.");
    }
    page.wide(
        "What the model goes by",
        &caption,
        Block::words(classes.iter().take(MAX_CLASSES).map(group)),
    );
}
