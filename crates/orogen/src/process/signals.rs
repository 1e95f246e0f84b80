//! SIGINT, SIGTERM and SIGHUP: the first asks the running operation to stop, the second ends the process.

use std::io::Write;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use crate::outcome::Exit;

type Handler = Box<dyn FnOnce() + Send + Sync>;

static HANDLER: Mutex<Option<Handler>> = Mutex::new(None);

/// While this lives, the first signal calls its handler instead of ending the process.
#[must_use]
pub struct Interruptible {
    outer: Option<Handler>,
}

/// Calls `stop`, on a thread of its own, at the next signal. Any later signal exits at once.
pub fn on_interrupt(stop: impl FnOnce() + Send + Sync + 'static) -> Interruptible {
    static LISTENING: Once = Once::new();
    let outer = handler().replace(Box::new(stop));
    LISTENING.call_once(|| {
        if let Err(cause) = platform::listen() {
            let _ = writeln!(std::io::stderr(), "Warning: A signal will end the process at once: {cause}");
        }
    });
    Interruptible { outer }
}

impl Drop for Interruptible {
    fn drop(&mut self) {
        *handler() = self.outer.take();
    }
}

fn handler() -> MutexGuard<'static, Option<Handler>> {
    HANDLER.lock().unwrap_or_else(PoisonError::into_inner)
}

fn received() {
    match handler().take() {
        // The handler may block on a full pipe, and the listener must stay free for a second signal.
        Some(stop) => drop(std::thread::spawn(stop)),
        None => super::exit(Exit::FAILURE),
    }
}

#[cfg(unix)]
mod platform {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    pub fn listen() -> std::io::Result<()> {
        let hangup = (!is_hangup_ignored()).then_some(SIGHUP);
        let signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))?;
        std::thread::spawn(move || dispatch(signals));
        Ok(())
    }

    fn dispatch(mut signals: Signals) {
        for (earlier, signal) in signals.forever().enumerate() {
            // A terminal that closes hangs up twice, through the shell and the kernel. Nobody is asking to exit at once.
            if signal != SIGHUP || earlier == 0 {
                super::received();
            }
        }
    }

    /// As under `nohup`.
    #[allow(unsafe_code)]
    fn is_hangup_ignored() -> bool {
        // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only writes the current one to it.
        // No safe wrapper reads a signal's disposition.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(SIGHUP, std::ptr::null(), &raw mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
        }
    }
}

#[cfg(windows)]
mod platform {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::Duration;

    pub fn listen() -> std::io::Result<()> {
        let raised = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&raised))?;
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(Duration::from_millis(50));
                if raised.swap(false, Ordering::Relaxed) {
                    super::received();
                }
            }
        });
        Ok(())
    }
}
