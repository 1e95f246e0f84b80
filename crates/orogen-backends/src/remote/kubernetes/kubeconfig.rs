//! Reads a cluster and a user from kubeconfig files. The first file that has a name decides it.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::Env;
use orogen_host::tls::{Check, Tls};
use orogen_value::Value;

use super::access::{Access, Login};
use super::exec::Exec;
use crate::Arguments;
use crate::error::{BackendError, invalid};
use crate::files::{expand_home, read_file, resolve};

const UNSUPPORTED: [&str; 4] = ["auth-provider", "as", "as-uid", "as-groups"];

struct File {
    dir: PathBuf,
    content: Value,
}

/// A cluster, user or context, with the directory that its paths start from.
#[derive(Clone, Copy)]
struct Entry<'a> {
    fields: Arguments<'a>,
    dir: &'a Path,
}

pub fn read(paths: &[String], arguments: Arguments<'_>) -> Result<Access, BackendError> {
    let env = arguments.env;
    // As in KUBECONFIG, a list may name files that are not there.
    let present = paths.iter().filter(|path| paths.len() == 1 || resolve(env, path).exists());
    let files = present.map(|path| File::read(env, path)).collect::<Result<Vec<_>, _>>()?;
    let current = || files.iter().find_map(|file| Arguments::new(&file.content, env).text("current-context"));
    let context = find(env, &files, "context", arguments.text_or("config_context", &["KUBE_CTX"]).or_else(current))?;
    let chosen = |kind, argument, variable| {
        find(env, &files, kind, arguments.text_or(argument, &[variable]).or_else(|| context?.fields.text(kind)))
    };
    let mut access = Access::default();
    if let Some(cluster) = chosen("cluster", "config_context_cluster", "KUBE_CTX_CLUSTER")? {
        let skips = cluster.fields.flag("insecure-skip-tls-verify") == Some(true);
        access.server = cluster.fields.text("server");
        access.proxy = cluster.fields.text("proxy-url");
        access.tls = Tls {
            check: if skips { Check::Nothing } else { Check::default() },
            authorities: cluster.pem("certificate-authority")?,
            server_name: cluster.fields.text("tls-server-name"),
            ..Tls::default()
        };
    }
    if let Some(user) = chosen("user", "config_context_auth_info", "KUBE_CTX_AUTH_INFO")? {
        access.tls.certificate = user.pem("client-certificate")?;
        access.tls.key = user.pem("client-key")?;
        access.login = user.login(&access)?;
    }
    Ok(access)
}

impl File {
    fn read(env: &Env, path: &str) -> Result<Self, BackendError> {
        let content = orogen_expr::decode_yaml(&read_file(env, path)?)
            .ok_or_else(|| invalid(format!("{path} is not valid YAML")))?;
        Ok(Self { dir: expand_home(env, path).parent().map(Path::to_owned).unwrap_or_default(), content })
    }
}

fn find<'a>(
    env: &'a Env,
    files: &'a [File],
    kind: &str,
    name: Option<String>,
) -> Result<Option<Entry<'a>>, BackendError> {
    let Some(name) = name else { return Ok(None) };
    let found = files.iter().find_map(|file| {
        let entries = Arguments::new(&file.content, env).each(&format!("{kind}s"));
        let entry = entries.into_iter().find(|entry| entry.text("name").as_ref() == Some(&name))?;
        Some(Entry { fields: entry.nested(kind)?, dir: &file.dir })
    });
    found.map(Some).ok_or_else(|| invalid(format!("the kubeconfig has no {kind} named {name:?}")))
}

impl Entry<'_> {
    fn path(self, name: &str) -> Option<String> {
        self.fields.text(name).map(|path| self.dir.join(path).display().to_string())
    }

    /// From `NAME-data`, or else from the file at `NAME`.
    fn pem(self, name: &str) -> Result<Option<String>, BackendError> {
        let Some(data) = self.fields.text(&format!("{name}-data")) else {
            return self.path(name).map(|path| read_file(self.fields.env, &path)).transpose();
        };
        let text = STANDARD
            .decode(data.split_whitespace().collect::<String>())
            .ok()
            .and_then(|pem| String::from_utf8(pem).ok());
        text.map(Some).ok_or_else(|| invalid(format!("the kubeconfig's {name}-data is not PEM text in Base64")))
    }

    fn login(self, access: &Access) -> Result<Option<Login>, BackendError> {
        if let Some(name) = UNSUPPORTED.iter().find(|name| self.fields.nested(name).is_some()) {
            return Err(invalid(format!("{name} is not supported for a kubeconfig's user")));
        }
        let exec = self.fields.nested("exec").map(|fields| Entry { fields, ..self }.exec(access)).transpose()?;
        let password = self.fields.text("username").map(|name| Login::Password(name, self.fields.text("password")));
        let token = self.path("tokenFile").map(Login::TokenFile).or(self.fields.text("token").map(Login::Token));
        Ok(token.or(password).or(exec.map(Login::Exec)))
    }

    fn exec(self, access: &Access) -> Result<Exec, BackendError> {
        let command = PathBuf::from(self.fields.required("command")?);
        let variables = self.fields.each("env").into_iter();
        let cluster = serde_json::json!({
            "server": access.server,
            "certificate-authority-data": access.tls.authorities.as_ref().map(|pem| STANDARD.encode(pem)),
        });
        Ok(Exec {
            api_version: self.fields.required("apiVersion")?,
            // A bare name is looked for on PATH.
            command: if command.components().count() > 1 { self.dir.join(command) } else { command },
            arguments: self.fields.texts("args"),
            variables: variables
                .filter_map(|entry| Some((entry.text("name")?, entry.text("value").unwrap_or_default())))
                .collect(),
            cluster: (self.fields.flag("provideClusterInfo") == Some(true)).then_some(cluster),
        })
    }
}
