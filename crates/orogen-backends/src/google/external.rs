//! External accounts, which trade another identity provider's token for Google's.
//!
//! `reqsign-google` does the work, on the root's variables, files, programs and HTTP client.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use jiff::Timestamp;
use orogen_host::Env;
use orogen_host::http::{Client, RequestBuilder};
use reqsign_core::{CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, ProvideCredential};
use reqsign_google::{ExternalAccountConfig, ExternalAccountCredentialProvider, StaticCredentialProvider};
use serde_json::{Value, json};

use super::file::{File, TOKEN_SERVICE};
use super::{Grant, SCOPE, aws, impersonate, last_segment};
use crate::error::{BackendError, invalid, unexpected};
use crate::files::read_file;
use crate::remote::encoding::escape;
use crate::runtime::block_on;
use crate::signin::{Expiring, oauth};

const IMPERSONATION_URL: &str = "service_account_impersonation_url";

/// The library is not left to impersonate, since it cuts the token's life to an hour.
pub fn token(file: &File<'_>, env: &Env, client: &Client) -> Result<Expiring, BackendError> {
    let Some(url) = file.text(IMPERSONATION_URL) else { return exchange(file, env, client) };
    let account = last_segment(url).trim_end_matches(":generateAccessToken");
    let env = env.clone().with_vars([("GOOGLE_EXTERNAL_ACCOUNT_IMPERSONATED_EMAIL", account)]);
    let grant = Grant { access_token: Some(exchange(file, &env, client)?.value), quota_project: None };
    let seconds = file.content["service_account_impersonation"]["token_lifetime_seconds"].as_u64();
    impersonate(client, &grant, url, &[], seconds.filter(|seconds| *seconds > 0))
}

fn exchange(file: &File<'_>, env: &Env, client: &Client) -> Result<Expiring, BackendError> {
    let (audience, token_type) = (file.required("audience")?, file.required("subject_token_type")?);
    let token_url =
        file.text("token_url").map_or_else(|| format!("https://sts.{}/v1/token", file.universe), Into::into);
    let host = Host {
        env: env.clone(),
        client: client.clone(),
        login: file.text("client_id").map(|id| (id.to_owned(), file.text("client_secret").map(str::to_owned))),
        user_project: file.text("workforce_pool_user_project").map(str::to_owned),
        failure: Arc::default(),
    };
    let source = file.part("credential_source");
    if source.text("environment_id").is_some() {
        let config = ExternalAccountConfig::new(audience, token_type, token_url);
        let subject = aws::subject_token(&source, audience, env, client)?;
        return host.run(&ExternalAccountCredentialProvider::from_subject_token(config, subject).with_scope(SCOPE));
    }
    if ["file", "url", "executable"].iter().all(|name| source.content[name].is_null()) {
        return Err(invalid(
            "a Google external account is supported with a file, a URL, a program or AWS as its source",
        ));
    }
    let mut content = without_empty_fields(&file.content);
    content["credential_source"] = without_empty_fields(&source.content);
    content[IMPERSONATION_URL] = Value::Null;
    content["token_url"] = json!(token_url);
    host.run(&StaticCredentialProvider::new(content.to_string()).with_scope(SCOPE))
}

/// Templates write "" for a field that is not set.
fn without_empty_fields(object: &Value) -> Value {
    let fields = object.as_object().into_iter().flatten().filter(|(_, value)| value.as_str() != Some(""));
    fields.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// All that the library may reach.
#[derive(Clone)]
struct Host {
    env: Env,
    client: Client,
    /// The library reads neither of these two, so they are added to its request for the exchange.
    login: Option<(String, Option<String>)>,
    user_project: Option<String>,
    /// Why a request failed. The library's own error leaves out the service's reason.
    failure: Arc<OnceLock<BackendError>>,
}

impl Host {
    fn run(
        self,
        provider: &impl ProvideCredential<Credential = reqsign_google::Credential>,
    ) -> Result<Expiring, BackendError> {
        let context = Context::new()
            .with_env(self.clone())
            .with_file_read(self.clone())
            .with_command_execute(self.clone())
            .with_http_send(self.clone());
        let credential =
            block_on(provider.provide_credential(&context))?.map_err(|error| match self.failure.get() {
                Some(failure) => failure.clone(),
                None => invalid(format!("the Google external account cannot be used: {error}")),
            })?;
        let token = credential.and_then(|credential| credential.token);
        let token = token.ok_or_else(|| unexpected("the Google external account gave no token"))?;
        let expires = token.expires_at.and_then(|end| Timestamp::from_second(end.as_second()).ok());
        Ok(Expiring { value: token.access_token, expires })
    }

    fn build(&self, request: &http::Request<Bytes>) -> RequestBuilder {
        let mut builder = self.client.request(request.method().clone(), request.uri().to_string());
        builder = builder.headers(request.headers().clone());
        let mut body = request.body().to_vec();
        let is_exchange = url::form_urlencoded::parse(&body).any(|(name, _)| name == "subject_token");
        match (&self.login, &self.user_project) {
            (Some((id, secret)), _) if is_exchange => builder = builder.basic_auth(id, secret.as_ref()),
            (None, Some(project)) if is_exchange => {
                body.extend(format!("&options={}", escape(&json!({ "userProject": project }).to_string())).bytes());
            }
            _ => {}
        }
        builder.body(body)
    }
}

impl HttpSend for Host {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, Error> {
        let service = if request.method() == "GET" { "the external account's source" } else { TOKEN_SERVICE };
        let host = self.clone();
        let sent = tokio::task::spawn_blocking(move || oauth::call(service, || host.build(&request))).await;
        match sent.map_err(|error| Error::unexpected(error.to_string()))? {
            Ok(response) => Ok(http::Response::new(response.body.into())),
            Err(failure) => Err(Error::unexpected(self.failure.get_or_init(|| failure).to_string())),
        }
    }
}

impl FileRead for Host {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>, Error> {
        read_file(&self.env, path).map(String::into_bytes).map_err(|error| Error::config_invalid(error.to_string()))
    }
}

impl CommandExecute for Host {
    /// The library enforces the program's time limit by dropping this.
    async fn command_execute(&self, program: &str, arguments: &[&str]) -> Result<CommandOutput, Error> {
        let mut command = tokio::process::Command::from(self.env.command(program));
        let output = command.args(arguments).stdin(Stdio::null()).kill_on_drop(true).output().await?;
        Ok(CommandOutput { status: output.status.code().unwrap_or(-1), stdout: output.stdout, stderr: output.stderr })
    }
}

impl reqsign_core::Env for Host {
    fn var(&self, name: &str) -> Option<String> {
        self.env.var(name).map(str::to_owned)
    }

    fn vars(&self) -> HashMap<String, String> {
        self.env.vars().filter_map(|(name, value)| Some((name.to_str()?.into(), value.to_str()?.into()))).collect()
    }

    fn home_dir(&self) -> Option<PathBuf> {
        self.env.home().map(Into::into)
    }
}

/// The login is left out.
impl fmt::Debug for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Host").finish_non_exhaustive()
    }
}
