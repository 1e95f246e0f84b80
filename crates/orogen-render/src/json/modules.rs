//! The tree of module instances that plans and states list their resources in.

use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::{ModuleInstance, ProviderSource, ResourceInstance};

use super::Json;
use crate::RenderError;

pub(super) struct ModuleTree<T> {
    members: BTreeMap<ModuleInstance, Vec<T>>,
    children: BTreeMap<ModuleInstance, BTreeSet<ModuleInstance>>,
}

impl<T> ModuleTree<T> {
    pub fn new<'a>(items: impl Iterator<Item = (&'a ModuleInstance, T)>) -> Self {
        let mut tree = Self { members: BTreeMap::new(), children: BTreeMap::new() };
        for (module, item) in items {
            tree.members.entry(module.clone()).or_default().push(item);
        }
        for mut module in tree.members.keys().cloned() {
            while let Some(parent) = module.parent()
                && tree.children.entry(parent.clone()).or_default().insert(module)
            {
                module = parent;
            }
        }
        tree
    }

    /// Writes a module and those below it. `resources` writes the array elements for one member.
    pub fn write(
        &self,
        json: &mut Json,
        module: &ModuleInstance,
        resources: &mut dyn FnMut(&mut Json, &T) -> Result<(), RenderError>,
    ) -> Result<(), RenderError> {
        json.object(|json| {
            if let Some(members) = self.members.get(module) {
                json.key("resources").array(|json| members.iter().try_for_each(|member| resources(json, member)))?;
            }
            if !module.is_root() {
                json.key("address").display(module);
            }
            let Some(children) = self.children.get(module) else { return Ok(()) };
            json.key("child_modules")
                .array(|json| children.iter().try_for_each(|child| self.write(json, child, resources)))
        })
    }
}

impl Json {
    /// The members that name a resource instance and its provider.
    pub(super) fn instance_members(&mut self, addr: &ResourceInstance, provider: &ProviderSource) {
        self.key("address").display(addr);
        self.key("mode").string(addr.mode().as_str());
        self.key("type").string(addr.type_name());
        self.key("name").string(addr.name());
        if !addr.key.is_none() {
            self.key("index").instance_key(&addr.key);
        }
        self.key("provider_name").display(provider);
    }
}
