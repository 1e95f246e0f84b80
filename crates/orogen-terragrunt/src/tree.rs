//! What the units of one run share: parsed files, and the results of commands.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use orogen_host::Env;

use crate::Result;
use crate::evaluate::CommandKey;
use crate::file::File;
use crate::unit::Unit;
use crate::world::World;

pub struct Tree {
    /// As Terragrunt would be given it, such as `plan`.
    pub(crate) command: String,
    files: Once<PathBuf, Result<Arc<File>>>,
    pub(crate) commands: Once<CommandKey, std::result::Result<String, String>>,
}

impl Tree {
    pub fn new(command: &str) -> Tree {
        Tree { command: command.to_owned(), files: Once::default(), commands: Once::default() }
    }

    pub fn command(&self) -> &str {
        &self.command
    }

    /// Evaluates the unit in `env`'s directory, from which errors name their files. It needs a deep stack.
    pub fn evaluate(&self, env: &Env, world: &dyn World) -> Result<Unit> {
        crate::evaluate::unit(self, env, world)
    }

    pub(crate) fn file(&self, path: &Path) -> Result<Arc<File>> {
        self.files.get(path.to_owned(), || File::read(path).map(Arc::new))
    }
}

/// Works each value out once, however many threads ask for it.
pub struct Once<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Once(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Once<K, V> {
    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> V {
        let slot = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        slot.get_or_init(make).clone()
    }
}
