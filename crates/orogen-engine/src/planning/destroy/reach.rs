//! What a partial destroy takes along with a target, and what it keeps for an exclusion.
//!
//! Dependencies are followed with a *scope*: the module instance that they have not left so far. A block is reached
//! only in the instances of its module that lie in the scope, so one instance of a call is apart from the others.

use std::mem::discriminant;

use foldhash::{HashMap, HashSet};
use orogen_addr::{ConfigResource, InstanceKey, Mode, ModuleInstance, Reference, ResourceInstance, Subject};
use orogen_config::ActionEvent;
use orogen_state::{InstanceState, State};

use super::pairing::{native_arguments, reads_by_own_key};
use crate::planning::selection::Selection;
use crate::program::{Kind, NodeId, Program};

/// Stored instances, under a block and a scope.
type Index = HashMap<(ConfigResource, ModuleInstance), Vec<ResourceInstance>>;

/// A block, in the instances of its module that lie in the scope.
struct Reach {
    node: NodeId,
    scope: ModuleInstance,
    /// Only this instance of a resource.
    key: Option<InstanceKey>,
}

#[derive(Default)]
pub struct Reached {
    /// The targets, with what depends on them.
    taken: HashSet<ResourceInstance>,
    /// The excluded objects, with what they depend on. A data source needs nothing to stay.
    kept: HashSet<ResourceInstance>,
}

impl Reached {
    pub fn new(program: &Program<'_>, state: &State, selection: &Selection) -> Self {
        Self {
            taken: with_dependents(program, state, |addr| !selection.targets.is_empty() && selection.is_named(addr)),
            kept: with_dependencies(program, state, |addr| addr.mode() == Mode::Managed && selection.is_excluded(addr)),
        }
    }

    pub fn is_destroyed(&self, selection: &Selection, addr: &ResourceInstance) -> bool {
        !selection.is_partial()
            || ((selection.is_named(addr) || self.taken.contains(addr)) && !self.kept.contains(addr))
    }

    /// The block of each instance that is destroyed, or else its provider's.
    pub fn roots(&self, program: &Program<'_>, state: &State, selection: &Selection) -> Vec<NodeId> {
        let destroyed = state.instances().filter(|(addr, ..)| self.is_destroyed(selection, addr));
        let node = |addr: &ResourceInstance, provider| {
            program.find_resource(&addr.config()).or(program.find_provider(provider))
        };
        destroyed.filter_map(|(addr, resource, _)| node(&addr, &resource.provider)).collect()
    }
}

/// The stored instances that are `chosen`, and all that depend on them.
fn with_dependents(
    program: &Program<'_>,
    state: &State,
    chosen: impl Fn(&ResourceInstance) -> bool,
) -> HashSet<ResourceInstance> {
    let mut dependents = Index::default();
    for (addr, _, instance) in state.instances() {
        for dependency in stored_only(program, &addr, instance) {
            dependents.entry(dependency).or_default().push(addr.clone());
        }
    }
    let downward = program.downward();
    let by_configuration = |node, scope: &ModuleInstance| {
        let reached = |&dependent: &NodeId| reach_of_dependent(program, node, scope, dependent);
        downward.of(node).iter().filter_map(reached).collect()
    };
    let by_state = |addr: &ResourceInstance, _: &mut Index| {
        places_of(addr).filter_map(|place| dependents.remove(&place)).flatten().collect()
    };
    let mut reached = spread(program, state, &chosen, by_configuration, by_state);
    let recorded = recorded_dependents(state, &chosen);
    reached.retain(|addr| recorded.contains(addr));
    reached
}

/// The same by the state alone, in every module instance. A reference that has not been applied ties no objects.
fn recorded_dependents(state: &State, chosen: impl Fn(&ResourceInstance) -> bool) -> HashSet<ResourceInstance> {
    let mut dependents: HashMap<&ConfigResource, Vec<ResourceInstance>> = HashMap::default();
    let mut unvisited = Vec::new();
    for (addr, _, instance) in state.instances() {
        for block in instance.objects().flat_map(|(_, object)| object.dependencies.iter()) {
            dependents.entry(block).or_default().push(addr.clone());
        }
        if chosen(&addr) {
            unvisited.push(addr);
        }
    }
    let mut found = HashSet::default();
    while let Some(addr) = unvisited.pop() {
        unvisited.extend(dependents.remove(&addr.config()).unwrap_or_default());
        found.insert(addr);
    }
    found
}

/// The stored instances that are `chosen`, and all that they depend on. Keys in references are not followed here,
/// since the objects may have been made under others, and to err is to destroy.
fn with_dependencies(
    program: &Program<'_>,
    state: &State,
    chosen: impl Fn(&ResourceInstance) -> bool,
) -> HashSet<ResourceInstance> {
    let by_configuration = |node, scope: &ModuleInstance| {
        let dependencies = program.node(node).dependencies.iter().map(|dependency| dependency.node);
        // An object cannot be destroyed later without what its destroy actions read.
        let actions = program.triggered_actions(node, ActionEvent::is_destroy);
        let reach = |node| Reach { node, scope: scope.prefix(depth(program, node)), key: None };
        dependencies.chain(actions).map(reach).collect()
    };
    let by_state = |addr: &ResourceInstance, unreached: &mut Index| {
        let Some(instance) = state.instance(addr) else { return Vec::new() };
        stored_only(program, addr, instance).iter().filter_map(|place| unreached.remove(place)).flatten().collect()
    };
    spread(program, state, chosen, by_configuration, by_state)
}

