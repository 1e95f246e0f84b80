//! The working directory: its dialect, workspace, configuration, variables, providers and backend.

mod dialect;
pub mod errored;
mod providers;
mod remote_state;
mod state;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use orogen_addr::Dialect;
use orogen_config::inputs::Inputs;
use orogen_config::{
    Config, EarlyInputs, EarlyScope, LoadOptions, Module, ModuleLocation, ModuleLocator, ModuleRequest,
};
use orogen_engine::Host;
use orogen_expr::{Environment, Scope};
use orogen_install::{CliConfig, LockFile, ModuleManifest};
use orogen_state::encryption::Encryption;
use orogen_state::{DEFAULT_WORKSPACE, is_workspace_name};
use orogen_syntax::{Diagnostics, decode_text};

use crate::context::{Context, variable};
use crate::flags::VariableFlags;
use crate::outcome::{Fallible, OrError, error};
use crate::process::keep_until_exit;
pub use providers::Providers;
pub use state::finish;
use variables::Variables;

pub const DEFAULT_PARALLELISM: usize = 10;

/// `.terraform`, or `TF_DATA_DIR`.
pub fn data_dir() -> PathBuf {
    variable("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into()).into()
}

/// The file that names the selected workspace.
pub fn workspace_file() -> PathBuf {
    data_dir().join("environment")
}

/// Each part is read when it is first asked for. Warnings go to the [`Ui`](crate::ui::Ui).
pub struct Workdir<'a> {
    pub context: &'a Context,
    pub dialect: Dialect,
    pub workspace: String,
    /// Where the root module is: `.` unless a command says otherwise.
    pub root_dir: String,
    variables: Variables<'a>,
    environment: Environment,
    root: OnceLock<(Arc<Module>, Diagnostics)>,
    cli_config: OnceLock<CliConfig>,
    providers: OnceLock<Arc<Providers>>,
    encryption: OnceLock<Encryption>,
}

impl<'a> Workdir<'a> {
    pub fn open(context: &'a Context, flags: &VariableFlags) -> Fallible<Workdir<'a>> {
        Workdir::open_with_state(context, flags, None)
    }

    /// For a command that takes `-state`: that file has a say in the dialect.
    pub fn open_with_state(context: &'a Context, flags: &VariableFlags, state: Option<&Path>) -> Fallible<Workdir<'a>> {
        let variables = Variables::new(&context.ui, &context.env, flags.clone());
        Ok(Workdir::new(context, context.dialect_with(state), selected_workspace()?, variables))
    }

    /// The same directory with other values for its variables.
    pub fn with_variables(&self, given: Inputs) -> Workdir<'a> {
        Workdir::new(
            self.context,
            self.dialect,
            self.workspace.clone(),
            Variables::of(&self.context.ui, &self.context.env, given),
        )
    }

    fn new(context: &'a Context, dialect: Dialect, workspace: String, variables: Variables<'a>) -> Workdir<'a> {
        Workdir {
            context,
            dialect,
            workspace,
            root_dir: ".".into(),
            variables,
            environment: Environment::new(&orogen_host::Files::new(&context.env)),
            root: OnceLock::new(),
            cli_config: OnceLock::new(),
            providers: OnceLock::new(),
            encryption: OnceLock::new(),
        }
    }

    /// The root module alone, which has no files if the directory holds no configuration.
    pub fn root_module(&self) -> Fallible<Arc<Module>> {
        let (module, diagnostics) = self.parsed_root();
        if diagnostics.has_errors() { Err(diagnostics.clone()) } else { Ok(Arc::clone(module)) }
    }

    fn parsed_root(&self) -> &(Arc<Module>, Diagnostics) {
        self.root.get_or_init(|| orogen_config::load_module(&self.root_dir, self.dialect, &self.environment.files))
    }

    /// The root module and the modules that `init` installed for it.
    pub fn load_config(&self) -> Fallible<Config> {
        self.context.ui.accept(self.load_config_with(&self.installed_modules()?, false))
    }

    pub fn installed_modules(&self) -> Fallible<impl ModuleLocator> {
        Ok(Installed { manifest: ModuleManifest::read(&self.context.env, data_dir())?, dialect: self.dialect })
    }

    /// `installing` leaves out the checks that `init` and `get` do not make.
    pub fn load_config_with(&self, locator: &dyn ModuleLocator, installing: bool) -> (Config, Diagnostics) {
        let (root, mut diagnostics) = self.parsed_root().clone();
        if diagnostics.has_errors() {
            return (Config::with_root(&self.root_dir, root), diagnostics);
        }
        let options = self.load_options(locator, installing);
        let config = diagnostics.absorb(orogen_config::load_with_root(&self.root_dir, root, &options));
        (config, diagnostics)
    }

