//! What the names in a test file stand for.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use orogen_addr::Dialect;
use orogen_config::inputs::{InputValue, Inputs, Origin};
use orogen_config::{Module, TestFile, Variable};
use orogen_expr::{Bindings, Environment, ExternalFunction, Scope, evaluate};
use orogen_syntax::{Attribute, Diagnostic, Diagnostics, Span, Traversal, suggestion};
use orogen_value::{Str, Value};

use crate::{assertions, locked, schedule};

/// The values that the runs of one file share.
pub struct FileValues<'a> {
    pub file: &'a TestFile,
    /// From the environment, variable files and flags.
    given: &'a Inputs,
    environment: Environment,
    /// The variables that are read outside the `run` blocks.
    pub read_variables: HashSet<Str>,
    /// Each is evaluated on first use, since it may read a run, and only once, since it may be random.
    variables: Mutex<BTreeMap<Str, InputValue>>,
    /// The outputs of each run that has ended.
    outputs: Mutex<BTreeMap<Str, Value>>,
}

impl<'a> FileValues<'a> {
    pub fn new(file: &'a TestFile, given: &'a Inputs, environment: Environment) -> FileValues<'a> {
        let read_variables = variable_names(&schedule::shared_references(file));
        FileValues { file, given, environment, read_variables, variables: Mutex::default(), outputs: Mutex::default() }
    }

    pub fn set_outputs(&self, run: &Str, outputs: Value) {
        locked(&self.outputs).insert(run.clone(), outputs);
    }
}

/// The variables among `references`.
pub fn variable_names(references: &[Traversal]) -> HashSet<Str> {
    references.iter().filter(|reference| reference.root == "var").filter_map(|var| var.attr(0).cloned()).collect()
}

/// `var` and `run`, and with a module's scope behind it, all that the module can name.
#[derive(Clone, Copy)]
pub struct TestScope<'a> {
    values: &'a FileValues<'a>,
    subject: &'a Module,
    run_variables: Option<&'a BTreeMap<Str, InputValue>>,
    behind: Option<&'a dyn Scope>,
    /// The module's outputs, once it has been evaluated.
    outputs: Option<&'a Value>,
    /// The file's variable that is being evaluated, and the scope that asked for it.
    evaluating: Option<(&'a str, &'a TestScope<'a>)>,
}

