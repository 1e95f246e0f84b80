//! Blocking HTTP, for registries, backends and key services alike.

mod client;
mod proxy;
mod send;

use std::io::ErrorKind;

pub use client::{Client, Settings};
pub use proxy::{Proxies, Route};
pub use reqwest::blocking::{RequestBuilder, Response as Stream};
pub use reqwest::{Method, StatusCode, header};
pub use send::{Response, is_transient, open, retry_after, send};

use crate::tls;

/// Why a request got no whole answer. It displays as a clause that quotes no URL, since one may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Tls(#[from] tls::Error),
    #[error("a proxy's address is not a URL")]
    ProxyAddress,
    #[error("{}", with_causes(.0))]
    Request(#[source] reqwest::Error),
    #[error("the answer was cut short ({})", .0.kind())]
    CutShort(#[source] std::io::Error),
}

impl Error {
    /// Whether the network or the server failed, rather than the settings or a certificate.
    pub fn is_transient(&self) -> bool {
        match self {
            Error::Tls(_) | Error::ProxyAddress => false,
            Error::Request(error) => !error.is_builder() && !tls::is_refusal(error),
            Error::CutShort(_) => true,
        }
    }

    /// The last of its causes. A reset and a timeout have the words by which Terragrunt and Terratest know to retry.
    pub fn root_cause(&self) -> String {
        let mut cause: &(dyn std::error::Error + 'static) = self;
        loop {
            let io = cause.downcast_ref::<std::io::Error>();
            let kind = io.map(std::io::Error::kind);
            if kind == Some(ErrorKind::ConnectionReset) {
                return "tcp read: connection reset by peer".into();
            }
            if kind == Some(ErrorKind::TimedOut) || cause.downcast_ref().is_some_and(reqwest::Error::is_timeout) {
                return "tcp timeout (context deadline exceeded)".into();
            }
            // An I/O error does not give the error that it wraps as its source.
            cause = match (io.and_then(std::io::Error::get_ref), cause.source()) {
                (Some(wrapped), _) => wrapped,
                (None, Some(source)) => source,
                (None, None) => return cause.to_string(),
            };
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Error {
        Error::Request(error.without_url())
    }
}

/// An error's message followed by those of its causes.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
