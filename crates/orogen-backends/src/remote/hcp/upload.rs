//! Creates a state version.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::Attempt;
use orogen_host::http::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{Request, complaints, resource_in};
use super::organization::{Organization, Workspace};
use super::outputs;
use super::settings::Flavor;
use super::versions::{self, StateVersion, while_processing};
use crate::error::{BackendError, ErrorKind, unexpected};
use crate::remote::encoding::md5_hex;

/// How many versions are searched for one whose creation lost its answer.
const RECENT_VERSIONS: usize = 5;

/// What a state shows even when it is encrypted.
#[derive(Deserialize)]
pub struct Header {
    pub lineage: String,
    pub serial: u64,
    encrypted_data: Option<IgnoredAny>,
}

pub struct Upload<'a> {
    organization: &'a Organization,
    workspace: &'a Workspace,
    bytes: &'a [u8],
    attributes: Value,
    serial: u64,
    json_view: Option<Vec<u8>>,
}

impl<'a> Upload<'a> {
    /// `force` lifts the service's rule that the lineage stays and the serial rises.
    pub fn new(
        organization: &'a Organization,
        workspace: &'a Workspace,
        bytes: &'a [u8],
        header: &Header,
        force: bool,
    ) -> Self {
        let Header { lineage, serial, encrypted_data } = header;
        let mut attributes = json!({ "lineage": lineage, "serial": serial, "md5": md5_hex(bytes), "force": force });
        let mut json_view = None;
        // OpenTofu sends both of these in the clear even so, which gives away what the encryption is to hide.
        if encrypted_data.is_none() {
            if let Some(outputs) = outputs::for_the_service(bytes) {
                attributes["json-state-outputs"] = STANDARD.encode(outputs).into();
            }
            if organization.settings.flavor == Flavor::Cloud {
                json_view = organization.json_view.as_ref().and_then(|view| view(bytes));
            }
        }
        Upload { organization, workspace, bytes, attributes, serial: *serial, json_view }
    }

    /// The version, which may still lack its content.
    pub fn create(&self) -> Result<StateVersion, BackendError> {
        let post = |attributes: &Value| {
            let document = json!({ "data": { "type": "state-versions", "attributes": attributes } });
            let path = ["workspaces", &self.workspace.id, "state-versions"];
            self.organization.api.send(&Request::post(&path).body(&document))
        };
        let mut response = post(&self.attributes)?;
        // An older service has no upload URLs, and misses the parameter `state`.
        if response.status == StatusCode::UNPROCESSABLE_ENTITY && complaints(&response).contains("state") {
            let mut attributes = self.attributes.clone();
            attributes["state"] = STANDARD.encode(self.bytes).into();
            if let Some(view) = &self.json_view {
                attributes["json-state"] = STANDARD.encode(view).into();
            }
            response = post(&attributes)?;
        }
        resource_in(&response)
    }

    /// The serial may be taken by an attempt of ours whose answer was lost. Ask only under the lock: otherwise a
    /// pending version may be someone else's.
    pub fn earlier_attempt(&self) -> Result<Option<StateVersion>, BackendError> {
        let recent = versions::newest(self.organization, self.workspace, None, RECENT_VERSIONS)?;
        let Some(version) = recent.into_iter().find(|version| version.attributes.serial == Some(self.serial)) else {
            return Ok(None);
        };
        let version = self.complete(version)?;
        Ok((version.download(&self.organization.api)? == self.bytes).then_some(version))
    }

    /// Sends the content if the version lacks it, and waits until the service has taken it. The journal is deleted
    /// next, and the service discards a version that stays pending.
    pub fn complete(&self, version: StateVersion) -> Result<StateVersion, BackendError> {
        let api = &self.organization.api;
        let mut sent = Ok(());
        if let Some(link) = version.upload_link() {
            if let (Some(link), Some(view)) = (version.json_upload_link(), &self.json_view) {
                // The view is optional, and the state must not be lost for its sake.
                let _ = api.upload(link, view);
            }
            sent = api.upload(link, self.bytes);
        } else if version.is_finalized() {
            return Ok(version);
        }
        let version = while_processing().run(|| match (versions::by_id(api, &version.id), &sent) {
            // A link is good once, so a refusal may only follow an upload whose answer was lost.
            (Ok(now), Err(cause)) if !now.has_taken_upload() => Attempt::Final(Err(cause.clone())),
            (Ok(now), _) if now.is_pending() => Attempt::transient(Ok(now)),
            (outcome, _) => Attempt::Final(outcome),
        })?;
        if version.is_pending() {
            return Err(BackendError::new(ErrorKind::Unreachable, "the service is still processing the state version"));
        }
        if !version.is_finalized() {
            return Err(unexpected(format!("the service has discarded the state version {}", version.id)));
        }
        Ok(version)
    }
}
