//! The two blocks' arguments, and the names of workspaces that follow from them.

use std::collections::BTreeMap;

use orogen_provider::{Block, Nesting};
use orogen_state::{DEFAULT_WORKSPACE, Error, Result, is_workspace_name};
use orogen_value::{Type, Value, convert};
use url::Url;

use crate::Arguments;
use crate::error::{BackendError, invalid};
use crate::remote::{optional, required};

const DEFAULT_HOST: &str = "app.terraform.io";

/// Which block leads to the service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Cloud,
    Remote,
}

impl Flavor {
    /// From the type of backend, as the peers record it.
    pub fn named(kind: &str) -> Option<Flavor> {
        match kind {
            "cloud" => Some(Flavor::Cloud),
            "remote" => Some(Flavor::Remote),
            _ => None,
        }
    }

    pub fn schema(self) -> Block {
        let (block, workspaces) = match self {
            Flavor::Cloud => (
                Block::of(optional(Type::String, &["hostname", "organization", "token"])),
                Block::of(optional(Type::String, &["name", "project"]).chain(optional(Type::Dynamic, &["tags"]))),
            ),
            Flavor::Remote => (
                Block::of(optional(Type::String, &["hostname", "token"]).chain(required(&["organization"]))),
                Block::of(optional(Type::String, &["name", "prefix"])),
            ),
        };
        block.with_block("workspaces", Nesting::Single, workspaces)
    }

    /// What the peers ask service discovery for.
    pub(super) fn service(self) -> &'static str {
        match self {
            Flavor::Cloud => "tfe.v2",
            Flavor::Remote => "tfe.v2.1",
        }
    }
}

pub struct Settings {
    pub flavor: Flavor,
    pub host: String,
    pub organization: String,
    pub token: Option<String>,
    pub mapping: Mapping,
    pub project: Option<String>,
}

/// Which of the organization's workspaces the block selects.
pub enum Mapping {
    Name(String),
    /// The one that `TF_WORKSPACE` names, which is never created.
    Variable(String),
    Prefix(String),
    Tags(Tags),
}

pub enum Tags {
    Names(Vec<String>),
    Pairs(BTreeMap<String, String>),
}

impl Settings {
    pub fn read(flavor: Flavor, arguments: Arguments<'_>) -> Result<Settings, BackendError> {
        let variable = |name| if flavor == Flavor::Cloud { arguments.variable(&[name]) } else { None };
        let workspaces = arguments.nested("workspaces");
        let inside = |name| workspaces.and_then(|workspaces| workspaces.text(name));

        let tags = workspaces.and_then(|workspaces| workspaces.value.get("tags")).map(Tags::read).transpose()?;
        let several = tags.flatten().map(Mapping::Tags).or(inside("prefix").map(Mapping::Prefix));
        let choice = match flavor {
            Flavor::Cloud => "name or tags",
            Flavor::Remote => "name or prefix",
        };
        let mapping = match (inside("name"), several, variable("TF_WORKSPACE")) {
            (Some(_), Some(_), _) => return Err(invalid(format!("workspaces can have {choice}, but not both"))),
            (Some(name), None, _) => Mapping::Name(checked("the workspace's name", name)?),
            (None, Some(several), _) => several,
            (None, None, Some(name)) => Mapping::Variable(checked("TF_WORKSPACE", name)?),
            (None, None, None) => return Err(invalid(format!("a workspaces block with {choice} is required"))),
        };

        let host = arguments.text("hostname").or(variable("TF_CLOUD_HOSTNAME"));
        let organization = arguments.text("organization").or(variable("TF_CLOUD_ORGANIZATION"));
        let organization = organization.ok_or_else(|| match flavor {
            Flavor::Cloud => invalid("organization or TF_CLOUD_ORGANIZATION is required"),
            Flavor::Remote => invalid("organization is required"),
        })?;
        Ok(Settings {
            flavor,
            host: host_name(host.as_deref().unwrap_or(DEFAULT_HOST))?,
            organization: checked("organization", organization)?,
            token: arguments.text("token"),
            project: inside("project").or(variable("TF_CLOUD_PROJECT")),
            mapping,
        })
    }

