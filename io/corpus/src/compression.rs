//! gzip and Zstandard, known by content on the way in and by extension on the way out.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use flate2::{bufread::MultiGzDecoder, write::GzEncoder};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Compression {
    None,
    Gzip,
    Zstandard,
}

impl Compression {
    /// The compression that a file's name asks for, and the lower-case extension beneath it.
    pub fn of_name(path: &Path) -> (Self, String) {
        let extension = |path: &Path| {
            path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
        };
        match extension(path).as_str() {
            "gz" | "gzip" => (Self::Gzip, extension(&path.with_extension(""))),
            "zst" | "zstd" => (Self::Zstandard, extension(&path.with_extension(""))),
            other => (Self::None, other.to_owned()),
        }
    }

    /// The compression of a file that starts with these bytes.
    pub fn of_content(head: &[u8]) -> Self {
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            // A Zstandard file starts with a data frame or a skippable one.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstandard,
            _ => Self::None,
        }
    }

    pub fn compress<W: Write>(self, to: W) -> io::Result<Compressor<W>> {
        Ok(match self {
            Self::None => Compressor::None(to),
            Self::Gzip => Compressor::Gzip(GzEncoder::new(to, flate2::Compression::default())),
            Self::Zstandard => {
                let mut encoder = zstd::Encoder::new(to, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Compressor::Zstandard(encoder)
            }
        })
    }
}

pub(crate) fn decompress(from: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    let mut from = BufReader::new(from);
    Ok(match Compression::of_content(from.fill_buf()?) {
        Compression::Gzip => Box::new(MultiGzDecoder::new(from)),
        Compression::Zstandard => Box::new(zstd::Decoder::with_buffer(from)?),
        Compression::None => Box::new(from),
    })
}

/// Unlike a boxed writer, which finishes on drop, this reports a failure to write the last bytes.
pub(crate) enum Compressor<W: Write> {
    None(W),
    Gzip(GzEncoder<W>),
    Zstandard(zstd::Encoder<'static, W>),
}

impl<W: Write> Compressor<W> {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::None(to) => to,
            Self::Gzip(to) => to,
            Self::Zstandard(to) => to,
        }
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::None(to) => Ok(to),
            Self::Gzip(to) => to.finish(),
            Self::Zstandard(to) => to.finish(),
        }
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
