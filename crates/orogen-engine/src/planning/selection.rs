//! What `-target` and `-exclude` leave in a plan.

use foldhash::HashSet;
use orogen_addr::{ConfigResource, ModuleInstance, ResourceInstance};
use orogen_plan::PlanMode;
use orogen_state::State;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::actions::invoked_nodes;
use super::pattern::Pattern;
use crate::PlanOptions;
use crate::program::{Kind, NodeId, Program};

pub struct Selection {
    targets: Vec<Pattern>,
    excludes: Vec<Pattern>,
    /// The nodes that the plan visits; `None` for all.
    nodes: Option<Vec<bool>>,
    /// In a destroy: the blocks that go because they depend on a target, and those that stay for an exclusion.
    dependents: HashSet<ConfigResource>,
    needed: HashSet<ConfigResource>,
}

impl Selection {
    pub fn new(program: &Program<'_>, state: &State, options: &PlanOptions) -> Result<Self, Diagnostics> {
        let parse = |selectors: &[_]| selectors.iter().map(Pattern::new).collect::<Result<Vec<_>, _>>();
        let (targets, excludes) = (parse(&options.targets)?, parse(&options.excludes)?);
        let mut selection =
            Self { targets, excludes, nodes: None, dependents: HashSet::default(), needed: HashSet::default() };
        if !options.invoke.is_empty() {
            selection.nodes = Some(program.upward().reachable(invoked_nodes(program, &options.invoke)));
        } else if selection.is_partial() {
            selection.check_patterns(program, state).into_result(())?;
            if options.mode == PlanMode::Destroy {
                selection.follow_stored_dependencies(program, state);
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
        !self.is_partial() || {
            let block = addr.config();
            (self.names(addr) || (self.dependents.contains(&block) && !self.excludes(addr)))
                && !self.needed.contains(&block)
        }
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

    fn check_patterns(&self, program: &Program<'_>, state: &State) -> Diagnostics {
        let configured = program.ids().filter_map(|id| program.config_resource(id));
        let blocks: Vec<_> = configured.chain(state.resources.keys().map(|resource| resource.config())).collect();
        let unmatched = self
            .targets
            .iter()
            .chain(&self.excludes)
            .filter(|pattern| !blocks.iter().any(|block| pattern.may_match(block)));
        let error = |text| {
            Diagnostic::error(
                "Pattern matches nothing",
                format!("No resource in the configuration or the state matches {text}."),
            )
        };
        unmatched.filter_map(|pattern| pattern.wild.as_ref().map(error)).collect()
    }

    fn follow_stored_dependencies(&mut self, program: &Program<'_>, state: &State) {
        let mut links: Vec<(ConfigResource, HashSet<&ConfigResource>)> = Vec::new();
        let (mut doomed, mut kept) = (HashSet::default(), HashSet::default());
        for (resource, stored) in &state.resources {
            let block = resource.config();
            let mut lists = HashSet::default();
            let objects = stored.instances.values().flat_map(|instance| instance.objects());
            let stored_lists =
                objects.map(|(_, object)| &object.dependencies).filter(|list| lists.insert(list.as_ptr()));
            let configured = program.find_resource(&block).map(|node| program.stored_dependencies(node));
            let needs = stored_lists.chain(configured).flat_map(|list| list.iter()).collect();
            for key in stored.instances.keys() {
                let addr = resource.instance(key.clone());
                if self.excludes(&addr) {
                    kept.insert(block.clone());
                } else if self.targets.iter().any(|target| target.matches(&addr)) {
                    doomed.insert(block.clone());
                }
            }
            links.push((block, needs));
        }
        // The lists are transitive when written, so a second round is rare: only a state changed in parts needs one.
        loop {
            let before = self.dependents.len() + self.needed.len();
            for (block, needs) in &links {
                if !doomed.contains(block)
                    && needs.iter().any(|&need| doomed.contains(need) || self.dependents.contains(need))
                {
                    self.dependents.insert(block.clone());
                }
                if kept.contains(block) || self.needed.contains(block) {
                    self.needed.extend(needs.iter().map(|&need| need.clone()));
                }
            }
            if self.dependents.len() + self.needed.len() == before {
                return;
            }
        }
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
