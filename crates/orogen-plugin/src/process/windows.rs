//! Ties a plugin's life to this process's, on Windows.

use std::io;
use std::path::{Path, PathBuf};

use orogen_host::Env;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use win32job::{ExtendedLimitInfo, Job};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// The system kills a job's processes when its last handle closes, as it does when this process dies.
pub(super) struct Tie {
    job: Option<Job>,
}

impl Tie {
    pub async fn release(&mut self) {
        self.job = None;
    }
}

/// Starts a plugin that dies with this process. It has a group of its own, so that Ctrl-C does not reach it.
pub(super) fn spawn(_env: &Env, command: &mut Command) -> io::Result<(Child, Tie)> {
    // What the plugin starts, such as a tunnel or a browser, may be meant to outlive it.
    let mut limits = ExtendedLimitInfo::new();
    limits.limit_kill_on_job_close().limit_silent_breakaway_ok();
    let job = Job::create_with_limit_info(&limits)?;
    let mut child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?;
    let assigned = child.raw_handle().map_or(Ok(()), |handle| job.assign_process(handle as isize));
    // A plugin that has ended already cannot join, and its output says why it did.
    if child.try_wait()?.is_none() {
        assigned?;
    }
    Ok((child, Tie { job: Some(job) }))
}

pub(crate) fn shares_signals(_env: &Env) -> bool {
    false
}

pub(super) fn socket_parent(_env: &Env) -> Option<PathBuf> {
    None
}

pub(crate) async fn connect_socket(_path: &Path) -> io::Result<TcpStream> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "plugins on Windows must listen on TCP"))
}

pub(super) fn remove_socket(_path: &Path) {}
