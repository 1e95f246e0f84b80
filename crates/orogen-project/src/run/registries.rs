//! Lets a state keep its provider addresses when the configuration is read in the other dialect.
//!
//! `hashicorp/aws` is one provider under two addresses, one in each default registry. The engine knows only the
//! configuration's. Were that one stored, the tool that wrote the state could no longer plan.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::{AbsResource, Dialect, ProviderSource, ResourceInstance};
use orogen_config::Config;
use orogen_state::{Intent, IntentId, Ledger, Mark, Mutation, Result, State};

/// How the addresses in a state and in its configuration correspond.
pub struct Registries {
    dialect: Dialect,
    /// From an address in the state to the configuration's.
    configured: BTreeMap<ProviderSource, ProviderSource>,
    /// The resources that are stored under such an address.
    foreign: BTreeSet<AbsResource>,
    /// The state names only the other registry, so new resources go there as well.
    is_wholly_foreign: bool,
}

impl Registries {
    pub fn between(state: &State, config: &Config) -> Registries {
        let dialect = config.dialect;
        let stored = state.providers();
        let required = config.provider_requirements();
        let mut configured = BTreeMap::new();
        for source in stored.iter().filter(|source| source.dialect() == Some(dialect.other())) {
            let ours = source.in_registry_of(dialect);
            if !required.contains_key(*source) && required.contains_key(&ours) {
                configured.insert((*source).clone(), ours);
            }
        }
        let foreign = state.resources.iter().filter(|(_, resource)| configured.contains_key(&resource.provider.source));
        Registries {
            dialect,
            foreign: foreign.map(|(addr, _)| addr.clone()).collect(),
            is_wholly_foreign: !configured.is_empty() && stored.iter().all(|source| source.dialect() != Some(dialect)),
            configured,
        }
    }

    /// `state` under the configuration's addresses.
    pub fn for_engine<'s>(&self, state: &'s State) -> Cow<'s, State> {
        if self.configured.is_empty() {
            return Cow::Borrowed(state);
        }
        let mut state = state.clone();
        for resource in state.resources.values_mut() {
            if let Some(source) = self.configured.get(&resource.provider.source) {
                resource.provider.source = source.clone();
            }
        }
        Cow::Owned(state)
    }

    /// `ledger`, for changes that come under the configuration's addresses.
    pub fn keep_in<'l>(&'l self, ledger: &'l mut dyn Ledger) -> impl Ledger + 'l {
        Keeping { registries: self, ledger }
    }

    fn restore(&self, resource: &AbsResource, source: &mut ProviderSource) {
        if (self.is_wholly_foreign || self.foreign.contains(resource)) && source.dialect() == Some(self.dialect) {
            *source = source.in_registry_of(self.dialect.other());
        }
    }
}

struct Keeping<'l> {
    registries: &'l Registries,
    ledger: &'l mut dyn Ledger,
}

impl Ledger for Keeping<'_> {
    fn state(&self) -> &State {
        self.ledger.state()
    }

    fn rebase(&mut self, mut state: State) -> Result<()> {
        for (addr, resource) in &mut state.resources {
            self.registries.restore(addr, &mut resource.provider.source);
        }
        self.ledger.rebase(state)
    }

    fn imported(&mut self, addr: &ResourceInstance) -> Result<()> {
        self.ledger.imported(addr)
    }

    fn begin(&mut self, mut intent: Intent) -> Result<IntentId> {
        self.registries.restore(&intent.addr.resource, &mut intent.provider);
        self.ledger.begin(intent)
    }

    fn record(&mut self, ends: Option<IntentId>, mut mutations: Vec<Mutation>) -> Result<()> {
        for mutation in &mut mutations {
            match mutation {
                Mutation::Set { addr, provider, .. } => self.registries.restore(&addr.resource, &mut provider.source),
                Mutation::Declare { resource, provider } => self.registries.restore(resource, &mut provider.source),
                _ => {}
            }
        }
        self.ledger.record(ends, mutations)
    }

    fn flush(&mut self) -> Result<()> {
        self.ledger.flush()
    }

    fn sync(&mut self) -> Result<Mark> {
        self.ledger.sync()
    }

    fn is_durable(&self, mark: Mark) -> bool {
        self.ledger.is_durable(mark)
    }

    fn tick(&mut self) -> Result<()> {
        self.ledger.tick()
    }
}
