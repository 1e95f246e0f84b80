//! Sends requests, and judges which are worth sending again.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use flate2::bufread::MultiGzDecoder;
use reqwest::StatusCode;
use reqwest::blocking::{Body, RequestBuilder};
use reqwest::header::{CONTENT_ENCODING, HeaderMap, RETRY_AFTER};

use super::client::UNUSABLE_PROXY;
use super::{Error, Stream};
use crate::{Attempt, Retry};

/// For the whole of a request that has a large body.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(300);
const LARGE_BODY: usize = 256 << 10;

/// An answer, read to its end.
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body, as [`decoded`] gives it.
    pub fn decoded_body(&self) -> Result<Vec<u8>, Error> {
        let mut plain = Vec::new();
        decoded(&self.headers, &self.body[..])?.read_to_end(&mut plain).map_err(Error::CutShort)?;
        Ok(plain)
    }
}

/// A body without its `Content-Encoding: gzip`. A bucket sends a file that way, unasked, if it was uploaded so.
pub fn decoded<'a>(headers: &HeaderMap, body: impl Read + 'a) -> Result<Box<dyn Read + 'a>, Error> {
    let is_gzip = headers.get(CONTENT_ENCODING).is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"gzip"));
    if !is_gzip {
        return Ok(Box::new(body));
    }
    let mut body = BufReader::new(body);
    // An answer that has no body may still have the header.
    if body.fill_buf().map_err(Error::CutShort)?.is_empty() {
        return Ok(Box::new(body));
    }
    Ok(Box::new(MultiGzDecoder::new(body)))
}

/// Whether the status says that the same request may succeed later.
pub fn is_transient(status: StatusCode) -> bool {
    match status {
        StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::NOT_IMPLEMENTED => false,
        _ => status.is_server_error(),
    }
}

/// The pause that a server asks for, if it gives it in seconds.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

/// Sends a request once, and leaves the answer's body to be read.
pub fn open(request: RequestBuilder) -> Result<Stream, Error> {
    let (client, request) = request.build_split();
    let mut request = request?;
    if let Some(setting) = request.headers().get(UNUSABLE_PROXY) {
        return Err(Error::ProxyAddress(String::from_utf8_lossy(setting.as_bytes()).into_owned()));
    }
    if request.body().and_then(Body::as_bytes).is_some_and(|bytes| bytes.len() > LARGE_BODY) {
        request.timeout_mut().get_or_insert(UPLOAD_TIMEOUT);
    }
    Ok(client.execute(request)?)
}

/// Sends a request once.
pub fn send(request: RequestBuilder) -> Result<Response, Error> {
    let mut answer = open(request)?;
    let mut body = Vec::new();
    answer.read_to_end(&mut body).map_err(Error::CutShort)?;
    Ok(Response { status: answer.status(), headers: answer.headers().clone(), body })
}

impl Retry {
    /// Sends what `request` builds, again after a broken connection or a status that [`is_transient`].
    pub fn send<E: From<Error>>(&self, request: impl Fn() -> Result<RequestBuilder, E>) -> Result<Response, E> {
        self.send_while(|response| is_transient(response.status), request)
    }

    /// As [`Self::send`], for a service that has its own way to say that an answer is transient.
    pub fn send_while<E: From<Error>>(
        &self,
        is_transient: impl Fn(&Response) -> bool,
        request: impl Fn() -> Result<RequestBuilder, E>,
    ) -> Result<Response, E> {
        self.run(|| {
            let request = match request() {
                Ok(request) => request,
                Err(error) => return Attempt::Final(Err(error)),
            };
            match send(request) {
                Ok(response) if is_transient(&response) => {
                    Attempt::Transient { retry_after: retry_after(&response.headers), outcome: Ok(response) }
                }
                Ok(response) => Attempt::Final(Ok(response)),
                Err(error) if error.is_transient() => Attempt::transient(Err(error.into())),
                Err(error) => Attempt::Final(Err(error.into())),
            }
        })
    }
}
