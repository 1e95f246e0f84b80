//! A running plugin and the channel to it: starting, calling, explaining a failure, shutting down.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use orogen_addr::ProviderSource;
use orogen_syntax::Diagnostic;
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio::sync::Mutex;
use tokio::time::timeout;
use tonic::{Code, Status};

use crate::grpc::{self, Channel};
use crate::process::{self, Output, Process};
use crate::wire::{self, Method, Protocol};
use crate::{Address, Reattach, Settings, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a plugin that was asked to exit may take, before it is killed.
const EXIT_GRACE: Duration = Duration::from_millis(100);

pub(crate) struct Connection {
    pub source: ProviderSource,
    pub protocol: Protocol,
    channel: Channel,
    /// Absent for a provider that someone else started.
    process: Option<Mutex<Process>>,
    death_reported: AtomicBool,
    runtime: &'static Runtime,
}

impl Connection {
    /// Starts a plugin and connects to it. The error completes the sentence "It did not start, as ...".
    pub async fn launch(source: ProviderSource, executable: &Path, settings: &Settings) -> Result<Self, String> {
        let output = Arc::new(Output::new(source.clone(), settings.log.clone()));
        let mut process = Process::spawn(&source, executable, settings, output.clone()).map_err(|cause| cause + ".")?;
        match Self::greet(&mut process, settings.tls).await {
            Ok((protocol, channel)) => {
                tokio::spawn(follow_stdio(channel.clone(), output));
                Self::new(source, protocol, channel, Some(process))
            }
            Err(cause) => {
                let report = process.post_mortem().await;
                process.end(Duration::ZERO).await;
                Err(format!("{cause}.{report}"))
            }
        }
    }

    /// Connects to a provider that is already running.
    pub async fn attach(source: ProviderSource, running: &Reattach) -> Result<Self, String> {
        let channel =
            dial(&running.address, None).await.map_err(|cause| cause + ". TF_REATTACH_PROVIDERS names it.")?;
        Self::new(source, running.protocol, channel, None)
    }

    fn new(
        source: ProviderSource,
        protocol: Protocol,
        channel: Channel,
        process: Option<Process>,
    ) -> Result<Self, String> {
        let (process, runtime) = (process.map(Mutex::new), grpc::runtime()?);
        Ok(Self { source, protocol, channel, process, death_reported: AtomicBool::new(false), runtime })
    }

    async fn greet(process: &mut Process, tls: bool) -> Result<(Protocol, Channel), String> {
        let handshake = process.handshake().await?;
        let channel = match handshake.certificate {
            None if tls => Err("it offers no TLS certificate; TF_DISABLE_PLUGIN_TLS=1 allows that".into()),
            certificate => dial(&handshake.address, certificate.filter(|_| tls)).await,
        };
        process.remove_socket(&handshake.address);
        Ok((handshake.protocol, channel?))
    }

    /// Whether the plugin has hung up, so that a call would not even be sent.
    pub fn is_closed(&self) -> bool {
        self.channel.is_closed()
    }

    pub fn call<Q, A>(&self, method: Method, request: Q) -> Result<A, Diagnostic>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        self.try_call(method, request).map_err(|status| self.explain(method, &status))
    }

    pub fn try_call<Q, A>(&self, method: Method, request: Q) -> Result<A, Status>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        // Run as a task, the call wakes this thread once and not for each frame.
        let task = self.runtime.spawn(self.channel.clone().unary(method.path(self.protocol), request));
        self.runtime.block_on(task).unwrap_or_else(|error| Err(Status::internal(error.to_string())))
    }

    /// Makes a call and does not wait for its answer.
    pub fn notify(&self, method: Method) {
        self.runtime.spawn(self.channel.clone().unary::<_, wire::Empty>(method.path(self.protocol), wire::Empty {}));
    }

    /// Makes a call and passes on each of its answers.
    pub fn call_streaming<Q, A>(&self, method: Method, request: Q, mut each: impl FnMut(A)) -> Result<(), Diagnostic>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let explain = |status| self.explain(method, &status);
        let call = self.channel.clone().stream(method.path(self.protocol), request);
        let mut answers = self.runtime.block_on(call).map_err(explain)?;
        while let Some(answer) = self.runtime.block_on(answers.message()).map_err(explain)? {
            each(answer);
        }
        Ok(())
    }

    /// The error for a failed call. A plugin's last output goes with the first call that finds it dead.
    pub fn explain(&self, method: Method, status: &Status) -> Diagnostic {
        let provider = self.source.for_display();
        if status.code() == Code::Unimplemented {
            return Diagnostic::error(
                "Unsupported plugin method",
                format!("Provider {provider} does not implement {method:?}."),
            );
        }
        let broken = std::error::Error::source(status).is_some() || self.is_closed();
        if !broken {
            return Diagnostic::error(
                "Plugin error",
                format!("Provider {provider} refused {method:?}: {}", status.message()),
            );
        }
        let mut detail = format!("Provider {provider} stopped answering during {method:?}.");
        if let Some(process) = self.process.as_ref().filter(|_| !self.death_reported.swap(true, Ordering::Relaxed)) {
            detail += &self.runtime.block_on(async { process.lock().await.post_mortem().await });
        }
        Diagnostic::error("Plugin did not respond", detail)
    }

    /// Ends the plugin and waits until it is gone. Merely dropping a connection kills it without waiting.
    pub fn shut_down(&self) {
        let Some(process) = &self.process else { return };
        self.runtime.spawn(self.channel.clone().unary::<_, wire::Empty>(wire::SHUTDOWN_PATH, wire::Empty {}));
        self.runtime.block_on(async { process.lock().await.end(EXIT_GRACE).await });
    }
}

async fn dial(address: &Address, certificate: Option<Vec<u8>>) -> Result<Channel, String> {
    let unreachable = |error| format!("its socket refused the connection: {error}");
    let connect = async {
        match address {
            Address::Unix(path) => open(process::connect_socket(path).await.map_err(unreachable)?, certificate).await,
            Address::Tcp(address) => {
                let stream = TcpStream::connect(address).await.map_err(unreachable)?;
                stream.set_nodelay(true).map_err(unreachable)?;
                open(stream, certificate).await
            }
        }
    };
    timeout(CONNECT_TIMEOUT, connect).await.map_err(|_| "it did not answer on its socket")?
}

async fn open(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    certificate: Option<Vec<u8>>,
) -> Result<Channel, String> {
    match certificate {
        Some(certificate) => Channel::over(tls::connect(stream, certificate).await?).await,
        None => Channel::over(stream).await,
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
