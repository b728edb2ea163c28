//! `textassay sample`.

use std::iter::once;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use textassay_analysis::{
    Group, ID_COLUMN, LABEL_COLUMN, MIN_LABELLED, NO_CLASS, SampleOptions, sample,
};
use textassay_core::{Result, TaskKind, names};

use crate::account;
use crate::args::{ReadingFlags, Writing, bare_runtime};
use crate::report::shares::group_title;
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
    reading: ReadingFlags,
}

impl Sample {
    pub fn run(self) -> Result<()> {
        let options = SampleOptions {
            output: self.writing.destination()?,
            prefix: self.writing.prefix,
            rows: self.rows.get(),
            by: self.by,
            text: self.text,
            seed: self.seed,
        };
        let corpus = self.reading.open(&self.scored)?;
        let result = sample(corpus, &options, &bare_runtime()?)?.summary;
        let classes = names::list(&result.classes);

        let mut lines = vec![format!("Drew {} of {} rows.", result.drawn, result.rows)];
        if let Some(by) = &options.by {
            let heading = [by, "rows", "drawn"].map(str::to_owned).to_vec();
            let groups = result.groups.iter().map(|(name, group)| {
                vec![group_title(name), group.rows.to_string(), group.drawn.to_string()]
            });
            lines.push(table(&once(heading).chain(groups).collect::<Vec<_>>(), true));
        }
        let what = if result.kind == TaskKind::Several {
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
        account::close(lines, &[], self.writing.json, &result)
    }
}
