//! The `store` block of `terraform_data`, which captures a value that may be ephemeral.

use orogen_value::{Type, Value};

use crate::members::{member, with_members};
use crate::{Attribute, Block};

const OUTPUTS: [&str; 2] = ["output", "sensitive_output"];

pub(super) fn block() -> Block {
    Block::of([
        ("input", Attribute::optional(Type::Dynamic).and_write_only()),
        ("version", Attribute::optional(Type::Dynamic)),
        ("sensitive", Attribute::optional(Type::Bool)),
        ("replace", Attribute::optional(Type::Bool)),
        ("output", Attribute::computed(Type::Dynamic)),
        ("sensitive_output", Attribute::computed(Type::Dynamic).and_sensitive()),
    ])
}

pub(super) struct PlannedStore {
    pub value: Value,
    pub replaces: bool,
}

/// The stored value follows `input`, or with a `version`, is taken anew only when that changes.
pub(super) fn plan(prior: &Value, config: &Value) -> PlannedStore {
    let version = member(config, "version");
    let stale = prior.is_null()
        || !member(config, "sensitive").is_known()
        || output_name(prior) != output_name(config)
        || member(prior, "version") != version
        || (version.is_null() && differs(member(prior, output_name(prior)), member(config, "input")));
    let outputs = OUTPUTS.map(|name| {
        let receives = name == output_name(config) || !member(config, "sensitive").is_known();
        let value = match (stale, receives) {
            (false, _) => member(prior, name).clone(),
            (true, true) => Value::dynamic(),
            (true, false) => Value::null(Type::Dynamic),
        };
        (name, value)
    });
    let [output, sensitive_output] = outputs;
    let replace = member(config, "replace");
    PlannedStore {
        value: with_members(config, &[("input", Value::null(Type::Dynamic)), output, sensitive_output]),
        replaces: stale && (replace.as_bool() == Some(true) || !replace.is_known()),
    }
}

pub(super) fn apply(planned: &Value, config: &Value) -> Value {
    with_members(planned, &[(output_name(config), member(config, "input").clone())])
}

fn output_name(store: &Value) -> &'static str {
    OUTPUTS[usize::from(member(store, "sensitive").as_bool() == Some(true))]
}

fn differs(stored: &Value, input: &Value) -> bool {
    stored != input && !(stored.is_null() && input.is_null())
}
