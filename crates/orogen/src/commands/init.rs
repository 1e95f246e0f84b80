//! `orogen init`

use std::path::{Path, PathBuf};

use clap::Args;
use orogen_addr::{Dialect, ProviderSource};
use orogen_install::{
    Catalog, Fetcher, Installation, LOCK_FILE_NAME, Location, LockFile, Network, Platform, Requirements,
};
use orogen_state::State;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::Run;
use crate::backend;
use crate::context::Context;
use crate::flags::{InputFlag, JsonFlags, VariableFlags};
use crate::install::{Clouds, Progress, Project, TestDirectory, announce, install_modules};
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::ui::{BOLD, SUCCESS, in_automation};
use crate::workdir::{Workdir, data_dir};

const PLAIN: anstyle::Style = anstyle::Style::new();

/// Prepares the directory for other commands: sets up the backend, and installs modules and providers.
///
/// It is safe to run again at any time, and never deletes configuration or state.
#[derive(Args)]
pub struct Init {
    /// Choose the newest allowed versions of modules and providers
    #[arg(long)]
    upgrade: bool,
    /// Do not download modules
    #[arg(long, default_value_t = true)]
    get: bool,
    /// First copy this module into the directory, which must be empty
    #[arg(long, value_name = "SOURCE")]
    from_module: Option<String>,
    /// Take providers from this directory and nowhere else; repeatable
    #[arg(long, value_name = "DIR")]
    plugin_dir: Vec<PathBuf>,
    /// With readonly, check providers against the lock file but never change it
    #[arg(long, value_name = "MODE")]
    lockfile: Option<String>,
    #[command(flatten)]
    backend: backend::InitFlags,
    #[command(flatten)]
    tests: TestDirectory,
    #[command(flatten)]
    input: InputFlag,
    #[command(flatten)]
    json: JsonFlags,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Init {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        ui.allow_input(self.input.input);
        ui.start_json(&self.json, context.dialect())?;
        if self.upgrade && self.is_readonly() {
            return Err(error(
                "Incompatible options",
                "-upgrade changes the lock file, which -lockfile=readonly forbids.",
            ));
        }
        if let Some(mode) = self.lockfile.as_ref().filter(|mode| !mode.is_empty() && !self.is_readonly()) {
            ui.warn(Diagnostic::warning(
                "Unknown lock file mode",
                format!("The only mode is readonly, so {mode:?} has no effect."),
            ));
        }
        if let Some(source) = self.from_module.as_deref().filter(|source| !source.is_empty()) {
            copy_module(&Workdir::open(context, &self.variables)?, source)?;
        }
        let mut workdir = Workdir::open(context, &self.variables)?;
        self.find_readable_dialect(&mut workdir);
        let product = context.identity.product();
        if workdir.root_module()?.files.is_empty() {
            announce(
                &workdir,
                BOLD,
                "output_init_empty_message",
                &format!("{product} initialized in an empty directory!"),
            );
            ui.line("\nThere are no configuration files here yet. Write some, and run this command again.");
            return Ok(Exit::SUCCESS);
        }

        let state = backend::init(&workdir, &self.backend)?;
        if self.backend.backend {
            let assumed = workdir.dialect;
            workdir.follow_state(state.as_ref());
            if workdir.dialect != assumed {
                backend::record_again(&workdir)?;
            }
        }
        let progress = Progress::new(ui);
        let network = Network::new(workdir.cli_config()?, &progress);
        let project = self.modules(&workdir, &network)?;
        self.providers(&workdir, &network, &requirements(&workdir, &project, state.as_ref())?)?;

        ui.report(Diagnostics::new());
        announce(
            &workdir,
            SUCCESS,
            "output_init_success_message",
            &format!("{product} has been successfully initialized!"),
        );
        if !in_automation() {
            let program = context.identity.program();
            ui.line(format_args!("\nRun \"{program} plan\" to see what the configuration would change. Run \"{program} init\"\nagain whenever its modules, providers or backend change."));
        }
        Ok(Exit::SUCCESS)
    }
}

impl Init {
    fn is_readonly(&self) -> bool {
        self.lockfile.as_deref() == Some("readonly")
    }

    /// The way to the state is in the configuration, which only the state's dialect may be able to read.
    /// No state is migrated on such a guess.
    fn find_readable_dialect(&self, workdir: &mut Workdir) {
        let only_reads = self.backend.backend && !self.backend.migrate_state && !self.backend.force_copy;
        if !only_reads || workdir.context.settled_dialect().is_some() || workdir.root_module().is_ok() {
            return;
        }
        let assumed = workdir.dialect;
        workdir.set_dialect(assumed.other());
        if !workdir.root_module().is_ok_and(|root| root.backend.is_some()) {
            workdir.set_dialect(assumed);
        }
    }

    fn modules(&self, workdir: &Workdir, network: &Network) -> Fallible<Project> {
        if !self.get {
            return Project::load(workdir, &self.tests);
        }
        let (code, heading) = if self.upgrade {
            ("upgrading_modules_message", "Upgrading modules...")
        } else {
            ("initializing_modules_message", "Initializing modules...")
        };
        install_modules(workdir, network, &self.tests, self.upgrade, &|| announce(workdir, BOLD, code, heading))
    }

