//! `textassay vectors`.

use clap::Args;
use textassay_core::{Result, bail};

#[derive(Args)]
pub struct Vectors {}

impl Vectors {
    pub fn run(self) -> Result<()> {
        bail!("this build has no `vectors` command")
    }
}
