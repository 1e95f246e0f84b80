//! A backend's arguments as each peer would record them.

use orogen_addr::Dialect;
use orogen_value::{Kind, Type, Value};

use super::{Settings, kinds};

pub const PEERS: [Dialect; 2] = [Dialect::OpenTofu, Dialect::Terraform];

/// The arguments, without the unset ones that any of these peers does not have and would refuse to read.
pub fn readable_by(peers: &[Dialect], settings: &Settings) -> Value {
    let kind = kinds::remote(&settings.kind).ok();
    let unknown: Vec<_> = kind.iter().flat_map(|kind| peers.iter().flat_map(|peer| (kind.unknown_to)(*peer))).collect();
    without(&settings.config, "", &unknown)
}

fn without(value: &Value, outer: &str, paths: &[&&str]) -> Value {
    let Kind::Object(fields) = value.kind() else { return value.clone() };
    Value::object(fields.iter().filter_map(|(name, field)| {
        let path = format!("{outer}{name}");
        let is_dropped = field.is_null() && paths.contains(&&path.as_str());
        (!is_dropped).then(|| (name.clone(), without(field, &format!("{path}."), paths)))
    }))
}

/// A peer's checksum of a block, which it compares with its own before every command.
pub fn hash(peer: Dialect, settings: &Settings) -> u64 {
    let blocks = kinds::schema(&settings.kind).map(|schema| schema.blocks).unwrap_or_default();
    let config = readable_by(&[peer], settings);
    let fields = config.fields().unwrap_or_default().iter().map(|(name, value)| {
        // Terraform holds an absent block as null, and OpenTofu as an empty list.
        let is_null = peer == Dialect::Terraform && blocks.contains_key(name) && value.len() == Some(0);
        (name.clone(), if is_null { Value::null(Type::Dynamic) } else { value.clone() })
    });
    let mut text = String::new();
    spell(&Value::tuple(vec![Value::string(settings.kind.clone()), Value::object(fields)]), &mut text);
    crc32fast::hash(text.as_bytes()).into()
}

fn spell(value: &Value, text: &mut String) {
    let (open, close) = match value.kind() {
        Kind::Null(_) | Kind::Unknown(_) => return text.push('~'),
        Kind::Bool(flag) => return text.push(if *flag { 'T' } else { 'F' }),
        Kind::Number(number) => return text.push_str(&number.to_string()),
        Kind::String(string) => return text.push_str(&format!("{:?}", string.as_str())),
        Kind::List(_) | Kind::Set(_) => ('[', ']'),
        Kind::Map(_) => ('{', '}'),
        Kind::Tuple(_) | Kind::Object(_) => ('<', '>'),
    };
    text.push(open);
    let items = value.items().unwrap_or_default().iter().map(|item| (None, item));
    let fields = value.fields().unwrap_or_default().iter().map(|(key, item)| ((open == '{').then_some(key), item));
    for (key, item) in items.chain(fields) {
        text.extend(key.map(|key| format!("{:?}:", key.as_str())));
        spell(item, text);
        text.push(';');
    }
    text.push(close);
}
