//! A task's own reference set, from a hub on loopback.

use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use tiny_http::{Response, Server};

use crate::desk::{Desk, succeed};

const COMMIT: &str = "0123456789012345678901234567890123456789";

/// Made-up sentences in the layout of GLUE's CoLA: those with a doubled article are unacceptable.
fn cola() -> Vec<u8> {
    let labels: Vec<i64> = (0..300).map(|row| row % 2).collect();
    let sentence = |row: usize| format!("She read {} page {row}.", ["the the", "the"][row % 2]);
    let sentences: Vec<ByteArray> = (0..300).map(|row| sentence(row).as_str().into()).collect();
    let schema = "message cola { required binary sentence (STRING); required int64 label; }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<ByteArrayType>().write_batch(&sentences, None, None).unwrap();
    column.close().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int64Type>().write_batch(&labels, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn acceptability_fetches_cola_and_then_works_offline() {
    let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
    let (hub, file) = (server.clone(), cola());
    std::thread::spawn(move || {
        let download =
            format!("/datasets/nyu-mll/glue/resolve/{COMMIT}/cola/train-00000-of-00001.parquet");
        for request in hub.incoming_requests() {
            let response = match request.url() {
                url if url == download => Response::from_data(file.clone()),
                url if url.starts_with("/api/datasets/nyu-mll/glue/") => {
                    Response::from_string(format!(r#"{{"id": "nyu-mll/glue", "sha": "{COMMIT}"}}"#))
                }
                _ => Response::from_string("").with_status_code(404),
            };
            request.respond(response).unwrap();
        }
    });

    let desk = Desk::new();
    desk.write("sentences.txt", "She read the page.\nShe read the the page.\n");
    let score = |offline: &str| {
        let mut command =
            desk.command("score sentences.txt --task acceptability --backbone linear -o out.jsonl");
        command.env("HF_HUB_CACHE", desk.path("hub")).env("HF_HUB_OFFLINE", offline);
        succeed(command.env("HF_ENDPOINT", format!("http://{}", server.server_addr()))).err
    };
    assert!(score("0").contains("training the teacher"));
    server.unblock();
    assert!(score("1").contains("teacher: kept from an earlier run"));
    // A confidently ungrammatical sentence gets a low score.
    let scores = desk.numbers("out.jsonl", "acceptability_score");
    assert!(scores[0] > 0.8 && scores[1] < 0.2, "{scores:?}");
}
