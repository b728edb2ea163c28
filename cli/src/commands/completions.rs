//! `textassay completions`.

use std::io::Write;

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use textassay_core::Result;

use crate::args::Arguments;

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut command = Arguments::command();
        let name = command.get_name().to_owned();
        // The generator panics if a write fails, as it does on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, name, &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}
