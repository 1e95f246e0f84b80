//! State versions, their content and their outputs.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::{Service, User, body_of, document, page, refusal};
use crate::servers::{Answer, Call};

pub struct StateVersion {
    pub workspace: String,
    pub serial: u64,
    pub state: Option<Vec<u8>>,
    pub json_state: Option<Value>,
    pub outputs: Option<Value>,
    lineage: String,
    md5: String,
    /// How many more requests find it pending although it has its content.
    processing: u32,
    is_discarded: bool,
}

impl StateVersion {
    fn status(&self) -> &'static str {
        if self.is_discarded {
            "discarded"
        } else if self.state.is_none() || self.processing > 0 {
            "pending"
        } else {
            "finalized"
        }
    }

    fn fits(&self, state: &[u8]) -> bool {
        let header: Value = serde_json::from_slice(state).unwrap_or_default();
        hex::encode(Md5::digest(state)) == self.md5
            && header["serial"] == self.serial
            && header["lineage"] == self.lineage
    }
}

fn index_of(id: &str) -> Option<usize> {
    id.strip_prefix("sv-")?.parse().ok()
}

impl Service {
    pub fn current(&self, workspace: &str) -> Option<&StateVersion> {
        self.versions.get(self.workspaces.get(workspace)?.current?)
    }

    pub fn current_state(&self, workspace: &str) -> Option<Value> {
        serde_json::from_slice(self.current(workspace)?.state.as_ref()?).ok()
    }

    pub(super) fn create_version(&mut self, call: &Call, workspace: &str, user: User) -> Answer {
        let attributes = &body_of(call)["data"]["attributes"];
        let decoded = |name: &str| STANDARD.decode(attributes[name].as_str()?).ok();
        let parsed = |name| serde_json::from_slice(&decoded(name)?).ok();
        let (Some(serial), Some(md5)) = (attributes["serial"].as_u64(), attributes["md5"].as_str()) else {
            return refusal(422, "serial and md5 are required");
        };
        let version = StateVersion {
            workspace: workspace.into(),
            serial,
            state: decoded("state"),
            json_state: parsed("json-state"),
            outputs: parsed("json-state-outputs"),
            lineage: attributes["lineage"].as_str().unwrap_or_default().into(),
            md5: md5.into(),
            processing: 0,
            is_discarded: false,
        };
        if self.is_old && version.state.is_none() {
            return refusal(422, "param is missing or the value is empty: state");
        }
        if !self.workspaces[workspace].is_locked_by(user) {
            return refusal(409, "The workspace must be locked by the user creating a state version");
        }
        if version.state.as_ref().is_some_and(|state| !version.fits(state)) {
            return refusal(412, "The md5, serial or lineage does not match the content");
        }
        let last = self.versions.iter().rfind(|last| last.workspace == workspace && !last.is_discarded);
        if attributes["force"] != true
            && last.is_some_and(|last| last.lineage != version.lineage || last.serial >= serial)
        {
            return refusal(409, "The lineage must match, and the serial must be greater than the last");
        }
        self.discard_pending(workspace);
        self.versions.push(version);
        if self.is_old {
            self.settle_versions(workspace);
        }
        document(201, self.describe_version(call, self.versions.len() - 1))
    }

    /// Counts as a request about the latest version.
    pub(super) fn is_processing(&mut self, workspace: &str) -> bool {
        let Some(last) = self.versions.iter_mut().rfind(|last| last.workspace == workspace) else { return false };
        last.processing = last.processing.saturating_sub(1);
        last.status() == "pending"
    }

    /// Until the lock is released, the versions that were created under it are only intermediate.
    pub(super) fn settle_versions(&mut self, workspace: &str) {
        self.discard_pending(workspace);
        let latest = self.versions.iter().rposition(|last| last.workspace == workspace && !last.is_discarded);
        self.workspace(workspace).current = latest;
    }

    fn discard_pending(&mut self, workspace: &str) {
        for version in self.versions.iter_mut().filter(|version| version.workspace == workspace) {
            version.is_discarded |= version.status() == "pending";
        }
    }

    pub(super) fn current_version(&self, call: &Call, workspace: &str) -> Option<Answer> {
        Some(document(200, self.describe_version(call, self.workspaces[workspace].current?)))
    }

