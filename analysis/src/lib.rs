//! The jobs of textassay that answer questions about rows. [`filter`], [`evaluate`], [`sample`] and
//! [`quantify`] read the columns that scoring wrote, [`profile`] describes any corpus, and [`clean`]
//! finds the rows that are not fit to use. The jobs on word vectors are in [`vectors`].
//!
//! ```
//! use textassay_analysis::{FilterOptions, Keep, filter};
//! use textassay_corpus::Table;
//! use textassay_pipeline::Runtime;
//!
//! let mut scored = Table::new(&["text", "t_label", "t_score", "t_p_bad", "t_p_good"]);
//! scored.push(["Kind staff.", "good", "0.9", "0.1", "0.9"]);
//! scored.push(["Cold soup.", "bad", "0.2", "0.8", "0.2"]);
//! let best = filter(&scored, &FilterOptions::new(Keep::Min(0.5)), &Runtime::new()?)?;
//! assert_eq!(best.rows.column("text")?, [&"Kind staff.".into()]);
//! # Ok::<(), textassay_core::Error>(())
//! ```

mod clean;
mod evaluate;
mod filter;
mod profile;
mod quantify;
mod sample;
mod scored;
pub mod vectors;

pub use clean::{
    CleanOptions, CleanSummary, Cleaned, Confusion, FlaggedRow, Issue, IssueCount, LabelSummary,
    clean,
};
pub use evaluate::{
    ClassResult, EvaluateOptions, Evaluation, Intervals, Kept, ValueEvaluation, evaluate,
    evaluate_values,
};
pub use filter::{FilterOptions, Filtered, Keep, Share, filter};
pub use profile::{Balance, ModelProfile, ProfileOptions, ProfileSummary, profile};
pub use quantify::{
    Accuracy, ByClass, DateOrder, MIN_LABELLED, Method, Period, Position, Quantified,
    QuantifiedAspects, QuantifyOptions, Ranking, Shares, quantify, quantify_aspects,
};
pub use sample::{Group, Purpose, SampleOptions, Sampled, sample};
pub use scored::{Answer, ScoredColumns, ScoredOptions};
pub use textassay_corpus::sheet::{ID_COLUMN, LABEL_COLUMN, NO_CLASS};
pub use textassay_indicators::RuleSet;
