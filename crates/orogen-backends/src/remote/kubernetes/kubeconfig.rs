//! Reads a cluster and a user from kubeconfig files. The first file that has a name decides it.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::Env;
use orogen_host::tls::Check;
use orogen_value::Value;

use super::access::{Access, Login, Secrets};
use super::exec::Exec;
use super::oidc::Oidc;
use crate::Arguments;
use crate::error::{BackendError, invalid};
use crate::files::{expand_home, read_file, read_pem, resolve};
use crate::remote::encoding::escape;

const EXEC_EXTENSION: &str = "client.authentication.k8s.io/exec";

pub struct File {
    path: String,
    content: Value,
}

/// A cluster, user or context, or a part of one.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub fields: Arguments<'a>,
    name: &'a str,
    file: &'a File,
}

pub fn read(paths: &[String], arguments: Arguments<'_>) -> Result<Access, BackendError> {
    let env = arguments.env;
    // As in KUBECONFIG, a list may name files that are not there.
    let present = paths.iter().filter(|path| paths.len() == 1 || resolve(env, path).exists());
    let files = present.map(|path| File::read(env, path)).collect::<Result<Vec<_>, _>>()?;
    let current = || files.iter().find_map(|file| Arguments::new(&file.content, env).text("current-context"));
    let context = find(env, &files, "context", arguments.text_or("config_context", &["KUBE_CTX"]).or_else(current))?;
    let in_context = |kind| context?.fields.text(kind);
    let mut access = Access::default();
    let cluster = arguments.text_or("config_context_cluster", &["KUBE_CTX_CLUSTER"]).or_else(|| in_context("cluster"));
    let cluster = find(env, &files, "cluster", cluster)?;
    if let Some(cluster) = cluster {
        access.server = cluster.fields.text("server");
        access.proxy = cluster.fields.text("proxy-url");
        access.authorities = cluster.pem("certificate-authority")?;
        access.server_name = cluster.fields.text("tls-server-name");
        if cluster.fields.flag("insecure-skip-tls-verify") == Some(true) {
            access.check = Check::Nothing;
        }
    }
    let user = match arguments.text_or("config_context_auth_info", &["KUBE_CTX_AUTH_INFO"]) {
        Some(name) => find(env, &files, "user", Some(name))?,
        // A context's user may be missing, as where the arguments hold the credentials.
        None => in_context("user").and_then(|name| files.iter().find_map(|file| file.entry(env, "user", &name))),
    };
    if let Some(user) = user {
        access.certificate = user.pem("client-certificate")?;
        access.key = user.pem("client-key")?;
        access.secrets = user.secrets();
        if matches!(access.secrets, Secrets { token: None, token_file: None, username: None, .. }) {
            access.login = user.login(cluster)?;
        }
        access.impersonation = user.impersonation();
    }
    Ok(access)
}

impl File {
    pub fn read(env: &Env, path: &str) -> Result<Self, BackendError> {
        let content = orogen_expr::decode_yaml(&read_file(env, path)?)
            .ok_or_else(|| invalid(format!("{path} is not valid YAML")))?;
        Ok(Self { path: path.to_owned(), content })
    }

    pub fn entry<'a>(&'a self, env: &'a Env, kind: &str, name: &str) -> Option<Entry<'a>> {
        Arguments::new(&self.content, env).each(&format!("{kind}s")).into_iter().find_map(|entry| {
            let name = entry.value.get("name")?.as_str().filter(|found| *found == name)?;
            Some(Entry { fields: entry.nested(kind)?, name, file: self })
        })
    }
}

fn find<'a>(
    env: &'a Env,
    files: &'a [File],
    kind: &str,
    name: Option<String>,
) -> Result<Option<Entry<'a>>, BackendError> {
    let Some(name) = name else { return Ok(None) };
    let found = files.iter().find_map(|file| file.entry(env, kind, &name));
    found.map(Some).ok_or_else(|| invalid(format!("the kubeconfig has no {kind} named {name:?}")))
}

