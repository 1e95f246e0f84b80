//! Credential plugins, such as `aws eks get-token`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::Env;
use orogen_host::tls::Check;
use serde_json::{Value, json};

use super::access::Access;
use crate::error::{BackendError, invalid};
use crate::signin::Expiring;
use crate::signin::oauth::Answer;

#[derive(Default)]
pub struct Exec {
    pub api_version: String,
    pub command: PathBuf,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub install_hint: Option<String>,
    /// For a plugin that asks to be told of the cluster: what the cluster's entry holds for plugins, or null.
    pub cluster_config: Option<Value>,
}

/// A token, a certificate with its key, or both.
pub struct Status {
    pub token: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

impl Exec {
    pub fn run(&self, env: &Env, access: &Access) -> Result<Expiring<Status>, BackendError> {
        let failed = |how: String| invalid(format!("the credential plugin {} {how}", self.command.display()));
        let mut command = env.command(&self.command);
        command
            .args(&self.arguments)
            .envs(&self.variables)
            .env("KUBERNETES_EXEC_INFO", self.request(access).to_string());
        // A plugin may tell the user to sign in with a browser.
        let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output().map_err(|error| {
            let hint = self.install_hint.as_ref().map(|hint| format!(". {}", hint.trim())).unwrap_or_default();
            failed(format!("cannot be run ({error}){hint}"))
        })?;
        if !output.status.success() {
            return Err(failed(format!("ended with {}", output.status)));
        }
        let answer = Answer::new("the plugin", serde_json::from_slice(&output.stdout).unwrap_or_default());
        let field = |name| answer.find(&format!("/status/{name}")).map(str::to_owned);
        let status =
            Status { token: field("token"), certificate: field("clientCertificateData"), key: field("clientKeyData") };
        if status.token.is_none() && status.certificate.is_none() {
            return Err(failed("printed no ExecCredential with a token or a certificate".into()));
        }
        Ok(Expiring { value: status, expires: field("expirationTimestamp").and_then(|time| time.parse().ok()) })
    }

    fn request(&self, access: &Access) -> Value {
        let mut spec = json!({ "interactive": false });
        if let Some(config) = &self.cluster_config {
            spec["cluster"] = json!({
                "server": access.server,
                "tls-server-name": access.server_name,
                "insecure-skip-tls-verify": access.check == Check::Nothing,
                "certificate-authority-data": access.authorities.as_ref().map(|pem| STANDARD.encode(pem)),
                "proxy-url": access.proxy,
                "config": config,
            });
        }
        json!({ "apiVersion": self.api_version, "kind": "ExecCredential", "spec": spec })
    }
}
