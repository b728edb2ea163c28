//! `textassay quantify`.

#[derive(clap::Args)]
pub struct Quantify {}

impl Quantify {
    pub fn run(self) -> textassay_core::Result<()> {
        textassay_core::bail!("`quantify` is not built yet")
    }
}
