//! The `http` backend: one state behind a URL.

use std::sync::Arc;
use std::time::Duration;

use orogen_addr::Dialect;
use orogen_host::http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use orogen_host::http::{Client, Method, RequestBuilder, Response, Settings};
use orogen_host::tls::{Check, Tls};
use orogen_host::{Env, Retry};
use orogen_provider::Block;
use orogen_state::{
    DEFAULT_WORKSPACE, Error, LockInfo, Result, Revision, StateStore, Stored, Workspaces, ensure_unchanged,
};
use orogen_value::Type;
use url::Url;

use super::encoding::md5_base64;
use super::store::not_released;
use super::{Kind, Remote, failure, optional, refused, store_error, workspace_list};
use crate::Arguments;
use crate::error::{BackendError, invalid};
use crate::http;

pub const KIND: Kind = Kind {
    name: "http",
    schema,
    unknown_to: |dialect| if dialect == Dialect::Terraform { &["headers"] } else { &[] },
    connect,
};

const TEXTS: [&str; 11] = [
    "address",
    "update_method",
    "lock_address",
    "lock_method",
    "unlock_address",
    "unlock_method",
    "username",
    "password",
    "client_ca_certificate_pem",
    "client_certificate_pem",
    "client_private_key_pem",
];

fn schema() -> Block {
    Block::of(
        optional(Type::String, &TEXTS)
            .chain(optional(Type::Number, &["retry_max", "retry_wait_min", "retry_wait_max"]))
            .chain(optional(Type::Bool, &["skip_cert_verification"]))
            .chain(optional(Type::map(Type::String), &["headers"])),
    )
}

#[derive(Clone)]
struct Endpoint {
    method: Method,
    url: Url,
}

impl Endpoint {
    /// Whether a URL is on the same server, or on its usual HTTPS port.
    fn is_at(&self, url: &Url) -> bool {
        let is_upgrade = url.scheme() == "https" && url.port().is_none() && self.url.port().is_none();
        url.origin() == self.url.origin() || (is_upgrade && url.host() == self.url.host())
    }
}

struct Server {
    env: Env,
    client: Client,
    headers: HeaderMap,
    login: Option<(String, Option<String>)>,
    retry: Retry,
    update: Endpoint,
    lock: Option<Endpoint>,
    unlock: Option<Endpoint>,
}

fn connect(arguments: Arguments<'_>) -> Result<Remote, BackendError> {
    let variable = |name: &str| format!("TF_HTTP_{}", name.to_ascii_uppercase());
    let text = |name| arguments.text_or(name, &[&variable(name)]);
    let number = |name, default: u32| arguments.number_or(name, &variable(name)).map(|found| found.unwrap_or(default));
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
        check: if arguments.flag("skip_cert_verification") == Some(true) { Check::Nothing } else { Check::default() },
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
    Ok(Remote::new(Backend(Arc::new(server))))
}

fn headers(arguments: Arguments<'_>) -> Result<HeaderMap, BackendError> {
    let header = |(name, value): (String, String)| {
        let parsed = name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok());
        let allowed = parsed.filter(|(name, _)| name != CONTENT_TYPE && name != "content-md5");
        allowed.ok_or_else(|| invalid(format!("the entry {name:?} of headers is reserved or is not a valid header")))
    };
    arguments.pairs("headers").into_iter().map(header).collect()
}

