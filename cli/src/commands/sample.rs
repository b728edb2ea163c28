//! `textassay sample`.

#[derive(clap::Args)]
pub struct Sample {}

impl Sample {
    pub fn run(self) -> textassay_core::Result<()> {
        textassay_core::bail!("`sample` is not built yet")
    }
}
