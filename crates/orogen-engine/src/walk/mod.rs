//! Runs a graph of steps. Validate, plan and apply are all walks.
//!
//! A step's work is an `async fn`, so that "evaluate, call the provider, record" reads from top to bottom. All of it
//! is polled on one thread, which alone touches values and the state; it waits only for [`Workers`] and for syncs.

mod driver;
mod queue;
mod run;
mod scheduler;
mod slots;
mod workers;

use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use orogen_addr::{ProviderSource, ResourceInstance};
use orogen_plan::Event;
use orogen_plan::timings::TimedCall;

pub use run::{Failed, Outcome, Run};
pub use scheduler::Scheduler;
pub use slots::Slots;
pub use workers::Workers;

const LONGEST_WAIT: Duration = Duration::from_millis(50);

pub trait Walk {
    /// For `-timings`.
    const NAME: &'static str;

    /// A part of a step that may wait, such as the planning of one instance.
    type Work;

    /// Does what a step can do at once, and returns the rest.
    fn start(&self, step: u32) -> Outcome<Vec<Self::Work>>;

    async fn work(&self, work: Self::Work) -> Outcome;

    fn end(&self, _step: u32, _failed: bool) {}

    /// Everything under way is waiting.
    fn idle(&self) {}

    /// The provider whose limit the work counts against.
    fn provider<'w>(&'w self, _work: &'w Self::Work) -> Option<&'w ProviderSource> {
        None
    }

    /// Work that belongs to no step, for a slot that would stay empty. Nothing comes of its outcome.
    fn spare_work(&self, _has_room: &dyn Fn(&ProviderSource) -> bool) -> Option<Self::Work> {
        None
    }

    /// Whether the work needs the result of spare work that is under way.
    fn must_wait(&self, _work: &Self::Work) -> bool {
        false
    }

    /// `None` for a step that is only bookkeeping.
    fn name_of(&self, _step: u32) -> Option<String> {
        None
    }
}

impl Run<'_> {
    /// Runs every step that its inputs allow, with no more work under way than there are slots.
    /// Afterwards each step has succeeded, or an error has been reported.
    pub fn drive<W: Walk>(&self, walk: &W, scheduler: Scheduler) {
        driver::Driver::new(self, walk, scheduler).drive();
    }

    /// Notes how long `work` takes, if the command is timed. `server` is the name of a provider or provisioner.
    pub async fn timed<T>(
        &self,
        server: &str,
        activity: &'static str,
        subject: Option<&ResourceInstance>,
        work: impl Future<Output = T>,
    ) -> T {
        let Some((timings, root)) = &self.engine.host.timings else { return work.await };
        let (began, result) = (Instant::now(), work.await);
        let (root, server, subject) = (root.clone(), server.to_owned(), subject.cloned());
        let call = TimedCall { root, server, activity, subject, began, elapsed: began.elapsed() };
        timings.with_records(|records| records.calls.push(call));
        result
    }

    /// Does one piece of work outside a walk.
    pub fn wait_for<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            if let Poll::Ready(result) = poll(work.as_mut()) {
                return result;
            }
            // Passes an interrupt on to the providers.
            let _ = self.may_continue();
            self.pause();
        }
    }

    fn pause(&self) {
        self.emit(Event::Idle);
        std::thread::park_timeout(LONGEST_WAIT);
    }
}

/// Work that is under way.
pub type Pending<'w, T> = Pin<Box<dyn Future<Output = T> + 'w>>;

/// So few tasks wait at once that all are polled after any wake-up, and none needs a waker.
pub fn poll<F: Future + ?Sized>(task: Pin<&mut F>) -> Poll<F::Output> {
    task.poll(&mut Context::from_waker(Waker::noop()))
}
