//! What the steps of a walk share: where they report, and whether they may go on.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::pin;

use orogen_plan::{Event, Observer};
use orogen_syntax::{Diagnostic, Diagnostics, Severity, Span};

use super::{Slots, Workers};
use crate::engine::Parts;

/// Proof that an error has been reported. Only a [`Run`] can make one.
#[derive(Debug, Clone, Copy)]
pub struct Failed(());

pub type Outcome<T = ()> = Result<T, Failed>;

pub struct Run<'r> {
    pub engine: Parts<'r>,
    pub workers: Workers,
    pub slots: Slots,
    observer: RefCell<Option<&'r mut dyn Observer>>,
    diagnostics: RefCell<Diagnostics>,
    halted: Cell<Option<Failed>>,
    interrupted: Cell<bool>,
    excusing: Cell<bool>,
}

impl<'r> Run<'r> {
    pub fn new(engine: Parts<'r>, observer: Option<&'r mut dyn Observer>) -> Self {
        let (diagnostics, halted, interrupted, excusing) = Default::default();
        Self {
            slots: Slots::new(&engine.host.parallelism, engine.program.config),
            engine,
            workers: Workers::new(),
            observer: RefCell::new(observer),
            diagnostics,
            halted,
            interrupted,
            excusing,
        }
    }

    pub fn emit(&self, event: Event<'_>) {
        if let Some(observer) = &mut *self.observer.borrow_mut() {
            observer.event(event);
        }
    }

    /// Reports diagnostics, and fails if any is an error.
    pub fn report(&self, diagnostics: impl Into<Diagnostics>) -> Outcome {
        let diagnostics = diagnostics.into();
        let failed = diagnostics.has_errors();
        self.diagnostics.borrow_mut().extend(diagnostics);
        if failed { Err(Failed(())) } else { Ok(()) }
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.diagnostics.borrow_mut().push(warning);
    }

    pub fn fail(&self, errors: impl Into<Diagnostics>) -> Failed {
        self.report(errors).err().unwrap_or_else(|| self.already_failed("Something failed"))
    }

    pub fn fail_at(&self, span: &Span, summary: &str, detail: impl Into<String>) -> Failed {
        self.fail(Diagnostic::error(summary, detail).at(span))
    }

    pub fn check<T>(&self, result: Result<T, impl Into<Diagnostics>>) -> Outcome<T> {
        result.map_err(|errors| self.fail(errors))
    }

    /// For what can only follow from an earlier error. Without one, it is reported as a fault of the engine.
    pub fn already_failed(&self, what: &str) -> Failed {
        self.no_errors().err().unwrap_or_else(|| self.internal_error(&format!("{what}, and no reason was given")))
    }

    pub fn internal_error(&self, what: &str) -> Failed {
        self.fail(Diagnostic::error("Internal error", format!("{what}. This is a bug in Orogen; please report it.")))
    }

    /// Does something whose failure does not matter, and drops what it reports.
    pub fn quietly<T>(&self, attempt: impl FnOnce() -> Outcome<T>) -> Option<T> {
        let reported = self.diagnostics.borrow().len();
        let result = attempt().ok();
        self.diagnostics.borrow_mut().truncate(reported);
        result
    }

    /// Does work whose failure does not matter, and turns its errors into warnings that end in `excuse`.
    pub async fn excusing<T>(&self, excuse: &str, work: impl Future<Output = Outcome<T>>) -> Option<T> {
        let mut work = pin!(work);
        // Other work reports only between two polls of this.
        let outcome = poll_fn(|context| {
            let reported = self.diagnostics.borrow().len();
            self.excusing.set(true);
            let progress = work.as_mut().poll(context);
            self.excusing.set(false);
            for found in &mut self.diagnostics.borrow_mut()[reported..] {
                if found.is_error() && !self.is_halted() {
                    found.severity = Severity::Warning;
                    found.detail = format!("{}\n\n{excuse}", found.detail).trim_start().to_owned();
                }
            }
            progress
        });
        outcome.await.ok()
    }

    pub fn is_excusing(&self) -> bool {
        self.excusing.get()
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.borrow().has_errors()
    }

    /// Fails if any error has been reported.
    pub fn no_errors(&self) -> Outcome {
        if self.has_errors() { Err(Failed(())) } else { Ok(()) }
    }

    pub fn take_diagnostics(&self) -> Diagnostics {
        self.diagnostics.take().finish()
    }

    /// Lets what is under way finish, and starts nothing more.
    pub fn halt(&self, reason: Failed) -> Failed {
        self.halted.set(Some(reason));
        reason
    }

    pub(super) fn is_halted(&self) -> bool {
        self.halted.get().is_some()
    }

    /// Fails once the walk is halted or interrupted. Work asks before it does anything with an outside effect.
    pub fn may_continue(&self) -> Outcome {
        if self.engine.host.cancel.is_raised() && !self.interrupted.replace(true) {
            let detail = "The work under way was allowed to end, and no more was started.";
            self.halt(self.fail(Diagnostic::error("Interrupted", detail)));
            self.emit(Event::Stopping);
            self.engine.providers.stop();
            self.engine.host.provisioners.values().for_each(|provisioner| provisioner.stop());
        }
        self.halted.get().map_or(Ok(()), Err)
    }
}
