//! Signals, and on Windows console events: the first asks the running operation to stop, the second ends the process.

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
    use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

    #[allow(unsafe_code)]
    pub fn listen() -> std::io::Result<()> {
        // SAFETY: the handler lives as long as the process. The system calls it on a thread of its own.
        let is_set = unsafe { SetConsoleCtrlHandler(Some(handle), true.into()) } != 0;
        if is_set { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    }

    extern "system" fn handle(event: u32) -> i32 {
        super::received();
        // When the console closes, the process ends as soon as this returns, or else a few seconds later.
        if event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT {
            std::thread::sleep(std::time::Duration::MAX);
        }
        true.into()
    }
}
