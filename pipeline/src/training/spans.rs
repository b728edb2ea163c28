//! A token classifier from texts with marked spans.

use std::collections::BTreeSet;
use std::ops::Range;

use textassay_core::{Result, Row, TaggedExample, TaggedSpan, TaskKind, TaskSpec, ensure, names};
use textassay_corpus::{MarkedText, Span};

use crate::job::Job;
use crate::markup;
use crate::model::Model;
use crate::model::calibrate::MIN_HELD_BACK;
use crate::model::opinions::{self, OPINION, Query, TARGET};
use crate::model::tags;
use crate::training::fine_tune::FineTuning;
use crate::training::learner::Learner;
use crate::training::span_scores::{SpanScores, scores};
use crate::training::split;

/// The texts that a token classifier learns from.
pub struct SpanSet {
    texts: Vec<MarkedText>,
    has_opinions: bool,
    /// The spans' labels, sorted.
    pub labels: Vec<String>,
    /// Its classes are the tags.
    pub task: TaskSpec,
}

impl SpanSet {
    pub fn new(mut texts: Vec<MarkedText>, has_opinions: bool) -> Result<Self> {
        texts.iter_mut().for_each(|it| it.text = markup::blank_breaks(&it.text).into_owned());
        let labels = texts.iter().flat_map(|text| &text.spans).map(|span| span.label.clone());
        let labels = Vec::from_iter(BTreeSet::from_iter(labels));
        let mut tagged = labels.clone();
        if has_opinions {
            tagged.iter_mut().for_each(|label| label.insert_str(0, OPINION));
            tagged.push(TARGET.to_owned());
        }
        let task = TaskSpec::new(tags::of_labels(&tagged), TaskKind::Spans);
        let task = TaskSpec { name: "span".to_owned(), ..task }.checked()?;
        Ok(Self { texts, has_opinions, labels, task })
    }

    /// Learns from most of the texts, and is measured on about `share` of them.
    pub fn fine_tune(
        mut self,
        learner: &Learner,
        share: f64,
        seed: u64,
        job: &Job,
    ) -> Result<(Model, FineTuning)> {
        let able = job.registry.backbones.iter().filter(|it| it.capabilities.tags_words);
        ensure!(
            learner.backbone.capabilities.tags_words,
            "the backbone `{}` does not find spans; choose from {}",
            learner.backbone.name,
            names::list(&Vec::from_iter(able.map(|it| &it.name)))
        );
        let limit = split::capped(share, self.texts.len()) * u64::MAX as f64;
        let is_held = |it: &MarkedText| (split::text_key(&Row::new(&it.text), seed) as f64) < limit;
        let mut unseen = Vec::from_iter(self.texts.extract_if(.., |it| is_held(it)));
        if unseen.len() < MIN_HELD_BACK || self.texts.is_empty() {
            self.texts.append(&mut unseen);
        }
        let mut examples = Examples { set: &self, all: Vec::new(), left_out: 0 };
        self.texts.iter().for_each(|text| examples.add(text));
        if examples.left_out > 0 {
            job.warn(format!(
                "{} spans were not learned: they overlap longer ones, or are opinions far from their targets",
                examples.left_out
            ));
        }
        let (model, training) = learner.train("teacher", &self.task, &examples.all, seed, job)?;
        let report = FineTuning {
            training,
            held_back: unseen.len(),
            held_back_accuracy: None,
            held_back_baseline: None,
            fit: None,
            spans: self.measure(&model, &unseen, job)?,
        };
        Ok((model, report))
    }

    fn measure(&self, model: &Model, texts: &[MarkedText], job: &Job) -> Result<Vec<SpanScores>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let mut found = Vec::<Vec<Span>>::new();
        job.for_each_batch("measuring", texts, |batch| {
            let spans = model.extract(&Vec::from_iter(batch.iter().map(|it| &it.text)))?;
            found.extend(spans.into_iter().map(|all| all.into_iter().map(|it| it.span).collect()));
            Ok(())
        })?;
        let truth = Vec::from_iter(texts.iter().map(|it| it.spans.clone()));
        Ok(scores(&truth, &found, self.has_opinions))
    }
}

/// What the backbone is shown.
struct Examples<'a> {
    set: &'a SpanSet,
    all: Vec<TaggedExample>,
    /// The spans that tags cannot express.
    left_out: usize,
}

