//! URLs and answers, read so that no message quotes a secret.

use orogen_host::Env;
use orogen_host::http::{MAX_REDIRECTS, Method, Response, Route, redirect_target};
use serde::de::DeserializeOwned;
use url::Url;

use crate::error::{BackendError, invalid, unexpected};

const UNDOCUMENTED: &str = "the answer is not in the form that the service documents";

pub fn json<T: DeserializeOwned>(response: &Response) -> Result<T, BackendError> {
    serde_json::from_slice(&response.body).map_err(|_| unexpected(UNDOCUMENTED))
}

pub fn xml<T: DeserializeOwned>(response: &Response) -> Result<T, BackendError> {
    quick_xml::de::from_reader(&response.body[..]).map_err(|_| unexpected(UNDOCUMENTED))
}

/// The error names the argument and does not quote the text, which may hold a password.
pub fn parse_url(argument: &str, text: &str) -> Result<Url, BackendError> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| invalid(format!("{argument} is not an http or https URL")))
}

/// A URL without its user, password and query.
pub fn public(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

/// Calls `send` for a URL and for each that an answer redirects to. Gives the last URL and its answer.
pub fn follow(
    method: &Method,
    mut url: Url,
    send: impl Fn(&Url) -> Result<Response, BackendError>,
) -> Result<(Url, Response), BackendError> {
    for _ in 0..=MAX_REDIRECTS {
        let response = send(&url)?;
        match redirect_target(method, &url, response.status, &response.headers).map_err(unexpected)? {
            Some(next) => url = next,
            None => return Ok((url, response)),
        }
    }
    Err(unexpected(format!("it redirects more than {MAX_REDIRECTS} times")))
}

/// Reads the address of a local agent, which may be `unix://PATH`. A socket has a route of its own.
#[cfg_attr(windows, allow(unused_variables))]
pub fn parse_agent_url(env: &Env, argument: &str, text: &str) -> Result<(Url, Option<Route>), BackendError> {
    match text.strip_prefix("unix://") {
        #[cfg(unix)]
        Some(path) => Ok((parse_url(argument, "http://localhost")?, Some(Route::Socket(env.path(path))))),
        _ => Ok((parse_url(argument, text)?, None)),
    }
}
