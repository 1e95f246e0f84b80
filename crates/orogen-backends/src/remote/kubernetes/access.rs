//! Where the cluster is and who we are: from the pod, a kubeconfig, and the arguments, in rising precedence.

use orogen_host::Env;
use orogen_host::tls::{Check, Tls};

use super::exec::Exec;
use super::kubeconfig;
use crate::Arguments;
use crate::error::{BackendError, invalid};
use crate::files::read_file;

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

#[derive(Default)]
pub struct Access {
    pub server: Option<String>,
    pub proxy: Option<String>,
    pub tls: Tls,
    pub login: Option<Login>,
}

pub enum Login {
    Password(String, Option<String>),
    Token(String),
    /// Read again from time to time, since it is renewed.
    TokenFile(String),
    Exec(Exec),
}

pub fn find(arguments: Arguments<'_>) -> Result<Access, BackendError> {
    let files = config_files(arguments)?;
    let mut access = if !files.is_empty() {
        kubeconfig::read(&files, arguments)?
    } else if arguments.flag_or("in_cluster_config", "KUBE_IN_CLUSTER_CONFIG")? == Some(true) {
        in_cluster(arguments.env)?
    } else {
        Access::default()
    };
    let text = |name, variable| arguments.text_or(name, &[variable]);
    access.server = text("host", "KUBE_HOST").or(access.server);
    access.proxy = text("proxy_url", "KUBE_PROXY_URL").or(access.proxy);
    access.tls.authorities = text("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA").or(access.tls.authorities);
    access.tls.certificate = text("client_certificate", "KUBE_CLIENT_CERT_DATA").or(access.tls.certificate);
    access.tls.key = text("client_key", "KUBE_CLIENT_KEY_DATA").or(access.tls.key);
    if arguments.flag_or("insecure", "KUBE_INSECURE")? == Some(true) {
        access.tls.check = Check::Nothing;
    }
    let exec = match arguments.each("exec")[..] {
        [] => None,
        [block] => Some(Login::Exec(Exec {
            api_version: block.required("api_version")?,
            command: block.required("command")?.into(),
            arguments: block.texts("args"),
            variables: block.pairs("env"),
            cluster: None,
        })),
        _ => return Err(invalid("only one exec block may be given")),
    };
    let password = text("username", "KUBE_USER").map(|name| Login::Password(name, text("password", "KUBE_PASSWORD")));
    access.login = text("token", "KUBE_TOKEN").map(Login::Token).or(password).or(exec).or(access.login);
    Ok(access)
}

fn config_files(arguments: Arguments<'_>) -> Result<Vec<String>, BackendError> {
    let mut files = match arguments.text_or("config_path", &["KUBE_CONFIG_PATH"]) {
        Some(path) => vec![path],
        None => arguments.texts("config_paths"),
    };
    if files.is_empty()
        && let Some(list) = arguments.env.var("KUBE_CONFIG_PATHS")
    {
        files.extend(std::env::split_paths(list).map(|path| path.display().to_string()));
    }
    if files.is_empty() && arguments.flag_or("load_config_file", "KUBE_LOAD_CONFIG_FILE")? == Some(true) {
        files.push("~/.kube/config".into());
    }
    Ok(files)
}

fn in_cluster(env: &Env) -> Result<Access, BackendError> {
    let (host, port) = env.var("KUBERNETES_SERVICE_HOST").zip(env.var("KUBERNETES_SERVICE_PORT")).ok_or_else(|| {
        invalid("in_cluster_config needs KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT, which a pod has")
    })?;
    let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
    Ok(Access {
        server: Some(format!("https://{host}:{port}")),
        proxy: None,
        tls: Tls { authorities: Some(read_file(env, &format!("{SERVICE_ACCOUNT}/ca.crt"))?), ..Tls::default() },
        login: Some(Login::TokenFile(format!("{SERVICE_ACCOUNT}/token"))),
    })
}
