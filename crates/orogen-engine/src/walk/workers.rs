//! Threads for the calls that block: everything else happens on the thread that called the engine.

use std::cell::Cell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::thread;

use super::Pending;

/// Room for the codecs to recurse through the most deeply nested value that is allowed.
const STACK_BYTES: usize = 64 << 20;

type Job = Box<dyn FnOnce() + Send>;

enum Message<T> {
    Line(String),
    Done(thread::Result<T>),
}

/// Starts a thread whenever none is free. The walk caps how many calls are under way.
pub struct Workers {
    jobs: Sender<Job>,
    queue: Arc<Mutex<Receiver<Job>>>,
    threads: Cell<usize>,
    busy: Rc<Cell<usize>>,
}

impl Workers {
    pub fn new() -> Self {
        let (jobs, queue) = channel();
        Self { jobs, queue: Arc::new(Mutex::new(queue)), threads: Cell::new(0), busy: Rc::default() }
    }

    /// Starts a job at once. Its result borrows nothing, so it can be kept and polled later.
    pub fn run<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> Pending<'static, T> {
        self.run_with_output(|_| job(), |_| {})
    }

    /// Runs a job that reports lines as it goes; `on_line` gets them on the engine's thread.
    pub fn run_with_output<'l, T: Send + 'static>(
        &self,
        job: impl FnOnce(&(dyn Fn(&str) + Sync)) -> T + Send + 'static,
        on_line: impl Fn(&str) + 'l,
    ) -> Pending<'l, T> {
        let (sender, messages) = channel();
        let engine_thread = thread::current();
        self.submit(Box::new(move || {
            let send = |message| {
                // The receiver is gone only while the engine's thread unwinds.
                let _ = sender.send(message);
                engine_thread.unpark();
            };
            send(Message::Done(catch_unwind(AssertUnwindSafe(|| job(&|line| send(Message::Line(line.to_owned())))))));
        }));
        let busy = Rc::clone(&self.busy);
        Box::pin(poll_fn(move |_| {
            for message in messages.try_iter() {
                match message {
                    Message::Line(line) => on_line(&line),
                    Message::Done(result) => {
                        busy.set(busy.get() - 1);
                        return Poll::Ready(result.unwrap_or_else(|panic| resume_unwind(panic)));
                    }
                }
            }
            Poll::Pending
        }))
    }

    fn submit(&self, job: Job) {
        self.busy.set(self.busy.get() + 1);
        if self.busy.get() > self.threads.get() {
            let queue = Arc::clone(&self.queue);
            let next = move || queue.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
            let work = move || std::iter::from_fn(next).for_each(|job: Job| job());
            if thread::Builder::new().name("worker".into()).stack_size(STACK_BYTES).spawn(work).is_ok() {
                self.threads.set(self.threads.get() + 1);
            } else if self.threads.get() == 0 {
                return job();
            }
        }
        // `self.queue` keeps the channel open.
        let _ = self.jobs.send(job);
    }
}
