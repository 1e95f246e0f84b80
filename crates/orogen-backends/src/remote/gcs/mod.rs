//! The `gcs` backend.

mod bucket;

use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_provider::Block;
use orogen_state::{Result, Revision, StateStore, Stored, Workspaces};
use orogen_value::Type;

use self::bucket::Bucket;
use super::objects::{Condition, Journals, LockFile, ObjectVersions, Objects, Role};
use super::store::{Slot, Store};
use super::{Kind, Remote, optional, required, workspace_list};
use crate::error::{BackendError, invalid};
use crate::{Arguments, google};

pub const KIND: Kind = Kind {
    name: "gcs",
    schema,
    unknown_to: |dialect| if dialect == Dialect::Terraform { &["universe_domain"] } else { &[] },
    connect,
};

fn schema() -> Block {
    let texts = optional(Type::String, &["prefix", "encryption_key", "kms_encryption_key", "storage_custom_endpoint"]);
    Block::of(required(&["bucket"]).chain(texts).chain(google::attributes()))
}

struct Backend {
    bucket: Arc<Bucket>,
    /// Empty, or ends with a slash.
    prefix: String,
}

fn connect(arguments: Arguments<'_>) -> Result<Remote, BackendError> {
    let prefix = arguments.text("prefix").unwrap_or_default();
    if prefix.split('/').any(|folder| folder == "..") {
        return Err(invalid("prefix cannot have \"..\" between its slashes"));
    }
    let folders = prefix.split('/').filter(|folder| !matches!(*folder, "" | "."));
    Ok(Remote::new(Backend {
        bucket: Arc::new(Bucket::new(arguments)?),
        prefix: folders.flat_map(|folder| [folder, "/"]).collect(),
    }))
}

impl Backend {
    fn object(&self, workspace: &str, extension: &str) -> String {
        format!("{}{workspace}.{extension}", self.prefix)
    }
}

impl Workspaces for Backend {
    fn list(&self) -> Result<Vec<String>> {
        let names = self.bucket.list(&self.prefix)?;
        Ok(workspace_list(names.iter().filter_map(|name| name.strip_prefix(&self.prefix)?.strip_suffix(".tfstate"))))
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        let (state, lock) = (self.object(name, "tfstate"), self.object(name, "tflock"));
        let lock = LockFile {
            objects: self.bucket.clone(),
            path: self.bucket.locate(&lock),
            name: lock,
            is_named_by_revision: true,
            seen: None,
        };
        let journals = Journals::beside(self.bucket.clone(), &state);
        let versions = ObjectVersions { objects: self.bucket.clone(), name: state.clone() };
        let store = Store::new(self.bucket.locate(&state), Object { bucket: self.bucket.clone(), name: state });
        Ok(Box::new(store.with_lock(Some(lock)).with_journals(journals).with_versions(versions)))
    }

    fn delete(&self, name: &str) -> Result<()> {
        let state = self.object(name, "tfstate");
        self.bucket.delete(&state, Role::State, Condition::Anything)?;
        Journals::beside(self.bucket.clone(), &state).discard();
        Ok(())
    }
}

struct Object {
    bucket: Arc<Bucket>,
    name: String,
}

impl Slot for Object {
    fn read(&mut self) -> Result<Option<Stored>> {
        self.bucket.get(&self.name, Role::State)
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>, _: Option<&str>) -> Result<Revision> {
        self.bucket.put(&self.name, Role::State, bytes, expected.into())
    }
}
