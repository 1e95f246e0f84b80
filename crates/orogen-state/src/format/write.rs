use std::collections::BTreeMap;
use std::marker::PhantomData;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use orogen_addr::{AbsResource, ConfigResource, DeposedKey, Dialect, InstanceKey, ProviderConfig};

use super::{Json, StateFile, VERSION, paths};
use crate::{Error, InstanceState, Memo, Object, OutputState, ResourceState, Result};

pub(super) fn file(file: &StateFile, dialect: Dialect) -> Result<Vec<u8>> {
    let mut writer = Writer::new(dialect);
    writer.file(file)?;
    let mut bytes = match dialect {
        Dialect::OpenTofu => writer.json.compact(),
        Dialect::Terraform => writer.json.indented(),
    };
    bytes.push(b'\n');
    Ok(bytes)
}

/// Writes the parts of a state that lives for `'a`.
pub(crate) struct Writer<'a> {
    pub json: Json,
    dialect: Dialect,
    /// Each shared list as JSON, by its address in memory, which `'a` keeps from being reused.
    dependency_lists: HashMap<usize, Json>,
    state: PhantomData<&'a StateFile>,
}

impl<'a> Writer<'a> {
    pub fn new(dialect: Dialect) -> Self {
        Self { json: Json::default(), dialect, dependency_lists: HashMap::default(), state: PhantomData }
    }

    fn file(&mut self, file: &'a StateFile) -> Result<()> {
        self.json.raw("{");
        self.json.key("version").value(&VERSION)?;
        self.json.key("terraform_version").value(&self.dialect.release())?;
        self.json.key("serial").value(&file.serial)?;
        self.json.key("lineage").value(&file.lineage)?;
        self.json.key("outputs").raw("{");
        for (name, output) in &file.state.outputs {
            self.json.escaped_key(name)?;
            self.output(name, output)?;
        }
        self.json.close(b'}');
        self.json.key("resources");
        self.resources(&file.state.resources)?;
        let checks = &file.state.checks;
        self.json.key("check_results").value(&(!checks.is_empty()).then_some(checks))?;
        let has_journals = !file.pending.is_empty() || !file.folded.is_empty();
        if has_journals || !file.fingerprints.is_empty() {
            self.json.key("orogen").raw("{");
            if has_journals {
                self.json.key("pending").value(&file.pending)?;
                self.json.key("folded").value(&file.folded)?;
            }
            if !file.fingerprints.is_empty() {
                self.json.key("fingerprints").value(&file.fingerprints)?;
            }
            self.json.close(b'}');
        }
        self.json.close(b'}');
        Ok(())
    }

    pub fn output(&mut self, name: &str, output: &OutputState) -> Result<()> {
        let value = output.value.unmarked_deep();
        let ty = value.ty();
        let encoded = orogen_value::json::encode(&value, &ty)
            .map_err(|error| Error::Encode(format!("in the output {name:?}, {error}")))?;
        self.json.raw("{");
        self.json.key("value").raw(encoded);
        self.json.key("type").value(&ty)?;
        self.json.flag("sensitive", output.sensitive);
        if let Some(message) = &output.deprecated {
            self.json.key("deprecated").value(message)?;
        }
        let concealed = output.value.concealed_paths();
        if !concealed.is_empty() {
            self.json.key("orogen").raw("{");
            paths::write(self.json.key("concealed"), &concealed)?;
            self.json.close(b'}');
        }
        self.json.close(b'}');
        Ok(())
    }

    pub fn resources(&mut self, resources: &'a BTreeMap<AbsResource, ResourceState>) -> Result<()> {
        let mut sorted: Vec<_> = resources.iter().collect();
        // The file orders modules by their text, which is not the order of addresses.
        sorted.sort_by_cached_key(|(addr, _)| addr.module.to_string());
        self.json.raw("[");
        for (addr, resource) in sorted {
            let keyed = resource.instances.values().any(|instance| !instance.provider_key.is_none());
            self.open_resource(addr, (!keyed).then_some(&resource.provider))?;
            for (key, instance) in &resource.instances {
                self.instance(key, instance, keyed.then_some(&resource.provider))?;
            }
            self.close_resource();
        }
        self.json.close(b']');
        Ok(())
    }

