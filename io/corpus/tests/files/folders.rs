//! Folders and zip archives, of shards or of documents.

use std::fs;
use std::io::{Cursor, Write};

use textassay_corpus::{Corpus, Destination, Format, Output, ReadOptions};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{Folder, assert_fails, assert_refused, cells, read};

type Files<'a> = [(&'a str, &'a [u8])];

fn zipped(files: &Files) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// The files as the folder `data`, and as the archive `data.zip`.
fn laid_out(files: &Files) -> Folder {
    let folder = Folder::new();
    for (name, bytes) in files {
        let path = folder.path("data").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let names = Vec::from_iter(files.iter().map(|(name, _)| format!("data/{name}")));
    let within = Vec::from_iter(names.iter().zip(files).map(|(name, file)| (&**name, file.1)));
    folder.put("data.zip", zipped(&within));
    folder
}

#[track_caller]
fn rows_of(files: &Files) -> Vec<Vec<String>> {
    let folder = laid_out(files);
    let rows = cells(&folder.open("data").unwrap());
    assert_eq!(cells(&folder.open("data.zip").unwrap()), rows);
    rows
}

#[test]
fn each_document_is_a_row_with_its_path_and_its_folder_as_the_label() {
    let rows = rows_of(&[
        ("good/10.txt", b"Two lines,\r\n\r\nand a \"quote\".\r\n"),
        ("good/9.md", b"\xef\xbb\xbfcaf\xc3\xa9"),
        ("bad/empty.txt", b""),
        ("bad/wide.txt", b"\xff\xfeo\0k\0"),
        ("README.md", b"About these"),
        ("good/.DS_Store", b"\0\0\0\x01"),
    ]);
    let expected = [
        ["path", "text", "label"],
        ["bad/empty.txt", "", "bad"],
        ["bad/wide.txt", "ok", "bad"],
        ["good/9.md", "café", "good"],
        ["good/10.txt", "Two lines,\r\n\r\nand a \"quote\".", "good"],
    ];
    assert_eq!(rows, expected);
    let flat = rows_of(&[("a.txt", b"one\ttwo\nthree\tfour\n"), ("b.txt", b"five")]);
    assert_eq!(flat, [["path", "text"], ["a.txt", "one\ttwo\nthree\tfour"], ["b.txt", "five"]]);
}

#[test]
fn shards_are_one_corpus_in_the_order_of_their_numbers() {
    let rows = rows_of(&[
        ("part-10.jsonl", br#"{"text": "last"}"#),
        ("part-2.CSV", b"Text\nfirst\n"),
        ("_SUCCESS", b""),
        (".part-2.CSV.crc", b"\0\0"),
    ]);
    assert_eq!(rows, [["Text"], ["first"], ["last"]]);
}

#[test]
fn a_folder_that_could_be_read_in_two_ways_is_refused() {
    let folder = laid_out(&[("a.txt", b"one"), ("b.csv", b"text\ntwo\n")]);
    for name in ["data", "data.zip"] {
        assert_fails(folder.open(name), &["a.txt", "b.csv", "format=txt"]);
    }
    let options = ReadOptions { format: Some(Format::Text), ..ReadOptions::default() };
    assert_eq!(Corpus::open(&[folder.path("data")], &options).unwrap().len(), 2);
    assert_fails(laid_out(&[("README.md", b"none")]).open("data"), &["no files"]);
    let image = laid_out(&[("a.txt", b"one"), ("b.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0")]);
    assert_fails(image.open("data"), &["b.png"]);
}

#[test]
fn only_a_note_at_the_top_is_passed_over() {
    let rows = rows_of(&[("LICENSE", b"x"), ("license/1.txt", b"one"), ("a/readme.txt", b"two")]);
    assert_eq!(rows[1..], [["a/readme.txt", "two", "a"], ["license/1.txt", "one", "license"]]);
}

#[test]
fn shards_whose_names_say_too_much_or_too_little_are_refused() {
    let row: &[u8] = br#"{"text": "one"}"#;
    for (names, cause) in [
        (["part-0", "part-1"], "look like tables"),
        (["label=a/0.jsonl", "label=b/0.jsonl"], "partitioned by `label`"),
        (["data/train-0.jsonl", "data/test-0.jsonl"], "splits test, train"),
    ] {
        assert_fails(laid_out(&names.map(|name| (name, row))).open("data"), &[cause]);
    }
}

#[test]
fn of_a_saved_dataset_only_the_listed_files_of_one_split_are_read() {
    let state: &[u8] = br#"{"_data_files": [{"filename": "data-0.csv"}]}"#;
    let train = [
        ("train/state.json", state),
        ("train/dataset_info.json", b"{}"),
        ("train/data-0.csv", b"text\nkept\n"),
        ("train/cache-1f.csv", b"text\ncached\n"),
    ];
    assert_eq!(rows_of(&train), [["text"], ["kept"]]);
    let both = laid_out(&[&train[..], &[("test/state.json", state)]].concat());
    assert_fails(both.open("data"), &["splits test, train"]);
    assert_fails(both.open("data/test"), &["lacks data-0.csv"]);
}

#[test]
fn an_archive_of_one_file_is_that_file_and_its_names_reach_no_disk() {
    let folder = Folder::new();
    fs::create_dir(folder.path("in")).unwrap();
    let files: &Files = &[("../lines.txt", b"one thing\nanother\n"), ("__MACOSX/._lines", b"\0")];
    let corpus = folder.corpus("in/a.zip", zipped(files));
    assert_eq!(cells(&corpus), [["text"], ["one thing"], ["another"]]);
    assert_eq!(folder.count(), 1);

    let whole = zipped(&[("a.csv", b"id,text\n1,one thing\n")]);
    assert_eq!(read("a.csv.zip", &whole), [["id", "text"], ["1", "one thing"]]);
    assert_refused("a.zip", &whole[..whole.len() - 9], &["a.zip", "not a whole zip"]);
    assert_refused("a.zip", zipped(&[("a.jsonl", b"{\"a\": 1}\n{")]), &["a.jsonl", "line 2"]);
}

#[test]
fn an_archive_that_states_a_size_past_the_limit_is_refused() {
    let mut bytes = zipped(&[("a.csv", b"text\none\n")]);
    let entry = bytes.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    bytes[entry + 24..entry + 28].copy_from_slice(&(3u32 << 30).to_le_bytes());
    assert_refused("a.zip", bytes, &["more than 2 GiB"]);
}

#[test]
fn no_output_is_written_into_a_folder_that_is_read() {
    let folder = laid_out(&[("a/b.txt", b"one"), ("c.txt", b"two")]);
    let corpus = folder.open("data").unwrap();
    for name in ["data/c.txt", "data/a/new.csv"] {
        let created = Output::create(&corpus, &Destination::file(folder.path(name)), &[]);
        assert_fails(created.map(drop), &["input"]);
    }
}
