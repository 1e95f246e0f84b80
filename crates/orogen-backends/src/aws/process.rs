//! A profile's `credential_process`: a command line that prints credentials.

use std::process::Stdio;

use aws_credential_types::Credentials;
use orogen_host::Env;
use serde_json::{Map, Value};

use super::credentials::{no_credentials, parse_expiry};
use crate::BackendError;

/// No error quotes the command line or what it printed, since either may hold a secret.
pub fn run(env: &Env, command_line: &str) -> Result<Credentials, BackendError> {
    let (shell, option) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    // The program may ask for a one-time code.
    let output =
        env.command_with(shell, &[option, command_line]).stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| no_credentials(&format!("credential_process cannot be run: {error}")))?;
    if !output.status.success() {
        return Err(no_credentials(&format!("credential_process ended with {}", output.status)));
    }
    parse(&output.stdout).ok_or_else(|| no_credentials("credential_process did not print credentials of version 1"))
}

fn parse(printed: &[u8]) -> Option<Credentials> {
    let fields: Map<String, Value> = serde_json::from_slice(printed).ok()?;
    let field = |name: &str| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
    let text = |name| field(name)?.as_str();
    if field("Version")?.as_u64()? != 1 {
        return None;
    }
    let expiry = match text("Expiration") {
        Some(time) => Some(parse_expiry(time)?),
        None => None,
    };
    let filled = |name| text(name).filter(|text| !text.is_empty());
    let token = filled("SessionToken").map(str::to_owned);
    Some(Credentials::new(filled("AccessKeyId")?, filled("SecretAccessKey")?, token, expiry, "process"))
}
