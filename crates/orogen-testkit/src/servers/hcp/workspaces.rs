//! Projects, workspaces, tags and locks.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Service, User, body_of, document, page, refusal};
use crate::servers::{Answer, Call};

pub struct Workspace {
    pub execution_mode: String,
    pub terraform_version: String,
    /// A tag that is only a name has an empty value.
    pub tags: BTreeMap<String, String>,
    pub project: Option<String>,
    /// The holder and the reason.
    lock: Option<(User, String)>,
    /// An index of the service's versions.
    pub(super) current: Option<usize>,
}

impl Workspace {
    pub fn is_locked(&self) -> bool {
        self.lock.is_some()
    }

    pub(super) fn is_locked_by(&self, user: User) -> bool {
        self.lock.as_ref().is_some_and(|(holder, _)| *holder == user)
    }

    fn add_tags(&mut self, tags: &Value) {
        for tag in tags["data"].as_array().into_iter().flatten() {
            let text = |name: &str| tag["attributes"][name].as_str().map(str::to_owned);
            self.tags.extend(text("name").or(text("key")).map(|key| (key, text("value").unwrap_or_default())));
        }
    }

    fn passes_filters(&self, name: &str, call: &Call) -> bool {
        let names = call.parameter("search[tags]").unwrap_or_default();
        let part = |index, part| call.parameter(&format!("filter[tagged][{index}][{part}]"));
        let mut pairs = (0..).map_while(|index| Some((part(index, "key")?, part(index, "value"))));
        let project = self.project.as_deref().map(project_id);
        name.contains(&call.parameter("search[name]").unwrap_or_default())
            && names.split_terminator(',').all(|name| self.tags.contains_key(name))
            && pairs
                .all(|(key, value)| self.tags.get(&key).is_some_and(|ours| value.is_none_or(|value| value == *ours)))
            && call.parameter("filter[project][id]").is_none_or(|id| Some(id) == project)
    }
}

fn project_id(name: &str) -> String {
    format!("prj-{name}")
}

fn project(name: &str) -> Value {
    json!({ "id": project_id(name), "type": "projects", "attributes": { "name": name } })
}

impl Service {
    pub fn workspace(&mut self, name: &str) -> &mut Workspace {
        self.workspaces.get_mut(name).unwrap_or_else(|| panic!("there is no workspace {name}"))
    }

