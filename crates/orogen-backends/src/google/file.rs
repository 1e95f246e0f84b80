//! Credentials files, of each type that `gcloud` and the console make.

use aws_lc_rs::signature::RsaKeyPair;
use jiff::{SignedDuration, Timestamp};
use orogen_host::Env;
use orogen_host::http::Client;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::{Grant, PUBLIC_UNIVERSE, SCOPE, external, impersonate};
use crate::error::{BackendError, invalid};
use crate::signin::jwt::{self, Algorithm};
use crate::signin::{Expiring, oauth};

pub const TOKEN_SERVICE: &str = "Google's token service";
const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const ASSERTION_LIFE: SignedDuration = SignedDuration::from_hours(1);

pub struct File<'a> {
    pub content: Value,
    pub universe: &'a str,
}

impl<'a> File<'a> {
    pub fn parse(text: &str, universe: &'a str) -> Result<Self, BackendError> {
        let content = serde_json::from_str(text).ok().filter(Value::is_object);
        let content =
            content.ok_or_else(|| invalid("the Google credentials are not a JSON object, or a file with one"))?;
        let file = Self { content, universe };
        match file.text("universe_domain") {
            Some(own) if own != universe => Err(invalid(format!(
                "the Google credentials are for the universe_domain {own}, and not for {universe}"
            ))),
            _ => Ok(file),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.content[name].as_str().filter(|text| !text.is_empty())
    }

    pub fn required(&self, name: &str) -> Result<&str, BackendError> {
        self.text(name).ok_or_else(|| invalid(format!("the Google credentials have no {name}")))
    }

    /// An object inside the file.
    pub fn part(&self, name: &str) -> Self {
        Self { content: self.content[name].clone(), universe: self.universe }
    }

    pub fn token(&self, env: &Env, client: &Client) -> Result<Expiring, BackendError> {
        match self.required("type")? {
            "service_account" => self.of_service_account(client),
            "authorized_user" => self.of_user(client),
            "external_account_authorized_user" => self.of_workforce_user(client),
            "external_account" => external::token(self, env, client),
            "impersonated_service_account" => self.of_impersonated_account(env, client),
            other => Err(invalid(format!("Google credentials of the type {other:?} are not supported"))),
        }
    }

    fn of_service_account(&self, client: &Client) -> Result<Expiring, BackendError> {
        let key = rsa_key(self.required("private_key")?)
            .ok_or_else(|| invalid("the service account's private key is not an RSA key in PEM form"))?;
        let key_name = self.text("private_key_id").map(|id| ("kid", id));
        let (email, now) = (self.required("client_email")?, Timestamp::now());
        let end = now + ASSERTION_LIFE;
        let mut claims = json!({ "iss": email, "scope": SCOPE, "iat": now.as_second(), "exp": end.as_second() });
        // Other universes have no token service: theirs take a token that the account has signed itself.
        if self.text("universe_domain").is_some_and(|universe| universe != PUBLIC_UNIVERSE) {
            claims["sub"] = json!(email);
            return Ok(Expiring { value: jwt::sign(&key, Algorithm::Rs256, key_name, &claims)?, expires: Some(end) });
        }
        let url = self.text("token_uri").unwrap_or(TOKEN_URL);
        claims["aud"] = json!(url);
        let assertion = jwt::sign(&key, Algorithm::Rs256, key_name, &claims)?;
        let form = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", &assertion)];
        oauth::fetch(TOKEN_SERVICE, || client.post(url).form(&form))?.token("/access_token")
    }

    fn of_user(&self, client: &Client) -> Result<Expiring, BackendError> {
        let form = [
            ("grant_type", "refresh_token"),
            ("refresh_token", self.required("refresh_token")?),
            ("client_id", self.required("client_id")?),
            ("client_secret", self.required("client_secret")?),
        ];
        let url = self.text("token_uri").unwrap_or(TOKEN_URL);
        oauth::fetch(TOKEN_SERVICE, || client.post(url).form(&form))?.token("/access_token")
    }

    fn of_workforce_user(&self, client: &Client) -> Result<Expiring, BackendError> {
        let (url, id, secret) = (self.required("token_url")?, self.required("client_id")?, self.text("client_secret"));
        let form = [("grant_type", "refresh_token"), ("refresh_token", self.required("refresh_token")?)];
        oauth::fetch(TOKEN_SERVICE, || client.post(url).basic_auth(id, secret).form(&form))?.token("/access_token")
    }

    fn of_impersonated_account(&self, env: &Env, client: &Client) -> Result<Expiring, BackendError> {
        let url = self.required("service_account_impersonation_url")?;
        let delegates: Option<Vec<String>> = serde_json::from_value(self.content["delegates"].clone())
            .map_err(|_| invalid("the delegates in the Google credentials are not a list of accounts"))?;
        let source = self.part("source_credentials").token(env, client)?;
        let grant = Grant { access_token: Some(source.value), quota_project: None };
        impersonate(client, &grant, url, &delegates.unwrap_or_default(), None)
    }
}

fn rsa_key(pem: &str) -> Option<RsaKeyPair> {
    match PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()? {
        PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
        key => RsaKeyPair::from_pkcs8(key.secret_der()).ok(),
    }
}
