//! Where the cluster is and who we are: from the pod or a kubeconfig, and then from the arguments.

use orogen_host::Env;
use orogen_host::tls::Check;

use super::exec::Exec;
use super::kubeconfig;
use super::oidc::Oidc;
use crate::Arguments;
use crate::error::{BackendError, invalid};
use crate::files::{read_file, resolve};

const HOME_CONFIG: &str = "~/.kube/config";
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Certificates and keys are PEM text.
#[derive(Default)]
pub struct Access {
    pub server: Option<String>,
    pub proxy: Option<String>,
    pub check: Check,
    pub authorities: Option<String>,
    pub server_name: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
    /// Those of the kubeconfig, until [`find`] has made `login` of them.
    pub secrets: Secrets,
    pub login: Option<Login>,
    /// The headers that name someone else to act as.
    pub impersonation: Vec<(String, String)>,
}

pub enum Login {
    Password(String, Option<String>),
    Token(String),
    /// `fallback` serves while the file is missing or empty.
    TokenFile {
        path: String,
        fallback: Option<String>,
    },
    Exec(Exec),
    Oidc(Oidc),
}

/// The settings of a token or a password, which arguments override one by one.
#[derive(Default)]
pub struct Secrets {
    pub token: Option<String>,
    pub token_file: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
}

impl Secrets {
    /// As in the peers, the token's file wins, even over the `token` argument.
    fn login(self) -> Result<Option<Login>, BackendError> {
        match (self.token_file, self.token, self.username) {
            (None, None, name) => Ok(name.map(|name| Login::Password(name, self.password))),
            (_, _, Some(_)) => Err(invalid(
                "both a username and a token are set, among the arguments, KUBE_USER, KUBE_TOKEN and the kubeconfig",
            )),
            (Some(path), fallback, None) => Ok(Some(Login::TokenFile { path, fallback })),
            (None, Some(token), None) => Ok(Some(Login::Token(token))),
        }
    }
}

pub fn find(arguments: Arguments<'_>) -> Result<Access, BackendError> {
    let text = |name, variable| arguments.text_or(name, &[variable]);
    let host = text("host", "KUBE_HOST");
    let mut access = base(arguments, host.is_some())?;
    access.server = host.or(access.server);
    access.proxy = text("proxy_url", "KUBE_PROXY_URL").or(access.proxy);
    access.authorities = text("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA").or(access.authorities);
    access.certificate = text("client_certificate", "KUBE_CLIENT_CERT_DATA").or(access.certificate);
    access.key = text("client_key", "KUBE_CLIENT_KEY_DATA").or(access.key);
    if arguments.flag_or("insecure", "KUBE_INSECURE")? == Some(true) {
        access.check = Check::Nothing;
    }
    let exec = match arguments.each("exec")[..] {
        [] => None,
        [block] => Some(Login::Exec(Exec {
            api_version: block.required("api_version")?,
            command: block.required("command")?.into(),
            arguments: block.texts("args"),
            variables: block.pairs("env"),
            ..Exec::default()
        })),
        _ => return Err(invalid("only one exec block may be given")),
    };
    let (token, username) = (text("token", "KUBE_TOKEN"), text("username", "KUBE_USER"));
    if exec.is_some() && token.is_none() && username.is_none() {
        return Ok(Access { login: exec, ..access });
    }
    let stored = std::mem::take(&mut access.secrets);
    let secrets = Secrets {
        token: token.or(stored.token),
        token_file: stored.token_file,
        username: username.or(stored.username),
        password: text("password", "KUBE_PASSWORD").or(stored.password),
    };
    access.login = secrets.login()?.or(access.login);
    Ok(access)
}

/// What the arguments then override.
fn base(arguments: Arguments<'_>, has_host: bool) -> Result<Access, BackendError> {
    if arguments.flag_or("in_cluster_config", "KUBE_IN_CLUSTER_CONFIG")? == Some(true) {
        return in_cluster(arguments.env);
    }
    let files = config_files(arguments);
    if !files.is_empty() {
        return kubeconfig::read(&files, arguments);
    }
    let loads_home = arguments.flag_or("load_config_file", "KUBE_LOAD_CONFIG_FILE")? == Some(true);
    // In a pod, the peers turn to its cluster when none is named. They ignore `load_config_file`.
    if !has_host && arguments.env.var("KUBERNETES_SERVICE_HOST").is_some() {
        if loads_home && resolve(arguments.env, HOME_CONFIG).exists() {
            return Err(invalid(format!(
                "the cluster could be this pod's or that of {HOME_CONFIG}; set in_cluster_config or config_path"
            )));
        }
        return in_cluster(arguments.env);
    }
    if loads_home {
        return kubeconfig::read(&[HOME_CONFIG.into()], arguments);
    }
    Ok(Access::default())
}

fn config_files(arguments: Arguments<'_>) -> Vec<String> {
    let mut files = match arguments.text_or("config_path", &["KUBE_CONFIG_PATH"]) {
        Some(path) => vec![path],
        None => arguments.texts("config_paths"),
    };
    if files.is_empty()
        && let Some(list) = arguments.env.var("KUBE_CONFIG_PATHS")
    {
        files.extend(std::env::split_paths(list).map(|path| path.display().to_string()));
    }
    files.retain(|path| !path.is_empty());
    files
}

fn in_cluster(env: &Env) -> Result<Access, BackendError> {
    let (host, port) = env.var("KUBERNETES_SERVICE_HOST").zip(env.var("KUBERNETES_SERVICE_PORT")).ok_or_else(|| {
        invalid("in_cluster_config needs KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT, which a pod has")
    })?;
    let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
    Ok(Access {
        server: Some(format!("https://{host}:{port}")),
        authorities: Some(read_file(env, &format!("{SERVICE_ACCOUNT}/ca.crt"))?),
        login: Some(Login::TokenFile { path: format!("{SERVICE_ACCOUNT}/token"), fallback: None }),
        ..Access::default()
    })
}
