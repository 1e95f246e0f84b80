//! Ties a plugin's life to this process's, on Unix.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use orogen_host::Env;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

/// Linux kills a plugin by itself. Other systems need a watchdog.
pub(super) struct Tie {
    watchdog: Option<Child>,
}

impl Tie {
    /// The plugin has ended, and its process id may go to another program.
    pub async fn release(&mut self) {
        if let Some(watchdog) = &mut self.watchdog {
            let _ = watchdog.kill().await;
        }
    }
}

/// Starts a plugin that dies with this process, but not of a signal that asks this process to stop.
pub(super) fn spawn(env: &Env, command: &mut Command) -> io::Result<(Child, Tie)> {
    if shares_signals(env) {
        ignore_terminal_signals(command);
    } else {
        command.process_group(0);
    }
    #[cfg(target_os = "linux")]
    die_with_this_thread(command);
    let child = command.spawn()?;
    let watchdog = match child.id() {
        Some(plugin) if !cfg!(target_os = "linux") => Some(watchdog(env, plugin)?),
        _ => None,
    };
    Ok((child, Tie { watchdog }))
}

/// Whether plugins stay in this process's group. On a terminal they must, since only its foreground group may
/// read from it, as a program that asks for a passphrase does.
pub(crate) fn shares_signals(env: &Env) -> bool {
    File::open(env.path("/dev/tty")).is_ok()
}

/// A Go plugin ignores Ctrl-C by itself, but not a hangup, and a script that wraps it ignores neither.
#[allow(unsafe_code)]
fn ignore_terminal_signals(command: &mut Command) {
    let ignore = || {
        for signal in [libc::SIGINT, libc::SIGHUP] {
            // SAFETY: no handler is installed. No safe wrapper sets a signal's disposition.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls and allocates nothing, so it may run between fork and exec.
    unsafe { command.pre_exec(ignore) };
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn die_with_this_thread(command: &mut Command) {
    use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
    let parent = getpid();
    let arm = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The parent may have died before the signal was armed.
        if getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    };
    // SAFETY: the closure makes two system calls and allocates nothing, so it may run between fork and exec.
    unsafe { command.pre_exec(arm) };
}

/// A shell that kills the plugin once its input closes, as it does when this process dies.
fn watchdog(env: &Env, plugin: u32) -> io::Result<Child> {
    Command::from(env.command("/bin/sh"))
        .args(["-c", "read -r line; kill -KILL \"$0\"", &plugin.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .kill_on_drop(true)
        .spawn()
}

/// Where to make a socket's directory. A socket's whole path must fit in about 100 bytes.
pub(super) fn socket_parent(env: &Env) -> Option<PathBuf> {
    let preferred = env.var("PLUGIN_UNIX_SOCKET_DIR").map_or_else(|| env.temp_dir(), |dir| env.path(dir));
    Some(if preferred.as_os_str().len() <= 64 && preferred.is_dir() { preferred } else { "/tmp".into() })
}

pub(crate) async fn connect_socket(path: &Path) -> io::Result<UnixStream> {
    UnixStream::connect(path).await
}

/// Removes the socket of an older plugin, which chooses its own place for it.
pub(super) fn remove_socket(path: &Path) {
    if path.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_socket()) {
        let _ = std::fs::remove_file(path);
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[tokio::test]
    async fn the_watchdog_kills_its_charge_when_its_input_closes() {
        let env = Env::new("/", [("PATH", env!("PATH"))]);
        let mut charge = Command::from(env.command("sleep")).arg("60").kill_on_drop(true).spawn().unwrap();
        let mut watchdog = watchdog(&env, charge.id().unwrap()).unwrap();
        drop(watchdog.stdin.take());
        assert_eq!(charge.wait().await.unwrap().signal(), Some(9));
    }
}
