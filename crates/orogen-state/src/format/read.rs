//! Reads format 4 in one pass. Each instance becomes an object at once, and attributes stay unparsed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use orogen_addr::{AbsResource, AddrError, ConfigResource, DeposedKey, InstanceKey, Mode, ProviderConfig, Resource};
use orogen_value::{Path, Str};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Folded, StateFile, VERSION, invalid, paths};
use crate::{Error, InstanceState, Memo, Object, OutputState, Pending, RawJson, ResourceState, Result, State};

/// What is wrong, as a clause.
type Problem = String;
type Resources = BTreeMap<AbsResource, ResourceState>;

pub(super) fn file(text: &Arc<String>, location: &str) -> Result<StateFile> {
    let mut file = parse(text, FilePart(&mut Reader::new(text))).map_err(|error| explain(text, location, &error))?;
    file.state.conceal_lost_secrets();
    Ok(file)
}

/// A file of another version or an encrypted one fails in arbitrary ways, so those are ruled out first.
fn explain(text: &str, location: &str, error: &serde_json::Error) -> Error {
    #[derive(Deserialize)]
    struct Kind {
        version: Option<u64>,
        encryption_version: Option<IgnoredAny>,
    }
    let version = |found: u64, advice| Error::Version {
        location: location.into(),
        found: found.to_string(),
        supported: VERSION,
        advice,
    };
    match serde_json::from_str(text) {
        Ok(Kind { encryption_version: Some(_), .. }) => {
            Error::Encryption(format!("{location} is encrypted, and no encryption is configured to read it."))
        }
        Ok(Kind { version: Some(found), .. }) if found > VERSION.into() => {
            version(found, "Use the tool that wrote it, or a newer Orogen.")
        }
        Ok(Kind { version: Some(found), .. }) if found < VERSION.into() => {
            version(found, "It predates Terraform 0.12: apply once with Terraform 0.12 or 0.13 to upgrade it.")
        }
        _ if error.is_eof() => invalid(location, format!("it is cut short at line {}", error.line())),
        _ => invalid(location, error),
    }
}

fn parse<'de, V: Visitor<'de>>(text: &'de str, part: V) -> serde_json::Result<V::Value> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let value = deserializer.deserialize_any(part)?;
    deserializer.end().map(|()| value)
}

/// Converts the parts of one text, parsing each distinct address and dependency list once.
pub(crate) struct Reader<'de> {
    source: &'de Arc<String>,
    lists: HashMap<&'de str, Arc<[ConfigResource]>>,
    dependencies: HashMap<Cow<'de, str>, ConfigResource>,
    providers: HashMap<Cow<'de, str>, (ProviderConfig, InstanceKey)>,
}

impl<'de> Reader<'de> {
    pub fn new(source: &'de Arc<String>) -> Self {
        let (lists, dependencies, providers) = Default::default();
        Self { source, lists, dependencies, providers }
    }

    /// Reads an array of resources that lies in the source.
    pub fn resources(&mut self, text: &'de str) -> serde_json::Result<Resources> {
        parse(text, ResourceList(self))
    }

    /// Reads one resource that lies in the source.
    pub fn resource(&mut self, text: &'de str) -> serde_json::Result<(AbsResource, ResourceState)> {
        parse(text, ResourcePart(self))
    }

    fn provider(&mut self, text: Text<'de>) -> Result<(ProviderConfig, InstanceKey), Problem> {
        if let Some(known) = self.providers.get(&text.0) {
            return Ok(known.clone());
        }
        let parsed = ProviderConfig::parse_with_key(&text.0).map_err(bad_address(&text.0))?;
        self.providers.insert(text.0, parsed.clone());
        Ok(parsed)
    }

    fn dependency_list(&mut self, json: &'de str) -> Result<Arc<[ConfigResource]>, Problem> {
        if let Some(known) = self.lists.get(json) {
            return Ok(Arc::clone(known));
        }
        let names: Vec<Text> = serde_json::from_str(json).map_err(|_| "\"dependencies\" must list addresses")?;
        let mut list = names.into_iter().map(|name| self.dependency(name)).collect::<Result<Vec<_>, _>>()?;
        list.sort_unstable();
        list.dedup();
        Ok(Arc::clone(self.lists.entry(json).or_insert(list.into())))
    }

