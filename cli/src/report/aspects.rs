//! The aspects of a corpus, side by side.

use textassay_core::{NOT_MENTIONED, Result};
use textassay_pipeline::{AspectExample, AspectSummary, Summary};

use super::kit::{Bar, Block, Page, Quote, thousands};
use crate::table::percent;

/// What is said of the accuracy of every such run.
pub const UNCHECKED: &str = "The shares come from the model alone, and can be far off. To check one aspect, label a sheet from `textassay sample --prefix ASPECT` and pass it to `textassay quantify --prefix ASPECT --audit`.";

fn share(summary: &Summary, aspect: &AspectSummary, class: &str) -> f64 {
    aspect.labels[class] as f64 / summary.tally.labelled().max(1) as f64
}

/// A heading, and a row of shares for each aspect.
pub fn table(summary: &Summary) -> (Vec<&str>, Vec<Vec<String>>) {
    let heading = [""].into_iter().chain(summary.classes.iter().map(String::as_str));
    let row = |aspect: &AspectSummary| {
        let shares = summary.classes.iter().map(|class| percent(share(summary, aspect, class)));
        [aspect.aspect.clone()].into_iter().chain(shares).collect()
    };
    (heading.collect(), summary.aspects.iter().map(row).collect())
}

/// The page of a `score` that asked about aspects.
pub fn page(summary: &Summary) -> Result<String> {
    // The first and the last class are those at either end, such as negative and positive.
    let mentions = Vec::from_iter(summary.classes.iter().filter(|class| *class != NOT_MENTIONED));
    let mut ends = Vec::from_iter(mentions.first().into_iter().chain(mentions.last()).copied());
    ends.dedup();
    let ranked = |class: &str| {
        let mut aspects = Vec::from_iter(&summary.aspects);
        aspects.sort_by_key(|aspect| std::cmp::Reverse(aspect.labels[class]));
        aspects
    };
    let leader = |class: &&String| match ranked(class)[0] {
        most if most.labels[*class] > 0 => format!(
            "The aspect that is most often {class} is {}, in {} of the rows.",
            most.aspect,
            percent(share(summary, most, class))
        ),
        _ => format!("No aspect is {class} in any row."),
    };
    let verdict = Vec::from_iter(ends.iter().map(leader)).join(" ");
    let subtitle = format!("{} rows", thousands(summary.tally.labelled()));
    let mut page = Page::new("Sentiment by aspect", &subtitle, &verdict);
    page.warn(&summary.warnings);
    let (heading, rows) = table(summary);
    page.wide("Share of all rows", UNCHECKED, Block::table(&heading, rows));
    for class in &ends {
        let bar = |aspect: &AspectSummary| {
            let (share, rows) = (share(summary, aspect, class), aspect.labels[*class]);
            Bar::new(&aspect.aspect, share, &format!("{} ({})", percent(share), thousands(rows)))
        };
        page.card(
            &format!("Most often {class}"),
            "",
            Block::bars(ranked(class).into_iter().map(bar)),
        );
    }
    for aspect in &summary.aspects {
        page.section(&aspect.aspect);
        for class in &ends {
            let quote = |AspectExample { row, text, confidence }: &AspectExample| {
                Quote::new(
                    text,
                    &format!(
                        "Row {} · confidence {}",
                        thousands(*row),
                        percent(f64::from(*confidence))
                    ),
                )
            };
            let examples = aspect.examples.get(*class).into_iter().flatten();
            page.card(&format!("Most clearly {class}"), "", Block::quotes(examples.map(quote)));
        }
    }
    page.render()
}
