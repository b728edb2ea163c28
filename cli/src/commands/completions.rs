//! `textassay completions`.

#[derive(clap::Args)]
pub struct Completions {}

impl Completions {
    pub fn run(self) -> textassay_core::Result<()> {
        textassay_core::bail!("`completions` is not built yet")
    }
}
