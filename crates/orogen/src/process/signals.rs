//! SIGINT and SIGTERM: the first asks the running operation to stop, the second ends the process.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use crate::outcome::Exit;

type Handler = Box<dyn FnOnce() + Send>;

static HANDLER: Mutex<Option<Handler>> = Mutex::new(None);

/// While this lives, the first signal calls its handler instead of ending the process.
#[must_use]
pub struct Interruptible {
    outer: Option<Handler>,
}

/// Calls `stop`, on a thread of its own, at the next signal. Any later signal exits at once.
pub fn on_interrupt(stop: impl FnOnce() + Send + 'static) -> Interruptible {
    static LISTENING: Once = Once::new();
    let outer = handler().replace(Box::new(stop));
    LISTENING.call_once(platform::listen);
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
    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    pub fn listen() {
        match Signals::new([SIGINT, SIGTERM]) {
            Ok(mut signals) => drop(std::thread::spawn(move || signals.forever().for_each(|_| super::received()))),
            Err(cause) => crate::log::warn(format_args!("signals will end the process at once: {cause}")),
        }
    }
}

#[cfg(windows)]
mod platform {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::Duration;

    pub fn listen() {
        let raised = Arc::new(AtomicBool::new(false));
        if let Err(cause) = signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&raised)) {
            return crate::log::warn(format_args!("signals will end the process at once: {cause}"));
        }
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(Duration::from_millis(50));
                if raised.swap(false, Ordering::Relaxed) {
                    super::received();
                }
            }
        });
    }
}