    pub(super) fn list_projects(&self, call: &Call) -> Answer {
        let wanted = call.parameter("filter[names]");
        let is_wanted = |name: &&String| wanted.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(name));
        page(call, self.projects.iter().filter(is_wanted).map(|name| project(name)).collect())
    }

    pub(super) fn create_project(&mut self, call: &Call) -> Option<Answer> {
        let name = body_of(call)["data"]["attributes"]["name"].as_str()?.to_owned();
        if self.projects.contains(&name) {
            return Some(refusal(422, "Name has already been taken"));
        }
        self.projects.push(name.clone());
        Some(document(201, project(&name)))
    }

    pub(super) fn list_workspaces(&self, call: &Call, user: User) -> Answer {
        let found = self.workspaces.iter().filter(|(name, workspace)| workspace.passes_filters(name, call));
        page(call, found.map(|(name, _)| self.describe(name, user)).collect())
    }

    pub(super) fn create_workspace(&mut self, call: &Call, user: User) -> Option<Answer> {
        let data = &body_of(call)["data"];
        let (name, related) = (data["attributes"]["name"].as_str()?, &data["relationships"]);
        if !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter)) {
            return Some(refusal(422, "Name can only include letters, numbers, - and _"));
        }
        if self.workspaces.contains_key(name) {
            return Some(refusal(422, "Name has already been taken"));
        }
        let project = match related["project"]["data"]["id"].as_str() {
            Some(id) => Some(self.projects.iter().find(|name| project_id(name) == id)?.clone()),
            None => None,
        };
        let mut workspace = Workspace {
            execution_mode: "local".into(),
            terraform_version: data["attributes"]["terraform-version"].as_str().unwrap_or("latest").into(),
            tags: BTreeMap::new(),
            project,
            lock: None,
            current: None,
        };
        workspace.add_tags(&related["tags"]);
        workspace.add_tags(&related["tag-bindings"]);
        self.workspaces.insert(name.into(), workspace);
        Some(document(201, self.describe(name, user)))
    }

    pub(super) fn act_on(&mut self, name: &str, call: &Call, path: &[&str], user: User) -> Option<Answer> {
        let (workspace, body) = (self.workspaces.get_mut(name)?, body_of(call));
        match (call.method.as_str(), path) {
            ("GET", []) => {}
            ("PATCH", []) => {
                workspace.terraform_version = body["data"]["attributes"]["terraform-version"].as_str()?.into();
            }
            ("POST", ["relationships", "tags"]) => {
                workspace.add_tags(&body);
                return Some(Answer::new(204, ""));
            }
            ("GET" | "PATCH", ["tag-bindings"]) => {
                workspace.add_tags(&body);
                let binding = |(key, value)| json!({ "id": key, "type": "tag-bindings", "attributes": { "key": key, "value": value } });
                return Some(document(200, workspace.tags.iter().map(binding).collect()));
            }
            ("POST", ["actions", "lock"]) if workspace.is_locked() => return Some(refusal(409, "already locked")),
            ("POST", ["actions", "lock"]) => {
                let reason = body["reason"].as_str().or(body["data"]["attributes"]["reason"].as_str());
                workspace.lock = Some((user, reason.unwrap_or_default().into()));
            }
            ("POST", ["actions", "force-unlock"]) if user != User::Administrator => return None,
            ("POST", ["actions", "unlock" | "force-unlock"]) if !workspace.is_locked() => {
                return Some(refusal(409, "already unlocked"));
            }
            ("POST", ["actions", "unlock"]) if !workspace.is_locked_by(user) => {
                return Some(refusal(409, "locked by a different user"));
            }
            ("POST", ["actions", action @ ("unlock" | "force-unlock")]) => {
                if *action == "unlock"
                    && let Some(status) = self.delayed_unlocks.pop().or(self.is_processing(name).then_some(400))
                {
                    return Some(refusal(
                        status,
                        "Unable to unlock workspace. The latest state version is still pending.",
                    ));
                }
                self.workspace(name).lock = None;
                self.settle_versions(name);
            }
            ("POST", ["actions", "safe-delete"]) | ("DELETE", []) => {
                return Some(self.delete(name, path.is_empty(), user));
            }
            ("GET", ["current-state-version-outputs"]) => return self.list_outputs(name),
            _ if user == User::OutputReader => return None,
            ("GET", ["current-state-version"]) => return self.current_version(call, name),
            ("POST", ["state-versions"]) => return Some(self.create_version(call, name, user)),
            _ => return None,
        }
        Some(document(200, self.describe(name, user)))
    }

    fn delete(&mut self, name: &str, force: bool, user: User) -> Answer {
        if force && user != User::Administrator {
            return refusal(403, "not authorized to force delete");
        }
        let state = self.current_state(name).unwrap_or_default();
        let has_resources = state["resources"].as_array().is_some_and(|resources| !resources.is_empty());
        if !force && (has_resources || self.workspaces[name].is_locked()) {
            return refusal(409, "Workspace cannot be safely deleted because it is still managing resources");
        }
        self.workspaces.remove(name);
        self.versions
            .iter_mut()
            .filter(|version| version.workspace == name)
            .for_each(|version| version.workspace.clear());
        Answer::new(204, "")
    }

    fn describe(&self, name: &str, user: User) -> Value {
        let workspace = &self.workspaces[name];
        let permissions = json!({
            "can-read-state-versions": user != User::OutputReader,
            "can-read-state-outputs": true,
            "can-force-delete": user == User::Administrator,
        });
        let attributes = json!({
            "name": name,
            "execution-mode": workspace.execution_mode,
            "operations": workspace.execution_mode != "local",
            "terraform-version": workspace.terraform_version,
            "locked": workspace.is_locked(),
            "locked-reason": workspace.lock.as_ref().map(|(_, reason)| reason),
            "tag-names": workspace.tags.keys().collect::<Vec<_>>(),
            "permissions": permissions,
        });
        let mut relationships = json!({ "organization": { "data": { "id": "acme", "type": "organizations" } } });
        if let Some((holder, _)) = workspace.lock {
            relationships["locked-by"] = json!({ "data": { "id": format!("user-{}", holder as u8), "type": "users" } });
        }
        if let Some(index) = workspace.current {
            relationships["current-state-version"] =
                json!({ "data": { "id": format!("sv-{index}"), "type": "state-versions" } });
        }
        json!({ "id": format!("ws-{name}"), "type": "workspaces", "attributes": attributes, "relationships": relationships })
    }
}
