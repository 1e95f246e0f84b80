//! A real terminal for a test: a tmux server of its own.

use std::path::PathBuf;

use orogen_testkit::{Finished, Sandbox, require_tool, wait_until};

use crate::OROGEN;

/// Dropping it writes the file `go`, for whatever waits in it, and closes it.
pub struct Terminal<'a> {
    tmux: PathBuf,
    sandbox: &'a Sandbox,
}

impl Terminal<'_> {
    /// Runs a shell script whose `$0` is Orogen.
    pub fn running<'a>(sandbox: &'a Sandbox, script: &str) -> Option<Terminal<'a>> {
        let terminal = Terminal { tmux: require_tool("tmux")?, sandbox };
        terminal.send(&["new-session", "-d", "-x", "100", "-y", "40", "sh", "-c", script, OROGEN]).succeeds();
        Some(terminal)
    }

    pub fn send(&self, args: &[&str]) -> Finished {
        Finished::of(self.sandbox.command(&self.tmux).args(["-u", "-f", "/dev/null", "-S", "tmux.socket"]).args(args))
    }

    pub fn screen_with(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let mut screen = String::new();
        wait_until(what, || {
            screen = self.send(&["capture-pane", "-p"]).stdout;
            holds(&screen)
        });
        screen
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.sandbox.write("go", "");
        self.send(&["kill-server"]);
    }
}
