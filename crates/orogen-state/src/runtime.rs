//! Time and threads, so that a simulation can be in charge of both.

use std::io;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;

pub trait Runtime: Send + Sync {
    fn now(&self) -> Instant;

    /// The time of day, for names and messages.
    fn wall_clock(&self) -> Timestamp;

    /// Runs `job` beside the calling thread, and unparks that thread afterwards.
    fn spawn(&self, job: Box<dyn FnOnce() + Send>) -> io::Result<()>;

    /// Waits until a job ends, but no longer than this.
    fn pause(&self, longest: Duration);
}

/// The operating system's clocks and threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct OsRuntime;

impl Runtime for OsRuntime {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn wall_clock(&self) -> Timestamp {
        Timestamp::now()
    }

    fn spawn(&self, job: Box<dyn FnOnce() + Send>) -> io::Result<()> {
        let caller = thread::current();
        let work = move || {
            job();
            caller.unpark();
        };
        thread::Builder::new().name("state store".into()).spawn(work).map(drop)
    }

    fn pause(&self, longest: Duration) {
        thread::park_timeout(longest);
    }
}
