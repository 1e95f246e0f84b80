//! Runs a graph of steps. Validate, plan and apply are all walks.
//!
//! A step's work is an `async fn`, so that "evaluate, call the provider, record" reads from top to bottom. All of it
//! is polled on one thread, which alone touches values and the state; it waits only for [`Workers`] and for syncs.

mod scheduler;
mod workers;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use orogen_plan::{Event, Observer};
use orogen_syntax::{Diagnostic, Diagnostics};

pub use scheduler::Scheduler;
pub use workers::Workers;

use crate::engine::Parts;

const LONGEST_WAIT: Duration = Duration::from_millis(50);

/// Something went wrong, and its diagnostic has been reported.
#[derive(Debug, Clone, Copy)]
pub struct Failed;

pub type Outcome<T = ()> = Result<T, Failed>;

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

/// What all the steps of one walk share.
pub struct Run<'r> {
    pub engine: Parts<'r>,
    pub workers: Workers,
    observer: RefCell<&'r mut dyn Observer>,
    diagnostics: RefCell<Diagnostics>,
    halted: Cell<bool>,
    interrupted: Cell<bool>,
}

impl<'r> Run<'r> {
    pub fn new(engine: Parts<'r>, observer: &'r mut dyn Observer) -> Self {
        Self {
            engine,
            workers: Workers::new(),
            observer: RefCell::new(observer),
            diagnostics: RefCell::default(),
            halted: Cell::new(false),
            interrupted: Cell::new(false),
        }
    }

    pub fn emit(&self, event: Event<'_>) {
        self.observer.borrow_mut().event(event);
    }

    /// Reports diagnostics, and fails if any is an error.
    pub fn report(&self, diagnostics: impl Into<Diagnostics>) -> Outcome {
        let diagnostics = diagnostics.into();
        let failed = diagnostics.has_errors();
        self.diagnostics.borrow_mut().extend(diagnostics);
        if failed { Err(Failed) } else { Ok(()) }
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.diagnostics.borrow_mut().push(warning);
    }

    pub fn fail(&self, errors: impl Into<Diagnostics>) -> Failed {
        self.diagnostics.borrow_mut().extend(errors.into());
        Failed
    }

    pub fn check<T>(&self, result: Result<T, impl Into<Diagnostics>>) -> Outcome<T> {
        result.map_err(|errors| self.fail(errors))
    }

    /// Does something whose failure does not matter, and drops what it reports.
    pub fn quietly(&self, attempt: impl FnOnce() -> Outcome) {
        let reported = self.diagnostics.borrow().len();
        let _ = attempt();
        self.diagnostics.borrow_mut().truncate(reported);
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.borrow().has_errors()
    }

    pub fn take_diagnostics(&self) -> Diagnostics {
        self.diagnostics.take().finish()
    }

    /// Lets what is under way finish, and starts nothing more.
    pub fn halt(&self) {
        self.halted.set(true);
    }

    /// Fails once the walk is halted or interrupted. Work asks before it does anything with an outside effect.
    pub fn may_continue(&self) -> Outcome {
        if self.engine.host.cancel.is_raised() && !self.interrupted.replace(true) {
            self.halt();
            self.emit(Event::Stopping);
            self.fail(Diagnostic::error(
                "Interrupted",
                "The work under way was allowed to end, and no more was started.",
            ));
            self.engine.providers.stop();
            self.engine.host.provisioners.values().for_each(|provisioner| provisioner.stop());
        }
        if self.halted.get() { Err(Failed) } else { Ok(()) }
    }

    /// Runs every step that its inputs allow, with at most `parallelism` pieces of work waiting at once.
    pub fn drive<W: Walk>(&self, walk: &W, scheduler: Scheduler) {
        let mut progress = Progress { scheduler, open: foldhash::HashMap::default() };
        let mut queued = VecDeque::new();
        let mut waiting: Vec<(u32, Task<'_>)> = Vec::new();
        loop {
            while self.may_continue().is_ok() {
                if waiting.len() < self.engine.host.parallelism.max(1)
                    && let Some((step, work)) = queued.pop_front()
                {
                    let mut task: Task<'_> = Box::pin(walk.work(work));
                    match poll(&mut task) {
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
                return;
            }
            let mut poll_all = || {
                let before = waiting.len();
                waiting.retain_mut(|(step, task)| {
                    poll(task).map(|end| progress.work_ended(walk, *step, end)).is_pending()
                });
                waiting.len() < before
            };
            if !poll_all() {
                walk.idle();
                if !poll_all() {
                    self.emit(Event::Idle);
                    std::thread::park_timeout(LONGEST_WAIT);
                }
            }
        }
    }
}

type Task<'w> = Pin<Box<dyn Future<Output = Outcome> + 'w>>;

/// So few tasks wait at once that all are polled after any wake-up, and none needs a waker.
fn poll(task: &mut Task<'_>) -> Poll<Outcome> {
    task.as_mut().poll(&mut Context::from_waker(Waker::noop()))
}

struct Progress {
    scheduler: Scheduler,
    /// For each step under way: how much of its work is left, and whether any has failed.
    open: foldhash::HashMap<u32, (usize, bool)>,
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
        if !failed {
            self.scheduler.succeeded(step);
        }
    }
}
