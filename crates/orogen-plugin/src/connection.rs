//! A running plugin and the channel to it: calling, explaining a failure, shutting down.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use orogen_addr::ProviderSource;
use orogen_syntax::Diagnostic;
use prost::Message;
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::task::AbortHandle;
use tonic::{Code, Status};

use crate::PluginHost;
use crate::grpc::Channel;
use crate::launch::Started;
use crate::process::Process;
use crate::wire::{self, Method, Protocol};

/// How long a plugin that was asked to exit may take, before it is killed.
const EXIT_GRACE: Duration = Duration::from_secs(2);

/// Dropping it ends the plugin, and waits until that is gone.
pub(crate) struct Connection {
    pub source: ProviderSource,
    pub protocol: Protocol,
    channel: Channel,
    /// With the task that follows what it prints. Absent for a provider that someone else started.
    process: Option<(Mutex<Process>, AbortHandle)>,
    death_reported: AtomicBool,
    runtime: Handle,
    /// Keeps `runtime` running.
    _host: PluginHost,
}

impl Connection {
    pub fn new(source: ProviderSource, started: Started, host: PluginHost) -> Result<Self, String> {
        Ok(Self {
            source,
            protocol: started.protocol,
            channel: started.channel,
            process: started.process.map(|(process, stdio)| (Mutex::new(process), stdio)),
            death_reported: AtomicBool::new(false),
            runtime: host.runtime()?.clone(),
            _host: host,
        })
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
        if let Some((process, _)) = &self.process
            && !self.death_reported.swap(true, Ordering::Relaxed)
        {
            detail += &self.runtime.block_on(async { process.lock().await.post_mortem().await });
        }
        Diagnostic::error("Plugin did not respond", detail)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let Some((mut process, stdio)) = self.process.take() else { return };
        let channel = self.channel.clone();
        self.runtime.spawn(async move {
            let _ = channel.clone().unary::<_, wire::Empty>(wire::SHUTDOWN_PATH, wire::Empty {}).await;
            // A server that stops gracefully waits for its client to leave.
            stdio.abort();
            channel.hang_up();
        });
        self.runtime.block_on(process.get_mut().end(EXIT_GRACE));
    }
}
