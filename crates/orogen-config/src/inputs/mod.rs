//! The values of root variables: where they come from, and which source wins.

mod file;
mod supplied;

use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::Dialect;
use orogen_expr::evaluate_constant;
use orogen_host::Env;
use orogen_syntax::{Attribute, Code, Diagnostic, Diagnostics, SourceFile, Span, parse_expression, suggestion};
use orogen_value::{Str, Value};

pub use self::supplied::{Feed, Supplied, SuppliedValue};
use crate::{ConfigFiles, Module, RootVariables, Variable, join_path};

/// How many undeclared names in variable files get a warning of their own.
const NAMED_WARNINGS: usize = 2;

/// A `-var` or `-var-file` option.
#[derive(Clone, Debug)]
pub enum Flag {
    /// `NAME=VALUE`.
    Var(String),
    VarFile(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Environment,
    /// `terraform.tfvars` or `*.auto.tfvars`, or their JSON forms.
    AutoFile,
    /// `-var-file`.
    NamedFile,
    /// `-var`.
    CommandLine,
    Prompt,
    /// A saved plan, a test's `variables` block, or the like.
    Caller,
    /// The `inputs` of a Terragrunt unit.
    Wrapper,
}

/// A value as it was given: no default, type or mark has been applied.
#[derive(Clone, Debug)]
pub struct InputValue {
    pub value: Value,
    pub origin: Origin,
    /// Its place in a variable file.
    pub span: Option<Span>,
    pub feeds: Vec<Feed>,
}

impl InputValue {
    /// A value that was not read from any source.
    pub fn from_caller(value: Value) -> InputValue {
        InputValue { value, origin: Origin::Caller, span: None, feeds: Vec::new() }
    }
}

/// What has been given for each name. How text is read depends on the declaration, so nothing is evaluated yet.
#[derive(Clone, Default)]
pub struct Inputs {
    given: BTreeMap<Str, (Given, Origin)>,
    /// The names that were given to many roots, of which this one need not declare any.
    shared: BTreeSet<Str>,
    /// See [`Supplied::unnamed`].
    unnamed: Option<SuppliedValue>,
}

#[derive(Clone)]
enum Given {
    Text(String),
    /// An environment variable that is not UTF-8. It is an error only where its value would be used.
    NotText,
    Assignment(Attribute),
    Supplied(SuppliedValue),
}

impl Inputs {
    /// All sources, from the weakest: `TF_VAR_` variables, the automatic files of `dir`, then the flags in order.
    pub fn collect(dir: &str, files: &dyn ConfigFiles, env: &Env, flags: &[Flag]) -> (Inputs, Diagnostics) {
        let mut inputs = Inputs::default();
        inputs.add_environment(env);
        let mut diagnostics = inputs.add_directory(dir, files);
        diagnostics.extend(inputs.add_flags(flags, files));
        (inputs, diagnostics)
    }

    /// Each `add_` method overrides what was added before.
    pub fn add_environment(&mut self, env: &Env) {
        for (name, text) in env.vars() {
            if let Some(name) = name.to_string_lossy().strip_prefix("TF_VAR_") {
                let given = text.to_str().map_or(Given::NotText, |text| Given::Text(text.to_owned()));
                self.given.insert(name.into(), (given, Origin::Environment));
            }
        }
    }

    /// Adds `terraform.tfvars`, `terraform.tfvars.json`, and then the `*.auto.tfvars[.json]` files by name.
    pub fn add_directory(&mut self, dir: &str, files: &dyn ConfigFiles) -> Diagnostics {
        let rank = |name: &str| match name.strip_suffix(".json").unwrap_or(name) {
            "terraform.tfvars" => Some(0),
            base => base.ends_with(".auto.tfvars").then_some(1),
        };
        // A directory that cannot be listed has no variable files, and loading its module says why.
        let names = files.list(dir).unwrap_or_default().into_iter();
        let mut chosen: Vec<_> = names.filter_map(|name| Some((rank(&name)?, name))).collect();
        chosen.sort_unstable();
        chosen.iter().flat_map(|(_, name)| self.add_file(&join_path(dir, name), files, Origin::AutoFile)).collect()
    }

    pub fn add_flags(&mut self, flags: &[Flag], files: &dyn ConfigFiles) -> Diagnostics {
        let mut diagnostics = Diagnostics::new();
        for flag in flags {
            match flag {
                Flag::VarFile(path) => diagnostics.extend(self.add_file(path, files, Origin::NamedFile)),
                Flag::Var(text) => match text.split_once('=') {
                    Some((name, text)) => {
                        drop(self.given.insert(name.into(), (Given::Text(text.into()), Origin::CommandLine)))
                    }
                    // The text is not quoted, since it may be a secret whose name was left out.
                    None => diagnostics.push(Diagnostic::error(
                        "Invalid -var option",
                        "A -var option has no equals sign. Write it as -var NAME=VALUE.",
                    )),
                },
            }
        }
        diagnostics
    }

