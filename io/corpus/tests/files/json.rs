//! JSON Lines and JSON arrays.

use textassay_corpus::{Destination, Format, Output, ReadOptions, Value};

use crate::{Folder, assert_refused, read, read_with};

#[test]
fn json_cells_are_content_or_spelling() {
    let text = "{\"text\":\"a\\n\\u00e9\",\"n\":1.50}\n\n{\"m\":[1, {}],\"text\":null}\r\n";
    for name in ["a.jsonl", "a.json", "a"] {
        assert_eq!(
            read(name, text),
            [["text", "n", "m"], ["a\né", "1.50", ""], ["", "", "[1, {}]"]]
        );
    }
    assert!(read("a.jsonl", r#"{"text":"cut \ud83d"}"#)[1][0].starts_with("cut \u{fffd}"));
}

#[test]
fn a_bad_json_line_is_named() {
    for line in ["{\"text\":", "7", "{\"a\":1,\"a\":2}", "{}{}"] {
        assert_refused("a.jsonl", format!("{{\"text\":\"a\"}}\n{line}\n"), &["a.jsonl, line 2"]);
    }
}

#[test]
fn json_reads_the_same_however_it_is_laid_out() {
    let rows =
        serde_json::json!([{"text": "a \"}\", \\", "tags": ["x", {"y": []}]}, {"text": "é]"}]);
    let clean = read("a.jsonl", format!("{}\n{}\n", rows[0], rows[1]));
    let indented = format!("{rows:#}");
    for text in [
        rows.to_string(),
        format!("\u{feff}\n{indented}\n"),
        indented.replace('\n', "\r\n"),
        format!("[{},{},]", rows[0], rows[1]),
        format!("{:#}\n{:#}", rows[0], rows[1]),
    ] {
        for name in ["a.json", "a.jsonl", "a.txt", "a"] {
            let mut found = read(name, &text);
            found[1][1].retain(|c| c != ' ');
            assert_eq!(found, clean, "{name}: {text}");
        }
    }
    assert_eq!(read("a.json", r#"["one", "t\"wo"]"#), [["text"], ["one"], ["t\"wo"]]);
}

#[test]
fn an_array_survives_any_chunk_boundary() {
    for lead in 65_520..65_530 {
        let long = "x".repeat(lead) + "\"é";
        let text = serde_json::json!([{ "text": long }, { "text": "b" }]).to_string();
        assert_eq!(read("a.json", text)[1..].concat(), [&long, "b"]);
    }
}

#[test]
fn a_bad_array_is_an_error_with_its_line() {
    for (end, cause) in [
        (",\n{\"text\":\"b\"}", "never closed"),
        ("\n{\"text\":\"b\"}]", "expected `,`"),
        (",\n{\"text\":\"b", "EOF"),
        (",{\n\"text\" \"b\"}]", "expected `:`"),
        (",\n7]", "object"),
        (",\n[\"b\"]]", "object"),
        ("]\n[]", "follows the array"),
    ] {
        assert_refused("a.json", format!("[\n{{\"text\":\"a\"}}{end}"), &["a.json, line 3", cause]);
    }
    assert_refused("a.json", " [ ] ", &["no rows"]);
}

#[test]
fn an_object_that_wraps_the_rows_is_not_taken_for_one_row() {
    let wrapped = r#"{"data": [{"text": "It was fine."}]}"#;
    assert_refused("a.json", wrapped, &["`data`", "format=jsonl"]);
    assert_refused("a.json", r#"{"text": {"0": "It was fine."}}"#, &["records"]);
    let lines = ReadOptions { format: Some(Format::JsonLines), ..Default::default() };
    assert_eq!(read_with("a.json", wrapped, lines).unwrap().len(), 2);
    assert_eq!(read("a.json", r#"{"text": "Fine", "spans": [{"at": 0}]}"#).len(), 2);
}

#[test]
fn an_array_is_written_one_item_a_line() {
    let folder = Folder::new();
    let corpus = folder.corpus("a.json", "[{\"a\": [\n  1.50,\n  2\n]}, {\"a\": null}]");
    folder.write(&corpus, "b.json", &[("p", Value::Number(0.5))]);
    assert_eq!(
        folder.text("b.json"),
        "[\n{\"a\":[1.50,2],\"p\":0.5},\n{\"a\":null,\"p\":0.5}\n]\n"
    );
    Output::create(&corpus, &Destination::file(folder.path("c.json")), &[])
        .unwrap()
        .finish()
        .unwrap();
    assert_eq!(folder.text("c.json"), "[]\n");
}

#[test]
fn floats_that_only_python_writes_are_read() {
    let row = r#"{"text": "NaN é\" Infinity", "a": NaN, "b": [-Infinity, Infinity]}"#;
    let expected = ["NaN é\" Infinity", "", r#"["-inf", "inf"]"#];
    assert_eq!(read("a.jsonl", row)[1], expected);
    assert_eq!(read("a.json", format!("[{row}]"))[1], expected);
}
