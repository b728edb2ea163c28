//! Rows on their way into a file or a stream.

use std::io::{self, BufWriter, IsTerminal};
use std::path::Path;

use anyhow::{Result, ensure};
use textassay_disk::{Sink, Target};

use crate::compression::{Compression, Compressor};
use crate::formats::{self, Encoder, Format, Layout, Out, Slot};

/// Dropped without [`Self::finish`], it leaves an old file untouched.
pub(crate) struct Writer {
    target: Target,
    compression: Compression,
    pub encoder: Box<dyn Encoder>,
    /// Opened by the first row.
    sink: Option<BufWriter<Compressor<Sink>>>,
    /// Whether someone may be waiting for each row.
    flushes: bool,
}

impl Writer {
    /// Checks that the rows can be written to `path`, or else to standard output.
    pub fn new(path: Option<&Path>, layout: &Layout) -> Result<Self> {
        let (compression, extension) = Compression::of_name(path.unwrap_or(Path::new("")));
        let target = path.map_or(Ok(Target::Stdout), Target::of)?;
        layout.corpus.check_spared(&target)?;
        let format = Format::of_extension(&extension);
        ensure!(
            format.is_some() || !matches!(target, Target::File(_)),
            "its extension is not one that can be written; {}",
            formats::WRITABLE
        );
        target.check_writable()?;
        let encoder =
            formats::encoder(format, layout, path.is_none() && io::stdout().is_terminal())?;
        Ok(Self { target, compression, encoder, sink: None, flushes: layout.corpus.is_fed })
    }

    pub fn write(&mut self, slots: &[Slot]) -> Result<()> {
        let flushes = self.flushes;
        let (encoder, out) = self.open()?;
        encoder.row(slots, out)?;
        if flushes {
            out.flush()?;
        }
        Ok(())
    }

    /// Syncs the file and renames it into place. It gives the number of cells that were escaped.
    pub fn finish(mut self) -> Result<usize> {
        let (encoder, out) = self.open()?;
        encoder.finish(out)?;
        if let Some(sink) = self.sink.take() {
            sink.into_inner().map_err(io::Error::from)?.finish()?.commit()?;
        }
        Ok(self.encoder.escaped())
    }

    fn open(&mut self) -> Result<(&mut dyn Encoder, &mut Out<'_>)> {
        let sink = match &mut self.sink {
            Some(sink) => sink,
            none => {
                let sink = self.compression.compress(self.target.open()?)?;
                let sink = none.insert(BufWriter::with_capacity(64 << 10, sink));
                self.encoder.start(sink)?;
                sink
            }
        };
        Ok((&mut *self.encoder, sink))
    }
}