impl Examples<'_> {
    fn add(&mut self, MarkedText { text, spans }: &MarkedText) {
        // A label's tags follow `O` in pairs, and the target's come last.
        let tagged = |bytes: Range<usize>, label: Option<&String>| {
            let labels = &self.set.labels;
            let pair = labels.iter().position(|it| Some(it) == label).unwrap_or(labels.len());
            TaggedSpan { bytes, first: 2 * pair + 1, rest: 2 * pair + 2 }
        };
        if !self.set.has_opinions {
            let spans = spans.iter().map(|it| tagged(it.bytes.clone(), Some(&it.label))).collect();
            return self.push(Row::new(text), spans);
        }
        let mut examples = Vec::new();
        for sentence in passages(text, spans) {
            let own = Vec::from_iter(spans.iter().filter(|it| sentence.contains(&it.bytes.start)));
            let targets = BTreeSet::from_iter(own.iter().map(|it| (it.bytes.start, it.bytes.end)));
            let within = |&(start, end): &(usize, usize)| {
                tagged(start - sentence.start..end - sentence.start, None)
            };
            examples
                .push((Row::new(&text[sentence.clone()]), targets.iter().map(within).collect()));
            for (start, end) in targets {
                let (query, mut about) = (Query::new(text, &sentence, start..end), Vec::new());
                for span in own.iter().filter(|it| it.bytes == (start..end)) {
                    let words = span.opinion.as_ref().unwrap_or(&span.bytes);
                    if query.context.start <= words.start && words.end <= query.context.end {
                        about.push(tagged(query.marked(words), Some(&span.label)));
                    } else {
                        self.left_out += 1;
                    }
                }
                examples.push((query.row, about));
            }
        }
        examples.into_iter().for_each(|(row, spans)| self.push(row, spans));
    }

    /// Of spans that overlap, the longer is kept.
    fn push(&mut self, row: Row, mut given: Vec<TaggedSpan>) {
        given.sort_by_key(|span| std::cmp::Reverse(span.bytes.len()));
        let mut spans = Vec::<TaggedSpan>::new();
        for span in given {
            let at = spans.partition_point(|other| other.bytes.end <= span.bytes.start);
            if spans.get(at).is_some_and(|next| next.bytes.start < span.bytes.end) {
                self.left_out += 1;
            } else {
                spans.insert(at, span);
            }
        }
        self.all.push(TaggedExample { row, spans });
    }
}

/// The sentences of `text`, joined where a span or its opinion reaches from one into the next.
fn passages(text: &str, spans: &[Span]) -> Vec<Range<usize>> {
    let crosses = |span: &Span, edge: usize| {
        let opinion = span.opinion.as_ref().unwrap_or(&span.bytes);
        span.bytes.start.min(opinion.start) < edge && edge < span.bytes.end.max(opinion.end)
    };
    let mut passages = Vec::<Range<usize>>::new();
    for sentence in opinions::sentences(text) {
        match passages.last_mut() {
            Some(last) if spans.iter().any(|it| crosses(it, last.end)) => last.end = sentence.end,
            _ => passages.push(sentence),
        }
    }
    passages
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "Nice view. The soup? Cold, and the fish soup too. Bye.";

    fn span(target: &str, opinion: Option<&str>, label: &str) -> Span {
        let find = |words: &str| TEXT.find(words).map(|at| at..at + words.len()).unwrap();
        Span { bytes: find(target), label: label.to_owned(), opinion: opinion.map(find) }
    }

    #[test]
    fn each_sentence_teaches_its_targets_and_each_target_its_opinions() {
        let spans = vec![
            span("view", Some("Nice"), "good"),
            span("soup", Some("Cold"), "bad"),
            span("fish", None, "bad"),
            span("fish soup", Some("Cold"), "bad"),
        ];
        let set = SpanSet::new(vec![MarkedText { text: TEXT.to_owned(), spans }], true).unwrap();
        let mut examples = Examples { set: &set, all: Vec::new(), left_out: 0 };
        examples.add(&set.texts[0]);
        let shown = |TaggedExample { row, spans }: &TaggedExample| {
            let one = |it: &TaggedSpan| {
                format!("{}={}", &row.text[it.bytes.clone()], set.task.classes[it.first])
            };
            format!("{}| {}", row.text, Vec::from_iter(spans.iter().map(one)).join(" "))
        };
        let expected = [
            "Nice view. | view=B-target",
            "Nice [ view ]. | Nice=B-opinion:good",
            "The soup? Cold, and the fish soup too. | soup=B-target fish soup=B-target",
            "The [ soup ]? Cold, and the fish soup too. | Cold=B-opinion:bad",
            "The soup? Cold, and the [ fish ] soup too. | fish=B-opinion:bad",
            "The soup? Cold, and the [ fish soup ] too. | Cold=B-opinion:bad",
            "Bye.| ",
        ];
        assert_eq!(Vec::from_iter(examples.all.iter().map(shown)), expected);
        assert_eq!(examples.left_out, 1);
    }
}
