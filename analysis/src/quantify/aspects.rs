//! The shares of every aspect that `aspects=` asked about.

use serde::{Serialize, Serializer};
use textassay_core::Result;
use textassay_corpus::Rows;
use textassay_pipeline::{Job, Runtime};

use super::{Quantified, QuantifyOptions, quantify};
use crate::scored::aspect_prefixes;

/// The answer of [`quantify_aspects`].
#[derive(Clone, Debug, Serialize)]
pub struct QuantifiedAspects {
    /// Each aspect's prefix and shares, in the order of the columns.
    #[serde(serialize_with = "as_map")]
    pub aspects: Vec<(String, Quantified)>,
    /// Those of all the aspects, each once.
    pub warnings: Vec<String>,
}

fn as_map<S: Serializer>(pairs: &[(String, Quantified)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().map(|(aspect, shares)| (aspect, shares)))
}

/// Runs [`quantify`] on each aspect. It gives `None` if the rows are not scored for several aspects,
/// or if the options name a prefix or an audit, which are about one.
pub fn quantify_aspects(
    rows: impl Rows,
    options: &QuantifyOptions,
    runtime: &Runtime,
) -> Result<Option<QuantifiedAspects>> {
    Job::run_here(&rows, runtime, |corpus, job| {
        let prefixes = aspect_prefixes(corpus.columns());
        if prefixes.len() < 2 || options.scored.prefix.is_some() || !options.audit.is_empty() {
            return Ok(None);
        }
        let (mut aspects, mut warnings) = (Vec::new(), job.warnings());
        for prefix in prefixes {
            let mut options = options.clone();
            options.scored.prefix = Some(prefix.to_owned());
            let shares = quantify(&corpus, &options, runtime)?;
            let new = Vec::from_iter(shares.warnings.iter().filter(|it| !warnings.contains(it)));
            warnings.extend(new.into_iter().cloned());
            // One table shows them all.
            if aspects
                .first()
                .is_some_and(|(_, first): &(_, Quantified)| first.classes != shares.classes)
            {
                return Ok(None);
            }
            aspects.push((prefix.to_owned(), shares));
        }
        Ok(Some(QuantifiedAspects { aspects, warnings }))
    })
}
