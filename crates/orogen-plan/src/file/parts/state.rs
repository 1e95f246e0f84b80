//! The state that apply starts from, the results of checks, and pending operations.

use std::collections::BTreeMap;

use orogen_addr::{Dialect, ProviderSource};
use orogen_state as live;
use orogen_value::{Str, Value};
use serde::{Deserialize, Serialize};

use crate::file::PlanFileError;
use crate::file::convert::{Restored, Stores, parsed, stored_enum, stored_struct};

#[derive(Serialize, Deserialize)]
pub struct State {
    /// The `resources` of a state file of format 4.
    resources: String,
    outputs: BTreeMap<Str, OutputState>,
    checks: Vec<CheckResults>,
    #[serde(default)]
    dependencies: super::dependencies::Dependencies,
}

impl State {
    pub fn store(state: &live::State) -> live::Result<Self> {
        let (dependencies, resources) = super::dependencies::Dependencies::split(&state.resources);
        Ok(Self {
            dependencies,
            resources: live::resources_to_json(&resources)?,
            outputs: Stores::store(&state.outputs),
            checks: Stores::store(&state.checks),
        })
    }

    pub fn restore(self) -> Restored<live::State> {
        let mut resources = live::resources_from_json(self.resources).map_err(|_| PlanFileError::Damaged)?;
        self.dependencies.restore(&mut resources)?;
        Ok(live::State { resources, outputs: self.outputs.restore()?, checks: self.checks.restore()? })
    }
}

stored_struct! {
    OutputState for live::OutputState {
        value: Value,
        sensitive: bool,
        deprecated: Option<String>,
    }
}

stored_struct! {
    CheckResults for live::CheckResults {
        #[serde(rename = "object_kind")]
        kind: CheckKind,
        config_addr: String,
        status: CheckStatus,
        objects: CheckObjects,
    }
}

/// Null when there are none.
type CheckObjects = Option<Vec<CheckObject>>;

impl Stores<Vec<live::CheckObject>> for CheckObjects {
    fn store(objects: &Vec<live::CheckObject>) -> Self {
        if objects.is_empty() { None } else { Some(Stores::store(objects)) }
    }

    fn restore(self) -> Restored<Vec<live::CheckObject>> {
        self.unwrap_or_default().restore()
    }
}

stored_struct! {
    CheckObject for live::CheckObject {
        #[serde(rename = "object_addr")]
        addr: String,
        status: CheckStatus,
        #[serde(rename = "failure_messages", default)]
        failures: Vec<String>,
    }
}

stored_enum! {
    #[serde(rename_all = "lowercase")]
    CheckKind for live::CheckKind {
        Resource,
        Output,
        Check,
        #[serde(rename = "var")]
        Variable,
    }
}

stored_enum! {
    #[serde(rename_all = "lowercase")]
    CheckStatus for live::CheckStatus {
        Pass,
        Fail,
        Error,
        Unknown,
    }
}

stored_enum! {
    #[serde(rename_all = "lowercase")]
    Operation for live::Operation {
        Create,
        Update,
        Delete,
    }
}

#[derive(Serialize, Deserialize)]
pub struct Pending {
    id: u64,
    operation: Operation,
    address: String,
    #[serde(default)]
    deposed: Option<String>,
    provider: String,
    began: String,
    #[serde(default)]
    known: Vec<(Str, String)>,
    #[serde(default)]
    journal: Option<String>,
}

impl Stores<live::Pending> for Pending {
    fn store(live::Pending { id, intent, began, journal }: &live::Pending) -> Self {
        Self {
            id: id.0,
            operation: Stores::store(&intent.operation),
            address: intent.addr.to_string(),
            deposed: intent.deposed.map(|key| key.to_string()),
            provider: intent.provider.to_string(),
            began: began.to_string(),
            known: intent.known.clone(),
            journal: journal.clone(),
        }
    }

    fn restore(self) -> Restored<live::Pending> {
        let intent = live::Intent {
            addr: parsed(&self.address)?,
            deposed: self.deposed.as_deref().map(parsed).transpose()?,
            operation: self.operation.restore()?,
            provider: ProviderSource::parse(&self.provider, Dialect::default()).map_err(|_| PlanFileError::Damaged)?,
            known: self.known,
        };
        Ok(live::Pending { id: live::IntentId(self.id), intent, began: parsed(&self.began)?, journal: self.journal })
    }
}
