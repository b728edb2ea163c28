//! How common each class is.

mod aspects;
mod audited;
mod dates;
mod errors;
mod grouping;
mod labels;
mod part;
mod sheet;

use std::collections::BTreeMap;

use serde::Serialize;
use textassay_core::{ErrorKind, OrKind, Result, TaskKind, ensure, names};
use textassay_corpus::{Corpus, Rows};
use textassay_measures::prevalence::MIN_OF_A_CLASS;
pub use textassay_measures::prevalence::{MIN_LABELLED, Method};
use textassay_pipeline::{Job, Runtime};

pub use self::aspects::{QuantifiedAspects, quantify_aspects};
use self::audited::Auditor;
pub use self::audited::{Accuracy, Ranking};
pub use self::dates::{DateOrder, Period};
use self::errors::KnownErrors;
use self::grouping::Grouping;
pub use self::grouping::Position;
use self::part::Part;
use self::sheet::AuditSheet;
use crate::sample::{group_name, group_of};
use crate::scored::{ScoredColumns, ScoredOptions, model_beside};

/// Something for each class, by its name.
pub type ByClass<T> = BTreeMap<String, T>;

/// The options of [`quantify`]. Each is the flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct QuantifyOptions {
    /// Sheets from [`sample`](crate::sample), filled in. All must have been drawn from these rows,
    /// and within the same groups.
    pub audit: Vec<Corpus>,
    /// The sheets' column of labels, if it is not the one left for them.
    pub gold: Option<String>,
    /// Labels on the sheets that are classes of their own, though they look like typos.
    pub also: Vec<String>,
    /// A column whose groups get their own shares.
    pub by: Option<String>,
    /// Takes that column for dates, and groups them by this period.
    pub every: Option<Period>,
    /// How to read dates that do not show whether the day or the month comes first.
    pub dates: Option<DateOrder>,
    /// The quantification method; by default, the best that the model allows. QuaNet is trained only if
    /// it is named here.
    pub method: Option<Method>,
    /// Which scored columns are meant, and which model wrote them.
    pub scored: ScoredOptions,
}