impl Entry<'_> {
    pub fn nested(self, name: &str) -> Option<Self> {
        self.fields.nested(name).map(|fields| Self { fields, ..self })
    }

    /// A relative path starts from the file's directory.
    fn locate(self, path: impl AsRef<Path>) -> PathBuf {
        expand_home(self.fields.env, &self.file.path).with_file_name("").join(path)
    }

    fn path(self, name: &str) -> Option<String> {
        self.fields.text(name).map(|path| self.locate(path).display().to_string())
    }

    /// From `NAME-data`, or else from the file at `NAME`.
    pub fn pem(self, name: &str) -> Result<Option<String>, BackendError> {
        let Some(data) = self.fields.text(&format!("{name}-data")) else {
            let text = self.path(name).map(|path| read_pem(self.fields.env, &path)).transpose();
            return text.map_err(|error| error.context(name));
        };
        let text = STANDARD
            .decode(data.split_whitespace().collect::<String>())
            .ok()
            .and_then(|pem| String::from_utf8(pem).ok());
        text.map(Some).ok_or_else(|| invalid(format!("the kubeconfig's {name}-data is not PEM text in Base64")))
    }

    fn secrets(self) -> Secrets {
        Secrets {
            token: self.fields.text("token"),
            token_file: self.path("tokenFile"),
            username: self.fields.text("username"),
            password: self.fields.text("password"),
        }
    }

    /// For a user with no token or password.
    fn login(self, cluster: Option<Entry<'_>>) -> Result<Option<Login>, BackendError> {
        if let Some(provider) = self.fields.nested("auth-provider") {
            return match provider.text("name").unwrap_or_default().as_str() {
                "oidc" => Ok(Some(Login::Oidc(Oidc { path: self.file.path.clone(), user: self.name.to_owned() }))),
                other => Err(invalid(format!("the auth-provider {other:?} is not supported; use its exec plugin"))),
            };
        }
        self.nested("exec").map(|exec| exec.plugin(cluster).map(Login::Exec)).transpose()
    }

    fn plugin(self, cluster: Option<Entry<'_>>) -> Result<Exec, BackendError> {
        if self.fields.text("interactiveMode").as_deref() == Some("Always") {
            return Err(invalid("a credential plugin whose interactiveMode is Always is not supported"));
        }
        let command = PathBuf::from(self.fields.required("command")?);
        let variables = self.fields.each("env").into_iter();
        let is_told_of_cluster = self.fields.flag("provideClusterInfo") == Some(true);
        Ok(Exec {
            api_version: self.fields.required("apiVersion")?,
            // A bare name is looked for on PATH.
            command: if command.components().count() > 1 { self.locate(command) } else { command },
            arguments: self.fields.texts("args"),
            variables: variables
                .filter_map(|entry| Some((entry.text("name")?, entry.text("value").unwrap_or_default())))
                .collect(),
            install_hint: self.fields.text("installHint"),
            cluster_config: is_told_of_cluster.then(|| cluster.and_then(Entry::plugin_config).unwrap_or_default()),
        })
    }

    /// What a cluster's entry holds for credential plugins.
    fn plugin_config(self) -> Option<serde_json::Value> {
        let mut extensions = self.fields.each("extensions").into_iter();
        let extension = extensions.find(|extension| extension.text("name").as_deref() == Some(EXEC_EXTENSION))?;
        let mut json = Vec::new();
        orogen_value::json::write_plain(&mut json, extension.nested("extension")?.value);
        serde_json::from_slice(&json).ok()
    }

    fn impersonation(self) -> Vec<(String, String)> {
        let mut headers = Vec::new();
        let mut add = |name: &str, values: Vec<String>| {
            headers.extend(values.into_iter().map(|value| (format!("impersonate-{name}"), value)));
        };
        add("user", Vec::from_iter(self.fields.text("as")));
        add("uid", Vec::from_iter(self.fields.text("as-uid")));
        add("group", self.fields.texts("as-groups"));
        if let Some(extra) = self.fields.nested("as-user-extra") {
            for (key, _) in extra.value.fields().unwrap_or_default() {
                add(&format!("extra-{}", escape(key)), extra.texts(key));
            }
        }
        headers
    }
}
