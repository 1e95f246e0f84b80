//! `orogen init`

use std::path::PathBuf;

use clap::Args;
use orogen_project::{BackendOptions, InitOptions, Initialized, holds_only_roots};
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::command::Run;
use crate::context::Context;
use crate::flags::{InputFlag, LockFlags, TestDirectory, VariableFlags};
use crate::outcome::{Exit, Outcome};
use crate::roots_flags::{RootsFlags, not_for_many};
use crate::ui::{BOLD, InstallProgress, JsonFlags, RootsView, SUCCESS};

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
    /// Leave the backend as it is, and reach no remote state
    #[arg(long, alias = "cloud", default_value_t = true)]
    backend: bool,
    /// Complete the backend block from a file or from NAME=VALUE; repeatable
    #[arg(long, value_name = "FILE|NAME=VALUE")]
    backend_config: Vec<String>,
    /// Switch to the configured backend, and leave the state where it is
    #[arg(long)]
    reconfigure: bool,
    /// Switch to the configured backend, and offer to copy the state there
    #[arg(long)]
    migrate_state: bool,
    /// Copy the state without asking; implies -migrate-state
    #[arg(long)]
    force_copy: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    tests: TestDirectory,
    #[command(flatten)]
    input: InputFlag,
    #[command(flatten)]
    json: JsonFlags,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    roots: RootsFlags,
}

impl Run for Init {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        ui.allow_input(self.input.input);
        ui.start_json(&self.json, context.dialect())?;
        let options = self.options();
        options.check()?;
        if let Some(mode) = &self.lockfile
            && !mode.is_empty()
            && !options.keep_lock_file
        {
            let detail = format!("The only mode is readonly, so {mode:?} has no effect.");
            ui.warn(Diagnostic::warning("Unknown lock file mode", detail));
        }
        if self.roots.is_given() {
            return self.init_all(context, &options);
        }
        let progress = InstallProgress::new(ui);
        let open = || context.open(self.lock.added_to(self.variables.options()));
        if let Some(source) = self.from_module.as_deref().filter(|source| !source.is_empty()) {
            open()?.copy_module(source, &progress)?;
        }
        let mut root = open()?;
        let (product, program) = (context.identity.product(), context.identity.program());
        if root.init(&options, &progress)? == Initialized::Empty {
            let text = format!("{product} initialized in an empty directory!");
            progress.announce(root.dialect(), BOLD, "output_init_empty_message", &text);
            if holds_only_roots(&context.runtime, &context.env) {
                ui.line(format_args!("\nThere are root modules below it, which \"{program} init -all\" initializes."));
            } else {
                ui.line("\nThere are no configuration files here yet. Write some, and run this command again.");
            }
            return Ok(Exit::SUCCESS);
        }

        ui.report(Diagnostics::new());
        let text = format!("{product} has been successfully initialized!");
        progress.announce(root.dialect(), SUCCESS, "output_init_success_message", &text);
        if !ui.in_automation {
            ui.line(format_args!(
                "\nRun \"{program} plan\" to see what the configuration would change. Run \"{program} init\"\n\
                 again whenever its modules, providers or backend change."
            ));
        }
        Ok(Exit::SUCCESS)
    }
}

impl Init {
    fn init_all(&self, context: &Context, options: &InitOptions) -> Outcome {
        if self.from_module.is_some() {
            return Err(not_for_many("-from-module is"));
        }
        let (ui, mut roots) = (&*context.ui, self.roots.open(context, self.lock.added_to(self.variables.options()))?);
        let view = RootsView::new(ui);
        roots.init(options, &|root| view.init_reporter(root))?;
        ui.report(Diagnostics::new());
        let count = roots.names().len();
        let roots = if count == 1 { "root" } else { "roots" };
        ui.say_success(&format!(
            "{} has been successfully initialized in {count} {roots}!",
            context.identity.product()
        ));
        Ok(Exit::SUCCESS)
    }

    fn options(&self) -> InitOptions {
        InitOptions {
            upgrade: self.upgrade,
            skip_modules: !self.get,
            plugin_dirs: self.plugin_dir.clone(),
            keep_lock_file: self.lockfile.as_deref() == Some("readonly"),
            backend: BackendOptions {
                skip: !self.backend,
                config: self.backend_config.clone(),
                reconfigure: self.reconfigure,
                migrate_state: self.migrate_state,
                force_copy: self.force_copy,
            },
            test_dir: self.tests.test_directory.clone(),
        }
    }
}
