//! What a signal does during tests.

use std::sync::Arc;

use orogen_project::leftover_error;
use orogen_test::States;

use crate::outcome::Exit;
use crate::process::{self, signals};
use crate::ui::{Ui, to_stderr};

/// The first signal skips the tests that are left, and lets the clean-up run. The second saves the states and exits.
pub fn catch_signals(ui: &Ui, states: &Arc<States>) -> signals::Interruptible {
    let (cancel, states, program) = (ui.cancel.clone(), Arc::clone(states), ui.style().program);
    let give_up = move || {
        for error in states.abandon().iter().map(|leftover| leftover_error(leftover, program)) {
            to_stderr(&format!("\nError: {}\n\n{}\n", error.summary, error.detail));
        }
        process::exit(Exit::FAILURE)
    };
    signals::on_interrupt(move || {
        // The outer guard takes this handler away with its own.
        std::mem::forget(signals::on_interrupt(give_up));
        cancel.raise();
        to_stderr("\nInterrupt received. Cleaning up; interrupt again to exit at once with a list of what is left.\n");
    })
}
