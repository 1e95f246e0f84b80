//! Saves starting a plugin for each run, where runs only ask it to validate.

use std::collections::BTreeSet;
use std::sync::Arc;

use orogen_addr::ProviderSource;
use orogen_config::Config;
use orogen_provider::pool::ProviderPool;
use orogen_provider::{Provider, ProviderFactory, Schemas};
use orogen_syntax::Diagnostics;

use crate::providers::Chosen;

/// The factory of one run.
pub struct Processes {
    pub factory: Arc<dyn ProviderFactory>,
    /// That of the whole suite. It serves the `mocked` providers, which nobody configures.
    pub shared: Arc<ProviderPool>,
    pub mocked: BTreeSet<ProviderSource>,
}

/// The providers whose every configuration is a mock.
pub fn wholly_mocked(config: &Config, chosen: &Chosen) -> BTreeSet<ProviderSource> {
    let mocks = chosen.iter().filter(|(_, provider)| provider.mock.is_some()).map(|(address, _)| address);
    let is_mock = |source, alias| mocks.clone().any(|mock| (&mock.source, &mock.alias) == (source, alias));
    let defaults = mocks.clone().filter(|mock| mock.alias.is_none());
    let mut mocked: BTreeSet<_> = defaults.map(|mock| mock.source.clone()).collect();
    for node in &config.modules {
        for block in node.module.providers.values() {
            if node.parent.is_some() || !is_mock(&block.source, &block.alias) {
                mocked.remove(&block.source);
            }
        }
    }
    mocked
}

impl ProviderFactory for Processes {
    fn schemas(&self, source: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostics> {
        self.factory.schemas(source)
    }

    fn open(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostics> {
        if self.mocked.contains(source) { self.shared.unconfigured(source) } else { self.factory.open(source) }
    }
}
