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
pub use sts::Caller;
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

/// Whose credentials the arguments and the environment lead to.
pub fn caller(arguments: Arguments<'_>) -> Result<Caller, BackendError> {
    sts_client(arguments)?.caller()
}

/// Those credentials, as the environment variables that hand them to other programs.
pub fn credential_variables(arguments: Arguments<'_>) -> Result<Vec<(&'static str, String)>, BackendError> {
    let credentials = sts_client(arguments)?.credentials()?;
    let token = credentials.session_token().unwrap_or_default();
    let variables = [
        ("AWS_ACCESS_KEY_ID", credentials.access_key_id()),
        ("AWS_SECRET_ACCESS_KEY", credentials.secret_access_key()),
        ("AWS_SESSION_TOKEN", token),
        ("AWS_SECURITY_TOKEN", token),
    ];
    Ok(variables.map(|(name, value)| (name, value.to_owned())).into())
}

/// STS answers in any region, so none need be set.
fn sts_client(arguments: Arguments<'_>) -> Result<Client, BackendError> {
    let mut settings = Settings::read(arguments)?;
    settings.region.get_or_insert_with(|| "us-east-1".to_owned());
    Ok(Client::new(settings))
}
