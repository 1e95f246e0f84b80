//! Whether a provider's plan respects the configuration.

use orogen_value::{Path, PathError, PathStep, Value};

use super::shape::{Shape, same};
use crate::{Attribute, Block, NestedAttributes, NestedBlock, Nesting};

/// The ways in which `planned` overrides what the user wrote. The messages quote no values.
pub fn check_plan(block: &Block, prior: &Value, config: &Value, planned: &Value) -> Vec<PathError> {
    let mut check = Check { path: Vec::new(), errors: Vec::new() };
    check.object(block.into(), Versions { prior: Some(prior), config, planned });
    check.errors
}

/// One place in the three values.
#[derive(Clone, Copy)]
struct Versions<'a> {
    prior: Option<&'a Value>,
    config: &'a Value,
    planned: &'a Value,
}

impl<'a> Versions<'a> {
    fn child(self, pick: impl Fn(&'a Value) -> Option<&'a Value>) -> Option<Self> {
        Some(Self { prior: self.prior.and_then(&pick), config: pick(self.config)?, planned: pick(self.planned)? })
    }
}

struct Check {
    path: Path,
    errors: Vec<PathError>,
}

impl Check {
    fn fail(&mut self, message: impl Into<String>) {
        self.errors.push(PathError { path: self.path.clone(), message: message.into() });
    }

    fn within(&mut self, step: PathStep, values: Option<Versions>, check: impl FnOnce(&mut Self, Versions)) {
        self.path.push(step);
        match values {
            Some(values) => check(self, values),
            None => self.fail("configured, but missing from the plan"),
        }
        self.path.pop();
    }

    /// Checks that both are null, both unknown or both present, and says whether they are present.
    fn both_present(&mut self, Versions { config, planned, .. }: Versions) -> bool {
        if config.is_null() != planned.is_null() {
            self.fail(if config.is_null() {
                "planned, but not configured"
            } else {
                "configured, but planned as absent"
            });
        } else if config.is_known() != planned.is_known() {
            self.fail(if config.is_known() {
                "planned as unknown, but its configuration is known"
            } else {
                "planned as known, but its configuration is not known yet"
            });
        } else {
            return config.is_known() && !config.is_null();
        }
        false
    }

    fn object(&mut self, shape: Shape, values: Versions) {
        if !self.both_present(values) {
            return;
        }
        for (name, attribute) in shape.attributes {
            let child = values.child(|object| object.get(name));
            if !child.is_some_and(|child| is_settled(attribute, child)) {
                self.within(PathStep::Attr(name.clone()), child, |check, child| check.attribute(attribute, child));
            }
        }
        for (name, nested) in shape.blocks {
            let child = values.child(|object| object.get(name));
            if nested.block.has_write_only() || child.is_none_or(|child| child.planned != child.config) {
                self.within(PathStep::Attr(name.clone()), child, |check, child| check.blocks(nested, child));
            }
        }
    }

    fn attribute(&mut self, attribute: &Attribute, values: Versions) {
        match &attribute.nested {
            _ if attribute.write_only => self.fail("planned a value for a write-only attribute"),
            _ if values.config.is_null() => self.fail("planned a value for an attribute that is not computed"),
            Some(nested) => self.nested_attribute(nested, values),
            None => self.fail("the planned value is neither the configured value nor the prior one"),
        }
    }

    fn blocks(&mut self, nested: &NestedBlock, values: Versions) {
        let shape = Shape::from(&nested.block);
        match nested.nesting {
            Nesting::Single | Nesting::Group => self.object(shape, values),
            Nesting::List | Nesting::Map => self.elements(values, |check, child| check.object(shape, child)),
            // A provider may add default blocks to a set, and merge others.
            Nesting::Set => {
                let any_unknown = |set: &Value| set.items().unwrap_or_default().iter().any(|item| !item.is_known());
                if self.both_present(values) && any_unknown(values.planned) && !any_unknown(values.config) {
                    self.fail("an element is planned as unknown, but its configuration is known");
                }
            }
        }
    }

    fn nested_attribute(&mut self, nested: &NestedAttributes, values: Versions) {
        match nested.nesting {
            Nesting::Single | Nesting::Group => self.nested_object(nested, values),
            Nesting::List | Nesting::Map => self.elements(values, |check, child| {
                if child.planned.is_known() {
                    check.nested_object(nested, child);
                }
            }),
            Nesting::Set if !values.config.is_known() && !values.planned.is_null() => {}
            Nesting::Set => {
                // Elements may merge once their unknown parts, or the provider's defaults, are filled in.
                let (configured, planned) = (values.config.len().unwrap_or(0), values.planned.len().unwrap_or(0));
                let has_grown = planned > configured && values.planned.is_wholly_known();
                if self.both_present(values) && (has_grown || (planned == 0) != (configured == 0)) {
                    self.miscount(planned, configured);
                }
            }
        }
    }

    /// An object that is not known yet may be planned as one whose attributes are not.
    fn nested_object(&mut self, nested: &NestedAttributes, values: Versions) {
        if values.config.is_known() || !values.planned.is_known() {
            return self.object(nested.into(), values);
        }
        let config = Value::object(nested.attributes.keys().map(|name| (name.clone(), Value::dynamic())));
        self.object(nested.into(), Versions { config: &config, ..values });
    }

    /// Checks each element of a list or a map.
    fn elements(&mut self, values: Versions, check: impl Fn(&mut Self, Versions)) {
        if !self.both_present(values) {
            return;
        }
        let (configured, planned) = (values.config.len().unwrap_or(0), values.planned.len().unwrap_or(0));
        if planned != configured {
            return self.miscount(planned, configured);
        }
        match values.config.fields() {
            Some(fields) => {
                for (key, _) in fields {
                    self.within(PathStep::Key(key.clone()), values.child(|map| map.get(key)), &check);
                }
            }
            None => {
                for index in 0..configured {
                    self.within(PathStep::Index(index), values.child(|list| list.items()?.get(index)), &check);
                }
            }
        }
    }

    fn miscount(&mut self, planned: usize, configured: usize) {
        self.fail(format!("{planned} objects are planned, but {configured} are configured"));
    }
}

/// Whether an attribute's planned value is acceptable without looking inside it.
fn is_settled(attribute: &Attribute, Versions { prior, config, planned }: Versions) -> bool {
    if attribute.write_only {
        return planned.is_null();
    }
    if attribute.is_read_only() || config.is_null() {
        return attribute.computed || planned.is_null();
    }
    // Keeping the prior value is how a provider says that a change has no meaning.
    let kept = || prior.is_some_and(|prior| !prior.is_null() && same(planned, prior));
    !attribute.any(|inner| inner.write_only) && (same(planned, config) || kept())
}
