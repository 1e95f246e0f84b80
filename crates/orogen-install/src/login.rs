//! The login protocol: OAuth's authorization code grant with a proof key.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Stdio;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use orogen_host::Env;
use serde::Deserialize;
use url::Url;

use crate::error::{Error, IoContext, Result};
use crate::net::{Network, Request};
use crate::sys;

/// Browsers open spare connections and send nothing on them.
const IDLE_CONNECTION: Duration = Duration::from_secs(2);
const MAX_REQUEST_BYTES: u64 = 64 << 10;

/// How a host gives out tokens.
pub enum Login {
    OAuth(Box<OAuthFlow>),
    /// The user creates one on this page and pastes it in.
    TokenPage(Url),
}

pub struct OAuthFlow {
    /// The page at which the user approves the login.
    pub page: Url,
    listener: TcpListener,
    state: String,
    exchange: Request,
}

#[derive(Deserialize)]
struct Client {
    client: String,
    grant_types: Option<Vec<String>>,
    authz: String,
    token: String,
    ports: Option<[u16; 2]>,
    scopes: Option<Vec<String>>,
}

impl Login {
    pub fn start(network: &Network, host: &str) -> Result<Login> {
        let services = network.discover(host)?;
        let invalid = |problem: &dyn std::fmt::Display| Error::answer(&services.url, format!("login.v1: {problem}"));
        let link = |reference: &str| {
            services
                .url
                .join(reference)
                .ok()
                .filter(|url| url.scheme() == "https")
                .ok_or_else(|| invalid(&"an endpoint is not an HTTPS URL"))
        };
        let client = match services.entries.get("login.v1") {
            Some(entry) => Client::deserialize(entry).map_err(|error| invalid(&error))?,
            None if services.entries.contains_key("tfe.v2") => {
                return link("/app/settings/tokens?source=terraform-login").map(Login::TokenPage);
            }
            None => {
                return Err(Error::Unavailable(format!(
                    "{host} offers no way to log in; put a token for it in a credentials block of the CLI configuration"
                )));
            }
        };
        if client.grant_types.is_some_and(|types| !types.iter().any(|kind| kind == "authz_code")) {
            return Err(invalid(&"it does not offer the authorization code grant"));
        }

        let [first, last] = client.ports.unwrap_or_default();
        let listener = (first..=last).find_map(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok());
        let listener = listener.ok_or_else(|| {
            Error::Unavailable(format!("no port from {first} to {last} is free to receive the browser's answer"))
        })?;
        let redirect =
            format!("http://localhost:{}/login", listener.local_addr().doing("listen on", "localhost")?.port());
        let (state, verifier) = (random_text()?, random_text()?);

        let mut page = link(&client.authz)?;
        page.query_pairs_mut()
            .extend_pairs([
                ("response_type", "code"),
                ("client_id", &client.client),
                ("redirect_uri", &redirect),
                ("state", &state),
                ("code_challenge_method", "S256"),
            ])
            .append_pair("code_challenge", &URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes())))
            .extend_pairs(client.scopes.map(|scopes| ("scope", scopes.join(" "))));
        let form = vec![
            ("grant_type", "authorization_code".into()),
            ("client_id", client.client),
            ("redirect_uri", redirect),
            ("code_verifier", verifier),
        ];
        let exchange = Request { form, accept: "application/json", ..Request::new(link(&client.token)?) };
        Ok(Login::OAuth(Box::new(OAuthFlow { page, listener, state, exchange })))
    }

    pub fn page(&self) -> &Url {
        match self {
            Login::OAuth(flow) => &flow.page,
            Login::TokenPage(page) => page,
        }
    }

    /// Returns whether a browser could be started.
    pub fn open_browser(&self, env: &Env) -> bool {
        sys::browser(env)
            .arg(self.page().as_str())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .is_ok()
    }
}

impl OAuthFlow {
    /// Waits for the browser to come back with a code, and exchanges that for a token.
    pub fn finish(mut self, network: &Network) -> Result<String> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
        }
        let code = loop {
            let (connection, _) = self.listener.accept().doing("listen on", "localhost")?;
            if let Ok(Some(outcome)) = self.receive(connection) {
                break outcome?;
            }
        };
        self.exchange.form.push(("code", code));
        Ok(network.fetch(&self.exchange)?.successful()?.json::<Grant>()?.access_token)
    }

    /// `None` for a request that is not the answer to ours.
    fn receive(&self, mut connection: TcpStream) -> io::Result<Option<Result<String>>> {
        connection.set_read_timeout(Some(IDLE_CONNECTION))?;
        let head: Vec<_> = BufReader::new((&connection).take(MAX_REQUEST_BYTES))
            .lines()
            .map_while(io::Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let query =
            head.first().and_then(|line| line.split(' ').nth(1)?.split_once('?')).map_or("", |(_, query)| query);
        let argument = |name: &str| {
            url::form_urlencoded::parse(query.as_bytes())
                .find(|(key, _)| key == name)
                .map(|(_, value)| value.into_owned())
        };
        let refusal = || {
            Error::Unavailable(format!(
                "the host refused the login: {:?}",
                argument("error_description").or(argument("error")).unwrap_or_default()
            ))
        };
        let outcome = (argument("state").as_ref() == Some(&self.state)).then(|| argument("code").ok_or_else(refusal));
        let (status, text) = match outcome {
            Some(_) => ("200 OK", "Orogen has the host's answer. You can close this page and return to the terminal."),
            None => ("400 Bad Request", "This is not the answer that Orogen is waiting for."),
        };
        write!(
            connection,
            "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{text}",
            text.len()
        )?;
        Ok(outcome)
    }
}

fn random_text() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|_| Error::Unavailable("the system gives no random numbers".into()))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}
