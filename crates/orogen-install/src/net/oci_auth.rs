//! Credentials for OCI registries, and their exchange for a bearer token.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::Env;
use serde::Deserialize;

use super::{Answer, Network, Request};
use crate::cli_config::OciCredential;
use crate::error::{Error, Result};
use crate::{CliConfig, files, program, user};

/// The refused request again, authorised as the registry's challenge asks.
pub fn meet_challenge(network: &Network, registry: &str, repository: &str, refusal: &Answer) -> Result<Request> {
    let request = Request::new(refusal.url.clone());
    let challenge = refusal.header("www-authenticate").unwrap_or_default();
    let credential = match find_credential(network.config, registry, repository)? {
        Some(OciCredential::Helper(name)) => ask_helper(&network.config.env, &name, registry)?,
        other => other,
    };
    let Some(realm) = parameter(challenge, "realm").filter(|_| challenge.to_ascii_lowercase().starts_with("bearer"))
    else {
        return Ok(with_password(request, &credential));
    };
    let mut token_request = Request::new(refusal.link(realm)?);
    if token_request.url.scheme() != "https" {
        return Err(refusal.invalid("it asks for credentials to be sent without TLS"));
    }
    let mut arguments = vec![("scope", format!("repository:{repository}:pull"))];
    arguments.extend(parameter(challenge, "service").map(|service| ("service", service.to_owned())));
    match &credential {
        Some(OciCredential::OAuth { refresh_token: Some(token), .. }) => {
            arguments.extend([
                ("grant_type", "refresh_token".into()),
                ("client_id", "orogen".into()),
                ("refresh_token", token.clone()),
            ]);
            token_request.form = arguments;
        }
        Some(OciCredential::OAuth { access_token, .. }) => return Ok(request.bearer(access_token.as_deref())),
        _ => drop(token_request.url.query_pairs_mut().extend_pairs(arguments)),
    }

    #[derive(Deserialize)]
    struct Grant {
        token: Option<String>,
        access_token: Option<String>,
    }
    let grant: Grant = network.fetch(&with_password(token_request, &credential))?.successful()?.json()?;
    Ok(request.bearer(grant.access_token.or(grant.token).as_deref()))
}

fn with_password(request: Request, credential: &Option<OciCredential>) -> Request {
    match credential {
        Some(OciCredential::Password { username, password }) => request.basic(username, password),
        _ => request,
    }
}

fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = challenge.split_once(&format!("{name}=\""))?;
    rest.split('"').next()
}

/// The credential with the longest matching address; among equals, the one listed first.
fn find_credential(config: &CliConfig, registry: &str, repository: &str) -> Result<Option<OciCredential>> {
    let mut candidates = config.oci.credentials.clone();
    candidates.extend(config.oci.default_helper.clone().map(|helper| (String::new(), OciCredential::Helper(helper))));
    for path in config.oci.docker_files.clone().unwrap_or_else(|| docker_files(&config.env)) {
        if let Some(text) = files::read_text(&path)? {
            let file = serde_json::from_str::<DockerFile>(&text);
            candidates.extend(
                file.map_err(|_| {
                    Error::Unavailable(format!("{} is not a Docker-style configuration file", path.display()))
                })?
                .credentials(),
            );
        }
    }
    let address = format!("{registry}/{repository}/");
    candidates.retain(|(prefix, _)| prefix.is_empty() || address.starts_with(&format!("{prefix}/")));
    Ok(candidates.into_iter().rev().max_by_key(|(prefix, _)| prefix.len()).map(|(_, credential)| credential))
}

fn docker_files(env: &Env) -> Vec<PathBuf> {
    let in_home = |path: &str| Some(user::home(env)?.join(path));
    let first = if cfg!(target_os = "linux") { user::path_in(env, "XDG_RUNTIME_DIR") } else { in_home(".config") };
    let containers = [first, user::path_in(env, "XDG_CONFIG_HOME").or_else(|| in_home(".config"))];
    let containers = containers.into_iter().flatten().map(|dir| dir.join("containers/auth.json"));
    containers.chain(in_home(".docker/config.json")).chain(in_home(".dockercfg")).collect()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DockerFile {
    auths: BTreeMap<String, DockerLogin>,
    cred_helpers: BTreeMap<String, String>,
    creds_store: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DockerLogin {
    auth: String,
    identitytoken: Option<String>,
}

impl DockerFile {
    fn credentials(self) -> impl Iterator<Item = (String, OciCredential)> {
        let helpers = self
            .cred_helpers
            .into_iter()
            .chain([(String::new(), self.creds_store)])
            .filter(|(_, helper)| !helper.is_empty());
        let logins = self.auths.into_iter().filter_map(|(address, login)| {
            // Older files name a registry by a URL, whose path means nothing.
            let registry = address.split_once("://").and_then(|(_, rest)| rest.split('/').next()).unwrap_or(&address);
            Some((registry.replace("index.docker.io", "docker.io"), login.credential()?))
        });
        helpers.map(|(address, helper)| (address, OciCredential::Helper(helper))).chain(logins)
    }
}

impl DockerLogin {
    fn credential(self) -> Option<OciCredential> {
        if self.identitytoken.is_some() {
            return Some(OciCredential::OAuth { access_token: None, refresh_token: self.identitytoken });
        }
        let pair = String::from_utf8(STANDARD.decode(self.auth).ok()?).ok()?;
        let (username, password) = pair.split_once(':')?;
        Some(OciCredential::Password { username: username.into(), password: password.into() })
    }
}

fn ask_helper(env: &Env, name: &str, registry: &str) -> Result<Option<OciCredential>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Stored {
        username: String,
        secret: String,
    }
    let output = match program::run(
        env.command(format!("docker-credential-{name}")).arg("get"),
        format!("https://{registry}").as_bytes(),
    ) {
        Err(error) if error.to_string().contains("credentials not found") => return Ok(None),
        output => output?,
    };
    let stored: Stored = serde_json::from_slice(&output)
        .map_err(|_| Error::Unavailable(format!("docker-credential-{name} did not print credentials")))?;
    Ok(Some(match stored.username.as_str() {
        "<token>" => OciCredential::OAuth { access_token: None, refresh_token: Some(stored.secret) },
        _ => OciCredential::Password { username: stored.username, password: stored.secret },
    }))
}
