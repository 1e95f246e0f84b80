use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::http::StatusCode;
use orogen_host::http::header::{HeaderMap, HeaderName, HeaderValue};
use serde::de::DeserializeOwned;
use url::Url;

use crate::error::{Error, Result};
use crate::host::host_of;

/// A GET, or a POST if it has a form.
#[derive(Clone)]
pub struct Request {
    pub url: Url,
    pub accept: &'static str,
    /// Dropped on a redirect to another origin.
    pub secret_headers: Vec<(String, String)>,
    pub form: Vec<(&'static str, String)>,
}

impl Request {
    pub fn new(url: Url) -> Request {
        Request { url, accept: "*/*", secret_headers: Vec::new(), form: Vec::new() }
    }

    pub fn bearer(self, token: Option<&str>) -> Request {
        self.authorization(token.map(|token| format!("Bearer {token}")))
    }

    pub fn basic(self, username: &str, password: &str) -> Request {
        self.authorization(Some(format!("Basic {}", STANDARD.encode(format!("{username}:{password}")))))
    }

    pub(super) fn secrets(&self) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.secret_headers {
            let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                let host = host_of(&self.url);
                return Err(Error::Unavailable(format!(
                    "the credentials for {host} hold characters that cannot be sent in a header"
                )));
            };
            value.set_sensitive(true);
            headers.append(name, value);
        }
        Ok(headers)
    }

    fn authorization(mut self, value: Option<String>) -> Request {
        self.secret_headers.extend(value.map(|value| ("authorization".to_owned(), value)));
        self
    }
}

pub struct Answer {
    /// The URL that answered, after redirects.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn successful(self) -> Result<Answer> {
        if self.status.is_success() { Ok(self) } else { Err(Error::Status { url: self.url, status: self.status }) }
    }

    /// As [`Answer::successful`], but "404 Not Found" is `None`.
    pub fn found(self) -> Result<Option<Answer>> {
        if self.status == StatusCode::NOT_FOUND { Ok(None) } else { self.successful().map(Some) }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| self.invalid(error))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    /// A URL given in this answer, which may be relative to the answer's own.
    /// Only one that names no host keeps its login.
    pub fn link(&self, reference: &str) -> Result<Url> {
        let url = self
            .url
            .join(reference)
            .ok()
            .filter(|url| !reference.is_empty() && matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| self.invalid("a URL in it is missing, or is not an HTTP or HTTPS one"))
    }

    pub fn invalid(&self, problem: impl ToString) -> Error {
        Error::answer(&self.url, problem)
    }
}