    fn dependency(&mut self, name: Text<'de>) -> Result<ConfigResource, Problem> {
        if let Some(known) = self.dependencies.get(&name.0) {
            return Ok(known.clone());
        }
        // Old releases wrote module keys here.
        let parsed = name.0.parse::<AbsResource>().map_err(bad_address(&name.0))?.config();
        self.dependencies.insert(name.0, parsed.clone());
        Ok(parsed)
    }

    fn object(&mut self, stored: Instance<'de>) -> Result<Object, Problem> {
        let tainted = match stored.status.as_ref().map_or("", |status| &status.0) {
            "" => false,
            "tainted" => true,
            other => return Err(format!("an instance has the unknown status {other:?}")),
        };
        let sensitive_paths = match stored.sensitive_attributes.map(RawValue::get) {
            None | Some("[]") => Vec::new(),
            Some(json) => paths::read(json).map_err(|_| "\"sensitive_attributes\" must list paths")?,
        };
        let private = stored.private.map(|text| BASE64_STANDARD.decode(text.0.as_bytes()));
        // An instance with no attributes at all is an empty one in the flat form.
        let flat_attributes = stored.attributes.is_none().then(|| stored.attributes_flat.unwrap_or_default());
        Ok(Object {
            attributes: stored
                .attributes
                .map_or_else(RawJson::default, |json| RawJson::within(self.source, json.get())),
            flat_attributes,
            schema_version: stored.schema_version,
            tainted,
            private: private.transpose().map_err(|_| "\"private\" is not base64")?.unwrap_or_default(),
            sensitive_paths,
            identity: stored.identity.map(|json| (stored.identity_schema_version, json.get().into())),
            dependencies: self.dependency_list(stored.dependencies.map_or("[]", RawValue::get))?,
            create_before_destroy: stored.create_before_destroy,
            skip_destroy: stored.skip_destroy,
            memo: stored.orogen.decode()?,
        })
    }
}

fn bad_address(text: &str) -> impl FnOnce(AddrError) -> Problem {
    move |error| format!("{text:?} is not a valid address ({error})")
}

/// A string that is borrowed unless it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "an instance")]
struct Instance<'a> {
    index_key: Option<&'a RawValue>,
    status: Option<Text<'a>>,
    deposed: Option<Text<'a>>,
    provider: Option<Text<'a>>,
    schema_version: u64,
    attributes: Option<&'a RawValue>,
    attributes_flat: Option<BTreeMap<String, String>>,
    sensitive_attributes: Option<&'a RawValue>,
    identity_schema_version: u64,
    identity: Option<&'a RawValue>,
    private: Option<Text<'a>>,
    dependencies: Option<&'a RawValue>,
    create_before_destroy: bool,
    skip_destroy: bool,
    orogen: StoredMemo<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct StoredMemo<'a> {
    /// `true`, or the provisioners' text as release 0.1.0 stored it, which is not kept.
    destroy_provisioners: Option<IgnoredAny>,
    prevent_destroy: bool,
    concealed: Option<&'a RawValue>,
    moving_from: Option<String>,
    moving_to: Option<String>,
}

impl StoredMemo<'_> {
    fn decode(self) -> Result<Memo, Problem> {
        Ok(Memo {
            destroy_provisioners: self.destroy_provisioners.is_some(),
            prevent_destroy: self.prevent_destroy,
            concealed_paths: concealed_paths(self.concealed)?,
            moving: self.moving_from.zip(self.moving_to).map(|(from, to)| Box::new(crate::Moving { from, to })),
        })
    }
}

fn concealed_paths(json: Option<&RawValue>) -> Result<Vec<Path>, Problem> {
    let Some(json) = json else { return Ok(Vec::new()) };
    paths::read(json.get()).map_err(|_| "\"concealed\" must list paths".into())
}

