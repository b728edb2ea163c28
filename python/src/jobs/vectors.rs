//! The jobs on word vectors.

use std::path::PathBuf;

use textassay::analysis::vectors::{self, AlignOptions, NearOptions, Settings, TrainOptions};
use textassay::{Corpus, Table, Value, bail, ensure};

use super::{Done, Job, on_rows};
use crate::arguments::Arguments;

pub fn prepare(name: &str, given: &Arguments) -> Job {
    match name {
        "train" => train(given),
        "align" => align(given),
        "near" => near(given),
        _ => bail!("there is no job `vectors.{name}`"),
    }
}

fn path(given: &Arguments, name: &str) -> textassay::Result<PathBuf> {
    given.get(name)?.map_or_else(|| given.required(name).map(PathBuf::from), Ok)
}

fn train(given: &Arguments) -> Job {
    let usual = Settings::default();
    let settings = Settings {
        method: given.choice("method")?.unwrap_or(usual.method),
        dimensions: given.get("dimensions")?.unwrap_or(usual.dimensions),
        window: given.get("window")?.unwrap_or(usual.window),
        negative: given.get("negative")?.unwrap_or(usual.negative),
        epochs: given.get("epochs")?.unwrap_or(usual.epochs),
        min_count: given.get("min_count")?.unwrap_or(usual.min_count),
        subsample: given.get("subsample")?.unwrap_or(usual.subsample),
        learning_rate: given.get("learning_rate")?.unwrap_or(usual.learning_rate),
        rare_words: given.is_on("rare_words")?,
        seed: given.get("seed")?.unwrap_or(usual.seed),
    };
    let options =
        TrainOptions { text: given.words("text")?, settings, output: path(given, "output")? };
    on_rows(given, given.worker()?, move |corpus, runtime| {
        let summary = vectors::train(corpus, &options, runtime)?;
        Ok(Done::new(&summary, vec![summary.text()])?.with_rows(Table::default()))
    })
}

fn align(given: &Arguments) -> Job {
    given.need(&["format", "encoding", "delimiter", "header", "skip", "sheet"], &["dictionary"])?;
    let (source, target) = (path(given, "source")?, path(given, "target")?);
    let usual = AlignOptions::new(path(given, "output")?);
    let mut options = AlignOptions {
        refine: given.get("refine")?.unwrap_or(usual.refine),
        merge: given.is_on("merge")?,
        vocabulary: given.get("vocabulary")?.unwrap_or(usual.vocabulary),
        ..usual
    };
    // The dictionary comes as the job's rows, so that the reading arguments describe it.
    let (pieces, reading) = given.rows()?;
    let work = move |runtime: &textassay::Runtime| {
        if !pieces.is_empty() {
            options.dictionary = Some(Corpus::join(pieces, &reading, &runtime.cancel_switch())?);
        }
        let summary = vectors::align(source, target, &options, runtime)?;
        Ok(Done::new(&summary, vec![summary.text()])?.with_rows(Table::default()))
    };
    Ok((given.worker()?, Box::new(work)))
}

fn near(given: &Arguments) -> Job {
    let (file, words, usual) =
        (path(given, "file")?, given.words("words")?, NearOptions::default());
    ensure!(!words.is_empty(), "`words=`: give at least one word");
    let options = NearOptions {
        top: given.get("top")?.unwrap_or(usual.top),
        among: given.get("among")?,
        vocabulary: given.get("vocabulary")?.unwrap_or(usual.vocabulary),
    };
    let work = move |runtime: &textassay::Runtime| {
        let found = vectors::near(file, &words, &options, runtime)?;
        let (done, mut rows) =
            (Done::new(&found, vec![found.text()])?, Table::new(&["word", "neighbour", "cosine"]));
        for it in found.neighbours {
            rows.push([Value::Text(it.word), Value::Text(it.neighbour), Value::Number(it.cosine)]);
        }
        Ok(done.with_rows(rows))
    };
    Ok((given.worker()?, Box::new(work)))
}
