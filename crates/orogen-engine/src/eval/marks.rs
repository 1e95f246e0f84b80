//! Puts marks back on the objects that providers give, from their schema and their configuration.

use orogen_addr::Dialect;
use orogen_provider::Block;
use orogen_provider::rules::planned_data_read;
use orogen_syntax::Expr;
use orogen_value::{Marks, Path, Value};

use super::{BlockScope, Evaluation, Instance};
use crate::walk::Outcome;

/// Marks `paths` and whatever the schema calls sensitive, and conceals the object's copies of what is hidden.
pub fn mark_sensitive(block: &Block, value: &Value, paths: &[Path]) -> Value {
    let mut value = if paths.is_empty() { value.clone() } else { value.mark_paths(paths, Marks::SENSITIVE) };
    if block.has_sensitive() {
        value = value.mark_paths(&block.sensitive_paths(&value), Marks::SENSITIVE);
    }
    value.conceal(&block.copied_secrets(&value))
}

/// Gives an object the marks of the configuration that it was made from, and those of its schema.
pub fn mark_as_configured(block: &Block, object: &Value, config: &Value) -> Value {
    // The object lacks its write-only arguments, so their copies are found from the configuration.
    let object = object.conceal(&config.concealed_paths()).conceal(&block.copied_secrets(config));
    mark_sensitive(block, &object, &config.paths_marked(Marks::SENSITIVE))
}

/// The object that a configuration leads to, as far as it alone can tell: whatever is computed is unknown.
pub fn foreseen(block: &Block, config: &Value) -> Value {
    mark_as_configured(block, &planned_data_read(block, &config.unmarked_deep()), config)
}

/// Conceals in a stored value what is concealed in its successor. A state that another tool wrote has no record of it.
pub fn conceal_alike(stored: &Value, successor: &Value) -> Value {
    let mut paths = successor.concealed_paths();
    // An unknown is concealed whole, so a record of its parts is the more exact.
    paths.retain(|path| {
        let is_recorded = stored.at(path).is_some_and(|old| old.deep_marks().contains(Marks::CONCEALED));
        !is_recorded || successor.at(path).is_some_and(Value::is_known)
    });
    stored.conceal(&paths)
}

impl<'r> Evaluation<'r> {
    /// Gives an instance its value.
    pub(super) fn publish(&self, instance: &Instance<'r>, value: Value) {
        if value.deep_marks().contains(Marks::CONCEALED) {
            self.has_concealed.set(true);
        }
        instance.set_value(value);
    }

    /// The `id` of an `import` block.
    pub fn import_id(&self, expr: &Expr, scope: &BlockScope<'_, 'r>) -> Outcome<Value> {
        let id = self.conceal_import_key(self.value(expr, scope)?);
        if id.is_null() || id.marks().restrict_use() {
            let detail = "The id of an import must not be null or ephemeral, nor sensitive in OpenTofu's dialect.";
            return Err(self.run.fail_at(expr.span(), "Invalid import id", detail));
        }
        Ok(id)
    }

    /// Terraform's dialect takes an id or identity with sensitive parts, which are concealed from here on.
    pub fn conceal_import_key(&self, key: Value) -> Value {
        if self.program.config.dialect != Dialect::Terraform {
            return key;
        }
        let secret = key.paths_marked(Marks::SENSITIVE);
        key.without_marks_deep(Marks::SENSITIVE).mark_paths(&secret, Marks::CONCEALED)
    }

    /// The instance's configuration, if it may have concealed parts.
    pub fn config_with_concealed(&self, instance: &Instance<'r>) -> Option<Value> {
        if !self.has_concealed.get() {
            return None;
        }
        self.arguments(instance).ok()
    }
}
