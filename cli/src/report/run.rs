//! The page of `score`.

use std::cmp::Reverse;

use textassay_core::{Result, TaskKind, names};
use textassay_pipeline::findings::{Disagreement, Excerpt, Findings};
use textassay_pipeline::{Histogram, Summary};

use super::kit::{Axis, Bar, Block, Page, Plot, Quote, thousands};
use super::titled;
use super::training::{add_features, add_losses};
use crate::account::{self, count};
use crate::table::percent;

/// The most classes that get a bar of their own.
const MAX_BARS: usize = 30;
/// The thresholds that one chart can keep apart.
const MAX_MARKS: usize = 5;

pub fn run_page(summary: &Summary) -> Result<String> {
    if !summary.aspects.is_empty() {
        return super::aspects::page(summary);
    }
    let Summary { tally, findings, .. } = summary;
    let recipe = summary.recipe.as_ref().map(|name| format!(" with the recipe `{name}`"));
    let subtitle =
        format!("Scored{}, without reading any label of the corpus", recipe.unwrap_or_default());
    let title = titled("What the corpus holds", &summary.task);
    let mut page = Page::new(&title, &subtitle, &verdict(summary));
    figures(&mut page, summary);
    page.warn(&summary.warnings);
    page.wide("Labels by class", "", shares(summary));
    page.wide("What this assumes", "", Block::text(assumptions(summary)));

    page.section("How confident the model is");
    let caption = match findings.histogram.class {
        Some(_) => "Rows near either end are clear cases. Those in the middle could go either way.",
        None => "Rows further to the right are clearer cases.",
    };
    page.card("The final probabilities", caption, histogram(&findings.histogram));
    if let Some(selection) = findings.selection.as_ref().filter(|it| !it.thresholds.is_empty()) {
        let marks = selection.thresholds.iter().take(MAX_MARKS);
        let plot = marks.fold(histogram(&selection.histogram), |plot, (class, at)| {
            plot.mark(&format!("{class}: {}", percent(f64::from(*at))), f64::from(*at))
        });
        let caption = "The teacher's confidence on the sampled rows. A row at or above its class's threshold took the teacher's label.";
        page.card("The rows that the student learned from", caption, plot);
    }

    page.section("Rows to look at");
    excerpts(&mut page, findings);

    page.section("How the model learned");
    if let Some(disagreement) = &findings.disagreement {
        changes(&mut page, disagreement, summary.adviser.is_some());
    }
    learning(&mut page, summary);

    page.section("Time");
    let stages =
        summary.stages.iter().map(|it| Bar::new(it.stage, it.seconds, &duration(it.seconds)));
    let read = summary.read_by_teacher.map(|rows| {
        format!("The teacher read {} of the {} rows.", thousands(rows), thousands(tally.rows))
    });
    page.wide("Each stage", &read.unwrap_or_default(), Block::bars(stages));
    page.render()
}

/// Each class with its rows and their share, the most common first.
fn most_common_first(summary: &Summary) -> Vec<(&str, usize, f64)> {
    let share = |rows: usize| rows as f64 / summary.tally.labelled().max(1) as f64;
    let counts = summary.classes.iter().map(|class| (class.as_str(), summary.tally.labels[class]));
    let mut classes: Vec<_> = counts.map(|(class, rows)| (class, rows, share(rows))).collect();
    classes.sort_by_key(|&(_, rows, _)| Reverse(rows));
    classes
}

fn verdict(summary: &Summary) -> String {
    if summary.tally.labelled() == 0 {
        return "Every row is blank, so none has a label.".to_owned();
    }
    let given: Vec<_> = most_common_first(summary).into_iter().filter(|it| it.1 > 0).collect();
    let found = match &given[..] {
        [] => "No row is given any of the classes".to_owned(),
        [(class, _, share), rest @ ..] => {
            let mut parts = vec![format!("{} of the rows are labelled {class}", percent(*share))];
            parts.extend(
                rest.iter().take(2).map(|(class, _, share)| format!("{} {class}", percent(*share))),
            );
            let last = parts.pop_if(|_| !rest.is_empty()).map(|last| format!(" and {last}"));
            let more = if rest.len() > 2 { "; the other classes are rarer" } else { "" };
            format!("{}{}{more}", parts.join(", "), last.unwrap_or_default())
        }
    };
    let sentences = [format!("{found}.")].into_iter().chain(account::outside_classes(summary));
    sentences.chain([account::accuracy(summary)]).collect::<Vec<_>>().join(" ")
}