    /// Takes the place of what was supplied before, and of the environment variables that stand for the same.
    pub fn supply(&mut self, supplied: &Supplied) {
        self.given.retain(|_, (_, origin)| *origin != Origin::Wrapper);
        self.unnamed.clone_from(&supplied.unnamed);
        for (name, value) in &supplied.named {
            if self.given.get(name).is_none_or(|(_, origin)| *origin == Origin::Environment) {
                self.given.insert(name.clone(), (Given::Supplied(value.clone()), Origin::Wrapper));
            }
        }
    }

    pub fn add_all(&mut self, other: Inputs) {
        self.given.extend(other.given);
    }

    /// Adds what is given to many roots at once. [`Self::report_undeclared`] checks it against them all.
    pub fn add_shared(&mut self, other: Inputs) {
        self.shared.extend(other.given.keys().cloned());
        self.add_all(other);
    }

    fn add_file(&mut self, path: &str, files: &dyn ConfigFiles, origin: Origin) -> Diagnostics {
        let mut diagnostics = Diagnostics::new();
        for assignment in diagnostics.collect(file::read_assignments(path, files)).unwrap_or_default() {
            self.given.insert(assignment.name.clone(), (Given::Assignment(assignment), origin));
        }
        diagnostics
    }

    pub fn remove(&mut self, name: &str) {
        self.given.remove(name);
    }

    /// The source that wins for a name, if any sets it.
    pub fn origin(&self, name: &str) -> Option<Origin> {
        self.given.get(name).map(|(_, origin)| *origin).or(self.unnamed.as_ref().map(|_| Origin::Wrapper))
    }

    /// Where a name is set, as in "It was set ...". Empty if it is not.
    pub fn describe_source(&self, name: &str) -> String {
        match self.given.get(name) {
            Some((Given::Assignment(assignment), origin)) => {
                describe_source(name, *origin, Some(assignment.expr.span()))
            }
            Some((Given::Supplied(value), origin)) => describe_source(name, *origin, Some(&value.span)),
            Some((_, origin)) => describe_source(name, *origin, None),
            None => String::new(),
        }
    }

