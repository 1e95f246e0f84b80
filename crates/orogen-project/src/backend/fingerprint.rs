//! A backend's arguments as each peer would record them.

use orogen_addr::Dialect;
use orogen_backends::remote::KINDS;
use orogen_value::{Kind, Type, Value};

use super::{Settings, tags};

pub const PEERS: [Dialect; 2] = [Dialect::OpenTofu, Dialect::Terraform];

/// The arguments for the record: in the form that `peer` needs, with nothing unset that the other would refuse to read.
pub fn for_the_record(peer: Dialect, settings: &Settings) -> Value {
    let config = known_to(&PEERS, settings, |blocks| match blocks.items() {
        Some([]) => Value::null(Type::Dynamic),
        _ => blocks_for(peer, blocks),
    });
    tags::as_recorded(peer, &config)
}

/// A peer's checksum of a block, which it compares with its own before every command.
pub fn hash(peer: Dialect, settings: &Settings) -> u64 {
    let config = tags::as_held(peer, &known_to(&[peer], settings, |blocks| blocks_for(peer, blocks)));
    let mut text = String::new();
    spell(&Value::tuple(vec![Value::string(settings.kind.clone()), config]), &mut text);
    crc32fast::hash(text.as_bytes()).into()
}

/// OpenTofu holds a nested block in a list, and Terraform holds it alone.
fn blocks_for(peer: Dialect, blocks: &Value) -> Value {
    match (peer, blocks.items()) {
        (Dialect::Terraform, Some([])) => Value::null(Type::Dynamic),
        (Dialect::Terraform, Some([block])) => block.clone(),
        _ => blocks.clone(),
    }
}

/// The arguments, without the unset ones that any of `peers` does not have, and with nested blocks reshaped.
fn known_to(peers: &[Dialect], settings: &Settings, reshape: impl Fn(&Value) -> Value) -> Value {
    let Some(kind) = KINDS.iter().find(|kind| kind.name == settings.kind) else { return settings.config.clone() };
    let unknown: Vec<_> = peers.iter().flat_map(|peer| (kind.unknown_to)(*peer)).collect();
    let (blocks, config) = ((kind.schema)().blocks, without(&settings.config, "", &unknown));
    let fields = config.fields().unwrap_or_default().iter();
    Value::object(
        fields.map(|(name, value)| {
            (name.clone(), if blocks.contains_key(name) { reshape(value) } else { value.clone() })
        }),
    )
}

fn without(value: &Value, outer: &str, paths: &[&&str]) -> Value {
    let Kind::Object(fields) = value.kind() else { return value.clone() };
    Value::object(fields.iter().filter_map(|(name, field)| {
        let path = format!("{outer}{name}");
        let is_dropped = field.is_null() && paths.contains(&&path.as_str());
        (!is_dropped).then(|| (name.clone(), without(field, &format!("{path}."), paths)))
    }))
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
