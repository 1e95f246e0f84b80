//! The built-in provider and the installed plugins, behind one factory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use orogen_addr::{Mode, ProviderSource, Version};
use orogen_config::Config;
use orogen_install::InstalledProviders;
use orogen_plan::SchemaSet;
use orogen_plugin::{Package, Plugins, Settings};
use orogen_provider::builtin::{Builtin, DATA_TYPE, STORE_BLOCK};
use orogen_provider::{Provider, ProviderFactory, RawState, Schema, Schemas, UpgradeRequest};
use orogen_state::{Object, State};
use orogen_syntax::{BodySchema, Diagnostics};
use orogen_value::Str;

use super::remote_state::RemoteStates;
use super::{Workdir, data_dir};
use crate::outcome::{Fallible, OrError, error};

pub struct Providers {
    installed: InstalledProviders,
    settings: Settings,
    /// Making this verifies every package, so it waits until a plugin is needed.
    plugins: OnceLock<Plugins>,
    pub(super) remote_states: Arc<RemoteStates>,
    uses_store: AtomicBool,
}

impl Providers {
    pub(super) fn new(workdir: &Workdir) -> Fallible<Providers> {
        Ok(Providers {
            installed: InstalledProviders::new(data_dir(), workdir.lock_file()?, workdir.cli_config()?),
            settings: Settings {
                cache_dir: orogen_install::cache_dir(&workdir.context.env).map(|dir| dir.join("schemas")),
                log: crate::log::for_providers(),
                ..Settings::from_env(&workdir.context.env, workdir.dialect)?
            },
            plugins: OnceLock::new(),
            remote_states: Arc::new(RemoteStates::new(workdir.dialect)),
            uses_store: AtomicBool::new(false),
        })
    }

    /// Launches every installed plugin, and does not wait for any.
    pub fn start_in_background(self: &Arc<Self>) {
        if self.installed.sources().is_empty() {
            return;
        }
        let providers = Arc::clone(self);
        // Without a thread, each plugin starts when it is first needed.
        let _ = std::thread::Builder::new().spawn(move || {
            let plugins = providers.plugins();
            providers.installed.sources().iter().for_each(|source| plugins.prelaunch(source));
        });
    }

    /// Ends the plugins that were launched and never used.
    pub(super) fn discard_unused(&self) {
        self.plugins.get().inspect(|plugins| plugins.discard_spares());
    }

    /// Checks that the lock file serves `config`, and that what it selects is installed.
    pub fn check(&self, config: &Config) -> Diagnostics {
        let mut requirements = config.provider_requirements();
        requirements.retain(|source, _| !self.settings.reattach.contains_key(source));
        let mut diagnostics = self.installed.check(&requirements);
        if !diagnostics.has_errors() {
            diagnostics.extend(
                self.installed.lock().providers.keys().filter_map(|source| self.plugins_with(source).err()).flatten(),
            );
        }
        diagnostics.extend(self.installed.override_warning());
        diagnostics
    }

    /// Gives `terraform_data` its `store` block only if `config` uses it, so that other states stay as the peers write them.
    pub fn adapt_to(&self, config: &Config) {
        let schema = BodySchema::new().block(STORE_BLOCK, &[]);
        let resources = config.distinct_modules().flat_map(|module| module.resources.values());
        let mut bodies =
            resources.filter(|resource| resource.addr.type_name == DATA_TYPE).map(|resource| &resource.body);
        self.uses_store.fetch_or(bodies.any(|body| !body.partial_content(&schema).0.blocks.is_empty()), Relaxed);
    }

    /// The locked version of each plugin.
    pub fn versions(&self) -> BTreeMap<ProviderSource, Version> {
        self.installed.lock().providers.iter().map(|(source, entry)| (source.clone(), entry.version.clone())).collect()
    }

    /// The schemas that rendering `config` needs.
    pub fn schemas_of_config(&self, config: &Config) -> Fallible<SchemaSet> {
        self.adapt_to(config);
        let mut set = SchemaSet::default();
        for source in config.provider_requirements().into_keys() {
            set.providers.insert(source.clone(), self.schemas(&source)?.provider());
        }
        for resource in config.distinct_modules().flat_map(|module| module.resources.values()) {
            self.add_schema(&mut set, &resource.provider, resource.addr.mode, &resource.addr.type_name)?;
        }
        for (name, provisioner) in orogen_provisioners::all(&self.settings.env) {
            set.provisioners.insert(name, Arc::new(Schema::new(provisioner.schema().clone())));
        }
        Ok(set)
    }

