//! The jobs. Each turns its arguments into work for another thread.

mod analysis;
mod models;
mod vectors;

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;
use textassay::report::PageFile;
use textassay::{
    Corpus, ErrorContext, ErrorKind, OrKind, Piece, ReadOptions, Result, Runtime, Table, bail,
    panics,
};

use crate::arguments::Arguments;
use crate::errors::exception;
use crate::model::Model;
use crate::tables::{from_json, to_python};
use crate::wording::{in_python, page_in_python};
use crate::worker::Worker;

/// What a job gives back.
#[derive(Default)]
struct Done {
    rows: Option<Table>,
    /// Those that `clean` removed.
    removed: Option<Table>,
    removed_file: Option<PathBuf>,
    /// As JSON.
    summary: String,
    /// The summary in words.
    text: String,
    page: Option<String>,
    model: Option<Arc<textassay::Model>>,
}

impl Done {
    fn new(summary: &impl Serialize, lines: Vec<String>) -> Result<Self> {
        let text =
            textassay::account::printable(&in_python(lines.join("\n").trim_start_matches('\n')));
        Ok(Self { summary: serde_json::to_string(summary)?, text, ..Self::default() })
    }

    fn with_rows(self, rows: Table) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// The page is written too, if there is a `file` for it.
    fn with_page(self, page: &str, file: Option<PageFile>) -> Result<Self> {
        let page = page_in_python(page);
        file.map_or(Ok(()), |file| file.write(&page))?;
        Ok(Self { page: Some(page), ..self })
    }
}

type Work = Box<dyn FnOnce(&Runtime) -> Result<Done> + Send>;
type Job = Result<(Worker, Work)>;

/// A job whose `work` is given the corpus, once that has been read through.
fn on_rows(
    arguments: &Arguments,
    worker: Worker,
    work: impl FnOnce(Corpus, &Runtime) -> Result<Done> + Send + 'static,
) -> Job {
    let (pieces, reading) = arguments.rows()?;
    Ok((
        worker,
        Box::new(move |runtime| {
            work(Corpus::join(pieces, &reading, &runtime.cancel_switch())?, runtime)
        }),
    ))
}

/// The rows in an argument other than the corpus.
struct Others {
    name: &'static str,
    pieces: Vec<Piece>,
    reading: ReadOptions,
}

impl Others {
    /// The reading arguments apply only if one of the files is in the corpus.
    fn of(arguments: &Arguments, name: &'static str) -> Result<Self> {
        let pieces = arguments.pieces(name)?;
        // To look at the corpus is to copy it, if it is a list of texts.
        if !pieces.iter().any(|it| matches!(it, Piece::File(_))) {
            return Ok(Self { name, pieces, reading: ReadOptions::default() });
        }
        let (corpus, reading) = arguments.rows()?;
        let is_shared = |own: &Piece| {
            corpus.iter().any(|it| matches!((it, own), (Piece::File(a), Piece::File(b)) if a == b))
        };
        let reading = if pieces.iter().any(is_shared) { reading } else { ReadOptions::default() };
        Ok(Self { name, pieces, reading })
    }

    fn open(&self, pieces: Vec<Piece>, runtime: &Runtime) -> Result<Corpus> {
        Corpus::join(pieces, &self.reading, &runtime.cancel_switch())
            .with_context(|| format!("`{}=`", self.name))
    }

    /// As one corpus, if there are any.
    fn joined(&self, runtime: &Runtime) -> Result<Option<Corpus>> {
        (!self.pieces.is_empty()).then(|| self.open(self.pieces.clone(), runtime)).transpose()
    }

    fn each(&self, runtime: &Runtime) -> Result<Vec<Corpus>> {
        self.pieces.iter().map(|piece| self.open(vec![piece.clone()], runtime)).collect()
    }
}

/// The file for the page, if one was `asked` for. It may be none of the inputs.
fn page_file(
    asked: Option<PathBuf>,
    corpus: &Corpus,
    others: &[Corpus],
) -> Result<Option<PageFile>> {
    PageFile::asked_or_beside(asked, None, corpus, others).or_kind(ErrorKind::Usage)
}

fn prepare(name: &str, arguments: &Arguments) -> Job {
    match name {
        "score" => models::score(arguments),
        "predict" => models::predict(arguments),
        "train" => models::train(arguments),
        "extract" => models::extract(arguments),
        "augment" => models::augment(arguments),
        "load" => models::load(arguments),
        "save" => models::save(arguments),
        "check" => models::check(arguments),
        "clean" => analysis::clean(arguments),
        "filter" => analysis::filter(arguments),
        "evaluate" => analysis::evaluate(arguments),
        "sample" => analysis::sample(arguments),
        "quantify" => analysis::quantify(arguments),
        "profile" => analysis::profile(arguments),
        _ if let Some(job) = name.strip_prefix("vectors.") => vectors::prepare(job, arguments),
        _ => bail!("there is no job `{name}`"),
    }
}

/// Runs the job `name`, and gives the parts of its result. `show` hears of its progress.
#[pyfunction]
pub fn run<'py>(
    name: &str,
    arguments: Bound<'py, PyDict>,
    show: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyDict>> {
    let py = show.py();
    let run = || {
        let arguments = &Arguments { all: arguments };
        let writes =
            ["output", "run", "save", "folder"].iter().any(|it| arguments.raw(it).is_some());
        let job = prepare(name, arguments);
        // An exception of Python's own, such as Ctrl-C's, goes back as it came.
        let (worker, work) =
            job.map_err(|it| if it.is::<PyErr>() { it } else { ErrorKind::Usage.tag(it) })?;
        let Done { rows, removed, removed_file, summary, text, page, model } =
            worker.run(show, writes, work)?;
        let parts = PyDict::new(py);
        for (name, table) in [("rows", rows), ("removed", removed)] {
            parts.set_item(name, table.map(|table| to_python(py, table)).transpose()?)?;
        }
        parts.set_item("summary", from_json(py, &summary)?)?;
        parts.set_item("removed_file", removed_file)?;
        parts.set_item("text", text)?;
        parts.set_item("page", page)?;
        parts.set_item("model", model.map(|inner| Model { inner, worker }))?;
        Ok(parts)
    };
    panics::catch(run).map_err(|error| exception(py, error))
}
