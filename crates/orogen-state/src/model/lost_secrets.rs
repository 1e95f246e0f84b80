//! A state that another tool wrote does not record what is concealed. The copies of a secret are then found by its text.

use std::sync::Arc;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use orogen_addr::{AbsResource, ConfigResource};
use orogen_value::{Marks, Path, PathStep, Value, json};

use super::{InstanceState, Object, ResourceState, State};

/// A shorter text turns up in too many values by chance.
const SHORTEST_SECRET: usize = 6;

/// Secrets that the state has lost track of, and the blocks that hand them out.
pub struct LostSecrets {
    texts: AhoCorasick,
    sources: HashSet<ConfigResource>,
}

impl LostSecrets {
    /// The concealed strings in each block's value. `None` if there are none to look for.
    pub fn of(values: &[(ConfigResource, Value)]) -> Option<Self> {
        let mut texts = Vec::new();
        for (_, value) in values {
            for path in value.concealed_paths() {
                value.at(&path)?.walk(|_, part| {
                    texts.extend(part.as_str().filter(|text| text.len() >= SHORTEST_SECRET).map(str::to_owned));
                    true
                });
            }
        }
        if texts.is_empty() {
            return None;
        }
        let sources = values.iter().map(|(source, _)| source.clone()).collect();
        Some(Self { texts: AhoCorasick::new(texts).ok()?, sources })
    }

    /// Whether the object's arguments can have come from one of the blocks.
    pub fn may_reach(&self, object: &Object) -> bool {
        object.dependencies.iter().any(|dependency| self.sources.contains(dependency))
    }

    /// The strings in `value` that hold one of the secrets and are not hidden yet.
    pub fn paths_in(&self, value: &Value) -> Vec<Path> {
        let mut paths = Vec::new();
        value.walk(|path, part| {
            let is_open = !part.marks().intersects(Marks::HIDDEN);
            if is_open && part.as_str().is_some_and(|text| self.texts.is_match(text)) {
                paths.push(path.to_vec());
            }
            is_open
        });
        paths
    }
}

impl State {
    /// Conceals what repeats the sensitive input of a `terraform_data` that has no record. Its own copy needs none.
    pub(crate) fn conceal_lost_secrets(&mut self) {
        let mut copies = Vec::new();
        for (addr, resource) in self.resources.iter().filter(|(addr, resource)| is_terraform_data(addr, resource)) {
            for (_, object) in resource.instances.values().flat_map(InstanceState::objects) {
                copies.extend(with_unrecorded_copy(object).map(|value| (addr.config(), value)));
            }
        }
        let Some(secrets) = LostSecrets::of(&copies) else { return };

        for object in self.resources.values_mut().flat_map(objects_of).filter(|object| secrets.may_reach(object)) {
            let paths = attributes_of(object).map(|value| secrets.paths_in(&value)).unwrap_or_default();
            Arc::make_mut(object).memo.concealed_paths.extend(paths);
        }
        for output in self.outputs.values_mut().filter(|output| !output.sensitive) {
            output.value = output.value.conceal(&secrets.paths_in(&output.value));
        }
    }
}

fn is_terraform_data(addr: &AbsResource, resource: &ResourceState) -> bool {
    resource.provider.source.is_builtin() && addr.resource.type_name == "terraform_data"
}

fn objects_of(resource: &mut ResourceState) -> impl Iterator<Item = &mut Arc<Object>> {
    resource
        .instances
        .values_mut()
        .flat_map(|instance| instance.current.iter_mut().chain(instance.deposed.values_mut()))
}

/// The object's value, with the sensitive parts of `input` concealed in `output`. `None` if the state has a record.
fn with_unrecorded_copy(object: &Object) -> Option<Value> {
    if object.sensitive_paths.is_empty() || !object.memo.concealed_paths.is_empty() {
        return None;
    }
    let (input, output) = ([PathStep::Attr("input".into())], [PathStep::Attr("output".into())]);
    let in_input = object.sensitive_paths.iter().filter_map(|path| path.strip_prefix(&input));
    let in_output: Vec<Path> = in_input.map(|rest| [&output, rest].concat()).collect();
    Some(attributes_of(object)?.conceal(&in_output))
}

/// The marked attributes, as far as they can be read with no schema.
fn attributes_of(object: &Object) -> Option<Value> {
    let attributes = json::decode_implied(&object.attributes).ok()?;
    Some(object.mark(&attributes.map_children(|_, attribute| without_type(attribute).clone())))
}

/// An attribute that takes any type is stored as `{"type": ..., "value": ...}`.
fn without_type(attribute: &Value) -> &Value {
    let is_type = |ty: &Value| ty.items().is_some() || matches!(ty.as_str(), Some("string" | "number" | "bool"));
    match attribute.fields() {
        Some([(first, ty), (second, value)]) if first == "type" && second == "value" && is_type(ty) => value,
        _ => attribute,
    }
}
