//! The outputs that the service keeps beside a state, for tokens that may read nothing else.

use std::collections::BTreeMap;

use orogen_state::{OutputState, Result};
use orogen_value::{Str, Value, json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::api::{Api, Request};
use super::organization::{Organization, Workspace};
use super::versions::while_processing;
use crate::error::{BackendError, ErrorKind, unexpected};

pub type Outputs = BTreeMap<Str, OutputState>;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Attributes {
    name: String,
    sensitive: bool,
    value: Option<Box<RawValue>>,
    detailed_type: Option<Box<RawValue>>,
}

/// The `outputs` of a state, as `show -json` has them.
pub fn for_the_service(state: &[u8]) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct File<'a> {
        #[serde(borrow)]
        outputs: BTreeMap<String, Output<'a>>,
    }
    #[derive(Deserialize, Serialize)]
    struct Output<'a> {
        #[serde(default)]
        sensitive: bool,
        #[serde(borrow)]
        value: &'a RawValue,
        #[serde(borrow, rename = "type")]
        ty: &'a RawValue,
    }
    serde_json::to_vec(&serde_json::from_slice::<File>(state).ok()?.outputs).ok()
}

pub fn read(organization: &Organization, workspace: &Workspace) -> Result<Outputs> {
    fetch(&organization.api, workspace).map_err(organization.failed("read the outputs of", workspace.name()))
}

fn fetch(api: &Api, workspace: &Workspace) -> Result<Outputs, BackendError> {
    let path = ["workspaces", &workspace.id, "current-state-version-outputs"];
    let mut outputs = Outputs::new();
    for mut output in api.list::<Attributes>(Request::get(&path).retry(while_processing()), usize::MAX)? {
        // The list has null in place of a sensitive value.
        if output.attributes.sensitive {
            output = api.one(&Request::get(&["state-version-outputs", &output.id]))?;
        }
        let Attributes { name, sensitive, .. } = &output.attributes;
        let value = decode(&output.attributes)
            .ok_or_else(|| unexpected(format!("the value of {name:?} is withheld, or does not fit its type")))?;
        outputs.insert(name.as_str().into(), OutputState { value, sensitive: *sensitive, deprecated: None });
    }
    // Taking that for a state with no outputs would make a reader fall back on its defaults.
    if outputs.is_empty() {
        let cause =
            "the service has none, as for a state that is encrypted, and the token may not read the state itself";
        return Err(BackendError::new(ErrorKind::Denied, cause));
    }
    Ok(outputs)
}

/// A state holds no output that is null.
fn decode(output: &Attributes) -> Option<Value> {
    let text = output.value.as_ref()?.get();
    match &output.detailed_type {
        Some(ty) => json::decode(text, &json::decode_type(ty.get()).ok()?).ok(),
        None => json::decode_implied(text).ok(),
    }
}
