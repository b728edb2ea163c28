//! The top of `--help`, which lists the commands in groups. Clap has one heading for them all.

use clap::builder::StyledStr;
use clap::{Command, Subcommand};

/// Each heading, and the first command under it.
const GROUPS: [(&str, &str); 5] = [
    ("Label a corpus", "score"),
    ("Choose rows", "clean"),
    ("Measure", "quantify"),
    ("Prepare data", "augment"),
    ("Set up", "list"),
];

pub fn template() -> StyledStr {
    let program = super::Command::augment_subcommands(Command::new("textassay"));
    let (header, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let mut text = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for command in program.get_subcommands() {
        let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
        if let Some((heading, _)) = GROUPS.iter().find(|(_, first)| *first == name) {
            text += &format!("\n{header}{heading}:{header:#}\n");
        }
        text += &format!("  {literal}{name:<12}{literal:#} {about}\n");
    }
    format!("{text}\n{header}Options:{header:#}\n{{options}}").into()
}
