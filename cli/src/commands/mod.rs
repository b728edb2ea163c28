//! The commands, a file each: its flags, and how they become a job.

pub mod augment;
pub mod check;
pub mod clean;
pub mod completions;
pub mod evaluate;
pub mod extract;
pub mod filter;
pub mod list;
pub mod man;
pub mod predict;
pub mod profile;
pub mod quantify;
pub mod sample;
pub mod score;
pub mod train;
pub mod vectors;

use textassay_core::Result;

use crate::args::{Arguments, Command};

pub fn run(arguments: Arguments) -> Result<()> {
    match arguments.command {
        Command::Score(command) => command.run(),
        Command::Predict(command) => command.run(),
        Command::Train(command) => command.run(),
        Command::Extract(command) => command.run(),
        Command::Augment(command) => command.run(),
        Command::Clean(command) => command.run(),
        Command::Evaluate(command) => command.run(),
        Command::Filter(command) => command.run(),
        Command::Sample(command) => command.run(),
        Command::Quantify(command) => command.run(),
        Command::Profile(command) => command.run(),
        Command::Vectors(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
        Command::List(command) => command.run(),
        Command::Check(command) => command.run(),
    }
}
