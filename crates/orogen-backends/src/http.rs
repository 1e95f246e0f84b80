//! Blocking HTTP with retries.

use std::io::Read;
use std::time::Duration;

use orogen_tls::Tls;
use reqwest::StatusCode;
use reqwest::blocking::{Body, Client, ClientBuilder, RequestBuilder};
use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;
use url::{Host, Url};

use crate::arguments::environment;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For the start of an answer, and for each part of it. A dead connection must end in time to try another.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
/// For the whole of a request that has a large body.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(300);
const LARGE_BODY: usize = 256 << 10;
const UNEXPECTED: &str = "the answer is not in the form that the service documents";

/// An answer, read to its end.
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Response {
    /// Whether the status says that the same request may succeed later. Cloudflare uses 520 to 524 for its origins.
    pub fn is_transient(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=504 | 520..=524)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The error quotes nothing of the body.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, String> {
        serde_json::from_slice(&self.body).map_err(|_| UNEXPECTED.into())
    }

    pub fn xml<T: DeserializeOwned>(&self) -> Result<T, String> {
        quick_xml::de::from_reader(&self.body[..]).map_err(|_| UNEXPECTED.into())
    }
}

/// A client that follows no redirect, since that would carry a token to another host.
pub fn client() -> ClientBuilder {
    let addition = environment(&["TF_APPEND_USER_AGENT"]).unwrap_or_default();
    Client::builder()
        .user_agent(format!("Orogen/{} {}", env!("CARGO_PKG_VERSION"), addition.trim()).trim_end())
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(SILENCE_TIMEOUT)
}

/// A [`client`] for the server at `url`. As in Go's tools, loopback traffic goes through no proxy.
pub(crate) fn client_for(url: &Url, tls: &Tls) -> Result<ClientBuilder, String> {
    let builder = client().tls_backend_preconfigured(tls.config()?);
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        other => other == Some(Host::Domain("localhost")),
    };
    Ok(if is_loopback { builder.no_proxy() } else { builder })
}

pub(crate) fn build(builder: ClientBuilder) -> Result<Client, String> {
    builder.build().map_err(|error| with_causes(&error))
}

/// The error names the argument and does not quote the text, which may hold a password.
pub(crate) fn parse_url(argument: &str, text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| format!("{argument} is not an http or https URL"))
}

/// A URL without its user, password and query.
pub(crate) fn public(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

/// How often a request is repeated, and how long to wait in between.
pub(crate) struct Retry {
    pub times: u32,
    pub first_pause: Duration,
    pub longest_pause: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self { times: 5, first_pause: Duration::from_millis(100), longest_pause: Duration::from_secs(10) }
    }
}

impl Retry {
    pub fn times(times: u32) -> Self {
        Self { times, ..Self::default() }
    }

    /// Each is about twice the last. The jitter keeps many clients from retrying in step.
    pub fn pauses(&self) -> impl Iterator<Item = Duration> + use<> {
        let longest = self.longest_pause;
        let steps = std::iter::successors(Some(self.first_pause), move |pause| Some(longest.min(*pause * 2)));
        steps.take(self.times as usize).map(move |pause| longest.min(pause.mul_f64(1.0 + fastrand::f64() / 2.0)))
    }

    /// Sends what `request` builds, again after a broken connection or an answer that `is_transient`.
    pub fn send(
        &self,
        is_transient: impl Fn(&Response) -> bool,
        request: impl Fn() -> Result<RequestBuilder, String>,
    ) -> Result<Response, NoAnswer> {
        let mut pauses = self.pauses();
        loop {
            let outcome = exchange(request()?);
            match pauses.next() {
                Some(pause) if outcome.as_ref().map_or_else(|failure| failure.may_pass, &is_transient) => {
                    let asked = outcome.ok().and_then(|response| response.header("retry-after")?.parse().ok());
                    std::thread::sleep(pause.max(Duration::from_secs(asked.unwrap_or(0)).min(self.longest_pause)));
                }
                _ => return outcome,
            }
        }
    }
}

/// Why a request got no whole answer.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct NoAnswer {
    pub cause: String,
    /// The network or the server failed, rather than the sign-in or the settings.
    pub may_pass: bool,
}

/// The request could not be made.
impl From<String> for NoAnswer {
    fn from(cause: String) -> Self {
        Self { cause, may_pass: false }
    }
}

impl From<NoAnswer> for String {
    fn from(failure: NoAnswer) -> Self {
        failure.cause
    }
}

impl From<reqwest::Error> for NoAnswer {
    fn from(error: reqwest::Error) -> Self {
        let may_pass = !error.is_builder() && !orogen_tls::is_refusal(&error);
        // A URL may hold a password or a signature.
        Self { cause: with_causes(&error.without_url()), may_pass }
    }
}

fn exchange(request: RequestBuilder) -> Result<Response, NoAnswer> {
    let (client, request) = request.build_split();
    let mut request = request?;
    if request.body().and_then(Body::as_bytes).is_some_and(|bytes| bytes.len() > LARGE_BODY) {
        request.timeout_mut().get_or_insert(UPLOAD_TIMEOUT);
    }
    let mut answer = client.execute(request)?;
    let mut body = Vec::new();
    answer
        .read_to_end(&mut body)
        .map_err(|error| NoAnswer { cause: format!("the answer was cut short ({})", error.kind()), may_pass: true })?;
    Ok(Response { status: answer.status(), headers: answer.headers().clone(), body })
}

/// Sends a request with the usual pauses. Only one that is safe to repeat may have `retries`.
pub fn send(
    retries: u32,
    is_transient: impl Fn(&Response) -> bool,
    request: impl Fn() -> Result<RequestBuilder, String>,
) -> Result<Response, NoAnswer> {
    Retry::times(retries).send(is_transient, request)
}

/// An error's message followed by those of its causes.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
