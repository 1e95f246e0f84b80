//! An organization's workspaces: finding, listing, creating, tagging and deleting them. Names here are full names.

use orogen_addr::Dialect;
use orogen_host::Env;
use orogen_host::http::Method;
use orogen_state::{Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{Api, Request, Resource, if_found};
use super::settings::{Mapping, Settings, Tags};
use super::{Context, JsonView};
use crate::remote::store_error;
use crate::{BackendError, ErrorKind};

pub struct Organization {
    pub api: Api,
    pub settings: Settings,
    pub env: Env,
    pub dialect: Dialect,
    pub json_view: Option<JsonView>,
    is_destination: bool,
}

pub type Workspace = Resource<WorkspaceAttributes>;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct WorkspaceAttributes {
    name: String,
    execution_mode: Option<String>,
    /// What older services have in place of the mode.
    operations: Option<bool>,
    pub terraform_version: Option<String>,
    pub locked: Option<bool>,
    pub locked_reason: Option<String>,
    #[serde(default)]
    permissions: Value,
}

#[derive(Deserialize)]
struct Project {
    name: String,
}

impl Workspace {
    pub fn name(&self) -> &str {
        &self.attributes.name
    }

    pub fn execution_mode(&self) -> &str {
        match (&self.attributes.execution_mode, self.attributes.operations) {
            (Some(mode), _) => mode,
            (None, Some(true)) => "remote",
            (None, _) => "local",
        }
    }

    pub fn hides_state(&self) -> bool {
        self.attributes.permissions["can-read-state-versions"] == false
    }
}

impl Organization {
    pub fn new(env: &Env, settings: Settings, context: Context) -> Result<Organization, BackendError> {
        let Context { dialect, discover, json_view, is_destination } = context;
        let api = Api::new(env, &settings, discover)?;
        Ok(Organization { api, settings, env: env.clone(), dialect, json_view, is_destination })
    }

    /// For `map_err`: `action` completes "Could not ... WORKSPACE".
    pub fn failed<'a>(&'a self, action: &'a str, name: &'a str) -> impl Fn(BackendError) -> Error + 'a {
        move |cause| store_error(action, self.settings.location(name), cause)
    }

    /// Without this entitlement every workspace only stores its state, whatever its mode.
    pub fn offers_runs(&self) -> Result<bool> {
        let Settings { host, organization, .. } = &self.settings;
        let set = self.api.one::<Value>(&Request::get(&["organizations", organization, "entitlement-set"]));
        let set = set.map_err(|cause| store_error("read the organization", format!("{host}/{organization}"), cause))?;
        Ok(set.attributes["operations"] != false)
    }

    /// Any workspace of the organization that the token can see.
    pub fn find(&self, name: &str) -> Result<Option<Workspace>> {
        let path = ["organizations", &self.settings.organization, "workspaces", name];
        if_found(self.api.one(&Request::get(&path))).map_err(self.failed("read", name))
    }

    /// A workspace that the block selects. `None` only where a migration may yet create it.
    pub fn selected(&self, name: &str) -> Result<Option<Workspace>> {
        let found = self.find(name)?;
        if self.is_destination {
            return Ok(found);
        }
        let workspace = found.ok_or_else(|| self.absent(name))?;
        if !self.has_tags(&workspace)? {
            return Err(Error::Refused(format!(
                "{} lacks the tags in the cloud block, so it may belong to another configuration. \
                 \"workspace list\" shows those that have them.",
                self.settings.location(name)
            )));
        }
        Ok(Some(workspace))
    }

    pub fn existing(&self, name: &str) -> Result<Workspace> {
        self.selected(name)?.ok_or_else(|| self.absent(name))
    }

    fn absent(&self, name: &str) -> Error {
        let advice = match self.settings.mapping {
            Mapping::Name(_) => "\"init\" creates the workspace that the block names.",
            Mapping::Variable(_) => "A workspace that only TF_WORKSPACE names is never created.",
            Mapping::Prefix(_) | Mapping::Tags(_) => "\"workspace new\" creates one.",
        };
        let location = self.settings.location(name);
        Error::Missing(format!("The workspace {location} does not exist, or the token may not see it. {advice}"))
    }

    /// A search by name also finds those that only resemble the prefix.
    pub fn list(&self) -> Result<Vec<Workspace>> {
        let mut filters = Vec::new();
        if let Mapping::Prefix(prefix) = &self.settings.mapping {
            filters.push(("search[name]", prefix.clone()));
        }
        if let Some(project) = &self.settings.project {
            let Some(id) = self.project_id(project)? else { return Ok(Vec::new()) };
            filters.push(("filter[project][id]", id));
        }
        self.search(filters)
    }

    /// The service decides, since a workspace also inherits its project's tags.
    fn has_tags(&self, workspace: &Workspace) -> Result<bool> {
        if !matches!(self.settings.mapping, Mapping::Tags(_)) {
            return Ok(true);
        }
        let found = self.search(vec![("search[name]", workspace.name().to_owned())])?;
        Ok(found.iter().any(|found| found.id == workspace.id))
    }

    /// Among those that have the block's tags.
    fn search(&self, filters: Vec<(&str, String)>) -> Result<Vec<Workspace>> {
        let Settings { host, organization, mapping, .. } = &self.settings;
        let path = ["organizations", organization, "workspaces"];
        let mut request = Request::get(&path);
        for (name, value) in filters {
            request = request.query(name, value);
        }
        if let Mapping::Tags(tags) = mapping {
            request = request.query("search[tags]", tags.names().join(","));
        }
        if let Mapping::Tags(Tags::Pairs(pairs)) = mapping {
            for (index, (key, value)) in pairs.iter().enumerate() {
                request = request.query(format!("filter[tagged][{index}][key]"), key);
                request = request.query(format!("filter[tagged][{index}][value]"), value);
            }
        }
        let found = self.api.list(request, usize::MAX);
        found.map_err(|cause| store_error("list the workspaces of", format!("{host}/{organization}"), cause))
    }

    /// Its execution mode is the organization's default, as when a peer creates it.
    pub fn create(&self, name: &str) -> Result<Workspace> {
        let mut relationships = json!({});
        match &self.settings.mapping {
            Mapping::Variable(_) => return Err(self.absent(name)),
            Mapping::Tags(tags @ Tags::Names(_)) => relationships["tags"] = tags_document(tags),
            Mapping::Tags(tags @ Tags::Pairs(_)) => relationships["tag-bindings"] = tags_document(tags),
            Mapping::Name(_) | Mapping::Prefix(_) => {}
        }
        if let Some(project) = &self.settings.project {
            relationships["project"] = json!({ "data": { "type": "projects", "id": self.ensure_project(project)? } });
        }
        let data = json!({ "type": "workspaces", "attributes": { "name": name }, "relationships": relationships });
        let path = ["organizations", &self.settings.organization, "workspaces"];
        let workspace = match self.api.one(&Request::post(&path).body(&json!({ "data": data }))) {
            Ok(workspace) => workspace,
            Err(cause) => self.find(name)?.ok_or_else(|| self.failed("create", name)(cause))?,
        };

        let attributes = json!({ "terraform-version": self.dialect.release().to_string() });
        let document = json!({ "data": { "type": "workspaces", "attributes": attributes } });
        match self.api.call(&Request::new(Method::PATCH, &["workspaces", &workspace.id]).body(&document)) {
            Err(cause) if cause.kind() == ErrorKind::Unreachable => Err(self.failed("set the version of", name)(cause)),
            // A service that does not offer this release keeps its latest.
            _ => Ok(workspace),
        }
    }

    pub fn add_tags(&self, workspace: &Workspace) -> Result<()> {
        let Mapping::Tags(tags) = &self.settings.mapping else { return Ok(()) };
        if self.has_tags(workspace)? {
            return Ok(());
        }
        let (method, path): (_, &[&str]) = match tags {
            Tags::Names(_) => (Method::POST, &["workspaces", &workspace.id, "relationships", "tags"]),
            Tags::Pairs(_) => (Method::PATCH, &["workspaces", &workspace.id, "tag-bindings"]),
        };
        let added = self.api.call(&Request::new(method, path).body(&tags_document(tags)));
        added.map_err(self.failed("add the tags to", workspace.name()))
    }

    pub fn delete(&self, workspace: &Workspace, force: bool) -> Result<()> {
        // Only a service that has this permission has the safe way, which more users are allowed.
        let has_safe_way = workspace.attributes.permissions["can-force-delete"].is_boolean();
        let outright = || self.api.call(&Request::new(Method::DELETE, &["workspaces", &workspace.id]));
        let deleted = if has_safe_way {
            match self.api.call(&Request::post(&["workspaces", &workspace.id, "actions", "safe-delete"])) {
                Err(cause) if force && cause.kind() == ErrorKind::Conflict => outright(),
                outcome => outcome,
            }
        } else {
            outright()
        };
        match deleted {
            Err(cause) if cause.kind() == ErrorKind::NotFound && self.find(workspace.name())?.is_none() => Ok(()),
            outcome => outcome.map_err(self.failed("delete", workspace.name())),
        }
    }

    fn project_id(&self, name: &str) -> Result<Option<String>> {
        let path = ["organizations", &self.settings.organization, "projects"];
        let found = self.api.list::<Project>(Request::get(&path).query("filter[names]", name), usize::MAX);
        let found = found.map_err(|cause| store_error("look for the project", format!("{name:?}"), cause))?;
        Ok(found.into_iter().find(|project| project.attributes.name.eq_ignore_ascii_case(name)).map(|found| found.id))
    }

    fn ensure_project(&self, name: &str) -> Result<String> {
        if let Some(id) = self.project_id(name)? {
            return Ok(id);
        }
        let path = ["organizations", &self.settings.organization, "projects"];
        let document = json!({ "data": { "type": "projects", "attributes": { "name": name } } });
        match self.api.one::<Project>(&Request::post(&path).body(&document)) {
            Ok(project) => Ok(project.id),
            Err(cause) => self.project_id(name)?.ok_or(store_error("create the project", format!("{name:?}"), cause)),
        }
    }
}

fn tags_document(tags: &Tags) -> Value {
    let data: Vec<_> = match tags {
        Tags::Names(names) => {
            names.iter().map(|name| json!({ "type": "tags", "attributes": { "name": name } })).collect()
        }
        Tags::Pairs(pairs) => {
            let binding =
                |(key, value)| json!({ "type": "tag-bindings", "attributes": { "key": key, "value": value } });
            pairs.iter().map(binding).collect()
        }
    };
    json!({ "data": data })
}
