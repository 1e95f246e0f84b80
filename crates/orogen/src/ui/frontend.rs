//! The terminal, as the library sees it.

use orogen_project::{Frontend, Notice, Question};
use orogen_syntax::Diagnostic;

use super::{Ui, to_stderr};
use crate::outcome::Fallible;

impl Frontend for Ui {
    fn warn(&self, warning: Diagnostic) {
        Ui::warn(self, warning);
    }

    fn notice(&self, notice: Notice<'_>) {
        match notice {
            Notice::WaitingForLock => {
                self.line("Acquiring state lock. This may take a few moments...");
                self.flush();
            }
            Notice::Backend(text) => to_stderr(&format!("\n{text}\n")),
            Notice::Output(line) => to_stderr(&format!("{line}\n")),
            Notice::BeforeApply(warnings) => self.report(warnings),
        }
    }

    fn ask(&self, question: Question<'_>) -> Fallible<Option<String>> {
        Ui::ask(self, question)
    }

    fn confirm(&self, title: &str, description: &str, alternative: &str) -> Fallible<bool> {
        Ui::confirm(self, title, description, alternative)
    }

    fn program(&self) -> &str {
        self.style.program
    }

    fn defer_exit(&self) -> Box<dyn Send + Sync> {
        Box::new(self.catch_signals())
    }
}
