//! Signing in to Google Cloud, for the `gcs` backend, the `gcp_kms` key provider and modules in buckets.

mod aws;
mod external;
mod file;
mod instance;

use std::path::PathBuf;

use orogen_host::Env;
use orogen_host::http::{Client, RequestBuilder, Response, Settings};
use orogen_provider::Attribute;
use orogen_value::Type;
use serde_json::json;

use self::file::File;
use crate::Arguments;
use crate::error::{BackendError, invalid};
use crate::files::{file_or_text, read_file};
use crate::remote::encoding::escape;
use crate::signin::{Expiring, Token, oauth};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const PUBLIC_UNIVERSE: &str = "googleapis.com";
const DEFAULTS: &str = "the application default credentials";
const ACCESS_TOKEN_VARIABLE: &str = "GOOGLE_OAUTH_ACCESS_TOKEN";

/// The arguments that [`SignIn::new`] reads.
pub(crate) fn attributes() -> impl Iterator<Item = (&'static str, Attribute)> {
    let texts = ["credentials", "access_token", "impersonate_service_account", "universe_domain"];
    let delegates = ("impersonate_service_account_delegates", Attribute::optional(Type::list(Type::String)));
    texts.into_iter().map(|name| (name, Attribute::optional(Type::String))).chain([delegates])
}

/// The headers that carry the application default credentials. There are none if there are no credentials.
pub fn default_headers(env: &Env) -> Result<Vec<(String, String)>, BackendError> {
    let access_token = env.var(ACCESS_TOKEN_VARIABLE).map(str::to_owned);
    let own = Own { env: env.clone(), access_token, credentials: None, universe: PUBLIC_UNIVERSE.into() };
    Ok(own.grant()?.map(|grant| grant.value.headers()).unwrap_or_default())
}

pub(crate) struct SignIn {
    /// The domain of the services' hosts.
    pub universe: String,
    token: Token<Grant>,
}

/// What a request carries.
#[derive(Default)]
struct Grant {
    access_token: Option<String>,
    /// Pays for the request, as a requester-pays bucket demands.
    quota_project: Option<String>,
}

/// Where the caller's own credentials are, before any impersonation.
struct Own {
    env: Env,
    access_token: Option<String>,
    /// A credentials file, or its path.
    credentials: Option<String>,
    universe: String,
}

impl SignIn {
    /// `variables` stand in for the argument `credentials`.
    pub fn new(arguments: Arguments<'_>, variables: &[&str]) -> Result<Self, BackendError> {
        let account = arguments.text_or(
            "impersonate_service_account",
            &["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"],
        );
        let delegates = arguments.texts("impersonate_service_account_delegates");
        let universe = arguments
            .text_or("universe_domain", &["GOOGLE_BACKEND_UNIVERSE_DOMAIN", "GOOGLE_CLOUD_UNIVERSE_DOMAIN"])
            .unwrap_or_else(|| PUBLIC_UNIVERSE.into());
        let own = Own {
            env: arguments.env.clone(),
            access_token: arguments.text_or("access_token", &[ACCESS_TOKEN_VARIABLE]),
            credentials: arguments.text_or("credentials", variables),
            universe: universe.clone(),
        };
        let token = Token::new(move || {
            let grant = own.grant()?.ok_or_else(|| {
                invalid("no Google credentials were found in credentials, access_token or the application defaults")
            })?;
            let Some(account) = &account else { return Ok(grant) };
            let name = resource_name(&escape(last_segment(account)).replace("%40", "@"));
            let url = format!("https://iamcredentials.{}/v1/{name}:generateAccessToken", own.universe);
            let client = Client::new(&own.env, Settings::default())?;
            Ok(own.with_quota(impersonate(&client, &grant.value, &url, &delegates, None)?, None))
        });
        Ok(Self { universe, token })
    }

    /// For an emulator, which is sent no credentials.
    pub fn anonymous() -> Self {
        Self { universe: PUBLIC_UNIVERSE.into(), token: Token::new(|| Ok(Expiring::lasting(Grant::default()))) }
    }

    pub fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, BackendError> {
        self.token.send(|grant| Ok(grant.add_to(request())))
    }
}

impl Own {
    fn grant(&self) -> Result<Option<Expiring<Grant>>, BackendError> {
        if let Some(token) = &self.access_token {
            return Ok(Some(self.with_quota(Expiring::lasting(token.clone()), None)));
        }
        let text = match (&self.credentials, default_file(&self.env)) {
            (Some(credentials), _) => file_or_text(&self.env, credentials)?,
            (None, Some(path)) => read_file(&self.env, &path).map_err(|error| error.context(DEFAULTS))?,
            (None, None) => return Ok(instance::token(&self.env)?.map(|token| self.with_quota(token, None))),
        };
        let file = File::parse(&text, &self.universe)?;
        let token = file.token(&self.env, &Client::new(&self.env, Settings::default())?)?;
        Ok(Some(self.with_quota(token, file.text("quota_project_id"))))
    }

    fn with_quota(&self, token: Expiring, project_in_file: Option<&str>) -> Expiring<Grant> {
        let quota_project = self.env.var("GOOGLE_CLOUD_QUOTA_PROJECT").or(project_in_file).map(str::to_owned);
        token.map(|token| Grant { access_token: Some(token.trim().to_owned()), quota_project })
    }
}

impl Grant {
    fn headers(&self) -> Vec<(String, String)> {
        let token = self.access_token.iter().map(|token| ("authorization".into(), format!("Bearer {token}")));
        token.chain(self.quota_project.iter().map(|project| ("x-goog-user-project".into(), project.clone()))).collect()
    }

    fn add_to(&self, request: RequestBuilder) -> RequestBuilder {
        self.headers().into_iter().fold(request, |request, (name, value)| request.header(name, value))
    }
}

/// The file that the variable names, or else the one that `gcloud auth application-default login` has left.
fn default_file(env: &Env) -> Option<String> {
    if let Some(path) = env.var("GOOGLE_APPLICATION_CREDENTIALS") {
        return Some(path.to_owned());
    }
    let settings = if cfg!(windows) { PathBuf::from(env.var("APPDATA")?) } else { env.home()?.join(".config") };
    let path = settings.join("gcloud/application_default_credentials.json");
    env.path(&path).exists().then(|| path.display().to_string())
}

/// Trades a grant for a token of the service account at `url`, through a chain of delegates if there is one.
/// Its life is an hour, unless `seconds` are given.
fn impersonate(
    client: &Client,
    grant: &Grant,
    url: &str,
    delegates: &[String],
    seconds: Option<u64>,
) -> Result<Expiring, BackendError> {
    let delegates: Vec<_> = delegates.iter().map(|account| resource_name(last_segment(account))).collect();
    let mut body = json!({ "scope": [SCOPE], "delegates": delegates });
    if let Some(seconds) = seconds {
        body["lifetime"] = json!(format!("{seconds}s"));
    }
    oauth::fetch("Google's impersonation service", || grant.add_to(client.post(url).json(&body)))?.token("/accessToken")
}

fn resource_name(account: &str) -> String {
    format!("projects/-/serviceAccounts/{account}")
}

/// An account may be given by its address or by its resource name.
fn last_segment(account: &str) -> &str {
    account.rsplit('/').next().unwrap_or(account)
}
