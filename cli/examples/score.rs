//! The README's first command, as a program.

use std::path::Path;

use textassay::{Destination, Result, Runtime, ScoreOptions, TaskChoice, score};

fn main() -> Result<()> {
    let (task, output) = (TaskChoice::named("sentiment"), Destination::file("scored.csv"));
    let options = ScoreOptions { task, output, ..ScoreOptions::default() };
    let scored = score(Path::new("examples/reviews.csv"), &options, &Runtime::new()?)?;
    println!("{:?}", scored.summary.tally.labels);
    Ok(())
}
