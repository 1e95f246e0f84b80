//! The arguments that say how to reach AWS, which the `s3` backend and the `aws_kms` key provider share.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_credential_types::Credentials;
use orogen_provider::{Attribute, Block, Nesting};
use orogen_value::{Type, Value};

use crate::Arguments;
use crate::arguments::environment;

const DEFAULT_RETRIES: u32 = 5;
const SESSION_MINUTES: std::ops::RangeInclusive<u64> = 15..=720;

const TEXTS: [&str; 13] = [
    "access_key",
    "secret_key",
    "token",
    "profile",
    "region",
    "sts_region",
    "retry_mode",
    "custom_ca_bundle",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "ec2_metadata_service_endpoint",
    "ec2_metadata_service_endpoint_mode",
];
const FLAGS: [&str; 6] = [
    "insecure",
    "use_dualstack_endpoint",
    "use_fips_endpoint",
    "skip_credentials_validation",
    "skip_metadata_api_check",
    "skip_requesting_account_id",
];
const LISTS: [&str; 4] =
    ["shared_config_files", "shared_credentials_files", "allowed_account_ids", "forbidden_account_ids"];

/// Every shared argument except `endpoints`, which is a block in one place and an object in the other.
pub fn schema() -> Block {
    let of = |names: &'static [&'static str], ty: Type| {
        names.iter().map(move |name| (*name, Attribute::optional(ty.clone())))
    };
    let role = || {
        of(&["role_arn", "duration", "policy", "session_name"], Type::String)
            .chain(of(&["policy_arns"], Type::set(Type::String)))
    };
    let assume_role = role()
        .chain(of(&["external_id", "source_identity"], Type::String))
        .chain(of(&["tags"], Type::map(Type::String)))
        .chain(of(&["transitive_tag_keys"], Type::set(Type::String)));
    let web_identity = role().chain(of(&["web_identity_token", "web_identity_token_file"], Type::String));
    Block::of(of(&TEXTS, Type::String).chain(of(&FLAGS, Type::Bool)).chain(of(&LISTS, Type::list(Type::String))))
        .with_attribute("max_retries", Attribute::optional(Type::Number))
        .with_attribute("assume_role", Attribute::nested(Nesting::Single, assume_role))
        .with_attribute("assume_role_with_web_identity", Attribute::nested(Nesting::Single, web_identity))
}

/// The arguments of [`schema`] and `endpoints`, with the environment's defaults.
#[derive(Clone)]
pub struct Settings {
    pub region: Option<String>,
    pub sts_region: Option<String>,
    /// By service, such as `sts`.
    pub endpoints: BTreeMap<String, String>,
    pub use_fips: bool,
    pub use_dual_stack: bool,
    pub max_retries: u32,

    pub keys: Option<Credentials>,
    pub profile: Option<String>,
    pub config_files: Vec<String>,
    pub credentials_files: Vec<String>,
    pub use_instance_metadata: bool,
    pub metadata_endpoint: Option<String>,
    pub metadata_endpoint_mode: Option<String>,
    pub web_identity: Option<(Role, WebToken)>,
    pub assume_role: Option<Role>,
    pub allowed_accounts: Vec<String>,
    pub forbidden_accounts: Vec<String>,

    pub ca_bundle: Option<String>,
    pub insecure: bool,
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: Option<String>,
}

/// A role to assume, as the parameters of the STS call.
#[derive(Clone)]
pub struct Role(pub Vec<(String, String)>);

#[derive(Clone)]
pub enum WebToken {
    Text(String),
    /// Read on each use, since it is renewed.
    File(String),
}

