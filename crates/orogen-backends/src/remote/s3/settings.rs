//! The arguments of the `s3` backend, old spellings included.

use std::collections::BTreeMap;

use orogen_addr::Dialect;
use orogen_provider::{Attribute, Block, Nesting};
use orogen_value::{Str, Type, Value};

use crate::error::{BackendError, invalid};
use crate::remote::{optional, required};
use crate::{Arguments, aws};

const TEXTS: [&str; 14] = [
    "acl",
    "kms_key_id",
    "sse_customer_key",
    "workspace_key_prefix",
    "dynamodb_table",
    "endpoint",
    "dynamodb_endpoint",
    "iam_endpoint",
    "sts_endpoint",
    "shared_credentials_file",
    "role_arn",
    "session_name",
    "external_id",
    "assume_role_policy",
];
const FLAGS: [&str; 6] =
    ["encrypt", "use_lockfile", "use_path_style", "force_path_style", "skip_s3_checksum", "skip_region_validation"];

/// Arguments that have moved into `endpoints`, with their new names.
const OLD_ENDPOINTS: [(&str, &str); 4] =
    [("endpoint", "s3"), ("dynamodb_endpoint", "dynamodb"), ("iam_endpoint", "iam"), ("sts_endpoint", "sts")];

/// Arguments that have moved into `assume_role`, with their new names.
const OLD_ROLE: [(&str, &str); 8] = [
    ("role_arn", "role_arn"),
    ("session_name", "session_name"),
    ("external_id", "external_id"),
    ("assume_role_duration_seconds", "duration"),
    ("assume_role_policy", "policy"),
    ("assume_role_policy_arns", "policy_arns"),
    ("assume_role_tags", "tags"),
    ("assume_role_transitive_tag_keys", "transitive_tag_keys"),
];

pub fn schema() -> Block {
    let endpoints =
        Attribute::nested(Nesting::Single, optional(Type::String, &["s3", "dynamodb", "iam", "sts", "sso"]));
    required(&["bucket", "key"])
        .chain(optional(Type::String, &TEXTS))
        .chain(optional(Type::Bool, &FLAGS))
        .chain(optional(Type::Number, &["assume_role_duration_seconds"]))
        .chain(optional(Type::map(Type::String), &["state_tags", "lock_tags", "assume_role_tags"]))
        .chain(optional(Type::set(Type::String), &["assume_role_policy_arns", "assume_role_transitive_tag_keys"]))
        .chain(optional(Type::set(Type::String), &["allowed_account_ids", "forbidden_account_ids"]))
        .chain([("endpoints", endpoints)])
        .fold(aws::schema(), |schema, (name, attribute)| schema.with_attribute(name, attribute))
}

pub fn unknown_to(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        Dialect::OpenTofu => &["endpoints.sso", "assume_role.source_identity"],
        Dialect::Terraform => &[
            "state_tags",
            "lock_tags",
            "role_arn",
            "session_name",
            "external_id",
            "assume_role_duration_seconds",
            "assume_role_policy",
            "assume_role_policy_arns",
            "assume_role_tags",
            "assume_role_transitive_tag_keys",
        ],
    }
}

/// How to reach AWS.
pub fn access(arguments: Arguments<'_>) -> Result<aws::Settings, BackendError> {
    let mut settings = aws::Settings::read(Arguments { value: &with_new_names(arguments)?, ..arguments })?;
    for (old, service) in OLD_ENDPOINTS {
        if let Some(url) = arguments.text(old)
            && settings.endpoints.insert(service.into(), url).is_some()
        {
            return Err(invalid(format!("only one of {old} and endpoints.{service} may be set")));
        }
    }
    Ok(settings)
}

fn with_new_names(arguments: Arguments<'_>) -> Result<Value, BackendError> {
    let mut role = BTreeMap::<Str, Value>::new();
    for (old, new) in OLD_ROLE {
        let Some(value) = arguments.value.get(old).filter(|value| !value.is_null() && value.as_str() != Some(""))
        else {
            continue;
        };
        if arguments.nested("assume_role").is_some() {
            return Err(invalid(format!("{old} cannot be set beside assume_role, where it is called {new}")));
        }
        let duration = value.as_i64().map(|seconds| Value::string(format!("{seconds}s")));
        role.insert(new.into(), duration.unwrap_or_else(|| value.clone()));
    }
    let mut all: BTreeMap<Str, Value> = arguments.value.fields().unwrap_or_default().iter().cloned().collect();
    if !role.is_empty() {
        all.insert("assume_role".into(), Value::object(role));
    }
    // In the peers the variable wins over this argument, although not over the list.
    if let Some(file) = arguments.text("shared_credentials_file")
        && arguments.env.var("AWS_SHARED_CREDENTIALS_FILE").is_none()
    {
        let files = arguments.texts("shared_credentials_files").into_iter().chain([file]);
        all.insert("shared_credentials_files".into(), Value::tuple(files.map(Value::string).collect::<Vec<_>>()));
    }
    Ok(Value::object(all))
}
