//! Which redirects may be followed. The caller follows them, since it knows which secrets may go where.

use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{Method, StatusCode};
use url::Url;

use super::Error;

pub const MAX_REDIRECTS: usize = 10;

/// Where an answer asks for the same request to be sent. `None` if it does not.
pub fn redirect_target(
    method: &Method,
    url: &Url,
    status: StatusCode,
    headers: &HeaderMap,
) -> Result<Option<Url>, Error> {
    let is_followed = match status.as_u16() {
        307 | 308 => true,
        // These would turn a write into a GET, which could then pass for success.
        301..=303 => method == Method::GET,
        _ => false,
    };
    let (true, Some(location)) = (is_followed, headers.get(LOCATION)) else { return Ok(None) };
    match location.to_str().ok().and_then(|location| url.join(location).ok()) {
        Some(next) if next.scheme() == "https" || next.scheme() == url.scheme() => Ok(Some(next)),
        _ => Err(Error::Redirect),
    }
}
