//! Tells, during the walk, whether a changing output of another root feeds a block.

use orogen_addr::InstanceKey;
use orogen_config::TypedBody;
use orogen_plan::{Cause, Change, Group, LinkId, LinkKind};
use orogen_state::State;

use super::links::{Findings, Tracer, Trail};
use super::reads::Reading;
use super::{ALLOWANCE_PER_CHANGE, BASE_ALLOWANCE};
use crate::Inputs;
use crate::eval::{BlockScope, Evaluation};
use crate::planning::Planned;

pub struct Feeds {
    /// The reads of other roots, from the outputs that those have now to the planned ones. Sorted by address.
    reads: Vec<Planned>,
    trail: Trail,
    /// For each link of the trail, one of those reads, or of the roots behind a variable, that it leads to.
    leads_to: Vec<Option<Cause>>,
    has_fed_variables: bool,
}

impl Feeds {
    pub fn new(inputs: &Inputs) -> Self {
        let has_fed_variables = inputs.values().flat_map(|input| &input.feeds).any(|feed| feed.awaits_objects);
        let mut trail = Trail::default();
        trail.is_for_waiting = true;
        (trail.cache.allowance, trail.cache.follows_keys) = (BASE_ALLOWANCE, true);
        Self { reads: Vec::new(), trail, leads_to: Vec::new(), has_fed_variables }
    }

    pub fn is_empty(&self) -> bool {
        self.reads.is_empty() && !self.has_fed_variables
    }

    pub fn add(&mut self, change: Change) {
        let position = self.reads.partition_point(|read| read.change.addr < change.addr);
        self.reads.insert(position, Planned { change, node: None, group: None });
    }

    /// The wait for a changing output that reaches `body`. All that the body refers to must have been evaluated.
    pub fn behind<'r>(
        &mut self,
        eval: &Evaluation<'r>,
        body: &TypedBody,
        scope: BlockScope<'_, 'r>,
        owner: Option<(Group, InstanceKey)>,
    ) -> Option<Cause> {
        self.trail.cache.allowance += ALLOWANCE_PER_CHANGE;
        let mut reading = Reading::new(eval, &mut self.trail.cache, scope, owner);
        reading.body(body, &[]);
        let sources = reading.sources;
        let found = Findings { planned: &self.reads, drift: &[], reread: &[], stored: &State::default() };
        let links = Tracer::new(eval, found, None, &mut self.trail).trace(&sources);
        // A link comes after its sources.
        for link in &self.trail.links[self.leads_to.len()..] {
            let read = match &link.kind {
                LinkKind::Change(addr) => Some(Cause::WaitsFor { addr: addr.clone() }),
                LinkKind::Upstream { root, .. } => Some(Cause::WaitsForRoot { root: root.clone() }),
                _ => first_read(&self.leads_to, &link.from),
            };
            self.leads_to.push(read);
        }
        first_read(&self.leads_to, &links)
    }
}

fn first_read(leads_to: &[Option<Cause>], links: &[LinkId]) -> Option<Cause> {
    links.iter().find_map(|&link| leads_to[link as usize].clone())
}
