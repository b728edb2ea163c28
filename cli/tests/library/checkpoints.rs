//! Training that is stopped, and goes on from a checkpoint.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tempfile::TempDir;
use textassay::*;
use textassay_transformers::testing::write_tiny_checkpoint;

use crate::reviews;
use crate::runtime::{Listener, listened};

/// A tiny encoder, and a runtime that takes every checkpoint that it is offered.
struct Bench {
    encoder: TempDir,
    runtime: Runtime,
    listener: Arc<Listener>,
}

impl Bench {
    fn new() -> Result<Self> {
        let encoder = tempfile::tempdir()?;
        write_tiny_checkpoint(encoder.path(), None, 1)?;
        let (runtime, listener) = listened(RuntimeOptions {
            device: Device::Cpu,
            fingerprint: Some(|| Ok("1".into())),
            checkpoint_interval: Some(Duration::ZERO),
            ..Default::default()
        });
        Ok(Self { encoder, runtime, listener })
    }

    fn encoder(&self) -> String {
        self.encoder.path().display().to_string()
    }

    fn fine_tuning(&self, folder: &Path, settings: &[&str]) -> Result<TrainOptions> {
        Ok(TrainOptions {
            backbone: Some(self.encoder()),
            set: settings.iter().map(|it| it.parse()).collect::<Result<_, _>>()?,
            save: Some(folder.join("model")),
            ..TrainOptions::new("gold")
        })
    }

    /// Cancels `job` at that report of progress.
    fn stop<T>(&self, at: usize, job: impl FnOnce(&Runtime) -> Result<T>) {
        self.listener.reports.store(0, Ordering::SeqCst);
        self.listener.limit.store(at, Ordering::SeqCst);
        assert_eq!(ErrorKind::of(&job(&self.runtime).err().unwrap()), ErrorKind::Cancelled);
        self.runtime.cancel_switch().reset();
        self.listener.limit.store(0, Ordering::SeqCst);
    }

    /// The result of `job`, what it said, and how often it reported progress.
    fn finish<T>(&self, job: impl FnOnce(&Runtime) -> Result<T>) -> Result<(T, String, usize)> {
        self.listener.reports.store(0, Ordering::SeqCst);
        self.listener.said.lock().unwrap().clear();
        let result = job(&self.runtime)?;
        let said = self.listener.said.lock().unwrap().clone();
        Ok((result, said, self.listener.reports.load(Ordering::SeqCst)))
    }
}

/// Every file under `folder`, hidden ones too, with its bytes.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            found.extend(files(&entry.path()).into_iter().map(|(at, it)| (name.join(at), it)));
        } else {
            found.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    found
}

/// Trains, and gives the summary and all that is then beside the model or in it.
fn outcome(
    rows: usize,
    options: &TrainOptions,
    runtime: &Runtime,
) -> Result<(String, BTreeMap<PathBuf, Vec<u8>>)> {
    let summary = train(reviews(0..rows), options, runtime)?.summary;
    Ok((format!("{summary:?}"), files(options.save.as_ref().unwrap().parent().unwrap())))
}

#[test]
fn fine_tuning_goes_on_from_any_step_to_the_same_bytes() -> Result<()> {
    let bench = Bench::new()?;
    for frozen in ["freeze_embeddings=true", "freeze_embeddings=false"] {
        let folder = tempfile::tempdir()?;
        let options = bench.fine_tuning(folder.path(), &[frozen, "batch=16", "epochs=3"])?;
        let job = |runtime: &Runtime| outcome(60, &options, runtime);
        let (whole, _, reports) = bench.finish(job)?;
        assert!(reports >= 12);
        for at in 2..=12 {
            bench.stop(at, job);
            let (resumed, said, left) = bench.finish(job)?;
            assert!(said.contains(&format!("resuming after step {} of 12", at - 1)), "{said}");
            assert_eq!(left, reports - (at - 1));
            assert!(resumed == whole, "{frozen}, stopped in step {at}");
        }
        // A second stop, before the next checkpoint or after it.
        [3, 1, 4].into_iter().for_each(|at| bench.stop(at, job));
        let (resumed, said, _) = bench.finish(job)?;
        assert!(resumed == whole && said.contains("after step 5 of 12"), "{said}");
    }
    Ok(())
}

#[test]
fn a_checkpoint_of_other_rows_settings_or_weights_is_not_used() -> Result<()> {
    let (bench, folder) = (Bench::new()?, tempfile::tempdir()?);
    let usual = bench.fine_tuning(folder.path(), &["batch=16"])?;
    let changes = [
        (61, usual.clone(), 1),
        (60, TrainOptions { seed: Some(1), ..usual.clone() }, 1),
        (60, bench.fine_tuning(folder.path(), &["batch=16", "learning_rate=0.01"])?, 1),
        (60, TrainOptions { loss: Some("annealing".into()), ..usual.clone() }, 1),
        (60, usual.clone(), 2),
    ];
    for (rows, options, weights) in changes {
        bench.stop(5, |runtime| outcome(60, &usual, runtime));
        write_tiny_checkpoint(bench.encoder.path(), None, weights)?;
        let (first, said, _) = bench.finish(|runtime| outcome(rows, &options, runtime))?;
        assert!(!said.contains("resuming"), "{said}");
        assert!(first == outcome(rows, &options, &bench.runtime)?);
    }
    Ok(())
}

