//! Questions on standard output, answered on standard input.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use orogen_project::Question;

use super::{BOLD, Ui};
use crate::outcome::{Fallible, OrError, error};

impl Ui {
    /// Input stays on only if the flags and `TF_INPUT` all allow it.
    pub fn allow_input(&self, allowed: bool) {
        self.input.fetch_and(allowed, Relaxed);
    }

    pub fn can_ask(&self) -> bool {
        self.input.load(Relaxed)
    }

    /// One line, without its ending. `None` if input is off or has ended.
    pub fn ask(&self, question: Question) -> Fallible<Option<String>> {
        if !self.can_ask() {
            return Ok(None);
        }
        self.line(self.paint(BOLD, question.title));
        question.description.lines().for_each(|line| self.line(format_args!("  {line}")));
        let gap = if question.description.is_empty() { "" } else { "\n" };
        self.print(format!("{gap}  {} ", self.paint(BOLD, "Enter a value:")));
        self.flush();

        // A signal must unwind, so that the terminal's echo comes back.
        let _signals = question.secret.then(|| self.catch_signals());
        let _hidden = question.secret.then(echo::Hidden::start);
        let answer = self.read_line()?;
        self.line("");
        // PowerShell may start a pipe with a byte-order mark.
        Ok(answer.map(|line| line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned()))
    }

    /// Whether the answer is exactly `yes`. Having no way to ask is an error, whose detail ends with `alternative`.
    pub fn confirm(&self, title: &str, description: &str, alternative: &str) -> Fallible<bool> {
        let answer = self.ask(Question { title, description, secret: false })?;
        let reason = if self.can_ask() { "The input ended before an answer" } else { "Input is turned off" };
        answer
            .map(|answer| answer.trim() == "yes")
            .ok_or_else(|| error("Cannot ask for approval", format!("{reason}. {alternative}")))
    }

    /// Reads on another thread, since a signal does not end a read.
    fn read_line(&self) -> Fallible<Option<String>> {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let mut line = String::new();
            sender.send(io::stdin().read_line(&mut line).map(|length| (length > 0).then_some(line)))
        });
        loop {
            match receiver.recv_timeout(Duration::from_millis(50)) {
                Ok(line) => return line.or_error("Cannot read the answer"),
                Err(RecvTimeoutError::Timeout) if !self.cancel.is_raised() => {}
                Err(_) => return Err(error("Interrupted", "The question was not answered.")),
            }
        }
    }
}

#[cfg(unix)]
mod echo {
    use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};

    /// Holds the terminal's settings from before the echo was turned off.
    pub struct Hidden(Option<Termios>);

    impl Hidden {
        pub fn start() -> Hidden {
            let before = tcgetattr(std::io::stdin()).ok();
            if let Some(mut silent) = before.clone() {
                silent.local_modes.remove(LocalModes::ECHO);
                let _ = tcsetattr(std::io::stdin(), OptionalActions::Now, &silent);
            }
            Hidden(before)
        }
    }

    impl Drop for Hidden {
        fn drop(&mut self) {
            if let Some(before) = &self.0 {
                let _ = tcsetattr(std::io::stdin(), OptionalActions::Now, before);
            }
        }
    }
}

#[cfg(windows)]
#[allow(unsafe_code)]
mod echo {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::System::Console::{CONSOLE_MODE, ENABLE_ECHO_INPUT, GetConsoleMode, SetConsoleMode};

    /// Holds the console's mode from before the echo was turned off.
    pub struct Hidden(Option<CONSOLE_MODE>);

    impl Hidden {
        pub fn start() -> Hidden {
            let mut mode = 0;
            // SAFETY: `mode` outlives the call, which fails for a handle that is not a console's.
            let is_console = unsafe { GetConsoleMode(std::io::stdin().as_raw_handle(), &raw mut mode) } != 0;
            if is_console {
                set_mode(mode & !ENABLE_ECHO_INPUT);
            }
            Hidden(is_console.then_some(mode))
        }
    }

    impl Drop for Hidden {
        fn drop(&mut self) {
            if let Some(before) = self.0 {
                set_mode(before);
            }
        }
    }

    fn set_mode(mode: CONSOLE_MODE) {
        // SAFETY: the call takes no pointer, and standard input stays open.
        unsafe { SetConsoleMode(std::io::stdin().as_raw_handle(), mode) };
    }
}
