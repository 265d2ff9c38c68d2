//! Repeated measurement in thread CPU time.

use std::hint::black_box;

use ir_core::Result;
use rustix::time::{ClockId, Timespec, clock_gettime};

/// The CPU time that this thread has used, in nanoseconds.
pub fn thread_nanos() -> i64 {
    let time: Timespec = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

/// The result of a workload.
pub struct Measured {
    /// The time of each run, shortest first.
    pub nanos: Vec<i64>,
    /// A number that shows that the work was done.
    pub check: i64,
    /// The memory that it took, for a workload that measures that.
    pub bytes: Option<i64>,
}

/// Times `work` for `PEER_SECONDS`, and at least five times. `setup`, `check` and every destructor
/// run outside the timer.
pub fn measure<I, O>(
    mut setup: impl FnMut() -> Result<I>,
    mut work: impl FnMut(&mut I) -> Result<O>,
    mut check: impl FnMut(&O) -> Result<i64>,
) -> Result<Measured> {
    let seconds: Option<f64> =
        std::env::var("PEER_SECONDS").ok().and_then(|text| text.parse().ok());
    // Reading this clock is a system call, which counts beside a small input. Its cost is taken
    // beside each run too: one from a slow moment could be more than a quick run's whole time.
    let reading = || -thread_nanos() + thread_nanos();
    let mut clock_cost = (0..200).map(|_| reading()).min().unwrap_or(0);
    let deadline: i64 = thread_nanos() + (seconds.unwrap_or(0.5) * 1e9) as i64;
    let mut measured: Measured = Measured { nanos: Vec::new(), check: 0, bytes: None };
    while measured.nanos.len() < 5 || thread_nanos() < deadline {
        let mut input: I = setup()?;
        let start: i64 = thread_nanos();
        let output: O = black_box(work(black_box(&mut input))?);
        measured.nanos.push(thread_nanos() - start);
        clock_cost = clock_cost.min(reading());
        if measured.nanos.len() == 1 {
            measured.check = check(&output)?;
        }
    }
    measured.nanos.iter_mut().for_each(|nanos| *nanos = (*nanos - clock_cost).max(0));
    measured.nanos.sort_unstable();
    Ok(measured)
}

/// Times work that needs no setup, and gives its check value along with what it made.
pub fn measure_counting<O>(mut work: impl FnMut() -> Result<(O, i64)>) -> Result<Measured> {
    measure(|| Ok(()), |()| work(), |(_, count)| Ok(*count))
}
