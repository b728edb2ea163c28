//! Texts and labels that are nested in a cell.

use anyhow::Result;
use serde_json::json;
use textassay_corpus::{Corpus, TextColumns, Texts};

use crate::{Folder, assert_fails};

fn texts(corpus: &Corpus, names: &[&str]) -> Result<Vec<String>> {
    let text = names.iter().map(|&name| name.to_owned()).collect();
    let texts = Texts::new(corpus.clone(), &TextColumns { text, ..Default::default() }, &[])?;
    corpus.records()?.map(|record| Ok(texts.row(&record?).text)).collect()
}

/// The same rows in each format.
fn saved(folder: &Folder, rows: serde_json::Value) -> [Corpus; 3] {
    let corpus = folder.corpus("a.json", rows.to_string());
    ["b.jsonl", "b.parquet", "b.csv"].map(|name| {
        folder.write(&corpus, name, &[]);
        folder.open(name).unwrap()
    })
}

#[test]
fn a_dotted_path_names_a_field_and_a_constant_column_is_never_the_text() {
    let folder = Folder::new();
    let rows = json!([
        {"source": "the shop's own form", "a.b": "x", "meta": {"title": "Good", "body": {"en": "one"}}},
        {"source": "the shop's own form", "a.b": "y", "meta": {"body": {"en": "two"}}},
    ]);
    let corpora = saved(&folder, rows);
    for corpus in &corpora {
        assert_eq!(texts(corpus, &["Meta.Body.en"]).unwrap(), ["one", "two"]);
        assert_eq!(texts(corpus, &["meta.title,meta.body.en"]).unwrap(), ["Good\none", "two"]);
        assert_eq!(texts(corpus, &["a.b"]).unwrap(), ["x", "y"]);
        assert_fails(texts(corpus, &["meta.text"]), &["no row", "`text`", "`meta`"]);
    }
    assert_fails(texts(&corpora[0], &[]), &["text=meta.NAME"]);
}

#[test]
fn a_chat_is_its_turns_and_a_path_picks_some() {
    let folder = Folder::new();
    let parts = json!([{"type": "text", "text": "And this?"}, {"type": "image_url"}]);
    let rows = json!([
        {"id": 1, "chat": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"},
            {"role": "user", "content": parts}, {"role": "assistant", "content": null}]},
        {"id": 2, "chat": [{"from": "user", "value": "Well?"}, {"from": "gpt", "value": "Yes"}]},
    ]);
    for corpus in &saved(&folder, rows) {
        assert_eq!(texts(corpus, &["chat"]).unwrap(), ["Hello\nHi\nAnd this?", "Well?\nYes"]);
        assert_eq!(texts(corpus, &["chat.user"]).unwrap(), ["Hello\nAnd this?", "Well?"]);
        assert_eq!(texts(corpus, &["chat.assistant"]).unwrap(), ["Hi", ""]);
        assert_eq!(texts(corpus, &["chat.user.-1"]).unwrap(), ["And this?", "Well?"]);
    }
}

#[test]
fn no_form_of_turn_is_read_as_blank() {
    let mail = json!([{"from": "Ann", "body": "one"}]);
    for (turns, text) in [
        (json!([{"role": "user", "text": "one"}]), "one"),
        (
            json!([{"role": "user", "parts": [{"text": "one"}]}, {"role": "model", "tool_calls": []}]),
            "one",
        ),
        (json!([{"role": "system"}, {"role": "user", "content": "one"}]), "one"),
        (json!([{"role": "user", "content": "one"}, {"role": "gpt", "function_call": {}}]), "one"),
        (mail.clone(), &mail.to_string()),
    ] {
        let folder = Folder::new();
        let corpus = folder.corpus("a.jsonl", json!({"messages": turns}).to_string());
        assert_eq!(texts(&corpus, &["messages"]).unwrap(), [text]);
    }
    let line = json!({"messages": [{"role": "user", "content": "one"}]}).to_string();
    assert_eq!(crate::read("unnamed", line).len(), 2);
}

#[test]
fn a_nested_cell_that_pandas_saved_as_python_reads_as_its_json_does() {
    for (cell, path, text) in [
        (
            r#"[{'role': 'user', 'content': "it's None"}, {'role': 'tool', 'content': None}]"#,
            "a",
            "it's None",
        ),
        (
            "[{'content': 'one', 'role': 'user'}\n {'content': '} {', 'role': 'gpt'}]",
            "a",
            "one\n} {",
        ),
        (
            r#"{'ok': True, 'n': nan, 'b': 'x\'"\n\\n\xa0\u200b\U000e0067é'}"#,
            "a.b",
            "x'\"\n\\n\u{a0}\u{200b}\u{e0067}é",
        ),
        (
            "{'n': array([1, 2]), 'b': array(['one (1)', 'two'],\n   dtype=object)}",
            "a.b",
            "one (1)\ntwo",
        ),
        ("[{'not': a literal}]", "a", "[{'not': a literal}]"),
        ("{'at': datetime.datetime(2024, 1, 2, 3, 4, tzinfo=<UTC>), 'b': 'one'}", "a.b", "one"),
        (
            "{'at': Timestamp('2024-01-02 03:04:05+0000', tz='UTC'), 'b': np.str_('one')}",
            "a.b",
            "one",
        ),
        (
            "{1: (2, -inf), 'n': np.float64(1e-05), 'x': b'\\xff', 'y': {3}, 'z': {}, 'b': 'one'}",
            "a.b",
            "one",
        ),
        ("['one', \"it's two\"]", "a", "one\nit's two"),
        ("['one'\n 'two']", "a", "one\ntwo"),
        ("['tis the season] to be", "a", "['tis the season] to be"),
        ("[see the note]", "a", "[see the note]"),
        ("[{'x': 1}]", "a", "[{'x': 1}]"),
    ] {
        let folder = Folder::new();
        let corpus = folder.corpus("a.csv", format!("id,a\n1,\"{}\"\n", cell.replace('"', "\"\"")));
        assert_eq!(texts(&corpus, &[path]).unwrap(), [text], "{cell}");
    }
}
