//! The root module's variables: from the environment, files and flags, and from the user when one is missing.

use std::sync::{Mutex, PoisonError};

use orogen_config::inputs::Inputs as Given;
use orogen_config::{Module, RootVariables, Variable};
use orogen_engine::Inputs;
use orogen_host::{Env, Files};
use orogen_value::{Str, Value};

use crate::flags::VariableFlags;
use crate::outcome::Fallible;
use crate::ui::{Question, Ui};

pub struct Variables<'a> {
    ui: &'a Ui,
    files: Files,
    flags: VariableFlags,
    given: Mutex<Option<Given>>,
}

impl<'a> Variables<'a> {
    pub fn new(ui: &'a Ui, env: &Env, flags: VariableFlags) -> Variables<'a> {
        Variables { ui, files: Files::new(env), flags, given: Mutex::default() }
    }

    /// Values that were collected elsewhere.
    pub fn of(ui: &'a Ui, env: &Env, given: Given) -> Variables<'a> {
        Variables { given: Mutex::new(Some(given)), ..Variables::new(ui, env, VariableFlags::default()) }
    }

    /// Reads the variable files and flags, only to report their mistakes.
    pub fn check_syntax(&self) -> Fallible<()> {
        self.with_given(|_| Ok(()))
    }

    /// The values that were given. Required variables may be missing.
    pub fn given(&self, root: &Module) -> Fallible<Inputs> {
        self.with_given(|given| self.ui.accept(given.resolve(root)))
    }

    /// The same, after asking for each required variable that is missing.
    pub fn complete(&self, root: &Module) -> Fallible<Inputs> {
        self.with_given(|given| given.missing(root).into_iter().try_for_each(|variable| self.ask(given, variable)))?;
        self.given(root)
    }

    /// All that was given, not yet checked, after asking for those of `names` that are missing.
    pub fn including(&self, root: &Module, names: &[Str]) -> Fallible<Given> {
        let missing = |given: &Given, variable: &Variable| given.value(variable).is_ok_and(|value| value.is_none());
        self.with_given(|given| {
            let mut variables = names.iter().filter_map(|name| root.variables.get(name));
            variables
                .try_for_each(|variable| if missing(given, variable) { self.ask(given, variable) } else { Ok(()) })?;
            Ok(given.clone())
        })
    }

    fn ask(&self, given: &mut Given, variable: &Variable) -> Fallible<()> {
        let question = Question {
            title: &format!("var.{}", variable.name),
            description: variable.description.as_deref().unwrap_or_default(),
            secret: variable.sensitive || variable.ephemeral,
        };
        if let Some(answer) = self.ui.ask(question)? {
            given.answer(&variable.name, answer);
        }
        Ok(())
    }

    fn with_given<T>(&self, visit: impl FnOnce(&mut Given) -> Fallible<T>) -> Fallible<T> {
        let mut slot = self.given.lock().unwrap_or_else(PoisonError::into_inner);
        let given = match slot.take() {
            Some(given) => given,
            None => self.ui.accept(Given::collect(".", &self.files, std::env::vars_os(), &self.flags.0))?,
        };
        visit(slot.insert(given))
    }
}

/// Early evaluation asks only for the variables that it reaches.
impl RootVariables for Variables<'_> {
    fn value(&self, variable: &Variable) -> Fallible<Option<Value>> {
        self.with_given(|given| {
            if variable.default.is_none() && given.value(variable)?.is_none() {
                self.ask(given, variable)?;
            }
            given.value(variable)
        })
    }
}