impl Server {
    fn send(&self, action: &str, endpoint: &Endpoint, body: &[u8]) -> Result<Response> {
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

/// The body is left out, since an unknown server may repeat the state or a password in it.
fn refusal(action: &str, endpoint: &Endpoint, response: &Response) -> Error {
    refused(response, action, http::public(&endpoint.url), format!("the server answered {}", response.status))
}

fn is_about_the_lock(response: &Response) -> bool {
    matches!(response.status.as_u16(), 409 | 423)
}

/// A server may reformat the JSON, so a state is known by its lineage and serial.
fn revision(bytes: &[u8]) -> Revision {
    #[derive(serde::Deserialize)]
    struct Header {
        lineage: String,
        serial: u64,
    }
    let header = serde_json::from_slice(bytes);
    header.map_or_else(|_| Revision::of(bytes), |Header { lineage, serial }| Revision(format!("{lineage}/{serial}")))
}

struct Backend(Arc<Server>);

fn no_workspace(name: &str) -> Error {
    Error::Refused(format!("The http backend holds one state, so it has no workspace {name:?}."))
}

impl Workspaces for Backend {
    fn list(&self) -> Result<Vec<String>> {
        Ok(workspace_list([]))
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        if name != DEFAULT_WORKSPACE {
            return Err(no_workspace(name));
        }
        Ok(Box::new(Store { server: self.0.clone(), held: None }))
    }

    fn delete(&self, name: &str) -> Result<()> {
        Err(no_workspace(name))
    }
}

struct Store {
    server: Arc<Server>,
    held: Option<LockInfo>,
}

impl Store {
    fn release(&self, info: &LockInfo) -> Result<()> {
        let endpoint = self.server.unlock.as_ref();
        let endpoint = endpoint.ok_or_else(|| Error::Unlock("The backend has no unlock_address.".into()))?;
        let response = self.server.send("unlock", endpoint, &info.to_json())?;
        if response.status.is_success() { Ok(()) } else { Err(refusal("unlock", endpoint, &response)) }
    }
}

impl StateStore for Store {
    fn location(&self) -> String {
        // A query may tell states apart, and may hold a token.
        let url = &self.server.update.url;
        let query = url.query().map(|query| format!(" (query {})", Revision::of(query.as_bytes()).0));
        http::public(url) + query.as_deref().unwrap_or_default()
    }

    /// A password is left out: its digest would be on disk, and could be guessed from.
    fn login(&self) -> String {
        let Server { login, headers, update, .. } = &*self.server;
        let user = login.as_ref().map_or(update.url.username(), |(name, _)| name);
        let headers = headers.iter().map(|(name, value)| format!("\n{name}: {}", value.as_bytes().escape_ascii()));
        headers.fold(user.to_owned(), |all, header| all + &header)
    }

    fn read(&mut self) -> Result<Option<Stored>> {
        let endpoint = Endpoint { method: Method::GET, url: self.server.update.url.clone() };
        let response = self.server.send("read", &endpoint, &[])?;
        match response.status.as_u16() {
            200 => {
                let decoded = response.decoded_body();
                let bytes = decoded.map_err(|cause| failure("read", http::public(&endpoint.url), cause))?;
                if bytes.is_empty() { Ok(None) } else { Ok(Some(Stored { revision: revision(&bytes), bytes })) }
            }
            204 | 404 => Ok(None),
            _ => Err(refusal("read", &endpoint, &response)),
        }
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>) -> Result<Revision> {
        ensure_unchanged(self, expected)?;
        let mut endpoint = self.server.update.clone();
        if let Some(info) = &self.held {
            endpoint.url.query_pairs_mut().append_pair("ID", &info.id);
        }
        match self.server.send("write", &endpoint, bytes)? {
            response if response.status.is_success() => Ok(revision(bytes)),
            response if is_about_the_lock(&response) && self.held.is_some() => {
                Err(Error::LockLost(format!("the server answered a write with {}", response.status)))
            }
            response => Err(refusal("write", &endpoint, &response)),
        }
    }

    fn lock(&mut self, info: &LockInfo) -> Result<()> {
        let Some(endpoint) = &self.server.lock else { return Ok(()) };
        let response = self.server.send("lock", endpoint, &info.to_json())?;
        if is_about_the_lock(&response) {
            let holder = LockInfo::from_json(&response.body);
            // It may be our own, from an attempt whose answer was lost.
            if holder.as_ref().is_none_or(|holder| holder.id != info.id) {
                return Err(Error::Locked(holder.map(Box::new)));
            }
        } else if !response.status.is_success() {
            return Err(refusal("lock", endpoint, &response));
        }
        self.held = Some(info.clone());
        Ok(())
    }

    fn unlock(&mut self) -> Result<()> {
        if let (Some(info), Some(_)) = (&self.held, &self.server.unlock) {
            self.release(info).map_err(|error| not_released(error, &info.id))?;
        }
        self.held = None;
        Ok(())
    }

    /// The protocol has no way to ask. The server sees the lock's ID with each write.
    fn check_lock(&mut self) -> Result<()> {
        Ok(())
    }

    /// The server names the holder only to someone who asks for the lock.
    fn lock_holder(&mut self) -> Result<Option<LockInfo>> {
        match self.lock(&LockInfo::new(&self.server.env, "lock-info", Dialect::default())) {
            Err(Error::Locked(holder)) => Ok(Some(*holder.unwrap_or_default())),
            taken => taken.and_then(|()| self.unlock()).map(|()| None),
        }
    }

    fn force_unlock(&mut self, id: &str) -> Result<()> {
        let info =
            LockInfo { id: id.to_owned(), ..LockInfo::new(&self.server.env, "force-unlock", Dialect::default()) };
        self.release(&info).map_err(|error| Error::Unlock(error.to_string()))
    }
}
