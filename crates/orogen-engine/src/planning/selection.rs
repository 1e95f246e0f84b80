//! What `-target` and `-exclude` leave in a plan.

use orogen_addr::{ModuleInstance, PatternSet, ResourceInstance};
use orogen_config::ActionEvent;
use orogen_plan::PlanMode;
use orogen_state::State;
use orogen_syntax::Diagnostics;

use super::actions::nodes_to_invoke;
use super::destroy::Reached;
use super::moves::MovedState;
use super::unmatched::refuse_pattern;
use crate::PlanOptions;
use crate::graph::Adjacency;
use crate::program::{Kind, NodeId, Program};

pub struct Selection {
    pub targets: PatternSet,
    pub excludes: PatternSet,
    /// The nodes that the plan visits; `None` for all.
    nodes: Option<Vec<bool>>,
    /// In a partial destroy, the nodes of an ordinary plan with the same flags. The peers refresh just these.
    planned: Option<Vec<bool>>,
    /// What a partial destroy takes along and keeps.
    pub reached: Reached,
}

/// A stored instance whose block is gone.
struct Departed {
    expand: Option<NodeId>,
    close: Option<NodeId>,
    provider: Option<NodeId>,
    is_named: bool,
    is_excluded: bool,
}

impl Selection {
    pub fn new(program: &Program<'_>, moved: &MovedState<'_>, options: &PlanOptions) -> Result<Self, Diagnostics> {
        let state = &*moved.state;
        let (targets, excludes) = (PatternSet::new(&options.targets), PatternSet::new(&options.excludes));
        let mut selection = Self { targets, excludes, nodes: None, planned: None, reached: Reached::default() };
        if !options.invoke.is_empty() {
            // Here a target only chooses the caller.
            selection.targets = PatternSet::default();
            selection.nodes = Some(program.upward().reachable(nodes_to_invoke(program, options)));
        } else if selection.is_partial() {
            selection.check_patterns(program, moved).into_result(())?;
            let events = if options.mode == PlanMode::Destroy { ActionEvent::is_destroy } else { |_| true };
            let (upward, downward) = program.graphs_with_triggers(events);
            let mut roots = selection.roots(program, state, &upward, &downward);
            if options.mode == PlanMode::Destroy {
                roots.retain(|&id| !options.skip_refresh && !matches!(program.node(id).kind, Kind::Output(_)));
                selection.planned = Some(upward.reachable(roots.iter().copied()));
                selection.reached = Reached::new(program, state, &selection);
                roots.extend(selection.reached.roots(program, state, &selection));
            }
            selection.nodes = Some(upward.reachable(roots));
        }
        Ok(selection)
    }

    /// The nodes, and all that they depend on.
    pub fn of_nodes(program: &Program<'_>, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        let nodes = Some(program.upward().reachable(nodes));
        Self {
            targets: PatternSet::default(),
            excludes: PatternSet::default(),
            nodes,
            planned: None,
            reached: Reached::default(),
        }
    }

    pub fn is_partial(&self) -> bool {
        !self.targets.is_empty() || !self.excludes.is_empty()
    }

    /// Whether everything that is no longer configured is in the plan.
    pub fn includes_every_node(&self) -> bool {
        self.nodes.is_none()
    }

    pub fn includes_node(&self, node: NodeId) -> bool {
        self.nodes.as_ref().is_none_or(|nodes| nodes[node as usize])
    }

    /// Whether the flags themselves name the instance.
    pub fn is_named(&self, addr: &ResourceInstance) -> bool {
        (self.targets.is_empty() || self.targets.matches(addr)) && !self.is_excluded(addr)
    }

    /// Whether to plan an instance of a block that the plan visits. A block that is there only because a target
    /// needs it is planned whole.
    pub fn includes_instance(&self, addr: &ResourceInstance) -> bool {
        !self.is_partial()
            || self.is_named(addr)
            || (!self.is_excluded(addr) && !self.targets.may_match(&addr.config()))
    }

    /// Whether to plan an instance whose block is gone. It is left out with its module's call, and what needs the
    /// whole of its module needs it gone too.
    pub fn includes_departed(&self, program: &Program<'_>, addr: &ResourceInstance) -> bool {
        let Some(call) = program.call_around(&addr.config()) else { return self.is_named(addr) };
        self.includes_node(call.expand)
            && (self.is_named(addr) || (!self.is_excluded(addr) && self.includes_node(call.close)))
    }

