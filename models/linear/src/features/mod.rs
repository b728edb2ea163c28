//! From texts to sparse vectors. Saved models depend on every detail here: a change needs a new
//! format version.

mod counter;
mod pairs;
mod relevance;
mod scaling;
mod style;
mod terms;
mod vectors;
mod vocabulary;
mod word_class;
mod words;

use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use textassay_core::{ErrorContext, Example, Matrix, Result, Row, TokenCount};

use self::style::Style;
pub use self::terms::{Numbering, TermIndex};
use self::vectors::Vectors;
use self::vocabulary::{Spellings, Unit, Vocabulary};
use self::word_class::WordClass;
pub use self::words::{Words, ends_sentence, is_word};
use crate::answers;
use crate::options::{FeatureKind, LinearOptions};
use crate::sparse::Entry;

/// All that turns a text into a vector: blocks of features, side by side.
#[derive(Default, Serialize, Deserialize)]
pub struct Features {
    punctuation: bool,
    blocks: Vec<Block>,
    /// Whether a row's vector is the difference of those of its two texts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub compares_pairs: bool,
    /// For each block, those of the known words. They are worked out for the first text.
    #[serde(skip)]
    spellings: OnceLock<Vec<Spellings>>,
}

#[derive(Serialize, Deserialize)]
enum Block {
    Terms(Vocabulary),
    Style(Style),
    Vectors(Vectors),
    WordClass(WordClass),
}

/// The examples that features are fitted on.
struct Sample {
    words: Vec<Words>,
    /// See [`answers::weighted`].
    answers: Matrix,
}

impl Sample {
    fn new(examples: &[Example], classes: usize, punctuation: bool) -> Self {
        let words = |example: &Example| Words::new(&example.row.text, punctuation);
        Self {
            words: examples.par_iter().map(words).collect(),
            answers: answers::weighted(examples, classes),
        }
    }
}

impl Features {
    /// Fits them on `examples`, and gives the vector to learn each from.
    pub fn fit(
        examples: &[Example],
        classes: usize,
        options: &LinearOptions,
    ) -> Result<(Self, Vec<Vec<Entry>>)> {
        let sample = Sample::new(examples, classes, options.punctuation);
        let fitted = options.features.par_iter().map(|&kind| Block::fit(kind, &sample, options));
        let mut features = Self { punctuation: options.punctuation, ..Self::default() };
        let mut vectors = vec![Vec::new(); examples.len()];
        for (block, parts) in fitted.collect::<Result<Vec<_>>>()? {
            let offset = features.len();
            vectors.par_iter_mut().zip(parts).for_each(|(so_far, part)| join(so_far, part, offset));
            features.blocks.push(block);
        }
        Ok((features, vectors))
    }

    /// TF-IDF over runs of up to `ngrams` words.
    pub fn of_words(ngrams: usize, terms: Vec<String>, idf: Vec<f32>) -> Result<Self> {
        let (unit, terms) = (Unit::Words(ngrams), TermIndex::new(terms)?);
        let vocabulary = Vocabulary { unit, terms, weights: idf, mean_length: None };
        Ok(Self { blocks: vec![Block::Terms(vocabulary)], ..Self::default() })
    }

    /// Refuses features that do not hold together, as those from a file may not.
    pub fn check(&self) -> Result<()> {
        self.blocks.iter().try_for_each(|block| match block {
            Block::Terms(vocabulary) => vocabulary.check(),
            Block::Style(style) => style.check(),
            Block::Vectors(vectors) => vectors.check(),
            Block::WordClass(embeddings) => embeddings.check(),
        })
    }

    /// The numbers in a vector.
    pub fn len(&self) -> usize {
        self.blocks.iter().map(Block::len).sum()
    }

    /// A row's vector, and its count of words.
    pub fn vector(&self, row: &Row) -> (Vec<Entry>, TokenCount) {
        if self.compares_pairs { self.of_pair(row) } else { self.of_text(&row.text) }
    }

