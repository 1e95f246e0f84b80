//! A plugin's process, from its start to its exit.

mod output;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::env;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use orogen_addr::ProviderSource;
use tempfile::TempDir;
use tokio::io::BufReader;
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::handshake::{Address, Handshake, MAGIC_COOKIE};
use crate::{Settings, log, tls};

pub(crate) use output::Output;
pub(crate) use platform::connect_socket;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a plugin that has hung up gets to finish dying and printing.
const LAST_WORDS_TIMEOUT: Duration = Duration::from_secs(1);
/// Lets a Go heap triple between collections, not double. Higher settings cost memory and save little more time.
const GO_COLLECTOR: (&str, &str) = ("GOGC", "200");

pub(crate) struct Process {
    child: Child,
    output: Arc<Output>,
    stderr: Option<JoinHandle<()>>,
    socket_dir: Option<TempDir>,
    _leash: platform::Leash,
}

impl Process {
    /// Starts a plugin. It dies with the calling thread, so this runs only on the I/O thread, which never ends.
    pub fn spawn(
        source: &ProviderSource,
        executable: &Path,
        settings: &Settings,
        output: Arc<Output>,
    ) -> Result<Self, String> {
        let socket_dir = tempfile::Builder::new().prefix("orogen").tempdir_in(platform::socket_parent());
        let socket_dir = socket_dir.map_err(|error| format!("no directory could be made for its socket: {error}"))?;
        let mut command = Command::new(executable);
        command
            .envs([
                MAGIC_COOKIE,
                ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
                ("PLUGIN_MIN_PORT", "10000"),
                ("PLUGIN_MAX_PORT", "25000"),
            ])
            .env("PLUGIN_UNIX_SOCKET_DIR", socket_dir.path())
            .envs(log::environment(source, settings.log.as_ref()).into_iter().filter(|(name, _)| is_unset(name)))
            .envs((is_unset("GOGC") && is_unset("GOMEMLIMIT")).then_some(GO_COLLECTOR))
            .envs(settings.environment.iter().cloned())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        if settings.tls {
            command.env("PLUGIN_CLIENT_CERT", tls::certificate_pem()?);
        } else {
            command.env_remove("PLUGIN_CLIENT_CERT");
        }
        let (mut child, _leash) = platform::spawn(&mut command)
            .map_err(|error| format!("{} cannot be run: {error}", executable.display()))?;
        let reader = output.clone();
        let stderr = child.stderr.take().map(|stderr| tokio::spawn(async move { reader.drain(stderr).await }));
        Ok(Self { child, output, stderr, socket_dir: Some(socket_dir), _leash })
    }

    pub async fn handshake(&mut self) -> Result<Handshake, String> {
        let mut stdout = BufReader::new(self.child.stdout.take().ok_or("it has no output")?);
        let line = timeout(HANDSHAKE_TIMEOUT, output::read_line(&mut stdout)).await;
        let output = self.output.clone();
        tokio::spawn(async move { output.drain(stdout).await });
        match line {
            Ok(Some(line)) => Handshake::parse(&line),
            Ok(None) => Err("it ended before its handshake".into()),
            Err(_) => Err(format!("it printed no handshake in {} seconds", HANDSHAKE_TIMEOUT.as_secs())),
        }
    }

    /// Removes the socket's file. Done as soon as the one connection is made, it cannot be left behind by a kill.
    pub fn remove_socket(&mut self, address: &Address) {
        if let Address::Unix(path) = address {
            platform::remove_socket(path);
        }
        self.socket_dir = None;
    }

    /// How the plugin ended, if it did, and what it last printed.
    pub async fn post_mortem(&mut self) -> String {
        let mut report = String::new();
        if let Ok(Ok(status)) = timeout(LAST_WORDS_TIMEOUT, self.child.wait()).await {
            if let Some(stderr) = self.stderr.take() {
                let _ = timeout(LAST_WORDS_TIMEOUT, stderr).await;
            }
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
    }
}

fn is_unset(name: &str) -> bool {
    env::var_os(name).is_none()
}