    /// Whether the state's records of an instance follow its block. A partial destroy visits more than that.
    pub fn updates_records(&self, node: NodeId, addr: &ResourceInstance) -> bool {
        self.is_planned(node) && self.includes_instance(addr)
    }

    /// Whether an ordinary plan with the same flags visits the node.
    pub fn is_planned(&self, node: NodeId) -> bool {
        self.planned.as_ref().map_or_else(|| self.includes_node(node), |nodes| nodes[node as usize])
    }

    /// Whether the instance is not named, and a target is in another instance of its module.
    pub fn aims_beside(&self, addr: &ResourceInstance) -> bool {
        !self.is_named(addr) && self.targets.leaves_out_module(addr.module())
    }

    /// Whether the module instance is left out while others of its call are not, so that its inputs may be missing.
    pub fn leaves_out_module(&self, module: &ModuleInstance) -> bool {
        self.is_partial() && !module.is_root() && (!self.excludes.is_empty() || self.targets.leaves_out_module(module))
    }

    pub fn is_excluded(&self, addr: &ResourceInstance) -> bool {
        self.excludes.matches(addr)
    }

    fn check_patterns(&self, program: &Program<'_>, moved: &MovedState<'_>) -> Diagnostics {
        let configured = program.ids().filter_map(|id| program.config_resource(id));
        let stored = moved.state.resources.keys().chain(moved.origins.values().map(|(old, _)| &old.resource));
        let blocks: Vec<_> = configured.chain(stored.map(|resource| resource.config())).collect();
        let unmatched = self
            .targets
            .iter()
            .chain(self.excludes.iter())
            .filter(|pattern| pattern.is_wild() && !blocks.iter().any(|block| pattern.may_match(block)));
        unmatched.map(|pattern| refuse_pattern(pattern, &blocks)).collect()
    }

    /// The nodes that are in the plan for their own sake. In the graphs, a resource depends on its actions.
    fn roots(&self, program: &Program<'_>, state: &State, upward: &Adjacency, downward: &Adjacency) -> Vec<NodeId> {
        let blocks = || program.ids().filter_map(|id| Some((id, program.config_resource(id)?)));
        let departed = state.instances().filter(|(addr, ..)| program.find_resource(&addr.config()).is_none());
        let departed: Vec<_> = departed
            .map(|(addr, resource, _)| {
                let call = program.call_around(&addr.config());
                Departed {
                    expand: call.map(|call| call.expand),
                    close: call.map(|call| call.close),
                    provider: program.find_provider(&resource.provider),
                    is_named: self.is_named(&addr),
                    is_excluded: self.is_excluded(&addr),
                }
            })
            .collect();
        let touched = blocks().filter(|(_, block)| self.excludes.may_match(block));
        let readers = touched.flat_map(|(id, _)| downward.of(id)).copied();
        let closes = departed.iter().filter(|gone| gone.is_excluded).filter_map(|gone| gone.close);
        let excluded = downward.reachable(readers.chain(closes));
        let chosen = blocks().filter(|(id, block)| {
            (self.targets.is_empty() || self.targets.may_match(block))
                && !excluded[*id as usize]
                && !self.excludes.covers(block)
        });
        let mut roots: Vec<_> = chosen.map(|(id, _)| id).collect();
        let awaited = upward.reachable(roots.iter().copied());
        let is_removed = |gone: &&Departed| {
            let is_awaited = !gone.is_excluded && gone.close.is_some_and(|id| awaited[id as usize]);
            (gone.is_named || is_awaited) && !gone.expand.is_some_and(|id| excluded[id as usize])
        };
        let (removed, kept): (Vec<_>, Vec<_>) = departed.iter().partition(is_removed);
        roots.extend(removed.iter().flat_map(|gone| [gone.provider, gone.expand]).flatten());
        let visited = upward.reachable(roots.iter().copied());
        // An output is brought up to date when it depends on resources, and all of them are in the plan.
        let unvisited = blocks().map(|(id, _)| id).filter(|&id| !visited[id as usize]);
        let missing = downward.reachable(unvisited.chain(kept.iter().filter_map(|gone| gone.close)));
        let fed = downward.reachable(blocks().map(|(id, _)| id).chain(removed.iter().filter_map(|gone| gone.close)));
        let outputs = program.root_outputs().map(|(id, _)| id);
        roots.extend(outputs.filter(|&id| fed[id as usize] && !missing[id as usize]));
        roots
    }
}
