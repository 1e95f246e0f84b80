//! How plugins are run, as the command line and the environment decide.

use std::collections::BTreeMap;
use std::path::PathBuf;

use orogen_addr::{Dialect, ProviderSource};
use orogen_host::Env;
use orogen_syntax::Diagnostic;
use serde::Deserialize;

use crate::wire::Protocol;
use crate::{Address, Log};

#[derive(Clone)]
pub struct Settings {
    /// Each plugin's directory and variables. Relative paths start from there.
    pub env: Env,
    /// The release that providers are told they are talking to.
    pub release: String,
    /// Where schemas are kept between commands.
    pub cache_dir: Option<PathBuf>,
    /// Without it, providers are told not to log.
    pub log: Option<Log>,
    pub tls: bool,
    /// Providers that are already running, and need no package.
    pub reattach: BTreeMap<ProviderSource, Reattach>,
}

/// A provider that someone else has started, under a debugger or in its own tests. It is never shut down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reattach {
    pub protocol: Protocol,
    pub address: Address,
}

impl Settings {
    /// Settings with mutual TLS, no cache and no log.
    pub fn new(env: &Env, dialect: Dialect) -> Self {
        Self {
            env: env.clone(),
            release: dialect.release().to_string(),
            cache_dir: None,
            log: None,
            tls: true,
            reattach: BTreeMap::new(),
        }
    }

    /// Reads `TF_DISABLE_PLUGIN_TLS` and `TF_REATTACH_PROVIDERS`.
    pub fn from_env(env: &Env, dialect: Dialect) -> Result<Self, Diagnostic> {
        let mut settings = Self::new(env, dialect);
        settings.tls = env.var("TF_DISABLE_PLUGIN_TLS").is_none();
        if let Some(text) = env.var("TF_REATTACH_PROVIDERS") {
            settings.reattach = parse_reattach(text, dialect)
                .map_err(|cause| Diagnostic::error("Invalid TF_REATTACH_PROVIDERS", cause))?;
        }
        Ok(settings)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ReattachEntry {
    protocol: Option<String>,
    protocol_version: Option<u64>,
    addr: ReattachAddress,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ReattachAddress {
    network: String,
    string: String,
}

fn parse_reattach(text: &str, dialect: Dialect) -> Result<BTreeMap<ProviderSource, Reattach>, String> {
    let entries: BTreeMap<String, ReattachEntry> =
        serde_json::from_str(text).map_err(|error| format!("It must be the JSON that a provider prints: {error}."))?;
    let parse = |(name, entry): (String, ReattachEntry)| {
        let source = ProviderSource::parse(&name, dialect).map_err(|error| format!("{name:?}: {error}"))?;
        // Older SDKs leave the version out, and speak only protocol 5.
        let version = entry.protocol_version.filter(|version| *version != 0).unwrap_or(5);
        let is_grpc = entry.protocol.is_none_or(|transport| transport == "grpc");
        let protocol = match Protocol::from_number(version) {
            Some(protocol) if is_grpc => protocol,
            _ => return Err(format!("{name} must speak protocol 5 or 6 over gRPC.")),
        };
        let address =
            Address::parse(&entry.addr.network, &entry.addr.string).map_err(|cause| format!("{name}: {cause}."))?;
        Ok((source, Reattach { protocol, address }))
    };
    entries.into_iter().map(parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reattach_entries_are_parsed_or_refused_with_a_cause() {
        let entry = |version, network| {
            let text = format!(
                r#"{{"a/b":{{"Protocol":"grpc","ProtocolVersion":{version},"Pid":1,"Addr":{{"Network":"{network}","String":"s"}}}}}}"#
            );
            parse_reattach(&text, Dialect::OpenTofu).map(|entries| entries.into_values().collect::<Vec<_>>())
        };
        let address = Address::Unix("s".into());
        assert_eq!(entry(6, "unix"), Ok(vec![Reattach { protocol: Protocol::V6, address: address.clone() }]));
        assert_eq!(entry(0, "unix"), Ok(vec![Reattach { protocol: Protocol::V5, address }]));
        assert!(entry(4, "unix").unwrap_err().contains("protocol 5 or 6"));
        assert!(entry(5, "udp").unwrap_err().contains("udp"));
    }
}
