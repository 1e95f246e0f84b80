//! Which runs of a file may start, given those that have ended.

use std::collections::{BTreeSet, HashMap};

use orogen_config::{TestFile, TestRun, body_traversals};
use orogen_syntax::{Expr, Traversal};

/// Runs are named by their position in the file.
pub struct Schedule {
    /// How many runs each one still waits for.
    waiting: Vec<usize>,
    followers: Vec<Vec<usize>>,
    ready: BTreeSet<usize>,
}

impl Schedule {
    /// A run waits for the last one on its state and for those that it reads. One that is not parallel runs alone.
    pub fn new(file: &TestFile) -> Schedule {
        let count = file.runs.len();
        let mut schedule =
            Schedule { waiting: vec![0; count], followers: vec![Vec::new(); count], ready: BTreeSet::new() };
        let shared = shared_references(file);
        let (mut by_name, mut by_state) = (HashMap::new(), HashMap::new());
        let mut last_alone = None;
        for (index, run) in file.runs.iter().enumerate() {
            let mut awaited: BTreeSet<usize> = last_alone.into_iter().collect();
            if run.parallel {
                let own = references(run);
                let read = shared.iter().chain(&own).filter(|reference| reference.root == "run");
                awaited.extend(read.filter_map(|reference| by_name.get(reference.attr(0)?)));
                awaited.extend(by_state.get(&run.state_key));
            } else {
                awaited.extend(last_alone.replace(index).unwrap_or(0)..index);
            }
            by_name.insert(&run.name, index);
            by_state.insert(&run.state_key, index);
            awaited.iter().for_each(|&earlier| schedule.followers[earlier].push(index));
            schedule.waiting[index] = awaited.len();
            if awaited.is_empty() {
                schedule.ready.insert(index);
            }
        }
        schedule
    }

    /// The first run that waits for nothing.
    pub fn take_ready(&mut self) -> Option<usize> {
        self.ready.pop_first()
    }

    pub fn end(&mut self, run: usize) {
        for follower in std::mem::take(&mut self.followers[run]) {
            self.waiting[follower] -= 1;
            if self.waiting[follower] == 0 {
                self.ready.insert(follower);
            }
        }
    }
}

/// The references in a run's own expressions.
pub fn references(run: &TestRun) -> Vec<Traversal> {
    (run.variables.values().map(|assignment| &assignment.expr))
        .chain(run.asserts.iter().flat_map(|assert| [&assert.condition, &assert.error_message]))
        .chain(run.overrides.iter().filter_map(|found| found.values.expr.as_ref()))
        .flat_map(Expr::traversals)
        .collect()
}

/// The references outside the `run` blocks, which any run may come to evaluate.
pub fn shared_references(file: &TestFile) -> Vec<Traversal> {
    let blocks = || file.providers.values().map(|provider| &provider.block);
    let mocks = || file.providers.values().filter_map(|provider| provider.mock.as_ref());
    let overrides = file.overrides.iter().chain(mocks().flat_map(|mock| &mock.overrides));
    let values = overrides.map(|found| &found.values).chain(mocks().flat_map(|mock| mock.defaults.values()));
    (file.variables.values().map(|assignment| &assignment.expr))
        .chain(values.filter_map(|values| values.expr.as_ref()))
        .chain(blocks().filter_map(|block| block.for_each.as_ref()))
        .flat_map(Expr::traversals)
        .chain(blocks().flat_map(|block| body_traversals(&block.body)))
        .collect()
}
