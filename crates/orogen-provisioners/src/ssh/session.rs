//! A logged-in connection, made with retries while a new machine boots.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use orogen_host::Env;
use russh::client::{self, ChannelOpenHandle, Config, Msg};
use russh::keys::{PublicKey, PublicKeyOrCertificate};
use russh::{Channel, ChannelMsg, Disconnect, Pty};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::host_key::{self, Proof};
use super::settings::Hop;
use super::{Duplex, Platform, Settings, agent, auth};
use crate::failure::{Context, Failure, Result};
use crate::lines::Lines;
use crate::runner::Job;

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(15);
const MISSED_KEEPALIVES: usize = 8;
const BROKEN: &str = "The SSH connection broke";

pub(super) type Handle = client::Handle<Client>;

pub struct Session {
    target: Handle,
    bastion: Option<Handle>,
    forwards_agent: bool,
    pub(super) platform: Platform,
}

impl Session {
    /// Connects until it works or the timeout has passed. A refused login or an unknown host key is
    /// retried too, since a booting machine may still be installing its keys.
    pub(crate) async fn open(settings: &Settings<'_>, job: Job<'_>) -> Result<Self> {
        (job.output)("Connecting to remote host via SSH...");
        let mut last = Failure::new("The host did not answer").message(false);
        let attempts = async {
            let backoff = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(LONGEST_PAUSE);
            let mut pauses = backoff.without_max_times().build();
            loop {
                match timeout(ATTEMPT_TIMEOUT, Self::attempt(settings)).await {
                    Ok(Ok(session)) => return session,
                    Ok(Err(failure)) => last = failure.message(job.conceal),
                    Err(_) => {}
                }
                (job.output)(&format!("Retrying: {last}"));
                sleep(pauses.next().unwrap_or(LONGEST_PAUSE)).await;
            }
        };
        let session = timeout(settings.timeout, attempts).await;
        let session = session.map_err(|_| {
            Failure::new(format!("The connection's timeout has passed. {}", last.trim_end_matches('.')))
        })?;
        (job.output)("Connected!");
        Ok(session)
    }

    async fn attempt(settings: &Settings<'_>) -> Result<Self> {
        let dial = async |hop: &Hop<'_>| dial(settings, hop).await;
        let (target, bastion) = match &settings.bastion {
            None => (log_in(&settings.target, settings.target.agent, dial).await?, None),
            Some(hop) => {
                let bastion = log_in(hop, false, dial).await;
                let bastion = bastion
                    .map_err(|failure| Failure { what: format!("At the bastion: {}", failure.what), ..failure })?;
                let forward = async |hop: &Hop<'_>| {
                    let channel = bastion.channel_open_direct_tcpip(hop.host, hop.port.into(), "127.0.0.1", 0).await;
                    Ok(channel.context("The bastion cannot reach the host")?.into_stream())
                };
                (log_in(&settings.target, settings.target.agent, forward).await?, Some(bastion))
            }
        };
        Ok(Self { target, bastion, forwards_agent: settings.target.agent, platform: settings.platform })
    }

    /// Starts a command whose input and output are bytes.
    pub(super) async fn start(&self, command: &str) -> Result<Channel<Msg>> {
        let channel = self.target.channel_open_session().await.context(BROKEN)?;
        channel.exec(true, command).await.context(BROKEN)?;
        Ok(channel)
    }

    /// Runs a command to its end, on a terminal as scripts that use `sudo` expect.
    pub(crate) async fn execute(&self, command: &str, lines: &mut Lines<'_>) -> Result<()> {
        let mut channel = self.target.channel_open_session().await.context(BROKEN)?;
        if self.forwards_agent {
            channel.agent_forward(false).await.context(BROKEN)?;
        }
        if self.platform == Platform::Unix {
            channel.request_pty(false, "xterm", 80, 40, 0, 0, &[(Pty::ECHO, 0)]).await.context(BROKEN)?;
        }
        channel.exec(true, command).await.context(BROKEN)?;
        channel.eof().await.context(BROKEN)?;
        let mut ending = Err(Failure::new("The connection closed before the script gave an exit status"));
        while let Some(message) = channel.wait().await {
            match message {
                ChannelMsg::Data { data } | ChannelMsg::ExtendedData { data, .. } => lines.push(&data),
                ChannelMsg::ExitStatus { exit_status: 0 } => ending = Ok(()),
                ChannelMsg::ExitStatus { exit_status } => {
                    ending = Err(Failure::new(format!("The script exited with status {exit_status}")))
                }
                ChannelMsg::ExitSignal { signal_name, .. } => {
                    ending = Err(Failure::new(format!("The script was ended by signal {signal_name:?}")))
                }
                ChannelMsg::Failure => return Err(Failure::new("The server refused to run a command")),
                _ => {}
            }
        }
        ending
    }

    /// Says goodbye. The work is done by now, so a failure to do so does not matter.
    pub(crate) async fn close(self) {
        for handle in [Some(self.target), self.bastion].into_iter().flatten() {
            let _ = handle.disconnect(Disconnect::ByApplication, "", "en").await;
            let _ = timeout(FIRST_PAUSE, handle).await;
        }
    }
}

async fn dial(settings: &Settings<'_>, hop: &Hop<'_>) -> Result<Box<dyn Duplex>> {
    if let Some(proxy) = &settings.proxy {
        return proxy.tunnel(hop.env, hop.host, hop.port).await.context("The proxy gave no tunnel");
    }
    let stream = TcpStream::connect((hop.host, hop.port)).await;
    let stream = stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
    let stream = stream.map_err(|error| format!("{}:{}: {error}", hop.host, hop.port));
    Ok(Box::new(stream.context("The host cannot be reached")?))
}

async fn log_in<S: Duplex + 'static>(
    hop: &Hop<'_>,
    forwards_agent: bool,
    dial: impl AsyncFn(&Hop<'_>) -> Result<S>,
) -> Result<Handle> {
    for proof in [Proof::Key, Proof::Certificate] {
        let mut config = Config::default();
        config.preferred = host_key::algorithms(hop.host_key.as_ref(), proof);
        config.keepalive_interval = Some(KEEPALIVE_INTERVAL);
        config.keepalive_max = MISSED_KEEPALIVES;
        let client =
            Client { env: hop.env.clone(), host: hop.host.into(), host_key: hop.host_key.clone(), forwards_agent };
        let connected = client::connect_stream(Arc::new(config), dial(hop).await?, client).await;
        if !matches!(connected, Err(russh::Error::UnknownKey)) {
            let mut handle = connected.context("The SSH handshake failed")?;
            auth::log_in(&mut handle, hop).await?;
            return Ok(handle);
        }
    }
    Err(Failure::new("The server's key is not the host_key, and has no certificate from it for this host"))
}

/// Answers what a server asks of its client.
pub(super) struct Client {
    env: Env,
    host: String,
    host_key: Option<PublicKey>,
    forwards_agent: bool,
}

impl client::Handler for Client {
    type Error = russh::Error;

    async fn check_server_key(&mut self, presented: &PublicKeyOrCertificate) -> std::result::Result<bool, Self::Error> {
        Ok(self.host_key.as_ref().is_none_or(|trusted| host_key::vouches_for(trusted, &self.host, presented)))
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _session: &mut client::Session,
    ) -> std::result::Result<(), Self::Error> {
        // Dropping `reply` refuses the channel.
        if self.forwards_agent
            && let Ok(agent) = agent::connect(&self.env).await
        {
            reply.accept().await;
            let (mut remote, mut local) = (channel.into_stream(), agent.into_inner());
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut remote, &mut local).await });
        }
        Ok(())
    }
}
