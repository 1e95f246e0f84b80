//! An HTTP server whose every answer comes from one function.

use std::convert::Infallible;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use bytes::Bytes;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{HeaderName, HeaderValue};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{HeaderMap, Method, Request, Response, Uri};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;

pub struct Call {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Call {
    /// Empty if it was not sent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// A parameter of the query, or of a form in the body.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let query = self.uri.query().unwrap_or_default().as_bytes();
        let form = if self.header("content-type").contains("urlencoded") { &self.body[..] } else { &[] };
        let mut pairs = url::form_urlencoded::parse(query).chain(url::form_urlencoded::parse(form));
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }
}

/// A response, or none: the connection is dropped.
pub struct Answer(pub(super) Option<Response<Full<Bytes>>>);

impl Answer {
    pub const HANG_UP: Answer = Answer(None);

    pub fn new(status: u16, body: impl Into<Bytes>) -> Answer {
        Answer(Response::builder().status(status).body(Full::new(body.into())).ok())
    }

    pub fn json(status: u16, body: &serde_json::Value) -> Answer {
        Answer::new(status, body.to_string()).header("content-type", "application/json")
    }

    /// Sends it late, while other requests are answered.
    pub fn after(mut self, delay: Duration) -> Answer {
        self.0.iter_mut().for_each(|response| _ = response.extensions_mut().insert(delay));
        self
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Answer {
        if let Some(response) = &mut self.0 {
            response.headers_mut().insert(name, value.parse().expect("a header value"));
        }
        self
    }
}

type Handler = Arc<Mutex<dyn FnMut(Call) -> Answer + Send>>;

/// Answers one request at a time, until it is dropped.
pub struct Web {
    pub address: SocketAddr,
    /// The scheme, address and port.
    pub url: String,
    _running: oneshot::Sender<()>,
}

impl Web {
    pub fn start(tls: Option<ServerConfig>, handler: impl FnMut(Call) -> Answer + Send + 'static) -> Web {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        let address = listener.local_addr().expect("a bound port");
        let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
        let (running, stopped) = oneshot::channel();
        let serving = serve(listener, tls.map(|config| Arc::new(config).into()), Arc::new(Mutex::new(handler)));
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
            runtime.spawn(serving);
            let _ = runtime.block_on(stopped);
        });
        Web { address, url, _running: running }
    }
}

async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, handler: Handler) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let (stream, tls, handler) = (listener.accept().await?.0, tls.clone(), handler.clone());
        tokio::spawn(async move {
            stream.set_nodelay(true)?;
            let Some(tls) = tls else { return converse(stream, false, handler).await };
            let stream = tls.accept(stream).await?;
            let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
            converse(stream, is_http2, handler).await
        });
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, is_http2: bool, handler: Handler) -> io::Result<()> {
    let (stream, service) = (TokioIo::new(stream), service_fn(|request| answer(request, handler.clone())));
    let outcome = match is_http2 {
        true => http2::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await,
        false => http1::Builder::new().serve_connection(stream, service).await,
    };
    outcome.map_err(io::Error::other)
}

async fn answer(request: Request<Incoming>, handler: Handler) -> io::Result<Response<BoxBody<Bytes, Infallible>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let call = Call { method: head.method, uri: head.uri, headers: head.headers, body };
    let answer = tokio::task::spawn_blocking(move || handler.lock().expect("no earlier panic")(call)).await?;
    let response = answer.0.ok_or(io::ErrorKind::ConnectionAborted)?;
    if let Some(&delay) = response.extensions().get::<Duration>() {
        tokio::time::sleep(delay).await;
    }
    if response.headers().get("content-type").is_none_or(|name| name != "application/grpc") {
        return Ok(response.map(BoxBody::new));
    }
    let success = HeaderMap::from_iter([(HeaderName::from_static("grpc-status"), HeaderValue::from(0))]);
    Ok(response.map(|body| BoxBody::new(body.with_trailers(std::future::ready(Some(Ok(success)))))))
}
