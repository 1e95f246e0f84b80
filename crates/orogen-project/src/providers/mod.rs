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

use crate::error::Fallible;
pub use installed::InstalledPlugins;
pub use remote_state::RemoteStates;

/// What providers are wanted for. `terraform_data` has its `store` block only where that uses it, so that other
/// states stay as the peers write them.
pub enum Subject<'a> {
    Configs(&'a [&'a Config]),
    State(&'a State),
}

impl Subject<'_> {
    fn uses_store(&self) -> bool {
        match self {
            Subject::Configs(configs) => configs.iter().any(|config| declares_store(config)),
            Subject::State(state) => holds_store(state),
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

fn holds_store(state: &State) -> bool {
    let resources = state.resources.iter().filter(|(addr, _)| addr.resource.type_name == DATA_TYPE);
    let instances = resources.flat_map(|(_, resource)| resource.instances.values());
    instances.flat_map(|instance| instance.objects()).any(|(_, object)| has_store_attribute(object))
}

fn has_store_attribute(object: &Object) -> bool {
    // The search saves parsing nearly every object.
    object.attributes.contains(STORE_BLOCK)
        && serde_json::from_str::<serde_json::Value>(&object.attributes)
            .is_ok_and(|attributes| attributes.get(STORE_BLOCK).is_some())
}

pub struct AllProviders {
    builtin: Builtin,
    plugins: Arc<InstalledPlugins>,
}

impl AllProviders {
    pub fn new(plugins: Arc<InstalledPlugins>, remote_states: RemoteStates, subject: Subject) -> AllProviders {
        let mut builtin = Builtin::new(Arc::new(remote_states));
        if subject.uses_store() {
            builtin = builtin.with_store();
        }
        AllProviders { builtin, plugins }
    }
}

impl ProviderFactory for AllProviders {
    fn schemas(&self, source: &ProviderSource) -> Fallible<Arc<dyn Schemas>> {
        if *source == ProviderSource::builtin_terraform() {
            return Ok(self.builtin.schemas());
        }
        self.plugins.schemas(source)
    }

    fn open(&self, source: &ProviderSource) -> Fallible<Arc<dyn Provider>> {
        if *source == ProviderSource::builtin_terraform() {
            return Ok(Arc::new(self.builtin.clone()));
        }
        self.plugins.open(source)
    }
}
