//! The `s3` backend, with a lock file, a DynamoDB lock, or both.

mod address;
mod bucket;
mod dynamo;
mod listing;
mod settings;

use std::sync::Arc;

use orogen_host::{Attempt, Retry};
use orogen_state::{DEFAULT_WORKSPACE, Error, Result, Revision, StateStore, Stored, Workspaces};

use self::bucket::Bucket;
use self::dynamo::Item;
use self::listing::Listing;
use super::encoding::md5_hex;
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
    /// Empty, or ends with a slash. It has no `.` or `..`.
    workspace_prefix: String,
    uses_lock_file: bool,
    table: Option<String>,
}

fn connect(arguments: Arguments<'_>) -> Result<Remote, BackendError> {
    let key = arguments.required("key")?;
    let prefix = arguments.text_even_if_empty("workspace_key_prefix").unwrap_or("env:");
    for (argument, path) in [("key", key.as_str()), ("workspace_key_prefix", prefix)] {
        if path.starts_with('/') || path.ends_with('/') {
            return Err(invalid(format!("{argument} cannot start or end with a slash")));
        }
    }
    if matches!(key.as_str(), "." | "..") {
        return Err(invalid("key cannot be only dots"));
    }
    let client = Arc::new(aws::Client::new(settings::access(arguments)?));
    let has_idle_key = arguments.flag("encrypt") != Some(true)
        && ["kms_key_id", "sse_customer_key"].iter().any(|name| arguments.text(name).is_some());
    let has_idle_variant = client.custom_endpoint("s3")?.is_some()
        && client.place("s3").is_ok_and(|place| place.use_fips || place.use_dual_stack);
    let backend = Backend {
        bucket: Arc::new(Bucket::new(client.clone(), arguments)?),
        client,
        key,
        workspace_prefix: resolved(prefix).iter().flat_map(|segment| [*segment, "/"]).collect(),
        uses_lock_file: arguments.flag("use_lockfile") == Some(true),
        table: arguments.text("dynamodb_table"),
    };
    Ok(Remote::new(backend)
        .warn_if(has_idle_key, "kms_key_id and sse_customer_key are used only with encrypt = true.")
        .warn_if(has_idle_variant, "use_fips_endpoint and use_dualstack_endpoint do not apply to a custom endpoint."))
}

/// The segments of a path, as if it named a file: none is empty or `.`, and `..` takes back the one before it.
fn resolved(path: &str) -> Vec<&str> {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments
}

impl Backend {
    /// The peers take the default workspace's key as it is written, and resolve the others.
    fn key_of(&self, workspace: &str) -> Result<String> {
        if workspace == DEFAULT_WORKSPACE {
            return Ok(self.key.clone());
        }
        let segments = resolved(&self.key);
        if segments.first().is_none_or(|first| *first == "..") {
            let text = format!("The key {:?} leads out of a workspace's folder, so only one can use it.", self.key);
            return Err(Error::Refused(text));
        }
        Ok(format!("{}{workspace}/{}", self.workspace_prefix, segments.join("/")))
    }

    /// `None` if these credentials may not list the workspaces, which the documented policy does not let them.
    fn workspaces(&self) -> Result<Option<Vec<String>>> {
        let Listing::Keys(keys) = self.bucket.keys(&self.workspace_prefix)? else { return Ok(None) };
        let wanted = resolved(&self.key).join("/");
        let parts = keys.iter().filter_map(|key| key.strip_prefix(&self.workspace_prefix)?.split_once('/'));
        Ok(Some(workspace_list(parts.filter(|(_, key)| *key == wanted).map(|(workspace, _)| workspace))))
    }

    fn item(&self, key: &str, suffix: &str) -> Option<Item> {
        let id = format!("{}/{key}{suffix}", self.bucket.address.bucket);
        Some(Item { client: self.client.clone(), table: self.table.clone()?, id })
    }
}

impl Workspaces for Backend {
    fn list(&self) -> Result<Vec<String>> {
        Ok(self.workspaces()?.unwrap_or_else(|| workspace_list([])))
    }

    fn may_list(&self) -> Result<bool> {
        Ok(self.workspaces()?.is_some())
    }

    fn contains(&self, name: &str) -> Result<bool> {
        if name == DEFAULT_WORKSPACE {
            return Ok(true);
        }
        match self.workspaces()? {
            Some(names) => Ok(names.iter().any(|found| found == name)),
            None => Ok(self.bucket.revision_of(&self.key_of(name)?)?.is_some()),
        }
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        let key = self.key_of(name)?;
        let lock_file = self.uses_lock_file.then(|| LockFile {
            objects: self.bucket.clone(),
            name: format!("{key}.tflock"),
            path: format!("{}/{key}", self.bucket.address.bucket),
            is_named_by_revision: false,
            seen: None,
        });
        let object = Object {
            bucket: self.bucket.clone(),
            digest: self.item(&key, "-md5"),
            key: key.clone(),
            checks_digest: true,
        };
        let store = Store::new(self.bucket.locate(&key), object).with_place(self.bucket.address.place(&key));
        let store = store.with_lock(lock_file).with_lock(self.item(&key, ""));
        let versions = ObjectVersions { objects: self.bucket.clone(), name: key.clone() };
        Ok(Box::new(store.with_versions(versions).with_journals(Journals::beside(self.bucket.clone(), &key))))
    }

    fn delete(&self, name: &str) -> Result<()> {
        let key = self.key_of(name)?;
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
    checks_digest: bool,
}

impl Object {
    /// The state, or why it does not match its digest.
    fn read_and_check(&self) -> Result<Checked> {
        let stored = self.bucket.get(&self.key, Role::State)?;
        let (Some(item), true) = (&self.digest, self.checks_digest) else { return Ok(Checked::Sound(stored)) };
        // As in the peers, a reader needs no access to the table.
        let Ok(Some(recorded)) = item.digest() else { return Ok(Checked::Sound(stored)) };
        let found = match stored.as_ref().map(|stored| md5_hex(&stored.bytes)) {
            Some(actual) if actual == recorded => return Ok(Checked::Sound(stored)),
            Some(actual) => format!("its MD5 is {actual}"),
            None => "it is missing".into(),
        };
        Ok(Checked::Mismatch(format!(
            "{found}, but the table {} expects {recorded:?}, so something changed it without the table. \
             If the bucket is right, delete the item {:?}. If not, see \"state history\"",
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

    fn skip_checks(&mut self) {
        self.checks_digest = false;
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>, _: Option<&str>) -> Result<Revision> {
        // Every tool accepts a missing digest, so a kill between these steps leaves a usable state.
        self.digest.as_ref().map_or(Ok(()), Item::delete)?;
        let revision = self.bucket.put(&self.key, Role::State, bytes, expected.into())?;
        self.digest.as_ref().map_or(Ok(()), |item| item.set_digest(&md5_hex(bytes)))?;
        Ok(revision)
    }
}
