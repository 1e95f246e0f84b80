//! The loop of a walk: it starts steps, gives their work slots, and polls what is under way.

use std::task::Poll;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use orogen_plan::timings::{StepClock, TimedWalk};

use super::queue::Queue;
use super::slots::Lane;
use super::{Outcome, Pending, Run, Scheduler, Walk, poll};

pub(super) struct Driver<'d, 'r, W: Walk> {
    run: &'d Run<'r>,
    walk: &'d W,
    scheduler: Scheduler,
    /// For each lane, the work that waits for a slot.
    queued: Vec<Queue<(u32, W::Work)>>,
    /// Work that waits for spare work, without a slot.
    held: Vec<(u32, W::Work)>,
    under_way: Vec<Task<'d>>,
    /// For each step under way: how much of its work is left, and whether any has failed.
    open: HashMap<u32, (usize, bool)>,
    failed: Vec<u32>,
    began: Instant,
    /// Only if the walk is timed.
    clock: Option<StepClock>,
    queueing: HashMap<Option<&'d str>, Duration>,
}

struct Task<'d> {
    /// `None` for spare work.
    step: Option<u32>,
    lane: Lane,
    future: Pending<'d, Outcome>,
}

impl<'d, 'r, W: Walk> Driver<'d, 'r, W> {
    pub fn new(run: &'d Run<'r>, walk: &'d W, scheduler: Scheduler) -> Self {
        let clock = run.engine.host.timings.as_ref().map(|_| StepClock::new(scheduler.steps()));
        let queued = (0..run.slots.lanes()).map(|_| Queue::new()).collect();
        let (held, under_way, open, failed, queueing) = Default::default();
        Self { run, walk, scheduler, queued, held, under_way, open, failed, began: Instant::now(), clock, queueing }
    }

    pub fn drive(mut self) {
        loop {
            while self.run.may_continue().is_ok() && self.start_something() {}
            if self.under_way.is_empty() {
                break;
            }
            if !self.poll_all() {
                self.walk.idle();
                if !self.poll_all() {
                    self.pause();
                }
            }
        }
        self.account_for_steps();
        self.report_timings();
    }

    /// False if nothing more can start now.
    fn start_something(&mut self) -> bool {
        let slots = &self.run.slots;
        let open_lanes = (0..self.queued.len()).filter(|&lane| slots.admits_new_work(lane));
        let best = open_lanes.filter_map(|lane| Some((self.queued[lane].best()?, lane))).max();
        if let Some((priority, lane)) = best
            && self.scheduler.best_ready().is_none_or(|ready| ready <= priority)
            && let Some((step, work)) = self.queued[lane].pop()
        {
            if self.walk.must_wait(&work) {
                self.held.push((step, work));
            } else {
                self.begin(Some(step), lane, work);
            }
        } else if let Some(step) = self.scheduler.next_ready() {
            self.start_step(step);
        } else if !self.open.is_empty()
            && self.failed.is_empty()
            && let Some(work) = self.walk.spare_work(&|provider| slots.admits_new_work(slots.lane_of(provider)))
        {
            self.begin(None, self.lane_of(&work), work);
        } else {
            return false;
        }
        true
    }

    fn lane_of(&self, work: &W::Work) -> Lane {
        self.walk.provider(work).map_or(0, |provider| self.run.slots.lane_of(provider))
    }

    fn start_step(&mut self, step: u32) {
        if let Some(clock) = &mut self.clock {
            clock.start(step, self.began.elapsed());
        }
        match self.walk.start(step) {
            Ok(all) if !all.is_empty() => {
                self.open.insert(step, (all.len(), false));
                for work in all {
                    let lane = self.lane_of(&work);
                    self.queued[lane].at(self.scheduler.priority(step)).push_back((step, work));
                }
            }
            outcome => self.step_ended(step, outcome.is_err()),
        }
    }

    fn begin(&mut self, step: Option<u32>, lane: Lane, work: W::Work) {
        self.run.slots.current.set(lane);
        self.run.slots.take();
        self.advance(Task { step, lane, future: Box::pin(self.walk.work(work)) });
    }

    /// Polls a task, and keeps it unless it has ended.
    fn advance(&mut self, mut task: Task<'d>) {
        self.run.slots.current.set(task.lane);
        let Poll::Ready(outcome) = poll(task.future.as_mut()) else { return self.under_way.push(task) };
        self.run.slots.release();
        match task.step {
            Some(step) => self.work_ended(step, outcome),
            None => {
                for (step, work) in std::mem::take(&mut self.held).into_iter().rev() {
                    let lane = self.lane_of(&work);
                    self.queued[lane].at(self.scheduler.priority(step)).push_front((step, work));
                }
            }
        }
    }

    /// True if any has ended.
    fn poll_all(&mut self) -> bool {
        let before = self.under_way.len();
        std::mem::replace(&mut self.under_way, Vec::with_capacity(before))
            .into_iter()
            .for_each(|task| self.advance(task));
        self.under_way.len() < before
    }

    fn pause(&mut self) {
        let (slots, since) = (&self.run.slots, Instant::now());
        self.run.pause();
        if self.clock.is_some() {
            // Spare work fills a lane only because there is more to do than the graph has made ready.
            let has_spare = |lane| self.under_way.iter().any(|task| task.lane == lane && task.step.is_none());
            let is_wanted = |&lane: &Lane| self.queued[lane].best().is_some() || has_spare(lane);
            let full = (0..self.queued.len()).filter(|&lane| !slots.admits_new_work(lane)).filter(is_wanted);
            for limit in full.map(|lane| slots.limit_reached(lane)).collect::<foldhash::HashSet<_>>() {
                *self.queueing.entry(limit).or_default() += since.elapsed();
            }
        }
    }

    fn work_ended(&mut self, step: u32, outcome: Outcome) {
        let Some((left, failed)) = self.open.get_mut(&step) else { return };
        *left -= 1;
        *failed |= outcome.is_err();
        if let (0, failed) = (*left, *failed) {
            self.open.remove(&step);
            self.step_ended(step, failed);
        }
    }

    fn step_ended(&mut self, step: u32, failed: bool) {
        self.walk.end(step, failed);
        if let Some(clock) = &mut self.clock {
            clock.end(step, self.scheduler.dependents(step), self.began.elapsed());
        }
        if failed {
            self.failed.push(step);
        } else {
            self.scheduler.succeeded(step);
        }
    }

    /// A step may be left undone only for a reason that the user is told.
    fn account_for_steps(&self) {
        let run = self.run;
        if run.is_halted() || !self.failed.is_empty() {
            run.already_failed("A step failed");
        }
        if !run.is_halted()
            && let Some(step) =
                self.scheduler.stranded(&self.failed).or(self.open.keys().map(|&step| step as usize).min())
        {
            run.internal_error(&format!("Step {step} was not run, though nothing that it waits for failed"));
        }
    }

    fn report_timings(&self) {
        let (Some((timings, root)), Some(clock)) = (&self.run.engine.host.timings, &self.clock) else { return };
        let named = |(step, time)| Some((self.walk.name_of(step)?, time));
        let walk = TimedWalk {
            root: root.clone(),
            name: W::NAME,
            began: self.began,
            elapsed: self.began.elapsed(),
            queued: self.queueing.iter().map(|(limit, time)| (limit.map(String::from), *time)).collect(),
            critical_path: clock.critical_path().into_iter().filter_map(named).collect(),
        };
        timings.with_records(|records| records.walks.push(walk));
    }
}
