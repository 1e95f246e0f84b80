//! `orogen version`

use std::collections::BTreeMap;

use clap::Args;
use orogen_addr::Dialect;
use orogen_install::{LockFile, Platform};
use serde::Serialize;
use serde_json::json;

use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, OrError, Outcome};

const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Prints Orogen's version, the release that it matches, and the providers in the lock file.
#[derive(Args)]
pub struct Version {
    /// Print a JSON object, whose terraform_version is the matched release
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Document {
    #[serde(skip_serializing_if = "Option::is_none")]
    format_version: Option<&'static str>,
    terraform_version: String,
    platform: String,
    provider_selections: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    terraform_outdated: Option<bool>,
    orogen: serde_json::Value,
}

impl Run for Version {
    fn run(self, context: &Context) -> Outcome {
        let (ui, dialect, platform) = (&context.ui, context.dialect(), Platform::current());
        // Wrappers ask for the version first, so a damaged lock file must not stand in the way.
        let lock = LockFile::read(&context.env).unwrap_or_default();
        if self.json {
            let document = Document {
                format_version: (dialect == Dialect::Terraform).then_some("1.0"),
                terraform_version: dialect.release().to_string(),
                platform: platform.to_string(),
                provider_selections: lock
                    .providers
                    .iter()
                    .map(|(source, entry)| (source.to_string(), entry.version.to_string()))
                    .collect(),
                terraform_outdated: (dialect == Dialect::Terraform).then_some(false),
                orogen: json!({ "version": OWN_VERSION }),
            };
            ui.line(serde_json::to_string_pretty(&document).or_error("Cannot encode the version")?);
            return Ok(Exit::SUCCESS);
        }
        match context.identity.link {
            Some(peer) => ui.line(format_args!("{peer} v{}\nThis is Orogen v{OWN_VERSION}", peer.release())),
            None => {
                let other = dialect.other();
                ui.line(format_args!("Orogen v{OWN_VERSION}"));
                ui.line(format_args!("matching {dialect} v{} and {other} v{}", dialect.release(), other.release()));
            }
        }
        ui.line(format_args!("on {platform}"));
        for (source, entry) in &lock.providers {
            ui.line(format_args!("+ provider {source} v{}", entry.version));
        }
        Ok(Exit::SUCCESS)
    }
}
