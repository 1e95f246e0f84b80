//! Just enough of a gRPC server: a socket, mutual TLS, and whole messages in and out.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use orogen_plugin::wire::{Method, SHUTDOWN_PATH};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;

use crate::Result;
use crate::calls::Plugin;

#[cfg(unix)]
type Listener = tokio::net::UnixListener;
#[cfg(windows)]
type Listener = tokio::net::TcpListener;

/// A compression flag and a length.
const FRAME_HEADER: usize = 5;
const OK: &str = "0";
const UNKNOWN: &str = "2";
const UNIMPLEMENTED: &str = "12";

/// A listener, and its `NETWORK|ADDRESS` for the handshake.
#[cfg(unix)]
pub async fn listen() -> Result<(Listener, String)> {
    let dir = std::env::var_os("PLUGIN_UNIX_SOCKET_DIR").map_or_else(std::env::temp_dir, Into::into);
    let path = dir.join(format!("plugin{}", std::process::id()));
    Ok((Listener::bind(&path)?, format!("unix|{}", path.display())))
}

#[cfg(windows)]
pub async fn listen() -> Result<(Listener, String)> {
    let listener = Listener::bind("127.0.0.1:0").await?;
    let address = format!("tcp|{}", listener.local_addr()?);
    Ok((listener, address))
}

pub struct Tls {
    acceptor: TlsAcceptor,
    pub certificate: CertificateDer<'static>,
}

impl Tls {
    /// Makes a certificate, and admits only the client that has the given one.
    pub fn new(client_pem: &str) -> Result<Self> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(client_pem.as_bytes())?)?;
        let own = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
        let key = PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
        let mut config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build()?)
            .with_single_cert(vec![own.cert.der().clone()], key.into())?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(Self { acceptor: Arc::new(config).into(), certificate: own.cert.der().clone() })
    }
}

/// Serves until it is shut down. Like a real plugin, it does not end when its client hangs up.
pub async fn serve(listener: Listener, tls: Option<Tls>, plugin: Arc<Plugin>) -> Result<()> {
    loop {
        let (stream, _) = listener.accept().await?;
        match &tls {
            Some(tls) => converse(tls.acceptor.accept(stream).await?, plugin.clone()),
            None => converse(stream, plugin.clone()),
        }
    }
}

fn converse(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, plugin: Arc<Plugin>) {
    let service = service_fn(move |request| respond(request, plugin.clone()));
    let conversation = http2::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service);
    tokio::spawn(async move {
        let _ = conversation.await;
        if std::env::var("FAKE_SHUTDOWN").as_deref() == Ok("slow") {
            std::thread::sleep(std::time::Duration::from_millis(300));
            std::process::exit(crate::log("CleanedUp").is_err().into());
        }
    });
}

async fn respond(
    request: Request<Incoming>,
    plugin: Arc<Plugin>,
) -> Result<Response<impl Body<Data = Bytes, Error = std::convert::Infallible>>> {
    let path = request.uri().path();
    if path == SHUTDOWN_PATH {
        crate::log("Shutdown")?;
        if std::env::var_os("FAKE_SHUTDOWN").is_none() {
            std::process::exit(0);
        }
    }
    let method = Method::ALL.iter().copied().find(|method| method.path(plugin.protocol) == path);
    let body = request.into_body().collect().await?.to_bytes();
    let mut trailers = HeaderMap::new();
    let (status, messages) = match method {
        None => (UNIMPLEMENTED, Vec::new()),
        Some(method) => match tokio::task::spawn_blocking(move || plugin.call(method, &body[FRAME_HEADER..])).await? {
            Ok(messages) => (OK, messages),
            Err(error) => {
                trailers.insert("grpc-message", error.to_string().parse()?);
                (UNKNOWN, Vec::new())
            }
        },
    };
    trailers.insert("grpc-status", HeaderValue::from_static(status));
    let frame = |message: Vec<u8>| [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
    let body = Full::from(messages.into_iter().flat_map(frame).collect::<Vec<_>>());
    let body = body.with_trailers(std::future::ready(Some(Ok(trailers))));
    Ok(Response::builder().header(CONTENT_TYPE, "application/grpc").body(body)?)
}
