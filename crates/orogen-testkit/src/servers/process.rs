//! A server that runs as a child process.

use std::fs::{self, File};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};

use crate::{Sandbox, wait_until};

/// Ends with the test.
pub struct Process {
    child: Child,
    stop: Signal,
}

impl Process {
    /// Starts a command from [`Sandbox::command`], and waits until it `is_ready`. `stop` is the signal that ends it.
    pub fn start(files: &Sandbox, command: &mut Command, stop: Signal, mut is_ready: impl FnMut() -> bool) -> Process {
        let name = command.get_program().display().to_string();
        let log_path = files.path("server.log");
        let log = File::options().create(true).append(true).open(&log_path).expect("a log file");
        // In the test's own group, an interrupt from the terminal ends the server too.
        std::os::unix::process::CommandExt::process_group(command, rustix::process::getpgrp().as_raw_nonzero().get());
        let child = command.stdout(log.try_clone().expect("a second handle")).stderr(log).spawn();
        let mut process = Process { child: child.unwrap_or_else(|cause| panic!("cannot run {name}: {cause}")), stop };
        wait_until(&format!("{name} is ready"), || {
            if let Ok(Some(status)) = process.child.try_wait() {
                panic!("{name} ended with {status}:\n{}", fs::read_to_string(&log_path).unwrap_or_default());
            }
            std::thread::sleep(std::time::Duration::from_millis(50));
            is_ready()
        });
        process
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process(Pid::from_child(&self.child), self.stop);
            let _ = self.child.wait();
        }
    }
}