impl Settings {
    /// An error is a clause that names the argument.
    pub fn read(arguments: Arguments<'_>) -> Result<Self, String> {
        let flag = |name, variable| {
            arguments.flag(name).or_else(|| Some(environment(&[variable])?.eq_ignore_ascii_case("true")))
        };
        let keys = match (arguments.text("access_key"), arguments.text("secret_key")) {
            (Some(id), Some(secret)) => {
                Some(Credentials::new(id, secret, arguments.text("token"), None, "configuration"))
            }
            (None, None) => None,
            _ => return Err("access_key and secret_key must be set together".into()),
        };
        if !matches!(arguments.text("retry_mode").as_deref(), None | Some("standard" | "adaptive")) {
            return Err("retry_mode must be \"standard\" or \"adaptive\"".into());
        }
        // A token that only the environment names comes after every other explicit source.
        let is_federated = environment(&["AWS_WEB_IDENTITY_TOKEN_FILE"]).is_some()
            && keys.is_none()
            && arguments.text_or("profile", &["AWS_ACCESS_KEY_ID"]).is_none();
        let no_arguments = Value::object([]);
        let federation =
            arguments.nested("assume_role_with_web_identity").or(is_federated.then_some(Arguments(&no_arguments)));
        let settings = Self {
            region: arguments.text_or("region", &["AWS_REGION", "AWS_DEFAULT_REGION"]),
            sts_region: arguments.text("sts_region"),
            endpoints: arguments.pairs("endpoints"),
            use_fips: flag("use_fips_endpoint", "AWS_USE_FIPS_ENDPOINT") == Some(true),
            use_dual_stack: flag("use_dualstack_endpoint", "AWS_USE_DUALSTACK_ENDPOINT") == Some(true),
            max_retries: arguments.number("max_retries")?.unwrap_or(DEFAULT_RETRIES),
            keys,
            profile: arguments.text("profile"),
            config_files: arguments.texts("shared_config_files"),
            credentials_files: arguments.texts("shared_credentials_files"),
            use_instance_metadata: flag("skip_metadata_api_check", "AWS_EC2_METADATA_DISABLED") != Some(true),
            metadata_endpoint: arguments.text("ec2_metadata_service_endpoint"),
            metadata_endpoint_mode: arguments.text("ec2_metadata_service_endpoint_mode"),
            web_identity: federation.map(web_identity).transpose()?,
            assume_role: arguments.nested("assume_role").map(|role| Role::read(role, &[], &[])).transpose()?,
            allowed_accounts: arguments.texts("allowed_account_ids"),
            forbidden_accounts: arguments.texts("forbidden_account_ids"),
            ca_bundle: arguments.text_or("custom_ca_bundle", &["AWS_CA_BUNDLE"]),
            insecure: arguments.flag("insecure") == Some(true),
            http_proxy: arguments.text_or("http_proxy", &["HTTP_PROXY", "http_proxy"]),
            https_proxy: arguments.text_or("https_proxy", &["HTTPS_PROXY", "https_proxy"]),
            no_proxy: arguments.text_or("no_proxy", &["NO_PROXY", "no_proxy"]),
        };
        if !settings.allowed_accounts.is_empty() && !settings.forbidden_accounts.is_empty() {
            return Err("only one of allowed_account_ids and forbidden_account_ids may be set".into());
        }
        Ok(settings)
    }

    /// The URL that an argument, the environment or the profile gives for a service, if any.
    pub fn custom_endpoint(&self, service: &str) -> Option<String> {
        let name = service.to_ascii_uppercase();
        let from_environment =
            || environment(&[&format!("AWS_ENDPOINT_URL_{name}"), &format!("AWS_{name}_ENDPOINT"), "AWS_ENDPOINT_URL"]);
        let endpoint = self.endpoints.get(service).filter(|url| !url.is_empty()).cloned().or_else(from_environment);
        let endpoint = endpoint.or_else(|| super::credentials::profile_endpoint(self, service))?;
        Some(if endpoint.contains("://") { endpoint } else { format!("https://{endpoint}") })
    }
}

fn web_identity(arguments: Arguments<'_>) -> Result<(Role, WebToken), String> {
    let file = || arguments.text_or("web_identity_token_file", &["AWS_WEB_IDENTITY_TOKEN_FILE"]).map(WebToken::File);
    let token = arguments.text("web_identity_token").map(WebToken::Text).or_else(file);
    let role = Role::read(arguments, &["AWS_ROLE_ARN"], &["AWS_ROLE_SESSION_NAME"])?;
    Ok((role, token.ok_or("web_identity_token or web_identity_token_file is required")?))
}

impl Role {
    fn read(arguments: Arguments<'_>, arn_variables: &[&str], name_variables: &[&str]) -> Result<Self, String> {
        let session = arguments
            .text_or("session_name", name_variables)
            .unwrap_or_else(|| format!("orogen-{}", fastrand::u32(..)));
        let single = [
            (
                "RoleArn",
                Some(arguments.text_or("role_arn", arn_variables).ok_or("role_arn is required to assume a role")?),
            ),
            ("RoleSessionName", Some(session)),
            ("DurationSeconds", arguments.text("duration").as_deref().map(session_seconds).transpose()?),
            ("Policy", arguments.text("policy")),
            ("ExternalId", arguments.text("external_id")),
            ("SourceIdentity", arguments.text("source_identity")),
        ];
        let mut parameters: Vec<_> =
            single.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
        parameters.extend(
            (1..).zip(arguments.texts("policy_arns")).map(|(n, arn)| (format!("PolicyArns.member.{n}.arn"), arn)),
        );
        parameters.extend(
            (1..)
                .zip(arguments.texts("transitive_tag_keys"))
                .map(|(n, key)| (format!("TransitiveTagKeys.member.{n}"), key)),
        );
        for (n, (key, value)) in (1..).zip(arguments.pairs("tags")) {
            parameters.extend([(format!("Tags.member.{n}.Key"), key), (format!("Tags.member.{n}.Value"), value)]);
        }
        Ok(Self(parameters))
    }
}

fn session_seconds(text: &str) -> Result<String, String> {
    let duration = text.parse::<jiff::SignedDuration>().ok().and_then(|duration| Duration::try_from(duration).ok());
    let seconds =
        duration.map(|duration| duration.as_secs()).filter(|seconds| SESSION_MINUTES.contains(&(seconds / 60)));
    seconds.map(|seconds| seconds.to_string()).ok_or_else(|| "a role's duration must be between 15m and 12h".into())
}
