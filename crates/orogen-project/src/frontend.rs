//! How the library reaches the person, or the program, that it works for.

use orogen_plan::Remark;
use std::sync::{Arc, Mutex, PoisonError};

use orogen_syntax::{Diagnostic, Diagnostics};

use crate::error::{Fallible, error};

/// Takes a root's warnings, and answers its questions. It may be called from any thread.
pub trait Frontend: Send + Sync {
    /// The warning may be kept, and shown later with the others.
    fn warn(&self, warning: Diagnostic);

    /// Something that is of use only if it is shown now.
    fn notice(&self, notice: Notice<'_>);

    /// One line, without its ending. `None` if nobody can answer.
    fn ask(&self, question: Question<'_>) -> Fallible<Option<String>>;

    /// Whether the answer is `yes`. Having nobody to ask is an error, whose detail ends with `alternative`.
    fn confirm(&self, title: &str, description: &str, alternative: &str) -> Fallible<bool>;

    /// The command's name, for advice on what to run next.
    fn program(&self) -> &str {
        "orogen"
    }

    /// The library holds the returned guard while it has a lock to release or a result to save. Meanwhile a request
    /// to stop should raise the root's [`Cancel`](orogen_host::Cancel), and not end the process.
    fn defer_exit(&self) -> Box<dyn Send + Sync> {
        Box::new(())
    }
}

/// See [`Frontend::notice`].
pub enum Notice<'a> {
    /// Someone else holds the state's lock, and the wait has begun.
    WaitingForLock,
    /// A sentence about the backend during an apply, such as an outage that is being waited out.
    Backend(&'a str),
    /// A line that a hook has printed, or one about a download.
    Output(&'a str),
    /// Warnings to show before an apply changes anything, while there is time to stop it.
    BeforeApply(Diagnostics),
}

/// See [`Frontend::ask`].
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub title: &'a str,
    pub description: &'a str,
    /// The answer must not be shown.
    pub secret: bool,
}

impl dyn Frontend + '_ {
    /// Fails if there are errors, and otherwise passes on the warnings.
    pub(crate) fn check(&self, diagnostics: Diagnostics) -> Fallible<()> {
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.warn_of_all(diagnostics);
        Ok(())
    }

    /// The same for a value that comes with diagnostics.
    pub(crate) fn accept<T>(&self, (value, diagnostics): (T, Diagnostics)) -> Fallible<T> {
        self.check(diagnostics)?;
        Ok(value)
    }

    pub(crate) fn warn_of_all(&self, warnings: impl IntoIterator<Item = Diagnostic>) {
        for warning in warnings {
            self.warn(warning);
        }
    }
}

/// Passes everything on, and notes the warnings for the plans that a root makes.
pub(crate) struct Noting {
    pub inner: Arc<dyn Frontend>,
    pub remarks: Arc<Mutex<Vec<Remark>>>,
}

impl Frontend for Noting {
    fn warn(&self, warning: Diagnostic) {
        self.remarks.lock().unwrap_or_else(PoisonError::into_inner).push(Remark::from(&warning));
        self.inner.warn(warning);
    }

    fn notice(&self, notice: Notice<'_>) {
        self.inner.notice(notice);
    }

    fn ask(&self, question: Question<'_>) -> Fallible<Option<String>> {
        self.inner.ask(question)
    }

    fn confirm(&self, title: &str, description: &str, alternative: &str) -> Fallible<bool> {
        self.inner.confirm(title, description, alternative)
    }

    fn program(&self) -> &str {
        self.inner.program()
    }

    fn defer_exit(&self) -> Box<dyn Send + Sync> {
        self.inner.defer_exit()
    }
}

/// A frontend with nobody behind it: it answers no question, and keeps the warnings.
#[derive(Default)]
pub struct Unattended {
    warnings: Mutex<Diagnostics>,
}

impl Unattended {
    pub fn take_warnings(&self) -> Diagnostics {
        std::mem::take(&mut *self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Frontend for Unattended {
    fn warn(&self, warning: Diagnostic) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
    }

    fn notice(&self, notice: Notice<'_>) {
        if let Notice::BeforeApply(warnings) = notice {
            warnings.into_iter().for_each(|warning| self.warn(warning));
        }
    }

    fn ask(&self, _: Question<'_>) -> Fallible<Option<String>> {
        Ok(None)
    }

    fn confirm(&self, _: &str, _: &str, alternative: &str) -> Fallible<bool> {
        Err(error("Cannot ask for approval", format!("Nobody can be asked. {alternative}")))
    }
}
