//! Calls to one vault, which says itself what tokens it takes.

use orogen_host::http::{self, Client, StatusCode};
use orogen_host::{Env, Retry};
use orogen_value::Value;
use url::Url;

use crate::Arguments;
use crate::azure::{Cloud, Identity, Settings};
use crate::error::{BackendError, invalid, unexpected};
use crate::signin::oauth::Answer;
use crate::signin::{OnFirstUse, Token};

const SERVICE: &str = "Key Vault";
const API_VERSION: &str = "7.4";

pub struct Vault {
    client: Client,
    address: Url,
    /// Kept to sign in on first use.
    arguments: Value,
    env: Env,
    token: OnFirstUse<Token>,
}

impl Vault {
    pub fn new(arguments: Arguments<'_>) -> Result<Self, BackendError> {
        let address = Url::parse(&arguments.required("vault_uri")?).ok().filter(|url| url.scheme() == "https");
        Ok(Self {
            client: Client::new(arguments.env, http::Settings::default())?,
            address: address.ok_or_else(|| invalid("vault_uri is not an https URL"))?,
            arguments: arguments.value.clone(),
            env: arguments.env.clone(),
            token: OnFirstUse::default(),
        })
    }

    pub fn call(&self, path: &str, input: &serde_json::Value) -> Result<Answer, BackendError> {
        let url = format!("{}/{path}?api-version={API_VERSION}", self.address.origin().ascii_serialization());
        let token = self.token.get(|| self.sign_in(&url))?;
        Answer::of(SERVICE, token.send(|token| Ok(self.client.post(&url).bearer_auth(token).json(input))))
    }

    /// A request without a token is answered with a challenge, which names the audience and the tenant.
    fn sign_in(&self, url: &str) -> Result<Token, BackendError> {
        let sent = Retry::default().send(|| Ok(self.client.post(url).header("content-length", "0")));
        let response = sent.map_err(|error: BackendError| error.context(SERVICE))?;
        let (StatusCode::UNAUTHORIZED, Some(challenge)) = (response.status, response.header("www-authenticate")) else {
            return Err(unexpected(format!("vault_uri answered {}, and not with a challenge", response.status)));
        };
        let resource = audience(challenge, &self.address)
            .ok_or_else(|| unexpected("vault_uri asks for a token that is not for its own domain"))?;
        let settings = Settings { arguments: Arguments::new(&self.arguments, &self.env) };
        let identity = Identity::choose(settings, &Cloud::find(settings, &self.client)?, &self.client)?;
        Ok(match tenant(challenge) {
            Some(tenant) => identity.in_tenant(&tenant).token(resource),
            None => identity.token(resource),
        })
    }
}

/// A value in `Bearer NAME="VALUE", ...`.
fn parameter<'a>(challenge: &'a str, names: [&str; 2]) -> Option<&'a str> {
    let mut pairs = challenge.split([' ', ',']).filter_map(|pair| pair.split_once('='));
    pairs.find(|(name, _)| names.contains(name)).map(|(_, value)| value.trim_matches('"'))
}

/// `None` unless the vault is in the audience's domain. Otherwise any host could ask for a token to another service.
fn audience<'a>(challenge: &'a str, vault: &Url) -> Option<&'a str> {
    let resource = parameter(challenge, ["resource", "scope"])?.trim_end_matches("/.default");
    let domain = format!(".{}", Url::parse(resource).ok()?.host_str()?);
    vault.host_str()?.ends_with(&domain).then_some(resource)
}

fn tenant(challenge: &str) -> Option<String> {
    let authority = Url::parse(parameter(challenge, ["authorization", "authorization_uri"])?).ok()?;
    authority.path_segments()?.find(|segment| !segment.is_empty()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vault_gets_tokens_for_its_own_domain_only() {
        let challenge = r#"Bearer authorization="https://login.azure.test/ours", resource="https://vault.azure.test""#;
        let audience_of = |vault| audience(challenge, &Url::parse(vault).unwrap());
        assert_eq!(audience_of("https://keys.vault.azure.test/"), Some("https://vault.azure.test"));
        assert_eq!(audience_of("https://othervault.azure.test"), None);
        assert_eq!(audience_of("https://keys.vault.azure.test.example.test"), None);
        assert_eq!(tenant(challenge).as_deref(), Some("ours"));
    }
}
