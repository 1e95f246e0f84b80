//! The one way to make a client.

use std::fmt;
use std::time::Duration;

use reqwest::blocking::RequestBuilder;
use reqwest::{IntoUrl, Method, redirect};

use super::{Error, Proxies, Route};
use crate::Env;
use crate::tls::Tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A dead connection must end in time to try another.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);

/// Marks a request that must not be sent, and names the setting of its proxy. A builder can carry no error of ours.
pub(super) const UNUSABLE_PROXY: &str = "x-orogen-unusable-proxy";

/// How a client differs from the usual one.
pub struct Settings {
    pub tls: Tls,
    /// `None` obeys the proxy variables.
    pub route: Option<Route>,
    /// For the start of an answer, and for each part of it.
    pub silence_timeout: Option<Duration>,
    /// HTTP/2 saves handshakes when many requests run at once, but a retry shares the connection that timed out.
    pub offers_http2: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings { tls: Tls::default(), route: None, silence_timeout: Some(SILENCE_TIMEOUT), offers_http2: false }
    }
}

/// Starts requests, which [`super::send`] or [`crate::Retry::send`] then sends. Clones share their connections.
///
/// It follows no redirect, since that would carry a token to another host.
#[derive(Clone)]
pub struct Client {
    inner: reqwest::blocking::Client,
    /// Empty unless the route depends on the URL.
    proxies: Proxies,
}

/// A proxy's address may hold a password.
impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

impl Client {
    /// Starts a thread, but reads no file and reaches nothing.
    pub fn new(env: &Env, settings: Settings) -> Result<Client, Error> {
        let mut tls = settings.tls.config(env)?;
        if settings.offers_http2 {
            tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        }
        let builder = reqwest::blocking::Client::builder()
            .tls_backend_preconfigured(tls)
            .user_agent(user_agent(env))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(settings.silence_timeout);
        let route = settings.route.unwrap_or_else(|| Route::ByUrl(Proxies::from_env(env)));
        let proxies = if let Route::ByUrl(proxies) = &route { proxies.clone() } else { Proxies::default() };
        Ok(Client { inner: route.configure(builder)?.build()?, proxies })
    }

    pub fn request(&self, method: Method, url: impl IntoUrl) -> RequestBuilder {
        let builder = self.inner.request(method, url);
        let request = builder.try_clone().and_then(|copy| copy.build().ok());
        match request.map(|request| self.proxies.for_url(request.url())) {
            Some(Err(Error::ProxyAddress(setting))) => builder.header(UNUSABLE_PROXY, setting),
            _ => builder,
        }
    }

    pub fn get(&self, url: impl IntoUrl) -> RequestBuilder {
        self.request(Method::GET, url)
    }

    pub fn post(&self, url: impl IntoUrl) -> RequestBuilder {
        self.request(Method::POST, url)
    }
}

fn user_agent(env: &Env) -> String {
    let addition = env.var("TF_APPEND_USER_AGENT").unwrap_or_default();
    format!("Orogen/{} {}", env!("CARGO_PKG_VERSION"), addition.trim()).trim_end().to_owned()
}
