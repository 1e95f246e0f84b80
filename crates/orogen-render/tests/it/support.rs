//! Builds plans without an engine.

use std::sync::Arc;

use orogen_addr::{Dialect, InstanceKey, Mode, ProviderConfig, ProviderSource};
use orogen_plan::{Action, Change, Plan};
use orogen_provider::{Block, Schema};
use orogen_value::Value;

fn provider() -> ProviderSource {
    ProviderSource::implied("shapes", Dialect::OpenTofu)
}

pub fn change(addr: &str, action: Action, before: Value, after: Value) -> Change {
    Change {
        addr: addr.parse().unwrap(),
        moved_from: None,
        deposed: None,
        provider: ProviderConfig::root(provider()),
        provider_key: InstanceKey::None,
        action,
        reason: None,
        before,
        after,
        planned_identity: None,
        replace_paths: Vec::new(),
        private: Vec::new(),
        importing: None,
        causes: Vec::new(),
    }
}

/// A plan of changes to `shapes_t` resources, which have the given schema.
pub fn plan(block: &Block, mut changes: Vec<Change>) -> Plan {
    changes.sort_by(|a, b| a.addr.cmp(&b.addr));
    let mut plan = Plan { changes, ..Plan::default() };
    plan.schemas.resources.insert((provider(), Mode::Managed, "shapes_t".into()), Arc::new(Schema::new(block.clone())));
    plan
}
