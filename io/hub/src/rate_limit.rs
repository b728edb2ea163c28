//! Waiting out the hub's rate limit.

use std::time::{Duration, Instant};

use textassay_core::Result;
use ureq::Body;
use ureq::http::Response;

use crate::remote::header;
use crate::{Event, Progress};

/// The most that one request waits in all. The hub counts requests in windows of five minutes.
pub const LONGEST_WAIT: Duration = Duration::from_secs(600);
const TICK: Duration = Duration::from_millis(200);

/// How long a 429 asks for: in `Retry-After`, or as the `t` of the hub's `RateLimit`. If it does not
/// say, as long again as has been `waited`.
pub fn asked_wait(response: &Response<Body>, waited: Duration) -> Duration {
    let reset = || {
        header(response, "ratelimit")?.split(';').find_map(|part| part.trim().strip_prefix("t="))
    };
    let seconds =
        header(response, "retry-after").or_else(reset).and_then(|it| it.parse::<u32>().ok());
    seconds.map_or(waited, |it| Duration::from_secs(it.into())).max(Duration::from_secs(1))
}

/// Announces a wait, and sleeps through it.
pub fn wait(time: Duration, progress: Option<&Progress>) -> Result<()> {
    progress.map_or(Ok(()), |tell| tell(Event::RateLimited(time)))?;
    sleep(time, progress)
}

/// Sleeps, unless `progress` stops it.
pub fn sleep(time: Duration, progress: Option<&Progress>) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < time {
        std::thread::sleep(TICK);
        progress.map_or(Ok(()), |tell| tell(Event::Waiting))?;
    }
    Ok(())
}
