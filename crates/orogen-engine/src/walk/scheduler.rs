//! Decides which step may start. It has no threads and knows nothing of what a step does.

use super::queue::{Priority, Queue};
use crate::graph::Adjacency;

pub struct Scheduler {
    dependents: Adjacency,
    unfinished_inputs: Vec<u32>,
    /// Empty if all steps are alike.
    priorities: Vec<Priority>,
    ready: Queue<u32>,
}

impl Scheduler {
    /// `(a, b)`: step `a` ends before step `b` begins.
    pub fn new(steps: usize, edges: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut unfinished_inputs = vec![0; steps];
        for (_, after) in edges.clone() {
            unfinished_inputs[after as usize] += 1;
        }
        let mut ready = Queue::new();
        ready.at(0).extend((0..steps as u32).filter(|&step| unfinished_inputs[step as usize] == 0));
        Self { dependents: Adjacency::new(steps, edges), unfinished_inputs, priorities: Vec::new(), ready }
    }

    /// Of the ready steps, the one with the longest chain behind it goes first. Call it before any has started.
    pub fn weighted(mut self, mut durations: Vec<Priority>) -> Self {
        let (component, mut order) = (self.dependents.components(), Vec::from_iter(0..durations.len()));
        order.sort_unstable_by_key(|&step| component[step]);
        for step in order {
            let behind = self.dependents.of(step as u32).iter().map(|&next| durations[next as usize]).max();
            durations[step] = durations[step].saturating_add(behind.unwrap_or(0));
        }
        for step in std::mem::take(self.ready.at(0)) {
            self.ready.at(durations[step as usize]).push_back(step);
        }
        Self { priorities: durations, ..self }
    }

    pub fn steps(&self) -> usize {
        self.unfinished_inputs.len()
    }

    pub fn dependents(&self, step: u32) -> &[u32] {
        self.dependents.of(step)
    }

    pub fn priority(&self, step: u32) -> Priority {
        self.priorities.get(step as usize).copied().unwrap_or(0)
    }

    pub fn best_ready(&self) -> Option<Priority> {
        self.ready.best()
    }

    pub fn next_ready(&mut self) -> Option<u32> {
        self.ready.pop()
    }

    /// A step that fails is never passed here, so what depends on it never becomes ready.
    pub fn succeeded(&mut self, step: u32) {
        for &dependent in self.dependents.of(step) {
            self.unfinished_inputs[dependent as usize] -= 1;
            if self.unfinished_inputs[dependent as usize] == 0 {
                let priority = self.priority(dependent);
                self.ready.at(priority).push_back(dependent);
            }
        }
    }

    /// A step that never became ready, and that does not depend on one of `failed`.
    pub fn stranded(&self, failed: &[u32]) -> Option<usize> {
        let skipped = self.dependents.reachable(failed.iter().copied());
        (0..skipped.len()).find(|&step| self.unfinished_inputs[step] > 0 && !skipped[step])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(steps: usize, edges: &[(u32, u32)], failing: Option<u32>) -> Vec<u32> {
        let mut scheduler = Scheduler::new(steps, edges.iter().copied());
        let mut started = Vec::new();
        while let Some(step) = scheduler.next_ready() {
            started.push(step);
            if Some(step) != failing {
                scheduler.succeeded(step);
            }
        }
        started
    }

    #[test]
    fn a_step_waits_for_all_its_inputs() {
        assert_eq!(run(4, &[(3, 1), (3, 2), (1, 0), (2, 0)], None), [3, 1, 2, 0]);
    }

    #[test]
    fn the_longest_chain_goes_first() {
        let mut scheduler = Scheduler::new(5, [(2, 3), (3, 4)].into_iter()).weighted(vec![1, 4, 2, 2, 1]);
        let mut started = Vec::new();
        while let Some(step) = scheduler.next_ready() {
            started.push(step);
            scheduler.succeeded(step);
        }
        assert_eq!(started, [2, 1, 3, 0, 4]);
    }

    #[test]
    fn a_failure_skips_its_dependents_and_nothing_else() {
        assert_eq!(run(5, &[(0, 1), (1, 2), (3, 4)], Some(0)), [0, 3, 4]);
    }
}
