//! Drives a provider as the engine would, and holds it to the rules.

use std::sync::Arc;

use orogen_addr::{Mode, ProviderSource};
use orogen_provider::{
    Answer, Applied, ApplyRequest, Block, PlanRequest, Provider, ProviderFactory, RawState, ReadRequest, RemoteObject,
    Schemas, UpgradeRequest, rules,
};
use orogen_syntax::Diagnostics;
use orogen_value::{Value, json};

pub struct Driver {
    pub provider: Arc<dyn Provider>,
    pub schemas: Arc<dyn Schemas>,
}

/// A block's value from JSON, in which what is left out is null or empty.
pub fn value(block: &Block, text: &str) -> Value {
    rules::normalize_legacy(block, &json::decode(text, block.implied_type()).unwrap())
}

pub fn text<'a>(object: &'a Value, name: &str) -> &'a str {
    object.get(name).unwrap().as_str().unwrap()
}

#[track_caller]
pub fn clean(diagnostics: Diagnostics) {
    assert!(!diagnostics.has_errors(), "{diagnostics}");
}

#[track_caller]
pub fn ok<T>(answer: Answer<T>) -> T {
    clean(answer.diagnostics);
    answer.value.unwrap()
}

impl Driver {
    pub fn configured(factory: &dyn ProviderFactory, source: &ProviderSource, config: &str) -> Self {
        let (schemas, provider) = (factory.schemas(source).unwrap(), factory.open(source).unwrap());
        let config = value(&schemas.provider().block, config);
        clean(provider.validate_provider_config(&config));
        clean(provider.configure(&config));
        Self { provider, schemas }
    }

    pub fn config(&self, mode: Mode, type_name: &str, text: &str) -> Value {
        let config = value(&self.schemas.resource(mode, type_name).unwrap().block, text);
        if !config.is_null() {
            clean(self.provider.validate_resource_config(mode, type_name, &config));
        }
        config
    }

    pub fn absent(&self, type_name: &str) -> RemoteObject {
        RemoteObject::new(self.config(Mode::Managed, type_name, "null"))
    }

    pub fn plan(&self, type_name: &str, prior: &RemoteObject, config: &Value) -> orogen_provider::Planned {
        let block = &self.schemas.resource(Mode::Managed, type_name).unwrap().block;
        let planned = ok(self.provider.plan_change(&PlanRequest {
            type_name,
            prior: &prior.state,
            proposed: &rules::proposed_new(block, &prior.state, config),
            config,
            private: &prior.private,
            identity: prior.identity.as_ref(),
            provider_meta: None,
        }));
        let errors = rules::check_plan(block, &prior.state, config, &planned.object.state);
        assert!(planned.legacy_type_system || errors.is_empty(), "{errors:?}");
        planned
    }

    pub fn apply(&self, type_name: &str, prior: &RemoteObject, config: &str) -> Answer<Applied> {
        let config = &self.config(Mode::Managed, type_name, config);
        let planned = self.plan(type_name, prior, config).object;
        let answer = self.provider.apply_change(&ApplyRequest {
            type_name,
            prior: &prior.state,
            planned: &planned.state,
            config,
            private: &planned.private,
            identity: planned.identity.as_ref(),
            provider_meta: None,
        });
        if let (Some(applied), false) = (&answer.value, answer.diagnostics.has_errors()) {
            let block = &self.schemas.resource(Mode::Managed, type_name).unwrap().block;
            let mismatches = rules::check_compatible(block, &planned.state, &applied.object.state);
            assert!(mismatches.is_empty(), "{mismatches:?}");
        }
        answer
    }

    /// Takes an object through the state's JSON, an upgrade and a refresh.
    pub fn reload(&self, type_name: &str, object: &RemoteObject) -> RemoteObject {
        let schema = self.schemas.resource(Mode::Managed, type_name).unwrap();
        let state = RawState::Json(&json::encode(&object.state, schema.block.implied_type()).unwrap());
        let state = &ok(self.provider.upgrade_state(&UpgradeRequest { type_name, version: schema.version, state }));
        let (private, identity) = (&object.private, object.identity.as_ref());
        ok(self.provider.read_resource(&ReadRequest { type_name, state, private, identity, provider_meta: None }))
    }

    /// Creates an object, checks that the next plan is empty, and deletes it. Gives the object.
    pub fn round_trip(&self, type_name: &str, config: &str) -> RemoteObject {
        let created = ok(self.apply(type_name, &self.absent(type_name), config)).object;
        assert!(created.state.is_wholly_known());
        let reloaded = self.reload(type_name, &created);
        let again = self.plan(type_name, &reloaded, &self.config(Mode::Managed, type_name, config));
        assert_eq!(again.object.state, created.state);
        assert!(ok(self.apply(type_name, &reloaded, "null")).object.state.is_null());
        created
    }
}
