//! Access tokens from Microsoft Entra ID.

use std::process::Stdio;

use orogen_host::Env;
use orogen_host::http::{self, Client, Route};
use serde_json::Value;

use super::Settings;
use super::cloud::{Cloud, fetch, field};
use crate::error::{BackendError, invalid};
use crate::files::read_file;
use crate::remote::encoding::escape;

const INSTANCE_ENDPOINT: &str = "http://169.254.169.254/metadata/identity/oauth2/token";
const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

#[derive(Clone)]
pub struct Identity {
    env: Env,
    client: Client,
    login: String,
    tenant: Option<String>,
    client_id: Option<String>,
    subscription: Option<String>,
    proof: Proof,
}

#[derive(Clone)]
enum Proof {
    Secret(String),
    Federated(Assertion),
    Managed { endpoint: Option<String> },
    CommandLine,
}

/// Where another identity provider's token is to be had.
#[derive(Clone)]
enum Assertion {
    Text(String),
    File(String),
    GitHub { url: String, token: String },
    DevOps { url: String, token: String, connection: String },
}

impl Identity {
    pub fn new(settings: Settings<'_>, cloud: &Cloud, client: Client) -> Result<Self, BackendError> {
        if let Some(name) =
            ["client_certificate", "client_certificate_path"].iter().find(|name| settings.text(name).is_some())
        {
            return Err(invalid(format!(
                "{name} is not supported; sign in with \"az login\", OIDC or a client secret"
            )));
        }
        let is_in_cluster = settings.flag("use_aks_workload_identity")? == Some(true);
        let env = settings.arguments.env;
        let from_cluster = |variable| if is_in_cluster { env.var(variable).map(str::to_owned) } else { None };
        let proof = if let Some(secret) = text_or_file(settings, "client_secret")? {
            Proof::Secret(secret)
        } else if is_in_cluster || settings.flag("use_oidc")? == Some(true) {
            Proof::Federated(Assertion::find(settings)?)
        } else if settings.flag("use_msi")? == Some(true) {
            Proof::Managed { endpoint: settings.text("msi_endpoint") }
        } else if settings.flag("use_cli")? != Some(false) {
            Proof::CommandLine
        } else {
            return Err(invalid("no Azure credentials are set, and use_cli is false"));
        };
        Ok(Self {
            env: env.clone(),
            client,
            login: cloud.login.clone(),
            tenant: settings.text("tenant_id").or_else(|| from_cluster("AZURE_TENANT_ID")),
            client_id: text_or_file(settings, "client_id")?.or_else(|| from_cluster("AZURE_CLIENT_ID")),
            subscription: settings.text("subscription_id"),
            proof,
        })
    }

    pub fn subscription(&self) -> Result<String, BackendError> {
        match (&self.subscription, &self.proof) {
            (Some(subscription), _) => Ok(subscription.clone()),
            (None, Proof::CommandLine) => field(&command_line(&self.env, &["account", "show"])?, "/id"),
            (None, _) => Err(invalid("subscription_id is required to look up the storage account")),
        }
    }

    pub fn token(&self, resource: &str) -> Result<String, BackendError> {
        match &self.proof {
            Proof::Secret(secret) => self.sign_in(resource, &[("client_secret", secret)]),
            Proof::Federated(assertion) => self.sign_in(
                resource,
                &[
                    ("client_assertion_type", ASSERTION_TYPE),
                    ("client_assertion", &assertion.read(&self.env, &self.client)?),
                ],
            ),
            Proof::Managed { endpoint } => self.managed_token(endpoint.as_deref(), resource),
            Proof::CommandLine => {
                let mut arguments = vec!["account", "get-access-token", "--resource", resource];
                match (&self.subscription, &self.tenant) {
                    (Some(subscription), _) => arguments.extend(["--subscription", subscription]),
                    (None, Some(tenant)) => arguments.extend(["--tenant", tenant]),
                    (None, None) => {}
                }
                field(&command_line(&self.env, &arguments)?, "/accessToken")
            }
        }
    }

    fn sign_in(&self, resource: &str, proof: &[(&str, &str)]) -> Result<String, BackendError> {
        let (tenant, id) = (self.tenant.as_deref())
            .zip(self.client_id.as_deref())
            .ok_or_else(|| invalid("tenant_id and client_id are required to sign in as a service principal"))?;
        let (url, scope) =
            (format!("{}/{}/oauth2/v2.0/token", self.login, escape(tenant)), format!("{resource}/.default"));
        let form = [&[("grant_type", "client_credentials"), ("client_id", id), ("scope", &scope)], proof].concat();
        field(&fetch("Entra ID", || self.client.post(&url).form(&form))?, "/access_token")
    }

