//! Requests to the API server, with credentials that are renewed as they expire.

use jiff::{SignedDuration, Timestamp};
use orogen_host::Env;
use orogen_host::http::{Client, RequestBuilder, Response, Route, Settings};
use orogen_host::tls::Tls;

use super::access::{Access, Login};
use crate::error::{BackendError, invalid};
use crate::files::read_token;
use crate::http;
use crate::signin::{Expiring, Token};

/// The kubelet replaces a pod's token long before it expires.
const TOKEN_FILE_LIFE: SignedDuration = SignedDuration::from_mins(2);

pub struct Connection {
    /// Without a final slash.
    pub server: String,
    credential: Token<Credential>,
    impersonation: Vec<(String, String)>,
}

/// A certificate is part of the client.
struct Credential {
    client: Client,
    token: Option<String>,
    password: Option<(String, Option<String>)>,
}

impl Connection {
    /// Runs no plugin and reaches nothing.
    pub fn new(env: &Env, mut access: Access) -> Result<Self, BackendError> {
        let server = access.server.clone().ok_or_else(|| {
            invalid("one of config_path, config_paths, in_cluster_config and host must name a cluster")
        })?;
        let url = http::parse_url("host", &if server.contains("://") { server } else { format!("https://{server}") })?;
        // As in the peers, no secret is sent in the clear, and a certificate makes a plugin needless.
        let is_needless = access.certificate.is_some() && matches!(access.login, Some(Login::Exec(_)));
        if url.scheme() == "http" || is_needless {
            access.login = None;
        }
        let client = client(env, &access, access.certificate.clone(), access.key.clone())?;
        let (env, impersonation) = (env.clone(), std::mem::take(&mut access.impersonation));
        Ok(Self {
            server: http::public(&url).trim_end_matches('/').to_owned(),
            credential: Token::new(move || credential(&env, &access, &client)),
            impersonation,
        })
    }

    pub fn send(&self, request: impl Fn(&Client) -> RequestBuilder) -> Result<Response, BackendError> {
        self.credential.send(|credential| {
            let mut request = request(&credential.client);
            if let Some((user, password)) = &credential.password {
                request = request.basic_auth(user, password.as_ref());
            }
            if let Some(token) = &credential.token {
                request = request.bearer_auth(token.trim());
            }
            Ok(self.impersonation.iter().fold(request, |request, (name, value)| request.header(name, value)))
        })
    }
}

fn credential(env: &Env, access: &Access, usual: &Client) -> Result<Expiring<Credential>, BackendError> {
    let bare = || Credential { client: usual.clone(), token: None, password: None };
    let bearer = |token| Credential { token: Some(token), ..bare() };
    Ok(match &access.login {
        None => Expiring::lasting(bare()),
        Some(Login::Password(user, password)) => {
            Expiring::lasting(Credential { password: Some((user.clone(), password.clone())), ..bare() })
        }
        Some(Login::Token(token)) => Expiring::lasting(bearer(token.clone())),
        Some(Login::TokenFile { path, fallback }) => {
            let token = read_token(env, path).or_else(|error| fallback.clone().ok_or(error))?;
            Expiring { value: bearer(token), expires: Some(Timestamp::now() + TOKEN_FILE_LIFE) }
        }
        Some(Login::Oidc(oidc)) => oidc.token(env)?.map(bearer),
        Some(Login::Exec(plugin)) => {
            let Expiring { value: status, expires } = plugin.run(env, access)?;
            let client = match status.certificate {
                Some(certificate) => client(env, access, Some(certificate), status.key)?,
                None => usual.clone(),
            };
            Expiring { value: Credential { client, token: status.token, password: None }, expires }
        }
    })
}

fn client(
    env: &Env,
    access: &Access,
    certificate: Option<String>,
    key: Option<String>,
) -> Result<Client, BackendError> {
    let tls = Tls {
        check: access.check,
        authorities: access.authorities.clone(),
        server_name: access.server_name.clone(),
        certificate,
        key,
        ..Tls::default()
    };
    Ok(Client::new(env, Settings { tls, route: access.proxy.clone().map(Route::Through), ..Settings::default() })?)
}
