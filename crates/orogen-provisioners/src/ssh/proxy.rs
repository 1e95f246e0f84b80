//! Tunnels through an HTTP or SOCKS5 proxy.

use std::error::Error;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::Request;
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper_util::rt::TokioIo;
use orogen_host::Env;
use orogen_host::tls::Tls;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_socks::tcp::Socks5Stream;

use super::Duplex;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Clone, Copy)]
pub(super) enum Scheme {
    Http,
    Https,
    Socks5,
}

pub(super) struct Proxy<'a> {
    pub scheme: Scheme,
    pub host: &'a str,
    pub port: u16,
    /// A user name and a password.
    pub login: Option<(&'a str, &'a str)>,
}

impl Proxy<'_> {
    pub async fn tunnel(&self, env: &Env, host: &str, port: u16) -> Result<Box<dyn Duplex>> {
        let stream = TcpStream::connect((self.host, self.port)).await?;
        stream.set_nodelay(true)?;
        match self.scheme {
            Scheme::Http => self.http_connect(stream, host, port).await,
            Scheme::Https => {
                let secured = TlsConnector::from(Arc::new(Tls::default().config(env)?))
                    .connect(self.host.to_owned().try_into()?, stream)
                    .await?;
                self.http_connect(secured, host, port).await
            }
            Scheme::Socks5 => self.socks_connect(stream, host, port).await,
        }
    }

    async fn http_connect(&self, stream: impl Duplex + 'static, host: &str, port: u16) -> Result<Box<dyn Duplex>> {
        let authority = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        let mut request = Request::connect(&authority).header(HOST, &authority);
        if let Some((user, password)) = self.login {
            request =
                request.header(PROXY_AUTHORIZATION, format!("Basic {}", STANDARD.encode(format!("{user}:{password}"))));
        }
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection.with_upgrades());
        let response = sender.send_request(request.body(String::new())?).await?;
        if !response.status().is_success() {
            return Err(format!("it answered {}", response.status()).into());
        }
        Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await?)))
    }

    async fn socks_connect(&self, stream: TcpStream, host: &str, port: u16) -> Result<Box<dyn Duplex>> {
        let tunnel = match self.login {
            Some((user, password)) => {
                Socks5Stream::connect_with_password_and_socket(stream, (host, port), user, password).await?
            }
            None => Socks5Stream::connect_with_socket(stream, (host, port)).await?,
        };
        Ok(Box::new(tunnel.into_inner()))
    }
}
