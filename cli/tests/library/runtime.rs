//! What a runtime lends to a job, and what it leaves alone.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use textassay::*;

use crate::{reviews, texts};

/// Keeps what is said, and cancels at the `limit`th report of progress.
#[derive(Default)]
pub struct Listener {
    pub said: Mutex<String>,
    pub reports: AtomicUsize,
    pub limit: AtomicUsize,
    switch: OnceLock<Cancel>,
}

impl Progress for Listener {
    fn advance(&self, _: u64, _: u64) {
        if self.reports.fetch_add(1, Ordering::SeqCst) + 1 == self.limit.load(Ordering::SeqCst) {
            self.switch.get().unwrap().cancel();
        }
    }

    fn say(&self, message: &str) {
        self.said.lock().unwrap().push_str(message);
    }
}

pub fn listened(options: RuntimeOptions) -> (Runtime, Arc<Listener>) {
    let listener = Arc::new(Listener::default());
    let runtime =
        Runtime::with(RuntimeOptions { progress: Some(listener.clone()), ..options }).unwrap();
    listener.switch.set(runtime.cancel_switch()).unwrap();
    (runtime, listener)
}

fn run_in(folder: &Path) -> ScoreOptions {
    ScoreOptions {
        reference: Some(reviews(1000..1200).open().unwrap()),
        label: Some("gold".into()),
        backbone: Some("linear".into()),
        output: Destination::file(folder.join("out.csv")),
        run: Some(folder.join("run")),
        ..ScoreOptions::default()
    }
}

#[test]
fn a_job_that_is_cancelled_at_any_point_writes_no_rows_and_can_be_run_again() -> Result<()> {
    let (runtime, listener) =
        listened(RuntimeOptions { fingerprint: Some(|| Ok("1".into())), ..Default::default() });
    let finish = |folder: &Path| {
        score(reviews(0..200), &run_in(folder), &runtime)?;
        Ok::<_, Error>(std::fs::read(folder.join("out.csv"))?)
    };
    let whole = finish(tempfile::tempdir()?.path())?;
    let reports = listener.reports.load(Ordering::SeqCst);
    assert!(reports > 10);
    for limit in (1..reports).step_by(reports / 10).chain([reports]) {
        let folder = tempfile::tempdir()?;
        listener.reports.store(0, Ordering::SeqCst);
        listener.limit.store(limit, Ordering::SeqCst);
        assert_eq!(ErrorKind::of(&finish(folder.path()).unwrap_err()), ErrorKind::Cancelled);
        assert!(!folder.path().join("out.csv").exists());
        runtime.cancel_switch().reset();
        assert!(finish(folder.path())? == whole, "after report {limit}");
    }
    Ok(())
}

/// A backbone during whose one step the job is cancelled, and let run again.
struct Interrupted(Cancel);

impl BackboneComponent for Interrupted {
    const NAME: &'static str = "interrupted";
    const ABOUT: &'static str = "is stopped before it has learned anything";
    type Options = NoOptions;

    fn build(_: NoOptions, _: &Start, context: &Context) -> Result<Self> {
        Ok(Self(context.cancel.clone()))
    }
}

impl Backbone for Interrupted {
    fn classes(&self) -> Vec<String> {
        vec!["negative".into(), "positive".into()]
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        Ok(Reading {
            logits: Matrix::zeros(rows.len(), 2),
            tokens: vec![TokenCount::default(); rows.len()],
        })
    }

    fn learn(&mut self, _: &[Example], _: &dyn Loss, observer: &mut dyn Observer) -> Result<()> {
        self.0.cancel();
        assert!(observer.step(Step { done: 1, total: 2, loss: None }).is_break());
        self.0.reset();
        Ok(())
    }

    fn save(&self, _: &Path) -> Result<()> {
        Ok(())
    }
}

register!(Backbone, Interrupted);

#[test]
fn work_that_was_cut_short_never_passes_for_finished_after_a_reset() -> Result<()> {
    let options =
        TrainOptions { backbone: Some("interrupted".into()), ..TrainOptions::new("gold") };
    let outcome = train(reviews(0..100), &options, &Runtime::new()?);
    assert_eq!(ErrorKind::of(&outcome.err().unwrap()), ErrorKind::Cancelled);
    Ok(())
}

/// A backbone that cannot read a batch that holds the text `stop`.
struct Fussy;

impl BackboneComponent for Fussy {
    const NAME: &'static str = "fussy";
    const ABOUT: &'static str = "takes every row for positive, and fails on one";
    type Options = NoOptions;

    fn build(_: NoOptions, _: &Start, _: &Context) -> Result<Self> {
        Ok(Self)
    }
}

impl Backbone for Fussy {
    fn classes(&self) -> Vec<String> {
        vec!["negative".into(), "positive".into()]
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        ensure!(rows.iter().all(|row| row.text != "stop"), "it will not read that");
        Ok(Reading {
            logits: Matrix::of_rows(2, rows.iter().map(|_| [0.0, 3.0])),
            tokens: vec![TokenCount::default(); rows.len()],
        })
    }

    fn learn(&mut self, _: &[Example], _: &dyn Loss, _: &mut dyn Observer) -> Result<()> {
        Ok(())
    }

    fn save(&self, _: &Path) -> Result<()> {
        Ok(())
    }
}

register!(Backbone, Fussy);

#[test]
fn a_predictor_gives_no_answer_from_a_batch_that_failed() -> Result<()> {
    let options = TrainOptions { backbone: Some("fussy".into()), ..TrainOptions::new("gold") };
    let model = train(reviews(0..100), &options, &Runtime::new()?)?.model;
    let (mut predictor, rows) = (model.predictor(), ["fine", "stop"].map(Row::new));
    assert!(predictor.predict(&rows).is_err());
    assert_eq!(predictor.predict(&rows[..1])?, model.predict(&rows[..1])?);
    assert!(predictor.predict(&rows[1..]).is_err());
    Ok(())
}

#[test]
fn work_is_kept_only_under_a_fingerprint() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let reuses = |fingerprint: Option<fn() -> Result<String>>| {
        let cache = Some(folder.path().join("cache"));
        let (runtime, listener) =
            listened(RuntimeOptions { fingerprint, cache, ..Default::default() });
        score(reviews(0..200), &run_in(folder.path()), &runtime).unwrap();
        listener.said.lock().unwrap().contains("kept from an earlier run")
    };
    assert_eq!([reuses(None), reuses(None), folder.path().join("cache").exists()], [false; 3]);
    let (first, second) = (|| Ok("1".to_owned()), || Ok("2".to_owned()));
    assert_eq!(
        [reuses(Some(first)), reuses(Some(first)), reuses(Some(second))],
        [false, true, false]
    );
    Ok(())
}

/// With the real models of the default recipe. No other test here may start the global pool either.
#[test]
fn the_default_runtime_has_the_shipped_calibrations_and_starts_no_global_pool() -> Result<()> {
    let (runtime, rows) = (Runtime::new()?, texts(&reviews(0..120)));
    let Scored { summary, model, .. } = score(&rows, &ScoreOptions::default(), &runtime)?;
    assert_eq!(summary.calibrated_on.as_deref(), Some("DynaSent, SEntFiN, Senti4SD and SST"));
    assert!(summary.tally.is_from_public_sets() && summary.tally.accuracy_range.is_some());
    assert_eq!(model.predict(&["What a lovely evening."])?[0].labels, ["positive"]);
    profile(&rows, &ProfileOptions { model: Some(&model), ..Default::default() }, &runtime)?;
    drop(model);
    rayon::ThreadPoolBuilder::new().build_global()?;
    Ok(())
}
