//! Runs a graph of steps. Validate, plan and apply are all walks.
//!
//! A step's work is an `async fn`, so that "evaluate, call the provider, record" reads from top to bottom. All of it
//! is polled on one thread, which alone touches values and the state; it waits only for [`Workers`] and for syncs.

mod run;
mod scheduler;
mod slots;
mod workers;

use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use orogen_plan::Event;

pub use run::{Failed, Outcome, Run};
pub use scheduler::Scheduler;
pub use slots::Slots;
pub use workers::Workers;

const LONGEST_WAIT: Duration = Duration::from_millis(50);

pub trait Walk {
    /// A part of a step that may wait, such as the planning of one instance.
    type Work;

    /// Does what a step can do at once, and returns the rest.
    fn start(&self, step: u32) -> Outcome<Vec<Self::Work>>;

    async fn work(&self, work: Self::Work) -> Outcome;

    fn end(&self, _step: u32, _failed: bool) {}

    /// Everything under way is waiting.
    fn idle(&self) {}
}

impl Run<'_> {
    /// Runs every step that its inputs allow, with at most `parallelism` pieces of work in a slot at once.
    /// Afterwards each step has succeeded, or an error has been reported.
    pub fn drive<W: Walk>(&self, walk: &W, scheduler: Scheduler) {
        let mut progress = Progress { scheduler, open: foldhash::HashMap::default(), failed: Vec::new() };
        let mut queued = VecDeque::new();
        let mut waiting: Vec<(u32, Pending<'_, Outcome>)> = Vec::new();
        loop {
            while self.may_continue().is_ok() {
                if self.slots.admits_new_work()
                    && let Some((step, work)) = queued.pop_front()
                {
                    let mut task: Pending<'_, Outcome> = Box::pin(walk.work(work));
                    self.slots.take();
                    match self.poll_in_slot(&mut task) {
                        Poll::Ready(outcome) => progress.work_ended(walk, step, outcome),
                        Poll::Pending => waiting.push((step, task)),
                    }
                } else if let Some(step) = progress.scheduler.next_ready() {
                    match walk.start(step) {
                        Ok(work) if !work.is_empty() => {
                            progress.open.insert(step, (work.len(), false));
                            queued.extend(work.into_iter().map(|work| (step, work)));
                        }
                        outcome => progress.step_ended(walk, step, outcome.is_err()),
                    }
                } else {
                    break;
                }
            }
            if waiting.is_empty() {
                return self.account_for(&progress);
            }
            let mut poll_all = || {
                let before = waiting.len();
                waiting.retain_mut(|(step, task)| {
                    self.poll_in_slot(task).map(|end| progress.work_ended(walk, *step, end)).is_pending()
                });
                waiting.len() < before
            };
            if !poll_all() {
                walk.idle();
                if !poll_all() {
                    self.pause();
                }
            }
        }
    }

    fn poll_in_slot(&self, task: &mut Pending<'_, Outcome>) -> Poll<Outcome> {
        let progress = poll(task.as_mut());
        if progress.is_ready() {
            self.slots.release();
        }
        progress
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

    /// A step may be left undone only for a reason that the user is told.
    fn account_for(&self, progress: &Progress) {
        if self.is_halted() || !progress.failed.is_empty() {
            self.already_failed("A step failed");
        }
        if !self.is_halted()
            && let Some(step) = progress.scheduler.stranded(&progress.failed)
        {
            self.internal_error(&format!("Step {step} was not run, though nothing that it waits for failed"));
        }
    }
}

/// Work that is under way.
pub type Pending<'w, T> = Pin<Box<dyn Future<Output = T> + 'w>>;

/// So few tasks wait at once that all are polled after any wake-up, and none needs a waker.
pub fn poll<F: Future + ?Sized>(task: Pin<&mut F>) -> Poll<F::Output> {
    task.poll(&mut Context::from_waker(Waker::noop()))
}

struct Progress {
    scheduler: Scheduler,
    /// For each step under way: how much of its work is left, and whether any has failed.
    open: foldhash::HashMap<u32, (usize, bool)>,
    failed: Vec<u32>,
}

impl Progress {
    fn work_ended(&mut self, walk: &impl Walk, step: u32, outcome: Outcome) {
        let Some((left, failed)) = self.open.get_mut(&step) else { return };
        *left -= 1;
        *failed |= outcome.is_err();
        if let (0, failed) = (*left, *failed) {
            self.open.remove(&step);
            self.step_ended(walk, step, failed);
        }
    }

    fn step_ended(&mut self, walk: &impl Walk, step: u32, failed: bool) {
        walk.end(step, failed);
        if failed {
            self.failed.push(step);
        } else {
            self.scheduler.succeeded(step);
        }
    }
}
