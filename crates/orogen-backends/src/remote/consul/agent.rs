//! The HTTP API of a Consul agent.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::Retry;
use orogen_host::http::{Client, Method, Settings};
use orogen_host::tls::{Check, Tls};
use orogen_state::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Arguments;
use crate::error::BackendError;
use crate::files::{read_certificate_dir, read_file, read_pem};
use crate::http;
use crate::remote::encoding::escape_path;
use crate::remote::{failure, refused, store_error};

pub type Query<'a> = &'a [(&'a str, &'a str)];

pub struct Agent {
    client: Client,
    /// Without a final slash.
    base: String,
    /// The address in messages, which for a socket is not the base.
    shown: String,
    token: Option<String>,
    login: Option<String>,
    /// The datacenter, namespace and partition, as query parameters.
    scope: Vec<(&'static str, String)>,
}

/// What a key holds.
pub struct Pair {
    pub value: Vec<u8>,
    pub modify_index: u64,
    pub session: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct EncodedPair {
    value: Option<String>,
    modify_index: u64,
    session: Option<String>,
}

impl Agent {
    pub fn new(arguments: Arguments<'_>) -> Result<Self, BackendError> {
        let address = arguments.text_or("address", &["CONSUL_HTTP_ADDR"]).unwrap_or_else(|| "127.0.0.1:8500".into());
        let usual = if arguments.variable_flag("CONSUL_HTTP_SSL")? == Some(true) { "https" } else { "http" };
        let scheme = arguments.text("scheme").unwrap_or_else(|| usual.into());
        let address = match address.split_once("://") {
            Some(("http", host)) => format!("{scheme}://{host}"),
            Some(_) => address,
            None => format!("{scheme}://{address}"),
        };
        let (url, route) = http::parse_agent_url(arguments.env, "address", &address)?;
        let base = http::public(&url).trim_end_matches('/').to_owned();
        let file = |name, variable| {
            arguments.text_or(name, &[variable]).map(|path| read_pem(arguments.env, &path)).transpose()
        };
        let authorities = match (file("ca_file", "CONSUL_CACERT")?, arguments.variable(&["CONSUL_CAPATH"])) {
            (None, Some(dir)) => Some(read_certificate_dir(arguments.env, &dir)?),
            (from_file, _) => from_file,
        };
        let tls = Tls {
            check: if arguments.variable_flag("CONSUL_HTTP_SSL_VERIFY")? == Some(false) {
                Check::Nothing
            } else {
                Check::default()
            },
            authorities,
            certificate: file("cert_file", "CONSUL_CLIENT_CERT")?,
            key: file("key_file", "CONSUL_CLIENT_KEY")?,
            server_name: arguments.variable(&["CONSUL_TLS_SERVER_NAME"]),
            ..Tls::default()
        };
        let token = match (arguments.text("access_token"), arguments.variable(&["CONSUL_HTTP_TOKEN_FILE"])) {
            (None, Some(path)) => Some(read_file(arguments.env, &path)?.trim().to_owned()),
            (given, _) => given.or_else(|| arguments.variable(&["CONSUL_HTTP_TOKEN"])),
        };
        let scope = [
            ("dc", arguments.text("datacenter")),
            ("ns", arguments.variable(&["CONSUL_NAMESPACE"])),
            ("partition", arguments.variable(&["CONSUL_PARTITION"])),
        ];
        Ok(Self {
            shown: if route.is_some() { address } else { base.clone() },
            client: Client::new(arguments.env, Settings { tls, route, ..Settings::default() })?,
            base,
            token,
            login: arguments.text_or("http_auth", &["CONSUL_HTTP_AUTH"]),
            scope: scope.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
        })
    }

    /// Names a key in messages.
    pub fn locate(&self, key: &str) -> String {
        let scope: String = self.scope.iter().map(|(name, value)| format!(", {name} {value}")).collect();
        format!("{key} (Consul at {}{scope})", self.shown)
    }

    /// Calls `/v1/API/NAME`. `None` if there is no such key or session.
    pub fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        api: &str,
        name: &str,
        query: Query<'_>,
        body: &[u8],
    ) -> Result<Option<T>> {
        let place = || self.locate(if api == "kv" { name } else { "sessions" });
        let sent = Retry::default().send(|| {
            let url = format!("{}/v1/{api}/{}", self.base, escape_path(name));
            let mut request = self.client.request(method.clone(), url).query(query).query(&self.scope);
            if let Some(token) = &self.token {
                request = request.header("x-consul-token", token);
            }
            if let Some(login) = &self.login {
                let (user, password) = login.split_once(':').unwrap_or((login, ""));
                request = request.basic_auth(user, Some(password));
            }
            Ok(request.body(body.to_vec()))
        });
        match sent.map_err(|cause| store_error("use", place(), cause))? {
            response if response.status.is_success() => {
                http::json(&response).map(Some).map_err(|cause| failure("use", place(), cause))
            }
            response if response.status == 404 && (method == Method::GET || api != "kv") => Ok(None),
            response => {
                let text = String::from_utf8_lossy(&response.body);
                let cause = format!("{}: {:.300}", response.status, text.lines().next().unwrap_or_default());
                Err(refused(&response, "use", place(), cause))
            }
        }
    }

    pub fn get(&self, key: &str) -> Result<Option<Pair>> {
        let Some([found]) = self.call::<[EncodedPair; 1]>(Method::GET, "kv", key, &[("consistent", "")], &[])? else {
            return Ok(None);
        };
        let value = STANDARD
            .decode(found.value.unwrap_or_default())
            .map_err(|cause| failure("read", self.locate(key), cause))?;
        Ok(Some(Pair { value, modify_index: found.modify_index, session: found.session.filter(|id| !id.is_empty()) }))
    }

    /// `false` if a condition in the query does not hold.
    pub fn put(&self, key: &str, query: Query<'_>, value: &[u8]) -> Result<bool> {
        Ok(self.call(Method::PUT, "kv", key, query, value)? == Some(true))
    }

    pub fn delete(&self, key: &str, query: Query<'_>) -> Result<()> {
        self.call::<bool>(Method::DELETE, "kv", key, query, &[]).map(drop)
    }

    /// The keys that start with `prefix`, each cut after its next slash.
    pub fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        Ok(self.call(Method::GET, "kv", prefix, &[("keys", ""), ("separator", "/")], &[])?.unwrap_or_default())
    }
}
