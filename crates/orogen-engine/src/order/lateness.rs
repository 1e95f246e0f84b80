//! Decides which deletes are late, and so which way round each replacement goes. Nothing else does.
//!
//! The walk plans every replacement as a delete and then a create. `create_before_destroy` turns it round: its own
//! block's, a dependent block's, or that of a late object which the state says depends on it. All three are settled
//! before any delete is given an edge, and the edges follow from them.

use orogen_plan::{Action, Cause, Change, Place, Step, StepId};
use orogen_state::Object;

use super::bands::{Band, Bands};
use super::draft::Draft;
use crate::planning::Planned;
use crate::program::{NodeId, Program};

/// The blocks that create before they destroy.
pub struct Lateness<'p> {
    program: &'p Program<'p>,
    /// For each node, the nearest dependent that forces it.
    forced_by: Vec<Option<NodeId>>,
}

impl<'p> Lateness<'p> {
    /// Every block in the plan that asks for it forces it on what it depends on.
    pub fn of_blocks(program: &'p Program<'p>, is_planned: impl Fn(NodeId) -> bool) -> Self {
        let asks = |node| program.node(node).asks_create_before_destroy() && is_planned(node);
        Self { program, forced_by: program.nearest_dependent(asks) }
    }

    pub fn creates_first(&self, node: NodeId) -> bool {
        self.program.node(node).asks_create_before_destroy() || self.forced_by[node as usize].is_some()
    }

    /// Turns round the replacements of the blocks that create first.
    pub fn follow_blocks(&self, planned: &mut [Planned]) {
        let program = self.program;
        for entry in planned.iter_mut().filter(|entry| entry.change.action == Action::DeleteThenCreate) {
            let Some(node) = entry.node else { continue };
            if program.node(node).asks_create_before_destroy() {
                entry.change.action = Action::CreateThenDelete;
            } else if let Some(by) = self.forced_by[node as usize] {
                force(&mut entry.change, program.name(by), program.span(by).map(Place::from));
            }
        }
    }
}

/// The band that a delete has of its own, before [`follow_state`].
pub fn band_of_delete(change: &Change, stored: Option<&Object>) -> Band {
    let was_late = change.action == Action::Delete && stored.is_some_and(|object| object.create_before_destroy);
    if change.action == Action::CreateThenDelete || change.deposed.is_some() || was_late {
        Band::Late
    } else {
        Band::Early
    }
}

/// Makes late every delete that a late one depends on, and turns round its replacement.
pub fn follow_state(bands: &mut Bands, draft: &Draft, planned: &mut [Planned]) {
    // The peers lose a dependency that moves, and so force no create_before_destroy through it. Neither does this,
    // if the dependent can be deleted first without it.
    let mut through_moves = false;
    if bands.cohorts.iter().any(|cohort| cohort.needs.iter().any(|need| need.is_moved)) {
        let (mut bands, mut trial) = (bands.clone(), draft.clone());
        spread(&mut bands, false);
        bands.add_edges(&mut trial);
        through_moves = trial.has_cycle();
    }
    for (late, by) in spread(bands, through_moves) {
        if let (Step::Delete(late), Step::Delete(by)) = (draft.steps[late as usize], draft.steps[by as usize])
            && planned[late as usize].change.action == Action::DeleteThenCreate
        {
            let by = planned[by as usize].change.addr.to_string();
            force(&mut planned[late as usize].change, by, None);
        }
    }
}

fn force(change: &mut Change, by: String, place: Option<Place>) {
    change.action = Action::CreateThenDelete;
    change.causes.push(Cause::ForcedOrder { by, place });
}

/// Returns each step that had to become late, with the one that forced it.
fn spread(Bands { cohorts, blocks, .. }: &mut Bands, through_moves: bool) -> Vec<(StepId, StepId)> {
    let mut forced = Vec::new();
    let mut reached = vec![false; blocks.len()];
    let mut late: Vec<usize> = (0..cohorts.len()).filter(|&id| cohorts[id].band == Band::Late).collect();
    while let Some(id) = late.pop() {
        let culprit = cohorts[id].steps[0];
        for need in cohorts[id].needs.clone() {
            if (need.is_moved && !through_moves) || std::mem::replace(&mut reached[need.block], true) {
                continue;
            }
            for &other in &blocks[need.block].cohorts {
                if cohorts[other].band == Band::Early {
                    cohorts[other].band = Band::Late;
                    forced.extend(cohorts[other].steps.iter().map(|&step| (step, culprit)));
                    late.push(other);
                }
            }
        }
    }
    forced
}
