//! The backbone's settings.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::{Result, ensure};

use crate::HeadOptions;

pub(crate) const LONGEST_NGRAM: usize = 8;

/// How [`Linear`](crate::Linear) learns. A saved model reads as it did, whatever these say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinearOptions {
    /// What it sees of a text. Each kind makes a vector of about unit length, and they are joined.
    pub features: Vec<FeatureKind>,
    /// The most words in a term.
    pub ngrams: usize,
    /// The most characters in a character n-gram.
    pub chars: usize,
    /// Whether punctuation marks, and the two ends of a text, count as words.
    pub punctuation: bool,
    /// The text file of word vectors for [`FeatureKind::Vectors`].
    pub vectors: Option<PathBuf>,
    /// The words that are read from the top of that file, and saved with the model.
    pub vector_words: usize,
    /// A term is kept if it is in at least this many rows.
    pub min_rows: usize,
    /// The most terms of each kind to keep. Memory grows with terms × classes.
    pub max_features: usize,
    /// Which terms those are.
    pub select: Selection,
    /// What a term counts for.
    pub weights: Weights,
    /// What learns from the vectors.
    pub learner: Learner,
    /// Whether each class counts for as much as any other, however few its rows.
    pub balance: bool,
    /// How it learns.
    #[serde(flatten)]
    pub head: HeadOptions,
}

/// A way to see a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FeatureKind {
    /// Word n-grams.
    Words,
    /// Character n-grams within words.
    Chars,
    /// Function words, punctuation, and the lengths of words and sentences.
    Style,
    /// The mean of pretrained word vectors.
    Vectors,
    /// Word-class embeddings: the mean of the words' standardised correlations with each class.
    WordClass,
}

/// What terms are ranked by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Selection {
    /// The number of rows that have them.
    Frequency,
    /// Their highest χ² with any class.
    Chi2,
    /// Their highest mutual information with any class.
    MutualInformation,
}

/// What a term counts for. All but BM25 multiply 1 + ln(count).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Weights {
    /// Its smoothed inverse document frequency.
    Tfidf,
    /// Okapi BM25, with k₁ = 1.2 and b = 0.75.
    Bm25,
    /// The root of its highest χ² with any class.
    Chi2,
    /// The root of its highest mutual information with any class.
    MutualInformation,
    /// Its largest smoothed log odds ratio, for or against any class.
    LogOdds,
}

/// What learns from the vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Learner {
    /// Logistic regression, or whatever else the loss makes of a linear model.
    Logistic,
    /// A linear SVM for each class against the rest, with the squared hinge and a `C` of `c / 10`.
    Svm,
    /// Multinomial naive Bayes, which adds `1 / c` to every count.
    NaiveBayes,
}

impl Default for LinearOptions {
    fn default() -> Self {
        Self {
            features: vec![FeatureKind::Words, FeatureKind::Chars],
            ngrams: 2,
            chars: 4,
            punctuation: true,
            vectors: None,
            vector_words: 50_000,
            min_rows: 2,
            max_features: 500_000,
            select: Selection::Frequency,
            weights: Weights::Tfidf,
            learner: Learner::Logistic,
            balance: false,
            head: HeadOptions::default(),
        }
    }
}

impl LinearOptions {
    pub(crate) fn check(&self) -> Result<()> {
        within("ngrams", self.ngrams, 1..=LONGEST_NGRAM)?;
        within("chars", self.chars, 2..=LONGEST_NGRAM)?;
        within("vector_words", self.vector_words, 1..=1_000_000_000)?;
        within("min_rows", self.min_rows, 1..=1_000_000_000)?;
        within("max_features", self.max_features, 1..=1_000_000_000)?;
        let kinds = &self.features;
        ensure!(
            !kinds.is_empty() && (1..kinds.len()).all(|i| !kinds[..i].contains(&kinds[i])),
            "`features` must list at least one kind, and none twice"
        );
        ensure!(
            kinds.contains(&FeatureKind::Vectors) == self.vectors.is_some(),
            "word vectors need both `vectors` among the `features`, and a file in the option `vectors`"
        );
        ensure!(
            self.learner != Learner::NaiveBayes
                || kinds.iter().all(|kind| matches!(kind, FeatureKind::Words | FeatureKind::Chars)),
            "naive Bayes counts terms, so its `features` can only be `words` and `chars`"
        );
        self.head.check()
    }

    /// Whether the examples' targets have a part in the features, or in each other's weights.
    pub(crate) fn is_supervised(&self) -> bool {
        self.balance
            || self.features.contains(&FeatureKind::WordClass)
            || self.select != Selection::Frequency
            || !matches!(self.weights, Weights::Tfidf | Weights::Bm25)
    }
}