    /// Terraform loses a resource that names its provider only in its instances, so `provider`
    /// is left out only for OpenTofu's provider `for_each`.
    pub fn open_resource(&mut self, addr: &AbsResource, provider: Option<&ProviderConfig>) -> Result<()> {
        self.json.raw("{");
        if !addr.module.is_root() {
            self.json.key("module").value(&addr.module.to_string())?;
        }
        self.json.key("mode").value(&addr.resource.mode)?;
        self.json.key("type").value(&addr.resource.type_name)?;
        self.json.key("name").value(&addr.resource.name)?;
        if let Some(provider) = provider {
            let provider = self.provider_text(provider);
            self.json.key("provider").value(&provider)?;
        }
        self.json.key("instances").raw("[");
        Ok(())
    }

    /// Given a legacy provider in the other's registry, OpenTofu refuses the state and Terraform drops the resource.
    /// Both read the old form with no host, and the dialect may be only a guess.
    fn provider_text(&self, provider: &ProviderConfig) -> String {
        let ProviderConfig { module, source, alias } = provider;
        if !source.is_legacy() || source.dialect() != Some(self.dialect.other()) {
            return provider.to_string();
        }
        let module = if module.is_root() { String::new() } else { format!("{module}.") };
        let alias = alias.as_ref().map(|alias| format!(".{alias}")).unwrap_or_default();
        format!("{module}provider.{}{alias}", source.name)
    }

    pub fn close_resource(&mut self) {
        self.json.close(b']');
        self.json.close(b'}');
    }

    fn instance(
        &mut self,
        key: &InstanceKey,
        instance: &'a InstanceState,
        provider: Option<&ProviderConfig>,
    ) -> Result<()> {
        let provider = provider.map(|provider| format!("{provider}{}", instance.provider_key));
        instance.objects().try_for_each(|(deposed, object)| self.object(key, deposed, provider.as_deref(), object))
    }

    pub fn object(
        &mut self,
        key: &InstanceKey,
        deposed: Option<DeposedKey>,
        provider: Option<&str>,
        object: &'a Object,
    ) -> Result<()> {
        let json = &mut self.json;
        json.raw("{");
        match key {
            InstanceKey::None => {}
            InstanceKey::Int(index) => json.key("index_key").value(index)?,
            InstanceKey::Str(text) => json.key("index_key").value(text)?,
        }
        if object.tainted {
            json.key("status").value("tainted")?;
        }
        if let Some(deposed) = deposed {
            json.key("deposed").value(&deposed.to_string())?;
        }
        if let Some(provider) = provider {
            json.key("provider").value(provider)?;
        }
        json.key("schema_version").value(&object.schema_version)?;
        if !object.attributes.is_empty() {
            json.key("attributes").raw(object.attributes.as_str());
        }
        if let Some(flat) = &object.flat_attributes {
            json.key("attributes_flat").value(flat)?;
        }
        paths::write(json.key("sensitive_attributes"), &object.sensitive_paths)?;
        if let Some((version, identity)) = &object.identity {
            json.key("identity_schema_version").value(version)?;
            json.key("identity").raw(identity.as_str());
        } else if self.dialect == Dialect::Terraform {
            json.key("identity_schema_version").raw("0");
        }
        if !object.private.is_empty() {
            json.key("private").value(&BASE64_STANDARD.encode(&object.private))?;
        }
        self.dependencies(&object.dependencies)?;
        self.json.flag("create_before_destroy", object.create_before_destroy);
        self.json.flag("skip_destroy", object.skip_destroy);
        if !object.memo.is_empty() {
            self.memo(&object.memo)?;
        }
        self.json.close(b'}');
        Ok(())
    }

    fn memo(&mut self, memo: &Memo) -> Result<()> {
        self.json.key("orogen").raw("{");
        self.json.flag("destroy_provisioners", memo.destroy_provisioners);
        self.json.flag("prevent_destroy", memo.prevent_destroy);
        if !memo.concealed_paths.is_empty() {
            paths::write(self.json.key("concealed"), &memo.concealed_paths)?;
        }
        if let Some(moving) = &memo.moving {
            self.json.key("moving_from").value(&moving.from)?;
            self.json.key("moving_to").value(&moving.to)?;
        }
        self.json.close(b'}');
        Ok(())
    }

    fn dependencies(&mut self, list: &'a [ConfigResource]) -> Result<()> {
        if list.is_empty() {
            return Ok(());
        }
        let encoded = self.dependency_lists.entry(list.as_ptr().addr()).or_default();
        if encoded.bytes().is_empty() {
            let mut names: Vec<String> = list.iter().map(ToString::to_string).collect();
            names.sort_unstable();
            encoded.value(&names)?;
        }
        self.json.key("dependencies").raw(encoded.bytes());
        Ok(())
    }
}