fn spread(
    program: &Program<'_>,
    state: &State,
    chosen: impl Fn(&ResourceInstance) -> bool,
    by_configuration: impl Fn(NodeId, &ModuleInstance) -> Vec<Reach>,
    mut by_state: impl FnMut(&ResourceInstance, &mut Index) -> Vec<ResourceInstance>,
) -> HashSet<ResourceInstance> {
    let (mut unreached, mut instances) = (Index::default(), Vec::new());
    for (addr, ..) in state.instances() {
        if chosen(&addr) {
            instances.push(addr);
        } else {
            places_of(&addr).for_each(|place| unreached.entry(place).or_default().push(addr.clone()));
        }
    }
    let (mut reached, mut followed) = (HashSet::default(), HashSet::default());
    while let Some(addr) = instances.pop() {
        if !reached.insert(addr.clone()) {
            continue;
        }
        instances.extend(by_state(&addr, &mut unreached));
        let mut nodes = Vec::from_iter(program.find_resource(&addr.config()).map(|node| (node, addr.module().clone())));
        while let Some((node, scope)) = nodes.pop() {
            if !followed.insert((node, scope.clone())) {
                continue;
            }
            for Reach { node: next, scope, key } in by_configuration(node, &scope) {
                match (program.config_resource(next), key) {
                    (Some(block), Some(key)) => {
                        let paired = block.resource.absolute(&scope).instance(key);
                        if state.instance(&paired).is_some() {
                            instances.push(paired);
                        }
                    }
                    (Some(block), None) => {
                        instances.extend(unreached.remove(&(block, scope.clone())).unwrap_or_default())
                    }
                    (None, _) => {}
                }
                nodes.push((next, scope));
            }
        }
    }
    reached
}

/// The instance's block, with each scope that it lies in.
fn places_of(addr: &ResourceInstance) -> impl Iterator<Item = (ConfigResource, ModuleInstance)> {
    let block = addr.config();
    addr.module().prefixes().map(move |scope| (block.clone(), scope))
}

/// The dependencies that the state records and the configuration no longer has. The state does not say which way
/// they went, so each is taken to stay in the module instance that both ends share.
fn stored_only(
    program: &Program<'_>,
    addr: &ResourceInstance,
    instance: &InstanceState,
) -> Vec<(ConfigResource, ModuleInstance)> {
    let upstream = program.find_resource(&addr.config()).map_or(&[][..], |node| program.upstream_resources(node));
    let is_configured = |block| program.find_resource(block).is_some_and(|node| upstream.binary_search(&node).is_ok());
    let stored = instance.objects().flat_map(|(_, object)| object.dependencies.iter());
    stored
        .filter(|&block| !is_configured(block) && !addr.resource.is_instance_of(block))
        .map(|block| (block.clone(), addr.module().shared_with(&block.module)))
        .collect()
}

fn depth(program: &Program<'_>, node: NodeId) -> usize {
    program.path_of(node).steps().len()
}

/// Where `dependent` is affected when `node` is in `scope`, if anywhere. A node that stands for a call or its results
/// may have the called instance as its scope, so that its readers can be told apart by the key that they ask for.
fn reach_of_dependent(program: &Program<'_>, node: NodeId, scope: &ModuleInstance, dependent: NodeId) -> Option<Reach> {
    let reader = program.node(dependent);
    let within = |scope| Some(Reach { node: dependent, scope, key: None });
    let is_result = matches!(reader.kind, Kind::Export { .. } | Kind::Close { .. });
    let reader_depth = depth(program, dependent) + usize::from(is_result);
    if matches!(program.node(node).kind, Kind::Expand { .. }) {
        return within(scope.prefix(reader_depth));
    }
    let outer = scope.prefix(depth(program, node));
    let inner = outer.prefix(reader_depth);
    let Some((_, key)) = scope.steps().get(depth(program, node)) else { return within(inner) };
    let reads = reader.reads.iter().filter(|read| read.node == node);
    if reads.clone().next().is_none() || reader.explicit.contains(&node) {
        return within(inner);
    }
    let reads: Vec<_> = reads.filter(|read| !names_another_instance(&read.reference, key)).collect();
    if reads.is_empty() {
        return None;
    }
    let are_paired = |starts: HashSet<u32>| reads.iter().all(|read| starts.contains(&read.traversal.span.start));
    match reader.kind {
        Kind::Variable(variable) if outer.steps().len() + 1 == reader_depth => {
            if let Some((_, call)) = program.config.call(reader.module)
                && let Some(argument) = call.arguments.get(&variable.name)
                && are_paired(reads_by_own_key(&call.repetition, [&argument.expr], key))
            {
                return within(outer.child(call.name.clone(), key.clone()));
            }
        }
        Kind::Expand { call, .. }
            if outer.steps().len() == reader_depth && are_paired(reads_by_own_key(&call.repetition, [], key)) =>
        {
            return within(outer.child(call.name.clone(), key.clone()));
        }
        Kind::Resource(block)
            if outer.steps().len() == reader_depth
                && are_paired(reads_by_own_key(&block.repetition, native_arguments(&block.body), key)) =>
        {
            return Some(Reach { node: dependent, scope: inner, key: Some(key.clone()) });
        }
        _ => {}
    }
    within(inner)
}

/// A key of another type may yet be converted to this one.
fn names_another_instance(reference: &Reference, key: &InstanceKey) -> bool {
    matches!(&reference.subject, Subject::Module { key: Some(named), .. }
        if discriminant(named) == discriminant(key) && named != key)
}
