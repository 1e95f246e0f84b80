//! Assumes roles, and checks whose account the credentials belong to.

use std::time::{Duration, UNIX_EPOCH};

use aws_credential_types::Credentials;
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::settings::WebToken;
use super::{Client, Request, ServiceError, credentials};

#[derive(Deserialize)]
struct Answer<T> {
    #[serde(rename = "AssumeRoleResult", alias = "AssumeRoleWithWebIdentityResult", alias = "GetCallerIdentityResult")]
    result: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Assumed {
    credentials: Issued,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issued {
    access_key_id: String,
    secret_access_key: String,
    session_token: String,
    expiration: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Caller {
    account: String,
}

impl Client {
    /// The credentials to sign with, after every role that the settings name.
    pub(super) fn fresh_credentials(&self) -> Result<Credentials, String> {
        let settings = self.settings();
        let mut credentials = match &settings.web_identity {
            None => credentials::find(settings, self.region()?)?,
            Some((role, token)) => {
                let token = match token {
                    WebToken::Text(text) => text.clone(),
                    WebToken::File(path) => {
                        std::fs::read_to_string(path).map_err(|error| format!("{path} cannot be read ({error})"))?
                    }
                };
                let parameters = [&role.0[..], &[("WebIdentityToken".to_owned(), token.trim().to_owned())]].concat();
                self.assume("AssumeRoleWithWebIdentity", &parameters, None)?
            }
        };
        if let Some(role) = &settings.assume_role {
            credentials = self.assume("AssumeRole", &role.0, Some(&credentials))?;
        }
        let (allowed, forbidden) = (&settings.allowed_accounts, &settings.forbidden_accounts);
        if !allowed.is_empty() || !forbidden.is_empty() {
            let Caller { account } = self.call_sts("GetCallerIdentity", &[], Some(&credentials))?;
            if forbidden.contains(&account) || !(allowed.is_empty() || allowed.contains(&account)) {
                return Err(format!("the configuration does not allow the AWS account {account}"));
            }
        }
        Ok(credentials)
    }

    fn assume(
        &self,
        action: &str,
        parameters: &[(String, String)],
        signer: Option<&Credentials>,
    ) -> Result<Credentials, String> {
        let Assumed { credentials: issued } = self.call_sts(action, parameters, signer)?;
        let seconds =
            issued.expiration.parse().ok().and_then(|expiry: jiff::Timestamp| u64::try_from(expiry.as_second()).ok());
        let expiry = UNIX_EPOCH + Duration::from_secs(seconds.ok_or_else(|| format!("{action} gave no valid expiry"))?);
        Ok(Credentials::new(
            issued.access_key_id,
            issued.secret_access_key,
            Some(issued.session_token),
            Some(expiry),
            "role",
        ))
    }

    fn call_sts<T: DeserializeOwned>(
        &self,
        action: &str,
        parameters: &[(String, String)],
        signer: Option<&Credentials>,
    ) -> Result<T, String> {
        let region = self.settings().sts_region.as_deref().map_or_else(|| self.region(), Ok)?;
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        let body = form.extend_pairs([("Action", action), ("Version", "2011-06-15")]).extend_pairs(parameters).finish();
        let request = Request {
            service: "sts",
            method: Method::POST,
            url: self.endpoint_in("sts", region)?,
            headers: vec![("content-type", "application/x-www-form-urlencoded".into())],
            body: body.as_bytes(),
        };
        let response =
            self.send_as(&request, region, signer).map_err(|problem| format!("{action} failed: {problem}"))?;
        if !response.status.is_success() {
            return Err(format!("{action} failed: {}", ServiceError::of(&response)));
        }
        let answer = quick_xml::de::from_reader::<_, Answer<T>>(&response.body[..]);
        answer.map(|answer| answer.result).map_err(|_| format!("the answer to {action} is not what STS sends"))
    }
}
