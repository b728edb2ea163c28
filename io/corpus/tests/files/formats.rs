//! Encodings, compression, and plain text.

use std::fs;

use textassay_corpus::{Format, ReadOptions};

use crate::{Folder, assert_fails, assert_refused, cells, read, read_with};

#[test]
fn encodings_are_found() {
    let text = "id,text\r\n1,Un café très réussi\r\n";
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16 = |text: &str| text.encode_utf16().flat_map(order).collect::<Vec<u8>>();
        assert_eq!(read("a.csv", utf16(&format!("\u{feff}{text}"))), read("a.csv", text));
        assert_refused("a.csv", utf16(text), &["encoding="]);
    }
    for (encoding, line) in [
        (encoding_rs::WINDOWS_1252, "Un café très réussi"),
        (encoding_rs::WINDOWS_1251, "Очень хороший фильм, советую всем"),
        (
            encoding_rs::SHIFT_JIS,
            "とても面白い映画でした。音楽も良かったので、来週もう一度見に行きたいと思います。",
        ),
    ] {
        assert_eq!(read("a.txt", encoding.encode(line).0)[1], [line]);
    }
}

#[test]
fn one_late_byte_decides_the_encoding() {
    let bytes = ["a plain line of text\n".repeat(50_000).as_bytes(), b"\xa35\n"].concat();
    assert_eq!(read("a.txt", bytes)[50_001], ["£5"]);
}

#[test]
fn bad_bytes_are_an_error_with_their_line() {
    let damaged = ["Très bon café\n".as_bytes(), b"cut \xc3\n"].concat();
    assert_refused("a.txt", &damaged, &["line 2", "UTF-8", "encoding="]);
    let named = |name: &str| ReadOptions { encoding: Some(name.into()), ..Default::default() };
    assert_eq!(read_with("a.txt", &damaged, named("latin1")).unwrap()[2], ["cut Ã"]);
    assert_fails(read_with("a.txt", &damaged, named("klingon")), &["klingon", "encoding="]);
}

#[test]
fn characters_and_line_ends_survive_any_chunk_boundary() {
    for end in ["\r\n", "\r"] {
        for lead in 65_530..65_538 {
            let long = "x".repeat(lead) + "é";
            let rows = read("a.txt", ["a", "b", &long[4..], "c"].join(end));
            assert_eq!(rows[1..].concat(), ["a", "b", &long[4..], "c"]);
        }
    }
}

#[test]
fn compression_is_known_by_content() {
    let folder = Folder::new();
    let corpus = folder.corpus("a.csv", "id,text\n1,fine\n");
    for (name, magic) in [("b.csv.gz", 0x1f), ("b.csv.ZST", 0x28)] {
        folder.write(&corpus, name, &[]);
        let bytes = fs::read(folder.path(name)).unwrap();
        assert_eq!(bytes[0], magic);
        assert_eq!(read("plain.csv", &bytes), cells(&corpus));
        assert_refused(name, &bytes[..bytes.len() - 3], &["cannot read", name]);
    }
    assert_eq!(read("a.txt", "BZ")[1], ["BZ"]);
}

#[test]
fn an_endless_record_is_refused() {
    let frame = zstd::encode_all(&vec![b'x'; 1 << 20][..], 1).unwrap();
    assert_refused("a.txt.zst", frame.repeat(257), &["line 1", "256 MiB"]);
}

#[test]
fn plain_text_is_one_row_a_line() {
    let rows = read("a.txt", "\"Well, no\n\nyes,\tthen\u{85}more\n \n\n");
    assert_eq!(rows, [["text"], ["\"Well, no"], [""], ["yes,\tthen\u{85}more"]]);
    assert_eq!(read("a.txt", "a stray\0 byte")[1], ["a stray\0 byte"]);
    for name in ["a.txt", "a"] {
        assert_eq!(read(name, "Good, really\nBad, sadly\n").len(), 3);
        assert_eq!(read(name, "[sighs] Not again\n{x} marks it\n").len(), 3);
    }
}

#[test]
fn text_with_even_tabs_is_a_tsv() {
    assert_eq!(read("a.txt", "It was dull.\t0\n\"It was fun.\t1\n")[2], ["\"It was fun.", "1"]);
    assert_eq!(read("a.txt", "It was dull.\t0\nIt was fun.\n")[0], ["text"]);
}

#[test]
fn other_formats_are_refused_by_name() {
    assert_refused("a.xls", b"\xd0\xcf\x11\xe0....", &["xls workbook", "save it as xlsx"]);
    assert_refused("a.xlsx", b"PK\x03\x04....", &["xlsx", "CSV"]);
    assert_refused("a.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff\xfe", &["not text"]);
    assert_fails("ods".parse::<Format>(), &["ods", "jsonl"]);
    for name in ["csv", "tsv", "jsonl", "json", "txt", "parquet", "xlsx"] {
        assert_eq!(name.parse::<Format>().unwrap().to_string(), name);
    }
}
