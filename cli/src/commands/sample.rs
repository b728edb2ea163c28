//! `textassay sample`.

use std::iter::once;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use textassay_analysis::quantify::{MIN_LABELLED, NO_CLASS};
use textassay_analysis::sample::{Group, ID_COLUMN, LABEL_COLUMN, Request, sample};
use textassay_analysis::scored::Scored;
use textassay_core::{Result, TaskKind, names};

use super::filter::conclude;
use super::quantify::group_title;
use crate::account;
use crate::args::{Reading, Writing};
use crate::table::table;

#[derive(Args)]
#[command(mut_arg("prefix", |it| it.help("Which scored columns to read, if there are several sets")))]
pub struct Sample {
    /// What `score` or `predict` wrote, or - for standard input
    #[arg(required = true)]
    scored: Vec<PathBuf>,
    /// Rows to draw, in all
    #[arg(short = 'n', long, value_name = "N")]
    rows: NonZeroUsize,
    /// Share the rows equally among the groups of this column
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// The columns to show [default: all but the scored ones]
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    text: Vec<String>,
    /// The source of all randomness
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    reading: Reading,
}

impl Sample {
    pub fn run(self) -> Result<()> {
        let destination = self.writing.destination()?;
        let corpus = self.reading.open(&self.scored)?;
        let mut scored = Scored::find(&corpus, destination.prefix.as_deref())?;
        let (kind, classes) = (scored.settle_kind(&corpus)?, names::list(scored.classes().names()));
        let request = Request {
            rows: self.rows.get(),
            by: self.by.as_deref(),
            show: &self.text,
            seed: self.seed,
            output: destination.path.as_deref(),
        };
        let result = sample(&corpus, scored, &request)?;

        let mut lines = vec![format!("Drew {} of {} rows.", result.drawn, result.rows)];
        if let Some(by) = &self.by {
            let heading = [by, "rows", "drawn"].map(str::to_owned).to_vec();
            let groups = result.groups.iter().map(|(name, group)| {
                vec![group_title(name), group.rows.to_string(), group.drawn.to_string()]
            });
            lines.push(table(&once(heading).chain(groups).collect::<Vec<_>>(), true));
        }
        let what = if kind == TaskKind::Several {
            format!("those of {classes} that fit, joined by `;`, or `{NO_CLASS}`")
        } else {
            format!("one of {classes}, or a word of your own where none fits")
        };
        lines.push(format!(
            "Fill in `{LABEL_COLUMN}` from the top with {what}.\nLeave `{ID_COLUMN}` as it is. Then \
             pass the sheet to `textassay quantify --audit`."
        ));
        lines.extend(account::escaped(result.escaped));
        let whole = Group { rows: result.rows, drawn: result.drawn };
        if result.groups.values().chain([&whole]).any(|it| it.drawn < MIN_LABELLED.min(it.rows)) {
            let needed = MIN_LABELLED * result.groups.len().max(1);
            lines.push(format!(
                "warning: too few rows for every interval; raise -n to {needed} or more"
            ));
        }
        conclude(&lines, self.writing.json, &result)
    }
}
