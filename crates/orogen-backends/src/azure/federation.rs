//! Another identity provider's token, which Entra ID takes in place of a secret.

use orogen_host::Env;
use orogen_host::http::Client;

use super::Settings;
use crate::files::read_token;
use crate::signin::oauth;
use crate::{BackendError, http};

const REQUEST_URL: &str = "oidc_request_url";

pub enum Federation {
    Text(String),
    File(String),
    GitHub { url: String, token: String },
    DevOps { url: String, token: String, connection: String },
}

impl Federation {
    pub fn find(settings: Settings<'_>) -> Option<Self> {
        let text_or = |name, others: &[&str]| settings.text(name).or_else(|| settings.arguments.variable(others));
        if let Some(token) = settings.text("oidc_token") {
            return Some(Self::Text(token));
        }
        if let Some(path) = settings.text("oidc_token_file_path") {
            return Some(Self::File(path));
        }
        let url = text_or(REQUEST_URL, &["ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"])?;
        let token = text_or("oidc_request_token", &["ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"])?;
        let connection = settings.arguments.text("ado_service_connection_id").or_else(|| {
            let others = ["ARM_OIDC_AZURE_SERVICE_CONNECTION_ID", "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID"];
            text_or("ado_pipeline_service_connection_id", &others)
        });
        Some(match connection {
            Some(connection) => Self::DevOps { url, token, connection },
            None => Self::GitHub { url, token },
        })
    }

    /// Is read anew each time, since such a token lives for minutes.
    pub fn assertion(&self, env: &Env, client: &Client) -> Result<String, BackendError> {
        match self {
            Self::Text(text) => Ok(text.trim().to_owned()),
            Self::File(path) => read_token(env, path).map_err(|error| error.context("the OIDC token")),
            Self::GitHub { url, token } => {
                let url = with_defaults(url, &[("audience", "api://AzureADTokenExchange")])?;
                oauth::fetch(REQUEST_URL, || client.get(&url).bearer_auth(token))?.text("/value")
            }
            Self::DevOps { url, token, connection } => {
                let url = with_defaults(url, &[("api-version", "7.1"), ("serviceConnectionId", connection)])?;
                // Without the header, a bad token is answered with the way to a sign-in page.
                let request = || client.post(&url).bearer_auth(token).header("x-tfs-fedauthredirect", "Suppress");
                oauth::fetch(REQUEST_URL, || request().json(&serde_json::json!({})))?.text("/oidcToken")
            }
        }
    }
}

/// Adds those parameters that the URL does not have.
fn with_defaults(url: &str, parameters: &[(&str, &str)]) -> Result<String, BackendError> {
    let mut url = http::parse_url(REQUEST_URL, url)?;
    for (name, value) in parameters {
        if url.query_pairs().all(|(given, _)| given != *name) {
            url.query_pairs_mut().append_pair(name, value);
        }
    }
    Ok(url.into())
}
