//! The managed identity of a virtual machine, an App Service or a container.

use std::time::Duration;

use orogen_host::http::{self, Client, Response, Route};
use orogen_host::{Env, Retry};

use super::Settings;
use crate::error::{BackendError, invalid};
use crate::signin::Expiring;
use crate::signin::oauth::Answer;

const INSTANCE_ENDPOINT: &str = "http://169.254.169.254/metadata/identity/oauth2/token";
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Managed {
    url: String,
    version: &'static str,
    header: (&'static str, String),
    /// The parameter that picks one of several identities.
    client_id: (&'static str, Option<String>),
}

impl Managed {
    /// A host's secret goes only to the endpoint that the host names.
    pub fn find(settings: Settings<'_>, client_id: Option<String>) -> Result<Self, BackendError> {
        let variable = |name| settings.arguments.variable(&[name]);
        let instance = |url| Self {
            url,
            version: "2018-02-01",
            header: ("metadata", "true".into()),
            client_id: ("client_id", client_id.clone()),
        };
        if let Some(url) = settings.text("msi_endpoint") {
            return Ok(instance(url));
        }
        if let Some(url) = variable("IDENTITY_ENDPOINT") {
            if settings.arguments.variable(&["IMDS_ENDPOINT", "IDENTITY_SERVER_THUMBPRINT"]).is_some() {
                return Err(invalid("the managed identities of Azure Arc and Service Fabric are not supported"));
            }
            // App Service, Functions and Container Apps.
            if let Some(secret) = variable("IDENTITY_HEADER") {
                return Ok(Self { version: "2019-08-01", header: ("x-identity-header", secret), ..instance(url) });
            }
        }
        Ok(match (variable("MSI_ENDPOINT"), variable("MSI_SECRET")) {
            // Azure Machine Learning.
            (Some(url), Some(secret)) => {
                Self { url, version: "2017-09-01", header: ("secret", secret), client_id: ("clientid", client_id) }
            }
            (url, _) => instance(url.unwrap_or_else(|| INSTANCE_ENDPOINT.into())),
        })
    }

    pub fn token(&self, env: &Env, resource: &str) -> Result<Expiring, BackendError> {
        let client = Client::new(env, http::Settings { route: Some(Route::Direct), ..Default::default() })?;
        let query = [
            ("api-version", Some(self.version)),
            ("resource", Some(resource)),
            (self.client_id.0, self.client_id.1.as_deref()),
        ];
        // The instance's service answers 404 or 410 while it is being updated.
        let is_transient =
            |answer: &Response| http::is_transient(answer.status) || matches!(answer.status.as_u16(), 404 | 410);
        let request = || Ok(client.get(&self.url).query(&query).header(self.header.0, &self.header.1));
        // It throttles a caller that comes back within a second.
        let retry = Retry { first_pause: Duration::from_secs(1), longest_pause: LONGEST_PAUSE, ..Retry::default() };
        let sent = retry.send_while(is_transient, request);
        Answer::of("the managed identity's endpoint", sent)?.token("/access_token")
    }
}
