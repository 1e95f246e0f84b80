//! The root module's variables: from the environment, files and flags, and from the user when one is missing.

use std::sync::{Arc, Mutex, PoisonError};

use orogen_config::inputs::{Flag, Inputs as Given, Supplied};
use orogen_config::{Module, RootVariables, Variable};
use orogen_engine::Inputs;
use orogen_host::Files;
use orogen_terragrunt::Argument;
use orogen_value::{Str, Value};

use super::{RootOptions, Wrapping};
use crate::error::Fallible;
use crate::frontend::{Frontend, Question};
use crate::stack::with_deep_stack;

pub struct Variables {
    frontend: Arc<dyn Frontend>,
    files: Files,
    flags: Vec<Flag>,
    shared_flags: Vec<Flag>,
    wrapping: Option<Arc<Wrapping>>,
    given: Mutex<Option<Given>>,
}

impl Variables {
    pub fn new(
        frontend: Arc<dyn Frontend>,
        files: Files,
        options: &RootOptions,
        wrapping: Option<Arc<Wrapping>>,
    ) -> Variables {
        let (flags, shared_flags) = (options.variables.clone(), options.shared_variables.clone());
        Variables { frontend, files, flags, shared_flags, wrapping, given: Mutex::default() }
    }

    /// Values that were collected elsewhere.
    pub fn collected(frontend: Arc<dyn Frontend>, files: Files, given: Given) -> Variables {
        Variables {
            frontend,
            files,
            flags: Vec::new(),
            shared_flags: Vec::new(),
            wrapping: None,
            given: Mutex::new(Some(given)),
        }
    }

    /// Reads the variable files and flags, only to report their mistakes.
    pub fn check_syntax(&self) -> Fallible<()> {
        self.with_given(|_| Ok(()))
    }

    /// The values that were given. Required variables may be missing.
    pub fn given(&self, root: &Module) -> Fallible<Inputs> {
        self.with_given(|given| self.frontend.accept(given.resolve(root)))
    }

    /// The same, after asking for each required variable that is missing.
    pub fn complete(&self, root: &Module) -> Fallible<Inputs> {
        self.with_given(|given| given.missing(root).into_iter().try_for_each(|variable| self.ask(given, variable)))?;
        self.given(root)
    }

    /// The values that were given, with other inputs of a unit. Their warnings have been shown.
    pub fn with_supplied(&self, root: &Module, supplied: &Supplied) -> Fallible<Inputs> {
        self.with_given(|given| {
            let mut given = given.clone();
            given.supply(supplied);
            let (inputs, diagnostics) = given.resolve(root);
            diagnostics.into_result(inputs)
        })
    }

    /// All that was given, not yet checked, after asking for those of `names` that are missing.
    pub fn including(&self, root: &Module, names: &[Str]) -> Fallible<Given> {
        self.with_given(|given| {
            for variable in names.iter().filter_map(|name| root.variables.get(name)) {
                if matches!(given.value(variable), Ok(None)) {
                    self.ask(given, variable)?;
                }
            }
            Ok(given.clone())
        })
    }

    fn ask(&self, given: &mut Given, variable: &Variable) -> Fallible<()> {
        if self.wrapping.as_ref().is_some_and(|wrapping| wrapping.has(&Argument::NoInput)) {
            return Ok(());
        }
        let question = Question {
            title: &format!("var.{}", variable.name),
            description: variable.description.as_deref().unwrap_or_default(),
            secret: variable.sensitive || variable.ephemeral,
        };
        if let Some(answer) = self.frontend.ask(question)? {
            given.answer(&variable.name, answer);
        }
        Ok(())
    }

    fn collect(&self) -> Fallible<Given> {
        let (mut given, mut diagnostics) = Given::collect(".", &self.files, self.files.env(), &self.flags);
        let mut shared = Given::default();
        diagnostics.extend(shared.add_flags(&self.shared_flags, &self.files));
        given.add_shared(shared);
        if let Some(wrapping) = &self.wrapping {
            given.supply(&wrapping.outline.inputs);
        }
        self.frontend.accept((given, diagnostics))
    }

    fn with_given<T>(&self, visit: impl FnOnce(&mut Given) -> Fallible<T>) -> Fallible<T> {
        let mut slot = self.given.lock().unwrap_or_else(PoisonError::into_inner);
        let given = match slot.take() {
            Some(given) => given,
            None => with_deep_stack(|| self.collect())?,
        };
        with_deep_stack(|| visit(slot.insert(given)))
    }
}

/// Early evaluation asks only for the variables that it reaches.
impl RootVariables for Variables {
    fn value(&self, variable: &Variable) -> Fallible<Option<Value>> {
        self.with_given(|given| {
            if variable.default.is_none() && given.value(variable)?.is_none() {
                self.ask(given, variable)?;
            }
            given.value(variable)
        })
    }
}
