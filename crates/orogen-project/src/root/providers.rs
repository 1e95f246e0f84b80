//! A root's way to its providers and their schemas.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use orogen_addr::ProviderSource;
use orogen_config::Config;
use orogen_engine::Host;
use orogen_install::{InstalledProviders, LockFile};
use orogen_plan::SchemaSet;
use orogen_plugin::Settings;
use orogen_provider::{ProviderFactory, Schema, Schemas};
use orogen_state::State;
use orogen_state::encryption::Encryption;

use super::{Root, load_once};
use crate::error::Fallible;
use crate::layout::data_dir;
use crate::providers::{AllProviders, InstalledPlugins, Neighbours, RemoteStates, Subject, schemas};
use crate::stack::with_deep_stack;

impl Root {
    /// The schemas that a view of the configuration needs.
    pub fn schemas_of_config(&self) -> Fallible<SchemaSet> {
        let config = self.config()?;
        let providers = self.providers(Subject::Configs(&[&config]), Encryption::default())?;
        let mut set = schemas::of_config(&providers, &config)?;
        for (name, provisioner) in orogen_provisioners::all(self.env()) {
            set.provisioners.insert(name, Arc::new(Schema::new(provisioner.schema().clone())));
        }
        Ok(set)
    }

    /// The schemas that a view of `state` needs, and the state with its objects upgraded to them.
    pub fn schemas_of_state<'s>(&self, state: &'s State) -> Fallible<(Cow<'s, State>, SchemaSet)> {
        let providers = self.providers(Subject::State(state), Encryption::default())?;
        with_deep_stack(|| schemas::of_state(&providers, state))
    }

    /// All the schemas of each provider that the configuration or the state uses.
    pub fn provider_schemas(&self) -> Fallible<Vec<(ProviderSource, Arc<dyn Schemas>)>> {
        let config = self.config_with_plugins()?;
        let mut sources = self.providers_in_state()?;
        sources.extend(config.provider_requirements().into_keys());
        let providers = self.providers(Subject::Configs(&[&config]), Encryption::default())?;
        sources.into_iter().map(|source| Ok((source.clone(), providers.schemas(&source)?))).collect()
    }

    pub fn providers_in_state(&self) -> Fallible<BTreeSet<ProviderSource>> {
        Ok(self.read_state()?.state().providers().into_iter().cloned().collect())
    }

    pub(crate) fn lock_file(&self) -> Fallible<LockFile> {
        LockFile::read(self.env())
    }

    pub(crate) fn plugins(&self) -> Fallible<&Arc<InstalledPlugins>> {
        load_once(&self.loaded.plugins, || {
            let env = self.env();
            let installed = InstalledProviders::new(data_dir(env), self.lock_file()?, self.cli_config()?);
            let settings = Settings {
                cache_dir: orogen_install::cache_dir(env).map(|dir| dir.join(orogen_install::SCHEMAS_DIR)),
                log: self.options.log.for_providers(),
                ..Settings::from_env(env, self.dialect)?
            };
            Ok(Arc::new(InstalledPlugins::new(self.runtime.plugin_host.clone(), installed, settings)))
        })
    }

    /// [`Root::config`] for work that will call providers. They start while the files are parsed.
    pub(crate) fn config_with_plugins(&self) -> Fallible<Arc<Config>> {
        let plugins = self.plugins()?;
        self.launch_early()?;
        let config = self.config()?;
        let mut found = plugins.check(&config);
        if self.options.query_files {
            for error in found.iter_mut().filter(|found| found.is_error()) {
                error.detail +=
                    "\n\n\"init\" does not read query files. Add the providers that they use to required_providers.";
            }
        }
        self.frontend.check(found)?;
        Ok(config)
    }

    pub(crate) fn launch_early(&self) -> Fallible<()> {
        if self.options.launch_early {
            self.plugins()?.start_in_background();
        }
        Ok(())
    }

    /// What the engine needs of the world for `subject`. `terraform_remote_state` decrypts with `encryption`.
    pub(crate) fn host(&self, subject: Subject, encryption: Encryption) -> Fallible<Host> {
        Ok(self.host_with(self.providers(subject, encryption)?))
    }

    /// The same for a root that runs together with others.
    pub(crate) fn host_among(&self, subject: Subject, neighbours: Arc<dyn Neighbours>) -> Fallible<Host> {
        let remote_states =
            RemoteStates { neighbours: Some(neighbours), ..self.remote_states(self.encryption()?.clone()) };
        let providers = AllProviders::new(Some(Arc::clone(self.plugins()?)), remote_states.clone(), subject);
        Ok(Host { upstream: Some(Arc::new(remote_states)), ..self.host_with(providers) })
    }

    /// The same with the built-in provider alone.
    pub(crate) fn host_without_plugins(&self, subject: Subject) -> Host {
        self.host_with(AllProviders::new(None, self.remote_states(Encryption::default()), subject))
    }

    fn host_with(&self, providers: AllProviders) -> Host {
        let env = self.env().clone();
        Host {
            providers: Arc::new(providers),
            provisioners: orogen_provisioners::all(self.env()),
            files: self.files().clone(),
            workspace: self.workspace.clone(),
            parallelism: self.options.parallelism.clone(),
            durations: Arc::new(move || crate::durations::load(&env)),
            timings: self.options.timings.clone().map(|timings| (timings, self.options.name.clone())),
            cancel: self.options.cancel.clone(),
            show_sensitive: self.options.show_sensitive,
            upstream: None,
        }
    }

    pub(crate) fn remote_states(&self, encryption: Encryption) -> RemoteStates {
        RemoteStates { env: self.env().clone(), dialect: self.dialect, encryption, neighbours: None }
    }

    fn providers(&self, subject: Subject, encryption: Encryption) -> Fallible<AllProviders> {
        Ok(AllProviders::new(Some(Arc::clone(self.plugins()?)), self.remote_states(encryption), subject))
    }
}
