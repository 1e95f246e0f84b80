//! The way to an OpenBao or Vault server, with the variables that its own client reads.

use std::time::Duration;

use jiff::SignedDuration;
use orogen_host::http::{Client, Method, Response, Route, Settings, is_transient};
use orogen_host::tls::{Check, Tls};
use orogen_host::{Env, Retry};
use url::Url;

use crate::error::{BackendError, invalid};
use crate::files::{read_certificate_dir, read_certificates, read_file};
use crate::{Arguments, http};

const DEFAULT_ADDRESS: &str = "https://127.0.0.1:8200";
const DEFAULT_RETRIES: u32 = 2;

pub struct Server {
    client: Client,
    address: Url,
    token: Option<String>,
    namespace: Option<String>,
    retry: Retry,
    follows_redirects: bool,
}

impl Server {
    pub fn new(arguments: Arguments<'_>) -> Result<Self, BackendError> {
        let env = arguments.env;
        let text = |name| variable(env, name).map(str::to_owned);
        let flag = |name| arguments.variable_flag(&full_name(env, name)).map(|flag| flag == Some(true));
        if flag("SRV_LOOKUP")? {
            return Err(invalid(format!(
                "{} is not supported; give the port in the address",
                full_name(env, "SRV_LOOKUP")
            )));
        }
        let address = text("AGENT_ADDR").or_else(|| arguments.text("address")).or_else(|| text("ADDR"));
        let (address, socket) = http::parse_agent_url(env, "address", address.as_deref().unwrap_or(DEFAULT_ADDRESS))?;
        let proxy = text("PROXY_ADDR").or_else(|| text("HTTP_PROXY")).map(Route::Through);
        let file = |name| variable(env, name).map(|path| read_file(env, path)).transpose();
        let tls = Tls {
            check: if flag("SKIP_VERIFY")? { Check::Nothing } else { Check::default() },
            authorities: authorities(env)?,
            certificate: file("CLIENT_CERT")?,
            key: file("CLIENT_KEY")?,
            server_name: text("TLS_SERVER_NAME"),
            ..Tls::default()
        };
        let mut settings = Settings { tls, route: socket.or(proxy), ..Settings::default() };
        if let Some(timeout) = parsed(env, "CLIENT_TIMEOUT", "a duration such as 90s", duration)? {
            settings.silence_timeout = if timeout.is_zero() { None } else { Some(timeout) };
        }
        let retries = parsed(env, "MAX_RETRIES", "a whole number", |text| text.parse().ok())?;
        Ok(Self {
            client: Client::new(env, settings)?,
            address,
            token: arguments.text("token").or_else(|| text("TOKEN")),
            namespace: text("NAMESPACE"),
            retry: Retry::times(retries.unwrap_or(DEFAULT_RETRIES)),
            follows_redirects: !flag("DISABLE_REDIRECTS")?,
        })
    }

    /// Sends `input` to a path below `/v1`.
    pub fn put<'a>(
        &self,
        steps: impl Iterator<Item = &'a str>,
        input: &serde_json::Value,
    ) -> Result<Response, BackendError> {
        let mut url = self.address.clone();
        url.path_segments_mut()
            .map_err(|()| invalid("address is not an HTTP URL"))?
            .pop_if_empty()
            .push("v1")
            .extend(steps);
        if !self.follows_redirects {
            return self.put_at(&url, input);
        }
        // A standby node redirects to the active one, which needs the token too.
        http::follow(&Method::PUT, url, |url| self.put_at(url, input)).map(|(_, response)| response)
    }

    fn put_at(&self, url: &Url, input: &serde_json::Value) -> Result<Response, BackendError> {
        // A node answers 412 while it has yet to learn of a new token or key.
        let may_pass = |response: &Response| is_transient(response.status) || response.status == 412;
        self.retry.send_while(may_pass, || {
            // An agent can be set to refuse requests without this header.
            let mut request =
                self.client.request(Method::PUT, url.clone()).header("x-vault-request", "true").json(input);
            if let Some(token) = &self.token {
                request = request.header("x-vault-token", token);
            }
            if let Some(namespace) = &self.namespace {
                request = request.header("x-vault-namespace", namespace);
            }
            Ok(request)
        })
    }
}

/// `BAO_NAME` if that is set, even to nothing, and otherwise `VAULT_NAME`.
fn full_name(env: &Env, name: &str) -> String {
    let own = format!("BAO_{name}");
    if env.var_os(&own).is_some() { own } else { format!("VAULT_{name}") }
}

fn variable<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    env.var(&full_name(env, name))
}

fn parsed<T>(env: &Env, name: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>, BackendError> {
    let Some(text) = variable(env, name) else { return Ok(None) };
    parse(text).map(Some).ok_or_else(|| invalid(format!("{} must be {expected}", full_name(env, name))))
}

/// A number without a unit counts seconds.
fn duration(text: &str) -> Option<Duration> {
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => text.parse::<SignedDuration>().ok()?.try_into().ok(),
    }
}

fn authorities(env: &Env) -> Result<Option<String>, BackendError> {
    match ["CACERT", "CACERT_BYTES", "CAPATH"].map(|name| variable(env, name)) {
        [Some(path), _, _] => read_certificates(env, path).map(Some),
        [_, Some(pem), _] => Ok(Some(pem.to_owned())),
        [_, _, dir] => dir.map(|dir| read_certificate_dir(env, dir)).transpose(),
    }
}