impl Instance<'_> {
    fn key(&self) -> Result<InstanceKey, Problem> {
        let Some(json) = self.index_key.map(RawValue::get) else { return Ok(InstanceKey::None) };
        let key = json.parse().map(InstanceKey::Int).or_else(|_| serde_json::from_str(json).map(InstanceKey::Str));
        key.map_err(|_| "\"index_key\" must be a string or a whole number".into())
    }

    fn deposed(&self) -> Result<Option<DeposedKey>, Problem> {
        let text = self.deposed.as_ref().filter(|text| !text.0.is_empty());
        text.map(|text| text.0.parse().map_err(bad_address(&text.0))).transpose()
    }
}

/// An entry of `outputs`.
#[derive(Deserialize)]
#[serde(expecting = "an output")]
pub(crate) struct Output<'a> {
    #[serde(borrow)]
    value: &'a RawValue,
    /// Not a `Type`: `serde_json` stops at 128 levels, and a type takes two for each level of its value.
    #[serde(borrow, rename = "type")]
    ty: &'a RawValue,
    #[serde(default)]
    sensitive: bool,
    deprecated: Option<String>,
    #[serde(default, borrow)]
    orogen: OutputExtras<'a>,
}

#[derive(Default, Deserialize)]
struct OutputExtras<'a> {
    #[serde(borrow)]
    concealed: Option<&'a RawValue>,
}

impl Output<'_> {
    pub fn decode(self, name: &str) -> Result<OutputState, Problem> {
        let ty = orogen_value::json::decode_type(self.ty.get())
            .map_err(|error| format!("the output {name:?} has no valid type ({error})"))?;
        let value = orogen_value::json::decode(self.value.get(), &ty)
            .map_err(|error| format!("the output {name:?} does not have its stated type ({error})"))?;
        let value = value.conceal(&concealed_paths(self.orogen.concealed)?);
        Ok(OutputState { value, sensitive: self.sensitive, deprecated: self.deprecated })
    }
}

/// What Orogen adds to the file.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Extras {
    pending: Vec<Pending>,
    folded: Folded,
    fingerprints: String,
}

/// Lets a visitor read a nested value.
struct Nested<V>(V);

impl<'de, V: Visitor<'de>> DeserializeSeed<'de> for Nested<V> {
    type Value = V::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        deserializer.deserialize_any(self.0)
    }
}

struct FilePart<'r, 'de>(&'r mut Reader<'de>);

