//! The `lexicon` backbone: a text's class from the words that a list gives a value.

mod growth;
mod list;
mod matcher;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::{
    Backbone, BackboneComponent, Capabilities, Context, Cost, ErrorContext, Example, Feature, Loss,
    Matrix, Observer, Reading, Result, Row, Start, TokenCount, argmax, bail, ensure, names,
    register,
};

use self::list::{Term, Unit, WordList, polarity};
use self::matcher::Matcher;
use crate::{Entry, Head, HeadOptions, saving};

const FILE: &str = "lexicon.tsv";
/// The logit of a score of 1. It is about what calibration finds on reviews and tweets.
const SHARPNESS: f32 = 0.75;
/// A logit that is too small to outweigh a word.
const TIE_BREAK: f32 = 1e-3;
/// Fewer rows may well have no listed word.
const MIN_ROWS_TO_MATCH: usize = 20;

/// A word list under a linear head, which passes the list's scores on until it is given labels.
pub struct Lexicon {
    options: LexiconOptions,
    /// The list that it was built with, from which each training starts.
    given: WordList,
    scorer: Scorer,
    head: Head,
}

/// Which list a [`Lexicon`] uses, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LexiconOptions {
    /// A table of words, each with a valence, a class or a kind of modifier. By default, a few English
    /// seed words. A saved model has its own copy.
    pub file: Option<PathBuf>,
    /// Whether the valences are extended and adjusted on the rows. By default, only those of the seed words.
    pub grow: Option<bool>,
    /// The score that a class needs to beat the one that has no words, such as `neutral`.
    pub threshold: f32,
    /// How it learns from labels.
    #[serde(flatten)]
    pub head: HeadOptions,
}

impl Default for LexiconOptions {
    fn default() -> Self {
        Self { file: None, grow: None, threshold: 0.05, head: HeadOptions::default() }
    }
}

/// A list, ready to score texts for some classes.
struct Scorer {
    list: WordList,
    matcher: Matcher,
    unit: Unit,
    /// For each class, what a valence counts for: 1, -1 or 0.
    signs: Vec<f32>,
    has_words: Vec<bool>,
}

impl Scorer {
    fn new(list: WordList, classes: &[String]) -> Result<Self> {
        let signs = Vec::from_iter(classes.iter().map(|class| polarity(class).unwrap_or(0.0)));
        let (matcher, unit) = (Matcher::new(&list)?, list.unit());
        let mut scorer = Self { list, matcher, unit, signs, has_words: Vec::new() };
        let has_words = |class| scorer.list.0.values().any(|it| scorer.weight(it, class) > 0.0);
        scorer.has_words = (0..classes.len()).map(has_words).collect();
        Ok(scorer)
    }

    /// How much a term speaks for a class.
    fn weight(&self, term: &Term, class: usize) -> f32 {
        self.signs[class] * self.unit.strength(term.valence)
            + f32::from(term.classes.contains(&class))
    }

    /// A logit for each class, and then the positive and the negative evidence apart, from which a
    /// head can learn classes of other names.
    fn vector(&self, text: &str, threshold: f32) -> (Vec<Entry>, TokenCount) {
        let words = self.matcher.words(text);
        let (mentions, count) = self.matcher.mentions(&words);
        let (mut scores, mut sides, mut squares) = (vec![0.0; self.signs.len()], [0.0; 2], 0.0);
        let mut unlisted = count as u32;
        for mention in mentions {
            let Some(term) = mention.term else { continue };
            unlisted -= 1;
            let valence = mention.factor * self.unit.strength(term.valence);
            sides[usize::from(valence < 0.0)] += valence.abs();
            term.classes.iter().for_each(|&class| scores[class] += mention.factor);
            squares += valence.powi(2) + term.classes.len() as f32 * mention.factor.powi(2);
        }
        // Chance alone makes a sum grow as the root of its squares, so a long text needs a larger one.
        let length = (1.0 + squares).sqrt();
        for (class, score) in scores.iter_mut().enumerate().filter(|it| self.has_words[it.0]) {
            *score = (*score + self.signs[class] * (sides[0] - sides[1])) / length - threshold;
        }
        let values = scores.into_iter().chain(sides.map(|side| side / length));
        let count = TokenCount { all: count as u32, unknown: unlisted, cut: 0 };
        ((0..).zip(values.map(|value| SHARPNESS * value)).collect(), count)
    }

    /// Refuses classes that the list cannot tell apart by itself.
    fn check_unlabelled(&self, classes: &[String]) -> Result<()> {
        let wordless = Vec::from_iter((0..classes.len()).filter(|&class| !self.has_words[class]));
        if let Some(&class) = wordless.iter().find(|&&class| self.signs[class] != 0.0) {
            bail!(
                "the list has no {} word; valences must lie on both sides of 0, so subtract the middle of a rating scale",
                classes[class]
            );
        }
        ensure!(
            wordless.len() <= 1,
            "the list has no words for {}, and without labels only one class can do without; valences serve the classes `negative` and `positive`",
            names::list(&Vec::from_iter(wordless.iter().map(|&class| &classes[class])))
        );
        Ok(())
    }
}

