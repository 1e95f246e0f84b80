//! Where a command's time went.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use orogen_addr::ResourceInstance;

use crate::StepId;

/// Collects from every walk of a command, on any thread.
pub struct Timings {
    pub began: Instant,
    records: Mutex<Records>,
}

#[derive(Default)]
pub struct Records {
    pub calls: Vec<TimedCall>,
    pub walks: Vec<TimedWalk>,
}

/// A wait for a provider or a provisioner.
pub struct TimedCall {
    /// Empty unless the command runs on many.
    pub root: String,
    /// The provider's name, or the provisioner's.
    pub server: String,
    /// Such as `read`.
    pub activity: &'static str,
    pub subject: Option<ResourceInstance>,
    pub began: Instant,
    pub elapsed: Duration,
}

pub struct TimedWalk {
    pub root: String,
    /// Such as `plan`.
    pub name: &'static str,
    pub began: Instant,
    pub elapsed: Duration,
    /// How long ready work waited for a slot: under the limit of the named provider, or else under `-parallelism`.
    pub queued: Vec<(Option<String>, Duration)>,
    pub critical_path: Vec<(String, Duration)>,
}

impl Default for Timings {
    fn default() -> Self {
        Self { began: Instant::now(), records: Mutex::default() }
    }
}

impl Timings {
    pub fn with_records<T>(&self, visit: impl FnOnce(&mut Records) -> T) -> T {
        visit(&mut self.records.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// When each step of a walk ran, counted from any one moment.
pub struct StepClock {
    /// For each step, the last to end of those that it waits for.
    released_by: Vec<Option<StepId>>,
    started: Vec<Duration>,
    ended: Vec<Duration>,
    last: Option<StepId>,
}

impl StepClock {
    pub fn new(steps: usize) -> Self {
        let times = vec![Duration::ZERO; steps];
        Self { released_by: vec![None; steps], started: times.clone(), ended: times, last: None }
    }

    pub fn start(&mut self, step: StepId, now: Duration) {
        self.started[step as usize] = now;
    }

    pub fn started(&self, step: StepId) -> Duration {
        self.started[step as usize]
    }

    pub fn end(&mut self, step: StepId, dependents: &[StepId], now: Duration) {
        (self.ended[step as usize], self.last) = (now, Some(step));
        dependents.iter().for_each(|&next| self.released_by[next as usize] = Some(step));
    }

    /// The chain of steps that the last one waited for, in order, each with the time that it took.
    pub fn critical_path(&self) -> Vec<(StepId, Duration)> {
        let chain = std::iter::successors(self.last, |&step| self.released_by[step as usize]);
        let timed = |step: StepId| (step, self.ended[step as usize].saturating_sub(self.started(step)));
        let mut path: Vec<_> = chain.map(timed).collect();
        path.reverse();
        path
    }
}
