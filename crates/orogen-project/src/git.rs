//! Asks the user's `git`.

use std::io;
use std::process::Stdio;

use orogen_host::Env;

/// What it printed. An error holds what it said.
pub fn git(env: &Env, dir: &str, arguments: &[&str]) -> io::Result<Vec<u8>> {
    let output = env.command("git").args(arguments).current_dir(env.path(dir)).stdin(Stdio::null()).output()?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(io::Error::other(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().to_owned()))
}
