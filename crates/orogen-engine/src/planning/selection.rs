//! What `-target` and `-exclude` leave in a plan.

use foldhash::HashSet;
use orogen_addr::{ConfigResource, ModuleInstance, ResourceInstance};
use orogen_plan::PlanMode;
use orogen_state::State;
use orogen_syntax::Diagnostics;

use super::actions::invoked_nodes;
use super::moves::Moved;
use super::pattern::Pattern;
use super::reach::{with_dependencies, with_dependents};
use super::unmatched::refuse_pattern;
use crate::PlanOptions;
use crate::program::{Kind, NodeId, Program};

pub struct Selection {
    pub targets: Vec<Pattern>,
    pub excludes: Vec<Pattern>,
    /// The nodes that the plan visits; `None` for all.
    nodes: Option<Vec<bool>>,
    /// In a destroy: the targets with what depends on them, and the exclusions with what they depend on.
    doomed: HashSet<ResourceInstance>,
    kept: HashSet<ResourceInstance>,
}

impl Selection {
    pub fn new(program: &Program<'_>, moved: &Moved<'_>, options: &PlanOptions) -> Result<Self, Diagnostics> {
        let state = &*moved.state;
        let parse = |selectors: &[_]| selectors.iter().map(Pattern::new).collect::<Result<Vec<_>, _>>();
        let (targets, excludes) = (parse(&options.targets)?, parse(&options.excludes)?);
        let mut selection =
            Self { targets, excludes, nodes: None, doomed: HashSet::default(), kept: HashSet::default() };
        if !options.invoke.is_empty() {
            selection.nodes = Some(program.upward().reachable(invoked_nodes(program, &options.invoke)));
        } else if selection.is_partial() {
            selection.check_patterns(program, moved).into_result(())?;
            if options.mode == PlanMode::Destroy {
                let is_target = |addr: &_| !selection.targets.is_empty() && selection.names(addr);
                selection.doomed = with_dependents(program, state, is_target);
                selection.kept = with_dependencies(program, state, |addr| selection.excludes(addr));
            }
            selection.nodes = Some(selection.choose_nodes(program, state, options.mode));
        }
        Ok(selection)
    }

    pub fn is_partial(&self) -> bool {
        !self.targets.is_empty() || !self.excludes.is_empty()
    }

    /// Whether everything that is no longer configured is in the plan.
    pub fn is_whole(&self) -> bool {
        self.nodes.is_none()
    }

    pub fn visits(&self, node: NodeId) -> bool {
        self.nodes.as_ref().is_none_or(|nodes| nodes[node as usize])
    }

    /// Whether the flags themselves name the instance.
    pub fn names(&self, addr: &ResourceInstance) -> bool {
        (self.targets.is_empty() || self.targets.iter().any(|target| target.matches(addr))) && !self.excludes(addr)
    }

    /// Whether to plan an instance of a block that the plan visits. A block that is there only because a target
    /// needs it is planned whole.
    pub fn plans(&self, addr: &ResourceInstance) -> bool {
        !self.is_partial()
            || self.names(addr)
            || (!self.excludes(addr) && !any_may_match(&self.targets, &addr.config()))
    }

    pub fn destroys(&self, addr: &ResourceInstance) -> bool {
        !self.is_partial() || ((self.names(addr) || self.doomed.contains(addr)) && !self.kept.contains(addr))
    }

    /// Whether the module instance is left out while others of its call are not, so that its inputs may be missing.
    pub fn passes_by(&self, module: &ModuleInstance) -> bool {
        self.is_partial()
            && !module.is_root()
            && (!self.excludes.is_empty() || self.targets.iter().any(|target| target.passes_by(module)))
    }

    fn excludes(&self, addr: &ResourceInstance) -> bool {
        self.excludes.iter().any(|exclude| exclude.matches(addr))
    }

    fn check_patterns(&self, program: &Program<'_>, moved: &Moved<'_>) -> Diagnostics {
        let configured = program.ids().filter_map(|id| program.config_resource(id));
        let stored = moved.state.resources.keys().chain(moved.origins.values().map(|(old, _)| &old.resource));
        let blocks: Vec<_> = configured.chain(stored.map(|resource| resource.config())).collect();
        let unmatched = self
            .targets
            .iter()
            .chain(&self.excludes)
            .filter(|pattern| pattern.is_wild && !blocks.iter().any(|block| pattern.may_match(block)));
        unmatched.map(|pattern| refuse_pattern(pattern, &blocks)).collect()
    }

    fn choose_nodes(&self, program: &Program<'_>, state: &State, mode: PlanMode) -> Vec<bool> {
        let blocks = || program.ids().filter_map(|id| Some((id, program.config_resource(id)?)));
        let mut roots: Vec<NodeId> = Vec::new();
        for (addr, resource, _) in state.instances() {
            if if mode == PlanMode::Destroy { self.destroys(&addr) } else { self.names(&addr) } {
                let node = program.find_resource(&addr.config());
                roots.extend(node.filter(|_| mode == PlanMode::Destroy));
                roots.extend(program.find_provider(&resource.provider).filter(|_| node.is_none()));
            }
        }
        if mode == PlanMode::Destroy {
            return program.upward().reachable(roots);
        }
        let downward = program.downward();
        let touched = blocks().filter(|(_, block)| any_may_match(&self.excludes, block));
        let excluded = downward.reachable(touched.flat_map(|(id, _)| downward.of(id)).copied());
        let chosen = blocks().filter(|(id, block)| {
            (self.targets.is_empty() || any_may_match(&self.targets, block))
                && !excluded[*id as usize]
                && !self.excludes.iter().any(|exclude| exclude.covers(block))
        });
        roots.extend(chosen.map(|(id, _)| id));
        let upward = program.upward();
        let needed = upward.reachable(roots.iter().copied());
        for node in program.ids().filter(|&id| needed[id as usize]).map(|id| program.node(id)) {
            let triggers = node.resource().into_iter().flat_map(|block| &block.lifecycle.action_triggers);
            let actions = &program.modules[node.module].actions;
            let named = triggers.flat_map(|trigger| &trigger.actions);
            roots.extend(named.filter_map(|action| actions.get(&(action.type_name.as_str(), action.name.as_str()))));
        }
        let visited = upward.reachable(roots.iter().copied());
        // An output is brought up to date when it depends on resources, and all of them are in the plan.
        let missing = downward.reachable(blocks().map(|(id, _)| id).filter(|&id| !visited[id as usize]));
        let fed = downward.reachable(blocks().map(|(id, _)| id));
        let outputs = program.modules[orogen_config::ROOT_MODULE].nodes.clone();
        roots.extend(outputs.filter(|&id| {
            matches!(program.node(id).kind, Kind::Output(_)) && fed[id as usize] && !missing[id as usize]
        }));
        upward.reachable(roots)
    }
}

fn any_may_match(patterns: &[Pattern], block: &ConfigResource) -> bool {
    patterns.iter().any(|pattern| pattern.may_match(block))
}
