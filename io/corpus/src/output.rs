//! Writing a corpus's rows again, with added columns.

use std::fmt;
use std::io::{self, BufWriter, IsTerminal};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::columns::Names;
use crate::compression::{Compression, Compressor};
use crate::corpus::Corpus;
use crate::formats::{self, Encoder, Format, Layout, Out, Slot};
use crate::record::{Record, Value};
use crate::target::{Sink, Target};

/// The error for an added column whose name the corpus already has.
#[derive(Debug)]
pub struct ColumnTaken(pub String);

impl fmt::Display for ColumnTaken {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "there is already a column `{}`", self.0)
    }
}

impl std::error::Error for ColumnTaken {}

/// What a finished [`Output`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Written {
    /// The number of rows.
    pub rows: usize,
    /// The cells that got a leading apostrophe, so that a spreadsheet does not run them.
    pub escaped: usize,
}

/// What an [`Output`] will hold, if not each of the corpus's rows once and whole.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The corpus's columns to write, in this order.
    pub columns: Option<Vec<usize>>,
    /// How many rows will be written, so that a format with too little room fails early.
    pub rows: Option<usize>,
}

/// A file or stream of rows. Dropped without [`Self::finish`], it leaves an old file untouched.
pub struct Output {
    name: String,
    target: Target,
    compression: Compression,
    encoder: Box<dyn Encoder>,
    /// Opened by the first row.
    sink: Option<BufWriter<Compressor<Sink>>>,
    /// Whether someone may be waiting for each row.
    flushes: bool,
    names: Names,
    /// For each of the corpus's columns, its position in the output.
    kept: Vec<Option<usize>>,
    /// The positions of the added columns.
    added: Range<usize>,
    rows: usize,
}

impl Output {
    /// Checks that the rows can be written, and leaves nothing on disk until the first one is. The
    /// format is that of the path's extension; standard output (`None`) takes the input's.
    /// An added name that is already a column fails with [`ColumnTaken`].
    pub fn create(corpus: &Corpus, path: Option<&Path>, added: &[String]) -> Result<Self> {
        Self::select(corpus, path, added, &Selection::default())
    }

    /// As [`Self::create`], for some of the columns or another number of rows. An added column may
    /// have the name of one that is left out.
    pub fn select(
        corpus: &Corpus,
        path: Option<&Path>,
        added: &[String],
        selection: &Selection,
    ) -> Result<Self> {
        let path = path.filter(|path| *path != Path::new("-"));
        let name = path.map_or("standard output".to_owned(), |path| path.display().to_string());
        let all = corpus.columns();
        let (mut names, mut kept, mut own) = (Names::default(), vec![None; all.len()], Vec::new());
        for column in selection.columns.clone().unwrap_or_else(|| (0..all.len()).collect()) {
            ensure!(column < all.len(), "{} has no column {column}", corpus.name());
            if kept[column].replace(names.intern(&all[column])?).is_none() {
                own.push(column);
            }
        }
        for column in added {
            ensure!(names.get(column).is_none(), ColumnTaken(column.clone()));
            names.intern(column)?;
        }
        let (compression, extension) = Compression::of_name(path.unwrap_or(Path::new("")));
        let prepare = || {
            let target = path.map_or(Ok(Target::Stdout), Target::of)?;
            let is_input = corpus.paths().iter().any(|input| target.overwrites(input));
            ensure!(!is_input, "it is also the input; name another file");
            let format = Format::of_extension(&extension);
            ensure!(
                format.is_some() || !matches!(target, Target::File(_)),
                "its extension is not one that can be written; {}",
                formats::WRITABLE
            );
            target.check_writable()?;
            let rows = selection.rows.unwrap_or(corpus.len());
            let layout = Layout { corpus, own: &own, names: &names.list, rows };
            let to_terminal = path.is_none() && io::stdout().is_terminal();
            Ok((target, formats::encoder(format, &layout, to_terminal)?))
        };
        let (target, encoder) = prepare().with_context(|| format!("cannot write {name}"))?;
        let (added, flushes) = (own.len()..names.list.len(), corpus.is_fed);
        Ok(Self {
            name,
            target,
            compression,
            encoder,
            sink: None,
            flushes,
            names,
            kept,
            added,
            rows: 0,
        })
    }

    /// Writes a row: the record's cells, and one value for each added column.
    pub fn write(&mut self, record: &Record, added: &[Value]) -> Result<()> {
        // A failure of the disk or the pipe is no fault of the row.
        let blame = |error: anyhow::Error| match error.is::<io::Error>() {
            true => error,
            false => error.context(record.place()),
        };
        let written = self.encode(record, added).map_err(blame);
        written.with_context(|| format!("cannot write {}", self.name))
    }

    fn encode(&mut self, record: &Record, added: &[Value]) -> Result<()> {
        for name in &record.new_columns {
            ensure!(self.names.get(name).is_none(), "{}; use --prefix", ColumnTaken(name.clone()));
            self.kept.push(Some(self.names.intern(name)?));
            self.encoder.add_column(name)?;
        }
        ensure!(
            added.len() == self.added.len() && record.cells.iter().all(|c| c.0 < self.kept.len()),
            "the row and its {} added cells do not fit the columns",
            added.len()
        );
        let added = added.iter().map(Value::to_cell).collect::<Result<Vec<_>>>()?;
        let own = record.cells.iter().enumerate().filter_map(|(at, (column, cell))| {
            let stored = record.stored.as_ref().map(|(batch, row)| (batch.column(at), *row));
            Some(Slot { column: self.kept[*column]?, cell, stored })
        });
        let added = self.added.clone().zip(&added);
        let slots: Vec<_> =
            own.chain(added.map(|(column, cell)| Slot { column, cell, stored: None })).collect();
        let flushes = self.flushes;
        let (encoder, out) = self.open()?;
        encoder.row(&slots, out)?;
        if flushes {
            out.flush()?;
        }
        self.rows += 1;
        Ok(())
    }

    /// Syncs the file and renames it into place.
    pub fn finish(mut self) -> Result<Written> {
        let mut commit = || -> Result<()> {
            let (encoder, out) = self.open()?;
            encoder.finish(out)?;
            Ok(self.sink.take().map_or(Ok(()), |sink| sink.into_inner()?.finish()?.commit())?)
        };
        commit().with_context(|| format!("cannot write {}", self.name))?;
        Ok(Written { rows: self.rows, escaped: self.encoder.escaped() })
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

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {} rows so far", self.name, self.rows)
    }
}