impl<'de> Visitor<'de> for FilePart<'_, 'de> {
    type Value = StateFile;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<StateFile, A::Error> {
        let mut file = StateFile {
            lineage: String::new(),
            serial: 0,
            state: State::default(),
            pending: Vec::new(),
            folded: Folded::default(),
            fingerprints: String::new(),
        };
        let mut version = None;
        while let Some(Text(key)) = map.next_key()? {
            match &*key {
                "version" => version = map.next_value()?,
                "serial" => file.serial = map.next_value()?,
                "lineage" => file.lineage = map.next_value()?,
                "resources" => file.state.resources = map.next_value_seed(Nested(ResourceList(self.0)))?,
                "check_results" => file.state.checks = map.next_value::<Option<_>>()?.unwrap_or_default(),
                "orogen" => {
                    Extras { pending: file.pending, folded: file.folded, fingerprints: file.fingerprints } =
                        map.next_value()?;
                }
                "outputs" => {
                    for (name, output) in map.next_value::<Option<BTreeMap<Str, Output>>>()?.unwrap_or_default() {
                        let output = output.decode(&name).map_err(de::Error::custom)?;
                        file.state.outputs.insert(name, output);
                    }
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        if version == Some(VERSION) { Ok(file) } else { Err(de::Error::missing_field("version")) }
    }
}

struct ResourceList<'r, 'de>(&'r mut Reader<'de>);

impl<'de> Visitor<'de> for ResourceList<'_, 'de> {
    type Value = Resources;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of resources")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Resources, E> {
        Ok(Resources::new())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Resources, A::Error> {
        let mut resources = Resources::new();
        while let Some((addr, resource)) = seq.next_element_seed(Nested(ResourcePart(self.0)))? {
            let Some(earlier) = resources.get_mut(&addr) else {
                resources.insert(addr, resource);
                continue;
            };
            for (key, mut instance) in resource.instances {
                if !merge(earlier.instances.entry(key.clone()).or_default(), &mut instance) {
                    return Err(listed_twice(&addr, &key));
                }
            }
        }
        Ok(resources)
    }
}

/// Moves the objects of `from` into `into`. False if both had the same one.
fn merge(into: &mut InstanceState, from: &mut InstanceState) -> bool {
    if into.is_empty() {
        std::mem::swap(into, from);
    }
    from.objects().all(|(deposed, object)| into.put(deposed, Some(Arc::clone(object))).is_none())
}

fn listed_twice<E: de::Error>(addr: &AbsResource, key: &InstanceKey) -> E {
    E::custom(format!("{addr}{key} is listed twice"))
}

struct ResourcePart<'r, 'de>(&'r mut Reader<'de>);

impl<'de> Visitor<'de> for ResourcePart<'_, 'de> {
    type Value = (AbsResource, ResourceState);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a resource")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut mode, mut type_name, mut name) = (None::<Mode>, None, None);
        let (mut module, mut provider) = (Text(Cow::Borrowed("")), None::<Text>);
        let mut instances = Instances::default();
        while let Some(Text(key)) = map.next_key()? {
            match &*key {
                "module" => module = map.next_value()?,
                "mode" => mode = map.next_value()?,
                "type" => type_name = map.next_value()?,
                "name" => name = map.next_value()?,
                "provider" => provider = map.next_value()?,
                "instances" => instances = map.next_value_seed(Nested(InstanceList(self.0)))?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        let missing = de::Error::missing_field;
        let addr = AbsResource {
            module: module.0.parse().map_err(bad_address(&module.0)).map_err(de::Error::custom)?,
            resource: Resource {
                mode: mode.ok_or_else(|| missing("mode"))?,
                type_name: type_name.ok_or_else(|| missing("type"))?,
                name: name.ok_or_else(|| missing("name"))?,
            },
        };
        let provider = match (instances.provider, provider) {
            (Some(provider), _) => provider,
            (None, Some(text)) => self.0.provider(text).map_err(de::Error::custom)?.0,
            (None, None) => return Err(missing("provider")),
        };
        let instances = by_key(instances.listed).map_err(|key| listed_twice(&addr, &key))?;
        Ok((addr, ResourceState { provider, instances }))
    }
}

#[derive(Default)]
struct Instances {
    /// One entry for each object.
    listed: Vec<(InstanceKey, InstanceState)>,
    provider: Option<ProviderConfig>,
}

/// Builds the map at once, since a file is nearly always in order. Fails with the key of an object that is repeated.
fn by_key(mut listed: Vec<(InstanceKey, InstanceState)>) -> Result<BTreeMap<InstanceKey, InstanceState>, InstanceKey> {
    listed.sort_by(|left, right| left.0.cmp(&right.0));
    let mut repeated = None;
    listed.dedup_by(|(key, later), (earlier_key, earlier)| {
        if key == earlier_key && !merge(earlier, later) {
            repeated = Some(key.clone());
        }
        key == earlier_key
    });
    repeated.map_or_else(|| Ok(listed.into_iter().collect()), Err)
}

struct InstanceList<'r, 'de>(&'r mut Reader<'de>);

impl<'de> InstanceList<'_, 'de> {
    fn add(&mut self, instances: &mut Instances, mut stored: Instance<'de>) -> Result<(), Problem> {
        let mut instance = InstanceState::default();
        if let Some(text) = stored.provider.take() {
            let (provider, key) = self.0.provider(text)?;
            instances.provider = Some(provider);
            instance.provider_key = key;
        }
        let (key, deposed) = (stored.key()?, stored.deposed()?);
        instance.put(deposed, Some(Arc::new(self.0.object(stored)?)));
        instances.listed.push((key, instance));
        Ok(())
    }
}

impl<'de> Visitor<'de> for InstanceList<'_, 'de> {
    type Value = Instances;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of instances")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Instances, E> {
        Ok(Instances::default())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<Instances, A::Error> {
        let mut instances = Instances::default();
        while let Some(stored) = seq.next_element()? {
            self.add(&mut instances, stored).map_err(de::Error::custom)?;
        }
        Ok(instances)
    }
}
