//! CSV and TSV as people save them.

use textassay_corpus::{Format, ReadOptions};

use crate::{Folder, assert_refused, read, read_with};

const CLEAN: &str = "id,text\n1,\"Good, and cheap.\"\n2,The café was shut\n";

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let clean = read("a.csv", CLEAN);
    assert_eq!(clean, [["id", "text"], ["1", "Good, and cheap."], ["2", "The café was shut"]]);
    let saved = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', "\n\n , \n   \n"),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("Reviews\n\n{CLEAN}"),
        format!("Reviews,\n,\n{CLEAN}"),
        format!("Spring survey, final\nby Ana\n{CLEAN}").replace("survey,", "survey:"),
        "id;text\n1;Good, and cheap.\n2;The café was shut\n".into(),
        "id|text\n1|Good, and cheap.\n2|The café was shut\n".into(),
        "id\ttext\n1\tGood, and cheap.\n2\tThe café was shut\n".into(),
        "sep=^\nid^text\n1^Good, and cheap.\n2^The café was shut\n".into(),
        "id ,text \n1,\"Good, and cheap.\",\n2,The café was shut,,\n".into(),
        "id, text\n1, \"Good, and cheap.\"\n2, The café was shut\n".into(),
        "\"id\",\"text\"\n\"1\",\"Good, and cheap.\"\n\"2\",\"The café was shut\"\n".into(),
    ];
    for text in saved {
        for name in ["a.csv", "A.CSV", "a.tsv", "a"] {
            let read = read_with(name, &text, ReadOptions::default());
            assert_eq!(read.as_ref().ok(), Some(&clean), "{name}: {text:?}: {read:?}");
        }
    }
}

#[test]
fn the_description_tells_what_was_worked_out() {
    let folder = Folder::new();
    let corpus = folder.corpus("a.csv", b"Prices\n\nid;text\n1;It cost \xa35 in all\n");
    assert_eq!(corpus.describe(), "CSV, windows-1252, separated by `;`, 2 lines skipped");
    let place = corpus.records().unwrap().next().unwrap().unwrap().place();
    assert!(place.ends_with("a.csv, line 4"), "{place}");
}

#[test]
fn cells_stay_as_written() {
    let rows = read("a.csv", "text,a,b,c,d,e\nnull,NA,None,007,1.50, x \n");
    assert_eq!(rows[1], ["null", "NA", "None", "007", "1.50", " x "]);
}

#[test]
fn line_breaks_within_cells_are_kept_and_counted() {
    for end in ["\n", "\r\n", "\r"] {
        let text = format!("id,text{end}1,\"a\r\nb\"{end}2,c{end}");
        assert_eq!(read("a.csv", &text)[1..], [["1", "a\r\nb"], ["2", "c"]]);
        assert_refused("a.csv", format!("{text}3{end}"), &["line 5"]);
    }
    assert_eq!(read("a.csv", "1,\"a\tb\nc\td\"\n2,\"e\tf\"\n")[2], ["2", "e\tf"]);
    assert_eq!(read("a.csv", "id,text\n1,a\rb\n")[1], ["1", "a\rb"]);
}

#[test]
fn in_a_tsv_quotes_count_only_if_all_are_well_formed() {
    let rows = read("a.tsv", "\"Who left, she asked\t1\nNobody had left yet.\t0\n");
    assert_eq!(rows[1..], [["\"Who left, she asked", "1"], ["Nobody had left yet.", "0"]]);
    assert_eq!(read("a.tsv", "text\tn\n\"a \"\"b\"\"\nc\"\t1\n")[1], ["a \"b\"\nc", "1"]);

    let paired = read("a.tsv", "text\tn\n\"Who left\t1\nNobody\t2\nshe said\"\t3\n");
    assert_eq!(paired.len(), 4);
    let late = format!("text\tn\n{}\"No\" he said\t2\n", "\"Yes\"\t1\n".repeat(500));
    assert_eq!(read("a.tsv", late)[1], ["\"Yes\"", "1"]);
}

#[test]
fn in_a_csv_a_bad_quote_is_an_error_with_its_line() {
    assert_refused("a.csv", "id,text\n1,ok\n2,\"Who left\n3,x\n", &["line 3", "never closed"]);
    assert_refused("a.csv", "id,text\n1,\"Who left\n2,\"x\"\n", &["line 2", "line 3"]);
}

