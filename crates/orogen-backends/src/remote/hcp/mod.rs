//! The `cloud` block and the `remote` backend: states in HCP Terraform, or in another service that has its API.

mod api;
mod lock;
mod organization;
mod outputs;
mod settings;
mod store;
mod upload;
mod versions;

use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_state::{Error, Result, StateStore, Workspaces};
use url::Url;

use self::organization::Organization;
pub use self::outputs::Outputs;
pub use self::settings::Flavor;
use self::settings::{Mapping, Settings};
use self::store::Store;
use crate::{Arguments, BackendError};

/// From a host, a service's ID and the block's token, to the service's URL and the token that may be sent there.
pub type Discover = Box<dyn Fn(&str, &str, Option<&str>) -> Result<(Url, Option<String>), BackendError> + Send + Sync>;

/// From a state that is not encrypted to what `show -json` prints of it, if the providers' schemas are at hand.
pub type JsonView = Arc<dyn Fn(&[u8]) -> Option<Vec<u8>> + Send + Sync>;

/// What the backend needs besides its arguments.
pub struct Context {
    pub dialect: Dialect,
    pub discover: Discover,
    pub json_view: Option<JsonView>,
    /// For where a migration goes: a workspace that is absent reads as empty, and is created when it is locked.
    /// Otherwise it is an error, since the service answers the same for one that the token may not see.
    pub is_destination: bool,
}

/// The workspaces that one block selects. Each has a name on the command line, and a full name in the service.
#[derive(Clone)]
pub struct Hcp(Arc<Organization>);

/// How a workspace is set up whose plans and applies run in the service.
pub struct RemoteExecution {
    /// The organization and the full name.
    pub workspace: String,
    pub mode: String,
    /// `latest`, a version or a constraint.
    pub terraform_version: Option<String>,
}

impl Hcp {
    /// Checks the arguments and reaches nothing.
    pub fn connect(flavor: Flavor, arguments: Arguments<'_>, context: Context) -> Result<Hcp, BackendError> {
        let settings = Settings::read(flavor, arguments)?;
        Ok(Hcp(Arc::new(Organization::new(arguments.env, settings, context)?)))
    }

    pub fn flavor(&self) -> Flavor {
        self.0.settings.flavor
    }

    /// Fails unless the token is valid and can see the organization.
    pub fn check_access(&self) -> Result<()> {
        self.0.offers_runs().map(drop)
    }

    /// The one workspace, if the block names it.
    pub fn only_workspace(&self) -> Option<&str> {
        self.0.settings.only_workspace()
    }

    /// Whether workspaces are chosen by tags, so that their names are shared with the whole organization.
    pub fn has_tags(&self) -> bool {
        matches!(self.0.settings.mapping, Mapping::Tags(_))
    }

    /// What this block calls the very workspace that `other` calls `name`, if it can reach that one.
    pub fn name_for(&self, other: &Hcp, name: &str) -> Option<String> {
        let (ours, theirs) = (&self.0.settings, &other.0.settings);
        if ours.host != theirs.host || ours.organization != theirs.organization {
            return None;
        }
        // From one prefix to another, the short names stay and the states move.
        if matches!((&ours.mapping, &theirs.mapping), (Mapping::Prefix(new), Mapping::Prefix(old)) if new != old) {
            return None;
        }
        ours.local_name(&theirs.full_name(name).ok()?)
    }

    /// Makes a workspace one of this block's: creates it, or gives it the tags.
    pub fn adopt(&self, name: &str) -> Result<()> {
        let name = self.0.settings.full_name(name)?;
        match self.0.find(&name)? {
            Some(workspace) => self.0.add_tags(&workspace),
            None => self.0.create(&name).map(drop),
        }
    }

    /// `None` if the service only stores the workspace's state.
    pub fn remote_execution(&self, name: &str) -> Result<Option<RemoteExecution>> {
        let name = self.0.settings.full_name(name)?;
        let Some(workspace) = self.0.selected(&name)? else { return Ok(None) };
        let mode = workspace.execution_mode().to_owned();
        if mode == "local" || !self.0.offers_runs()? {
            return Ok(None);
        }
        let terraform_version = workspace.attributes.terraform_version;
        Ok(Some(RemoteExecution { workspace: self.0.settings.qualified(&name), mode, terraform_version }))
    }

    /// Whether the token may not read a workspace's state. It may still read the [outputs](Self::outputs).
    pub fn hides_state(&self, name: &str) -> Result<bool> {
        let workspace = self.0.selected(&self.0.settings.full_name(name)?)?;
        Ok(workspace.is_some_and(|workspace| workspace.hides_state()))
    }

    /// The outputs as the service has taken them from the state.
    pub fn outputs(&self, name: &str) -> Result<Outputs> {
        outputs::read(&self.0, &self.0.existing(&self.0.settings.full_name(name)?)?)
    }

    /// Deletes a workspace although it has objects, which [`Workspaces::delete`] leaves the service to refuse.
    pub fn force_delete(&self, name: &str) -> Result<()> {
        self.0.delete(&self.0.existing(&self.0.settings.full_name(name)?)?, true)
    }
}

impl Workspaces for Hcp {
    /// Only the `remote` backend with a `name` has the default workspace.
    fn list(&self) -> Result<Vec<String>> {
        if let Some(only) = self.only_workspace() {
            return Ok(vec![only.to_owned()]);
        }
        let found = self.0.list()?;
        let mut names: Vec<_> = found.iter().filter_map(|found| self.0.settings.local_name(found.name())).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        Ok(Box::new(Store::new(Arc::clone(&self.0), self.0.settings.full_name(name)?)))
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.0.delete(&self.0.existing(&self.0.settings.full_name(name)?)?, false)
    }

    fn reserve(&self, name: &str) -> Result<bool> {
        if self.only_workspace().is_some() {
            return Err(Error::Refused("The block names one workspace. Tags or a prefix allow several.".into()));
        }
        let name = self.0.settings.full_name(name)?;
        // The peers give it the tags, and call it new although it may hold another configuration's state.
        if self.0.find(&name)?.is_some() {
            return Err(Error::Refused(format!(
                "{} exists, but lacks the block's tags or is in another project. Choose another name, or change \
                 that workspace in the service.",
                self.0.settings.location(&name)
            )));
        }
        self.0.create(&name).map(|_| true)
    }
}
