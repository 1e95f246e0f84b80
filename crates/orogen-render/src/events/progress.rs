//! The live display of an apply on a terminal: the log's lines, with a bar and the running operations below them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use orogen_addr::{DeposedKey, ResourceInstance};
use orogen_plan::{Action, Event, Observer, Operation, Plan, Step, StepId};

use super::log::write_line;
use super::timeline::{Queue, Timeline};
use super::wording::{Words, object, seconds};
use crate::style::{BOLD, DIM, Style, put};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
const MAX_RUNNING_SHOWN: usize = 8;
/// An apply this long ends with its critical path.
const LONG_APPLY: Duration = Duration::from_secs(5);
/// Quicker operations have no line of their own in the critical path, and nobody wonders what waits for them.
const NOTICEABLE: Duration = Duration::from_secs(1);

/// An object, and whether it is to be deleted.
type Target = (ResourceInstance, Option<DeposedKey>, bool);

/// Draws on standard output.
pub struct Progress<'p> {
    plan: &'p Plan,
    style: Style,
    bar: ProgressBar,
    timeline: Timeline<'p>,
    /// Steps that nothing but `-parallelism` holds back.
    ready: HashMap<Target, StepId>,
    /// By start time, with what waits for each once that has been worked out.
    running: BTreeMap<(Duration, StepId), Option<Queue>>,
    done: u64,
    failed: usize,
    pending: String,
    began: Instant,
    drawn: Duration,
}

impl<'p> Progress<'p> {
    pub fn new(plan: &'p Plan, style: Style) -> Self {
        let timeline = Timeline::new(&plan.steps);
        let bar = ProgressBar::with_draw_target(Some(timeline.operations() as u64), ProgressDrawTarget::stdout());
        if let Ok(look) = ProgressStyle::with_template("\n{bar:30} {pos}/{len} done{msg}") {
            bar.set_style(look.progress_chars("█░"));
        }
        Self {
            plan,
            style,
            bar,
            timeline,
            ready: HashMap::default(),
            running: BTreeMap::new(),
            done: 0,
            failed: 0,
            pending: String::new(),
            began: Instant::now(),
            drawn: Duration::ZERO,
        }
    }

    /// Takes the display down, and after a long apply says where the time went.
    pub fn finish(&mut self) {
        if !self.bar.is_finished() {
            self.bar.finish_and_clear();
            self.critical_path();
        }
        self.print_pending();
    }

    fn print_pending(&mut self) {
        let mut out = io::stdout();
        // A terminal that has gone away does not stop an apply.
        let _ = out.write_all(self.pending.as_bytes()).and_then(|()| out.flush());
        self.pending.clear();
    }

    fn redraw(&mut self, now: Duration) {
        self.drawn = now;
        if !self.pending.is_empty() {
            self.bar.clone().suspend(|| self.print_pending());
        }
        let status = self.status(now);
        self.bar.update(|state| state.set_pos(self.done));
        self.bar.set_message(status);
    }

    fn status(&mut self, now: Duration) -> String {
        for (&(started, step), queue) in self.running.iter_mut().take(MAX_RUNNING_SHOWN) {
            if queue.is_none() && now - started >= NOTICEABLE {
                *queue = Some(self.timeline.queue_behind(step));
            }
        }
        let mut text = format!(" after {}", seconds(now));
        if self.failed > 0 {
            put!(text, ", {} failed", self.failed);
        }
        for (&(started, step), queue) in self.running.iter().take(MAX_RUNNING_SHOWN) {
            put!(text, "\n{}", self.timed_line(step, now - started));
            if let Some(Queue { length, next: Some(next) }) = *queue {
                let others = if length > 1 { format!(" and {} more", length - 1) } else { String::new() };
                let note = format_args!("waiting for it: {}{others}", self.describe(next));
                put!(text, "\n{:10}{}", "", self.style.paint(DIM, note));
            }
        }
        if self.running.len() > MAX_RUNNING_SHOWN {
            put!(text, "\n{:8}and {} more running", "", self.running.len() - MAX_RUNNING_SHOWN);
        }
        if !self.ready.is_empty() {
            put!(text, "\n{:8}{} ready, waiting for a turn", "", self.ready.len());
        }
        text
    }

