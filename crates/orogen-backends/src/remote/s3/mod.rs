//! The `s3` backend, with a lock file, a DynamoDB lock, or both.

mod bucket;
mod dynamo;
mod settings;

use std::sync::Arc;

use orogen_host::{Attempt, Retry};
use orogen_state::{DEFAULT_WORKSPACE, Result, Revision, StateStore, Stored, Workspaces};

use self::bucket::Bucket;
use self::dynamo::Item;
use super::encoding::{check_path, md5_hex};
use super::objects::{Condition, Journals, LockFile, ObjectVersions, Objects, Role};
use super::store::{Slot, Store};
use super::{Kind, Remote, failure, workspace_list};
use crate::error::{BackendError, invalid};
use crate::{Arguments, aws};

pub const KIND: Kind = Kind { name: "s3", schema: settings::schema, unknown_to: settings::unknown_to, connect };

/// How often a state and its digest are read again, in case a write came between the two.
const DIGEST_RETRIES: u32 = 3;

struct Backend {
    client: Arc<aws::Client>,
    bucket: Arc<Bucket>,
    key: String,
    /// Empty, or ends with a slash.
    workspace_prefix: String,
    uses_lock_file: bool,
    table: Option<String>,
}

fn connect(arguments: Arguments<'_>) -> Result<Remote, BackendError> {
    let key = arguments.required("key")?;
    let prefix = arguments.value.get("workspace_key_prefix").and_then(|prefix| prefix.as_str()).unwrap_or("env:");
    for (argument, path) in [("key", key.as_str()), ("workspace_key_prefix", prefix)] {
        check_path(argument, path)?;
        if path.starts_with('/') || path.ends_with('/') {
            return Err(invalid(format!("{argument} cannot start or end with a slash")));
        }
    }
    let client = Arc::new(aws::Client::new(settings::access(arguments)?));
    let has_idle_key = arguments.flag("encrypt") != Some(true)
        && ["kms_key_id", "sse_customer_key"].iter().any(|name| arguments.text(name).is_some());
    let backend = Backend {
        bucket: Arc::new(Bucket::new(client.clone(), arguments)?),
        client,
        key,
        workspace_prefix: if prefix.is_empty() { String::new() } else { format!("{prefix}/") },
        uses_lock_file: arguments.flag("use_lockfile") == Some(true),
        table: arguments.text("dynamodb_table"),
    };
    Ok(Remote::new(backend).warn_if(has_idle_key, "kms_key_id and sse_customer_key are used only with encrypt = true."))
}

impl Backend {
    fn key_of(&self, workspace: &str) -> String {
        match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            _ => format!("{}{workspace}/{}", self.workspace_prefix, self.key),
        }
    }

    fn item(&self, key: &str, suffix: &str) -> Option<Item> {
        let id = format!("{}/{key}{suffix}", self.bucket.name);
        Some(Item { client: self.client.clone(), table: self.table.clone()?, id })
    }
}

impl Workspaces for Backend {
    fn list(&self) -> Result<Vec<String>> {
        let keys = self.bucket.list(&self.workspace_prefix)?;
        let parts = keys.iter().filter_map(|key| key.strip_prefix(&self.workspace_prefix)?.split_once('/'));
        Ok(workspace_list(parts.filter(|(_, key)| *key == self.key).map(|(workspace, _)| workspace)))
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        let key = self.key_of(name);
        let lock_file = self.uses_lock_file.then(|| LockFile {
            objects: self.bucket.clone(),
            name: format!("{key}.tflock"),
            path: format!("{}/{key}", self.bucket.name),
            is_named_by_revision: false,
        });
        let object = Object { bucket: self.bucket.clone(), digest: self.item(&key, "-md5"), key: key.clone() };
        let store = Store::new(self.bucket.locate(&key), object).with_lock(lock_file).with_lock(self.item(&key, ""));
        let versions = ObjectVersions { objects: self.bucket.clone(), name: key.clone() };
        Ok(Box::new(store.with_versions(versions).with_journals(Journals::beside(self.bucket.clone(), &key))))
    }

    fn delete(&self, name: &str) -> Result<()> {
        let key = self.key_of(name);
        self.item(&key, "-md5").map_or(Ok(()), |digest| digest.delete())?;
        self.bucket.delete(&key, Role::State, Condition::Anything)?;
        Journals::beside(self.bucket.clone(), &key).discard();
        Ok(())
    }
}

struct Object {
    bucket: Arc<Bucket>,
    key: String,
    /// The peers refuse a state whose MD5 is not the one recorded here.
    digest: Option<Item>,
}

impl Object {
    /// The state, or why it does not match its digest.
    fn read_and_check(&self) -> Result<Checked> {
        let stored = self.bucket.get(&self.key, Role::State)?;
        let Some(item) = &self.digest else { return Ok(Checked::Sound(stored)) };
        let Some(recorded) = item.digest()? else { return Ok(Checked::Sound(stored)) };
        let found = match stored.as_ref().map(|stored| md5_hex(&stored.bytes)) {
            Some(actual) if actual == recorded => return Ok(Checked::Sound(stored)),
            Some(actual) => format!("its MD5 is {actual}"),
            None => "it is missing".into(),
        };
        Ok(Checked::Mismatch(format!(
            "{found}, but the table {} expects {recorded:?}, so something changed it without the table. \
             If the bucket is right, delete the item {:?}",
            item.table, item.id
        )))
    }
}

enum Checked {
    Sound(Option<Stored>),
    Mismatch(String),
}

impl Slot for Object {
    fn read(&mut self) -> Result<Option<Stored>> {
        Retry::times(DIGEST_RETRIES).run(|| match self.read_and_check() {
            Ok(Checked::Sound(stored)) => Attempt::Final(Ok(stored)),
            Ok(Checked::Mismatch(cause)) => {
                Attempt::transient(Err(failure("trust", self.bucket.locate(&self.key), cause)))
            }
            Err(error) => Attempt::Final(Err(error)),
        })
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>, _: Option<&str>) -> Result<Revision> {
        // Every tool accepts a missing digest, so a kill between these steps leaves a usable state.
        self.digest.as_ref().map_or(Ok(()), Item::delete)?;
        let revision = self.bucket.put(&self.key, Role::State, bytes, expected.into())?;
        self.digest.as_ref().map_or(Ok(()), |item| item.set_digest(&md5_hex(bytes)))?;
        Ok(revision)
    }
}
