use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{Dialect, ProviderSource, VersionConstraints};
use orogen_syntax::{Body, SourceFile, Span};
use orogen_value::Str;

use super::{
    Action, Check, Import, Local, ModuleCall, Moved, Output, ProviderBlock, ProviderMeta, Removed, RequiredProvider,
    RequirementValues, Resource, Variable,
};

/// The files of one directory, with override files merged in.
#[derive(Clone)]
pub struct Module {
    pub dialect: Dialect,
    /// Empty for a directory that holds no configuration.
    pub files: Vec<Arc<SourceFile>>,
    pub variables: BTreeMap<Str, Variable>,
    pub locals: BTreeMap<Str, Local>,
    pub outputs: BTreeMap<Str, Output>,
    pub module_calls: BTreeMap<Str, ModuleCall>,
    /// Managed, data and ephemeral resources, lists, and the data sources inside `check` blocks.
    pub resources: BTreeMap<orogen_addr::Resource, Resource>,
    /// By local name and alias.
    pub providers: BTreeMap<(Str, Option<Str>), ProviderBlock>,
    /// By local name.
    pub required_providers: BTreeMap<Str, RequiredProvider>,
    /// What the module was decoded with.
    pub requirement_values: RequirementValues,
    /// By local name.
    pub provider_metas: BTreeMap<Str, ProviderMeta>,
    pub checks: BTreeMap<Str, Check>,
    pub moved: Vec<Moved>,
    pub removed: Vec<Removed>,
    pub imports: Vec<Import>,
    /// By type and name.
    pub actions: BTreeMap<(Str, Str), Action>,
    pub backend: Option<Backend>,
    pub cloud: Option<Cloud>,
    pub encryption: Option<Encryption>,
}

impl Module {
    pub fn empty(dialect: Dialect) -> Module {
        Module {
            dialect,
            files: Vec::new(),
            variables: BTreeMap::new(),
            locals: BTreeMap::new(),
            outputs: BTreeMap::new(),
            module_calls: BTreeMap::new(),
            resources: BTreeMap::new(),
            providers: BTreeMap::new(),
            required_providers: BTreeMap::new(),
            requirement_values: BTreeMap::new(),
            provider_metas: BTreeMap::new(),
            checks: BTreeMap::new(),
            moved: Vec::new(),
            removed: Vec::new(),
            imports: Vec::new(),
            actions: BTreeMap::new(),
            backend: None,
            cloud: None,
            encryption: None,
        }
    }

    /// The provider that a local name stands for, declared or implied.
    pub fn provider_source(&self, local_name: &str) -> ProviderSource {
        match self.required_providers.get(local_name) {
            Some(required) => required.source.clone(),
            None => ProviderSource::implied(local_name, self.dialect),
        }
    }

    /// The name under which this module knows a provider.
    pub fn provider_local_name(&self, source: &ProviderSource) -> Str {
        let declared = self.required_providers.values().find(|required| required.source == *source);
        declared.map_or_else(|| source.name.clone(), |required| required.name.clone())
    }

    /// The `provider` block for a provider, under whichever local name it is written.
    pub fn provider_block(&self, source: &ProviderSource, alias: Option<&str>) -> Option<&ProviderBlock> {
        self.providers.values().find(|block| block.source == *source && block.alias.as_deref() == alias)
    }

    pub fn provider_meta(&self, source: &ProviderSource) -> Option<&ProviderMeta> {
        self.provider_metas.values().find(|meta| self.provider_source(&meta.name) == *source)
    }

    /// The providers that this module alone declares or uses, the built-in one included.
    pub fn provider_requirements(&self) -> BTreeMap<ProviderSource, Vec<&VersionRequirement>> {
        let declared = self.required_providers.values().map(|required| (&required.source, required.version.as_ref()));
        let configured = self.providers.values().map(|block| (&block.source, block.version.as_ref()));
        let used = (self.resources.values().map(|resource| &resource.provider))
            .chain(self.actions.values().map(|action| &action.provider))
            .chain(self.imports.iter().filter_map(|import| import.provider.as_ref()))
            .map(|source| (source, None));
        let mut requirements: BTreeMap<&ProviderSource, Vec<&VersionRequirement>> = BTreeMap::new();
        for (source, version) in declared.chain(configured).chain(used) {
            requirements.entry(source).or_default().extend(version);
        }
        requirements.into_iter().map(|(source, versions)| (source.clone(), versions)).collect()
    }
}

/// Version constraints and where they are written.
#[derive(Clone)]
pub struct VersionRequirement {
    pub constraints: VersionConstraints,
    /// The constraints as the author wrote them.
    pub text: Str,
    pub span: Span,
}

/// A `backend` block. Its body is evaluated in an [`EarlyScope`](crate::EarlyScope).
#[derive(Clone)]
pub struct Backend {
    pub kind: Str,
    pub header: Span,
    pub body: Body,
}

/// A `cloud` block.
#[derive(Clone)]
pub struct Cloud {
    pub header: Span,
    pub body: Body,
}

/// The `encryption` block, left undecoded.
#[derive(Clone)]
pub struct Encryption {
    pub header: Span,
    pub body: Body,
    /// The blocks of override files, in order. They merge into `body` nested block by nested block.
    pub overrides: Vec<Body>,
}
