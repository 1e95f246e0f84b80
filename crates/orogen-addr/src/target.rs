use std::fmt;

use crate::{AbsResource, ConfigResource, ModuleInstance, ResourceInstance};

/// An address that selects resource instances, as `-target` and the state commands take it.
///
/// A module whose last step has no key selects every instance of that call. Any other step
/// without a key selects only the instance that has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Module(ModuleInstance),
    Resource(AbsResource),
    Instance(ResourceInstance),
}

impl Target {
    /// The module that the target names or lies in.
    pub fn module(&self) -> &ModuleInstance {
        match self {
            Self::Module(module) => module,
            Self::Resource(resource) => &resource.module,
            Self::Instance(instance) => instance.module(),
        }
    }

    /// The resource that the target names, whole or in part.
    pub fn resource(&self) -> Option<&AbsResource> {
        match self {
            Self::Module(_) => None,
            Self::Resource(resource) => Some(resource),
            Self::Instance(instance) => Some(&instance.resource),
        }
    }

    /// Whether everything in `module` is selected.
    pub fn contains_module(&self, module: &ModuleInstance) -> bool {
        let Self::Module(target) = self else { return false };
        let Some(((call, key), parents)) = target.steps().split_last() else { return true };
        module.steps().starts_with(parents)
            && module
                .steps()
                .get(parents.len())
                .is_some_and(|step| step.0 == *call && (key.is_none() || step.1 == *key))
    }

    /// Whether every instance of `resource` is selected.
    pub fn contains_resource(&self, resource: &AbsResource) -> bool {
        match self {
            Self::Module(_) => self.contains_module(&resource.module),
            Self::Resource(target) => target == resource,
            Self::Instance(_) => false,
        }
    }

    pub fn contains_instance(&self, instance: &ResourceInstance) -> bool {
        match self {
            Self::Instance(target) => target == instance,
            _ => self.contains_resource(&instance.resource),
        }
    }

    /// Whether some instance of the block could be selected, whatever keys it turns out to have.
    pub fn may_touch(&self, block: &ConfigResource) -> bool {
        match self.resource() {
            Some(resource) => resource.is_instance_of(block),
            None => block.module.starts_with(&self.module().path()),
        }
    }

    /// Whether all instances of the block are selected, whatever keys they turn out to have.
    pub fn covers(&self, block: &ConfigResource) -> bool {
        !matches!(self, Self::Instance(_)) && !self.module().has_keys() && self.may_touch(block)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(module) => module.fmt(f),
            Self::Resource(resource) => resource.fmt(f),
            Self::Instance(instance) => instance.fmt(f),
        }
    }
}
