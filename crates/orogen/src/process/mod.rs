//! The process around a command: its panics, signals and exit.

pub mod signals;

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};

use orogen_project::with_deep_stack;

use crate::outcome::Exit;

static PANICKED: AtomicBool = AtomicBool::new(false);

/// Runs a command on a stack that is deep enough to show any plan.
pub fn run(command: impl FnOnce() -> Exit) -> Exit {
    report_panics();
    // Unwinding, rather than aborting, releases the state lock and ends the providers.
    with_deep_stack(|| panic::catch_unwind(AssertUnwindSafe(command)).unwrap_or(Exit::PANIC))
}

/// Exits with `status`, or with 11 if any thread panicked.
pub fn exit(status: Exit) -> ! {
    let status = if PANICKED.load(Ordering::Relaxed) { Exit::PANIC } else { status };
    let _ = std::io::stdout().flush();
    // No exit handlers: AWS-LC's would abort a thread that is still starting a plugin.
    signal_hook::low_level::exit(status.0.into())
}

/// Each locked root keeps files open, and the usual soft limit would allow only a few hundred.
pub fn allow_many_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        // macOS refuses an unlimited number, and a child may spend time on each one that it is allowed.
        const ENOUGH: u64 = if cfg!(target_os = "macos") { 10_240 } else { 65_536 };
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.map_or(ENOUGH, |most| most.min(ENOUGH));
        if limit.current.is_some_and(|current| current < wanted) {
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
        }
    }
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
#[allow(clippy::disallowed_methods)]
mod tests {
    use super::*;

    const CRASH_IN: &str = "OROGEN_TEST_CRASH_IN";

    /// Starts itself again as the process that crashes.
    #[test]
    fn a_panic_on_any_thread_exits_11() {
        match std::env::var(CRASH_IN).as_deref() {
            Ok("command") => exit(run(|| panic!("in the command"))),
            Ok(_) => exit(run(|| {
                drop(std::thread::spawn(|| panic!("in a worker")).join());
                Exit::SUCCESS
            })),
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
