//! An installation's progress, as lines, JSON messages and, on a terminal, a bar for each download.

use std::fs::File;
use std::sync::{Mutex, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use orogen_addr::Dialect;
use orogen_install::{Event, LOCK_FILE_NAME, Reporter};
use orogen_project::{InitReporter, InitStep};
use serde_json::json;

use super::{BOLD, Ui};

/// Where `git` and `ssh` ask their questions, even if every stream is redirected.
const TERMINAL: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

/// Held while another program may be asking.
static ASKING: Mutex<()> = Mutex::new(());

pub struct InstallProgress<'a> {
    ui: &'a Ui,
    bars: Option<MultiProgress>,
}

impl<'a> InstallProgress<'a> {
    pub fn new(ui: &'a Ui) -> InstallProgress<'a> {
        InstallProgress { ui, bars: ui.is_watched().then(MultiProgress::new) }
    }

    /// A paragraph of `init`'s output. `code` names it in the JSON stream.
    pub fn announce(&self, dialect: Dialect, style: anstyle::Style, code: &str, text: &str) {
        let ui = self.ui;
        ui.line(format_args!("\n{}", ui.paint(style, text)));
        let kind = if dialect == Dialect::Terraform { "init_output" } else { "output" };
        ui.json(|stream| stream.message("info", kind, text, json!({ "message_code": code })));
        ui.flush();
    }
}

impl Reporter for InstallProgress<'_> {
    fn event(&self, event: Event) {
        let show = || {
            self.ui.say(&event);
            self.ui.flush();
        };
        self.bars.as_ref().map_or_else(show, |bars| bars.suspend(show));
    }

    fn transfer(&self, name: &str, size: Option<u64>) -> Box<dyn Fn(u64) + '_> {
        let Some(bars) = &self.bars else { return Box::new(|_| ()) };
        let template =
            if size.is_some() { "  {msg:32!} [{bar:24}] {bytes} of {total_bytes}" } else { "  {msg:32!} {bytes}" };
        let style = ProgressStyle::with_template(template)
            .unwrap_or_else(|_| ProgressStyle::default_bar())
            .progress_chars("=> ");
        let bar = ProgressBar::new(size.unwrap_or_default()).with_style(style).with_message(name.to_owned());
        let bar = bars.add(bar.with_finish(ProgressFinish::AndClear));
        Box::new(move |received| bar.set_position(received))
    }

    fn lend_terminal(&self, run: Box<dyn FnOnce() -> orogen_install::Result<()> + '_>) -> orogen_install::Result<()> {
        if File::open(TERMINAL).is_err() {
            return run();
        }
        let _turn = ASKING.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(bars) = &self.bars else { return run() };
        // Suspending the bars would hold up the downloads that they stand for.
        let _ = bars.clear();
        bars.set_draw_target(ProgressDrawTarget::hidden());
        let outcome = run();
        bars.set_draw_target(ProgressDrawTarget::stderr());
        outcome
    }
}

impl InitReporter for InstallProgress<'_> {
    fn step(&self, dialect: Dialect, step: InitStep<'_>) {
        let heading = |code, text: &str| self.announce(dialect, BOLD, code, text);
        let lock_file = |code, verb| {
            let text = format!(
                "{} has {verb} the lock file {LOCK_FILE_NAME}. Commit it, so that\n\
                 everyone who runs this configuration gets the same providers.",
                self.ui.style.product
            );
            self.announce(dialect, anstyle::Style::new(), code, &text);
        };
        match step {
            InitStep::CopyingModule(source) => {
                heading("copying_configuration_message", &format!("Copying configuration from {source:?}..."));
            }
            InitStep::InitializingBackend => heading("initializing_backend_message", "Initializing the backend..."),
            InitStep::BackendConfigured(kind) => {
                self.ui.say_success(&format!("Successfully configured the backend {kind:?}!"));
            }
            InitStep::InstallingModules => heading("initializing_modules_message", "Initializing modules..."),
            InitStep::UpgradingModules => heading("upgrading_modules_message", "Upgrading modules..."),
            InitStep::InstallingProviders => {
                heading("initializing_provider_plugin_message", "Initializing provider plugins...");
            }
            InitStep::LockFileCreated => lock_file("lock_info", "created"),
            InitStep::LockFileUpdated => lock_file("dependencies_lock_changes_info", "updated"),
        }
    }
}
