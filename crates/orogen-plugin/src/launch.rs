//! Starts a plugin in the background, or finds one that is running, and connects to it.
//!
//! An error here completes the sentence "It did not start, as ...".

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use orogen_addr::ProviderSource;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinHandle};
use tokio::time::timeout;
use tonic::Status;

use crate::connection::Connection;
use crate::grpc::Channel;
use crate::process::{self, Output, Process};
use crate::tls::Identity;
use crate::wire::{self, Protocol};
use crate::{Address, Package, PluginHost, Reattach, Settings};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) enum Origin {
    Package(Package),
    Running(Reattach),
}

/// A plugin on its way up.
pub(crate) struct Launch {
    source: ProviderSource,
    task: JoinHandle<Result<Started, String>>,
    /// The task gives up once this is dropped.
    wanted: Option<oneshot::Sender<()>>,
    host: PluginHost,
}

/// A plugin that has answered.
pub(crate) struct Started {
    pub protocol: Protocol,
    pub channel: Channel,
    /// With the task that follows what it prints. Absent for a provider that someone else started.
    pub process: Option<(Process, AbortHandle)>,
}

impl Launch {
    pub fn begin(
        host: &PluginHost,
        source: &ProviderSource,
        origin: Origin,
        settings: Arc<Settings>,
    ) -> Result<Self, String> {
        let (wanted, abandoned) = oneshot::channel();
        let launcher = Launcher { source: source.clone(), settings, identity: host.identity() };
        let task = host.runtime()?.spawn(async move {
            match origin {
                Origin::Package(package) => launcher.run(&package.executable, abandoned).await,
                Origin::Running(running) => unless(abandoned, launcher.attach(&running)).await,
            }
        });
        Ok(Self { source: source.clone(), task, wanted: Some(wanted), host: host.clone() })
    }

    /// Waits for the plugin to answer.
    pub fn finish(self) -> Result<Connection, String> {
        let started = self.host.runtime()?.block_on(self.task).map_err(|error| format!("{error}."))??;
        Connection::new(self.source, started, self.host)
    }

    /// Ends the plugin, however far it has come, and waits until it is gone.
    pub fn abandon(mut self) {
        drop(self.wanted.take());
        drop(self.finish());
    }
}

/// What a launch needs on the I/O thread.
struct Launcher {
    source: ProviderSource,
    settings: Arc<Settings>,
    identity: Arc<Identity>,
}

impl Launcher {
    async fn run(&self, executable: &Path, abandoned: oneshot::Receiver<()>) -> Result<Started, String> {
        let output = Arc::new(Output::new(self.source.clone(), self.settings.log.clone()));
        let process = Process::spawn(&self.source, executable, &self.settings, &self.identity, output.clone());
        let mut process = process.map_err(|cause| cause + ".")?;
        let greeting = async {
            match self.greet(&mut process).await {
                Ok(greeted) => Ok(greeted),
                Err(cause) => Err(format!("{cause}.{}", process.post_mortem().await)),
            }
        };
        match unless(abandoned, greeting).await {
            Ok((protocol, channel)) => {
                let stdio = tokio::spawn(follow_stdio(channel.clone(), output)).abort_handle();
                Ok(Started { protocol, channel, process: Some((process, stdio)) })
            }
            Err(cause) => {
                process.end(Duration::ZERO).await;
                Err(cause)
            }
        }
    }

    async fn attach(&self, running: &Reattach) -> Result<Started, String> {
        let channel = self.dial(&running.address, None).await;
        let channel = channel.map_err(|cause| cause + ". TF_REATTACH_PROVIDERS names it.")?;
        Ok(Started { protocol: running.protocol, channel, process: None })
    }

    async fn greet(&self, process: &mut Process) -> Result<(Protocol, Channel), String> {
        let handshake = process.handshake().await?;
        let channel = if !self.settings.tls {
            self.dial(&handshake.address, None).await
        } else if handshake.certificate.is_some() {
            self.dial(&handshake.address, handshake.certificate).await
        } else {
            Err("it offers no TLS certificate; TF_DISABLE_PLUGIN_TLS=1 allows that".into())
        };
        process.remove_socket(&self.settings.env, &handshake.address);
        Ok((handshake.protocol, channel?))
    }

    async fn dial(&self, address: &Address, certificate: Option<Vec<u8>>) -> Result<Channel, String> {
        let refused = |error| format!("its socket refused the connection: {error}");
        let connect = async {
            match address {
                Address::Unix(path) => {
                    let stream = process::connect_socket(&self.settings.env.path(path)).await.map_err(refused)?;
                    self.open(stream, certificate).await
                }
                Address::Tcp(address) => {
                    let stream = TcpStream::connect(address).await.map_err(refused)?;
                    stream.set_nodelay(true).map_err(refused)?;
                    self.open(stream, certificate).await
                }
            }
        };
        timeout(CONNECT_TIMEOUT, connect).await.map_err(|_| "it did not answer on its socket")?
    }

    async fn open(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        certificate: Option<Vec<u8>>,
    ) -> Result<Channel, String> {
        match certificate {
            Some(certificate) => Channel::over(self.identity.connect(stream, certificate).await?).await,
            None => Channel::over(stream).await,
        }
    }
}

/// Does `work`, or gives up when the launch is abandoned.
async fn unless<T>(
    abandoned: oneshot::Receiver<()>,
    work: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    tokio::select! {
        outcome = work => outcome,
        _ = abandoned => Err("it was no longer needed.".into()),
    }
}

/// After its handshake a plugin prints into this stream, and would block if nobody read it.
async fn follow_stdio(channel: Channel, output: Arc<Output>) -> Result<(), Status> {
    let mut chunks = channel.stream::<_, wire::StdioData>(wire::STDIO_PATH, wire::Empty {}).await?;
    while let Some(chunk) = chunks.message().await? {
        output.accept_text(&String::from_utf8_lossy(&chunk.data));
    }
    Ok(())
}
