//! `orogen providers lock` and `orogen providers mirror`, which fetch packages without installing them.

use std::path::PathBuf;

use clap::Args;
use orogen_addr::ProviderSource;
use orogen_install::{Catalog, Location, LockFile, Network, Platform, Requirements};

use crate::commands::Run;
use crate::context::Context;
use crate::flags::{JsonFlags, VariableFlags};
use crate::install::{Progress, Project, TestDirectory};
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::ui::SUCCESS;
use crate::workdir::Workdir;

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
    fn open<'a>(&self, context: &'a Context) -> Fallible<(Workdir<'a>, Requirements)> {
        let workdir = Workdir::open(context, &self.variables)?;
        context.ui.start_json(&self.json, workdir.dialect)?;
        let requirements = Project::load(&workdir, &self.tests)?.provider_requirements();
        Ok((workdir, requirements))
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
        let (workdir, mut requirements) = self.selection.open(context)?;
        if !self.providers.is_empty() {
            requirements = self.providers.iter().try_fold(Requirements::new(), |mut named, name| {
                let source = ProviderSource::parse(name, workdir.dialect).or_error("Invalid provider argument")?;
                let constraints = requirements.get(&source).ok_or_else(|| {
                    error("Invalid provider argument", format!("The configuration does not require {source}."))
                })?;
                named.insert(source, constraints.clone());
                Fallible::Ok(named)
            })?;
        }
        let location = match (self.fs_mirror, self.net_mirror) {
            (Some(dir), _) => Location::FilesystemMirror(dir),
            (None, Some(url)) => Location::network_mirror(&url, false).or_error("Invalid network mirror URL")?,
            (None, None) => Location::Direct,
        };
        let progress = Progress::new(ui);
        let network = Network::new(workdir.cli_config()?, &progress);
        let previous = workdir.lock_file()?;
        let lock = ui.accept(orogen_install::lock_providers(
            &Catalog::of(&network, [location]),
            &requirements,
            &previous,
            &self.selection.platforms(),
        ))?;
        let outcome = if lock == previous {
            "has validated the lock file and found no need for changes."
        } else {
            lock.write(&workdir.context.env, workdir.dialect).or_error("Cannot write the dependency lock file")?;
            "has updated the lock file."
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
        let (workdir, requirements) = self.selection.open(context)?;
        let lock = if self.lock_file { workdir.lock_file()? } else { LockFile::default() };
        let progress = Progress::new(&context.ui);
        let network = Network::new(workdir.cli_config()?, &progress);
        let catalog = Catalog::of(&network, [Location::Direct]);
        context.ui.check(orogen_install::mirror_providers(
            &catalog,
            &requirements,
            &lock,
            &self.selection.platforms(),
            &self.dir,
        ))?;
        Ok(Exit::SUCCESS)
    }
}
