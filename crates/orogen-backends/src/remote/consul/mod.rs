//! The `consul` backend.

mod agent;
mod entry;
mod lock;

use std::sync::Arc;

use orogen_provider::Block;
use orogen_state::{DEFAULT_WORKSPACE, Result, StateStore, Workspaces};
use orogen_value::Type;

use self::agent::Agent;
use self::entry::Entry;
use self::lock::SessionLock;
use super::encoding::check_path;
use super::store::Store;
use super::{Kind, Remote, optional, required, workspace_list};
use crate::Arguments;
use crate::BackendError;

pub const KIND: Kind = Kind { name: "consul", schema, unknown_to: |_| &[], connect };

fn schema() -> Block {
    let texts = ["access_token", "address", "scheme", "datacenter", "http_auth", "ca_file", "cert_file", "key_file"];
    Block::of(required(&["path"]).chain(optional(Type::String, &texts)).chain(optional(Type::Bool, &["gzip", "lock"])))
}

struct Backend {
    agent: Arc<Agent>,
    path: String,
    compresses: bool,
    locks: bool,
}

fn connect(arguments: Arguments<'_>) -> Result<Remote, BackendError> {
    let path = arguments.required("path")?.trim_start_matches('/').to_owned();
    check_path("path", &path)?;
    Ok(Remote::new(Backend {
        agent: Arc::new(Agent::new(arguments)?),
        path,
        compresses: arguments.flag("gzip") == Some(true),
        locks: arguments.flag("lock") != Some(false),
    }))
}

impl Backend {
    fn key(&self, workspace: &str) -> String {
        if workspace == DEFAULT_WORKSPACE { self.path.clone() } else { format!("{}-env:{workspace}", self.path) }
    }

    fn entry(&self, workspace: &str) -> Entry {
        Entry { agent: self.agent.clone(), key: self.key(workspace), compresses: self.compresses }
    }
}

/// The key of something that belongs to the state at `key`.
fn below(key: &str, name: &str) -> String {
    format!("{}/{name}", key.trim_end_matches('/'))
}

impl Workspaces for Backend {
    fn list(&self) -> Result<Vec<String>> {
        let prefix = self.key("");
        Ok(workspace_list(self.agent.keys(&prefix)?.iter().filter_map(|key| key.strip_prefix(&prefix))))
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        let key = self.key(name);
        let lock = self.locks.then(|| SessionLock::new(self.agent.clone(), key.clone()));
        Ok(Box::new(Store::new(self.agent.locate(&key), self.entry(name)).with_lock(lock)))
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.entry(name).delete()
    }
}
