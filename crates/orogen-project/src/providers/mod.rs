//! The built-in provider and the installed plugins, behind one factory.

mod installed;
mod remote_state;
pub mod schemas;

use std::sync::Arc;

use orogen_addr::ProviderSource;
use orogen_config::Config;
use orogen_provider::builtin::{Builtin, DATA_TYPE, STORE_BLOCK};
use orogen_provider::{Provider, ProviderFactory, Schemas};
use orogen_state::{Object, State};
use orogen_syntax::BodySchema;

use crate::error::{Fallible, error};
pub use installed::InstalledPlugins;
pub use remote_state::{Neighbour, Neighbours, RemoteStates, values_of};

/// What providers are wanted for. `terraform_data` has its `store` block only where that needs it, so that other
/// states stay as the peers write them.
pub enum Subject<'a> {
    Configs(&'a [&'a Config]),
    /// A state that is to be shown as it is.
    State(&'a State),
    /// A plan, which must show that a stored value goes when the last `store` block has.
    Comparison(&'a Config, &'a State),
}

impl Subject<'_> {
    fn uses_store(&self) -> bool {
        match self {
            Subject::Configs(configs) => configs.iter().any(|config| declares_store(config)),
            Subject::State(state) => store_attributes(state).next().is_some(),
            Subject::Comparison(config, state) => {
                declares_store(config) || store_attributes(state).any(|store| !store.is_null())
            }
        }
    }
}

fn declares_store(config: &Config) -> bool {
    let schema = BodySchema::new().block(STORE_BLOCK, &[]);
    let mut resources = config.distinct_modules().flat_map(|module| module.resources.values());
    resources.any(|resource| {
        resource.addr.type_name == DATA_TYPE && !resource.body.partial_content(&schema).0.blocks.is_empty()
    })
}

/// The `store` of each object that has the attribute.
fn store_attributes(state: &State) -> impl Iterator<Item = serde_json::Value> {
    let resources = state.resources.iter().filter(|(addr, _)| addr.resource.type_name == DATA_TYPE);
    let instances = resources.flat_map(|(_, resource)| resource.instances.values());
    instances.flat_map(|instance| instance.objects()).filter_map(|(_, object)| store_attribute(object))
}

fn store_attribute(object: &Object) -> Option<serde_json::Value> {
    // The search saves parsing nearly every object.
    if !object.attributes.contains("\"store\"") {
        return None;
    }
    let mut attributes: serde_json::Map<_, _> = serde_json::from_str(&object.attributes).ok()?;
    attributes.remove(STORE_BLOCK)
}

pub struct AllProviders {
    builtin: Builtin,
    plugins: Option<Arc<InstalledPlugins>>,
}

impl AllProviders {
    pub fn new(plugins: Option<Arc<InstalledPlugins>>, remote_states: RemoteStates, subject: Subject) -> AllProviders {
        let mut builtin = Builtin::new(Arc::new(remote_states));
        if subject.uses_store() {
            builtin = builtin.with_store();
        }
        AllProviders { builtin, plugins }
    }

    fn plugins(&self) -> Fallible<&InstalledPlugins> {
        self.plugins.as_deref().ok_or_else(|| error("No plugins here", "This step runs without them."))
    }
}

impl ProviderFactory for AllProviders {
    fn schemas(&self, source: &ProviderSource) -> Fallible<Arc<dyn Schemas>> {
        if *source == ProviderSource::builtin_terraform() {
            return Ok(self.builtin.schemas());
        }
        self.plugins()?.schemas(source)
    }

    fn open(&self, source: &ProviderSource) -> Fallible<Arc<dyn Provider>> {
        if *source == ProviderSource::builtin_terraform() {
            return Ok(Arc::new(self.builtin.clone()));
        }
        self.plugins()?.open(source)
    }
}

/// How many processes a configuration is likely to need: one for each plugin, or for each of its `provider` blocks.
pub fn plugin_processes(config: &Config) -> usize {
    let blocks = config.modules.iter().flat_map(|node| node.module.providers.values());
    let aliases = blocks.filter(|block| block.alias.is_some() && !block.is_empty).count();
    config.provider_requirements().keys().filter(|source| !source.is_builtin()).count() + aliases
}
