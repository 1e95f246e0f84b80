//! The objects that a test could not destroy: they are named, and their state is saved.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_state::StateFile;
use orogen_syntax::Diagnostic;
use orogen_test::{Leftover, States};

use crate::outcome::Exit;
use crate::process::{self, signals};
use crate::ui::{Ui, to_stderr};

/// Saves the state, and gives the error that says what is left and where.
pub fn save(leftover: &Leftover, dialect: Dialect) -> Diagnostic {
    let mut detail = format!("These objects of {}/{} must be destroyed by hand:\n", leftover.file, leftover.run);
    for (addr, deposed) in leftover.objects() {
        _ = writeln!(detail, "  - {addr}{}", deposed.map(|key| format!(" (deposed object {key})")).unwrap_or_default());
    }
    for addr in &leftover.uncertain {
        _ = writeln!(detail, "  - {addr} (an operation on it was cut short, so it may or may not exist)");
    }
    let saved = StateFile::new(leftover.state.clone())
        .write(dialect)
        .map_err(io::Error::other)
        .and_then(|bytes| write_new(Path::new(""), &bytes).or_else(|_| write_new(&std::env::temp_dir(), &bytes)));
    _ = match saved {
        Ok(path) => write!(detail, "\nTheir state is saved in {}", path.display()),
        Err(cause) => write!(detail, "\nTheir state could not be saved: {cause}."),
    };
    Diagnostic::error("The test left objects behind", detail)
}

/// Never replaces a file, which may be all that is known of an earlier test's objects.
fn write_new(dir: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
    let mut path = dir.join("errored_test.tfstate");
    for number in 2.. {
        match process::private_file().write(true).create_new(true).open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                path = dir.join(format!("errored_test.{number}.tfstate"));
            }
            opened => {
                opened?.write_all(bytes)?;
                break;
            }
        }
    }
    Ok(path)
}

/// The first signal skips the tests that are left, and lets the clean-up run. The second saves the states and exits.
pub fn catch_signals(ui: &Ui, states: &Arc<States>, dialect: Dialect) -> signals::Interruptible {
    let (interrupt, states) = (ui.interrupt.clone(), Arc::clone(states));
    let give_up = move || {
        for error in states.leftovers().iter().map(|leftover| save(leftover, dialect)) {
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
