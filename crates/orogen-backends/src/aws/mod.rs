//! Signed requests to AWS, with the credential chain that its other tools use.

mod client;
mod connector;
mod credentials;
mod endpoints;
mod ini;
mod process;
mod profiles;
mod refusal;
mod sdk;
mod settings;
mod signature;
mod sts;

pub(crate) use client::{Client, Request};
use orogen_host::http::Method;
pub(crate) use refusal::Refusal;
pub(crate) use settings::{Settings, schema};
pub(crate) use signature::signature;
use url::Url;

use crate::{Arguments, BackendError, ErrorKind};

/// The content of the S3 object at `url`. The arguments are those with which the `s3` backend reaches AWS.
pub fn read_object(arguments: Arguments<'_>, url: Url) -> Result<Vec<u8>, BackendError> {
    let client = Client::new(Settings::read(arguments)?);
    let response = client.send(&Request { service: "s3", method: Method::GET, url, headers: Vec::new(), body: &[] })?;
    if response.status.is_success() {
        return Ok(response.body);
    }
    Err(BackendError::new(ErrorKind::of(response.status), format!("S3 answered {}", Refusal::of(&response))))
}
