//! The provider configurations of a module tree, flattened under the keys that resources refer to.

use std::collections::BTreeMap;

use orogen_addr::{Dialect, ProviderSource, VersionConstraints};
use orogen_config::{Config, ModuleId, ModuleNode, ProviderRef};
use orogen_syntax::Body;
use orogen_value::Str;

pub(super) struct ProviderEntry<'a> {
    pub name: Str,
    pub alias: Option<Str>,
    pub source: ProviderSource,
    pub module: &'a ModuleNode,
    pub constraints: VersionConstraints,
    pub body: Option<&'a Body>,
    /// The key of the caller's configuration, when this one only stands for that.
    pub stands_for: Option<String>,
}

pub(super) struct ProviderKeys<'a>(pub BTreeMap<String, ProviderEntry<'a>>);

impl<'a> ProviderKeys<'a> {
    pub fn of(config: &'a Config) -> Self {
        let mut keys = Self(BTreeMap::new());
        (0..config.modules.len()).for_each(|id| keys.add_module(config, id));
        keys
    }

    /// The key of the configuration that a reference in a module ends at.
    pub fn resolve(&self, module: &ModuleNode, reference: &ProviderRef) -> String {
        let key = key(module, &reference.name, reference.alias.as_deref());
        self.0.get(&key).and_then(|entry| entry.stands_for.clone()).unwrap_or(key)
    }

    fn add_module(&mut self, config: &'a Config, id: ModuleId) {
        let node = &config.modules[id];
        let caller = config.call(id).map(|(parent, call)| (&config.modules[parent], call));
        let requirements = node.module.provider_requirements();
        let configured = (node.module.providers.values())
            .map(|block| (&block.name, block.alias.as_ref(), &block.source, Some(&block.body)));
        let declared = node.module.required_providers.values().flat_map(|required| {
            let aliases = required.aliases.iter().map(Option::as_ref).chain([None]);
            aliases.map(|alias| (&required.name, alias, &required.source, None))
        });
        // For OpenTofu, an import counts as a use of its target's provider, also when the target is in another module.
        let imports = if config.dialect == Dialect::OpenTofu { &node.module.imports[..] } else { &[] };
        let imported = imports.iter().filter_map(|import| config.resource(&import.to.config(&node.path)));
        let used = requirements.keys().chain(imported.map(|resource| &resource.provider));
        let implied = used.map(|source| (&source.name, None, source, None));
        for (name, alias, source, body) in configured.chain(declared).chain(implied) {
            let mut constraints = VersionConstraints::default();
            requirements.get(source).into_iter().flatten().for_each(|version| constraints.merge(&version.constraints));
            let inherited = caller.filter(|_| body.is_none() && alias.is_none()).and_then(|(parent, _)| {
                let key = key(parent, name, None);
                let entry = self.0.get(&key).filter(|entry| entry.source == *source)?;
                Some(entry.stands_for.clone().unwrap_or(key))
            });
            self.0.entry(key(node, name, alias.map(Str::as_str))).or_insert_with(|| ProviderEntry {
                name: name.clone(),
                alias: alias.cloned(),
                source: source.clone(),
                module: node,
                constraints,
                body,
                stands_for: inherited,
            });
        }
        let Some((parent, call)) = caller else { return };
        for passed in &call.providers {
            let (name, alias) = (&passed.child.name, &passed.child.alias);
            let entry = ProviderEntry {
                name: name.clone(),
                alias: alias.clone(),
                source: node.module.provider_source(name),
                module: node,
                constraints: VersionConstraints::default(),
                body: None,
                stands_for: Some(self.resolve(parent, &passed.parent)),
            };
            self.0.insert(key(node, name, alias.as_deref()), entry);
        }
    }
}

fn key(module: &ModuleNode, name: &str, alias: Option<&str>) -> String {
    let colon = if module.path.is_root() { "" } else { ":" };
    let dot = if alias.is_some() { "." } else { "" };
    format!("{}{colon}{name}{dot}{}", module.path, alias.unwrap_or_default())
}