fn figures(page: &mut Page, summary: &Summary) {
    let tally = &summary.tally;
    let blank = (tally.blank > 0).then(|| format!("{} of them blank", thousands(tally.blank)));
    page.figure("Rows", &thousands(tally.rows), &blank.unwrap_or_default());
    match tally.accuracy_range {
        Some([low, high]) => {
            let range = format!("{:.0}–{:.0}%", 100.0 * low, 100.0 * high);
            page.figure("Expected accuracy", &range, "estimated, not measured");
        }
        None => page.figure("Expected accuracy", "unknown", ""),
    }
    if let Some(mean) = tally.mean_confidence {
        let note = match summary.calibrated_on {
            _ if tally.is_from_public_sets() => "not checked on this corpus",
            Some(_) => "calibrated",
            None => "uncalibrated",
        };
        page.figure("Mean confidence", &format!("{:.0}%", 100.0 * mean), note);
    }
    page.figure("Time", &duration(summary.stages.iter().map(|stage| stage.seconds).sum()), "");
}

fn shares(summary: &Summary) -> Block {
    let mut classes = most_common_first(summary);
    let rest = classes.split_off(classes.len().min(MAX_BARS));
    if summary.kind == TaskKind::Ordered {
        classes.sort_by_key(|(name, ..)| summary.classes.iter().position(|class| class == name));
    }
    let others = format!("{} other classes", rest.len());
    let pooled = rest.into_iter().reduce(|sum, next| ("", sum.1 + next.1, sum.2 + next.2));
    classes.extend(pooled.map(|(_, rows, share)| (others.as_str(), rows, share)));
    let bar = |&(class, rows, share): &(&str, usize, f64)| {
        Bar::new(class, share, &format!("{} ({})", percent(share), thousands(rows)))
    };
    let bars = classes.iter().map(bar);
    if classes.len() <= 3 { Block::shares(bars) } else { Block::bars(bars) }
}

fn assumptions(summary: &Summary) -> Vec<String> {
    let classes = match &summary.classes[..] {
        [first, second] => format!("{first} or {second}"),
        all => format!("one of {}", names::list(all)),
    };
    let tally = &summary.tally;
    let mut lines = vec![
        match summary.kind {
            TaskKind::Several => "A row may have any number of the classes, so the shares need not add up to 100%.".to_owned(),
            _ => format!("Every row is taken to be {classes}. A row that fits no class still gets a label."),
        },
        match &summary.calibrated_on {
            _ if tally.is_from_public_sets() => "The confidence was fitted on public data, and may be too high or too low here. Give labelled rows to `--calibrate` to correct it.".to_owned(),
            Some(source) => format!("The confidence was calibrated on {source}, and holds only as far as this corpus is like that."),
            None => "The confidence is the model's own, and is often too high. Give labelled rows to `--calibrate` to correct it.".to_owned(),
        },
        "The shares count labels, the wrong ones too. To measure them, label the sheet that `textassay sample` draws, \
         and give it to `textassay quantify --audit`."
            .to_owned(),
    ];
    lines.extend(count(tally.cut, "longer than the model's window, and read in part"));
    lines.extend(count(tally.junk, account::JUNK));
    let foreign = summary.other_languages.values().sum();
    lines.extend(count(foreign, "taken to be in a language that the model does not know"));
    lines
}

fn histogram(Histogram { class, counts, .. }: &Histogram) -> Plot {
    let title =
        class.as_ref().map_or("Confidence".to_owned(), |class| format!("Probability of {class}"));
    let edge = |bin: usize| bin as f64 / counts.len() as f64;
    let columns =
        counts.iter().enumerate().map(|(bin, &rows)| [edge(bin), edge(bin + 1), rows as f64]);
    Plot::new(Axis::share(&title), Axis::number("Rows")).columns("", columns)
}

