//! The backend that a `remote_state` block configures: through a generated file, or through `init`.

use std::collections::BTreeMap;

use orogen_syntax::{Span, is_identifier, quote, to_source};
use orogen_value::{Str, Value};

use super::generate::Generated;
use crate::config::{Section, Setting};
use crate::{Result, not_built};

/// These only say how Terragrunt would create the bucket, which it does only when it is asked to.
const S3_CREATION_SETTINGS: [&str; 21] = [
    "accesslogging_bucket_name",
    "accesslogging_bucket_tags",
    "accesslogging_target_object_partition_date_source",
    "accesslogging_target_prefix",
    "bucket_sse_algorithm",
    "bucket_sse_kms_key_id",
    "disable_aws_client_checksums",
    "disable_bucket_update",
    "dynamodb_table_tags",
    "enable_lock_table_ssencryption",
    "s3_bucket_tags",
    "skip_accesslogging_bucket_acl",
    "skip_accesslogging_bucket_enforced_tls",
    "skip_accesslogging_bucket_public_access_blocking",
    "skip_accesslogging_bucket_ssencryption",
    "skip_bucket_accesslogging",
    "skip_bucket_enforced_tls",
    "skip_bucket_public_access_blocking",
    "skip_bucket_root_access",
    "skip_bucket_ssencryption",
    "skip_bucket_versioning",
];

const GCS_CREATION_SETTINGS: [&str; 6] = [
    "enable_bucket_policy_only",
    "gcs_bucket_labels",
    "location",
    "project",
    "skip_bucket_creation",
    "skip_bucket_versioning",
];

#[derive(PartialEq)]
pub struct Backend {
    pub kind: String,
    /// As `-backend-config` takes them. There are none if a file is generated.
    pub arguments: Vec<String>,
    /// The module must have a block of its own.
    pub needs_block: bool,
    pub span: Span,
}

impl Backend {
    pub(super) fn of(section: &Section) -> Result<(Backend, Option<Generated>)> {
        let kind = section.word("backend")?.ok_or_else(|| section.invalid("backend", "is empty"))?;
        let (settings, span) = (settings(section, &kind)?, section.header.clone());
        let encryption = section.entries("encryption")?;
        if section.value("generate").is_none() {
            if !encryption.is_empty() {
                let error = not_built("An encryption argument without generate", "It would encrypt nothing.");
                return Err(error.at(section.span("encryption")).without_source());
            }
            let text = |value: &Value| value.as_str().map_or_else(|| to_source(value), str::to_owned);
            let set = settings.iter().filter(|(_, value)| !value.is_null());
            let arguments = set.map(|(name, value)| format!("{name}={}", text(value))).collect();
            return Ok((Backend { kind, arguments, needs_block: true, span }, None));
        }
        let mut text =
            format!("terraform {{\nbackend {} {{\n{}}}\n", quote(&kind), lines(section, "config", &settings)?);
        if !encryption.is_empty() {
            text += &encryption_block(section, encryption)?;
        }
        let file = generated(section, text + "}\n")?;
        Ok((Backend { kind, arguments: Vec::new(), needs_block: false, span }, Some(file)))
    }
}

fn settings(section: &Section, kind: &str) -> Result<BTreeMap<Str, Value>> {
    let mut settings = section.entries("config")?;
    let for_creation: &[&str] = match kind {
        "s3" => &S3_CREATION_SETTINGS,
        "gcs" => &GCS_CREATION_SETTINGS,
        _ => &[],
    };
    settings.retain(|name, _| !for_creation.contains(&name.as_str()));
    if kind == "s3"
        && let Some(table) = settings.remove("lock_table")
    {
        settings.entry("dynamodb_table".into()).or_insert(table);
    }
    Ok(settings)
}

fn lines(section: &Section, argument: &str, settings: &BTreeMap<Str, Value>) -> Result<String> {
    if !settings.keys().all(|name| is_identifier(name)) {
        return Err(section.invalid(argument, "has a key that is no argument's name"));
    }
    Ok(settings.iter().map(|(name, value)| format!("{name} = {}\n", to_source(value))).collect())
}

/// The names in it are part of each encrypted state.
fn encryption_block(section: &Section, mut settings: BTreeMap<Str, Value>) -> Result<String> {
    let provider = settings.remove("key_provider");
    let Some(provider) = provider.as_ref().and_then(Value::as_str).filter(|name| is_identifier(name)) else {
        return Err(section.invalid("encryption", "needs the name of a key_provider"));
    };
    Ok(format!(
        "encryption {{\n\
         key_provider \"{provider}\" \"default\" {{\n{}}}\n\
         method \"aes_gcm\" \"default\" {{\nkeys = key_provider.{provider}.default\n}}\n\
         state {{\nmethod = method.aes_gcm.default\n}}\n\
         plan {{\nmethod = method.aes_gcm.default\n}}\n\
         }}\n",
        lines(section, "encryption", &settings)?
    ))
}

fn generated(section: &Section, text: String) -> Result<Generated> {
    let mut entries = section.entries("generate")?;
    if entries.len() != 2 || !entries.contains_key("path") || !entries.contains_key("if_exists") {
        return Err(section.invalid("generate", "must have path and if_exists, and nothing else"));
    }
    entries.insert("contents".into(), Value::string(text));
    let setting = |(name, value)| (name, Setting { value, span: section.span("generate").clone() });
    Generated::of(&Section { settings: entries.into_iter().map(setting).collect(), ..section.clone() })
}