impl Lexicon {
    /// If every class has words, a text with none of them ties. It gets the class of most other texts.
    fn break_ties(&mut self, examples: &[Example]) -> Result<()> {
        let classes = self.classes().len();
        if self.scorer.has_words.contains(&false) {
            return Ok(());
        }
        let mut rows = vec![0.0; classes];
        for example in examples {
            let vector = self.scorer.vector(&example.row.text, 0.0).0;
            let scores = Vec::from_iter(vector[..classes].iter().map(|entry| entry.1));
            rows[argmax(&scores)] += f32::from(scores.iter().any(|&score| score != 0.0));
        }
        ensure!(
            examples.len() < MIN_ROWS_TO_MATCH || rows.iter().any(|&count| count > 0.0),
            "no word of the list is in the rows; is it of another language?"
        );
        self.head.favour(argmax(&rows), TIE_BREAK);
        Ok(())
    }
}

fn features(classes: &[String]) -> usize {
    classes.len() + 2
}

register!(Backbone, Lexicon);

impl BackboneComponent for Lexicon {
    const NAME: &'static str = "lexicon";
    const ABOUT: &'static str =
        "a word list, with negators and intensifiers; needs no labels, and can grow on a corpus";
    type Options = LexiconOptions;

    fn build(options: LexiconOptions, start: &Start, _: &Context) -> Result<Self> {
        options.head.check()?;
        within("threshold", options.threshold, 0.0..=100.0)?;
        let (given, head) = match start {
            Start::Untrained { checkpoint: Some(name), .. } | Start::Checkpoint(name) => {
                bail!(
                    "it has no use for the checkpoint `{name}`; name a word list in its option `file`"
                )
            }
            Start::Untrained { classes, seed, .. } => {
                ensure!(!classes.is_empty(), "there are no classes to learn");
                let list = match &options.file {
                    Some(file) => {
                        WordList::read(file, classes).context("cannot use the word list")?
                    }
                    None => WordList::seeds(classes)?,
                };
                (list, Head::passing_on_each(classes.clone(), features(classes), *seed))
            }
            Start::Saved(folder) => {
                let (head, damaged) = (Head::load(folder)?, || saving::damaged(folder));
                ensure!(head.features() == features(head.classes()), damaged());
                (
                    WordList::read_saved(&folder.join(FILE), head.classes())
                        .with_context(damaged)?,
                    head,
                )
            }
        };
        Ok(Self { scorer: Scorer::new(given.clone(), head.classes())?, options, given, head })
    }

    fn capabilities() -> Capabilities {
        Capabilities { adapts: true, cost: Cost::Light, ..HeadOptions::capabilities() }
    }
}

impl Backbone for Lexicon {
    fn classes(&self) -> Vec<String> {
        self.head.classes().to_vec()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        let mut logits = Matrix::zeros(rows.len(), self.head.classes().len());
        let answers: Vec<&mut [f32]> = logits.rows_mut().collect();
        let read = |(row, answer): (&Row, _)| {
            let (vector, count) = self.scorer.vector(&row.text, self.options.threshold);
            self.head.read(row, &vector, answer);
            count
        };
        let tokens = rows.par_iter().zip(answers).map(read).collect();
        Ok(Reading { logits, tokens })
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let (classes, options) = (self.classes(), &self.options);
        let labelled = Vec::from_iter(examples.iter().filter(|it| !it.is_unlabelled()).cloned());
        if labelled.is_empty() {
            self.scorer.check_unlabelled(&classes)?;
        }
        if options.grow.unwrap_or(options.file.is_none()) {
            let texts = Vec::from_iter(examples.iter().map(|it| it.row.text.as_str()));
            self.scorer = Scorer::new(growth::grow(&self.given, &texts)?, &classes)?;
        }
        if labelled.is_empty() {
            return self.break_ties(examples);
        }
        let vector = |row: &Row| self.scorer.vector(&row.text, options.threshold).0;
        self.head.learn(&options.head, &labelled, features(&classes), vector, loss, observer)
    }

    fn save(&self, folder: &Path) -> Result<()> {
        saving::write(folder, FILE, self.scorer.list.to_tsv(self.head.classes()).as_bytes())?;
        self.head.save(folder)
    }

    fn strongest_features(&self, count: usize) -> Result<Vec<Vec<Feature>>> {
        let Scorer { list, has_words, .. } = &self.scorer;
        if !has_words.contains(&true) {
            return Ok(Vec::new());
        }
        let strongest = |class: usize| {
            let weighed = list.0.values().map(|term| (term, self.scorer.weight(term, class)));
            let mut terms = Vec::from_iter(weighed.filter(|&(_, weight)| weight > 0.0));
            terms.sort_by(|a, b| b.1.total_cmp(&a.1));
            let feature =
                |&(term, weight): &(&Term, f32)| Feature { name: term.spelling.clone(), weight };
            terms.iter().take(count).map(feature).collect()
        };
        Ok((0..has_words.len()).map(strongest).collect())
    }
}
