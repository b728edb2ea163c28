//! `textassay profile`.

#[derive(clap::Args)]
pub struct Profile {}

impl Profile {
    pub fn run(self) -> textassay_core::Result<()> {
        textassay_core::bail!("`profile` is not built yet")
    }
}
