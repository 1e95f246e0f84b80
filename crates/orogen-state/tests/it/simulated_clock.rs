//! Time that passes only when told to, and a background thread that is no thread.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use orogen_state::Runtime;

#[derive(Clone)]
pub struct Clock {
    origin: Instant,
    elapsed: Arc<Mutex<Duration>>,
}

impl Default for Clock {
    fn default() -> Self {
        Self { origin: Instant::now(), elapsed: Arc::default() }
    }
}

impl Clock {
    pub fn elapsed(&self) -> Duration {
        *self.elapsed.lock().unwrap()
    }

    pub fn advance(&self, time: Duration) {
        *self.elapsed.lock().unwrap() += time;
    }
}

type Job = Box<dyn FnOnce() + Send>;

/// One process's runtime. A job runs all at once, when its delay is over.
pub struct SimulatedRuntime {
    pub clock: Clock,
    delay: Box<dyn Fn() -> Duration + Send + Sync>,
    job: Mutex<Option<(Duration, Job)>>,
}

impl SimulatedRuntime {
    pub fn new(clock: &Clock, delay: impl Fn() -> Duration + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { clock: clock.clone(), delay: Box::new(delay), job: Mutex::default() })
    }

    pub fn immediate(clock: &Clock) -> Arc<Self> {
        Self::new(clock, Duration::default)
    }

    pub fn run_what_is_due(&self) {
        let due = self.job.lock().unwrap().take_if(|(due, _)| *due <= self.clock.elapsed());
        if let Some((_, job)) = due {
            job();
        }
    }
}

impl Runtime for SimulatedRuntime {
    fn now(&self) -> Instant {
        self.clock.origin + self.clock.elapsed()
    }

    fn wall_clock(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH + self.clock.elapsed()
    }

    fn spawn(&self, job: Job) -> io::Result<()> {
        *self.job.lock().unwrap() = Some((self.clock.elapsed() + (self.delay)(), job));
        self.run_what_is_due();
        Ok(())
    }

    /// Long pauses keep a long outage short to simulate.
    fn pause(&self, _: Duration) {
        self.clock.advance(Duration::from_millis(700));
        self.run_what_is_due();
    }
}