impl<'a> TestScope<'a> {
    pub fn new(values: &'a FileValues<'a>, subject: &'a Module) -> TestScope<'a> {
        TestScope { values, subject, run_variables: None, behind: None, outputs: None, evaluating: None }
    }

    pub fn with_run_variables(self, variables: &'a BTreeMap<Str, InputValue>) -> TestScope<'a> {
        TestScope { run_variables: Some(variables), ..self }
    }

    /// For a provider block, of whose own scope only `each` and the like are ready.
    pub fn in_block(self, block: &'a dyn Scope) -> TestScope<'a> {
        TestScope { behind: Some(block), ..self }
    }

    /// For assertions.
    pub fn with_results(self, module: &'a dyn Scope, outputs: &'a Value) -> TestScope<'a> {
        TestScope { behind: Some(module), outputs: Some(outputs), ..self }
    }

    pub fn assignment(&self, assignment: &Attribute) -> Result<InputValue, Diagnostics> {
        // OpenTofu blames a variable's declaration for a bad value, and Terraform the assignment.
        let span = (self.subject.dialect == Dialect::Terraform).then(|| assignment.expr.span().clone());
        Ok(InputValue { value: evaluate(&assignment.expr, self)?, origin: Origin::Caller, span, feeds: Vec::new() })
    }

    /// The value that the test gives a variable: from the run, or else from the file, or else from outside.
    pub fn variable(&self, name: &Str) -> Result<Option<InputValue>, Diagnostics> {
        if let Some(input) = self.run_variables.and_then(|variables| variables.get(name)) {
            return Ok(Some(input.clone()));
        }
        let mut chain = std::iter::successors(self.evaluating, |(_, outer)| outer.evaluating);
        let is_own_name = chain.any(|(evaluating, _)| evaluating == name.as_str());
        let assignment = if is_own_name { None } else { self.values.file.variables.get(name) };
        let Some(assignment) = assignment else {
            return self.outside_variable(name);
        };
        if let Some(input) = locked(&self.values.variables).get(name) {
            return Ok(Some(input.clone()));
        }
        let inner = TestScope { evaluating: Some((name, self)), ..TestScope::new(self.values, self.subject) };
        let input = inner.assignment(assignment)?;
        Ok(Some(locked(&self.values.variables).entry(name.clone()).or_insert(input).clone()))
    }

    fn outside_variable(&self, name: &Str) -> Result<Option<InputValue>, Diagnostics> {
        let FileValues { file, given, .. } = self.values;
        let Some(declared) = file.declarations.get(name) else {
            return self
                .subject
                .variables
                .get(name)
                .map_or_else(|| given.get_undeclared(name, self.subject.dialect), |known| given.get(known));
        };
        let input = given.get(declared)?;
        let value = declared.prepare_at(input.as_ref().map(|input| &input.value), None)?.marked(declared.marks());
        let scope = Bindings::new(self).with("var", Value::object([(name.clone(), value.clone())]));
        let verdicts =
            declared.validations.iter().map(|rule| assertions::check(rule, "Invalid value for variable", &scope));
        verdicts.flat_map(|(_, diagnostics)| diagnostics).collect::<Diagnostics>().into_result(())?;
        Ok(Some(InputValue::from_caller(value)))
    }

    fn read_variable(&self, name: &Str, span: &Span) -> Result<Value, Diagnostic> {
        let unset = || {
            let hint = suggestion(name, self.values.file.variables.keys().filter(|known| *known != name));
            let detail = format!("No variables block, variable file or option sets {name:?} for use here.{hint}");
            Diagnostic::error("Reference to unavailable variable", detail).at(span)
        };
        let declared = self.subject.variables.get(name);
        let default = || if self.subject.dialect == Dialect::OpenTofu { declared?.default.clone() } else { None };
        let input = self.variable(name).map_err(|errors| errors.into_iter().next().unwrap_or_else(unset))?;
        let value = input.map(|input| input.value).or_else(default).ok_or_else(unset)?;
        Ok(value.marked(declared.map(Variable::marks).unwrap_or_default()))
    }

    fn read_run(&self, name: &Str, span: &Span) -> Result<Value, Diagnostic> {
        let outputs = locked(&self.values.outputs);
        outputs.get(name).cloned().ok_or_else(|| {
            let detail = format!("No run named {name:?} comes before this one.{}", suggestion(name, outputs.keys()));
            Diagnostic::error("Reference to unavailable run block", detail).at(span)
        })
    }
}

impl Scope for TestScope<'_> {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        let (span, has_results) = (&traversal.span, self.outputs.is_some());
        match (traversal.root.as_str(), traversal.attr(0), self.behind, self.outputs) {
            ("var", Some(name), ..) if !(has_results && self.subject.variables.contains_key(name)) => {
                Ok((self.read_variable(name, span)?, 1))
            }
            ("run", Some(name), ..) => Ok((self.read_run(name, span)?, 1)),
            ("run", None, ..) => Ok((Value::object(locked(&self.values.outputs).clone()), 0)),
            ("output", Some(name), _, Some(outputs)) if outputs.get(name).is_none() => {
                let hint = suggestion(name, self.subject.outputs.keys());
                let detail = format!("The module under test has no output named {name:?}.{hint}");
                Err(Diagnostic::error("Reference to undeclared output value", detail).at(span))
            }
            ("output", _, _, Some(outputs)) => Ok((outputs.clone(), 0)),
            (root, _, Some(behind), _) if has_results || matches!(root, "each" | "path" | "terraform" | "tofu") => {
                behind.lookup(traversal)
            }
            _ => {
                let detail = "Only var.NAME and run.NAME.OUTPUT can be used here.";
                Err(Diagnostic::error("Invalid reference", detail).at(span))
            }
        }
    }

    fn environment(&self) -> &Environment {
        self.behind.map_or(&self.values.environment, Scope::environment)
    }

    fn provider_function(
        &self,
        provider: &str,
        name: &str,
        span: &Span,
    ) -> Result<Option<Arc<dyn ExternalFunction>>, Diagnostic> {
        self.behind.map_or(Ok(None), |behind| behind.provider_function(provider, name, span))
    }
}
