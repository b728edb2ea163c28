use textassay_core::anyhow;
use textassay_core::random::IndexedRandom;

use super::*;
use crate::Index;

const METHODS: [Method; 3] = [Method::SkipGram, Method::Cbow, Method::Fasttext];

const TOPICS: [[&str; 4]; 3] = [
    ["soup", "bread", "cheese", "salad"],
    ["train", "ticket", "platform", "delay"],
    ["piano", "violin", "chord", "melody"],
];

fn tokens(texts: &[String]) -> Tokens {
    let mut tokens = Tokens::new().unwrap();
    texts.iter().for_each(|text| tokens.add(text.split_whitespace()).unwrap());
    tokens
}

/// Texts of eight words, each on one topic.
fn topical(count: usize) -> Vec<String> {
    let mut random = random::generator(1);
    let text = |number: usize| [(); 8].map(|()| *TOPICS[number % 3].choose(&mut random).unwrap());
    (0..count).map(text).map(|words| words.join(" ")).collect()
}

fn small(method: Method) -> Settings {
    Settings { method, dimensions: 20, subsample: 0.0, ..Settings::default() }
}

fn train(texts: &[String], settings: &Settings) -> Result<Vectors> {
    tokens(texts).train(settings, |_| Ok(()))
}

fn assert_topics_are_found(vectors: &Vectors) {
    let (index, find) = (Index::new(vectors.values.clone()), vectors.finder());
    for topic in TOPICS {
        for found in index.nearest(&index, find(topic[0]).unwrap(), 4) {
            assert!(topic.contains(&vectors.words[found.row].as_str()), "{topic:?}");
        }
    }
}

#[test]
fn every_method_brings_the_words_of_a_topic_together() {
    for method in METHODS {
        assert_topics_are_found(&train(&topical(300), &small(method)).unwrap());
    }
}

#[test]
fn the_seed_changes_the_result_and_the_thread_count_does_not() {
    // Enough words for a batch to have several slices, and an epoch several blocks.
    let texts = topical(9000);
    for method in METHODS {
        let with = |threads, seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let settings = Settings { window: 1, negative: 1, epochs: 4, seed, ..small(method) };
            pool.install(|| train(&texts, &settings)).unwrap()
        };
        let alone = with(1, 0);
        assert!(alone == with(3, 0) && alone != with(1, 1), "{method:?}");
    }
}

#[test]
fn fasttext_places_a_rare_word_by_its_spelling() {
    let texts = [topical(300), vec!["violins xyz".into()]].concat();
    let vectors = train(&texts, &Settings { rare_words: true, ..small(Method::Fasttext) }).unwrap();
    assert_eq!(vectors.words[12..], ["violins"]);
    let index = Index::new(vectors.values.clone());
    assert!(TOPICS[2].contains(&vectors.words[index.nearest(&index, 12, 2)[1].row].as_str()));
}

#[test]
fn words_come_by_frequency_and_rare_ones_are_left_out() {
    let settings = Settings { min_count: 2, ..small(Method::Cbow) };
    assert_eq!(
        train(&["d c b b".into(), "a c b a".into()], &settings).unwrap().words,
        ["b", "c", "a"]
    );
}

#[test]
fn a_corpus_that_teaches_nothing_is_refused() {
    let fault = |texts: &[&str]| {
        let texts = Vec::from_iter(texts.iter().map(|&text| text.to_owned()));
        train(&texts, &small(Method::SkipGram)).unwrap_err().to_string()
    };
    assert!(fault(&["", "a a a a a"]).contains("fewer than two different words"));
    assert!(fault(&["a b a b a"]).contains("`min_count=2`"));
    assert!(fault(&["a", "b"].repeat(5)).contains("no text has two words"));
}

#[test]
fn a_word_repeated_for_pages_does_not_upset_training() {
    let texts = [topical(300), vec!["ha ho ".repeat(20_000)], topical(300)].concat();
    for method in METHODS {
        let settings = Settings { window: 2, negative: 2, ..small(method) };
        assert_topics_are_found(&train(&texts, &settings).unwrap());
    }
}

#[test]
fn the_caller_can_stop_it() {
    let stopped = tokens(&topical(30)).train(&small(Method::Cbow), |_| Err(anyhow!("stop")));
    assert_eq!(stopped.unwrap_err().to_string(), "stop");
}
