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
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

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

    /// RFC 1928, with the login of RFC 1929.
    async fn socks_connect(&self, mut stream: TcpStream, host: &str, port: u16) -> Result<Box<dyn Duplex>> {
        let counted = |text: &str| u8::try_from(text.len()).map(|length| [&[length], text.as_bytes()].concat());
        stream.write_all(if self.login.is_some() { &[5, 2, 0, 2] } else { &[5, 1, 0] }).await?;
        match (stream.read_u16().await?.to_be_bytes(), self.login) {
            ([5, 0], _) => {}
            ([5, 2], Some((user, password))) => {
                stream.write_all(&[vec![1], counted(user)?, counted(password)?].concat()).await?;
                if stream.read_u16().await?.to_be_bytes()[1] != 0 {
                    return Err("it refused the user name and password".into());
                }
            }
            _ => return Err("it accepts none of the ways to log in that were offered".into()),
        }
        stream.write_all(&[&[5, 1, 0, 3][..], &counted(host)?, &port.to_be_bytes()].concat()).await?;
        let address_length = match stream.read_u32().await?.to_be_bytes() {
            [5, 0, _, 1] => 4,
            [5, 0, _, 4] => 16,
            [5, 0, _, 3] => stream.read_u8().await?.into(),
            [_, reply, ..] => return Err(format!("it answered with SOCKS reply {reply}").into()),
        };
        stream.read_exact(&mut vec![0; address_length + size_of::<u16>()]).await?;
        Ok(Box::new(stream))
    }
}