    /// A state whose objects all fit the returned schemas. A plugin is launched only to upgrade an older object.
    pub fn prepare_to_show<'s>(&self, state: &'s State) -> Fallible<(Cow<'s, State>, SchemaSet)> {
        let (mut shown, mut set) = (Cow::Borrowed(state), SchemaSet::default());
        let mut opened = BTreeMap::new();
        for (addr, resource) in &state.resources {
            let (source, mode, type_name) = (&resource.provider.source, addr.resource.mode, &addr.resource.type_name);
            let schema = self.add_schema(&mut set, source, mode, type_name)?;
            let objects = resource
                .instances
                .iter()
                .flat_map(|(key, instance)| instance.objects().map(move |object| (key, object)));
            for (key, (deposed, object)) in objects {
                let is_current = object.schema_version >= schema.version && object.flat_attributes.is_none();
                if is_current || mode != Mode::Managed {
                    continue;
                }
                if !opened.contains_key(source) {
                    opened.insert(source, self.open(source)?);
                }
                let upgraded = Arc::new(upgrade(&*opened[source], type_name, &schema, object)?);
                let instance =
                    shown.to_mut().resources.get_mut(addr).and_then(|resource| resource.instances.get_mut(key));
                instance.and_then(|instance| instance.put(deposed, Some(upgraded)));
            }
        }
        Ok((shown, set))
    }

    fn add_schema(
        &self,
        set: &mut SchemaSet,
        source: &ProviderSource,
        mode: Mode,
        type_name: &Str,
    ) -> Fallible<Arc<Schema>> {
        if let Some(schema) = set.resource(source, mode, type_name) {
            return Ok(Arc::clone(schema));
        }
        let unknown = || error("Unknown resource type", format!("Provider {source} has no type named {type_name:?}."));
        let schema = self.schemas(source)?.resource(mode, type_name).ok_or_else(unknown)?;
        set.resources.insert((source.clone(), mode, type_name.clone()), Arc::clone(&schema));
        Ok(schema)
    }

    fn builtin(&self) -> Builtin {
        let builtin = Builtin::new(self.remote_states.clone());
        if self.uses_store.load(Relaxed) { builtin.with_store() } else { builtin }
    }

    fn plugins(&self) -> &Plugins {
        self.plugins.get_or_init(|| {
            let packages = self.installed.sources().into_iter().filter_map(|source| {
                let package = self.installed.package(&source).ok()?;
                Some((source, Package { executable: package.executable, hash: package.hash }))
            });
            Plugins::new(&orogen_plugin::PluginHost::default(), packages.collect(), self.settings.clone())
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

impl ProviderFactory for Providers {
    fn schemas(&self, source: &ProviderSource) -> Fallible<Arc<dyn Schemas>> {
        if *source == ProviderSource::builtin_terraform() {
            Ok(self.builtin().schemas())
        } else {
            let source = &self.installed_as(source);
            self.plugins_with(source)?.schemas(source)
        }
    }

    fn open(&self, source: &ProviderSource) -> Fallible<Arc<dyn Provider>> {
        if *source == ProviderSource::builtin_terraform() {
            Ok(Arc::new(self.builtin()))
        } else {
            let source = &self.installed_as(source);
            self.plugins_with(source)?.open(source)
        }
    }
}

fn upgrade(provider: &dyn Provider, type_name: &str, schema: &Schema, object: &Object) -> Fallible<Object> {
    let state = object.flat_attributes.as_ref().map_or(RawState::Json(&object.attributes), RawState::Flatmap);
    let answer = provider.upgrade_state(&UpgradeRequest { type_name, version: object.schema_version, state });
    let Some(value) = answer.value else { return Err(answer.diagnostics) };
    let json = orogen_value::json::encode(&value, schema.block.implied_type()).or_error("Cannot upgrade an object")?;
    Ok(Object { attributes: json.into(), flat_attributes: None, schema_version: schema.version, ..object.clone() })
}
