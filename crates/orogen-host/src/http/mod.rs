//! Blocking HTTP, for registries, backends and key services alike.

mod causes;
mod client;
mod exceptions;
mod proxy;
mod redirect;
mod send;

pub use causes::{TIMED_OUT, describe, with_causes};
pub use client::{Client, Settings};
pub use proxy::{Proxies, Proxy, Route};
pub use redirect::{MAX_REDIRECTS, redirect_target};
pub use reqwest::blocking::{RequestBuilder, Response as Stream};
pub use reqwest::{Method, StatusCode, header};
pub use send::{Response, decoded, is_transient, open, retry_after, send};

pub(crate) use self::causes::causes;
use self::causes::interruption;
use crate::tls;

/// Why a request got no whole answer. It displays as a clause that quotes no URL, since one may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Tls(#[from] tls::Error),
    /// With the name of the setting.
    #[error("{0} is not an http, https or socks5 URL")]
    ProxyAddress(String),
    #[error("it redirects to a URL that is malformed or less secure")]
    Redirect,
    #[error("{}", describe(.0))]
    Request(#[source] reqwest::Error),
    #[error("the answer was cut short ({})", describe_reading(.0))]
    CutShort(#[source] std::io::Error),
}

impl Error {
    /// Whether the network or the server failed, rather than the settings or a certificate.
    pub fn is_transient(&self) -> bool {
        match self {
            Error::Tls(_) | Error::ProxyAddress(_) | Error::Redirect => false,
            Error::Request(error) => !error.is_builder() && !tls::is_refusal(error),
            Error::CutShort(_) => true,
        }
    }

    /// The last of its causes, or the words for a reset or a timeout.
    pub fn root_cause(&self) -> String {
        match interruption(self) {
            Some(words) => words.into(),
            None => causes(self).last().map(ToString::to_string).unwrap_or_default(),
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Error {
        Error::Request(error.without_url())
    }
}

/// The library's own message may quote the URL.
fn describe_reading(error: &std::io::Error) -> String {
    interruption(error).map_or_else(|| error.kind().to_string(), str::to_owned)
}
