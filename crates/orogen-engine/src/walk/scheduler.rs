//! Decides which step may start. It has no threads and knows nothing of what a step does.

use std::collections::VecDeque;

use crate::graph::Adjacency;

pub struct Scheduler {
    dependents: Adjacency,
    unfinished_inputs: Vec<u32>,
    ready: VecDeque<u32>,
}

impl Scheduler {
    /// `(a, b)`: step `a` ends before step `b` begins.
    pub fn new(steps: usize, edges: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut unfinished_inputs = vec![0; steps];
        for (_, after) in edges.clone() {
            unfinished_inputs[after as usize] += 1;
        }
        let ready = (0..steps as u32).filter(|&step| unfinished_inputs[step as usize] == 0).collect();
        Self { dependents: Adjacency::new(steps, edges), unfinished_inputs, ready }
    }

    pub fn next_ready(&mut self) -> Option<u32> {
        self.ready.pop_front()
    }

    /// A step that fails is never passed here, so what depends on it never becomes ready.
    pub fn succeeded(&mut self, step: u32) {
        for &dependent in self.dependents.of(step) {
            self.unfinished_inputs[dependent as usize] -= 1;
            if self.unfinished_inputs[dependent as usize] == 0 {
                self.ready.push_back(dependent);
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
    fn a_failure_skips_its_dependents_and_nothing_else() {
        assert_eq!(run(5, &[(0, 1), (1, 2), (3, 4)], Some(0)), [0, 3, 4]);
    }
}
