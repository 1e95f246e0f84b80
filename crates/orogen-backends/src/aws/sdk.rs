//! The sign-ins that are left to the AWS SDK: single sign-on, `aws login`, and the roles of containers and instances.
//!
//! The SDK always tries its whole chain. It is shown only the variables and the profile of the source that is wanted,
//! and it sends through our HTTP client.

use std::collections::HashMap;
use std::path::Path;

use aws_config::imds::client::EndpointMode;
use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use aws_smithy_runtime_api::client::http::{SharedHttpConnector, http_client_fn};
use orogen_host::http::with_causes;
use url::Url;

use super::Client;
use super::connector::Connector;
use super::credentials::no_credentials;
use super::endpoints::Place;
use super::profiles::Section;
use crate::error::{BackendError, invalid};
use crate::runtime::block_on;

const CONTAINER_VARIABLES: [&str; 3] = [
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
];
const CONTAINER_TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
const METADATA_DISABLED: &str = "AWS_EC2_METADATA_DISABLED";
const LOGIN_CACHE: &str = "AWS_LOGIN_CACHE_DIRECTORY";
pub const SESSION_PROPERTIES: [&str; 6] =
    ["sso_session", "sso_start_url", "sso_region", "sso_account_id", "sso_role_name", "login_session"];

type Variables = HashMap<String, String>;

/// Whose role is asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Machine {
    Container,
    Instance,
    /// The container's, if there is one.
    Either,
}

pub fn role_of(machine: Machine, client: &Client) -> Result<Credentials, BackendError> {
    let (settings, env, profiles) = (client.settings(), &client.settings().env, client.profiles());
    let mut variables = Variables::new();
    let mut set = |name: &str, value: Option<&str>| variables.extend(value.map(|value| (name.into(), value.into())));
    if machine != Machine::Instance {
        for name in CONTAINER_VARIABLES {
            set(name, env.var(name));
        }
        let token_file = env.var(CONTAINER_TOKEN_FILE).map(|path| env.path(path));
        set(CONTAINER_TOKEN_FILE, token_file.as_ref().and_then(|path| path.to_str()));
    }
    if machine == Machine::Container || !settings.use_instance_metadata {
        set(METADATA_DISABLED, Some("true"));
    } else {
        let endpoint = settings.metadata_endpoint.as_deref().or(profiles.get("ec2_metadata_service_endpoint"));
        if endpoint.is_some_and(|endpoint| Url::parse(endpoint).is_err()) {
            return Err(invalid("ec2_metadata_service_endpoint is not a URL"));
        }
        let mode = settings.metadata_endpoint_mode.as_deref().or(profiles.get("ec2_metadata_service_endpoint_mode"));
        if mode.is_some_and(|mode| mode.parse::<EndpointMode>().is_err()) {
            return Err(invalid("ec2_metadata_service_endpoint_mode must be IPv4 or IPv6"));
        }
        set("AWS_EC2_METADATA_SERVICE_ENDPOINT", endpoint);
        set("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", mode);
    }
    let refuses_v1 = settings.refuses_metadata_v1.unwrap_or_else(|| profiles.is_on("ec2_metadata_v1_disabled"));
    // A proxy that the arguments name would answer with a role of its own.
    ask(variables, String::new(), &client.place("sts")?, Connector::new(client.new_http(None)?, !refuses_v1))
}

/// Uses the session that `aws sso login` or `aws login` has left in the home directory, and renews it.
pub fn resume_session(client: &Client, profile: &Section) -> Result<Credentials, BackendError> {
    let line = |name: &str, value: Option<&str>| value.map(|value| format!("{name} = {value}\n"));
    let mut config = String::from("[default]\n");
    config.extend(SESSION_PROPERTIES.map(|name| line(name, profile.get(name))).into_iter().flatten());
    if let Some(name) = profile.get("sso_session")
        && let Some(session) = client.profiles().section("sso-session", name)
    {
        config.push_str(&format!("[sso-session {name}]\n"));
        config.extend(SESSION_PROPERTIES.map(|name| line(name, session.get(name))).into_iter().flatten());
    }

    let env = &client.settings().env;
    let mut variables = Variables::from([(METADATA_DISABLED.into(), "true".into())]);
    for (name, path) in [("HOME", env.home()), (LOGIN_CACHE, env.var(LOGIN_CACHE).map(Path::new))] {
        variables.extend(path.map(|path| (name.to_owned(), env.path(path).display().to_string())));
    }
    let mut place = client.place("signin")?;
    for service in ["sso", "sso_oidc", "signin"] {
        if let Some(url) = client.custom_endpoint(service)? {
            let name = format!("AWS_ENDPOINT_URL_{}", service.to_ascii_uppercase());
            variables.insert(name, url.as_str().trim_end_matches('/').to_owned());
            // The SDK refuses these beside an endpoint.
            (place.use_fips, place.use_dual_stack) = (false, false);
        }
    }
    // `aws login` notes there the region that can renew its session.
    if let Some(region) = profile.get("region") {
        place.region = region.to_owned();
    }
    ask(variables, config, &place, Connector::new(client.http()?.clone(), false))
}

/// `config` is the text of the only configuration file.
fn ask(variables: Variables, config: String, place: &Place, connector: Connector) -> Result<Credentials, BackendError> {
    let loader = aws_config::defaults(BehaviorVersion::latest())
        .env(variables.into())
        .profile_files(EnvConfigFiles::builder().with_contents(EnvConfigFileKind::Config, config).build())
        .region(Region::new(place.region.clone()))
        .use_fips(place.use_fips)
        .use_dual_stack(place.use_dual_stack)
        .http_client(http_client_fn(move |settings, _| {
            SharedHttpConnector::new(connector.with_timeout(settings.read_timeout()))
        }));
    block_on(async {
        let chain =
            loader.load().await.credentials_provider().ok_or_else(|| no_credentials("the SDK has no source"))?;
        chain.provide_credentials().await.map_err(|error| no_credentials(&with_causes(&error)))
    })?
}
