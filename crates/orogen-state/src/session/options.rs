use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use orogen_addr::Dialect;
use orogen_host::{Cancel, Env};

use crate::disk::{Disk, OsDisk};
use crate::encryption::Cipher;
use crate::{OsRuntime, Runtime};

/// How a session treats its state. A relative path starts from the root module's directory, and is shown as it is.
#[derive(Clone)]
pub struct Options {
    /// Names the user in a lock.
    pub env: Env,
    pub dialect: Dialect,
    /// Encrypts the state, and its journal, backup and history.
    pub cipher: Cipher,
    /// The working directory's `.terraform`. It holds the journals that cannot be written where they belong.
    pub data_dir: PathBuf,
    /// Where the journals were while this state was a local one, if another tool may have migrated it since.
    pub former_journals: Option<PathBuf>,
    /// The histories that are kept encrypted besides the state's own. With `None`, not even that one is touched.
    pub histories_to_encrypt: Option<Vec<PathBuf>>,
    /// Where to leave the result if it cannot be saved, in order of preference.
    pub rescue_dirs: Vec<PathBuf>,
    /// How long an apply runs between full snapshots.
    pub snapshot_interval: Duration,
    /// How long to wait for a backend that has stopped answering.
    pub outage_limit: Duration,
    /// How many snapshots of a local state to keep.
    pub history_length: usize,
    /// Takes a damaged state for none, for commands that are about to replace it.
    pub accept_damaged: bool,
    /// Does so too with a state that cannot be decrypted or fails its store's checks, if the store keeps its versions.
    pub is_for_history: bool,
    /// Cuts the wait for a backend short.
    pub cancel: Cancel,
    /// Tells the user at once that a wait for the backend begins or ends.
    pub notify: Arc<dyn Fn(&str) + Send + Sync>,
    pub disk: Arc<dyn Disk>,
    pub runtime: Arc<dyn Runtime>,
}

impl Options {
    /// No encryption, and the files of the root module in `env`.
    pub fn new(env: &Env) -> Self {
        Self {
            env: env.clone(),
            dialect: Dialect::default(),
            cipher: Cipher::default(),
            data_dir: ".terraform".into(),
            former_journals: None,
            histories_to_encrypt: Some(Vec::new()),
            rescue_dirs: vec![PathBuf::new(), env.temp_dir()],
            snapshot_interval: Duration::from_secs(20),
            outage_limit: Duration::from_secs(300),
            history_length: 10,
            accept_damaged: false,
            is_for_history: false,
            cancel: Cancel::default(),
            notify: Arc::new(|_| {}),
            disk: Arc::new(OsDisk::new(env)),
            runtime: Arc::new(OsRuntime),
        }
    }
}
