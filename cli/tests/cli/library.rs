//! The ten-line example, beside the command that it stands for.

use std::path::Path;
use std::process::Command;

use crate::desk::{Desk, SAMPLE, succeed};

#[test]
fn the_example_writes_what_the_readmes_first_command_does() {
    let desk = Desk::new();
    desk.write("examples/reviews.csv", std::fs::read(SAMPLE).unwrap());
    // `cargo test` builds the examples, unless it is told to build one target.
    let example =
        Path::new(env!("CARGO_BIN_EXE_textassay")).with_file_name("examples").join("score");
    let said = succeed(
        Command::new(example).current_dir(desk.path(".")).env("XDG_RUNTIME_DIR", desk.path(".")),
    );
    assert_eq!(desk.names("."), ["examples", "scored.csv"]);

    let summary = desk.json("score examples/reviews.csv --task sentiment -o command.csv");
    assert_eq!(desk.read("scored.csv"), desk.read("command.csv"));
    assert!(
        said.out.contains(&format!("\"positive\": {}", summary["labels"]["positive"])),
        "{}",
        said.out
    );
    assert!(
        include_str!("../../../docs/library.md").contains(include_str!("../../examples/score.rs"))
    );
}
