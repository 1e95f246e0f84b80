//! Steps and edges under construction, and the removal of the cycles that soft edges close.

use orogen_plan::{Step, StepId};

use crate::graph::Adjacency;

/// How readily an edge gives way when it lies on a cycle: the first kind gives way first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// To an action from a change that it can do without, if it is to run before a delete.
    ToEarlyAction,
    /// To or from an action, beyond what its own values need.
    AroundAction,
    /// From a `before_create` action to the delete of the old object. If it gives way, the plan is refused.
    Guard,
    /// Between two deletes, from a dependency that the configuration has and the objects never had.
    Configured,
    /// Between objects of different providers, one of which may be configured from the other's object.
    AcrossProviders,
    /// Between two deletes, from the state alone. Only a state that holds a cycle puts it on one.
    Stored,
    Hard,
}

#[derive(Clone, Default)]
pub struct Draft {
    pub steps: Vec<Step>,
    edges: Vec<(StepId, StepId, Strength)>,
}

/// What became of the cycles in a draft.
pub struct Resolution {
    /// The `Guard` edges that gave way.
    pub lost_guards: Vec<(StepId, StepId)>,
    /// The steps on each cycle that the state's own dependencies form.
    pub stored_cycles: Vec<Vec<StepId>>,
    /// The steps on each cycle that no edge could give way on.
    pub cycles: Vec<Vec<StepId>>,
}

impl Draft {
    pub fn add(&mut self, step: Step) -> StepId {
        self.steps.push(step);
        self.steps.len() as StepId - 1
    }

    pub fn edge(&mut self, first: StepId, second: StepId) {
        self.soft_edge(first, second, Strength::Hard);
    }

    pub fn soft_edge(&mut self, first: StepId, second: StepId, strength: Strength) {
        self.edges.push((first, second, strength));
    }

    /// A step that ends once all of `steps` have.
    pub fn after(&mut self, steps: &[StepId]) -> StepId {
        if let [only] = steps {
            return *only;
        }
        let join = self.add(Step::Join);
        steps.iter().for_each(|&step| self.edge(step, join));
        join
    }

    /// A step that all of `steps` wait for.
    pub fn before(&mut self, steps: &[StepId]) -> StepId {
        if let [only] = steps {
            return *only;
        }
        let join = self.add(Step::Join);
        steps.iter().for_each(|&step| self.edge(join, step));
        join
    }

    pub fn edges(&self) -> impl Iterator<Item = (StepId, StepId)> + Clone {
        self.edges.iter().map(|&(first, second, _)| (first, second))
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    pub fn has_cycle(&self) -> bool {
        let graph = Adjacency::new(self.steps.len(), self.edges());
        !graph.cycles(&graph.components()).is_empty()
    }

    /// Drops soft edges that lie on cycles, the weakest kind first, until no cycle is left.
    pub fn resolve_cycles(&mut self) -> Resolution {
        let mut resolution = Resolution { lost_guards: Vec::new(), stored_cycles: Vec::new(), cycles: Vec::new() };
        for strength in [
            Strength::ToEarlyAction,
            Strength::AroundAction,
            Strength::Guard,
            Strength::Configured,
            Strength::AcrossProviders,
            Strength::Stored,
            Strength::Hard,
        ] {
            let graph = Adjacency::new(self.steps.len(), self.edges());
            let component = graph.components();
            let cycles = graph.cycles(&component);
            let gives_way = |&(a, b, kind): &(StepId, StepId, Strength)| {
                kind == strength && component[a as usize] == component[b as usize]
            };
            match strength {
                _ if cycles.is_empty() => break,
                Strength::Hard => resolution.cycles = cycles,
                Strength::Stored => resolution.stored_cycles = cycles,
                Strength::Guard => {
                    resolution.lost_guards =
                        self.edges.iter().copied().filter(gives_way).map(|(a, b, _)| (a, b)).collect()
                }
                _ => {}
            }
            self.edges.retain(|edge| !gives_way(edge));
        }
        resolution
    }
}