    fn of_text(&self, text: &str) -> (Vec<Entry>, TokenCount) {
        let words = Words::new(text, self.punctuation);
        let (mut vector, mut offset) = (Vec::new(), 0);
        let index = self.blocks.iter().find_map(Block::words);
        let spell = |block: &Block| match (block, index) {
            (Block::Terms(vocabulary), Some(words)) => vocabulary.spellings(words),
            _ => Spellings::default(),
        };
        let spellings = self.spellings.get_or_init(|| self.blocks.iter().map(spell).collect());
        let places = Vec::from_iter(words.iter().map(|word| index?.position(word)));
        for (block, spellings) in self.blocks.iter().zip(spellings) {
            join(&mut vector, block.vector(&words, &places, spellings), offset);
            offset += block.len();
        }
        // Characters and style serve any word, while an untrained model knows none.
        let may_lack_words = index.is_some() || self.blocks.is_empty();
        let unknown = places.iter().filter(|place| may_lack_words && place.is_none()).count();
        (vector, TokenCount { all: places.len() as u32, unknown: unknown as u32, cut: 0 })
    }

    /// A name for each number that means something to a person.
    pub fn names(&self) -> Vec<Option<String>> {
        let names = |block: &Block| match block {
            Block::Terms(vocabulary) => vocabulary.names().into_iter().map(Some).collect(),
            Block::Style(style) => style.names().into_iter().map(Some).collect(),
            Block::Vectors(_) | Block::WordClass(_) => vec![None; block.len()],
        };
        let names = self.blocks.iter().flat_map(names);
        if self.compares_pairs {
            return names.map(|name| Some(format!("a difference in “{}”", name?))).collect();
        }
        names.collect()
    }
}

/// Appends a block's `part`, whose positions start at `offset`.
fn join(vector: &mut Vec<Entry>, part: Vec<Entry>, offset: usize) {
    if offset == 0 {
        *vector = part;
    } else {
        vector.reserve_exact(part.len());
        vector.extend(part.into_iter().map(|(at, value)| (at + offset as u32, value)));
    }
}

impl Block {
    fn fit(
        kind: FeatureKind,
        sample: &Sample,
        options: &LinearOptions,
    ) -> Result<(Self, Vec<Vec<Entry>>)> {
        fn wrap<T, V>(block: fn(T) -> Block, (fitted, vectors): (T, V)) -> (Block, V) {
            (block(fitted), vectors)
        }
        let terms = |unit| Vocabulary::fit(unit, sample, options);
        Ok(match kind {
            FeatureKind::Words => wrap(Self::Terms, terms(Unit::Words(options.ngrams))?),
            FeatureKind::Chars => wrap(Self::Terms, terms(Unit::Chars(options.chars))?),
            FeatureKind::Style => wrap(Self::Style, Style::fit(&sample.words, options.min_rows)?),
            FeatureKind::WordClass => wrap(Self::WordClass, WordClass::fit(sample, options)?),
            FeatureKind::Vectors => {
                let file = options.vectors.as_ref().context("the option `vectors` is unset")?;
                wrap(Self::Vectors, Vectors::fit(file, options.vector_words, &sample.words)?)
            }
        })
    }

    fn len(&self) -> usize {
        match self {
            Self::Terms(vocabulary) => vocabulary.terms.len(),
            Self::Style(Style { scaling, .. })
            | Self::Vectors(Vectors { scaling, .. })
            | Self::WordClass(WordClass { scaling, .. }) => scaling.width(),
        }
    }

    fn vector(&self, words: &Words, places: &[Option<u32>], spellings: &Spellings) -> Vec<Entry> {
        match self {
            Self::Terms(vocabulary) => vocabulary.vector_with(words, places, spellings),
            Self::Style(style) => style.vector(words),
            Self::Vectors(vectors) => vectors.vector(words),
            Self::WordClass(embeddings) => embeddings.vector(words),
        }
    }

    /// The words that it knows, if it goes by a list of them.
    fn words(&self) -> Option<&TermIndex> {
        match self {
            Self::Terms(Vocabulary { unit: Unit::Words(_), terms, .. }) => Some(terms),
            Self::WordClass(embeddings) => Some(&embeddings.vocabulary.terms),
            Self::Vectors(vectors) => Some(&vectors.words),
            Self::Terms(_) | Self::Style(_) => None,
        }
    }
}
