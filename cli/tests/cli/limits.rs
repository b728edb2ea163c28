//! Inputs at and past the limits, given to a binary with little memory.
#![cfg(target_os = "linux")]

use std::process::Command;

use crate::desk::{Desk, succeed};

const COPY: &str = "--with swap --rate 0 --threads 1";

/// The binary with 1 GiB for its data.
fn capped(desk: &Desk, line: &str) -> Command {
    let binary = desk.command(line);
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -d 1048576 && exec \"$@\"", "sh"]).arg(binary.get_program());
    shell.args(binary.get_args()).current_dir(desk.path(""));
    shell.envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell
}

/// A Zstandard file of `start`, and then 16 GiB of one byte.
fn endless(start: &str, byte: u8) -> Vec<u8> {
    let header = |len: usize, flags: usize| (len << 3 | flags).to_le_bytes()[..3].to_vec();
    let run = [header(128 << 10, 2), vec![byte]].concat();
    let frame = b"\x28\xb5\x2f\xfd\x00\x38".to_vec();
    [frame, header(start.len(), 0), start.into(), run.repeat(128 << 10), header(0, 1)].concat()
}

#[test]
fn an_endless_record_is_refused_in_every_text_format() {
    let desk = Desk::new();
    for (name, start) in [
        ("a.csv.zst", "id,text\n1,\""),
        ("a.jsonl.zst", "{\"text\":\"a\"}\n{\"text\":\""),
        ("a.json.zst", "[\n{\"text\":\""),
    ] {
        desk.write(name, endless(start, b'x'));
        let mut command = capped(&desk, &format!("augment {name} {COPY}"));
        desk.refuses_command(&mut command, &[name, "line 2", "256 MiB"]);
    }
}

#[test]
fn a_row_of_millions_of_cells_is_refused() {
    let desk = Desk::new();
    desk.write("a.csv", format!("id,text\n1{}\n", ",".repeat(30_000_000)));
    let mut command = capped(&desk, &format!("augment a.csv {COPY}"));
    desk.refuses_command(&mut command, &["line 2", "20000 columns"]);
}

#[test]
fn a_huge_text_is_scored_and_written_whole_or_refused_before_scoring() {
    let desk = Desk::with_teacher();
    let text = "the film was so good ".repeat(200_000);
    desk.write("a.csv", format!("id,text\n1,{text}\n2,the plot was dull\n"));
    succeed(&mut capped(&desk, "predict a.csv --model teacher --threads 1 -o b.parquet"));
    desk.ok("predict b.parquet --model teacher --prefix again -o c.jsonl");
    let row = &desk.rows("c.jsonl")[0];
    assert!(row["text"] == text.as_str() && row["sentiment_label"] == "positive");
    desk.refuses("predict a.csv --model teacher -o b.xlsx", &["a.csv, line 2", "32767"]);
}
