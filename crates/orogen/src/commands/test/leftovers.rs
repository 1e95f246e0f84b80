//! Tells the user of the objects that a test, now or earlier, did not destroy.

use std::fmt::Write as _;
use std::sync::Arc;

use orogen_syntax::Diagnostic;
use orogen_test::{Leftover, Remains, States};

use super::records::RecordFiles;
use crate::outcome::Exit;
use crate::process::{self, signals};
use crate::ui::{Ui, to_stderr};
use crate::workdir::errored;

/// The error that says what is left and where.
pub fn error(leftover: &Leftover, program: &str) -> Diagnostic {
    let whereabouts = match &leftover.saved {
        Ok(path) => advice(path, program),
        Err(cause) => format!("Their state could not be saved:\n{cause}"),
    };
    let Leftover { file, run, remains, .. } = leftover;
    let detail = format!("These objects of {file}/{run} must be destroyed by hand:\n{}\n{whereabouts}", list(remains));
    Diagnostic::error("The test left objects behind", detail)
}

/// Warns of each record here that still holds something, and folds a killed test's journal into its file.
pub fn warn_of_earlier(ui: &Ui, files: &RecordFiles) {
    for path in errored::of_tests() {
        let name = path.display().to_string();
        let detail = match files.reopen(&path) {
            None => continue,
            Some(Err(cause)) => format!("{name} may list some, and cannot be read. {cause}"),
            Some(Ok(mut session)) => {
                let Some(remains) = Remains::in_session(&session) else { continue };
                // What cannot be saved stays in the journal.
                let _ = session.save();
                format!("These objects were not destroyed:\n{}\n{}", list(&remains), advice(&name, ui.style.program))
            }
        };
        ui.warn(Diagnostic::warning(format!("An earlier test left objects behind in {name}"), detail));
    }
}

fn list(remains: &Remains) -> String {
    let mut text = String::new();
    for (addr, deposed) in &remains.objects {
        let note = deposed.as_ref().map(|key| format!(" (deposed object {key})")).unwrap_or_default();
        _ = writeln!(text, "  - {addr}{note}");
    }
    for addr in &remains.uncertain {
        _ = writeln!(text, "  - {addr} (an operation on it was cut short, so it may or may not exist)");
    }
    text
}

fn advice(path: &str, program: &str) -> String {
    format!(
        "Their state is saved in {path}\nWith the test's variables and providers, and a local backend, this destroys \
         them:\n  {program} destroy -state={path}\nDelete the file once they are gone."
    )
}

/// The first signal skips the tests that are left, and lets the clean-up run. The second saves the states and exits.
pub fn catch_signals(ui: &Ui, states: &Arc<States>) -> signals::Interruptible {
    let (interrupt, states, program) = (ui.cancel.clone(), Arc::clone(states), ui.style.program);
    let give_up = move || {
        for error in states.abandon().iter().map(|leftover| error(leftover, program)) {
            to_stderr(&format!("\nError: {}\n\n{}\n", error.summary, error.detail));
        }
        process::exit(Exit::FAILURE)
    };
    signals::on_interrupt(move || {
        // The outer guard takes this handler away with its own.
        std::mem::forget(signals::on_interrupt(give_up));
        interrupt.raise();
        to_stderr("\nInterrupt received. Cleaning up; interrupt again to exit at once with a list of what is left.\n");
    })
}