    pub fn only_workspace(&self) -> Option<&str> {
        match (&self.mapping, self.flavor) {
            (Mapping::Name(_), Flavor::Remote) => Some(DEFAULT_WORKSPACE),
            (Mapping::Name(name) | Mapping::Variable(name), _) => Some(name),
            (Mapping::Prefix(_) | Mapping::Tags(_), _) => None,
        }
    }

    /// The service's name for what the command line calls `name`.
    pub fn full_name(&self, name: &str) -> Result<String> {
        match &self.mapping {
            Mapping::Name(full) | Mapping::Variable(full) if self.only_workspace() == Some(name) => Ok(full.clone()),
            Mapping::Name(full) | Mapping::Variable(full) => Err(Error::Refused(format!(
                "The block names the one workspace {}, so it has no workspace {name:?}. If that one is selected, \
                 unset TF_WORKSPACE and run \"init\".",
                self.qualified(full)
            ))),
            _ if name == DEFAULT_WORKSPACE => Err(Error::Refused(
                "This backend has no default workspace. Choose one with \"workspace select\" or TF_WORKSPACE, or \
                 create one with \"workspace new\"."
                    .into(),
            )),
            Mapping::Prefix(prefix) => Ok(format!("{prefix}{name}")),
            Mapping::Tags(_) => Ok(name.to_owned()),
        }
    }

    /// The reverse of [`Self::full_name`].
    pub fn local_name(&self, full: &str) -> Option<String> {
        let name = match &self.mapping {
            Mapping::Name(_) | Mapping::Variable(_) => self.only_workspace()?,
            Mapping::Prefix(prefix) => full.strip_prefix(prefix)?,
            Mapping::Tags(_) => full,
        };
        (is_workspace_name(name) && self.full_name(name).ok()? == full).then(|| name.to_owned())
    }

    /// Also the ID of the workspace's lock, as the peers' `force-unlock` takes it.
    pub fn qualified(&self, full: &str) -> String {
        format!("{}/{full}", self.organization)
    }

    pub fn location(&self, full: &str) -> String {
        format!("{}/{}", self.host, self.qualified(full))
    }
}

impl Tags {
    /// `None` if there are none.
    fn read(value: &Value) -> Result<Option<Tags>, BackendError> {
        if value.is_null() || value.len() == Some(0) {
            return Ok(None);
        }
        let wrong = || invalid("tags must be a set of strings or a map of strings, and no name may be empty");
        let text = |value: &Value| Some(convert(value, &Type::String).ok()?.as_str()?.to_owned());
        let tags = if let Some(items) = value.items() {
            Tags::Names(items.iter().map(text).collect::<Option<_>>().ok_or_else(wrong)?)
        } else {
            let pairs = value.fields().ok_or_else(wrong)?.iter();
            let pairs = pairs.map(|(key, value)| Some((key.to_string(), text(value)?)));
            Tags::Pairs(pairs.collect::<Option<_>>().ok_or_else(wrong)?)
        };
        if tags.names().contains(&"") {
            return Err(wrong());
        }
        // A search joins the names with commas.
        if tags.names().iter().any(|name| name.contains(',')) {
            return Err(invalid("the name of a tag cannot hold a comma"));
        }
        Ok(Some(tags))
    }

    pub fn names(&self) -> Vec<&str> {
        match self {
            Tags::Names(names) => names.iter().map(String::as_str).collect(),
            Tags::Pairs(pairs) => pairs.keys().map(String::as_str).collect(),
        }
    }
}

fn checked(what: &str, name: String) -> Result<String, BackendError> {
    if is_workspace_name(&name) {
        return Ok(name);
    }
    Err(invalid(format!("{what} is {name:?}, but can hold only letters, digits, dashes and underscores")))
}

/// In one spelling, since it says where the journals are.
fn host_name(text: &str) -> Result<String, BackendError> {
    match Url::parse(&format!("https://{text}")) {
        Ok(url) if !text.contains(['/', '\\', '@', '?', '#']) => Ok(url.authority().to_owned()),
        _ => Err(invalid("hostname must be a host's name with an optional port, and not a URL")),
    }
}
