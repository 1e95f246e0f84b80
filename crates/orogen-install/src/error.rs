use std::io;
use std::path::{Path, PathBuf};

use orogen_host::Env;
use orogen_host::http::StatusCode;
use url::Url;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an installation step failed. Each message reads as the end of "Could not ...: ".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("the request to {} failed: {cause}", printable(url))]
    Network { url: Url, cause: String, is_transient: bool },
    #[error("{} answered {status}{}", printable(url), status_hint(*status))]
    Status { url: Url, status: StatusCode },
    #[error("the answer from {} is not valid: {problem}", printable(url))]
    Answer { url: Url, problem: String },
    /// A checksum or signature does not hold.
    #[error("{0}")]
    Untrusted(String),
    /// What was asked for is not valid or does not exist.
    #[error("{0}")]
    Unavailable(String),
}

impl Error {
    pub(crate) fn answer(url: &Url, problem: impl ToString) -> Error {
        Error::Answer { url: url.clone(), problem: problem.to_string() }
    }

    /// The same, with a path in the root module's directory as the user knows it.
    pub(crate) fn shown_in(self, env: &Env) -> Error {
        match self {
            Error::Io { action, path, source } => Error::Io { action, path: env.shown(&path).to_owned(), source },
            other => other,
        }
    }
}

/// A URL without the parts that may be secret: its user, password and query.
fn printable(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}{}", url.scheme(), url.host_str().unwrap_or_default(), url.path())
}

fn status_hint(status: StatusCode) -> &'static str {
    match status.as_u16() {
        401 | 403 => " (the credentials for this host are missing or were refused)",
        _ => "",
    }
}

pub(crate) trait IoContext<T> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| Error::Io { action, path: path.as_ref().to_owned(), source })
    }
}