/// The answer of [`quantify`].
#[derive(Clone, Debug, Serialize)]
pub struct Quantified {
    /// Of the whole corpus.
    #[serde(flatten)]
    pub whole: Shares,
    /// Where `prevalence` comes from; `None` if from an audit.
    pub method: Option<Method>,
    /// If that method was not named and rests on the user's labels: how far `prevalence` lies from
    /// the count towards its estimate, from 0 to 1.
    pub adjustment: Option<f64>,
    /// The model's classes, and then `missing_classes`.
    pub classes: Vec<String>,
    /// Classes that the audit found and the model lacks.
    pub missing_classes: Vec<String>,
    /// Rows with no text, which count nowhere.
    pub blank: usize,
    /// What the adjusted methods take the corpus to be like.
    pub calibrated_on: Option<String>,
    /// By the values of the column `by`.
    pub groups: BTreeMap<String, Shares>,
    /// Those groups from first to last, if they are dates or numbers.
    pub sequence: Vec<Position>,
    /// With an audit, the order of their shares.
    pub order: ByClass<Ranking>,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// The shares among some rows.
#[derive(Clone, Debug, Serialize)]
pub struct Shares {
    /// The best estimate; `None` for a group of which an audit has too few rows.
    pub prevalence: Option<ByClass<f64>>,
    /// The 95% intervals, which only an audit gives.
    pub interval: Option<ByClass<[f64; 2]>>,
    /// As the audit measured it.
    pub accuracy: Option<Accuracy>,
    /// The rows that have a label from the model.
    pub rows: usize,
    /// Those that have one from the audit.
    pub labelled: usize,
    /// What each method makes of the model's answers alone.
    pub methods: BTreeMap<Method, ByClass<f64>>,
    /// The widest gap between two of them on one class. The error may well be larger.
    pub disagreement: f64,
}

/// Estimates the share of each class among scored rows, in one pass.
pub fn quantify(
    rows: impl Rows,
    options: &QuantifyOptions,
    runtime: &Runtime,
) -> Result<Quantified> {
    Job::run_here(&rows, runtime, |corpus, job| {
        run(&corpus, options, job).or_kind(ErrorKind::Input)
    })
}

fn run(corpus: &Corpus, options: &QuantifyOptions, job: &Job) -> Result<Quantified> {
    let (mut scored, named) = options.scored.find(corpus, job)?;
    let beside = || model_beside(corpus.paths().first()?).ok()?;
    let learned = named.clone().or_else(beside).map(|model| model.labelled).unwrap_or_default();
    let errors = match named {
        Some(model) => Some(KnownErrors::of(&model, scored.classes()).or_kind(ErrorKind::Usage)?),
        None => KnownErrors::beside(corpus.paths(), scored.classes()).unwrap_or_else(|error| {
            job.warn(format!("no run is used: {error:#}"));
            None
        }),
    };
    let is_several = scored.settle_kind(corpus)? == TaskKind::Several;
    let known = scored.classes().names();
    let by = Grouping::new(corpus, options)?;
    let read = || AuditSheet::read(options, corpus, scored.classes(), is_several, &learned);
    let sheet = (!options.audit.is_empty()).then(read).transpose()?;
    let (whole, groups) = gather(corpus, &scored, by, sheet.as_ref())?;
    let sequence = grouping::sequence(groups.keys(), options.dates).unwrap_or_else(|error| {
        job.warn(format!("the groups are not in the order of their dates: {error}"));
        Vec::new()
    });

    let is_usable = |model: &KnownErrors| !is_several && model.flaw(&whole).is_none();
    let mut model = errors.clone().filter(is_usable).unwrap_or_default();
    if options.method == Some(Method::Quanet) {
        model.train_quanet()?;
    }
    let estimates = |part: &Part| -> BTreeMap<Method, ByClass<f64>> {
        let estimate = |method| {
            let shares = part.estimate(method, &model.quantifier)?;
            Some((method, known.iter().cloned().zip(shares).collect()))
        };
        Method::ALL.into_iter().filter_map(estimate).collect()
    };
    let overall = estimates(&whole);
    let lack = (overall.len() < Method::SIMPLE.len())
        .then(|| lack(&overall, errors.as_ref(), &whole, is_several));
    let method = options.method.unwrap_or_else(|| best(&overall, &model, is_several));
    ensure!(
        overall.contains_key(&method),
        "no estimate by {}: {}",
        method.name(),
        lack.unwrap_or_default()
    );
    let is_counted = options.method.is_none() && method <= Method::Pcc;
    let lack = (lack.filter(|_| is_counted))
        .map(|why| format!("the shares are not corrected for the model's errors: {why}"));
    let adjustment = model.trust.filter(|_| options.method.is_none() && method > Method::Pcc);
    let shares = |part: &Part, methods: BTreeMap<Method, ByClass<f64>>| Shares {
        prevalence: (methods.get(&method))
            .map(|shares| part_way(&methods[&Method::Cc], shares, adjustment.unwrap_or(1.0))),
        interval: None,
        accuracy: None,
        rows: part.rows,
        labelled: part.labelled(),
        disagreement: known.iter().map(|class| gap(&methods, class)).fold(0.0, f64::max),
        methods,
    };
    let of_group = |(name, part): (&String, &Part)| (name.clone(), shares(part, estimates(part)));
    let mut result = Quantified {
        whole: shares(&whole, overall),
        method: Some(method),
        adjustment,
        classes: known.to_vec(),
        missing_classes: Vec::new(),
        blank: corpus.len() - whole.rows,
        calibrated_on: model.calibrated_on.clone(),
        groups: groups.iter().map(of_group).collect(),
        sequence,
        order: ByClass::new(),
        warnings: Vec::new(),
    };
    match sheet {
        Some(sheet) if whole.labelled() >= MIN_LABELLED.min(whole.rows) => {
            result.audit(&whole, &groups, sheet.classes, is_several, job);
        }
        Some(_) => {
            let few = format!(
                "the audit was not used: it needs {MIN_LABELLED} labels, and has {}",
                whole.labelled()
            );
            [few].iter().chain(&lack).for_each(|warning| job.warn(warning));
        }
        None => lack.iter().for_each(|warning| job.warn(warning)),
    }
    Ok(Quantified { warnings: job.warnings(), ..result })
}

fn gather(
    corpus: &Corpus,
    scored: &ScoredColumns,
    by: Option<Grouping>,
    sheet: Option<&AuditSheet>,
) -> Result<(Part, BTreeMap<String, Part>)> {
    let (mut whole, mut groups) = (Part::default(), BTreeMap::<String, Part>::new());
    for (record, row) in corpus.records()?.zip(1..) {
        let record = record?;
        let Some(answer) = scored.answer(&record)? else { continue };
        let stratum = group_name(&record, sheet.and_then(|sheet| sheet.strata));
        let find = |sheet| AuditSheet::find(sheet, row, &record, corpus.columns().len());
        let audited = sheet.map(find).transpose()?.flatten();
        whole.add(&answer, &stratum, audited);
        if let Some(by) = &by {
            group_of(&mut groups, &record, by.name(&record)?)?.add(&answer, &stratum, audited);
        }
    }
    ensure!(whole.rows > 0, "no row of {} has a label", corpus.name());
    Ok((whole, groups))
}

/// The shares that lie this `part` of the way from one estimate to another.
fn part_way(from: &ByClass<f64>, to: &ByClass<f64>, part: f64) -> ByClass<f64> {
    to.iter().map(|(class, to)| (class.clone(), part * to + (1.0 - part) * from[class])).collect()
}

fn gap(methods: &BTreeMap<Method, ByClass<f64>>, class: &str) -> f64 {
    let shares = || methods.values().map(|shares| shares[class]);
    shares().fold(0.0, f64::max) - shares().fold(1.0, f64::min)
}

/// The default method; `docs/questions.md` has the measurements. Error rates from the user's own
/// labels are worth adjusting by, and those from another domain less so.
fn best(found: &BTreeMap<Method, ByClass<f64>>, model: &KnownErrors, is_several: bool) -> Method {
    let has_two_classes = found[&Method::Cc].len() == 2;
    let best = if is_several {
        Method::Pcc
    } else if model.is_public || !model.quantifier.knows(Method::Pacc) {
        // With more classes, expectation maximisation can give nearly every row to a vague one.
        if has_two_classes { Method::Emq } else { Method::Cc }
    } else if has_two_classes && found.contains_key(&Method::Pacc) {
        Method::Ms
    } else {
        // Median sweep takes the other classes for one, and their mixture shifts too.
        Method::Pacc
    };
    if found.contains_key(&best) { best } else { Method::Cc }
}

/// Why some methods gave nothing.
fn lack<T>(
    found: &BTreeMap<Method, T>,
    errors: Option<&KnownErrors>,
    whole: &Part,
    is_several: bool,
) -> String {
    let missing = || Method::SIMPLE.into_iter().filter(|method| !found.contains_key(method));
    match errors {
        _ if is_several => "a correction takes every row to be of one class".to_owned(),
        None => "the run or the model that scored the rows is not known; name it with `model=`"
            .to_owned(),
        Some(model) if let Some(flaw) = model.flaw(whole) => flaw.to_owned(),
        Some(KnownErrors { calibrated_on: None, has_aspects: true, .. }) => {
            "the model is uncalibrated; audit one aspect at a time, with `prefix=`".to_owned()
        }
        Some(KnownErrors { calibrated_on: None, .. }) => {
            "the model is uncalibrated; score with `calibrate=`".to_owned()
        }
        Some(model) if missing().any(|method| model.quantifier.knows(method)) => {
            "the model cannot tell the classes apart better than by chance".to_owned()
        }
        Some(_) => format!(
            "the model's errors were not measured on {MIN_OF_A_CLASS} rows of each class; score with \
             `calibrate=`"
        ),
    }
}

impl Quantified {
    fn audit(
        &mut self,
        whole: &Part,
        groups: &BTreeMap<String, Part>,
        classes: Vec<String>,
        is_several: bool,
        job: &Job,
    ) {
        let auditor = Auditor::new(whole, &classes, is_several);
        auditor.amend(&mut self.whole, whole);
        let both = self.groups.values_mut().zip(groups.values());
        both.for_each(|(shares, part)| auditor.amend(shares, part));
        if groups.len() > 1 {
            self.order = auditor.rank(groups);
        }
        self.missing_classes = classes[self.classes.len()..].to_vec();
        (self.classes, self.method, self.adjustment) = (classes, None, None);

        if !self.missing_classes.is_empty() {
            job.warn(format!(
                "the model has no class for {}, and puts such rows in those that it has; the audit's \
                 shares do not, and its accuracy counts them as wrong",
                names::list(&self.missing_classes)
            ));
        }
        if whole.skipped() > 0 {
            job.warn(format!(
                "rows left empty before the last one labelled: {}. They may be the hard ones, so the \
                 intervals allow for any label; fill them in, if need be with `unclear`",
                whole.skipped()
            ));
        }
        let few = self.groups.iter().filter(|(_, shares)| shares.interval.is_none());
        let few: Vec<&String> = few.map(|(name, _)| name).collect();
        if !few.is_empty() {
            job.warn(format!(
                "no estimate for {}: a group needs {MIN_LABELLED} labels; draw within groups with \
                 `textassay sample --by`",
                names::list(&few)
            ));
        }
    }
}
