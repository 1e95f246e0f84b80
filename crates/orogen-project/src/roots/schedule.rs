//! Runs roots side by side, each after those that it waits for, within a cap on plugin processes.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use orogen_host::Cancel;

use crate::stack::with_deep_stack;

/// The most roots that run at once.
const THREADS: usize = 32;

#[derive(Clone, Default)]
pub struct Task {
    /// Positions among the tasks.
    pub after: Vec<usize>,
    pub providers: usize,
}

/// How one attempt at a task ended.
pub enum Attempt {
    Done,
    Failed,
    /// It is to be tried again once these are done too.
    After(Vec<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Done,
    Failed,
    /// It waited, however indirectly, for this one, which failed.
    Skipped(usize),
    /// The run was interrupted, or what it waits for is in a cycle.
    NotStarted,
}

/// Of the tasks that are ready, the earliest goes first.
pub fn run(
    tasks: &[Task],
    max_providers: usize,
    cancel: &Cancel,
    attempt: impl Fn(usize) -> Attempt + Sync,
) -> Vec<End> {
    let (queue, changed) = (Mutex::new(Queue::new(tasks, max_providers)), Condvar::new());
    let work = || {
        let mut guard = locked(&queue);
        while !cancel.is_raised() {
            if let Some(task) = guard.start_next() {
                drop(guard);
                // The panic hook has reported the cause.
                let outcome = catch_unwind(AssertUnwindSafe(|| attempt(task))).unwrap_or(Attempt::Failed);
                guard = locked(&queue);
                guard.finish(task, outcome);
                changed.notify_all();
            } else if guard.running == 0 {
                break;
            } else {
                guard = changed.wait(guard).unwrap_or_else(PoisonError::into_inner);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..tasks.len().min(THREADS) {
            // Without a thread, the others do its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, || with_deep_stack(work));
        }
        with_deep_stack(work);
    });
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).ends
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Queue<'t> {
    tasks: &'t [Task],
    dependents: Vec<Vec<usize>>,
    /// How many tasks each still waits for.
    awaited: Vec<usize>,
    ready: BTreeSet<usize>,
    /// Those that need no plugin, and so never wait for room.
    ready_without_plugins: BTreeSet<usize>,
    ends: Vec<End>,
    running: usize,
    live_providers: usize,
    max_providers: usize,
}

impl<'t> Queue<'t> {
    fn new(tasks: &'t [Task], max_providers: usize) -> Self {
        let mut queue = Queue {
            tasks,
            dependents: vec![Vec::new(); tasks.len()],
            awaited: vec![0; tasks.len()],
            ready: BTreeSet::new(),
            ready_without_plugins: BTreeSet::new(),
            ends: vec![End::NotStarted; tasks.len()],
            running: 0,
            live_providers: 0,
            max_providers,
        };
        tasks.iter().enumerate().for_each(|(position, task)| queue.wait(position, &task.after));
        queue
    }

    fn start_next(&mut self) -> Option<usize> {
        let fits = |&task: &usize| {
            self.live_providers == 0 || self.live_providers + self.tasks[task].providers <= self.max_providers
        };
        let task = match self.ready.first() {
            Some(first) if fits(first) => self.ready.pop_first(),
            _ => self.ready_without_plugins.pop_first(),
        }?;
        self.running += 1;
        self.live_providers += self.tasks[task].providers;
        Some(task)
    }

    fn finish(&mut self, task: usize, attempt: Attempt) {
        self.running -= 1;
        self.live_providers -= self.tasks[task].providers;
        match attempt {
            Attempt::After(others) => self.wait(task, &others),
            Attempt::Failed => {
                self.ends[task] = End::Failed;
                self.skip(self.dependents[task].clone(), task);
            }
            Attempt::Done => {
                self.ends[task] = End::Done;
                for dependent in std::mem::take(&mut self.dependents[task]) {
                    self.awaited[dependent] -= 1;
                    self.offer(dependent);
                }
            }
        }
    }

    fn wait(&mut self, task: usize, others: &[usize]) {
        for &other in others {
            match self.ends[other] {
                End::Done => {}
                End::Failed => self.skip(vec![task], other),
                End::Skipped(failed) => self.skip(vec![task], failed),
                End::NotStarted => {
                    self.dependents[other].push(task);
                    self.awaited[task] += 1;
                }
            }
        }
        self.offer(task);
    }

    fn offer(&mut self, task: usize) {
        if self.awaited[task] == 0 && self.ends[task] == End::NotStarted {
            let ready = if self.tasks[task].providers == 0 { &mut self.ready_without_plugins } else { &mut self.ready };
            ready.insert(task);
        }
    }

    fn skip(&mut self, mut tasks: Vec<usize>, failed: usize) {
        while let Some(task) = tasks.pop() {
            if self.ends[task] == End::NotStarted {
                self.ends[task] = End::Skipped(failed);
                tasks.extend(&self.dependents[task]);
            }
        }
    }
}
