//! Assumes roles, and checks whose account the credentials belong to.

use aws_credential_types::Credentials;
use orogen_host::http::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::credentials::parse_expiry;
use super::settings::{Role, WebToken};
use super::{Client, Refusal, Request};
use crate::error::{BackendError, ErrorKind, unexpected};
use crate::files::read_file;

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
pub struct Caller {
    pub account: String,
    #[serde(default)]
    pub arn: String,
    #[serde(default)]
    pub user_id: String,
}

impl Client {
    pub(super) fn check_account(&self, credentials: &Credentials) -> Result<(), BackendError> {
        let (allowed, forbidden) = (&self.settings().allowed_accounts, &self.settings().forbidden_accounts);
        if allowed.is_empty() && forbidden.is_empty() {
            return Ok(());
        }
        let Caller { account, .. } = self.call_sts("GetCallerIdentity", &[], Some(credentials))?;
        if forbidden.contains(&account) || !(allowed.is_empty() || allowed.contains(&account)) {
            let clause = format!("the configuration does not allow the AWS account {account}");
            return Err(BackendError::new(ErrorKind::Denied, clause));
        }
        Ok(())
    }

    pub(super) fn caller(&self) -> Result<Caller, BackendError> {
        self.call_sts("GetCallerIdentity", &[], Some(&self.credentials()?))
    }

    pub(super) fn assume_role(&self, role: &Role, signer: &Credentials) -> Result<Credentials, BackendError> {
        self.assume("AssumeRole", &role.0, Some(signer))
    }

    pub(super) fn assume_role_with_token(&self, role: &Role, token: &WebToken) -> Result<Credentials, BackendError> {
        let token = match token {
            WebToken::Text(text) => text.clone(),
            WebToken::File(path) => read_file(&self.settings().env, path)?,
        };
        let mut parameters = role.0.clone();
        parameters.push(("WebIdentityToken".to_owned(), token.trim().to_owned()));
        self.assume("AssumeRoleWithWebIdentity", &parameters, None)
    }

    fn assume(
        &self,
        action: &str,
        parameters: &[(String, String)],
        signer: Option<&Credentials>,
    ) -> Result<Credentials, BackendError> {
        let Assumed { credentials: issued } = self.call_sts(action, parameters, signer)?;
        let expiry =
            parse_expiry(&issued.expiration).ok_or_else(|| unexpected(format!("{action} gave no valid expiry")))?;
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
    ) -> Result<T, BackendError> {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        let body = form.extend_pairs([("Action", action), ("Version", "2011-06-15")]).extend_pairs(parameters).finish();
        let request = Request {
            service: "sts",
            method: Method::POST,
            url: self.endpoint("sts")?,
            headers: vec![("content-type", "application/x-www-form-urlencoded".into())],
            body: body.as_bytes(),
        };
        let failed = |error: BackendError| error.context(format!("{action} failed"));
        let response = self.send_as(&request, signer, self.settings().max_retries).map_err(failed)?;
        if !response.status.is_success() {
            return Err(failed(Refusal::of(&response).into()));
        }
        let answer = quick_xml::de::from_reader::<_, Answer<T>>(&response.body[..]);
        answer
            .map(|answer| answer.result)
            .map_err(|_| unexpected(format!("the answer to {action} is not what STS sends")))
    }
}