fn label(name: &str) -> &str {
    if name.is_empty() { "no class" } else { name }
}

fn quotes(excerpts: &[Excerpt]) -> Block {
    Block::quotes(excerpts.iter().map(|it| {
        let earlier =
            it.teacher_label.as_ref().map(|name| format!(" · the teacher said {}", label(name)));
        let sure = percent(f64::from(it.confidence));
        let note = format!(
            "Row {} · {}, confidence {sure}{}",
            thousands(it.row),
            label(&it.label),
            earlier.unwrap_or_default()
        );
        match &it.because[..] {
            [] => Quote::new(&it.text, &note),
            words => Quote::new(&it.text, &format!("{note} · because of {}", words.join(", ")))
                .marking(words),
        }
    }))
}

fn excerpts(page: &mut Page, findings: &Findings) {
    match &findings.good_class {
        Some(good) => {
            page.card(
                "The best",
                &format!("The most likely to be {good}."),
                quotes(&findings.best),
            );
            page.card(
                "The worst",
                &format!("The least likely to be {good}."),
                quotes(&findings.worst),
            );
        }
        None => {
            page.card("Most confident", "These have the highest scores.", quotes(&findings.best))
        }
    }
    page.card(
        "Least confident",
        "These labels are the likeliest to be wrong.",
        quotes(&findings.least_sure),
    );
}

fn changes(
    page: &mut Page,
    Disagreement { compared, rows, changes, examples }: &Disagreement,
    was_advised: bool,
) {
    let (then, title) = match was_advised {
        true => {
            ("a larger model gave a second opinion", "Where the result differs from the teacher's")
        }
        false => ("a student adapted to the corpus", "Where teacher and student disagree"),
    };
    let caption = format!(
        "A teacher labelled the rows first, and {then}. In all, that changed {} of {} labels ({}).",
        thousands(*rows),
        thousands(*compared),
        percent(*rows as f64 / *compared as f64)
    );
    let bar = |(from, to, rows): &(String, String, usize)| {
        Bar::new(&format!("{} → {}", label(from), label(to)), *rows as f64, &thousands(*rows))
    };
    if changes.is_empty() {
        page.wide(title, "", Block::text([caption]));
    } else {
        page.wide(title, &caption, Block::bars(changes.iter().map(bar)));
    }
    page.wide(
        "The boldest changes",
        "The changed labels that the model is now most confident of.",
        quotes(examples),
    );
}

fn learning(page: &mut Page, summary: &Summary) {
    let role = |round| account::student_role(summary, round);
    let teacher = summary.teacher.iter().map(|it| ("teacher".to_owned(), &it.training));
    let students = summary.students.iter().enumerate();
    let trained: Vec<_> =
        teacher.chain(students.clone().map(|(round, it)| (role(round), &it.training))).collect();
    let accounts = students.map(|(round, student)| {
        let copies = (student.examples.copies > 0)
            .then(|| format!(", {} of them augmented copies", thousands(student.examples.copies)));
        format!(
            "The {} ({}) learned from {} examples{}. {}",
            role(round),
            student.training.backbone,
            thousands(student.training.examples),
            copies.unwrap_or_default(),
            account::contribution(&student.contribution)
        )
    });
    let teacher = summary.teacher.iter().map(|teacher| account::fine_tuning("teacher", teacher));
    let teacher = summary.llm.iter().map(account::asking).chain(teacher);
    let advice = summary.adviser.as_ref().map(account::advice);
    page.card("The models", "", Block::text(teacher.chain(advice).chain(accounts)));
    add_losses(page, &trained);
    add_features(page, &summary.findings.features);
    let copies = summary.findings.selection.iter().flat_map(|it| &it.augmentations);
    let copies = copies.map(|it| Quote::new(&it.original, &it.augmenter).changed_to(&it.copy));
    let caption =
        "Rows and their noisy copies, on which the student learned to give the same answer.";
    page.wide("Augmentation", caption, Block::quotes(copies));
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{seconds:.2} s"),
        ..100.0 => format!("{seconds:.1} s"),
        ..6000.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
