//! The server's URLs, and the requests that go to them.

use std::time::Duration;

use orogen_host::http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use orogen_host::http::{Client, Method, RequestBuilder, Response, Settings};
use orogen_host::tls::{Check, Tls};
use orogen_host::{Env, Retry};
use orogen_state::Result;
use url::Url;

use crate::error::{BackendError, invalid};
use crate::remote::encoding::md5_base64;
use crate::remote::{refused, store_error};
use crate::{Arguments, http};

#[derive(Clone)]
pub struct Endpoint {
    pub method: Method,
    pub url: Url,
}

impl Endpoint {
    /// Whether a URL is on the same server, or on its usual HTTPS port.
    fn is_at(&self, url: &Url) -> bool {
        let is_upgrade = url.scheme() == "https" && url.port().is_none() && self.url.port().is_none();
        url.origin() == self.url.origin() || (is_upgrade && url.host() == self.url.host())
    }
}

pub struct Server {
    pub env: Env,
    client: Client,
    pub headers: HeaderMap,
    pub login: Option<(String, Option<String>)>,
    retry: Retry,
    pub update: Endpoint,
    pub lock: Option<Endpoint>,
    pub unlock: Option<Endpoint>,
}

impl Server {
    pub fn new(arguments: Arguments<'_>) -> Result<Self, BackendError> {
        let variable = |name: &str| format!("TF_HTTP_{}", name.to_ascii_uppercase());
        let text = |name| arguments.text_or(name, &[&variable(name)]);
        let number =
            |name, default: u32| arguments.number_or(name, &variable(name)).map(|found| found.unwrap_or(default));
        let endpoint = |address, method, default: &str| -> Result<Option<Endpoint>, BackendError> {
            let Some(url) = text(address) else { return Ok(None) };
            let verb = text(method).as_deref().unwrap_or(default).parse();
            let method = verb.map_err(|_| invalid(format!("{method} is not an HTTP method")))?;
            let mut url = http::parse_url(address, &url)?;
            if text("username").is_some() {
                // Otherwise both logins would be sent. An HTTP URL can always lose its own.
                let _ = url.set_password(None).and(url.set_username(""));
            }
            Ok(Some(Endpoint { method, url }))
        };
        let update = endpoint("address", "update_method", "POST")?
            .ok_or_else(|| invalid("address or TF_HTTP_ADDRESS is required"))?;
        let tls = Tls {
            check: if arguments.flag("skip_cert_verification") == Some(true) {
                Check::Nothing
            } else {
                Check::default()
            },
            authorities: text("client_ca_certificate_pem"),
            certificate: text("client_certificate_pem"),
            key: text("client_private_key_pem"),
            ..Tls::default()
        };
        let server = Server {
            env: arguments.env.clone(),
            client: Client::new(arguments.env, Settings { tls, ..Settings::default() })?,
            headers: headers(arguments)?,
            login: text("username").map(|name| (name, text("password"))),
            retry: Retry {
                times: number("retry_max", 2)?,
                first_pause: Duration::from_secs(number("retry_wait_min", 1)?.into()),
                longest_pause: Duration::from_secs(number("retry_wait_max", 30)?.into()),
                ..Retry::default()
            },
            lock: endpoint("lock_address", "lock_method", "LOCK")?,
            unlock: endpoint("unlock_address", "unlock_method", "UNLOCK")?,
            update,
        };
        if server.login.is_some() && server.headers.contains_key(AUTHORIZATION) {
            return Err(invalid("headers cannot hold Authorization when username is set"));
        }
        Ok(server)
    }

    pub fn send(&self, action: &str, endpoint: &Endpoint, body: &[u8]) -> Result<Response> {
        let failed = |cause| store_error(action, http::public(&endpoint.url), cause);
        let send = |url: &Url| self.retry.send(|| Ok(self.request(endpoint, url, body)));
        let (url, response) = http::follow(&endpoint.method, endpoint.url.clone(), send).map_err(failed)?;
        // A host may hide a state from a request without credentials, and that must not pass for having none.
        if !endpoint.is_at(&url) && !response.status.is_success() && !is_about_the_lock(&response) {
            let cause = format!(
                "it redirects to {}, which gets no credentials and answered {}",
                url.origin().ascii_serialization(),
                response.status
            );
            return Err(refused(&response, action, http::public(&endpoint.url), cause));
        }
        Ok(response)
    }

    /// The request for `endpoint`, at its own URL or at one that it redirects to.
    fn request(&self, endpoint: &Endpoint, url: &Url, body: &[u8]) -> RequestBuilder {
        let mut request = self.client.request(endpoint.method.clone(), url.clone());
        if !body.is_empty() {
            request = request.header(CONTENT_TYPE, "application/json").header("content-md5", md5_base64(body));
            request = request.body(body.to_vec());
        }
        if !endpoint.is_at(url) {
            return request;
        }
        if let Some((name, password)) = &self.login {
            request = request.basic_auth(name, password.as_ref());
        }
        request.headers(self.headers.clone())
    }
}

fn headers(arguments: Arguments<'_>) -> Result<HeaderMap, BackendError> {
    let header = |(name, value): (String, String)| {
        let parsed = name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok());
        let allowed = parsed.filter(|(name, _)| name != CONTENT_TYPE && name != "content-md5");
        allowed.ok_or_else(|| invalid(format!("the entry {name:?} of headers is reserved or is not a valid header")))
    };
    arguments.pairs("headers").into_iter().map(header).collect()
}

pub fn is_about_the_lock(response: &Response) -> bool {
    matches!(response.status.as_u16(), 409 | 423)
}
