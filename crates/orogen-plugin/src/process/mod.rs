//! A plugin's process, from its start to its exit.

mod output;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use orogen_addr::ProviderSource;
use orogen_host::Env;
use tempfile::TempDir;
use tokio::io::BufReader;
use tokio::process::{Child, Command};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::handshake::{Address, Handshake, MAGIC_COOKIE};
use crate::tls::Identity;
use crate::{Settings, log};

pub(crate) use output::Output;
pub(crate) use platform::{connect_socket, shares_signals};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a plugin that has hung up gets to finish dying and printing.
const LAST_WORDS_TIMEOUT: Duration = Duration::from_secs(1);
/// How long to go on reading after a plugin has ended, if a program that it started holds its pipes open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(20);
/// Lets a Go heap triple between collections, not double. Higher settings cost memory and save little more time.
const GO_COLLECTOR: (&str, &str) = ("GOGC", "200");

pub(crate) struct Process {
    child: Child,
    output: Arc<Output>,
    /// They pass what it prints to `output`, and stop when dropped.
    readers: JoinSet<()>,
    socket_dir: Option<TempDir>,
    /// Kills the plugin if this process dies.
    tie: platform::Tie,
}

impl Process {
    /// Starts a plugin. It dies with the calling thread, so this runs only on the I/O thread, which outlives it.
    pub fn spawn(
        source: &ProviderSource,
        executable: &Path,
        settings: &Settings,
        identity: &Identity,
        output: Arc<Output>,
    ) -> Result<Self, String> {
        let env = &settings.env;
        let is_unset = |name: &str| env.var_os(name).is_none();
        let make_dir = |parent| tempfile::Builder::new().prefix("orogen").tempdir_in(parent);
        let socket_dir = platform::socket_parent(env).map(make_dir).transpose();
        let socket_dir = socket_dir.map_err(|error| format!("no directory could be made for its socket: {error}"))?;
        let mut command = Command::from(env.command(executable));
        command
            .envs([
                MAGIC_COOKIE,
                ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
                ("PLUGIN_MIN_PORT", "10000"),
                ("PLUGIN_MAX_PORT", "25000"),
            ])
            .envs(socket_dir.as_ref().map(|dir| ("PLUGIN_UNIX_SOCKET_DIR", dir.path())))
            .envs(log::environment(source, settings.log.as_ref()).into_iter().filter(|(name, _)| is_unset(name)))
            .envs((is_unset("GOGC") && is_unset("GOMEMLIMIT")).then_some(GO_COLLECTOR))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        if settings.tls {
            command.env("PLUGIN_CLIENT_CERT", identity.certificate_pem()?);
        } else {
            command.env_remove("PLUGIN_CLIENT_CERT");
        }
        let (mut child, tie) = platform::spawn(env, &mut command).map_err(|error| {
            let is_gone = !env.path(executable).exists();
            let advice = if is_gone { ". If the cache was pruned meanwhile, run \"orogen init\"" } else { "" };
            format!("{} cannot be run: {error}{advice}", executable.display())
        })?;
        let mut readers = JoinSet::new();
        if let Some(stderr) = child.stderr.take() {
            let output = output.clone();
            readers.spawn(async move { output.drain(stderr).await });
        }
        Ok(Self { child, output, readers, socket_dir, tie })
    }

    pub async fn handshake(&mut self) -> Result<Handshake, String> {
        let mut stdout = BufReader::new(self.child.stdout.take().ok_or("it has no output")?);
        let line = timeout(HANDSHAKE_TIMEOUT, output::read_line(&mut stdout)).await;
        let output = self.output.clone();
        self.readers.spawn(async move { output.drain(stdout).await });
        match line {
            Ok(Some(line)) => Handshake::parse(&line),
            Ok(None) => Err("it ended before its handshake".into()),
            // Terratest retries on these words.
            Err(_) => {
                Err(format!("timeout while waiting for plugin to start, after {} seconds", HANDSHAKE_TIMEOUT.as_secs()))
            }
        }
    }

    /// Removes the socket's file. Done as soon as the one connection is made, it cannot be left behind by a kill.
    pub fn remove_socket(&mut self, env: &Env, address: &Address) {
        if let Address::Unix(path) = address {
            platform::remove_socket(&env.path(path));
        }
        self.socket_dir = None;
    }

    /// How the plugin ended, if it did, and what it last printed.
    pub async fn post_mortem(&mut self) -> String {
        let mut report = String::new();
        if let Ok(Ok(status)) = timeout(LAST_WORDS_TIMEOUT, self.child.wait()).await {
            self.read_rest(LAST_WORDS_TIMEOUT).await;
            report += &format!(" The plugin has ended ({status}).");
        }
        let lines = self.output.last_lines();
        if !lines.is_empty() {
            report += &format!(" Its last output was:\n\n  {}", lines.replace('\n', "\n  "));
        }
        report
    }

    /// Waits a moment for the plugin to exit, then kills it.
    pub async fn end(&mut self, grace: Duration) {
        if timeout(grace, self.child.wait()).await.is_err() {
            let _ = self.child.kill().await;
        }
        self.tie.release().await;
        self.read_rest(DRAIN_TIMEOUT).await;
    }

    async fn read_rest(&mut self, limit: Duration) {
        let _ = timeout(limit, async { while self.readers.join_next().await.is_some() {} }).await;
    }
}
