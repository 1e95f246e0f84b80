//! URLs and answers, read so that no message quotes a secret.

use orogen_host::http::Response;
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
