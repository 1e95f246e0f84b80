//! The configuration that describes an imported object.

use orogen_addr::Mode;
use orogen_provider::Block;
use orogen_value::{Path, PathStep, Value};

use super::Calls;

impl Calls<'_> {
    /// Leaves out the arguments that the provider rejects, as far as that loses nothing.
    pub fn config_for(&self, object: &Value) -> Value {
        let block = &self.handle.schema.block;
        let mut config = settable(block, object);
        loop {
            let found = self.handle.provider.validate_resource_config(Mode::Managed, self.type_name(), &config);
            let blamed = found.into_iter().filter(|found| found.is_error()).filter_map(|error| error.path);
            let dropped = dispensable(block, &config, blamed.collect());
            if dropped.is_empty() {
                return config;
            }
            config = config.transform(|path, value| {
                if dropped.iter().any(|dropped| dropped == path) { Value::null(value.ty()) } else { value }
            });
        }
    }
}

/// An object without the attributes that a configuration cannot or should not set.
fn settable(block: &Block, object: &Value) -> Value {
    object.transform(|path, value| {
        let (Some(attribute), Some(PathStep::Attr(_))) = (block.attribute_at(path), path.last()) else {
            return value;
        };
        // The old SDK declares `id` as optional, and stores an unset string as an empty one.
        let is_legacy_id = matches!(path, [PathStep::Attr(name)] if name == "id") && attribute.computed;
        let is_unset = attribute.optional && value.as_str() == Some("");
        if attribute.is_read_only() || attribute.deprecated || is_legacy_id || is_unset {
            Value::null(value.ty())
        } else {
            value
        }
    })
}

/// The `blamed` arguments to leave out next: all that hold a zero, which is how the old SDK stores an unset one.
/// Failing that, one that the provider fills in, since of two that conflict the other can stay.
fn dispensable(block: &Block, config: &Value, blamed: Vec<Path>) -> Vec<Path> {
    let (mut zeros, mut computed) = (Vec::new(), None);
    config.walk(|path, value| {
        let is_set = matches!(path.last(), Some(PathStep::Attr(_))) && !value.is_null();
        let attribute = block.attribute_at(path).filter(|attribute| attribute.optional);
        if let Some(attribute) = attribute.filter(|_| is_set && blamed.iter().any(|blamed| blamed == path)) {
            if value.is_empty() || value.as_bool() == Some(false) || value.as_i64() == Some(0) {
                zeros.push(path.to_vec());
            } else if attribute.computed {
                computed = Some(path.to_vec());
            }
        }
        true
    });
    if zeros.is_empty() { Vec::from_iter(computed) } else { zeros }
}
