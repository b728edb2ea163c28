//! Whatever is written reads back as the same rows.

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use textassay_corpus::Value;

use crate::{Folder, cells};

const EXTENSIONS: [&str; 7] = ["csv", "tsv", "txt", "jsonl", "json", "parquet", "xlsx"];

/// Text made of all that means something to a reader, short of what starts a formula.
fn awkward() -> impl Strategy<Value = String> {
    let pieces = vec![
        ",",
        ", ",
        ";",
        "|",
        "\t",
        "\"",
        "\n",
        "\r",
        "\r\n",
        " ",
        "\\",
        "{",
        "[",
        "\u{feff}",
        "é",
        "0",
        "1",
        "text",
        "id",
        "a",
        "sep=",
        "It was fine.",
    ];
    vec(select(pieces), 0..5).prop_map(|pieces| pieces.concat())
}

/// Distinct column names, and then the rows.
fn table() -> impl Strategy<Value = Vec<Vec<String>>> {
    let name = awkward().prop_filter("a name", |name| !name.is_empty());
    btree_set(name, 1..4).prop_flat_map(|names| {
        vec(vec(awkward(), names.len()), 1..6)
            .prop_map(move |rows| [vec![names.iter().cloned().collect()], rows].concat())
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn through_every_format(
        table in table(),
        added in select(vec!["p", "augmented", "task_confidence"]),
        value in awkward(),
        name in select(vec![
            "b.csv", "b.tsv", "b.txt", "b.jsonl", "b.json", "b.parquet", "b.csv.gz", "b.json.zst",
        ]),
    ) {
        let object = |row: &Vec<String>| {
            let pairs = table[0].iter().cloned().zip(row.iter().cloned());
            format!("{}\n", pairs.collect::<serde_json::Value>())
        };
        let folder = Folder::new();
        let corpus = folder.corpus("a.jsonl", table[1..].iter().map(object).collect::<String>());
        folder.write(&corpus, name, &[(added, Value::Text(value.clone()))]);

        let mut expected = table.clone();
        expected[0].push(added.to_owned());
        expected[1..].iter_mut().for_each(|row| row.push(value.clone()));
        prop_assert_eq!(&cells(&folder.open(name).unwrap()), &expected);
        // As from a pipe, with no extension to go by.
        std::fs::rename(folder.path(name), folder.path("piped")).unwrap();
        prop_assert_eq!(&cells(&folder.open("piped").unwrap()), &expected);
    }

    #[test]
    fn from_every_format_to_every_other(
        rows in vec((awkward(), any::<i64>(), -1e9..1e9, any::<Option<bool>>()), 1..6),
        name in awkward(),
        first in select(EXTENSIONS.to_vec()),
        second in select(EXTENSIONS.to_vec()),
    ) {
        let line = |(text, id, x, ok): &(String, i64, f64, Option<bool>)| {
            let row = serde_json::json!({ format!("a{name}z"): text, "n": id, "x": x, "ok": ok });
            format!("{row}\n")
        };
        let folder = Folder::new();
        let corpus = folder.corpus("a.jsonl", rows.iter().map(line).collect::<String>());
        let (first, second) = (format!("b.{first}"), format!("c.{second}"));
        folder.write(&corpus, &first, &[]);
        folder.write(&folder.open(&first).unwrap(), &second, &[]);
        prop_assert_eq!(cells(&folder.open(&second).unwrap()), cells(&corpus));
    }

    #[test]
    fn any_characters_through_a_workbook(texts in vec(vec(any::<char>(), 0..6), 1..6)) {
        let line = |(id, text): (usize, &Vec<char>)| {
            let text = String::from_iter(text).replace('*', "_x000D_");
            format!("{}\n", serde_json::json!({ "id": id, "text": text }))
        };
        let folder = Folder::new();
        let corpus = folder.corpus("a.jsonl", texts.iter().enumerate().map(line).collect::<String>());
        folder.write(&corpus, "b.xlsx", &[]);
        prop_assert_eq!(cells(&folder.open("b.xlsx").unwrap()), cells(&corpus));
    }

    #[test]
    fn a_lone_text_column(
        texts in vec(awkward(), 1..6),
        name in select(vec!["b.csv", "b.tsv", "b.txt"]),
    ) {
        let lines = texts.iter().map(|text| format!("{}\n", serde_json::json!({ "text": text })));
        let folder = Folder::new();
        let corpus = folder.corpus("a.jsonl", lines.collect::<String>());
        folder.write(&corpus, name, &[]);
        prop_assert_eq!(cells(&folder.open(name).unwrap()), cells(&corpus));
    }

    #[test]
    fn any_text_is_read_or_refused_in_one_line(
        pieces in vec(awkward(), 0..12),
        name in select(vec!["a.csv", "a.tsv", "a.txt", "a.jsonl", "a.json", "a"]),
    ) {
        let folder = Folder::new();
        folder.put(name, pieces.concat());
        match folder.open(name) {
            Ok(corpus) => prop_assert!(cells(&corpus).len() > 1),
            Err(error) => prop_assert_eq!(format!("{error:#}").lines().count(), 1),
        }
    }
}

#[test]
fn a_table_without_a_header_gains_one() {
    let folder = Folder::new();
    let corpus = folder.corpus("a.csv", "0;1;It was fine.\n1;1;It was not fine.\n");
    for added in [&[][..], &[("p", Value::Number(0.5))]] {
        folder.write(&corpus, "b.csv", added);
        let again = cells(&folder.open("b.csv").unwrap());
        assert_eq!(again.iter().map(|row| &row[..3]).collect::<Vec<_>>(), cells(&corpus));
    }
}
