//! Starts a plugin on Windows, where it is ended on a normal exit but outlives a killed command.

use std::io;
use std::path::{Path, PathBuf};

use orogen_host::Env;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// Starts a plugin in a group of its own, so that Ctrl-C does not reach it.
pub(super) fn spawn(_env: &Env, command: &mut Command) -> io::Result<(Child, Option<Child>)> {
    Ok((command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?, None))
}

pub(crate) fn shares_signals(_env: &Env) -> bool {
    false
}

pub(super) fn socket_parent(env: &Env) -> PathBuf {
    env.temp_dir()
}

pub(crate) async fn connect_socket(_path: &Path) -> io::Result<TcpStream> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "plugins on Windows must listen on TCP"))
}

pub(super) fn remove_socket(_path: &Path) {}