    /// What the events of a step that calls a provider are about.
    fn target(&self, step: StepId) -> Option<Target> {
        let (change, deletes) = match self.plan.steps.steps[step as usize] {
            Step::Put(change, _) => (change, false),
            Step::Delete(change) => (change, true),
            _ => return None,
        };
        let change = &self.plan.changes[change as usize];
        Some((change.addr.clone(), change.deposed, deletes))
    }

    fn start(&mut self, step: StepId, now: Duration) {
        self.timeline.start(step, now);
        self.running.insert((now, step), None);
    }

    fn critical_path(&mut self) {
        let total = self.began.elapsed();
        let (slow, quick): (Vec<_>, Vec<_>) =
            self.timeline.critical_path().into_iter().partition(|(_, time)| *time >= NOTICEABLE);
        if total < LONG_APPLY || slow.is_empty() {
            return;
        }
        let path: Duration = slow.iter().chain(&quick).map(|(_, time)| *time).sum();
        let title = format_args!("Critical path, {} of {}:", seconds(path), seconds(total));
        put!(self.pending, "\n{}\n", self.style.paint(BOLD, title));
        for (step, time) in slow {
            let line = self.timed_line(step, time);
            put!(self.pending, "{line}\n");
        }
        if !quick.is_empty() {
            put!(self.pending, "{:8}and {} more under a second\n", "", quick.len());
        }
    }

    fn timed_line(&self, step: StepId, time: Duration) -> String {
        format!("{:>6}  {}", seconds(time).to_string(), self.describe(step))
    }

    fn describe(&self, step: StepId) -> String {
        let ongoing = |operation| Words::of(operation).ongoing;
        let (verb, change) = match self.plan.steps.steps[step as usize] {
            Step::Invoke(index) => return format!("invoking {}", self.plan.invocations[index as usize].addr),
            Step::Delete(change) => (ongoing(Operation::Delete), change),
            Step::Forget(change) => ("forgetting", change),
            Step::Put(change, _) => match self.plan.changes[change as usize].action {
                Action::Read => (ongoing(Operation::Read), change),
                Action::Update => (ongoing(Operation::Update), change),
                _ => (ongoing(Operation::Create), change),
            },
            _ => return String::new(),
        };
        let change = &self.plan.changes[change as usize];
        format!("{verb} {}", object(&change.addr, change.deposed))
    }
}

impl Observer for Progress<'_> {
    fn event(&mut self, event: Event<'_>) {
        let now = self.began.elapsed();
        write_line(&mut self.pending, event, &self.style);
        match event {
            Event::StepStart(step) if self.timeline.is_operation(step) => match self.target(step) {
                Some(target) => {
                    self.timeline.start(step, now);
                    self.ready.insert(target, step);
                }
                None => self.start(step, now),
            },
            Event::ApplyStart { addr, deposed, operation, .. } => {
                // An object that this apply deposed has a key that the plan could not know.
                let mut take = |deposed| self.ready.remove(&(addr.clone(), deposed, operation == Operation::Delete));
                if let Some(step) = take(deposed).or_else(|| take(None)) {
                    self.start(step, now);
                }
            }
            Event::StepEnd { step, failed } => {
                self.timeline.end(step, now);
                self.running.remove(&(self.timeline.started(step), step));
                self.target(step).and_then(|target| self.ready.remove(&target));
                if self.timeline.is_operation(step) {
                    self.done += u64::from(!failed);
                    self.failed += usize::from(failed);
                }
            }
            _ => {}
        }
        if now - self.drawn >= REDRAW_INTERVAL || matches!(event, Event::Stopping) {
            self.redraw(now);
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.finish();
    }
}