    /// Lends the scope of `backend` and `encryption` blocks: the root module's variables and locals.
    pub fn with_early_scope<T>(&self, root: &Module, visit: impl FnOnce(&dyn Scope) -> T) -> T {
        visit(&EarlyScope::root(root, &self.root_dir, self.early()))
    }

    pub fn load_options<'o>(&'o self, locator: &'o dyn ModuleLocator, installing: bool) -> LoadOptions<'o> {
        LoadOptions { dialect: self.dialect, files: &self.environment.files, locator, early: self.early(), installing }
    }

    fn early(&self) -> EarlyInputs<'_> {
        EarlyInputs { variables: &self.variables, workspace: &self.workspace, environment: &self.environment }
    }

    pub fn variables(&self) -> &Variables<'a> {
        &self.variables
    }

    /// The user's CLI configuration file.
    pub fn cli_config(&self) -> Fallible<&CliConfig> {
        if let Some(config) = self.cli_config.get() {
            return Ok(config);
        }
        let config = self.context.ui.accept(CliConfig::load(&self.context.env, self.dialect))?;
        Ok(self.cli_config.get_or_init(|| config))
    }

    pub fn lock_file(&self) -> Fallible<LockFile> {
        LockFile::read(&self.context.env)
    }

    /// The built-in provider and the installed plugins. None is launched until it is used or started.
    pub fn providers(&self) -> Fallible<Arc<Providers>> {
        if let Some(providers) = self.providers.get() {
            return Ok(Arc::clone(providers));
        }
        let providers = Arc::new(Providers::new(self)?);
        Ok(Arc::clone(self.providers.get_or_init(|| providers)))
    }

    /// [`Workdir::load_config`] for a command that will call providers: they start while the files are parsed.
    pub fn load_config_and_providers(&self) -> Fallible<Config> {
        let providers = self.providers()?;
        providers.start_in_background();
        let config = self.load_config()?;
        self.context.ui.check(providers.check(&config))?;
        providers.adapt_to(&config);
        Ok(config)
    }

    /// What the engine needs of the world.
    pub fn host(&self, parallelism: usize) -> Fallible<Host> {
        let providers = self.providers()?;
        if let Some(encryption) = self.encryption.get() {
            providers.remote_states.encryption.get_or_init(|| encryption.clone());
        }
        Ok(Host {
            providers,
            provisioners: orogen_provisioners::all(&self.context.env),
            files: self.environment.files.clone(),
            workspace: self.workspace.clone(),
            parallelism,
            cancel: self.context.ui.cancel.clone(),
        })
    }
}

impl Drop for Workdir<'_> {
    fn drop(&mut self) {
        self.providers.get().inspect(|providers| providers.discard_unused());
        keep_until_exit(self.root.take());
    }
}

/// Refuses a name that could not be one segment of a path or a URL as it is.
pub fn check_workspace_name(name: &str) -> Fallible<()> {
    if is_workspace_name(name) {
        return Ok(());
    }
    Err(error("Invalid workspace name", format!("{name:?} must hold only letters, digits and the signs -_.~$&+:=@")))
}

fn selected_workspace() -> Fallible<String> {
    let file = workspace_file();
    let name = match variable("TF_WORKSPACE") {
        Some(name) => name,
        None if file.exists() => read_text(&file)?.trim().to_owned(),
        None => String::new(),
    };
    if name.is_empty() { Ok(DEFAULT_WORKSPACE.into()) } else { check_workspace_name(&name).map(|()| name) }
}

/// A file's text, in whichever encoding it was saved.
pub fn read_text(path: &Path) -> Fallible<String> {
    let summary = || format!("Cannot read {}", path.display());
    decode_text(&std::fs::read(path).or_error(summary())?).or_error(summary())
}

struct Installed {
    manifest: ModuleManifest,
    dialect: Dialect,
}

impl ModuleLocator for Installed {
    fn locate(&self, request: &ModuleRequest) -> Fallible<ModuleLocation> {
        match self.manifest.locate(&request.key(), request.source, request.version, self.dialect) {
            Ok(record) => Ok(ModuleLocation { dir: record.dir.clone(), version: record.version.clone() }),
            Err(stale) => Err(stale.at(request.header, request.source_span).into()),
        }
    }
}
