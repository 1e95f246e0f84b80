//! One root module: its dialect, workspace, configuration, variables, providers and backend.

mod config;
mod dialect;
mod directory;
mod footing;
mod hcp;
mod options;
mod providers;
mod state;
mod variables;
mod wrapping;

use orogen_plan::Remark;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use orogen_addr::Dialect;
use orogen_config::inputs::Inputs;
use orogen_config::{Config, Module};
use orogen_expr::Environment;
use orogen_host::{Env, Files};
use orogen_install::{CliConfig, Network, Reporter};
use orogen_state::encryption::Encryption;
use orogen_syntax::Diagnostics;

use crate::environment::{check_variables, requested_dialect};
use crate::error::Fallible;
use crate::frontend::{Frontend, Noting};
use crate::layout::{select_workspace, selected_workspace};
use crate::providers::InstalledPlugins;
use crate::runtime::Runtime;
pub use dialect::detect_dialect;
use directory::Directory;
pub use options::{LockOptions, RootOptions};
pub use state::require_stored;
use variables::Variables;
pub use wrapping::{Step, Turn, UNITS_VARIABLE, Wrapper, Wrapping};

/// A root module in its working directory, with one workspace selected.
///
/// Each part is read once, when it is first needed, so a state can be read although the configuration is broken.
/// To see later edits, open the root again. Dropping it ends its plugins.
pub struct Root {
    pub(crate) runtime: Runtime,
    pub(crate) frontend: Arc<dyn Frontend>,
    pub(crate) options: RootOptions,
    pub(crate) variables: Variables,
    pub(crate) directory: Directory,
    /// Set for a Terragrunt unit.
    pub(crate) wrapping: Option<Arc<Wrapping>>,
    /// The warnings that the frontend has been given.
    remarks: Arc<Mutex<Vec<Remark>>>,
    dialect: Dialect,
    workspace: String,
    environment: Environment,
    loaded: Loaded,
}

/// What has been read so far. All of it depends on the dialect.
#[derive(Default)]
struct Loaded {
    module: OnceLock<(Arc<Module>, Diagnostics)>,
    config: OnceLock<Arc<Config>>,
    cli_config: OnceLock<CliConfig>,
    plugins: OnceLock<Arc<InstalledPlugins>>,
    encryption: OnceLock<Encryption>,
}

impl Root {
    /// Finds the dialect and the selected workspace of `env`'s directory.
    pub fn open(runtime: &Runtime, env: Env, frontend: Arc<dyn Frontend>, options: RootOptions) -> Fallible<Root> {
        Root::open_wrapped(runtime, env, frontend, options, None)
    }

    pub(crate) fn open_wrapped(
        runtime: &Runtime,
        env: Env,
        frontend: Arc<dyn Frontend>,
        mut options: RootOptions,
        wrapping: Option<Arc<Wrapping>>,
    ) -> Fallible<Root> {
        check_variables(&env)?;
        options.dialect = requested_dialect(&env)?.or(options.dialect);
        let (files, remarks) = (Files::new(&env), Arc::default());
        let frontend: Arc<dyn Frontend> = Arc::new(Noting { inner: frontend, remarks: Arc::clone(&remarks) });
        Ok(Root {
            runtime: runtime.clone(),
            directory: Directory::open(&env)?,
            variables: Variables::new(Arc::clone(&frontend), files.clone(), &options, wrapping.clone()),
            wrapping,
            dialect: detect_dialect(&env, options.dialect, options.state.state.as_deref()),
            workspace: selected_workspace(&env)?,
            environment: Environment::new(&files),
            loaded: Loaded::default(),
            frontend,
            remarks,
            options,
        })
    }

    /// The same root with other values for its variables.
    pub(crate) fn with_variables(&self, given: Inputs) -> Root {
        Root {
            runtime: self.runtime.clone(),
            directory: self.directory.clone(),
            wrapping: self.wrapping.clone(),
            frontend: Arc::clone(&self.frontend),
            remarks: Arc::clone(&self.remarks),
            options: self.options.clone(),
            variables: Variables::collected(Arc::clone(&self.frontend), self.files().clone(), given),
            dialect: self.dialect,
            workspace: self.workspace.clone(),
            environment: Environment::new(self.files()),
            loaded: Loaded::default(),
        }
    }

    pub fn env(&self) -> &Env {
        self.files().env()
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The workspace that was selected when the root was opened.
    pub fn workspace(&self) -> &str {
        &self.workspace
    }

    /// Selects a workspace for this root too, and forgets what was read in the old one.
    pub(crate) fn switch_workspace(&mut self, name: &str) -> Fallible<()> {
        select_workspace(self.env(), name)?;
        name.clone_into(&mut self.workspace);
        self.loaded.config.take();
        self.loaded.encryption.take();
        Ok(())
    }

    /// The files and directories that the configuration, its variables and its functions have read so far.
    pub fn paths_read(&self) -> BTreeSet<PathBuf> {
        self.files().paths_read()
    }

    /// The warnings so far, followed by these, each once.
    pub(crate) fn remarks_with(&self, diagnostics: &Diagnostics) -> Vec<Remark> {
        let mut remarks = self.remarks.lock().unwrap_or_else(PoisonError::into_inner).clone();
        remarks.extend(diagnostics.iter().map(Remark::from));
        let mut seen = foldhash::HashSet::default();
        remarks.retain(|remark| seen.insert(remark.clone()));
        remarks
    }

    /// Its directory from the top of its repository, or else that directory's own name.
    pub(crate) fn directory_name(&self) -> String {
        let dir = self.user_dir();
        let top = dir.ancestors().find(|dir| dir.join(".git").exists()).filter(|top| *top != dir).or(dir.parent());
        let name = top.and_then(|top| dir.strip_prefix(top).ok()).unwrap_or(dir);
        orogen_host::with_slashes(name)
    }

    /// Forgets what was loaded from the installed modules and providers, which are about to change.
    pub(crate) fn forget_installed(&mut self) {
        self.loaded.config.take();
        self.loaded.plugins.take();
    }

    pub(crate) fn files(&self) -> &Files {
        &self.environment.files
    }

    /// The user's CLI configuration file.
    pub(crate) fn cli_config(&self) -> Fallible<&CliConfig> {
        load_once(&self.loaded.cli_config, || self.frontend.accept(CliConfig::load(self.env(), self.dialect)))
    }

    /// The way to registries and other sources of packages.
    pub(crate) fn network<'a>(&'a self, reporter: &'a dyn Reporter) -> Fallible<Network<'a>> {
        Ok(Network::new(self.cli_config()?, reporter).with_cancel(&self.options.cancel))
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        if let Some(plugins) = self.loaded.plugins.get() {
            plugins.end_unused();
        }
        self.runtime.discard((self.loaded.module.take(), self.loaded.config.take()));
    }
}

/// A failure is not kept, so the next call tries again.
fn load_once<T>(slot: &OnceLock<T>, load: impl FnOnce() -> Fallible<T>) -> Fallible<&T> {
    if let Some(value) = slot.get() {
        return Ok(value);
    }
    let value = load()?;
    Ok(slot.get_or_init(|| value))
}
