//! One input, as bytes that can be read any number of times.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use crate::compression::{Compression, decompress};

pub(crate) const STDIN: &str = "standard input";

#[derive(Clone, Debug)]
pub(crate) struct Source {
    /// What messages call it.
    pub name: Arc<str>,
    pub path: PathBuf,
    /// Its size on disk.
    pub len: u64,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    /// Opened anew for each reading, so that a corpus may have more files than a process can hold.
    File { modified: Option<SystemTime> },
    /// A copy of what came through a pipe, or was unpacked, from an offset in a temporary file.
    Spool(Arc<Mutex<File>>, u64),
    /// Rows that never were bytes.
    Memory,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { STDIN.into() } else { path.display().to_string() };
        let inspect = || {
            if is_stdin {
                return spool(|file| Ok(io::copy(&mut io::stdin().lock(), file).map(drop)?));
            }
            let metadata = fs::metadata(path)?;
            if !metadata.is_file() {
                return spool(|file| Ok(io::copy(&mut File::open(path)?, file).map(drop)?));
            }
            Ok((metadata.len(), Content::File { modified: metadata.modified().ok() }))
        };
        let (len, content) = inspect().with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name: name.into(), path: path.to_owned(), len, content })
    }

    /// A source of this name, with what `write` puts in a temporary file.
    pub fn derive(&self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Self> {
        let (len, content) = spool(write)?;
        Ok(Self { len, content, ..self.clone() })
    }

    /// The bytes in this range of a temporary file, as a file called `path` within this one.
    pub fn member(&self, path: &Path, range: Range<u64>) -> Self {
        let mut content = self.content.clone();
        if let Content::Spool(_, start) = &mut content {
            *start += range.start;
        }
        let name = format!("{}/{}", self.name, path.display().to_string().escape_debug()).into();
        Self { name, path: path.to_owned(), len: range.end - range.start, content }
    }

    /// The source of rows that are in memory, or that each have a file of their own.
    pub fn in_memory(name: &str) -> Self {
        Self { name: name.into(), path: PathBuf::new(), len: 0, content: Content::Memory }
    }

    /// What came through standard input.
    pub fn of_stdin(bytes: &[u8]) -> Result<Self> {
        let (len, content) = spool(|file| Ok(file.write_all(bytes)?))?;
        Ok(Self { name: STDIN.into(), path: "-".into(), len, content })
    }

    /// The source without its compression, for a format that is not read from start to end.
    pub fn unpacked(&self, most: u64) -> Result<Self> {
        let mut magic = Vec::new();
        self.raw(0)?.take(8).read_to_end(&mut magic)?;
        if Compression::of_content(&magic) == Compression::None {
            return Ok(self.clone());
        }
        self.derive(|file| {
            let len = io::copy(&mut self.bytes()?.take(most), file)?;
            ensure!(len < most, "it unpacks to more than {} GiB", most >> 30);
            Ok(())
        })
    }

    /// Fails if the file's size or time is no longer what it was.
    pub fn check_unchanged(&self) -> Result<()> {
        if let Content::File { modified } = self.content {
            let now = fs::metadata(&self.path).with_context(|| self.cannot_read())?;
            ensure!(now.len() == self.len && now.modified().ok() == modified, self.changed());
        }
        Ok(())
    }

    pub fn changed(&self) -> String {
        format!("{} changed while it was in use; run the command again", self.name)
    }

    pub fn cannot_read(&self) -> String {
        format!("cannot read {}", self.name)
    }

    /// The bytes as they are stored, from an offset on.
    pub fn raw(&self, offset: u64) -> io::Result<Cursor> {
        let (file, start) = match &self.content {
            Content::File { .. } => (Arc::new(Mutex::new(File::open(&self.path)?)), 0),
            Content::Spool(file, start) => (Arc::clone(file), *start),
            Content::Memory => return Err(io::ErrorKind::Unsupported.into()),
        };
        // A file is read to its real end, so that one that has grown is noticed.
        let end = if matches!(self.content, Content::File { .. }) { u64::MAX } else { self.len };
        Ok(Cursor { file, start, len: self.len, end, offset })
    }

    /// The decompressed bytes.
    pub fn bytes(&self) -> Result<Box<dyn Read + Send>> {
        self.raw(0).and_then(decompress).with_context(|| self.cannot_read())
    }

    /// The first of the decompressed bytes.
    pub fn head(&self) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.bytes()?.take(1024).read_to_end(&mut head).with_context(|| self.cannot_read())?;
        Ok(head)
    }
}

fn spool(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<(u64, Content)> {
    let file = tempfile::tempfile().context("no temporary file to hold it; set TMPDIR")?;
    let mut buffered = BufWriter::with_capacity(64 << 10, file);
    write(&mut buffered)?;
    let file = buffered.into_inner()?;
    Ok((file.metadata()?.len(), Content::Spool(Arc::new(Mutex::new(file)), 0)))
}

/// A reader with a position of its own, in a file that others may be reading too.
pub(crate) struct Cursor {
    file: Arc<Mutex<File>>,
    /// Where the source lies in the file.
    start: u64,
    len: u64,
    /// The offset at which reading stops.
    end: u64,
    offset: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.start.saturating_add(self.offset)))?;
        let read =
            Read::by_ref(&mut *file).take(self.end.saturating_sub(self.offset)).read(buffer)?;
        self.offset += read as u64;
        Ok(read)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(by) => self.offset.checked_add_signed(by),
            SeekFrom::End(by) => self.len.checked_add_signed(by),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}
