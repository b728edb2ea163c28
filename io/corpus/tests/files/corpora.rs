//! Several files, repeated reading, and the choice of columns.

use std::fs::{self, File};

use textassay_corpus::{Corpus, Output, ReadOptions, Record, Records};

use crate::{Folder, assert_fails, assert_refused, cells};

const _: fn() = || {
    fn send<T: Send>() {}
    fn share<T: Send + Sync>() {}
    send::<(Records, Record, Output)>();
    share::<Corpus>();
};

#[test]
fn files_are_joined_by_column_name() {
    let folder = Folder::new();
    let open = |second: &str, text: &str| {
        let paths = [folder.put("a.csv", "id,text\n1,one\n"), folder.put(second, text)];
        Corpus::open(&paths, &ReadOptions::default())
    };
    let corpus = open("b.jsonl", "{\"Text\":\"two\",\"x\":5}").unwrap();
    assert_eq!(cells(&corpus), [["id", "text", "x"], ["1", "one", ""], ["", "two", "5"]]);
    assert_eq!(corpus.bytes(), 8);
    assert_eq!(open("b.csv", "id,text\n").unwrap().len(), 1);
    assert_fails(open("b.csv", "2,It was fine.\n"), &["b.csv", "no column"]);
    assert_fails(open("b.csv", "id,body\n2,two\n").unwrap().text_column(&[]), &["b.csv", "`text`"]);
}

#[test]
fn nothing_to_read_is_an_error() {
    for (name, text) in [("a.csv", ""), ("a.csv", "id,text\n"), ("a.jsonl", "\n"), ("a.txt", " \n")]
    {
        assert_refused(name, text, &["no rows", name]);
    }
    assert_fails(Folder::new().open("gone.csv"), &["cannot read", "gone.csv"]);
    assert_fails(Folder::new().open(""), &["no files"]);
}

#[test]
fn the_digest_follows_the_rows_and_not_the_format() {
    let folder = Folder::new();
    let digest = |name, text: &str| folder.corpus(name, text).digest().to_owned();
    let csv = digest("a.csv", "id,text\n1,ab\n");
    assert_eq!(csv, digest("a.jsonl", "{\"id\":1,\"text\":\"ab\"}"));
    assert_ne!(csv, digest("a.csv", "id,text\n1a,b\n"));
    assert_ne!(csv, digest("a.csv", "id,body\n1,ab\n"));
}

#[test]
fn a_changed_file_is_noticed() {
    let folder = Folder::new();
    let corpus = folder.corpus("a.csv", "id,text\n1,one\n2,two\n");
    let time = fs::metadata(folder.path("a.csv")).unwrap().modified().unwrap();
    let path = folder.put("a.csv", "id,text\n1,uno\n2,two\n");
    File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    assert_fails(corpus.records().unwrap().nth(1).unwrap(), &["a.csv changed"]);
    folder.put("a.csv", "id,text\n1,one\n");
    assert_fails(corpus.records().map(drop), &["a.csv changed"]);
}

#[cfg(unix)]
#[test]
fn a_pipe_can_be_read_many_times_at_once() {
    use std::{io::Write, os::fd::AsRawFd};
    let (reader, mut writer) = std::io::pipe().unwrap();
    let feed =
        std::thread::spawn(move || (0..20_000).try_for_each(|n| writeln!(writer, "row {n}")));
    let path = format!("/dev/fd/{}", reader.as_raw_fd());
    let corpus = Corpus::open(&[path.into()], &ReadOptions::default()).unwrap();
    feed.join().unwrap().unwrap();
    let pairs = corpus.records().unwrap().zip(corpus.records().unwrap());
    let same = pairs.filter(|(a, b)| a.as_ref().unwrap().cell(0) == b.as_ref().unwrap().cell(0));
    assert_eq!(same.count(), 20_000);
}

#[test]
fn a_column_is_a_name_in_any_case_or_a_position() {
    let folder = Folder::new();
    let corpus = folder.corpus("a.jsonl", r#"{"Body":"a","0":"b","id":1,"ID":2}"#);
    for (wanted, column) in [("body", 0), ("0", 1), ("2", 2), ("ID", 3)] {
        assert_eq!(corpus.column(wanted).unwrap(), column);
    }
    assert_fails(corpus.column("Id"), &["`id`, `ID`"]);
    assert_fails(corpus.column("4"), &["no column `4`", "`Body`, `0`, `id`, `ID`"]);
}

#[test]
fn the_text_is_the_column_so_called_or_the_only_prose() {
    let folder = Folder::new();
    let find = |text: &str, not: &[usize]| folder.corpus("a.csv", text).text_column(not);
    assert_eq!(find("title,TEXT\nA fine old film,ok\n", &[]).unwrap(), 1);
    assert_eq!(find("label,body\npos,A fine old film\n", &[]).unwrap(), 1);
    assert_eq!(find("label,body\npos,这部电影非常好看\n", &[]).unwrap(), 1);
    assert_eq!(find("body\nFine\n", &[]).unwrap(), 0);
    let spilled =
        format!("label,body,\n{}pos,A fine,and old film\n", "pos,A fine old film,\n".repeat(20));
    assert_eq!(find(&spilled, &[]).unwrap(), 1);
    let two = "id,title,body\n1,A fine old film,We all liked it\n";
    assert_fails(find(two, &[]), &["`title`, `body`", "text="]);
    assert_eq!(find(two, &[1]).unwrap(), 2);
    assert_fails(find("id,label\n1,pos\n", &[]), &["`id`, `label`", "text="]);
}
