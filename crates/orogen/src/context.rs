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
    pub command: &'static str,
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
        // Under a peer's name, it may be Terragrunt itself that runs this command.
        let unit = match self.identity.is_link() && self.entry.is_none() {
            true => None,
            false => Root::open_unit(&self.runtime, &self.env, self.ui.clone(), &options)?,
        };
        let root = unit.map_or_else(|| Root::open(&self.runtime, self.env.clone(), self.ui.clone(), options), Ok)?;
        self.ui.use_dialect(root.dialect());
        Ok(root)
    }

    /// Adds what holds for every command.
    pub fn complete(&self, options: RootOptions) -> RootOptions {
        RootOptions {
            command: self.command.to_owned(),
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
