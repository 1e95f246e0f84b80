//! Reads a workspace's state versions.

use std::time::Duration;

use orogen_host::Retry;
use serde::Deserialize;

use super::api::{Api, Request, Resource, if_found, resource_in};
use super::organization::{Organization, Workspace};
use crate::error::{BackendError, ErrorKind};

/// The seconds that the service wants between the snapshots of an apply.
const SNAPSHOT_INTERVAL: &str = "x-terraform-snapshot-interval";

pub type StateVersion = Resource<VersionAttributes>;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct VersionAttributes {
    pub serial: Option<u64>,
    pub created_at: Option<String>,
    status: Option<String>,
    hosted_state_download_url: Option<String>,
    hosted_state_upload_url: Option<String>,
    hosted_json_state_upload_url: Option<String>,
}

/// The answer to a request for the current version.
pub struct Current {
    pub version: Option<StateVersion>,
    pub snapshot_interval: Option<Duration>,
}

/// Waits for about half a minute.
pub fn while_processing() -> Retry {
    Retry { times: 16, longest_pause: Duration::from_secs(2), ..Retry::default() }
}

impl StateVersion {
    pub fn is_pending(&self) -> bool {
        self.attributes.status.as_deref() == Some("pending")
    }

    /// Whether it has its content. An older service has no status, and no version without content.
    pub fn is_finalized(&self) -> bool {
        self.attributes.status.as_deref().is_none_or(|status| status == "finalized")
    }

    /// The service hides the link once it has been used.
    pub fn has_taken_upload(&self) -> bool {
        self.attributes.status.is_some() && self.upload_link().is_none()
    }

    pub fn upload_link(&self) -> Option<&str> {
        link(&self.attributes.hosted_state_upload_url)
    }

    pub fn json_upload_link(&self) -> Option<&str> {
        link(&self.attributes.hosted_json_state_upload_url)
    }

    pub fn download(&self, api: &Api) -> Result<Vec<u8>, BackendError> {
        match link(&self.attributes.hosted_state_download_url) {
            Some(link) => api.download(link),
            None => {
                let kind = if self.is_pending() { ErrorKind::Unreachable } else { ErrorKind::Unexpected };
                Err(BackendError::new(kind, format!("the state version {} has no content", self.id)))
            }
        }
    }
}

fn link(attribute: &Option<String>) -> Option<&str> {
    attribute.as_deref().filter(|link| !link.is_empty())
}

/// The service has one answer for "none" and "not for this token". Taking the second for the first would plan to
/// create everything again.
pub fn current(api: &Api, workspace: &Workspace) -> Result<Current, BackendError> {
    let response = api.send(&Request::get(&["workspaces", &workspace.id, "current-state-version"]))?;
    let version = if_found(resource_in(&response))?;
    if version.is_none() && (workspace.hides_state() || workspace.related_id("current-state-version").is_some()) {
        return Err(BackendError::new(ErrorKind::Denied, "the token may not read its state versions"));
    }
    let seconds = response.header(SNAPSHOT_INTERVAL).and_then(|text| text.parse().ok());
    Ok(Current { version, snapshot_interval: seconds.map(Duration::from_secs) })
}

pub fn by_id(api: &Api, id: &str) -> Result<StateVersion, BackendError> {
    api.one(&Request::get(&["state-versions", id]))
}

/// Newest first.
pub fn newest(
    organization: &Organization,
    workspace: &Workspace,
    status: Option<&str>,
    limit: usize,
) -> Result<Vec<StateVersion>, BackendError> {
    let mut request = Request::get(&["state-versions"])
        .query("filter[organization][name]", &organization.settings.organization)
        .query("filter[workspace][name]", workspace.name());
    if let Some(status) = status {
        request = request.query("filter[status]", status);
    }
    organization.api.list(request, limit)
}
