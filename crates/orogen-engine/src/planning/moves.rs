//! The state after `moved` blocks, which is what planning starts from.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use orogen_addr::{ConfigResource, DeposedKey, ModuleInstance, ProviderSource, ResourceInstance};
use orogen_config::ModuleId;
use orogen_config::moves::{Declared, Moves, Stopped};
use orogen_state::{Object, Renames, State};
use orogen_syntax::Diagnostic;

use super::selection::Selection;
use crate::eval::Evaluation;
use crate::walk::Outcome;

pub struct MovedState<'s> {
    pub state: Cow<'s, State>,
    /// For each moved instance, by its new address: its old one, and the provider that it had there.
    pub origins: HashMap<ResourceInstance, (ResourceInstance, ProviderSource)>,
    statements: Moves<'s>,
    unmoved: &'s State,
    /// The blocks that the moves have emptied, and that are not declared.
    retired: HashSet<ConfigResource>,
}

impl<'s> MovedState<'s> {
    pub fn new<'r: 's>(eval: &Evaluation<'r>, state: &'s State) -> Outcome<Self> {
        let statements = eval.run.check(Moves::new(eval.program.config))?;
        let addresses: Vec<_> = state.instances().map(|(addr, ..)| addr).collect();
        let outcome = statements.apply(addresses.iter());
        outcome.warning().into_iter().for_each(|warning| eval.run.warn(warning));
        let unmoved = state;
        let (mut state, mut origins) = (Cow::Borrowed(state), HashMap::default());
        if !outcome.moved.is_empty() {
            Renames::new(&state, outcome.moved.clone()).apply(state.to_mut());
        }
        let lifted: Vec<_> = outcome
            .moved
            .iter()
            .filter_map(|(old, new)| Some((old, new, state.to_mut().remove_instance(old)?)))
            .collect();
        for (old, new, (provider, instance)) in lifted {
            origins.insert(new.clone(), (old.clone(), provider.source.clone()));
            state.to_mut().insert_instance(new.clone(), provider, instance);
        }
        let mut retired: HashSet<_> = outcome.moved.keys().map(ResourceInstance::config).collect();
        retired.retain(|block| eval.program.find_resource(block).is_none());
        if !retired.is_empty() {
            state.resources.keys().for_each(|resource| _ = retired.remove(&resource.config()));
        }
        Ok(Self { state, origins, statements, unmoved, retired })
    }

    /// Whether the instance has a current object.
    pub fn has(&self, addr: &ResourceInstance) -> bool {
        self.state.object(addr, None).is_some()
    }

    pub fn other_type(&self, addr: &ResourceInstance) -> Option<(ResourceInstance, orogen_addr::ProviderSource)> {
        self.origin(addr).filter(|(old, _)| old.type_name() != addr.type_name()).cloned()
    }

    pub fn origin(&self, addr: &ResourceInstance) -> Option<&(ResourceInstance, ProviderSource)> {
        if self.origins.is_empty() { None } else { self.origins.get(addr) }
    }

    /// The object that is now at `addr`, as it was before the moves.
    pub fn unmoved_object(&self, addr: &ResourceInstance, deposed: Option<DeposedKey>) -> Option<&Arc<Object>> {
        self.unmoved.object(self.origin(addr).map_or(addr, |(old, _)| old), deposed)
    }

    /// The dependencies of the object at `addr` under their names before the moves, where those name nothing now.
    pub fn retired_dependencies(&self, addr: &ResourceInstance) -> Vec<ConfigResource> {
        if self.retired.is_empty() {
            return Vec::new();
        }
        let dependencies = self.unmoved_object(addr, None).into_iter().flat_map(|object| object.dependencies.iter());
        dependencies.filter(|block| self.retired.contains(block)).cloned().collect()
    }

    /// Where to add an object to the unmoved state, so that it ends at `addr` and no move is stopped.
    pub fn address_before(&self, addr: &ResourceInstance) -> Result<ResourceInstance, Stopped> {
        let unmoved: Vec<_> = self.unmoved.instances().map(|(addr, ..)| addr).collect();
        self.statements.address_before(&unmoved, addr)
    }

    /// A move cannot be left out, so a partial plan must cover both ends of each.
    pub fn check_selection(&self, eval: &Evaluation<'_>, selection: &Selection) -> Outcome {
        let ends = self.origins.iter().flat_map(|(new, (old, _))| [old, new]);
        let mut missing: Vec<_> =
            ends.filter(|addr| !selection.is_named(addr)).map(|addr| format!("\n  {}", addr.resource)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        missing.sort();
        missing.dedup();
        let detail = format!(
            "Some objects have moved, and a plan must cover both their old and new addresses. Plan everything, \
             or change -target and -exclude so that they cover:{}",
            missing.concat()
        );
        Err(eval.run.fail(Diagnostic::error("Moved resource instances excluded by targeting", detail)))
    }

    /// The rules on `moved` blocks that need the declared instances.
    pub fn validate(&self, eval: &Evaluation<'_>) -> Outcome {
        eval.run.report(self.statements.validate(eval))
    }
}

impl Declared for Evaluation<'_> {
    fn module_instances(&self, module: ModuleId) -> Vec<ModuleInstance> {
        self.frames_of(module).iter().map(|frame| frame.addr.clone()).collect()
    }

    fn has_instance(&self, addr: &ResourceInstance) -> bool {
        self.find_instance(addr).is_some()
    }
}
