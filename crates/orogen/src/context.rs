//! What every command is given.

use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_host::Env;
use orogen_project::{Entry, Log, Root, RootOptions, Runtime, detect_dialect};

use crate::identity::Identity;
use crate::outcome::Fallible;
use crate::ui::Ui;

pub struct Context {
    pub runtime: Runtime,
    /// In the `-chdir` directory. The process itself stays where it was started.
    pub env: Env,
    /// The root that `-root` names before the command. `env` is then its own.
    pub entry: Option<Entry>,
    pub identity: Identity,
    pub ui: Arc<Ui>,
    pub log: Log,
}

impl Context {
    /// Opens the root module. `options` need hold only what the command's own flags say.
    pub fn open(&self, options: RootOptions) -> Fallible<Root> {
        let mut options = self.complete(options);
        if let Some(entry) = &self.entry {
            options = entry.added_to(options);
        }
        let root = Root::open(&self.runtime, self.env.clone(), self.ui.clone(), options)?;
        self.ui.use_dialect(root.dialect());
        Ok(root)
    }

    /// Adds what holds for every command.
    pub fn complete(&self, options: RootOptions) -> RootOptions {
        RootOptions {
            dialect: self.identity.dialect(),
            cancel: self.ui.cancel.clone(),
            log: self.log.clone(),
            show_sensitive: self.ui.style().show_sensitive,
            ..options
        }
    }

    /// For a command that has not opened the root.
    pub fn dialect(&self) -> Dialect {
        detect_dialect(&self.env, self.identity.dialect(), None)
    }
}
