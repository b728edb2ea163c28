//! The strategies that need no model.

use serde_json::json;
use textassay_core::Row;

use crate::{copies, fitted};

fn word_count(text: &str) -> usize {
    text.split_whitespace().count()
}

#[test]
fn one_substitution_leaves_every_other_byte() {
    let substitute = fitted("tfidf-substitute", json!({"rate": 0.5}));
    for copy in copies(&*substitute, "I didn't pay $4.50 (v2.1) for l'été !", 20) {
        let first = copy
            .strip_prefix("I didn't ")
            .and_then(|c| c.strip_suffix(" $4.50 (v2.1) for l'été !"));
        let second =
            copy.strip_prefix("I didn't pay $4.50 (v2.1) for ").and_then(|c| c.strip_suffix(" !"));
        assert!(first.is_some() != second.is_some(), "{copy}");
        assert!(first.or(second).unwrap().chars().all(char::is_alphabetic), "{copy}");
    }
}

#[test]
fn runs_of_white_space_stay() {
    for name in ["swap", "tfidf-substitute"] {
        for copy in copies(&*fitted(name, json!({"rate": 1})), "slow   service\t\tcold  soup", 9) {
            let gaps = copy.split(char::is_alphabetic).filter(|gap| !gap.is_empty());
            assert_eq!(gaps.collect::<Vec<_>>(), ["   ", "\t\t", "  "]);
        }
    }
}

#[test]
fn swap_needs_a_different_neighbour_in_the_same_clause() {
    let swap = fitted("swap", json!({"rate": 1}));
    for text in ["ha ha ha ha", "good, bad", "not good"] {
        assert_eq!(copies(&*swap, text, 2), [text; 2]);
    }
    assert_eq!(copies(&*swap, "cold soup!", 2), ["soup cold!"; 2]);
}

#[test]
fn a_fifth_of_a_long_review_is_edited() {
    let review = "the long slow dull film ".repeat(50);
    let copy = |name| copies(&*fitted(name, json!({"rate": 0.2})), &review, 1).remove(0);
    assert_eq!(word_count(&copy("delete")), 250 - 40);
    assert_eq!(word_count(&copy("tfidf-insert")), 250 + 40);
    let changed =
        |name| copy(name).split(' ').zip(review.split(' ')).filter(|(a, b)| a != b).count();
    assert_eq!((changed("tfidf-substitute"), changed("swap")), (40, 2 * 40));
}

#[test]
fn short_texts_get_the_rate_on_average() {
    let copies = copies(&*fitted("delete", json!({})), "slow cold soup", 1000);
    let deleted = 3000 - copies.iter().map(|copy| word_count(copy)).sum::<usize>();
    assert!((550..650).contains(&deleted), "{deleted}");
}

#[test]
fn a_line_of_two_megabytes_is_edited_throughout() {
    let line = "<cold [soup {was slow ".repeat(100_000);
    for name in ["delete", "swap", "tfidf-insert", "tfidf-substitute"] {
        let copy = copies(&*fitted(name, json!({})), &line, 1).remove(0);
        assert!(!copy.ends_with(&line[line.len() - 2000..]), "{name}");
    }
}

#[test]
fn negations_are_edited_only_on_request() {
    let text = "never isn't dont NOT";
    assert_eq!(copies(&*fitted("delete", json!({"rate": 1})), text, 1), [text]);
    let delete = fitted("delete", json!({"rate": 1, "negations": false}));
    assert_eq!(word_count(&copies(&*delete, text, 1)[0]), 1);
}

#[test]
fn stop_words_follow_the_language_of_the_row() {
    let row = Row { text: "la sopa de los".into(), language: Some("es-MX".into()), pair: None };
    let copy = fitted("tfidf-insert", json!({"rate": 1})).augment(&[row], &[0]).unwrap().remove(0);
    assert!(copy.starts_with("la sopa ") && word_count(&copy) == 5, "{copy}");
}
