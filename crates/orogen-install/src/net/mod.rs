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

use orogen_tls::Tls;
use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, HeaderName, HeaderValue, LOCATION, RETRY_AFTER};
use url::{Host, Url};

pub(crate) use self::request::{Answer, Request};
use crate::error::{Error, IoContext, Result};
use crate::{CliConfig, Reporter, hash, user};

const DEFAULT_RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const DEFAULT_METADATA_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a download may go without receiving a byte.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

/// The way to registries and mirrors for one command. It costs nothing until a request is made.
pub struct Network<'a> {
    pub(crate) config: &'a CliConfig,
    pub(crate) reporter: &'a dyn Reporter,
    /// One that obeys the proxy settings, and one for this machine's own addresses.
    clients: [OnceLock<Result<Client, String>>; 2],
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
            clients: Default::default(),
            tokens: Mutex::default(),
            discovered: Mutex::default(),
        }
    }

    /// Fetches a small document. Any status short of a server's failure is an answer.
    pub(crate) fn fetch(&self, request: &Request) -> Result<Answer> {
        let timeout =
            self.config.registry_timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(DEFAULT_METADATA_TIMEOUT);
        self.retrying(request, self.config.registry_retries, Some(timeout), |response| {
            let (url, status, headers) = (response.url().clone(), response.status(), response.headers().clone());
            let mut body = Vec::new();
            response.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut body).map_err(|error| failed(&url, &error))?;
            if body.len() as u64 > MAX_DOCUMENT_BYTES {
                return Err(Error::answer(&url, format!("it is larger than {} MiB", MAX_DOCUMENT_BYTES >> 20)));
            }
            Ok(Answer { url, status, headers, body })
        })
    }

    /// Downloads a package onto the file system that holds `dir`.
    pub(crate) fn download(&self, request: &Request, name: &str, dir: &Path, retries: Option<u32>) -> Result<Download> {
        self.retrying(request, retries, None, |mut response| {
            let url = response.url().clone();
            if response.status() != StatusCode::OK {
                return Err(Error::Status { url, status: response.status() });
            }
            let mut file = tempfile::tempfile_in(dir).doing("write in", dir)?;
            let progress = self.reporter.transfer(name, response.content_length());
            let (mut received, mut disk_failed) = (0, false);
            let sha256 = hash::digest_stream(&mut response, |bytes| {
                received += bytes.len() as u64;
                progress(received);
                file.write_all(bytes).inspect_err(|_| disk_failed = true)
            });
            let sha256 =
                if disk_failed { sha256.doing("write in", dir) } else { sha256.map_err(|error| failed(&url, &error)) }?;
            Ok(Download { file, sha256 })
        })
    }

    fn retrying<T>(
        &self,
        request: &Request,
        retries: Option<u32>,
        timeout: Option<Duration>,
        read: impl Fn(Response) -> Result<T>,
    ) -> Result<T> {
        // A form may hold a code that is good for one use.
        let mut retries = if request.form.is_empty() { retries.unwrap_or(DEFAULT_RETRIES) } else { 0 };
        let mut pause = FIRST_PAUSE;
        loop {
            let result = self.send(request, timeout).and_then(|response| {
                if !is_transient(response.status()) {
                    return read(response);
                }
                let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
                pause = pause.max(Duration::from_secs(asked.unwrap_or(0)));
                Err(Error::Status { url: response.url().clone(), status: response.status() })
            });
            let may_pass = matches!(&result, Err(Error::Network { .. }))
                || matches!(&result, Err(Error::Status { status, .. }) if is_transient(*status));
            if !may_pass || retries == 0 {
                return result;
            }
            retries -= 1;
            pause = pause.min(LONGEST_PAUSE);
            std::thread::sleep(pause);
            pause *= 2;
        }
    }

    /// Follows redirects itself, so that secrets go to the first URL's scheme, host and port alone.
    fn send(&self, request: &Request, timeout: Option<Duration>) -> Result<Response> {
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let client = self.client(&url)?;
            let mut builder = if request.form.is_empty() {
                client.get(url.clone())
            } else {
                client.post(url.clone()).form(&request.form)
            };
            builder = builder.header(ACCEPT, request.accept);
            if let Some(timeout) = timeout {
                builder = builder.timeout(timeout);
            }
            for (name, value) in request.secret_headers.iter().filter(|_| url.origin() == request.url.origin()) {
                let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                    return Err(Error::Unavailable(format!(
                        "the credentials for {} hold characters that cannot be sent in a header",
                        crate::host::host_of(&url)
                    )));
                };
                value.set_sensitive(true);
                builder = builder.header(name, value);
            }
            let response = builder.send().map_err(|error| failed(&url, &error.without_url()))?;
            let location = response
                .headers()
                .get(LOCATION)
                .filter(|_| response.status().is_redirection() && request.form.is_empty());
            let Some(location) = location else { return Ok(response) };
            let next = location.to_str().ok().and_then(|location| url.join(location).ok());
            let next = next.filter(|next| next.scheme() == "https" || next.scheme() == url.scheme());
            url = next.ok_or_else(|| Error::answer(&url, "it redirects to a URL that is malformed or less secure"))?;
        }
        Err(Error::answer(&request.url, format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    fn client(&self, url: &Url) -> Result<&Client> {
        let is_local = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            _ => url.domain() == Some("localhost"),
        };
        let client = self.clients[usize::from(is_local)].get_or_init(|| {
            let extra_authorities =
                user::path_in(&self.config.env, "SSL_CERT_FILE").and_then(|path| std::fs::read_to_string(path).ok());
            let mut tls = Tls { extra_authorities, ..Tls::default() }.config()?;
            tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
            let builder = Client::builder()
                .tls_backend_preconfigured(tls)
                .user_agent(concat!("Orogen/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .timeout(STALL_TIMEOUT);
            if is_local { builder.no_proxy() } else { builder }.build().map_err(|error| error.to_string())
        });
        client.as_ref().map_err(|cause| Error::Unavailable(format!("HTTPS cannot be set up: {cause}")))
    }
}

fn is_transient(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS || (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED)
}

fn failed(url: &Url, error: &(dyn std::error::Error + 'static)) -> Error {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    Error::Network { url: url.clone(), cause: root.to_string() }
}
