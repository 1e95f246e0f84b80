//! gRPC over one HTTP/2 connection.

use http::Uri;
use http::uri::PathAndQuery;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::AbortHandle;
use tonic::body::Body;
use tonic::client::Grpc;
use tonic::{Request, Status, Streaming};
use tonic_prost::ProstCodec;

/// Large enough that a schema arrives without waiting for acknowledgements.
const WINDOW: u32 = 64 << 20;

/// A connection that is never made again: a plugin that hangs up has lost its configuration.
#[derive(Clone)]
pub(crate) struct Channel {
    sender: http2::SendRequest<Body>,
    driver: AbortHandle,
}

impl Channel {
    pub async fn over(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Result<Self, String> {
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(|error| format!("HTTP/2 with it failed: {error}"))?;
        Ok(Self { sender, driver: tokio::spawn(connection).abort_handle() })
    }

    /// Closes the connection as soon as no call is under way.
    pub fn hang_up(&self) {
        self.driver.abort();
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    /// Makes a call that has one answer.
    pub async fn unary<Q, A>(self, path: &'static str, request: Q) -> Result<A, Status>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let mut answers = self.stream(path, request).await?;
        let answer = answers.message().await?.ok_or_else(|| Status::internal("the answer is missing"))?;
        answers.trailers().await?;
        Ok(answer)
    }

    /// Makes a call that has any number of answers.
    pub async fn stream<Q, A>(mut self, path: &'static str, request: Q) -> Result<Streaming<A>, Status>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let service = tower::service_fn(move |request| self.sender.send_request(request));
        let mut client =
            Grpc::with_origin(service, Uri::from_static("http://localhost")).max_decoding_message_size(usize::MAX);
        let call =
            client.server_streaming(Request::new(request), PathAndQuery::from_static(path), ProstCodec::default());
        Ok(call.await?.into_inner())
    }
}
