//! Compression, known by content on the way in and by extension on the way out.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use flate2::{bufread::MultiGzDecoder, write::GzEncoder};
use liblzma::stream::{CONCATENATED, Stream};

/// The most memory that an xz file may ask for. `xz -9` takes 65 MiB.
const XZ_MEMORY: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Compression {
    None,
    Gzip,
    Zstandard,
    Bzip2,
    Xz,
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
            "bz2" => (Self::Bzip2, extension(&path.with_extension(""))),
            "xz" => (Self::Xz, extension(&path.with_extension(""))),
            other => (Self::None, other.to_owned()),
        }
    }

    /// The compression of a file that starts with these bytes.
    pub fn of_content(head: &[u8]) -> Self {
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            // A Zstandard file starts with a data frame or a skippable one.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstandard,
            // A text may begin with `BZh` too, so the mark of the first block or of the end counts.
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..]
            | [b'B', b'Z', b'h', _, 0x17, 0x72, 0x45, ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Xz,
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
            Self::Bzip2 => {
                Compressor::Bzip2(bzip2::write::BzEncoder::new(to, bzip2::Compression::best()))
            }
            Self::Xz => Compressor::Xz(liblzma::write::XzEncoder::new(to, 6)),
        })
    }
}

pub(crate) fn decompress(from: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    let mut from = BufReader::new(from);
    Ok(match Compression::of_content(from.fill_buf()?) {
        Compression::Gzip => Box::new(MultiGzDecoder::new(from)),
        Compression::Zstandard => Box::new(zstd::Decoder::with_buffer(from)?),
        Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(from)),
        Compression::Xz => {
            let stream = Stream::new_stream_decoder(XZ_MEMORY, CONCATENATED)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(from, stream))
        }
        Compression::None => Box::new(from),
    })
}

/// Unlike a boxed writer, which finishes on drop, this reports a failure to write the last bytes.
pub(crate) enum Compressor<W: Write> {
    None(W),
    Gzip(GzEncoder<W>),
    Zstandard(zstd::Encoder<'static, W>),
    Bzip2(bzip2::write::BzEncoder<W>),
    Xz(liblzma::write::XzEncoder<W>),
}

impl<W: Write> Compressor<W> {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::None(to) => to,
            Self::Gzip(to) => to,
            Self::Zstandard(to) => to,
            Self::Bzip2(to) => to,
            Self::Xz(to) => to,
        }
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::None(to) => Ok(to),
            Self::Gzip(to) => to.finish(),
            Self::Zstandard(to) => to.finish(),
            Self::Bzip2(to) => to.finish(),
            Self::Xz(to) => to.finish(),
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