#[test]
fn a_row_of_another_length_is_an_error() {
    assert_refused("a.csv", "id,text\n1,fine\n2,Good, cheap\n", &["line 3", "2 cells", "3"]);
    assert_refused("a.csv", "id,text\n1,broken in\ntwo\n", &["line 3"]);
}

#[test]
fn sentences_with_commas_are_never_halved() {
    let sentences =
        ["Good, and cheap too.", "It was bad, slow, and cold.", "We paid 1,000 for it."];
    for count in 1..=3 {
        for quote in ["", "\""] {
            let body: String =
                sentences[..count].iter().map(|s| format!("{quote}{s}{quote}\n")).collect();
            for header in ["", "text\n", "How was your stay?\n", "Overall, how was it?\n"] {
                match read_with("a.csv", format!("{header}{body}"), ReadOptions::default()) {
                    Ok(rows) => {
                        assert_eq!(rows[1..].concat(), sentences[..count], "{header}{body}")
                    }
                    Err(error) => {
                        assert!(error.to_string().contains('=') && header != "text\n", "{error}");
                    }
                }
            }
        }
    }
    let survey = "How was your stay?\nGood, and cheap too.\nWe liked it all.\n";
    assert_refused("a.csv", survey, &["header="]);
    let rows = read_with("a.csv", survey, ReadOptions { header: Some(true), ..Default::default() });
    assert_eq!(rows.unwrap()[..2], [["How was your stay?"], ["Good, and cheap too."]]);
}

#[test]
fn a_header_is_told_from_a_row() {
    let body = "ham,See you at six.\nspam,Win a free phone now\nham,Running a bit late\n";
    assert_eq!(read("a.csv", body)[..2], [["0", "1"], ["ham", "See you at six."]]);
    assert_eq!(read("a.tsv", body), read("a.csv", body));
    assert_eq!(read("a.csv", format!("v1,v2\n{body}"))[0], ["v1", "v2"]);
    assert_eq!(read("a.csv", format!("0,1\n{body}")).len(), 4);
    assert_eq!(read("a.csv", "7,Meh\n8,It was all right\n").len(), 3);
    assert_eq!(read("a.csv", "question,Where is my card?\nquestion,Is it in the post?\n").len(), 3);
    assert_eq!(read("a.csv", "No.,What did you think?\n1,It was all right\n").len(), 2);
    assert_eq!(read("a.csv", "Who wrote it?\nWhere is my card?\n").len(), 3);
    assert_refused("a.csv", "red,oak\nblue,elm\n", &["line 1", "header="]);
}

#[test]
fn unnamed_and_repeated_columns_get_distinct_names() {
    assert_eq!(
        read("a.csv", ",text,note,note,\n0,a,b,c\n")[0],
        ["0", "text", "note", "note_2", "4"]
    );
}

#[test]
fn an_unclear_layout_names_the_flag_that_settles_it() {
    let options = ReadOptions::default;
    let details = format!("Exported,2031-05-01\n{CLEAN}");
    assert_refused("a.csv", &details, &["line 2", "skip=1"]);
    let skipped = read_with("a.csv", details, ReadOptions { skip: Some(1), ..options() });
    assert_eq!(skipped.unwrap(), read("a.csv", CLEAN));

    assert_refused("a.csv", "Reviews\n1,It was good\n2,It was bad\n", &["skip=1"]);

    let both = "1,5;It was good\n2,5;It was bad\n";
    assert_refused("a.csv", both, &["delimiter="]);
    let split = read_with("a.csv", both, ReadOptions { delimiter: Some(b';'), ..options() });
    assert_eq!(split.unwrap()[1], ["1,5", "It was good"]);
    let whole = read_with("a.csv", both, ReadOptions { format: Some(Format::Text), ..options() });
    assert_eq!(whole.unwrap()[1], ["1,5;It was good"]);
}

#[test]
fn too_many_columns_are_refused() {
    assert_refused("a.csv", "x,".repeat(20_000) + "x\n", &["line 1", "20000 columns"]);
    let keys: String = (0..20_001).map(|key| format!("{{\"{key}\":1}}\n")).collect();
    assert_refused("a.jsonl", keys, &["line 20001", "20000 columns"]);
}
