//! Tests of the library, in a process that uses nothing else.

mod checkpoints;
mod errors;
mod jobs;
mod runtime;

use textassay::{Model, Runtime, Table, TrainOptions, train};

/// Made-up reviews in which one word decides the class, with the columns `text` and `gold`.
fn reviews(ids: std::ops::Range<usize>) -> Table {
    let mut table = Table::new(&["text", "gold"]);
    for id in ids {
        let (gold, verdicts) =
            [("negative", ["bad", "awful", "dull"]), ("positive", ["good", "great", "fine"])]
                [id % 2];
        table.push([format!("visit {id} was {} today", verdicts[id % 3]), gold.to_owned()]);
    }
    table
}

fn texts(table: &Table) -> Vec<String> {
    table.column("text").unwrap().iter().map(ToString::to_string).collect()
}

fn linear() -> TrainOptions {
    TrainOptions { backbone: Some("linear".into()), ..TrainOptions::new("gold") }
}

fn model(runtime: &Runtime) -> Model {
    train(reviews(1000..1200), &linear(), runtime).unwrap().model
}
