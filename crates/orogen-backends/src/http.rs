//! Blocking HTTP with retries.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder};
use reqwest::header::HeaderMap;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const SLOWEST_RETRY: Duration = Duration::from_secs(10);

/// An answer, read to its end.
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Response {
    /// Whether the status says that the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=504)
    }
}

/// A client that follows no redirect, since that would carry a token to another host.
pub fn client() -> ClientBuilder {
    Client::builder()
        .user_agent(concat!("Orogen/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(REQUEST_TIMEOUT)
}

/// Sends what `request` builds, again after a broken connection or an answer that `is_transient`.
/// Only a request that is safe to repeat may have `retries`.
pub fn send(
    retries: u32,
    is_transient: impl Fn(&Response) -> bool,
    request: impl Fn() -> Result<RequestBuilder, String>,
) -> Result<Response, String> {
    let mut pauses =
        std::iter::successors(Some(FIRST_RETRY), |pause| Some(SLOWEST_RETRY.min(*pause * 2))).take(retries as usize);
    loop {
        let outcome = request()?.send().and_then(|answer| {
            Ok(Response { status: answer.status(), headers: answer.headers().clone(), body: answer.bytes()?.into() })
        });
        match pauses.next() {
            Some(pause) if outcome.as_ref().map_or_else(|error| !error.is_builder(), &is_transient) => {
                std::thread::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0));
            }
            // A URL may hold a password or a signature.
            _ => return outcome.map_err(|error| with_causes(&error.without_url())),
        }
    }
}

/// An error's message followed by those of its causes.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
