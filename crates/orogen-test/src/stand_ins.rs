//! The mocks and overrides of one run, and which of them an object falls under.

use std::collections::BTreeMap;

use orogen_addr::{Dialect, Mode, ModuleInstance, ProviderConfig, ResourceInstance};
use orogen_config::{Config, MockValues, Override, OverrideTarget, ROOT_MODULE, Stage, TestFile, TestRun};
use orogen_expr::{Scope, evaluate};
use orogen_syntax::{Diagnostic, Diagnostics, Severity, Span, suggestion};
use orogen_value::{Str, Value};

use crate::providers::Chosen;

/// What a test says of an object's computed attributes, or of a module's outputs.
#[derive(Clone)]
pub struct Supplied {
    /// An object or a map.
    pub values: Value,
    pub during: Option<Stage>,
    pub header: Span,
}

/// A mistake counts only once the values are needed, since they may read a run that is yet to come.
type Evaluated = Result<Supplied, Diagnostics>;

type Overrides<'a> = Vec<(&'a OverrideTarget, Evaluated)>;

pub struct StandIns<'a> {
    /// The run's, then the file's.
    overrides: [Overrides<'a>; 2],
    mocks: BTreeMap<ProviderConfig, MockedProvider<'a>>,
}

struct MockedProvider<'a> {
    overrides: Overrides<'a>,
    defaults: BTreeMap<&'a (Mode, Str), Evaluated>,
    otherwise: Supplied,
}

impl<'a> StandIns<'a> {
    pub fn new(
        file: &'a TestFile,
        run: &'a TestRun,
        chosen: &Chosen<'a>,
        scope: &dyn Scope,
    ) -> Result<Self, Diagnostics> {
        let overrides = |blocks: &'a [Override], during| -> Overrides<'a> {
            blocks.iter().map(|block| (&block.target, supplied(&block.values, during, scope))).collect()
        };
        let mocks = chosen.iter().filter_map(|(address, &provider)| {
            let mock = provider.mock.as_ref()?;
            let mocked = MockedProvider {
                overrides: overrides(&mock.overrides, mock.during),
                defaults: mock
                    .defaults
                    .iter()
                    .map(|(kind, values)| (kind, supplied(values, mock.during, scope)))
                    .collect(),
                otherwise: Supplied { values: no_values(), during: mock.during, header: provider.block.header.clone() },
            };
            Some((address.clone(), mocked))
        });
        let overrides = [overrides(&run.overrides, None), overrides(&file.overrides, None)];
        let modules = overrides.iter().flatten().filter(|(target, _)| target.resource.is_none());
        modules.filter_map(|(_, outputs)| outputs.clone().err()).flatten().collect::<Diagnostics>().into_result(())?;
        Ok(StandIns { overrides, mocks: mocks.collect() })
    }

    pub fn is_mocked(&self, provider: &ProviderConfig) -> bool {
        self.mocks.contains_key(provider)
    }

    /// `None` is an instance that the real provider serves.
    pub fn for_instance(&self, addr: &ResourceInstance, provider: &ProviderConfig) -> Option<Evaluated> {
        let mock = self.mocks.get(provider);
        let mut levels = self.overrides.iter().chain(mock.map(|mock| &mock.overrides));
        let overridden = levels.find_map(|level| best_match(level, |target| target.is_instance(addr)));
        let by_type = || mock?.defaults.get(&(addr.mode(), addr.type_name().clone()));
        overridden.or_else(by_type).cloned().or_else(|| Some(Ok(mock?.otherwise.clone())))
    }

    pub fn for_module(&self, module: &ModuleInstance) -> Option<Value> {
        let found = self.overrides.iter().find_map(|level| best_match(level, |target| target.is_module(module)))?;
        found.as_ref().ok().map(|supplied| supplied.values.clone())
    }

    /// Warnings about the names in `outputs` that the overridden module does not have.
    pub fn unknown_outputs(&self, config: &Config) -> Diagnostics {
        let mut warnings = Diagnostics::new();
        for (target, supplied) in self.overrides.iter().flatten().filter(|(target, _)| target.resource.is_none()) {
            let (Some(module), Ok(supplied)) = (module_of(target, config), supplied) else { continue };
            let names =
                if supplied.values.marks().is_empty() { supplied.values.fields().unwrap_or_default() } else { &[] };
            for (name, _) in names.iter().filter(|(name, _)| !module.outputs.contains_key(name)) {
                let detail = format!("The module has no output {name:?}.{}", suggestion(name, module.outputs.keys()));
                warnings.push(Diagnostic::warning("Override of an unknown output", detail).at(&supplied.header));
            }
        }
        warnings
    }
}

fn best_match<'o>(level: &'o Overrides, matches: impl Fn(&OverrideTarget) -> bool) -> Option<&'o Evaluated> {
    let matching = level.iter().filter(|(target, _)| matches(target));
    matching.max_by_key(|(target, _)| target.specificity()).map(|(_, evaluated)| evaluated)
}

fn no_values() -> Value {
    Value::object(Vec::<(Str, Value)>::new())
}

fn supplied(block: &MockValues, during: Option<Stage>, scope: &dyn Scope) -> Evaluated {
    let mut values = no_values();
    if let Some(expr) = &block.expr {
        values = evaluate(expr, scope)?;
        if values.fields().is_none() || !values.is_wholly_known() {
            let detail = "This must be an object whose values are known, such as { id = \"abc\" }.";
            return Err(Diagnostic::error("Invalid mock values", detail).at(expr.span()).into());
        }
    }
    Ok(Supplied { values, during: block.during.or(during), header: block.header.clone() })
}

fn module_of<'c>(target: &OverrideTarget, config: &'c Config) -> Option<&'c orogen_config::Module> {
    config.descendant(ROOT_MODULE, target.calls.iter().map(|(name, _)| name)).map(|id| &*config.modules[id].module)
}

/// Warnings about overrides of what `subject` does not declare. The file's own are meant for the root module.
pub fn absent_targets(file: &TestFile, run: &TestRun, subject: &Config) -> Diagnostics {
    let exists = |target: &OverrideTarget| {
        let has_resource = |module: &orogen_config::Module| {
            target.resource.as_ref().is_none_or(|(resource, _)| module.resources.contains_key(resource))
        };
        module_of(target, subject).is_some_and(has_resource)
    };
    let of_file = if run.module.is_none() { &file.overrides[..] } else { &[] };
    let blocks = run.overrides.iter().chain(of_file);
    let warning = |block: &Override| {
        let detail = format!("The module under test does not declare {}.", block.target_span.text());
        Diagnostic::warning("Invalid override target", detail).at(&block.target_span)
    };
    blocks.filter(|block| !exists(&block.target)).map(warning).collect()
}

/// [`absent_targets`] when a run starts: OpenTofu then refuses them.
pub fn check_targets(file: &TestFile, run: &TestRun, subject: &Config) -> Diagnostics {
    let severity = if subject.dialect == Dialect::OpenTofu { Severity::Error } else { Severity::Warning };
    absent_targets(file, run, subject).into_iter().map(|found| Diagnostic { severity, ..found }).collect()
}