    pub(super) fn show_version(&mut self, call: &Call, id: &str) -> Option<Answer> {
        let index = index_of(id)?;
        let version = self.versions.get_mut(index)?;
        version.processing = version.processing.saturating_sub(1);
        Some(document(200, self.describe_version(call, index)))
    }

    pub(super) fn list_versions(&self, call: &Call) -> Option<Answer> {
        call.parameter("filter[organization][name]").filter(|name| name == "acme")?;
        let (workspace, status) = (call.parameter("filter[workspace][name]")?, call.parameter("filter[status]"));
        let is_wanted = |version: &StateVersion| {
            version.workspace == workspace && status.as_ref().is_none_or(|status| status == version.status())
        };
        let found = (0..self.versions.len()).rev().filter(|index| is_wanted(&self.versions[*index]));
        Some(page(call, found.map(|index| self.describe_version(call, index)).collect()))
    }

    fn describe_version(&self, call: &Call, index: usize) -> Value {
        let (id, version) = (format!("sv-{index}"), &self.versions[index]);
        let download = if self.links_directly {
            self.file_url(&id, "state")
        } else {
            format!("https://{}/api/state-versions/{id}/hosted_state", call.header("host"))
        };
        let awaits_content = version.state.is_none() && !version.is_discarded;
        let attributes = json!({
            "serial": version.serial,
            "status": version.status(),
            "created-at": format!("2026-01-01T00:{:02}:{:02}.000Z", index / 60, index % 60),
            "hosted-state-download-url": (version.status() == "finalized").then_some(download),
            "hosted-state-upload-url": awaits_content.then(|| self.file_url(&id, "state")),
            "hosted-json-state-upload-url": awaits_content.then(|| self.file_url(&id, "json")),
        });
        let owner = json!({ "data": { "id": format!("ws-{}", version.workspace), "type": "workspaces" } });
        json!({ "id": id, "type": "state-versions", "attributes": attributes, "relationships": { "workspace": owner } })
    }

    /// The link is its own authority, and so a secret.
    pub(super) fn file_url(&self, id: &str, part: &str) -> String {
        format!("{}/s3cret/{id}/{part}", self.files_url)
    }

    pub(super) fn answer_for_file(&mut self, call: &Call) -> Answer {
        if !call.header("authorization").is_empty() {
            self.leaked_by.push(call.header("user-agent").into());
        }
        let (id, part) = call.uri.path().trim_start_matches("/s3cret/").split_once('/').unwrap_or_default();
        let Some(version) = index_of(id).and_then(|index| self.versions.get_mut(index)) else {
            return Answer::new(404, "");
        };
        match (call.method.as_str(), part, &version.state) {
            ("GET", "state", Some(state)) => return Answer::new(200, state.clone()),
            ("PUT", "json", _) if version.json_state.is_none() => {
                version.json_state = serde_json::from_slice(&call.body).ok();
            }
            ("PUT", "state", None) if version.fits(&call.body) => {
                (version.state, version.processing) = (Some(call.body.to_vec()), self.processing_requests);
            }
            _ => return Answer::new(412, ""),
        }
        Answer::new(200, "")
    }

    pub(super) fn list_outputs(&self, workspace: &str) -> Option<Answer> {
        let index = self.workspaces[workspace].current?;
        let names = self.versions[index].outputs.iter().filter_map(Value::as_object).flat_map(|outputs| outputs.keys());
        Some(document(200, names.filter_map(|name| self.describe_output(index, name, false)).collect()))
    }

    pub(super) fn show_output(&self, id: &str) -> Option<Answer> {
        let (index, name) = id.strip_prefix("wsout-")?.split_once('-')?;
        Some(document(200, self.describe_output(index.parse().ok()?, name, true)?))
    }

    fn describe_output(&self, index: usize, name: &str, reveals: bool) -> Option<Value> {
        let output = self.versions.get(index)?.outputs.as_ref()?.get(name)?;
        let attributes = json!({
            "name": name,
            "sensitive": output["sensitive"],
            "value": (reveals || output["sensitive"] == false).then_some(&output["value"]),
            "detailed-type": output["type"],
        });
        Some(
            json!({ "id": format!("wsout-{index}-{name}"), "type": "state-version-outputs", "attributes": attributes }),
        )
    }
}
