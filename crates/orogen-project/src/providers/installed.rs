//! The plugins that `init` installed for a root.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use orogen_addr::{ProviderSource, Version};
use orogen_config::Config;
use orogen_install::InstalledProviders;
use orogen_plugin::{Package, PluginHost, Plugins, Settings};
use orogen_provider::{Provider, ProviderFactory, Schemas};
use orogen_syntax::Diagnostics;

use crate::error::Fallible;

/// None is launched until it is used, or started in the background.
pub struct InstalledPlugins {
    host: PluginHost,
    installed: InstalledProviders,
    settings: Settings,
    /// Making this verifies every package, so it waits until a plugin is needed.
    plugins: OnceLock<Plugins>,
}

impl InstalledPlugins {
    pub fn new(host: PluginHost, installed: InstalledProviders, settings: Settings) -> InstalledPlugins {
        InstalledPlugins { host, installed, settings, plugins: OnceLock::new() }
    }

    /// Launches every plugin, and does not wait for any.
    pub fn start_in_background(self: &Arc<Self>) {
        if self.installed.sources().is_empty() {
            return;
        }
        let this = Arc::clone(self);
        // Without a thread, each plugin starts when it is first needed.
        let _ = std::thread::Builder::new().spawn(move || {
            for source in this.installed.sources() {
                this.plugins().prelaunch(&source);
            }
        });
    }

    /// Ends the plugins that were launched and never used.
    pub fn end_unused(&self) {
        if let Some(plugins) = self.plugins.get() {
            plugins.discard_spares();
        }
    }

    /// Checks that the lock file serves `config`, and that what it selects is installed.
    pub fn check(&self, config: &Config) -> Diagnostics {
        let mut requirements = config.provider_requirements();
        requirements.retain(|source, _| !self.settings.reattach.contains_key(source));
        let mut diagnostics = self.installed.check(&requirements);
        if !diagnostics.has_errors() {
            for source in self.installed.lock().providers.keys() {
                diagnostics.collect(self.plugins_with(source));
            }
        }
        diagnostics.extend(self.installed.override_warning());
        diagnostics
    }

    /// The locked version of each plugin.
    pub fn versions(&self) -> BTreeMap<ProviderSource, Version> {
        self.installed.lock().providers.iter().map(|(source, entry)| (source.clone(), entry.version.clone())).collect()
    }

    fn plugins(&self) -> &Plugins {
        self.plugins.get_or_init(|| {
            let packages = self.installed.sources().into_iter().filter_map(|source| {
                let package = self.installed.package(&source).ok()?;
                Some((source, Package { executable: package.executable, hash: package.hash }))
            });
            Plugins::new(&self.host, packages.collect(), self.settings.clone())
        })
    }

    /// A state may name a provider under the other default registry than the one that it was installed from.
    fn installed_as(&self, source: &ProviderSource) -> ProviderSource {
        let is_available =
            |source| self.settings.reattach.contains_key(source) || self.installed.sources().contains(source);
        let twin = source.dialect().map(|dialect| source.in_registry_of(dialect.other()));
        match &twin {
            Some(twin) if !is_available(source) && is_available(twin) => twin.clone(),
            _ => source.clone(),
        }
    }

    /// The plugins, or the reason why `source` is not among them.
    fn plugins_with(&self, source: &ProviderSource) -> Fallible<&Plugins> {
        if !self.settings.reattach.contains_key(source) {
            self.installed.package(source)?;
        }
        Ok(self.plugins())
    }
}

impl ProviderFactory for InstalledPlugins {
    fn schemas(&self, source: &ProviderSource) -> Fallible<Arc<dyn Schemas>> {
        let source = self.installed_as(source);
        self.plugins_with(&source)?.schemas(&source)
    }

    fn open(&self, source: &ProviderSource) -> Fallible<Arc<dyn Provider>> {
        let source = self.installed_as(source);
        self.plugins_with(&source)?.open(&source)
    }
}
