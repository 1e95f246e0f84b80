//! OAuth tokens for Google Cloud, from its application default credentials.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use orogen_host::http::{self, Client, RequestBuilder, Route, Settings};
use orogen_host::{Env, Retry};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{BackendError, ErrorKind, invalid, unexpected};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TOKEN_ENDPOINT: &str = "https://oauth2.googleapis.com/token";
const RETRIES: u32 = 3;
const METADATA_TIMEOUT: Duration = Duration::from_secs(2);

/// A credentials file.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Credentials {
    ServiceAccount {
        client_email: String,
        private_key: String,
        token_uri: Option<String>,
    },
    AuthorizedUser {
        client_id: String,
        client_secret: String,
        refresh_token: String,
        token_uri: Option<String>,
    },
    ImpersonatedServiceAccount {
        source_credentials: Box<Credentials>,
        service_account_impersonation_url: String,
    },
    ExternalAccount {
        audience: String,
        subject_token_type: String,
        token_url: String,
        credential_source: Subject,
        service_account_impersonation_url: Option<String>,
    },
}

/// Where another identity provider's token is to be had.
#[derive(Deserialize)]
struct Subject {
    file: Option<PathBuf>,
    url: Option<String>,
    environment_id: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    format: Value,
}

/// A token from the environment, a credentials file or the instance's service account; `None` if there is none of these.
pub fn default_token(env: &Env) -> Result<Option<String>, BackendError> {
    if let Some(token) = env.var("GOOGLE_OAUTH_ACCESS_TOKEN") {
        return Ok(Some(token.to_owned()));
    }
    match env.var("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from).or_else(|| gcloud_file(env)) {
        Some(path) => token_from(env, &read(env, &path)?).map(Some),
        None => Ok(instance_token(env)),
    }
}

/// The credentials that `gcloud auth application-default login` has left, if any.
fn gcloud_file(env: &Env) -> Option<PathBuf> {
    let settings = if cfg!(windows) { PathBuf::from(env.var("APPDATA")?) } else { env.home()?.join(".config") };
    Some(settings.join("gcloud/application_default_credentials.json")).filter(|path| env.path(path).exists())
}

/// A token for the text of a credentials file.
pub(crate) fn token_from(env: &Env, credentials: &str) -> Result<String, BackendError> {
    // The parser's own message could quote the key.
    let credentials: Credentials = serde_json::from_str(credentials).map_err(|_| {
        invalid("the Google credentials are not those of a service account, a user or an external account")
    })?;
    credentials.token(env, &Client::new(env, Settings::default())?)
}

/// Trades a token for one of a service account, through a chain of delegates if there is one.
pub(crate) fn impersonate(
    env: &Env,
    token: &str,
    account: &str,
    delegates: &[String],
    universe: &str,
) -> Result<String, BackendError> {
    let name = |account: &str| format!("projects/-/serviceAccounts/{}", account.rsplit('/').next().unwrap_or(account));
    let url = format!("https://iamcredentials.{universe}/v1/{}:generateAccessToken", name(account));
    let body =
        json!({ "scope": [SCOPE], "delegates": delegates.iter().map(|account| name(account)).collect::<Vec<_>>() });
    let client = Client::new(env, Settings::default())?;
    field(&call(|| client.post(&url).bearer_auth(token).json(&body))?, "accessToken")
}

impl Credentials {
    fn token(&self, env: &Env, client: &Client) -> Result<String, BackendError> {
        let exchange = |url: &str, form: &[(&str, &str)]| field(&call(|| client.post(url).form(form))?, "access_token");
        let impersonate = |url: &str, token: String| {
            field(&call(|| client.post(url).bearer_auth(&token).json(&json!({ "scope": [SCOPE] })))?, "accessToken")
        };
        match self {
            Self::ServiceAccount { client_email, private_key, token_uri } => {
                let url = token_uri.as_deref().unwrap_or(TOKEN_ENDPOINT);
                let assertion = assertion(client_email, private_key, url)
                    .ok_or_else(|| invalid("the service account's private key is not an RSA key in PEM form"))?;
                exchange(
                    url,
                    &[("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", &assertion)],
                )
            }
            Self::AuthorizedUser { client_id, client_secret, refresh_token, token_uri } => exchange(
                token_uri.as_deref().unwrap_or(TOKEN_ENDPOINT),
                &[
                    ("grant_type", "refresh_token"),
                    ("client_id", client_id),
                    ("client_secret", client_secret),
                    ("refresh_token", refresh_token),
                ],
            ),
            Self::ImpersonatedServiceAccount { source_credentials, service_account_impersonation_url: url } => {
                impersonate(url, source_credentials.token(env, client)?)
            }
            Self::ExternalAccount {
                audience,
                subject_token_type,
                token_url,
                credential_source,
                service_account_impersonation_url,
            } => {
                let form = [
                    ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                    ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
                    ("audience", audience),
                    ("scope", SCOPE),
                    ("subject_token_type", subject_token_type),
                    ("subject_token", &credential_source.token(env, client)?),
                ];
                let federated = exchange(token_url, &form)?;
                match service_account_impersonation_url {
                    Some(url) => impersonate(url, federated),
                    None => Ok(federated),
                }
            }
        }
    }
}

impl Subject {
    fn token(&self, env: &Env, client: &Client) -> Result<String, BackendError> {
        let text = match (&self.file, &self.url, &self.environment_id) {
            (Some(path), ..) => read(env, path)?,
            (None, Some(url), None) => call(|| {
                self.headers.iter().fold(client.get(url), |request, (name, value)| request.header(name, value))
            })?,
            _ => {
                return Err(invalid(
                    "a Google external account is supported only with a file or a URL as its credential source",
                ));
            }
        };
        match self.format["subject_token_field_name"].as_str() {
            Some(name) => field(&text, name),
            None => Ok(text.trim().to_owned()),
        }
    }
}

