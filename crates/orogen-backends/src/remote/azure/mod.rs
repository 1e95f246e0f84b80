//! The `azurerm` backend: a blob for each workspace, locked by a lease.

mod access;
mod blob;
mod container;
mod listing;

use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_provider::Block;
use orogen_state::{DEFAULT_WORKSPACE, Result, StateStore, Workspaces};
use orogen_value::Type;

use self::blob::Blob;
use self::container::Container;
use super::encoding::check_path;
use super::objects::{Condition, Journals, ObjectVersions, Objects, Role};
use super::store::Store;
use super::{Kind, Remote, optional, required, workspace_list};
use crate::azure::{self, Settings};
use crate::{Arguments, BackendError};

pub const KIND: Kind = Kind { name: "azurerm", schema, unknown_to, connect };

const TEXTS: [&str; 6] =
    ["resource_group_name", "endpoint", "customer_provided_key", "encryption_scope", "access_key", "sas_token"];
const FLAGS: [&str; 3] = ["snapshot", "lookup_blob_endpoint", "use_azuread_auth"];

fn schema() -> Block {
    Block::of(
        required(&["storage_account_name", "container_name", "key"])
            .chain(azure::attributes())
            .chain(optional(Type::String, &TEXTS))
            .chain(optional(Type::Bool, &FLAGS))
            .chain(optional(Type::Number, &["timeout_seconds"])),
    )
}

fn unknown_to(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        Dialect::OpenTofu => &[
            "customer_provided_key",
            "encryption_scope",
            "ado_service_connection_id",
            "ado_pipeline_service_connection_id",
            "lookup_blob_endpoint",
        ],
        Dialect::Terraform => {
            &["customer_provided_key", "encryption_scope", "ado_service_connection_id", "timeout_seconds"]
        }
    }
}

struct Backend {
    container: Arc<Container>,
    key: String,
    takes_snapshots: bool,
}

fn connect(arguments: Arguments<'_>) -> Result<Remote, BackendError> {
    let (settings, key) = (Settings { arguments }, arguments.required("key")?);
    check_path("key", &key)?;
    let takes_snapshots = settings.flag("snapshot")? == Some(true);
    Ok(Remote::new(Backend { container: Arc::new(Container::new(settings)?), key, takes_snapshots }).warn_if(
        settings.text("endpoint").is_some(),
        "endpoint has no effect: name a custom cloud with metadata_host.",
    ))
}

impl Backend {
    fn blob_name(&self, workspace: &str) -> String {
        if workspace == DEFAULT_WORKSPACE { self.key.clone() } else { format!("{}env:{workspace}", self.key) }
    }

    /// Not beside the workspace's own blob, where the name would start as those of the workspaces do.
    fn journals(&self, workspace: &str) -> Journals {
        Journals::beside(self.container.clone(), &format!("{}.{workspace}", self.key))
    }
}

impl Workspaces for Backend {
    fn list(&self) -> Result<Vec<String>> {
        let prefix = self.blob_name("");
        Ok(workspace_list(self.container.list(&prefix)?.iter().filter_map(|name| name.strip_prefix(&prefix))))
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        let blob = Blob {
            container: self.container.clone(),
            name: self.blob_name(name),
            takes_snapshots: self.takes_snapshots,
        };
        let versions = ObjectVersions { objects: self.container.clone(), name: blob.name.clone() };
        let store = Store::new(self.container.locate(&blob.name), blob.clone());
        Ok(Box::new(store.with_lock(Some(blob)).with_journals(self.journals(name)).with_versions(versions)))
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.container.delete(&self.blob_name(name), Role::State, Condition::Anything)?;
        self.journals(name).discard();
        Ok(())
    }
}
