//! The process around a command: its threads, panics, signals and exit.

mod private;
pub mod signals;

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::outcome::{Exit, Fallible, OrError};
pub use private::{append_private, create_private};

/// Parsing and evaluation recurse up to the documented nesting limits. Untouched stack costs no memory.
const STACK_BYTES: usize = 256 << 20;

static PANICKED: AtomicBool = AtomicBool::new(false);

/// Runs `main` on a thread with a deep stack and exits with its status, or with 11 if any thread panicked.
pub fn run(main: impl FnOnce() -> Exit + Send + 'static) -> ! {
    report_panics();
    let started = thread::Builder::new().name("main".into()).stack_size(STACK_BYTES).spawn(|| {
        // Unwinding, rather than aborting, releases the state lock and ends the providers.
        exit(panic::catch_unwind(AssertUnwindSafe(main)).unwrap_or(Exit::PANIC))
    });
    match started {
        Ok(thread) => drop(thread.join()),
        Err(cause) => drop(writeln!(std::io::stderr(), "Error: Cannot start a thread: {cause}")),
    }
    exit(Exit::FAILURE)
}

pub fn exit(status: Exit) -> ! {
    let status = if PANICKED.load(Ordering::Relaxed) { Exit::PANIC } else { status };
    let _ = std::io::stdout().flush();
    // No exit handlers: AWS-LC's would abort a thread that is still starting a plugin.
    signal_hook::low_level::exit(status.0.into())
}

/// Starts the pool that parallel iterators run on.
pub fn start_worker_pool() -> Fallible<()> {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global().or_error("Cannot start worker threads")
}

/// Leaves a large value for the operating system to reclaim, which is much faster than freeing it piece by piece.
pub fn keep_until_exit<T: 'static>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

fn report_panics() {
    let standard = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        PANICKED.store(true, Ordering::Relaxed);
        standard(info);
        let _ = writeln!(
            std::io::stderr(),
            "\nError: Orogen {} crashed\n\nThis is a bug in Orogen, not in your configuration. Every finished operation is in \
             the state or its journal, and the next plan names any that were under way.",
            env!("CARGO_PKG_VERSION")
        );
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    const CRASH_IN: &str = "OROGEN_TEST_CRASH_IN";

    /// Starts itself again as the process that crashes.
    #[test]
    fn a_panic_on_any_thread_exits_11() {
        match std::env::var(CRASH_IN).as_deref() {
            Ok("command") => run(|| panic!("in the command")),
            Ok(_) => run(|| {
                drop(thread::spawn(|| panic!("in a worker")).join());
                Exit::SUCCESS
            }),
            Err(_) => {}
        }
        for place in ["command", "worker"] {
            let mut child = std::process::Command::new(std::env::current_exe().unwrap());
            let output = child.arg("a_panic_on_any_thread_exits_11").env(CRASH_IN, place).output().unwrap();
            assert_eq!(output.status.code(), Some(11), "{place}");
            assert!(String::from_utf8_lossy(&output.stderr).contains("This is a bug in Orogen"), "{place}");
        }
    }
}
