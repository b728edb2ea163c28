//! Tables as survey tools, R and Excel save them.

use crate::{Folder, assert_refused, cells, read};

#[test]
fn a_survey_gives_its_responses_under_the_names_of_its_first_row() {
    let responses = "2024-05-01,Slow to load\n2024-05-02,\n";
    let ids = r#""{""ImportId"":""startDate""}","{""ImportId"":""QID1_TEXT""}""#;
    for (first, more) in [
        ("StartDate", format!("Start Date,What would you change?\n{ids}")),
        ("Begonnen", format!("Startdatum,\"Was fehlt,\nund warum?\"\n{ids}")),
        ("StartDate", "Start Date,What would you change?".to_owned()),
    ] {
        for title in ["", "May's survey,\n\n"] {
            let rows = read("a.csv", format!("{title}{first},Q1\n{more}\n{responses}"));
            assert_eq!(rows, [[first, "Q1"], ["2024-05-01", "Slow to load"], ["2024-05-02", ""]]);
        }
    }
    let rows = ",,Open-Ended Response\n11,5,Slow to load\n12,5,All is well\n";
    assert_eq!(read("a.csv", format!("Respondent ID,Collector ID,Comment\n{rows}")).len(), 3);
    assert_eq!(read("a.csv", format!("Respondent ID,Stars,Comment\n{rows}")).len(), 4);
}

#[test]
fn a_table_from_r_is_read_as_r_reads_it() {
    for (name, gap) in [("a.tsv", '\t'), ("a.txt", ' '), ("a.csv", ','), ("a.csv", ';')] {
        for quote in [r#"\""#, r#""""#] {
            let rows = [format!("\"a {quote}fine{quote} one\"|5"), "\"not so, sadly\"|NA".into()];
            let plain = format!("\"text\"|\"stars\"\n{}\n{}\n", rows[0], rows[1]);
            let named = format!("\"text\"|\"stars\"\n\"1\"|{}\n\"2\"|{}\n", rows[0], rows[1]);
            let expected = [["text", "stars"], ["a \"fine\" one", "5"], ["not so, sadly", "NA"]];
            assert_eq!(read(name, plain.replace('|', &gap.to_string())), expected, "{plain}");
            let rows = read(name, named.replace('|', &gap.to_string()));
            assert_eq!(Vec::from_iter(rows.iter().map(|row| &row[1..])), expected, "{named}");
            assert_eq!(rows[2][0], "2");
        }
    }
}

#[test]
fn a_delimiter_at_the_end_of_every_line_never_shifts_the_columns() {
    for (name, gap) in [("a.tsv", "\t"), ("a.csv", ",")] {
        let table = |header: &str| {
            let rows = format!("{header}|\n'1'|'all was well'|5|\n'2'|'far too slow'|1|\n");
            rows.replace('|', gap).replace('\'', "\"")
        };
        let rows = read(name, table("'text'|'stars'"));
        assert_eq!([&rows[0][1..], &rows[1][1..]], [["text", "stars"], ["all was well", "5"]]);
        assert_refused(name, table("text|stars"), &["line 2", "cells"]);
        assert_eq!(read(name, table("id|text|stars"))[1][..3], ["1", "all was well", "5"]);
    }
}

#[test]
fn missing_last_cells_are_empty_and_a_row_split_by_a_line_break_is_an_error() {
    let table =
        |rows: &str| format!("id,text,stars,note\n1,all was well,5,new\n{rows}\n4,not bad,3,old\n");
    let rows = read("a.csv", table("2,far too slow,1\n3,it will do"));
    assert_eq!(rows[2..4], [["2", "far too slow", "1", ""], ["3", "it will do", "", ""]]);
    for split in [
        "2,far too\nslow for me,1,new",
        "2,far too slow,1,see the\nother one",
        "2,far\n\nslow,1,new",
    ] {
        assert_refused("a.csv", table(split), &["line", "line break"]);
    }
}

#[test]
fn a_short_row_that_may_have_lost_more_than_its_last_cells_is_an_error() {
    let unkeyed = "name,comment,city\nAnn Lee,all was well,New York\n";
    assert_eq!(read("a.csv", format!("{unkeyed}Bo,Fine\n"))[2], ["Bo", "Fine", ""]);
    for (table, line) in [
        (format!("{unkeyed}Bo Ray,a fine start\nbut a bad end,San Diego\n"), "line 4"),
        (format!("{unkeyed}Bo Ray,a fine st"), "line 3"),
        (format!("{unkeyed}Bo, and also\nCy,a fine start,Rome\n"), "line 3"),
        ("id,text,stars,label\n1,all was well,5,pos\n2,far too slow,neg\n".to_owned(), "line 3"),
    ] {
        assert_refused("a.csv", table, &[line]);
    }
}

#[test]
fn a_quoted_title_is_not_the_header_of_an_r_table() {
    let table = "'Report','2024'\n'Customer','Feedback','Stars'\n'Ann','all was well','5'\n'Bo','far too slow','1'\n";
    assert_eq!(read("a.csv", table.replace('\'', "\""))[0], ["Customer", "Feedback", "Stars"]);
}

#[test]
fn a_table_gets_a_byte_order_mark_if_excel_could_read_its_input() {
    let text = "id,text\n1,un café très agréable à côté de l'hôtel\n";
    let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, mark) in [
        (text.as_bytes().to_vec(), ""),
        (format!("\u{feff}{text}").into_bytes(), "\u{feff}"),
        (encoding_rs::WINDOWS_1252.encode(text).0.into_owned(), "\u{feff}"),
        (wide, "\u{feff}"),
    ] {
        let folder = Folder::new();
        let corpus = folder.corpus("a.csv", bytes);
        folder.write(&corpus, "b.csv", &[]);
        assert_eq!(folder.text("b.csv"), format!("{mark}{text}"));
        assert_eq!(cells(&folder.open("b.csv").unwrap()), cells(&corpus));
        folder.write(&corpus, "b.jsonl", &[]);
        assert!(folder.text("b.jsonl").starts_with('{'));
    }
}
