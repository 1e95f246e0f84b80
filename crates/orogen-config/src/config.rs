//! The tree of modules, and look-ups across it.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{ConfigResource, Dialect, ModulePath, ProviderConfig, ProviderSource, Version, VersionConstraints};
use orogen_syntax::Expr;
use orogen_value::Str;

use crate::{Module, ModuleCall, ProviderBlock, Resource};

/// An index into [`Config::modules`].
pub type ModuleId = usize;

pub const ROOT_MODULE: ModuleId = 0;

/// A root module and every module that it calls.
#[derive(Clone)]
pub struct Config {
    /// The root comes first, and each parent before its children.
    pub modules: Vec<ModuleNode>,
    pub dialect: Dialect,
}

/// One place in the tree. A directory that is called twice has two nodes that share a [`Module`].
#[derive(Clone)]
pub struct ModuleNode {
    pub path: ModulePath,
    /// The value of `path.module`.
    pub dir: String,
    pub module: Arc<Module>,
    /// The caller, and the name of its `module` block.
    pub parent: Option<(ModuleId, Str)>,
    pub children: BTreeMap<Str, ModuleId>,
    /// The call's evaluated `source`; empty for the root.
    pub source: String,
    /// The call's evaluated `version`.
    pub version_constraint: Option<String>,
    /// The installed version of a registry module.
    pub version: Option<Version>,
}

/// The provider configuration that a name leads to, once inheritance and `providers` arguments are followed.
#[derive(Clone)]
pub struct ResolvedProvider<'a> {
    pub addr: ProviderConfig,
    pub module: ModuleId,
    /// `None` is an implied, empty configuration; with an alias it is a configuration that does not exist.
    pub block: Option<&'a ProviderBlock>,
    /// The instance key, if a call on the way gives one: the child that is called, and the expression, which belongs
    /// to the scope of that call.
    pub key_from: Option<(ModuleId, Expr)>,
}

impl Config {
    /// A configuration of one module, at `dir`, whose calls are not followed.
    pub fn with_root(dir: &str, module: Arc<Module>) -> Config {
        let dialect = module.dialect;
        let root = ModuleNode {
            path: ModulePath::root(),
            dir: dir.to_owned(),
            module,
            parent: None,
            children: BTreeMap::new(),
            source: String::new(),
            version_constraint: None,
            version: None,
        };
        Config { modules: vec![root], dialect }
    }

    pub fn root(&self) -> &Module {
        &self.modules[ROOT_MODULE].module
    }

    pub fn find(&self, path: &ModulePath) -> Option<ModuleId> {
        self.descendant(ROOT_MODULE, path.steps())
    }

    /// The module that a series of call names leads to.
    pub fn descendant<'a>(&self, from: ModuleId, calls: impl IntoIterator<Item = &'a Str>) -> Option<ModuleId> {
        calls.into_iter().try_fold(from, |id, name| self.modules[id].children.get(name).copied())
    }

    pub fn resource(&self, addr: &ConfigResource) -> Option<&Resource> {
        self.modules[self.find(&addr.module)?].module.resources.get(&addr.resource)
    }

    /// The caller of a module and its `module` block; `None` for the root.
    pub fn call(&self, id: ModuleId) -> Option<(ModuleId, &ModuleCall)> {
        let (parent, name) = self.modules[id].parent.as_ref()?;
        Some((*parent, self.modules[*parent].module.module_calls.get(name)?))
    }

    /// The calls that lead to a module, each with the module that holds it, innermost first.
    pub fn callers(&self, id: ModuleId) -> impl Iterator<Item = (ModuleId, &ModuleCall)> {
        std::iter::successors(self.call(id), |(parent, _)| self.call(*parent))
    }

    /// The installed module that holds this one, or is it. `None` if local paths alone lead here.
    pub fn package_of(&self, id: ModuleId) -> Option<ModuleId> {
        let is_local = |source: &str| ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start));
        let outward = std::iter::successors(Some(id), |&id| Some(self.modules[id].parent.as_ref()?.0));
        outward.take_while(|&id| id != ROOT_MODULE).find(|&id| !is_local(&self.modules[id].source))
    }

    /// Whether a caller has silenced the warnings about deprecated things that this module uses.
    pub fn ignores_deprecations(&self, id: ModuleId) -> bool {
        self.callers(id).any(|(_, call)| call.ignore_nested_deprecations)
    }

    /// Every provider that the configuration needs, the built-in one included, with all constraints on it.
    pub fn provider_requirements(&self) -> BTreeMap<ProviderSource, VersionConstraints> {
        let mut all: BTreeMap<ProviderSource, VersionConstraints> = BTreeMap::new();
        for module in self.distinct_modules() {
            for (source, requirements) in module.provider_requirements() {
                let constraints = all.entry(source).or_default();
                for requirement in requirements {
                    constraints.merge(&requirement.constraints);
                }
            }
        }
        all
    }

    /// Each directory's module once, however often it is called.
    pub fn distinct_modules(&self) -> impl Iterator<Item = &Module> {
        let mut seen = foldhash::HashSet::default();
        self.modules.iter().filter(move |node| seen.insert(Arc::as_ptr(&node.module))).map(|node| &*node.module)
    }

    /// The configuration that a module means by a local name and alias.
    pub fn resolve_provider(&self, module: ModuleId, name: &str, alias: Option<&str>) -> ResolvedProvider<'_> {
        self.resolve_provider_source(module, self.modules[module].module.provider_source(name), alias)
    }

    /// As [`Config::resolve_provider`], for a provider given by its source, as the state gives it.
    pub fn resolve_provider_source(
        &self,
        mut id: ModuleId,
        source: ProviderSource,
        alias: Option<&str>,
    ) -> ResolvedProvider<'_> {
        let (mut source, mut alias, mut key_from) = (source, alias.map(Str::from), None);
        loop {
            let node = &self.modules[id];
            let block = node.module.provider_block(&source, alias.as_deref());
            if let Some((parent, call)) = self.call(id) {
                let passed = call.providers.iter().find(|passed| {
                    passed.child.alias == alias && node.module.provider_source(&passed.child.name) == source
                });
                if let Some(passed) = passed.filter(|_| block.is_none_or(|block| block.is_empty)) {
                    key_from = passed.parent.key.clone().map(|key| (id, key)).or(key_from);
                    source = self.modules[parent].module.provider_source(&passed.parent.name);
                    alias = passed.parent.alias.clone();
                    id = parent;
                    continue;
                }
                // Default configurations are inherited even by a call that passes others.
                if block.is_none() && alias.is_none() {
                    id = parent;
                    continue;
                }
            }
            let addr = ProviderConfig { module: node.path.clone(), source, alias };
            return ResolvedProvider { addr, module: id, block, key_from };
        }
    }
}
