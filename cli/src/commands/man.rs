//! `textassay man`.

use std::path::PathBuf;

use clap::{Args, CommandFactory};
use textassay_core::{ErrorContext, Result};

use crate::args::Arguments;

#[derive(Args)]
pub struct Man {
    /// The command whose page to print, such as `score` or `vectors train` [default: the overview]
    command: Vec<String>,
    /// Write every page into this folder instead, such as ~/.local/share/man/man1
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    into: Option<PathBuf>,
}

impl Man {
    pub fn run(self) -> Result<()> {
        let mut program = Arguments::command().disable_help_subcommand(true);
        if let Some(folder) = self.into {
            return std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(program, &folder))
                .with_context(|| format!("cannot write into {}", folder.display()));
        }
        program.build();
        let page = self.command.iter().try_fold(&program, |parent, name| {
            parent.find_subcommand(name).with_context(|| {
                format!("there is no command `{name}`; `textassay --help` lists them")
            })
        })?;
        Ok(clap_mangen::Man::new(page.clone()).render(&mut std::io::stdout())?)
    }
}
