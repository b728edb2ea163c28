//! What `clean` found, in the terminal and as a page.

use textassay_analysis::{CleanSummary, FlaggedRow, Issue, IssueCount, LabelSummary};
use textassay_core::Result;

use super::kit::{Bar, Block, Page, Quote, capital, thousands};
use crate::table::{percent, table};

/// A heading for the kind, and what it means.
fn described(issue: Issue) -> (&'static str, &'static str) {
    match issue {
        Issue::Empty => ("Empty", "No text, no letters, or a placeholder."),
        Issue::Garbled => ("Garbled", "Mojibake, random characters, or mostly markup."),
        Issue::Repetitive => ("Repetitive", "Most of the text repeats itself."),
        Issue::Leak => ("Leaks", "They repeat a row of a file that was given with `--against`."),
        Issue::Duplicate => ("Duplicates", "They repeat an earlier row, which is kept."),
        Issue::Rule => ("Broken rules", "They fail a set of rules that was named with `--rules`."),
        Issue::Label => {
            ("Doubtful labels", "Another class is likelier. The most doubtful are shown.")
        }
        Issue::Boilerplate => ("Boilerplate", "Menus, notices and templates."),
        Issue::Language => ("Other languages", "In a language that few rows are in."),
        Issue::Outlier => ("Outliers", "Their words are rare in the corpus."),
    }
}

fn fate(count: &IssueCount) -> &'static str {
    if count.is_removed { "removed" } else { "marked" }
}

fn share(part: usize, whole: usize) -> String {
    percent(part as f64 / whole.max(1) as f64)
}

fn verdict(&CleanSummary { rows, kept, removed, .. }: &CleanSummary) -> String {
    format!(
        "Kept {} of {} rows, and removed {} ({}).",
        thousands(kept),
        thousands(rows),
        thousands(removed),
        share(removed, rows)
    )
}

fn of_labels(&LabelSummary { rows, estimated_wrong, conflicts, .. }: &LabelSummary) -> Vec<String> {
    let wrong = format!(
        "The models estimate that {} of {} labels ({}) are wrong. They miss the mistakes that they would make too, so the true number can be several times higher.",
        thousands(estimated_wrong),
        thousands(rows),
        share(estimated_wrong, rows)
    );
    let conflicts = (conflicts > 0).then(|| {
        format!(
            "Duplicates with another label than the row that they repeat: {}.",
            thousands(conflicts)
        )
    });
    [wrong].into_iter().chain(conflicts).collect()
}

/// The closing lines of the command.
pub fn text(summary: &CleanSummary) -> String {
    let row = |it: &IssueCount| {
        vec![it.issue.name(), thousands(it.rows), share(it.rows, summary.rows), fate(it).to_owned()]
    };
    let mut lines = vec![format!("\n{}", verdict(summary))];
    if !summary.issues.is_empty() {
        lines.push(table(&Vec::from_iter(summary.issues.iter().map(row)), true));
    }
    lines.extend(summary.labels.iter().flat_map(of_labels));
    lines.join("\n")
}

fn quotes(examples: &[FlaggedRow]) -> Block {
    Block::quotes(examples.iter().map(|FlaggedRow { row, text, reason, original }| {
        let note = format!("Row {}: {}", thousands(*row), reason.replace('`', "\""));
        match original.as_ref().filter(|original| *original != text) {
            Some(original) => Quote::new(original, &note).changed_to(text),
            None => Quote::new(if text.is_empty() { "(blank)" } else { text }, &note),
        }
    }))
}

/// As one self-contained HTML page.
pub fn page(summary: &CleanSummary) -> Result<String> {
    let CleanSummary { rows, kept, removed, ref issues, ref labels, .. } = *summary;
    let mut page = Page::new("Cleaning", &summary.corpus, &verdict(summary));
    page.figure("Kept", &thousands(kept), &format!("{} of the rows", share(kept, rows)));
    page.figure("Removed", &thousands(removed), &format!("{} of the rows", share(removed, rows)));
    if let Some(labels) = labels {
        page.figure("Wrong labels", &share(labels.estimated_wrong, labels.rows), "a low estimate");
    }
    page.warn(&summary.warnings);
    let bar = |it: &IssueCount| {
        Bar::new(
            described(it.issue).0,
            it.rows as f64,
            &format!("{} {}", thousands(it.rows), fate(it)),
        )
    };
    page.wide(
        "Rows with each issue",
        "A row may have several.",
        Block::bars(issues.iter().map(bar)),
    );

    if let Some(labels) = labels {
        page.section("The labels");
        let checked = format!(
            "The labels were checked by {}. From the text alone, they predict the given label for {} of the rows.",
            labels.models.join(", "),
            percent(labels.agreement)
        );
        page.card(
            "How many are wrong",
            "",
            Block::text(of_labels(labels).into_iter().chain([checked])),
        );
        let bars = labels.confused.iter().map(|it| {
            Bar::new(
                &format!("{} → {}", it.given, it.suggested),
                it.rows as f64,
                &thousands(it.rows),
            )
        });
        page.card(
            "The classes that are confused most",
            "Doubtful rows by their label and the suggested one.",
            Block::bars(bars),
        );
        page.wide("Duplicates with conflicting labels", "", quotes(&summary.conflict_examples));
    }
    for is_removed in [true, false] {
        let mut alike = issues.iter().filter(|it| it.is_removed == is_removed).peekable();
        alike.peek().into_iter().for_each(|first| page.section(&capital(fate(first))));
        for count in alike {
            let (title, caption) = described(count.issue);
            page.card(
                &format!("{title}: {}", thousands(count.rows)),
                caption,
                quotes(&count.examples),
            );
        }
    }
    page.render()
}
