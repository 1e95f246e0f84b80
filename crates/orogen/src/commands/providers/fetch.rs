//! `orogen providers lock` and `orogen providers mirror`, which fetch packages without installing them.

use std::path::PathBuf;

use clap::Args;
use orogen_install::{Location, Platform};
use orogen_project::{Root, Suite};

use crate::command::Run;
use crate::context::Context;
use crate::flags::{TestDirectory, VariableFlags};
use crate::outcome::{Exit, Fallible, OrError, Outcome};
use crate::ui::{InstallProgress, JsonFlags, SUCCESS};

#[derive(Args)]
struct Selection {
    /// A platform such as darwin_arm64, instead of this machine's; repeatable
    #[arg(long, value_name = "OS_ARCH")]
    platform: Vec<Platform>,
    #[command(flatten)]
    tests: TestDirectory,
    #[command(flatten)]
    json: JsonFlags,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Selection {
    fn open(&self, context: &Context) -> Fallible<(Root, Suite)> {
        let root = context.open(self.variables.options())?;
        context.ui.start_json(&self.json, root.dialect())?;
        let suite = root.suite(&self.tests.test_directory)?;
        Ok((root, suite))
    }

    fn platforms(&self) -> Vec<Platform> {
        if self.platform.is_empty() { vec![Platform::current()] } else { self.platform.clone() }
    }
}

/// Records providers' checksums in the lock file, for any platforms.
///
/// It asks each provider's own registry, whatever mirrors the CLI configuration names.
#[derive(Args)]
pub struct Lock {
    /// The providers to lock; all that the configuration requires if omitted
    #[arg(value_name = "PROVIDER")]
    providers: Vec<String>,
    /// Ask this filesystem mirror instead of the registries
    #[arg(long, value_name = "DIR", conflicts_with = "net_mirror")]
    fs_mirror: Option<PathBuf>,
    /// Ask this network mirror instead of the registries
    #[arg(long, value_name = "URL")]
    net_mirror: Option<String>,
    /// Accepted for compatibility: each package is fetched and verified whatever a cache holds
    #[arg(long, hide = true)]
    enable_plugin_cache: bool,
    #[command(flatten)]
    selection: Selection,
}

impl Run for Lock {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let (root, suite) = self.selection.open(context)?;
        let requirements = suite.requirements_named(&self.providers)?;
        let location = match (self.fs_mirror, self.net_mirror) {
            (Some(dir), _) => Location::FilesystemMirror(dir),
            (None, Some(url)) => Location::network_mirror(&url, false).or_error("Invalid network mirror URL")?,
            (None, None) => Location::Direct,
        };
        let platforms = self.selection.platforms();
        let outcome = if root.lock_providers(&requirements, &platforms, location, &InstallProgress::new(ui))? {
            "has updated the lock file."
        } else {
            "has validated the lock file and found no need for changes."
        };
        let text = format!("{} {outcome}", context.identity.product());
        ui.line(format_args!("\n{} {text}", ui.paint(SUCCESS, "Success!")));
        ui.json(|stream| stream.log(&text));
        Ok(Exit::SUCCESS)
    }
}

/// Copies the required providers from their registries into a directory that can serve as a mirror.
#[derive(Args)]
pub struct Mirror {
    /// The mirror's directory. What it already holds is kept
    #[arg(value_name = "DIR")]
    dir: PathBuf,
    /// Take the newest allowed versions instead of the locked ones
    #[arg(long, default_value_t = true)]
    lock_file: bool,
    #[command(flatten)]
    selection: Selection,
}

impl Run for Mirror {
    fn run(self, context: &Context) -> Outcome {
        let (root, suite) = self.selection.open(context)?;
        let (requirements, platforms) = (suite.provider_requirements(), self.selection.platforms());
        let progress = InstallProgress::new(&context.ui);
        root.mirror_providers(&requirements, &platforms, &self.dir, !self.lock_file, &progress)?;
        Ok(Exit::SUCCESS)
    }
}
