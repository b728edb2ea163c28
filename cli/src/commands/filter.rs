//! `textassay filter`.

#[derive(clap::Args)]
pub struct Filter {}

impl Filter {
    pub fn run(self) -> textassay_core::Result<()> {
        textassay_core::bail!("`filter` is not built yet")
    }
}
