//! Tells the user of the objects that a test, now or earlier, did not destroy.

use std::fmt::Write as _;

use orogen_syntax::Diagnostic;
use orogen_test::{Leftover, Remains};

use super::records::RecordFiles;
use crate::errored;
use crate::root::Root;

/// The error that says what is left and where.
pub fn leftover_error(leftover: &Leftover, program: &str) -> Diagnostic {
    let whereabouts = match &leftover.saved {
        Ok(path) => advice(path, program),
        Err(cause) => format!("Their state could not be saved:\n{cause}"),
    };
    let Leftover { file, run, remains, .. } = leftover;
    let detail = format!("These objects of {file}/{run} must be destroyed by hand:\n{}\n{whereabouts}", list(remains));
    Diagnostic::error("The test left objects behind", detail)
}

/// Warns of each record here that still holds something, and folds a killed test's journal into its file.
pub fn warn_of_earlier(root: &Root, files: &RecordFiles) {
    for path in errored::of_tests(root.env()) {
        let name = path.display().to_string();
        let detail = match files.reopen(&path) {
            None => continue,
            Some(Err(cause)) => format!("{name} may list some, and cannot be read. {cause}"),
            Some(Ok(mut session)) => {
                let Some(remains) = Remains::in_session(&session) else { continue };
                // What cannot be saved stays in the journal.
                let _ = session.save();
                format!(
                    "These objects were not destroyed:\n{}\n{}",
                    list(&remains),
                    advice(&name, root.frontend.program())
                )
            }
        };
        root.frontend.warn(Diagnostic::warning(format!("An earlier test left objects behind in {name}"), detail));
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
