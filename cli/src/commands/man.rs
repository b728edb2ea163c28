//! `textassay man`.

#[derive(clap::Args)]
pub struct Man {}

impl Man {
    pub fn run(self) -> textassay_core::Result<()> {
        textassay_core::bail!("`man` is not built yet")
    }
}
