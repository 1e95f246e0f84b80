//! `expect_failures`, and what a test makes of the warnings of `check` blocks.

use std::collections::BTreeSet;

use orogen_addr::{InstanceKey, ModuleInstance, Resource, ResourceInstance};
use orogen_config::{Checkable, Condition, Config, ExpectedFailure, Module};
use orogen_syntax::{Diagnostic, Diagnostics, Severity, Span};

/// Tells the failures of custom conditions among the engine's diagnostics, by the rule that each points at.
pub struct Expectations<'a> {
    config: &'a Config,
    expected: &'a [ExpectedFailure],
    /// Where the conditions of every module's `check` blocks are.
    checks: BTreeSet<&'a Span>,
}

impl<'a> Expectations<'a> {
    pub fn new(config: &'a Config, expected: &'a [ExpectedFailure]) -> Expectations<'a> {
        let asserts =
            config.distinct_modules().flat_map(|module| module.checks.values()).flat_map(|check| &check.asserts);
        Expectations { config, expected, checks: asserts.map(|assert| assert.condition.span()).collect() }
    }

    /// For a plan that is to be applied. Its checks are made again by the apply, and any error prevents the apply.
    pub fn before_apply(&self, mut diagnostics: Diagnostics) -> Diagnostics {
        diagnostics.retain(|diagnostic| !self.is_failed_check(diagnostic));
        let root = self.config.root();
        let met =
            self.expected.iter().filter(|entry| diagnostics.iter().any(|found| is_failure_of(found, entry, root)));
        let detail = "This failure was expected, but it came in the plan, so the apply that the run asks for could \
                      not be made. Set command = plan.";
        let notes: Vec<_> =
            met.map(|entry| Diagnostic::warning("Expected failure while planning", detail).at(&entry.span)).collect();
        diagnostics.extend(notes);
        diagnostics
    }

    /// An error for each expected failure that is not among `diagnostics`.
    pub fn missing(&self, diagnostics: &Diagnostics) -> Diagnostics {
        let is_met = |entry| diagnostics.iter().any(|found| is_failure_of(found, entry, self.config.root()));
        let error = |entry: &ExpectedFailure| {
            let detail = format!("{} was expected to fail one of its conditions, and it did not.", entry.span.text());
            Diagnostic::error("Missing expected failure", detail).at(&entry.span)
        };
        self.expected.iter().filter(|entry| !is_met(entry)).map(error).collect()
    }

    /// Drops the failures that were expected, and makes an error of any other failed check.
    pub fn unexpected(&self, diagnostics: Diagnostics) -> Diagnostics {
        let root = self.config.root();
        let mut unexpected = Diagnostics::new();
        for mut diagnostic in diagnostics {
            if self.expected.iter().any(|entry| is_failure_of(&diagnostic, entry, root)) {
                continue;
            }
            if self.is_failed_check(&diagnostic) {
                diagnostic.severity = Severity::Error;
            }
            unexpected.push(diagnostic);
        }
        unexpected
    }

    fn is_failed_check(&self, diagnostic: &Diagnostic) -> bool {
        let is_scoped_read = || {
            let block = instance_of(diagnostic).and_then(|instance| self.config.resource(&instance.config()));
            block.is_some_and(|block| block.check.is_some())
        };
        !diagnostic.is_error()
            && (diagnostic.span.as_ref().is_some_and(|span| self.checks.contains(span)) || is_scoped_read())
    }
}

fn is_failure_of(diagnostic: &Diagnostic, entry: &ExpectedFailure, root: &Module) -> bool {
    let is_at = |rules: &[Condition]| rules.iter().any(|rule| diagnostic.span.as_ref() == Some(rule.condition.span()));
    let is_about = |resource: &Resource, key: Option<&InstanceKey>| {
        instance_of(diagnostic).is_some_and(|instance| {
            instance.resource == resource.absolute(&ModuleInstance::root())
                && key.is_none_or(|key| *key == instance.key)
        })
    };
    match &entry.object {
        Checkable::Variable(name) => root.variables.get(name).is_some_and(|variable| {
            let cites = |rule: &Condition| diagnostic.related.iter().any(|(span, _)| span == rule.condition.span());
            variable.validations.iter().any(cites)
        }),
        // A condition that cannot be evaluated gives an error at the same place, but about no object.
        Checkable::Output(name) => {
            diagnostic.address.is_some() && root.outputs.get(name).is_some_and(|output| is_at(&output.preconditions))
        }
        Checkable::Check(name) => root.checks.get(name).is_some_and(|check| {
            !diagnostic.is_error()
                && (is_at(&check.asserts) || check.data.as_ref().is_some_and(|data| is_about(data, None)))
        }),
        Checkable::Resource(resource, key) => root.resources.get(resource).is_some_and(|block| {
            (is_at(&block.preconditions) || is_at(&block.postconditions)) && is_about(resource, key.as_ref())
        }),
    }
}

fn instance_of(diagnostic: &Diagnostic) -> Option<ResourceInstance> {
    diagnostic.address.as_ref()?.parse().ok()
}