#[test]
fn folds_that_were_finished_are_not_trained_again() -> Result<()> {
    let (bench, folder) = (Bench::new()?, tempfile::tempdir()?);
    let usual = bench.fine_tuning(folder.path(), &["batch=16"])?;
    let options = TrainOptions { folds: Some(pipeline::FoldCount::Count(3)), ..usual };
    let job = |runtime: &Runtime| outcome(60, &options, runtime);
    let whole = bench.finish(job)?.0;
    for (at, kept) in [(1, 1), (2, 2), (6, 3)] {
        bench.stop(at, job);
        let (resumed, said, _) = bench.finish(job)?;
        assert_eq!(said.matches("a fold is kept").count(), kept, "{said}");
        assert!(resumed == whole, "stopped at report {at}");
    }
    Ok(())
}

#[test]
fn a_frozen_encoder_keeps_the_vectors_that_it_has() -> Result<()> {
    let (bench, folder) = (Bench::new()?, tempfile::tempdir()?);
    let usual = bench.fine_tuning(folder.path(), &[&format!("encoder={}", bench.encoder())])?;
    let options = TrainOptions { backbone: Some("encoder".into()), ..usual };
    let job = |runtime: &Runtime| outcome(1500, &options, runtime);
    let whole = bench.finish(job)?.0;
    bench.stop(3, job);
    let (resumed, said, _) = bench.finish(job)?;
    assert!(resumed == whole && said.contains("resuming after step 2 of 4"), "{said}");
    Ok(())
}

#[test]
fn a_run_goes_on_in_its_student_and_keeps_no_checkpoint_at_the_end() -> Result<()> {
    let (bench, folder) = (Bench::new()?, tempfile::tempdir()?);
    let teacher = TrainOptions {
        backbone: Some("linear".into()),
        save: Some(folder.path().join("teacher")),
        ..TrainOptions::new("gold")
    };
    train(reviews(1000..1200), &teacher, &bench.runtime)?;
    let job = |name: &str, runtime: &Runtime| {
        let (output, run) = (folder.path().join(name), folder.path().join(format!("{name}.run")));
        let options = ScoreOptions {
            teacher: Some(folder.path().join("teacher").display().to_string()),
            backbone: Some(bench.encoder()),
            set: vec!["student.epochs=10".parse()?],
            output: Destination::file(&output),
            run: Some(run.clone()),
            ..ScoreOptions::default()
        };
        let students = score(reviews(0..200), &options, runtime)?.summary.students;
        assert!(!run.join("stages/training").exists());
        Ok((fs::read(output)?, files(&run.join("model")), students[1].training.loss.clone()))
    };
    let (whole, _, reports) = bench.finish(|runtime| job("whole.csv", runtime))?;
    bench.stop(reports - 5, |runtime| job("broken.csv", runtime));
    let (resumed, said, _) = bench.finish(|runtime| job("broken.csv", runtime))?;
    assert!(resumed == whole && said.contains("resuming after step"), "{said}");
    Ok(())
}

#[test]
fn checkpoints_that_cannot_be_written_cost_only_a_warning() -> Result<()> {
    let (bench, folder) = (Bench::new()?, tempfile::tempdir()?);
    fs::write(folder.path().join(".model.progress"), "in the way")?;
    let options = bench.fine_tuning(folder.path(), &[])?;
    let warnings = train(reviews(0..60), &options, &bench.runtime)?.summary.warnings;
    assert_eq!(warnings.iter().filter(|it| it.contains("without checkpoints")).count(), 1);
    assert_eq!(fs::read(folder.path().join(".model.progress"))?, b"in the way");
    Ok(())
}

#[test]
fn a_damaged_checkpoint_is_named_and_never_trained_from() -> Result<()> {
    let (bench, folder) = (Bench::new()?, tempfile::tempdir()?);
    let options = bench.fine_tuning(folder.path(), &[])?;
    let job = |runtime: &Runtime| outcome(60, &options, runtime);
    bench.stop(3, job);
    let saved = files(folder.path());
    assert_eq!(saved.len(), 3);
    for (name, bytes) in saved {
        fs::write(folder.path().join(&name), &bytes[..bytes.len() / 2])?;
        let error = format!("{:#}", job(&bench.runtime).err().unwrap());
        assert!(error.contains(".model.progress") && error.contains("delete it"), "{error}");
        fs::write(folder.path().join(name), bytes)?;
    }
    Ok(())
}

#[test]
fn cross_validating_a_frozen_encoder_goes_on_from_its_vectors_and_long_texts_make_short_steps()
-> Result<()> {
    let (bench, folder) = (Bench::new()?, tempfile::tempdir()?);
    let usual = bench.fine_tuning(folder.path(), &[&format!("encoder={}", bench.encoder())])?;
    let folds = Some(pipeline::FoldCount::Count(2));
    let options = TrainOptions { backbone: Some("encoder".into()), folds, ..usual };
    let mut rows = Table::new(&["text", "gold"]);
    for id in 0..256 {
        let class = ["bad", "good"][id % 2];
        rows.push([format!("{id}{}", format!(" {class}").repeat(600)), class.to_owned()]);
    }
    let job = |runtime: &Runtime| train(&rows, &options, runtime).map(|_| files(folder.path()));
    let whole = bench.finish(job)?.0;
    // By then every row is encoded, and the first fold is done.
    bench.stop(6, job);
    let (resumed, said, _) = bench.finish(job)?;
    assert!(resumed == whole && said.contains("a fold is kept"), "{said}");
    assert!(said.contains("resuming after step 4 of 5"), "{said}");
    Ok(())
}
