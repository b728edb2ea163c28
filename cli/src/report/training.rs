//! The page of `train`, and the cards on learning that a run's page shares.

use textassay_core::{Result, TaskKind, names};
use textassay_measures::{ClassScores, wilson};
use textassay_pipeline::findings::ClassFeatures;
use textassay_pipeline::{CrossValidation, TrainSummary, Training, Trial};

use super::kit::{Axis, Block, Page, Plot, thousands};
use super::mistakes::add_mistakes;
use super::{titled, values};
use crate::account::trained::{SPAN_HEADINGS, span_row};
use crate::table::{decimal, percent};

/// The most classes whose features are shown.
const MAX_CLASSES: usize = 50;

pub fn training_page(summary: &TrainSummary) -> Result<String> {
    let (report, validation) = (&summary.fine_tuning, summary.cross_validation.as_ref());
    let training = &report.training;
    let subtitle = match summary.kind {
        TaskKind::Regression => format!("`{}`, for a regression", training.backbone),
        _ => format!("`{}`, for the classes {}", training.backbone, names::list(&summary.classes)),
    };
    let (accuracy, rows, how) = match validation {
        Some(it) => {
            (Some(it.accuracy), it.rows, format!("in cross-validation with {} folds", it.folds))
        }
        None => {
            (report.held_back_accuracy, report.held_back, "that it did not learn from".to_owned())
        }
    };
    let wholly = if summary.kind == TaskKind::Several { "in every class " } else { "" };
    let against = (report.held_back_baseline).map(|baseline| {
        format!(", against {} for always predicting the most common label", percent(baseline))
    });
    let verdict = match accuracy {
        Some(accuracy) => format!(
            "The model is right {wholly}on {} of {} rows {how}{}.",
            percent(accuracy),
            thousands(rows),
            against.unwrap_or_default()
        ),
        None if let Some(fit) = &report.fit => {
            values::verdict(fit, &format!("{} rows that it had not learned from,", thousands(rows)))
        }
        None if let Some(whole) = report.spans.last() => format!(
            "In {} texts that it did not learn from, the model finds {} of the {} exactly, and {} of those that it gives are right.",
            thousands(rows),
            percent(whole.recall),
            whole.of,
            percent(whole.precision)
        ),
        None => "No rows were held out, so how often the model is right is not known.".to_owned(),
    };
    let mut page =
        Page::new(&titled("How well the model learned", &summary.task), &subtitle, &verdict);
    if let Some(accuracy) = accuracy {
        let range = wilson((accuracy * rows as f64).round() as usize, rows)
            .map(|[low, high]| format!("95% interval {} to {}", percent(low), percent(high)));
        page.figure("Accuracy", &percent(accuracy), &range.unwrap_or_default());
    }
    if let Some(validation) = validation {
        add_validation(&mut page, summary, validation);
    }
    report.fit.iter().for_each(|fit| values::add_figures(&mut page, fit));
    page.figure("Examples", &thousands(training.examples), "");
    page.warn(&summary.warnings);

    page.section("How the model learned");
    if !report.spans.is_empty() {
        let table = Block::table(&SPAN_HEADINGS, report.spans.iter().map(span_row));
        page.card("Exact matches", "A span counts only if both of its ends are right.", table);
    }
    add_features(&mut page, &summary.strongest_features);
    add_losses(&mut page, &[(String::new(), training)]);
    if let Some(CrossValidation { tried, c, .. }) = validation.filter(|it| it.tried.len() > 1) {
        let row = |trial: &Trial| {
            let chosen = if Some(trial.c) == *c { " (chosen)" } else { "" };
            vec![format!("{}{chosen}", trial.c), decimal(trial.log_loss)]
        };
        let caption = "A higher `c` fits the examples more closely. It was chosen on the same folds, so the figures above may be a little high.";
        page.card("The penalty", caption, Block::table(&["c", "log loss"], tried.iter().map(row)));
    }
    page.render()
}

fn add_validation(page: &mut Page, summary: &TrainSummary, validation: &CrossValidation) {
    if let Some(error) = validation.macro_absolute_error {
        page.figure("Macro absolute error", &decimal(error), "classes off");
    }
    if summary.kind == TaskKind::Several {
        page.figure("Micro F1", &decimal(validation.micro_f1), "1 is best");
    }
    page.figure("Macro F1", &decimal(validation.macro_f1), "1 is best");
    page.figure("Calibration error", &decimal(validation.calibration_error), "0 is best");

    page.section("Where it goes wrong");
    let f1: Vec<_> = validation.classes.iter().map(|scores| scores.f1).collect();
    add_mistakes(page, &summary.classes, validation.confusion.as_deref(), &f1);
    let row = |(name, it): (&String, &ClassScores)| {
        let measured = |share| if it.support > 0 { decimal(share) } else { String::new() };
        let shares = [it.precision, it.recall, it.f1].map(measured);
        [&[name.clone()][..], &shares, &[thousands(it.support)]].concat()
    };
    let rows = summary.classes.iter().zip(&validation.classes).map(row);
    page.card(
        "Class by class",
        "",
        Block::table(&["class", "precision", "recall", "F1", "rows"], rows),
    );
}

/// Adds a loss curve for each named model that has one.
pub fn add_losses(page: &mut Page, trained: &[(String, &Training)]) {
    let mut plot = Plot::new(Axis::share("Progress of training"), Axis::number("Loss"));
    for (name, Training { loss, .. }) in trained.iter().filter(|(_, it)| it.loss.len() > 1) {
        let point = |(at, &value)| [at as f64 / (loss.len() - 1) as f64, f64::from(value)];
        plot = plot.line(name, loss.iter().enumerate().map(point));
    }
    page.card("The loss", "The training loss. Lower is a closer fit.", plot);
}

pub fn add_features(page: &mut Page, classes: &[ClassFeatures]) {
    let group = |it: &ClassFeatures| {
        (it.class.clone(), it.features.iter().map(|feature| feature.name.clone()).collect())
    };
    let aim = if classes.len() == 1 { "a high value" } else { "each class" };
    let mut caption = format!("The strongest evidence for {aim}, in order.");
    if classes.len() > MAX_CLASSES {
        caption += &format!(" These are the first {MAX_CLASSES} classes.");
    }
    page.wide(
        "What the model goes by",
        &caption,
        Block::words(classes.iter().take(MAX_CLASSES).map(group)),
    );
}