    fn managed_token(&self, endpoint: Option<&str>, resource: &str) -> Result<String, BackendError> {
        // App Service and Container Apps have an endpoint of their own, with a secret that is for it alone.
        let hosted = self.env.var("IDENTITY_ENDPOINT").zip(self.env.var("IDENTITY_HEADER"));
        let (url, version, (header, value)) = match (endpoint, hosted) {
            (None, Some((url, secret))) => (url, "2019-08-01", ("x-identity-header", secret)),
            _ => {
                let url = endpoint.or(self.env.var("MSI_ENDPOINT")).unwrap_or(INSTANCE_ENDPOINT);
                (url, "2018-02-01", ("metadata", "true"))
            }
        };
        let client = Client::new(&self.env, http::Settings { route: Some(Route::Direct), ..Default::default() })?;
        let query =
            [("api-version", Some(version)), ("resource", Some(resource)), ("client_id", self.client_id.as_deref())];
        let request = || client.get(url).query(&query).header(header, value);
        field(&fetch("the managed identity's endpoint", request)?, "/access_token")
    }
}

impl Assertion {
    fn find(settings: Settings<'_>) -> Result<Self, BackendError> {
        let text_or = |name, others: &[&str]| settings.text(name).or_else(|| settings.arguments.variable(others));
        if let Some(token) = settings.text("oidc_token") {
            return Ok(Self::Text(token));
        }
        if let Some(path) = text_or("oidc_token_file_path", &["AZURE_FEDERATED_TOKEN_FILE"]) {
            return Ok(Self::File(path));
        }
        let (url, token) = text_or("oidc_request_url", &["ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"])
            .zip(text_or("oidc_request_token", &["ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"]))
            .ok_or_else(|| {
                invalid("OIDC needs oidc_token, oidc_token_file_path, or oidc_request_url with oidc_request_token")
            })?;
        let connection = settings.arguments.text("ado_service_connection_id").or_else(|| {
            let others = ["ARM_OIDC_AZURE_SERVICE_CONNECTION_ID", "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID"];
            text_or("ado_pipeline_service_connection_id", &others)
        });
        Ok(match connection {
            Some(connection) => Self::DevOps { url, token, connection },
            None => Self::GitHub { url, token },
        })
    }

    fn read(&self, env: &Env, client: &Client) -> Result<String, BackendError> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::File(path) => Ok(read_file(env, path)?.trim().to_owned()),
            Self::GitHub { url, token } => {
                let request =
                    || client.get(url).query(&[("audience", "api://AzureADTokenExchange")]).bearer_auth(token);
                field(&fetch("oidc_request_url", request)?, "/value")
            }
            Self::DevOps { url, token, connection } => {
                let query = [("api-version", "7.1"), ("serviceConnectionId", connection)];
                let request = || client.post(url).query(&query).bearer_auth(token).json(&serde_json::json!({}));
                field(&fetch("oidc_request_url", request)?, "/oidcToken")
            }
        }
    }
}

/// An argument, or the content of the file that its `_file_path` twin names.
fn text_or_file(settings: Settings<'_>, name: &str) -> Result<Option<String>, BackendError> {
    let in_file =
        settings.text(&format!("{name}_file_path")).map(|path| read_file(settings.arguments.env, &path)).transpose()?;
    match (settings.text(name), in_file.as_deref().map(str::trim)) {
        (Some(text), Some(stored)) if text != stored => {
            Err(invalid(format!("{name} differs from what {name}_file_path holds")))
        }
        (text, stored) => Ok(text.or(stored.map(str::to_owned))),
    }
}

fn command_line(env: &Env, arguments: &[&str]) -> Result<Value, BackendError> {
    let mut command = env.command(if cfg!(windows) { "az.cmd" } else { "az" });
    let output = command.args(arguments).args(["--output", "json"]).stdin(Stdio::null()).output();
    let output =
        output.map_err(|error| invalid(format!("no Azure credentials are set, and \"az\" cannot be run ({error})")))?;
    if !output.status.success() {
        return Err(invalid(format!("\"az\" failed: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    serde_json::from_slice(&output.stdout).map_err(|_| invalid("\"az\" did not print JSON"))
}
