//! A running plugin and the channel to it: calling, explaining a failure, shutting down.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use orogen_addr::ProviderSource;
use orogen_syntax::Diagnostic;
use prost::Message;
use tokio::runtime::Handle;
use tokio::sync::{Mutex, watch};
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
    stopped: watch::Sender<bool>,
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
            stopped: watch::Sender::new(false),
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

    /// Asks the plugin to end its calls early, and does not wait for its answer.
    pub fn stop(&self) {
        let path = Method::StopProvider.path(self.protocol);
        self.runtime.spawn(self.channel.clone().unary::<_, wire::Empty>(path, wire::Empty {}));
        self.stopped.send_replace(true);
    }

    /// Makes a call and passes on each of its answers, until `each` breaks off. That cancels the call.
    pub fn call_streaming<Q, A>(
        &self,
        method: Method,
        request: Q,
        mut each: impl FnMut(A) -> ControlFlow<()>,
    ) -> Result<(), Diagnostic>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let call = async {
            let mut answers = self.channel.clone().stream(method.path(self.protocol), request).await?;
            while let Some(answer) = answers.message().await? {
                if each(answer).is_break() {
                    break;
                }
            }
            Ok(())
        };
        // A list changes nothing, so it need not be waited for once the plugin is told to stop.
        let mut stopped = self.stopped.subscribe();
        let ended: Option<Result<(), Status>> = self.runtime.block_on(async {
            tokio::select! {
                result = call => Some(result),
                _ = stopped.wait_for(|stopped| *stopped), if method == Method::ListResource => None,
            }
        });
        let cancelled = || Diagnostic::error("Call cancelled", format!("The provider was stopped during {method:?}."));
        ended.ok_or_else(cancelled)?.map_err(|status| self.explain(method, &status))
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
