//! Progress on standard error: a bar in a terminal, and plain lines in a log.

use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use textassay_pipeline::Progress;

use crate::account;

/// The least time between two lines of a log.
const LOG_INTERVAL: Duration = Duration::from_secs(30);
/// The first comes as soon as there is a rate, so that a long wait is announced.
const FIRST_LINE: Duration = Duration::from_secs(3);
const MEGABYTE: u64 = 1_000_000;

pub struct Reporter {
    /// `None` in a log.
    bars: Option<MultiProgress>,
    work: Mutex<Option<Meter>>,
    /// A model may be downloaded in the middle of other work.
    download: Mutex<Option<Meter>>,
}

/// One piece of work under way.
struct Meter {
    activity: String,
    unit: String,
    started: Instant,
    next_line: Instant,
    done: u64,
    bar: Option<ProgressBar>,
}

fn lock(meter: &Mutex<Option<Meter>>) -> MutexGuard<'_, Option<Meter>> {
    meter.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Reporter {
    pub fn new() -> Self {
        Self {
            bars: std::io::stderr().is_terminal().then(MultiProgress::new),
            work: Mutex::default(),
            download: Mutex::default(),
        }
    }

    fn meter(&self, activity: &str, unit: &str, total: u64) -> Meter {
        let bar = self.bars.as_ref().map(|bars| {
            let style = ProgressStyle::with_template("{prefix} {wide_bar} {msg}")
                .expect("a valid template");
            let bar =
                ProgressBar::new(total.max(1)).with_style(style).with_prefix(activity.to_owned());
            let bar = bars.add(bar.with_finish(ProgressFinish::AndClear));
            bar.tick();
            bar
        });
        let now = Instant::now();
        Meter {
            activity: activity.to_owned(),
            unit: unit.to_owned(),
            started: now,
            next_line: now + FIRST_LINE,
            done: 0,
            bar,
        }
    }

    fn show(&self, meter: &mut Meter, done: u64, total: u64) {
        meter.done = done;
        let state = state(done, total, &meter.unit, meter.started.elapsed());
        if let Some(bar) = &meter.bar {
            bar.set_length(total);
            bar.set_position(done);
            bar.set_message(state);
        } else if done < total && Instant::now() >= meter.next_line {
            meter.next_line = Instant::now() + LOG_INTERVAL;
            self.say(&format!("{}: {state}", meter.activity));
        }
    }

    fn close(&self, Meter { activity, unit, started, done, bar, .. }: Meter) {
        drop(bar);
        if done > 0 {
            let seconds = started.elapsed().as_secs_f64();
            self.say(&format!("{activity}: {done} {unit} in {seconds:.1} s"));
        }
    }
}

fn state(done: u64, total: u64, unit: &str, elapsed: Duration) -> String {
    let rate = done as f64 / elapsed.as_secs_f64();
    match Duration::try_from_secs_f64(total.saturating_sub(done) as f64 / rate) {
        Ok(left) => {
            format!("{done} of {total} {unit}, {rate:.1} a second, {} left", HumanDuration(left))
        }
        Err(_) => format!("{done} of {total} {unit}"),
    }
}

impl Progress for Reporter {
    fn start(&self, activity: &str, unit: &str, total: u64) {
        *lock(&self.work) = Some(self.meter(activity, unit, total));
    }

    fn advance(&self, done: u64, total: u64) {
        lock(&self.work).iter_mut().for_each(|meter| self.show(meter, done, total));
    }

    fn finish(&self) {
        lock(&self.work).take().into_iter().for_each(|meter| self.close(meter));
    }

    fn download(&self, name: &str, done: u64, total: u64) {
        if total < MEGABYTE {
            return;
        }
        let (activity, mut download) = (format!("downloading {name}"), lock(&self.download));
        if done < total && download.as_ref().is_none_or(|meter| meter.activity != activity) {
            *download = Some(self.meter(&activity, "MB", total / MEGABYTE));
        }
        download.iter_mut().for_each(|meter| self.show(meter, done / MEGABYTE, total / MEGABYTE));
        download.take_if(|_| done >= total).into_iter().for_each(|meter| self.close(meter));
    }

    fn say(&self, message: &str) {
        let write = || account::say(message);
        self.bars.as_ref().map_or_else(write, |bars| bars.suspend(write));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_left_follows_the_rate_so_far() {
        let after = |done| state(done, 1300, "rows", Duration::from_secs(10));
        assert_eq!(after(100), "100 of 1300 rows, 10.0 a second, 2 minutes left");
        assert_eq!(after(0), "0 of 1300 rows");
    }
}
