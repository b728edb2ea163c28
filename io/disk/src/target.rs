//! Where bytes go, and how a file is replaced without ever being half written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;

use crate::Draft;

/// Writes a file beside its target, syncs it and renames it, so that a failure keeps the old one.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let mut sink = Target::of(path)?.open()?;
        sink.write_all(bytes)?;
        Ok(sink.commit()?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Where bytes go.
pub enum Target {
    /// Standard output.
    Stdout,
    /// A device, a pipe or an open descriptor: written in place.
    Stream(PathBuf),
    /// An ordinary file, with links followed: replaced.
    File(PathBuf),
}

impl Target {
    /// What `path` stands for, if it can be written.
    pub fn of(path: &Path) -> Result<Self> {
        match fs::metadata(path) {
            Ok(found) => {
                ensure!(!found.is_dir(), "it is a folder; name a file");
                if !found.is_file() {
                    return Ok(Self::Stream(path.to_owned()));
                }
                ensure!(!found.permissions().readonly(), "it is read-only");
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error.into()),
        }
        // A loop of links has already failed above.
        let mut path = path.to_owned();
        loop {
            // The shell may have opened an ordinary file behind such a name.
            if path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd") {
                return Ok(Self::Stream(path));
            }
            let Ok(link) = fs::read_link(&path) else { break };
            path = folder_of(&path).join(link);
        }
        let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        ensure!(!names_folder, "it is a folder; name a file");
        let folder = folder_of(&path);
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        Ok(Self::File(path))
    }

    /// Fails if the file's folder takes no new files. Leaves nothing there.
    pub fn check_writable(&self) -> Result<()> {
        if let Self::File(path) = self {
            let folder = folder_of(path);
            let probe =
                tempfile::tempfile_in(folder).map_err(|error| io::Error::from(error.kind()));
            probe.with_context(|| format!("the folder {} takes no new file", folder.display()))?;
        }
        Ok(())
    }

    /// Whether writing here would change an input, under any of its names.
    pub fn overwrites(&self, input: &Path) -> bool {
        // Opening a pipe to compare it would wait for its other end.
        let handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
        let target = match self {
            Self::Stdout => Handle::stdout().ok(),
            Self::Stream(path) | Self::File(path) => handle(path),
        };
        let input = if input == Path::new("-") { Handle::stdin().ok() } else { handle(input) };
        let is_file = |handle: &Handle| handle.as_file().metadata().is_ok_and(|it| it.is_file());
        target.as_ref().is_some_and(is_file) && target == input
    }

    /// Whether writing to `other` would replace the same file, which need not exist yet.
    pub fn is_same_as(&self, other: &Path) -> bool {
        let place = |target: &Self| match target {
            Self::File(path) => Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?)),
            Self::Stdout | Self::Stream(_) => None,
        };
        place(self).is_some_and(|own| Self::of(other).ok().and_then(|it| place(&it)) == Some(own))
    }

    /// Whether it is a file in `folder`, or in a folder below that.
    pub fn is_within(&self, folder: &Path) -> bool {
        let Self::File(path) = self else { return false };
        let real = |path: &Path| path.canonicalize().ok();
        real(folder_of(path)).zip(real(folder)).is_some_and(|(own, folder)| own.starts_with(folder))
    }

    /// Begins to write.
    pub fn open(&self) -> io::Result<Sink> {
        let path = match self {
            Self::Stdout => return Ok(Sink::Direct(Box::new(io::stdout()))),
            Self::Stream(path) => {
                return Ok(Sink::Direct(Box::new(File::options().append(true).open(path)?)));
            }
            Self::File(path) => path,
        };
        let draft = Draft::beside(path)?;
        let file = File::create_new(draft.path())?;
        if let Ok(old) = fs::metadata(path) {
            file.set_permissions(old.permissions())?;
        }
        Ok(Sink::Beside(file, draft))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// An open target. Dropped without `commit`, it leaves an ordinary file as it was.
pub enum Sink {
    /// A stream.
    Direct(Box<dyn Write + Send>),
    /// The next version of a file.
    Beside(File, Draft),
}

impl Sink {
    /// Flushes a stream, or puts the file in its place.
    pub fn commit(mut self) -> io::Result<()> {
        self.flush()?;
        if let Self::Beside(file, draft) = self {
            drop(file);
            draft.commit()?;
        }
        Ok(())
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Direct(stream) => stream,
            Self::Beside(file, _) => file,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