    /// The required variables that have no value yet, by name.
    pub fn missing<'a>(&self, module: &'a Module) -> Vec<&'a Variable> {
        module
            .variables
            .values()
            .filter(|variable| variable.is_required() && self.origin(&variable.name).is_none())
            .collect()
    }

    /// Records what the user typed at a prompt.
    pub fn answer(&mut self, name: &str, text: impl Into<String>) {
        self.given.insert(name.into(), (Given::Text(text.into()), Origin::Prompt));
    }

    /// The value of each declared variable that was given one, checked against its type. Variables that are
    /// [missing](Inputs::missing) are not reported here.
    pub fn resolve(&self, module: &Module) -> (BTreeMap<Str, InputValue>, Diagnostics) {
        let mut diagnostics = self.report_undeclared(&[module]);
        let mut values = BTreeMap::new();
        for variable in module.variables.values() {
            let Some(input) = diagnostics.collect(self.get(variable)).flatten() else { continue };
            let blames_value = module.dialect == Dialect::Terraform || input.value.is_null();
            let blame = input.span.as_ref().filter(|_| blames_value && !variable.is_secret());
            if let Err(mut error) = variable.prepare_at(Some(&input.value), blame) {
                error.detail += &format!(" It was set {}.", self.describe_source(&variable.name));
                diagnostics.push(error);
            }
            if let Some(message) = &variable.deprecated {
                let detail = format!("The module's author has deprecated var.{}: {message}", variable.name);
                diagnostics.push(
                    Diagnostic::warning("Deprecated variable", detail)
                        .with_code(Code::ModuleDeprecation)
                        .at(&variable.header),
                );
            }
            values.insert(variable.name.clone(), input);
        }
        (values, diagnostics)
    }

    /// The value given for one variable, if any.
    pub fn get(&self, variable: &Variable) -> Result<Option<InputValue>, Diagnostics> {
        let Some((given, origin)) = self.given.get(&variable.name) else {
            return Ok(self.unnamed.as_ref().map(|value| value.read(variable)).transpose()?);
        };
        let (value, span) = match given {
            Given::Supplied(value) => return Ok(Some(value.read(variable)?)),
            Given::Text(text) => (read_text(variable, text, *origin)?, None),
            Given::NotText => return Err(not_text(&variable.name).at(&variable.header).without_source().into()),
            Given::Assignment(assignment) => {
                let value = evaluate_constant(&assignment.expr);
                let value = if variable.is_secret() { value.map_err(file::conceal) } else { value };
                (value?, Some(assignment.expr.span().clone()))
            }
        };
        Ok(Some(InputValue { value, origin: *origin, span, feeds: Vec::new() }))
    }

    /// The value given for a name that no block declares. Text is a string, unless Terraform reads a constant in it.
    pub fn get_undeclared(&self, name: &str, dialect: Dialect) -> Result<Option<InputValue>, Diagnostics> {
        let Some((given, origin)) = self.given.get(name) else { return Ok(None) };
        let value = match given {
            Given::Text(text) => {
                let constant = || evaluate_constant(&parse_expression(&SourceFile::new("", text.as_str())).ok()?).ok();
                (dialect == Dialect::Terraform).then(constant).flatten().unwrap_or_else(|| Value::string(text.as_str()))
            }
            Given::NotText => return Err(not_text(name).into()),
            Given::Supplied(value) => value.as_text.clone(),
            Given::Assignment(assignment) => evaluate_constant(&assignment.expr).map_err(file::conceal)?,
        };
        Ok(Some(InputValue { value, origin: *origin, span: None, feeds: Vec::new() }))
    }

    /// An undeclared name is an error in a `-var`, a warning in a file, and ignored in the environment.
    pub fn report_undeclared(&self, roots: &[&Module]) -> Diagnostics {
        const SUMMARY: &str = "Value for undeclared variable";
        let declared = || roots.iter().flat_map(|root| root.variables.keys());
        let is_expected =
            |name: &Str| self.shared.contains(name) || roots.iter().any(|root| root.variables.contains_key(name));
        let subject = if roots.len() == 1 { "the root module declares no" } else { "none of the roots declares any" };
        let (mut diagnostics, mut in_files) = (Diagnostics::new(), 0);
        for (name, given) in self.given.iter().filter(|(name, _)| !is_expected(name)) {
            let detail = |source: &str| {
                format!("{source} sets {name:?}, but {subject} such variable.{}", suggestion(name, declared()))
            };
            match given {
                (_, Origin::CommandLine) => diagnostics.push(Diagnostic::error(SUMMARY, detail("A -var option"))),
                (Given::Assignment(assignment), _) => {
                    in_files += 1;
                    // It has no span, because the line would show a value that may be a secret.
                    let warning = || Diagnostic::warning(SUMMARY, detail(&assignment.name_span.to_string()));
                    diagnostics.extend((in_files <= NAMED_WARNINGS).then(warning));
                }
                (Given::Text(_) | Given::NotText | Given::Supplied(_), _) => {}
            }
        }
        if in_files > NAMED_WARNINGS {
            let detail =
                format!("Variable files set {} more that the root module does not declare.", in_files - NAMED_WARNINGS);
            diagnostics.push(Diagnostic::warning("Values for undeclared variables", detail));
        }
        diagnostics
    }
}

impl RootVariables for Inputs {
    fn value(&self, variable: &Variable) -> Result<Option<Value>, Diagnostics> {
        Ok(self.get(variable)?.map(|input| input.value))
    }
}

/// Text is a string for a variable with a primitive type or none, and an expression for any other.
pub fn read_text(variable: &Variable, text: &str, origin: Origin) -> Result<Value, Diagnostics> {
    if takes_text(variable) {
        return Ok(Value::string(text));
    }
    let name = &variable.name;
    let parsed = parse_expression(&SourceFile::new(format!("<value for var.{name}>"), text));
    parsed.and_then(|expr| evaluate_constant(&expr)).map_err(|causes| {
        let source = describe_source(name, origin, None);
        let cause = causes.first().filter(|_| !variable.is_secret()).map(|cause| format!("\n\n{}", cause.detail));
        let detail = format!(
            "The value set {source} is not a constant expression. The type of var.{name} calls for one, written as \
             in a variable file, with quotes around strings.{}",
            cause.unwrap_or_default()
        );
        let error = Diagnostic::error("Invalid value for input variable", detail).without_source();
        Diagnostic { span: causes.first().and_then(|cause| cause.span.clone()), ..error }.into()
    })
}

fn takes_text(variable: &Variable) -> bool {
    variable.constraint.as_ref().is_none_or(|constraint| constraint.ty.is_primitive())
}

fn not_text(name: &str) -> Diagnostic {
    let detail = format!("The value of TF_VAR_{name} is not valid UTF-8. Convert it, or pass other bytes as Base64.");
    Diagnostic::error("Invalid value for input variable", detail)
}

fn describe_source(name: &str, origin: Origin, span: Option<&Span>) -> String {
    match (span, origin) {
        (Some(span), _) => format!("at {span}"),
        (None, Origin::Environment) => format!("by TF_VAR_{name}"),
        (None, Origin::Prompt) => "at the prompt".to_owned(),
        (None, _) => format!("by -var {name}=..."),
    }
}