    fn providers(&self, workdir: &Workdir, network: &Network, requirements: &Requirements) -> Fallible<()> {
        let ui = &workdir.context.ui;
        announce(workdir, BOLD, "initializing_provider_plugin_message", "Initializing provider plugins...");
        let previous = workdir.lock_file()?;
        if self.is_readonly() && !requirements.keys().eq(previous.providers.keys()) {
            let detail = format!(
                "The configuration does not need exactly the providers that {LOCK_FILE_NAME} selects, and -lockfile=readonly forbids changing that file."
            );
            return Err(error("Provider dependency changes detected", detail));
        }
        let catalog = match &self.plugin_dir[..] {
            [] => Catalog::configured(network),
            dirs => Catalog::of(network, dirs.iter().cloned().map(Location::FilesystemMirror)),
        };
        let Installation { lock, single_platform, diagnostics } =
            orogen_install::install_providers(&catalog, &data_dir(), requirements, &previous, self.upgrade);
        ui.check(diagnostics)?;
        if let Some(warning) = workdir.cli_config()?.override_warning() {
            ui.warn(warning);
        }
        if lock.selects_the_same_as(&previous) {
            return Ok(());
        }
        if self.is_readonly() {
            ui.warn(Diagnostic::warning(
                "Provider lock file not updated",
                format!("There are new hashes for {LOCK_FILE_NAME}, but -lockfile=readonly forbids saving them."),
            ));
            return Ok(());
        }
        lock.write(&workdir.context.env, workdir.dialect).or_error("Cannot write the dependency lock file")?;
        announce_lock_file(workdir, &previous, &single_platform);
        Ok(())
    }
}

/// The plugins to install: those that the configuration and its tests use, and those whose objects are still in the state.
fn requirements(workdir: &Workdir, project: &Project, state: Option<&State>) -> Fallible<Requirements> {
    let mut requirements = project.provider_requirements();
    for source in state.iter().flat_map(|state| state.resources.values()).map(|resource| &resource.provider.source) {
        if source.is_legacy() {
            let detail = format!(
                "The state names the provider {:?} without a namespace. Give it one with \"state replace-provider\".",
                source.name
            );
            return Err(error("Invalid legacy provider address", detail));
        }
        // A state from the other peer names the same provider under that peer's registry.
        let ours = source.in_registry_of(workdir.dialect);
        let is_foreign = source.dialect() == Some(workdir.dialect.other()) && !requirements.contains_key(source);
        // With one entry from OpenTofu's registry, the lock file would give every later command that dialect.
        let takes_ours = is_foreign && (requirements.contains_key(&ours) || workdir.dialect == Dialect::Terraform);
        requirements.entry(if takes_ours { ours } else { source.clone() }).or_default();
    }
    if let Some(unknown) =
        requirements.keys().find(|source| source.is_builtin() && **source != ProviderSource::builtin_terraform())
    {
        return Err(error(
            "Invalid dependency on built-in provider",
            format!("There is no built-in provider called {:?}.", unknown.name),
        ));
    }
    let attached = orogen_plugin::Settings::from_env(&workdir.context.env, workdir.dialect)?.reattach;
    requirements.retain(|source, _| !source.is_builtin() && !attached.contains_key(source));
    Ok(requirements)
}

fn announce_lock_file(workdir: &Workdir, previous: &LockFile, single_platform: &[ProviderSource]) {
    let ui = &workdir.context.ui;
    let (code, verb) = if previous.providers.is_empty() {
        ("lock_info", "created")
    } else {
        ("dependencies_lock_changes_info", "updated")
    };
    let text = format!(
        "{} has {verb} the lock file {LOCK_FILE_NAME}. Commit it, so that\neveryone who runs this configuration gets the same providers.",
        ui.style.product
    );
    announce(workdir, PLAIN, code, &text);
    if !single_platform.is_empty() {
        let list: String = single_platform.iter().map(|source| format!("  - {}\n", source.for_display())).collect();
        let detail = format!(
            "These providers came without checksums for other platforms, so the lock file admits them on {} alone:\n{list}\nTo add a platform, run:\n  {} providers lock -platform=OS_ARCH",
            Platform::current(),
            ui.style.program
        );
        ui.warn(Diagnostic::warning("Incomplete lock file information for providers", detail));
    }
}

fn copy_module(workdir: &Workdir, source: &str) -> Fallible<()> {
    let mut entries = std::fs::read_dir(".").or_error("Cannot list the directory")?.flatten();
    if entries.any(|entry| entry.file_name() != ".terraform") {
        return Err(error("The directory is not empty", "-from-module copies a module only into an empty directory."));
    }
    announce(
        workdir,
        BOLD,
        "copying_configuration_message",
        &format!("Copying configuration from {:?}...", orogen_install::redact(source)),
    );
    let progress = Progress::new(&workdir.context.ui);
    let network = Network::new(workdir.cli_config()?, &progress);
    Ok(orogen_install::copy_module(
        Fetcher { network: &network, cloud: &Clouds },
        source,
        workdir.dialect,
        Path::new("."),
    )?)
}
