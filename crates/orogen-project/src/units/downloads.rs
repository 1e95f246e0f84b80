//! Fetches the sources that are not local. Each is fetched once in a run, and each unit keeps a copy.

use std::path::{Path, PathBuf};

use orogen_addr::{Dialect, VersionConstraints};
use orogen_host::Env;
use orogen_install::{CliConfig, Event, Fetcher, Network, Reporter};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_terragrunt::{Layout, Source, copy_download};

use super::Units;
use crate::error::{Fallible, OrError, error};
use crate::frontend::{Frontend, Notice};
use crate::init::Clouds;

const FAILURE: &str = "Cannot keep the unit's source";

impl Units {
    /// The directory that holds the unit's package as its author wrote it.
    pub(super) fn package(&self, layout: &Layout, env: &Env, dialect: Dialect) -> Fallible<PathBuf> {
        let address = match &layout.source {
            Source::Local(dir) => return Ok(dir.clone()),
            Source::Remote(address) => address,
        };
        let own = layout.download_of(address);
        if own.is_dir() && env.var("TG_SOURCE_UPDATE") != Some("true") {
            return Ok(own);
        }
        let locate = |error| Diagnostic { span: layout.span.clone(), hide_source: true, ..error };
        let fetch = || replace(&own, |staged| self.fetch(address, env, dialect, staged)).map(|()| own.clone());
        let first = self.downloads.get(address.clone(), fetch);
        let first = first.map_err(|errors| errors.into_iter().map(locate).collect::<Diagnostics>())?;
        if first != own {
            replace(&own, |staged| Ok(copy_download(&first, staged)?))?;
        }
        Ok(own)
    }

    fn fetch(&self, address: &str, env: &Env, dialect: Dialect, destination: &Path) -> Fallible<()> {
        let (mut env, mut source, mut version) = (env.clone(), address.to_owned(), None);
        if let Some(rest) = address.strip_prefix("tfr://") {
            let (host, path, wanted) = registry_module(rest)?;
            let default = env.var("TG_TF_DEFAULT_REGISTRY_HOST").unwrap_or(dialect.default_registry());
            let host = if host.is_empty() { default } else { host }.to_owned();
            if let Some(token) = env.var("TG_TF_REGISTRY_TOKEN").map(str::to_owned) {
                env = env.with_vars([(format!("TF_TOKEN_{}", host.replace('-', "__").replace('.', "_")), token)]);
            }
            (source, version) = (format!("{host}/{path}"), Some(wanted));
        }
        let (config, reporter) = (self.frontend.accept(CliConfig::load(&env, dialect))?, Announcer(&*self.frontend));
        let network = Network::new(&config, &reporter).with_cancel(&self.options.cancel);
        let fetcher = Fetcher { network: &network, cloud: &Clouds(&env) };
        Ok(orogen_install::copy_module(fetcher, &source, version.as_ref(), dialect, destination)?)
    }
}

/// `HOST/NAMESPACE/NAME/SYSTEM?version=VERSION`, whose host may be empty.
fn registry_module(text: &str) -> Fallible<(&str, &str, VersionConstraints)> {
    let parts = text.split_once("?version=").and_then(|(location, version)| {
        let (host, path) = location.split_once('/')?;
        Some((host, path.trim_end_matches('/'), VersionConstraints::of_module(version).ok()?))
    });
    let detail = "A registry's module is written tfr://HOST/NAMESPACE/NAME/SYSTEM?version=VERSION.";
    parts.filter(|(_, path, _)| path.split('/').count() == 3).ok_or_else(|| error("Invalid source", detail))
}

/// The directory appears whole or not at all, and takes the place of earlier downloads.
fn replace(dir: &Path, fill: impl FnOnce(&Path) -> Fallible<()>) -> Fallible<()> {
    let parent = dir.parent().unwrap_or(dir);
    std::fs::create_dir_all(parent).or_error(FAILURE)?;
    let scratch = tempfile::tempdir_in(parent).or_error(FAILURE)?;
    let staged = scratch.path().join("package");
    fill(&staged)?;
    for earlier in std::fs::read_dir(parent).or_error(FAILURE)?.flatten() {
        // A hidden one is being filled.
        if !earlier.file_name().as_encoded_bytes().starts_with(b".") {
            std::fs::remove_dir_all(earlier.path()).or_error(FAILURE)?;
        }
    }
    orogen_host::rename(&staged, dir).or_error(FAILURE)
}

struct Announcer<'a>(&'a dyn Frontend);

impl Reporter for Announcer<'_> {
    fn event(&self, event: Event) {
        if let Event::DownloadingModule { package, version, .. } = event {
            let version = version.map(|version| format!(" {version}")).unwrap_or_default();
            self.0.notice(Notice::Output(&format!("Downloading {package}{version}...")));
        }
    }
}
