//! Credential plugins, such as `aws eks get-token`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;

use orogen_host::Env;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{BackendError, invalid};

pub struct Exec {
    pub api_version: String,
    pub command: PathBuf,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// For a plugin that asks to be told.
    pub cluster: Option<Value>,
}

#[derive(Deserialize)]
struct Answer {
    status: Credential,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credential {
    pub token: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
}

impl Exec {
    pub fn run(&self, env: &Env) -> Result<Credential, BackendError> {
        let name = self.command.display();
        let spec = json!({ "interactive": false, "cluster": self.cluster });
        let request = json!({ "apiVersion": self.api_version, "kind": "ExecCredential", "spec": spec });
        let mut command = env.command(&self.command);
        command.args(&self.arguments).envs(&self.variables).env("KUBERNETES_EXEC_INFO", request.to_string());
        // A plugin may tell the user to sign in with a browser.
        let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
        let output =
            output.map_err(|error| invalid(format!("the credential plugin {name} cannot be run ({error})")))?;
        if !output.status.success() {
            return Err(invalid(format!("the credential plugin {name} ended with {}", output.status)));
        }
        let answer = serde_json::from_slice::<Answer>(&output.stdout);
        answer
            .map(|answer| answer.status)
            .map_err(|_| invalid(format!("the credential plugin {name} printed no ExecCredential")))
    }
}
