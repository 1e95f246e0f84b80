//! When each step of an apply ran, and what that says about the steps that wait.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashSet;
use orogen_plan::timings::StepClock;
use orogen_plan::{Step, StepId, Steps};

pub(super) struct Timeline<'p> {
    steps: &'p [Step],
    successors: Vec<Vec<StepId>>,
    clock: StepClock,
}

/// The operations that cannot start until some step ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Queue {
    pub length: usize,
    pub next: Option<StepId>,
}

impl<'p> Timeline<'p> {
    pub fn new(steps: &'p Steps) -> Self {
        let count = steps.steps.len();
        let mut successors = vec![Vec::new(); count];
        steps.edges.iter().for_each(|&(from, to)| successors[from as usize].push(to));
        Self { steps: &steps.steps, successors, clock: StepClock::new(count) }
    }

    /// Whether a step is one that people asked for, and not bookkeeping.
    pub fn is_operation(&self, step: StepId) -> bool {
        matches!(self.steps[step as usize], Step::Put(..) | Step::Delete(_) | Step::Forget(_) | Step::Invoke(_))
    }

    pub fn operations(&self) -> usize {
        (0..self.steps.len() as StepId).filter(|&step| self.is_operation(step)).count()
    }

    pub fn start(&mut self, step: StepId, now: Duration) {
        self.clock.start(step, now);
    }

    pub fn end(&mut self, step: StepId, now: Duration) {
        self.clock.end(step, &self.successors[step as usize], now);
    }

    pub fn started(&self, step: StepId) -> Duration {
        self.clock.started(step)
    }

    pub fn queue_behind(&self, step: StepId) -> Queue {
        let mut queue = Queue { length: 0, next: None };
        let (mut seen, mut frontier) = (HashSet::default(), VecDeque::from([step]));
        while let Some(step) = frontier.pop_front() {
            for &next in self.successors[step as usize].iter().filter(|&&next| seen.insert(next)) {
                frontier.push_back(next);
                if self.is_operation(next) {
                    queue = Queue { length: queue.length + 1, next: queue.next.or(Some(next)) };
                }
            }
        }
        queue
    }

    /// The chain of operations that the last one waited for, in order, each with the time that it took.
    pub fn critical_path(&self) -> Vec<(StepId, Duration)> {
        self.clock.critical_path().into_iter().filter(|&(step, _)| self.is_operation(step)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Steps 0 and 1 lead through a join to 3, which leads to 4.
    fn steps() -> Steps {
        let steps = vec![Step::Delete(0), Step::Delete(1), Step::Join, Step::Delete(2), Step::Delete(3)];
        Steps { steps, edges: vec![(0, 2), (1, 2), (2, 3), (3, 4)], ..Steps::default() }
    }

    #[test]
    fn queues_count_operations_and_skip_joins() {
        let steps = steps();
        let timeline = Timeline::new(&steps);
        assert_eq!(timeline.queue_behind(0), Queue { length: 2, next: Some(3) });
        assert_eq!(timeline.queue_behind(4), Queue { length: 0, next: None });
    }

    #[test]
    fn the_critical_path_runs_through_the_slower_input() {
        let steps = steps();
        let mut timeline = Timeline::new(&steps);
        for (step, start, end) in [(1, 0, 2), (0, 0, 7), (2, 7, 7), (3, 7, 8), (4, 8, 11)] {
            timeline.start(step, Duration::from_secs(start));
            timeline.end(step, Duration::from_secs(end));
        }
        let path = timeline.critical_path().into_iter().map(|(step, time)| (step, time.as_secs()));
        assert_eq!(path.collect::<Vec<_>>(), [(0, 7), (3, 1), (4, 3)]);
    }
}
