//! When to try again.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};

use crate::Cancel;

/// How often a pause looks whether it was cancelled.
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);

/// How often something is repeated, and how long to wait in between. Only what is safe to repeat may have `times`.
///
/// Each pause is about twice the last. Jitter keeps many clients from retrying in step.
#[derive(Clone, Debug)]
pub struct Retry {
    /// The attempts after the first.
    pub times: u32,
    pub first_pause: Duration,
    /// Also bounds a pause that a server asks for.
    pub longest_pause: Duration,
    /// Ends a pause, after which the last outcome stands. The first attempt is always made.
    pub cancel: Cancel,
}

/// The outcome of one attempt.
pub enum Attempt<T> {
    Final(T),
    /// Another attempt may do better. The server may have asked for a pause.
    Transient {
        outcome: T,
        retry_after: Option<Duration>,
    },
}

impl<T> Attempt<T> {
    pub fn transient(outcome: T) -> Attempt<T> {
        Attempt::Transient { outcome, retry_after: None }
    }
}

impl Default for Retry {
    fn default() -> Retry {
        Retry {
            times: 5,
            first_pause: Duration::from_millis(100),
            longest_pause: Duration::from_secs(10),
            cancel: Cancel::default(),
        }
    }
}

impl Retry {
    pub fn times(times: u32) -> Retry {
        Retry { times, ..Retry::default() }
    }

    /// The outcome of the first attempt that is final, or else of the last one.
    pub fn run<T>(&self, mut attempt: impl FnMut() -> Attempt<T>) -> T {
        let mut pauses = ExponentialBuilder::new()
            .with_min_delay(self.first_pause)
            .with_max_delay(self.longest_pause)
            .with_max_times(self.times as usize)
            .with_jitter()
            .build();
        loop {
            let (outcome, retry_after) = match attempt() {
                Attempt::Final(outcome) => return outcome,
                Attempt::Transient { outcome, retry_after } => (outcome, retry_after),
            };
            let Some(pause) = pauses.next() else { return outcome };
            self.wait(pause.max(retry_after.unwrap_or_default()).min(self.longest_pause));
            if self.cancel.is_raised() {
                return outcome;
            }
        }
    }

    fn wait(&self, pause: Duration) {
        let start = Instant::now();
        while start.elapsed() < pause && !self.cancel.is_raised() {
            std::thread::sleep(pause.saturating_sub(start.elapsed()).min(CANCEL_INTERVAL));
        }
    }
}
