use std::collections::BTreeMap;

use orogen_addr::{InstanceKey, Mode, ModuleInstance, Resource, ResourceInstance, Target};
use orogen_syntax::{Attribute, Expr, Span};
use orogen_value::Str;

use super::{Condition, PassedProvider, ProviderBlock, Variable, VersionRequirement};

/// A `.tftest.hcl` file, or one of its relatives.
#[derive(Default)]
pub struct TestFile {
    pub path: String,
    /// The `variable` blocks.
    pub declarations: BTreeMap<Str, Variable>,
    /// The content of the `variables` block.
    pub variables: BTreeMap<Str, Attribute>,
    /// By local name and alias.
    pub providers: BTreeMap<(Str, Option<Str>), TestProvider>,
    pub overrides: Vec<Override>,
    pub runs: Vec<TestRun>,
}

/// A `provider` or `mock_provider` block. Its source is the one that its name implies, whatever a module may say.
pub struct TestProvider {
    pub block: ProviderBlock,
    pub mock: Option<Mock>,
}

/// What a `mock_provider` block and its `source` files say.
#[derive(Default)]
pub struct Mock {
    pub during: Option<Stage>,
    /// The `mock_resource` and `mock_data` blocks, by type.
    pub defaults: BTreeMap<(Mode, Str), MockValues>,
    pub overrides: Vec<Override>,
}

/// The `defaults`, `values` or `outputs` of a block.
pub struct MockValues {
    pub header: Span,
    pub expr: Option<Expr>,
    /// `override_during`.
    pub during: Option<Stage>,
}

/// An `override_resource`, `override_data` or `override_module` block.
pub struct Override {
    pub target: OverrideTarget,
    pub target_span: Span,
    pub values: MockValues,
}

/// An address in which a key that is left out, or written `[*]`, is `None` and stands for any.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct OverrideTarget {
    pub calls: Vec<(Str, Option<InstanceKey>)>,
    pub resource: Option<(Resource, Option<InstanceKey>)>,
}

impl OverrideTarget {
    pub fn is_module(&self, module: &ModuleInstance) -> bool {
        self.resource.is_none() && self.leads_to(module)
    }

    pub fn is_instance(&self, addr: &ResourceInstance) -> bool {
        let Some((resource, key)) = &self.resource else { return false };
        *resource == addr.resource.resource && admits(key, &addr.key) && self.leads_to(addr.module())
    }

    /// Of two targets that match one object, the more specific gives the greater result.
    pub fn specificity(&self) -> Vec<bool> {
        let keys = self.calls.iter().map(|(_, key)| key).chain(self.resource.iter().map(|(_, key)| key));
        keys.map(Option::is_some).collect()
    }

    fn leads_to(&self, module: &ModuleInstance) -> bool {
        let mut pairs = self.calls.iter().zip(module.steps());
        self.calls.len() == module.steps().len()
            && pairs.all(|((wanted, pattern), (name, key))| wanted == name && admits(pattern, key))
    }
}

fn admits(pattern: &Option<InstanceKey>, key: &InstanceKey) -> bool {
    pattern.as_ref().is_none_or(|pattern| pattern == key)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Plan,
    Apply,
}

/// A `run` block.
pub struct TestRun {
    pub name: Str,
    pub header: Span,
    pub command: Stage,
    pub options: RunOptions,
    pub module: Option<RunModule>,
    pub variables: BTreeMap<Str, Attribute>,
    pub providers: Vec<PassedProvider>,
    pub overrides: Vec<Override>,
    pub asserts: Vec<Condition>,
    pub expected_failures: Vec<ExpectedFailure>,
    /// Runs with one key share a state. Unless it is written, it is the module's source, or else empty.
    pub state_key: Str,
    pub parallel: bool,
}

/// A `plan_options` block.
#[derive(Default)]
pub struct RunOptions {
    pub refresh_only: bool,
    pub skip_refresh: bool,
    pub replace: Vec<ResourceInstance>,
    pub targets: Vec<Target>,
}

/// The module that a run tests in place of the root.
pub struct RunModule {
    pub header: Span,
    pub source: Str,
    pub source_span: Span,
    pub version: Option<VersionRequirement>,
}

/// An entry of `expect_failures`.
pub struct ExpectedFailure {
    pub object: Checkable,
    pub span: Span,
}

/// Something in the module under test that can have conditions.
pub enum Checkable {
    Variable(Str),
    Output(Str),
    Check(Str),
    Resource(Resource, Option<InstanceKey>),
}
