//! What Hugging Face's `datasets` saves: Arrow files, and classes as numbers with names.

use std::fs::File;
use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, ListArray, RecordBatch, StringArray};
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::json;
use textassay_corpus::{Corpus, ReadOptions};

use crate::{Folder, assert_refused, cells, read};

fn labelled(names: [&str; 2], labels: [i64; 3]) -> RecordBatch {
    let tags = [Some(vec![Some(1), Some(0)]), Some(vec![]), None];
    let batch = RecordBatch::try_from_iter([
        ("text", Arc::new(StringArray::from(vec!["one", "two", "three"])) as ArrayRef),
        ("label", Arc::new(Int64Array::from(labels.to_vec()))),
        ("tags", Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(tags))),
    ])
    .unwrap();
    let class = json!({"_type": "ClassLabel", "names": names});
    let features = json!({"label": class, "tags": {"_type": "List", "feature": class}});
    let note = ("huggingface".to_owned(), json!({"info": {"features": features}}).to_string());
    let schema =
        batch.schema().as_ref().clone().with_metadata(std::collections::HashMap::from([note]));
    batch.with_schema(schema.into()).unwrap()
}

fn stream(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch.slice(0, 1)).and_then(|()| writer.write(&batch.slice(1, 2))).unwrap();
    writer.into_inner().unwrap()
}

fn feather(batch: &RecordBatch, compression: Option<CompressionType>) -> Vec<u8> {
    let options = IpcWriteOptions::default().try_with_compression(compression).unwrap();
    let mut writer =
        FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn parquet(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

const NAMED: [[&str; 3]; 4] = [
    ["text", "label", "tags"],
    ["one", "pos", r#"["neg","pos"]"#],
    ["two", "neg", "[]"],
    ["three", "", ""],
];

#[test]
fn numbered_classes_are_read_by_name_from_every_container() {
    let batch = labelled(["pos", "neg"], [0, 1, -1]);
    for (name, bytes) in [
        ("a.arrow", stream(&batch)),
        ("a", feather(&batch, None)),
        ("a.feather", feather(&batch, Some(CompressionType::LZ4_FRAME))),
        ("a.feather", feather(&batch, Some(CompressionType::ZSTD))),
        ("a.parquet", parquet(&batch)),
    ] {
        assert_eq!(read(name, bytes), NAMED, "{name}");
    }
    assert_refused("a.arrow", stream(&labelled(["pos", "neg"], [0, 2, 1])), &["class 2"]);
}

#[test]
fn the_classes_stay_numbers_in_parquet_and_are_names_elsewhere() {
    let (folder, batch) = (Folder::new(), labelled(["pos", "neg"], [0, 1, -1]));
    let corpus = folder.corpus("a.arrow", stream(&batch));
    for name in ["b.parquet", "b.jsonl", "b.csv"] {
        folder.write(&corpus, name, &[]);
        assert_eq!(cells(&folder.open(name).unwrap()), NAMED, "{name}");
    }
    let file = File::open(folder.path("b.parquet")).unwrap();
    let mut written = ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap();
    assert_eq!(written.next().unwrap().unwrap().column(1), batch.column(1));
}

#[test]
fn files_that_number_their_classes_differently_keep_their_meaning() {
    let folder = Folder::new();
    let paths = [["pos", "neg"], ["neg", "pos"]]
        .map(|names| folder.put(names[0], parquet(&labelled(names, [0, 1, -1]))));
    let corpus = Corpus::open(&paths, &ReadOptions::default()).unwrap();
    folder.write(&corpus, "both.parquet", &[]);
    let rows = cells(&folder.open("both.parquet").unwrap());
    let labels = Vec::from_iter(rows[1..].iter().map(|row| row[1].as_str()));
    assert_eq!(labels, ["pos", "neg", "", "neg", "pos", ""]);
}

#[test]
fn an_arrow_file_that_is_cut_anywhere_is_refused() {
    let batch = labelled(["pos", "neg"], [0, 1, -1]);
    for bytes in [stream(&batch), feather(&batch, None)] {
        for end in (8..bytes.len()).step_by(8) {
            assert_refused("a.arrow", &bytes[..end], &["a.arrow", "cut short"]);
        }
    }
}

#[test]
fn an_arrow_file_is_read_by_its_index_whatever_stands_before_the_batches() {
    let mut bytes = feather(&labelled(["pos", "neg"], [0, 1, -1]), None);
    // Polars writes the schema there without the mark and the length of a message.
    let first = bytes.iter().position(|&byte| byte == 0xff).unwrap();
    bytes[first..first + 8].fill(0);
    assert_eq!(read("a.arrow", &bytes), NAMED);
    assert_eq!(read("a.arrow.zst", zstd::encode_all(&bytes[..], 0).unwrap()), NAMED);
}

#[test]
fn classes_within_structs_and_lists_are_read_by_name_too() {
    let class = json!({"_type": "ClassLabel", "names": ["pos", "neg"]});
    let (item, number) = (json!({"label": class}), json!({"_type": "Value", "dtype": "int64"}));
    let integer = |name| Field::new(name, DataType::Int64, true);
    let labels = DataType::new_list(DataType::Int64, true);
    let both = DataType::Struct(vec![integer("stars"), integer("label")].into());
    for (note, data_type, cell, named) in [
        (
            json!({"stars": number, "label": class}),
            both.clone(),
            json!({"stars": 1, "label": 1}),
            json!({"stars": 1, "label": "neg"}),
        ),
        (
            json!([item]),
            DataType::new_list(both, true),
            json!([{"stars": 0, "label": 0}, {"stars": 5, "label": -1}]),
            json!([{"stars": 0, "label": "pos"}, {"stars": 5, "label": null}]),
        ),
        (
            json!({"_type": "Sequence", "feature": item}),
            DataType::Struct(vec![Field::new("label", labels, true)].into()),
            json!({"label": [1, -100, 0]}),
            json!({"label": ["neg", null, "pos"]}),
        ),
    ] {
        let notes = json!({"info": {"features": {"meta": note}}}).to_string();
        let schema = Schema::new(vec![Field::new("meta", data_type, true)])
            .with_metadata(std::collections::HashMap::from([("huggingface".to_owned(), notes)]));
        let line = json!({"meta": cell}).to_string();
        let rows = arrow_json::ReaderBuilder::new(schema.into()).build(line.as_bytes());
        let folder = Folder::new();
        let corpus = folder.corpus("a.parquet", parquet(&rows.unwrap().next().unwrap().unwrap()));
        for name in ["b.parquet", "b.jsonl"] {
            folder.write(&corpus, name, &[]);
            assert_eq!(cells(&folder.open(name).unwrap())[1], [named.to_string()], "{name}");
        }
    }
}
