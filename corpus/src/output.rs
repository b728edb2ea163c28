//! Writing a corpus's rows again, with added columns.

use std::fmt;
use std::io::{self, BufWriter};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::columns::Names;
use crate::compression::{Compression, Compressor};
use crate::corpus::Corpus;
use crate::formats::{self, Encoder, Format};
use crate::record::{Cell, Record, Value};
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
    sink: Option<Compressor<BufWriter<Sink>>>,
    /// Encoded, and not yet handed to the sink.
    pending: String,
    /// For each of the corpus's columns, its position in the output.
    kept: Vec<Option<usize>>,
    /// The positions of the added columns.
    added: std::ops::Range<usize>,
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
        let (mut names, mut kept) = (Names::default(), vec![None; all.len()]);
        for column in selection.columns.clone().unwrap_or_else(|| (0..all.len()).collect()) {
            ensure!(column < all.len(), "{} has no column {column}", corpus.name());
            kept[column] = Some(names.intern(&all[column])?);
        }
        let own = names.list.len();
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
            Ok((target, formats::encoder(format, corpus, &names.list, own)?))
        };
        let (target, mut encoder) = prepare().with_context(|| format!("cannot write {name}"))?;
        let mut pending = String::new();
        encoder.header(&mut pending);
        let added = own..names.list.len();
        Ok(Self { name, target, compression, encoder, sink: None, pending, kept, added, rows: 0 })
    }

    /// Writes a row: the record's cells, and one value for each added column.
    pub fn write(&mut self, record: &Record, added: &[Value]) -> Result<()> {
        ensure!(
            added.len() == self.added.len() && record.cells.iter().all(|c| c.0 < self.kept.len()),
            "{}: the row and its {} added cells do not fit the columns of {}",
            record.place(),
            added.len(),
            self.name
        );
        let cell = |value: &Value| match value {
            Value::Empty => Ok(Cell::Json("null".to_owned())),
            Value::Text(text) => Ok(Cell::Text(text.clone())),
            Value::Number(number) if number.is_finite() => Ok(Cell::Json(number.to_string())),
            Value::Number(number) => bail!("{}: the result is {number}", record.place()),
            Value::Double(number) if number.is_finite() => Ok(Cell::Json(number.to_string())),
            Value::Double(number) => bail!("{}: the result is {number}", record.place()),
            Value::Whole(number) => Ok(Cell::Json(number.to_string())),
            Value::List(names) => Ok(Cell::List(names.clone())),
        };
        let added = added.iter().map(cell).collect::<Result<Vec<_>>>()?;
        let own = record.cells.iter().filter_map(|(at, cell)| Some((self.kept[*at]?, cell)));
        let cells: Vec<_> = own.chain(self.added.clone().zip(&added)).collect();
        self.encoder.row(&cells, &mut self.pending);
        self.rows += 1;
        self.drain().with_context(|| format!("cannot write {}", self.name))
    }

    /// Syncs the file and renames it into place.
    pub fn finish(mut self) -> Result<Written> {
        let mut commit = || -> io::Result<()> {
            self.drain()?;
            self.sink.take().map_or(Ok(()), |sink| sink.finish()?.into_inner()?.commit())
        };
        commit().with_context(|| format!("cannot write {}", self.name))?;
        Ok(Written { rows: self.rows, escaped: self.encoder.escaped() })
    }

    fn drain(&mut self) -> io::Result<()> {
        let sink = match &mut self.sink {
            Some(sink) => sink,
            none => {
                let buffered = BufWriter::with_capacity(64 << 10, self.target.open()?);
                none.insert(self.compression.compress(buffered)?)
            }
        };
        sink.write_all(self.pending.as_bytes())?;
        self.pending.clear();
        Ok(())
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {} rows so far", self.name, self.rows)
    }
}
