//! An HTTPS server on loopback that answers from a table and remembers what it was asked.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

static AUTHORITY: LazyLock<CertifiedIssuer<'static, KeyPair>> = LazyLock::new(|| {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Orogen test authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().expect("a key")).expect("a certificate")
});

/// What `SSL_CERT_FILE` must hold for a client to trust every [`Server::start`].
pub fn authority_pem() -> String {
    AUTHORITY.pem()
}

#[derive(Clone, Debug, Default)]
pub struct Received {
    pub path: String,
    pub query: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Received {
    pub fn authorization(&self) -> Option<&str> {
        self.headers.get("authorization").map(String::as_str)
    }
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Arc<[u8]>,
    sent: usize,
}

impl Reply {
    pub fn status(status: u16) -> Reply {
        Reply { status, ..Reply::bytes([]) }
    }

    pub fn bytes(body: impl AsRef<[u8]>) -> Reply {
        Reply { status: 200, headers: Vec::new(), body: body.as_ref().into(), sent: body.as_ref().len() }
    }

    pub fn json(value: &serde_json::Value) -> Reply {
        Reply::bytes(value.to_string()).header("Content-Type", "application/json")
    }

    pub fn redirect(location: &str) -> Reply {
        Reply::status(302).header("Location", location)
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Reply {
        self.headers.push((name, value.to_owned()));
        self
    }

    /// Hangs up halfway through the body.
    pub fn cut_short(self) -> Reply {
        Reply { sent: self.body.len() / 2, ..self }
    }
}

type Handler = Arc<dyn Fn(&Received) -> Reply + Send + Sync>;

#[derive(Default)]
struct Shared {
    routes: Mutex<BTreeMap<String, Handler>>,
    received: Mutex<Vec<Received>>,
    stopped: AtomicBool,
}

pub struct Server {
    scheme: &'static str,
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl Server {
    pub fn start() -> Server {
        let key = KeyPair::generate().expect("a key");
        let certificate = loopback_certificate().signed_by(&key, &AUTHORITY).expect("a certificate");
        Server::with_certificate(certificate.der().clone(), &key)
    }

    /// A server whose certificate is its own authority, as `openssl req -x509` makes one; and that certificate.
    pub fn self_signed() -> (Server, String) {
        let (key, mut params) = (KeyPair::generate().expect("a key"), loopback_certificate());
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let certificate = params.self_signed(&key).expect("a certificate");
        (Server::with_certificate(certificate.der().clone(), &key), certificate.pem())
    }

    fn with_certificate(certificate: CertificateDer<'static>, key: &KeyPair) -> Server {
        let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().expect("TLS versions").with_no_client_auth();
        let tls = builder.with_single_cert(vec![certificate], PrivateKeyDer::Pkcs8(key.serialize_der().into()));
        Server::listen(Some(Arc::new(tls.expect("a matching key"))))
    }

    /// A server without TLS.
    pub fn plain() -> Server {
        Server::listen(None)
    }

    fn listen(tls: Option<Arc<ServerConfig>>) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        let scheme = if tls.is_some() { "https" } else { "http" };
        let server = Server { scheme, address: listener.local_addr().expect("a bound port"), shared: Arc::default() };
        let shared = server.shared.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten().take_while(|_| !shared.stopped.load(Ordering::Relaxed)) {
                let (tls, shared) = (tls.clone(), shared.clone());
                thread::spawn(move || converse(connection, tls, &shared));
            }
        });
        server
    }

    /// `127.0.0.1:PORT`
    pub fn host(&self) -> String {
        self.address.to_string()
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.address)
    }

    pub fn serve(&self, path: &str, reply: Reply) {
        self.handle(path, move |_| reply.clone());
    }

    pub fn handle(&self, path: &str, handler: impl Fn(&Received) -> Reply + Send + Sync + 'static) {
        locked(&self.shared.routes).insert(path.to_owned(), Arc::new(handler));
    }

    /// The requests so far whose path ends with `suffix`.
    pub fn received(&self, suffix: &str) -> Vec<Received> {
        locked(&self.shared.received).iter().filter(|request| request.path.ends_with(suffix)).cloned().collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
        // Wakes the accepting thread.
        let _ = TcpStream::connect(self.address);
    }
}

fn loopback_certificate() -> CertificateParams {
    CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()]).expect("valid names")
}

fn converse(mut connection: TcpStream, tls: Option<Arc<ServerConfig>>, shared: &Shared) -> io::Result<()> {
    connection.set_nodelay(true)?;
    let Some(tls) = tls else { return answer(&mut connection, shared) };
    let mut stream = StreamOwned::new(ServerConnection::new(tls).map_err(io::Error::other)?, connection);
    answer(&mut stream, shared)?;
    stream.conn.send_close_notify();
    stream.flush()
}

fn answer(stream: impl Read + Write, shared: &Shared) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head: Vec<_> = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::InvalidData)?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let headers: BTreeMap<_, _> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let length = headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0);
    let request = Received {
        path: path.into(),
        query: query.into(),
        headers,
        body: io::read_to_string((&mut stream).take(length))?,
    };
    locked(&shared.received).push(request.clone());

    let handler = locked(&shared.routes).get(path).cloned();
    let reply = handler.map_or(Reply::status(404), |handler| handler(&request));
    let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let stream = stream.get_mut();
    stream.write_all(
        format!(
            "HTTP/1.1 {} Status\r\n{headers}Content-Length: {}\r\nConnection: close\r\n\r\n",
            reply.status,
            reply.body.len()
        )
        .as_bytes(),
    )?;
    stream.write_all(&reply.body[..reply.sent])
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
