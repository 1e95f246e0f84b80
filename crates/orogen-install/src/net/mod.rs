//! HTTP requests, with retries and with secrets kept to the host they are meant for.

mod discovery;
mod netrc;
pub(crate) mod oci;
mod oci_auth;
mod request;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use orogen_host::http::header::{ACCEPT, CONTENT_ENCODING};
use orogen_host::http::{self, Client, MAX_REDIRECTS, Method, StatusCode, Stream};
use orogen_host::{Attempt, Cancel, Retry};
use url::Url;

pub(crate) use self::request::{Answer, Request};
use crate::error::{Error, IoContext, Result};
use crate::{CliConfig, Reporter, hash};

const DEFAULT_RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const DEFAULT_METADATA_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

/// The way to registries and mirrors for one command. It costs nothing until a request is made.
pub struct Network<'a> {
    pub(crate) config: &'a CliConfig,
    pub(crate) reporter: &'a dyn Reporter,
    client: OnceLock<Result<Client, http::Error>>,
    cancel: Cancel,
    tokens: Mutex<BTreeMap<String, Option<String>>>,
    discovered: Mutex<BTreeMap<String, Arc<discovery::Services>>>,
}

/// A file without a name, so that nothing is left of it however the process ends.
pub(crate) struct Download {
    pub file: File,
    pub sha256: String,
}

impl<'a> Network<'a> {
    pub fn new(config: &'a CliConfig, reporter: &'a dyn Reporter) -> Network<'a> {
        Network {
            config,
            reporter,
            client: OnceLock::new(),
            cancel: Cancel::default(),
            tokens: Mutex::default(),
            discovered: Mutex::default(),
        }
    }

    /// Once `cancel` is raised, a request that has failed is not tried again.
    pub fn with_cancel(self, cancel: &Cancel) -> Network<'a> {
        Network { cancel: cancel.clone(), ..self }
    }

    /// Fetches a small document. Any status short of a server's failure is an answer.
    pub(crate) fn fetch(&self, request: &Request) -> Result<Answer> {
        let timeout =
            self.config.registry_timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(DEFAULT_METADATA_TIMEOUT);
        self.retrying(request, self.config.registry_retries, Some(timeout), |url, response| {
            let (status, headers) = (response.status(), response.headers().clone());
            let decoded = http::decoded(&headers, response).map_err(|error| failed(&url, &error))?;
            let mut body = Vec::new();
            decoded.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut body).map_err(|error| cut_short(&url, error))?;
            if body.len() as u64 > MAX_DOCUMENT_BYTES {
                return Err(Error::answer(&url, format!("it is larger than {} MiB", MAX_DOCUMENT_BYTES >> 20)));
            }
            Ok(Answer { url, status, headers, body })
        })
    }

    /// Downloads a package onto the file system that holds `dir`.
    pub(crate) fn download(&self, request: &Request, name: &str, dir: &Path, retries: Option<u32>) -> Result<Download> {
        self.retrying(request, retries, None, |url, response| {
            if response.status() != StatusCode::OK {
                return Err(Error::Status { url, status: response.status() });
            }
            let mut file = tempfile::tempfile_in(dir).doing("write in", dir)?;
            let headers = response.headers().clone();
            let size = if headers.contains_key(CONTENT_ENCODING) { None } else { response.content_length() };
            let progress = self.reporter.transfer(name, size);
            let mut decoded = http::decoded(&headers, response).map_err(|error| failed(&url, &error))?;
            let (mut received, mut disk_failed) = (0, false);
            let sha256 = hash::digest_stream(&mut decoded, |bytes| {
                received += bytes.len() as u64;
                progress(received);
                file.write_all(bytes).inspect_err(|_| disk_failed = true)
            });
            let sha256 = match sha256 {
                Err(error) if !disk_failed => return Err(cut_short(&url, error)),
                outcome => outcome.doing("write in", dir)?,
            };
            Ok(Download { file, sha256 })
        })
    }

    fn retrying<T>(
        &self,
        request: &Request,
        retries: Option<u32>,
        timeout: Option<Duration>,
        read: impl Fn(Url, Stream) -> Result<T>,
    ) -> Result<T> {
        let retry = Retry {
            // A form may hold a code that is good for one use.
            times: if request.form.is_empty() { retries.unwrap_or(DEFAULT_RETRIES) } else { 0 },
            first_pause: FIRST_PAUSE,
            longest_pause: LONGEST_PAUSE,
            cancel: self.cancel.clone(),
        };
        retry.run(|| {
            let outcome = match self.send(request, timeout) {
                Ok((url, response)) if http::is_transient(response.status()) => {
                    let outcome = Err(Error::Status { url, status: response.status() });
                    return Attempt::Transient { outcome, retry_after: http::retry_after(response.headers()) };
                }
                sent => sent.and_then(|(url, response)| read(url, response)),
            };
            match outcome {
                Err(Error::Network { is_transient: true, .. }) => Attempt::transient(outcome),
                _ => Attempt::Final(outcome),
            }
        })
    }

    /// Follows redirects itself, so that secrets go to the first URL's scheme, host and port alone.
    /// Also returns the URL that answered. Unlike the answer's own, it still has its login.
    fn send(&self, request: &Request, timeout: Option<Duration>) -> Result<(Url, Stream)> {
        let client = self.client()?;
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut builder = if request.form.is_empty() {
                client.get(url.clone())
            } else {
                client.post(url.clone()).form(&request.form)
            };
            builder = builder.header(ACCEPT, request.accept);
            if let Some(timeout) = timeout {
                builder = builder.timeout(timeout);
            }
            if url.origin() == request.url.origin() {
                // These take the place of a login in the URL.
                builder = builder.headers(request.secrets()?);
            }
            let response = http::open(builder).map_err(|error| failed(&url, &error))?;
            if !request.form.is_empty() {
                return Ok((url, response));
            }
            match http::redirect_target(&Method::GET, &url, response.status(), response.headers()) {
                Ok(Some(next)) => url = next,
                Ok(None) => return Ok((url, response)),
                Err(error) => return Err(Error::answer(&url, error)),
            }
        }
        Err(Error::answer(&request.url, format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    fn client(&self) -> Result<&Client> {
        let settings = http::Settings { offers_http2: true, ..Default::default() };
        let client = self.client.get_or_init(|| Client::new(&self.config.env, settings));
        client.as_ref().map_err(|cause| Error::Unavailable(format!("HTTPS cannot be set up: {cause}")))
    }
}

fn cut_short(url: &Url, error: std::io::Error) -> Error {
    failed(url, &http::Error::CutShort(error))
}

fn failed(url: &Url, error: &http::Error) -> Error {
    Error::Network { url: url.clone(), cause: error.root_cause(), is_transient: error.is_transient() }
}