/// The signed JSON Web Token with which a service account asks for an access token.
fn assertion(email: &str, pem: &str, audience: &str) -> Option<String> {
    let der = STANDARD.decode(pem.lines().filter(|line| !line.starts_with('-')).collect::<String>()).ok()?;
    let key = RsaKeyPair::from_pkcs8(&der).or_else(|_| RsaKeyPair::from_der(&der)).ok()?;
    let now = jiff::Timestamp::now().as_second();
    let parts = [
        json!({ "alg": "RS256", "typ": "JWT" }),
        json!({ "iss": email, "scope": SCOPE, "aud": audience, "iat": now, "exp": now + 3600 }),
    ];
    let message = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &aws_lc_rs::rand::SystemRandom::new(), message.as_bytes(), &mut signature).ok()?;
    Some(format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature)))
}

fn instance_token(env: &Env) -> Option<String> {
    let host = env.var("GCE_METADATA_HOST").unwrap_or("metadata.google.internal");
    let settings =
        Settings { route: Some(Route::Direct), silence_timeout: Some(METADATA_TIMEOUT), ..Settings::default() };
    let url = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token");
    let response = http::send(Client::new(env, settings).ok()?.get(url).header("Metadata-Flavor", "Google")).ok()?;
    field(&String::from_utf8_lossy(&response.body), "access_token").ok()
}

fn call(request: impl Fn() -> RequestBuilder) -> Result<String, BackendError> {
    let response = Retry::times(RETRIES).send::<BackendError>(|| Ok(request()))?;
    let text = String::from_utf8_lossy(&response.body).into_owned();
    if response.status.is_success() {
        return Ok(text);
    }
    let reason = field(&text, "error_description").map(|reason| format!(": {reason}")).unwrap_or_default();
    let clause = format!("the Google credentials were refused ({}{reason})", response.status);
    Err(BackendError::new(ErrorKind::of_token_service(response.status), clause))
}

fn field(document: &str, name: &str) -> Result<String, BackendError> {
    let value = serde_json::from_str::<Value>(document).unwrap_or_default();
    value[name].as_str().map(str::to_owned).ok_or_else(|| unexpected(format!("a token service's answer has no {name}")))
}

fn read(env: &Env, path: &Path) -> Result<String, BackendError> {
    std::fs::read_to_string(env.path(path))
        .map_err(|error| invalid(format!("{} cannot be read ({error})", path.display())))
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use aws_lc_rs::encoding::AsDer;
    use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
    use orogen_testkit::registry::{Reply, Server};

    use super::*;
    use crate::bare_env;

    fn token_service() -> Server {
        let server = Server::plain();
        server.serve("/token", Reply::json(&json!({ "access_token": "granted" })));
        server.serve("/impersonate", Reply::json(&json!({ "accessToken": "impersonated" })));
        server
    }

    fn sent(server: &Server, name: &str) -> String {
        let body = server.received("/token").remove(0).body;
        url::form_urlencoded::parse(body.as_bytes()).find(|(key, _)| key == name).unwrap().1.into_owned()
    }

    #[test]
    fn a_service_account_signs_its_request() {
        let (server, key) = (token_service(), RsaKeyPair::generate(aws_lc_rs::rsa::KeySize::Rsa2048).unwrap());
        let pem = format!(
            "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n",
            STANDARD.encode(key.as_der().unwrap().as_ref())
        );
        let file = json!({ "type": "service_account", "client_email": "ci@example.com", "private_key": pem, "token_uri": server.url("/token") });
        assert_eq!(token_from(&bare_env(), &file.to_string()).unwrap(), "granted");

        let assertion = sent(&server, "assertion");
        let (message, signature) = assertion.rsplit_once('.').unwrap();
        let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public_key());
        public.verify(message.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
        let claims: Value =
            serde_json::from_slice(&URL_SAFE_NO_PAD.decode(message.split_once('.').unwrap().1).unwrap()).unwrap();
        assert_eq!((&claims["iss"], &claims["aud"]), (&file["client_email"], &file["token_uri"]));
    }

    #[test]
    fn a_user_trades_a_refresh_token() {
        let server = token_service();
        let file = json!({ "type": "authorized_user", "client_id": "i", "client_secret": "s", "refresh_token": "r", "token_uri": server.url("/token") });
        assert_eq!(
            (token_from(&bare_env(), &file.to_string()).unwrap(), sent(&server, "refresh_token")),
            ("granted".into(), "r".into())
        );
        server.serve("/token", Reply::status(400));
        assert_eq!(token_from(&bare_env(), &file.to_string()).unwrap_err().kind(), ErrorKind::Denied);
    }

    #[test]
    fn an_external_account_trades_another_providers_token() {
        let server = token_service();
        server.serve("/subject", Reply::json(&json!({ "value": "foreign" })));
        let file = json!({
            "type": "external_account", "audience": "pool", "subject_token_type": "jwt", "token_url": server.url("/token"),
            "credential_source": { "url": server.url("/subject"), "format": { "type": "json", "subject_token_field_name": "value" } },
            "service_account_impersonation_url": server.url("/impersonate"),
        });
        assert_eq!(
            (token_from(&bare_env(), &file.to_string()).unwrap(), sent(&server, "subject_token")),
            ("impersonated".into(), "foreign".into())
        );
        assert_eq!(server.received("/impersonate")[0].authorization(), Some("Bearer granted"));
    }
}
