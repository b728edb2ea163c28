//! What is read of a text.

use serde_json::json;
use textassay_core::{ModelFiles, TokenCount};

use super::*;
use crate::Truncate;
use crate::checkpoint::load_tokenizer;
use crate::model::Blueprint;
use crate::window::Window;

/// The tokens that are read of `text`, joined by spaces.
fn seen(
    folder: &Path,
    size: Option<usize>,
    truncate: Truncate,
    text: &str,
) -> (String, TokenCount) {
    let files = ModelFiles::folder(folder);
    let tokenizer = load_tokenizer(&files).unwrap();
    let window = Window::new(tokenizer.clone(), &Blueprint::load(&files).unwrap(), size, truncate);
    let (sequence, count) = window.unwrap().encode(text).unwrap();
    let tokens: Vec<_> = sequence.iter().map(|&id| tokenizer.id_to_token(id).unwrap()).collect();
    (tokens.join(" "), count)
}

#[test]
fn a_row_does_not_depend_on_its_batch() {
    let model = open(tiny(Some(&["no", "yes"])).path(), json!({})).unwrap();
    let long = "the plot was dull ".repeat(75);
    let texts = [&long, "Awful.", "", &long[..700], "so good", &long[4..]];
    let alone: Vec<_> =
        texts.iter().flat_map(|text| read(&model, &[text]).row(0).to_vec()).collect();
    assert_eq!(read(&model, &texts).values(), alone);
    assert!(read(&model, &[]).is_empty());
}

#[test]
fn texts_around_the_window_are_read_and_counted() {
    let model = open(tiny(Some(&["no", "yes"])).path(), json!({})).unwrap();
    let rows = [510, 511, 512].map(|pieces| Row::new("fine ".repeat(pieces)));
    let reading = model.read(&rows).unwrap();
    let counts: Vec<_> = reading.tokens.iter().map(|count| (count.all, count.cut)).collect();
    assert_eq!(counts, [(510, 0), (511, 1), (512, 2)]);
    assert_eq!(reading.logits.row(0), reading.logits.row(2));
}

#[test]
fn a_long_text_keeps_its_ending_unless_told_not_to() {
    let (folder, text) = (tiny(None), format!("so very {}but I hated it", "fine ".repeat(700)));
    let (tokens, count) = seen(folder.path(), Some(10), Truncate::HeadTail, &text);
    assert_eq!(tokens, "[CLS] so very fine fine but i hated it [SEP]");
    assert_eq!(count, TokenCount { all: 706, unknown: 0, cut: 698 });
    assert_eq!(seen(folder.path(), Some(5), Truncate::Head, &text).0, "[CLS] so very fine [SEP]");
}

#[test]
fn a_huge_text_is_read_at_its_ends_and_its_count_is_estimated() {
    let folder = tiny(None);
    let text = format!("so {}but bad", "fine 🦑 ".repeat(200_000));
    let (tokens, count) = seen(folder.path(), Some(6), Truncate::HeadTail, &text);
    assert_eq!(tokens, "[CLS] so [UNK] but bad [SEP]");
    assert!(count.all.abs_diff(400_000) < 1000 && count.unknown.abs_diff(200_000) < 1000);
    let padded = format!("{0}good film{0}", " ".repeat(40_000));
    assert_eq!(seen(folder.path(), None, Truncate::HeadTail, &padded).0, "[CLS] good film [SEP]");
}

#[test]
fn a_special_token_in_a_text_is_text() {
    let tokens = |folder: &Path, text| seen(folder, None, Truncate::Head, text).0;
    assert_eq!(tokens(tiny(None).path(), "[SEP]"), "[CLS] [ s ##e ##p ] [SEP]");
    assert_eq!(tokens(&fixture("bert"), "[CLS]"), "[CLS] [UNK] C ##L ##S [UNK] [SEP]");
    assert_eq!(tokens(&fixture("roberta"), "</s>"), "<s> < / s > </s>");
    assert_eq!(tokens(&fixture("xlm-roberta"), "</s>"), "<s> ▁ < / s > </s>");
}

#[test]
fn the_tokenizers_own_truncation_and_padding_are_ignored() {
    let count = |words| seen(&fixture("bert"), Some(16), Truncate::Head, &"so ".repeat(words));
    assert_eq!(count(1).0, "[CLS] so [SEP]");
    assert_eq!(count(20).1, TokenCount { all: 20, unknown: 0, cut: 6 });
}

#[test]
fn a_cased_vocabulary_keeps_its_case() {
    let folder = tiny(None);
    assert_eq!(seen(folder.path(), None, Truncate::Head, "Good").0, "[CLS] good [SEP]");
    std::fs::write(folder.path().join("tokenizer_config.json"), r#"{"do_lower_case": false}"#)
        .unwrap();
    assert_eq!(seen(folder.path(), None, Truncate::Head, "Good").1.unknown, 1);
}

#[test]
fn a_token_that_the_model_lacks_is_an_error() {
    let folder = tiny(Some(&["no", "yes"]));
    let path = folder.path().join("vocab.txt");
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap() + "zebra\n").unwrap();
    let error = open(folder.path(), json!({})).unwrap().read(&[Row::new("zebra")]).unwrap_err();
    assert!(error.to_string().contains("the tokenizer has more tokens than the model's"));
}

#[test]
fn handles_and_links_are_masked_on_request() {
    let folder = tiny(Some(&["no", "yes"]));
    let [plain, masking] =
        [false, true].map(|masks| open(folder.path(), json!({"mask_handles": masks})).unwrap());
    let tweet = "@ann so good https://a.b/c @ a@b";
    assert_eq!(read(&masking, &[tweet]), read(&plain, &["@user so good http @ a@b"]));
    assert_ne!(read(&masking, &[tweet]), read(&plain, &[tweet]));
}
