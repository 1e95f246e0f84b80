//! The arguments that say how to reach AWS, which the `s3` backend and the `aws_kms` key provider share.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_credential_types::Credentials;
use orogen_addr::Dialect;
use orogen_host::Env;
use orogen_host::http::{Proxies, Proxy};
use orogen_provider::{Attribute, Block, Nesting};
use orogen_value::{Type, Value};

use super::profiles::Section;
use crate::Arguments;
use crate::error::{BackendError, invalid};

const DEFAULT_RETRIES: u32 = 5;
const SESSION_MINUTES: std::ops::RangeInclusive<u64> = 15..=720;

pub(super) const KEY_VARIABLES: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"];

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
    pub env: Env,
    pub region: Option<String>,
    pub sts_region: Option<String>,
    /// By service, such as `sts`.
    pub endpoints: BTreeMap<String, String>,
    /// `None` leaves it to the profile.
    pub use_fips: Option<bool>,
    pub use_dual_stack: Option<bool>,
    pub max_retries: u32,

    pub keys: Option<Credentials>,
    pub profile: Option<String>,
    pub config_files: Vec<String>,
    pub credentials_files: Vec<String>,
    pub use_instance_metadata: bool,
    /// `None` leaves it to the profile.
    pub refuses_metadata_v1: Option<bool>,
    pub metadata_endpoint: Option<String>,
    pub metadata_endpoint_mode: Option<String>,
    pub web_identity: Option<(Role, WebToken)>,
    pub assume_role: Option<Role>,
    pub allowed_accounts: Vec<String>,
    pub forbidden_accounts: Vec<String>,

    pub ca_bundle: Option<String>,
    pub insecure: bool,
    pub proxies: Proxies,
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
    pub fn read(arguments: Arguments<'_>) -> Result<Self, BackendError> {
        let is_on = |variable| Some(arguments.env.var(variable)?.eq_ignore_ascii_case("true"));
        // As in the peers, an argument that is false leaves it to the variable and the profile.
        let flag = |name, variable| arguments.flag(name).filter(|on| *on).or_else(|| is_on(variable));
        let keys = match (arguments.text("access_key"), arguments.text("secret_key")) {
            (Some(id), Some(secret)) => {
                Some(Credentials::new(id, secret, arguments.text("token"), None, "configuration"))
            }
            (None, None) => None,
            _ => return Err(invalid("access_key and secret_key must be set together")),
        };
        if !matches!(arguments.text("retry_mode").as_deref(), None | Some("standard" | "adaptive")) {
            return Err(invalid("retry_mode must be \"standard\" or \"adaptive\""));
        }
        // A token that only the environment names comes after every other explicit source.
        let is_federated = arguments.env.var("AWS_WEB_IDENTITY_TOKEN_FILE").is_some()
            && keys.is_none()
            && arguments.text_or("profile", &KEY_VARIABLES).is_none();
        let no_arguments = Value::object([]);
        let mut federation = arguments.nested("assume_role_with_web_identity");
        if federation.is_none() && is_federated {
            federation = Some(Arguments::new(&no_arguments, arguments.env));
        }
        let settings = Self {
            env: arguments.env.clone(),
            region: arguments.text_or("region", &["AWS_REGION", "AWS_DEFAULT_REGION"]),
            sts_region: arguments.text("sts_region"),
            endpoints: arguments.pairs("endpoints"),
            use_fips: flag("use_fips_endpoint", "AWS_USE_FIPS_ENDPOINT"),
            use_dual_stack: flag("use_dualstack_endpoint", "AWS_USE_DUALSTACK_ENDPOINT"),
            max_retries: arguments.number("max_retries")?.unwrap_or(DEFAULT_RETRIES),
            keys,
            profile: arguments.text("profile"),
            config_files: files(
                arguments,
                "shared_config_files",
                &["AWS_SHARED_CONFIG_FILE", "AWS_CONFIG_FILE"],
                "config",
            ),
            credentials_files: files(
                arguments,
                "shared_credentials_files",
                &["AWS_SHARED_CREDENTIALS_FILE"],
                "credentials",
            ),
            use_instance_metadata: arguments.flag("skip_metadata_api_check").or(is_on("AWS_EC2_METADATA_DISABLED"))
                != Some(true),
            refuses_metadata_v1: is_on("AWS_EC2_METADATA_V1_DISABLED"),
            metadata_endpoint: arguments
                .text_or("ec2_metadata_service_endpoint", &["AWS_EC2_METADATA_SERVICE_ENDPOINT"]),
            metadata_endpoint_mode: arguments
                .text_or("ec2_metadata_service_endpoint_mode", &["AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"]),
            web_identity: federation.map(web_identity).transpose()?,
            assume_role: arguments.nested("assume_role").map(|role| Role::read(role, &[], &[])).transpose()?,
            allowed_accounts: arguments.texts("allowed_account_ids"),
            forbidden_accounts: arguments.texts("forbidden_account_ids"),
            ca_bundle: arguments
                .text_or("custom_ca_bundle", &["AWS_CA_BUNDLE"])
                .map(|path| expand(arguments.env, &path)),
            insecure: arguments.flag("insecure") == Some(true),
            proxies: proxies(arguments),
        };
        if !settings.allowed_accounts.is_empty() && !settings.forbidden_accounts.is_empty() {
            return Err(invalid("only one of allowed_account_ids and forbidden_account_ids may be set"));
        }
        Ok(settings)
    }
}

/// The files that an argument lists, or else the one that a variable names, or else the one in `~/.aws`.
fn files(arguments: Arguments<'_>, name: &str, variables: &[&str], usual: &str) -> Vec<String> {
    let mut paths = arguments.texts(name);
    if paths.is_empty() {
        paths.push(arguments.variable(variables).unwrap_or_else(|| format!("~/.aws/{usual}")));
    }
    paths.iter().map(|path| expand(arguments.env, path)).collect()
}

/// A path with the values of `$NAME` and `${NAME}`. One that is not set stands for nothing.
fn expand(env: &Env, path: &str) -> String {
    let mut parts = path.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|c: char| c != '_' && !c.is_ascii_alphanumeric()).unwrap_or(part.len());
        let (name, rest) = part.strip_prefix('{').and_then(|part| part.split_once('}')).unwrap_or(part.split_at(end));
        expanded.push_str(if name.is_empty() { "$" } else { env.var(name).unwrap_or_default() });
        expanded.push_str(rest);
    }
    expanded
}

fn proxies(arguments: Arguments<'_>) -> Proxies {
    let variables = Proxies::from_env(arguments.env);
    // An empty argument turns the variable off.
    let choose = |name: &str, otherwise: Option<Proxy>| match arguments.text_even_if_empty(name) {
        Some("") => None,
        Some(address) => Some(Proxy { address: address.to_owned(), setting: format!("the argument {name}") }),
        None => otherwise,
    };
    let last_resort = if arguments.dialect == Dialect::Terraform { choose("http_proxy", None) } else { None };
    Proxies {
        http: choose("http_proxy", variables.http),
        https: choose("https_proxy", variables.https.or(last_resort)),
        except: arguments.text("no_proxy").or(variables.except),
    }
}

fn web_identity(arguments: Arguments<'_>) -> Result<(Role, WebToken), BackendError> {
    let file = || arguments.text_or("web_identity_token_file", &["AWS_WEB_IDENTITY_TOKEN_FILE"]).map(WebToken::File);
    let token = arguments.text("web_identity_token").map(WebToken::Text).or_else(file);
    let role = Role::read(arguments, &["AWS_ROLE_ARN"], &["AWS_ROLE_SESSION_NAME"])?;
    Ok((role, token.ok_or_else(|| invalid("web_identity_token or web_identity_token_file is required"))?))
}

impl Role {
    fn read(arguments: Arguments<'_>, arn_variables: &[&str], name_variables: &[&str]) -> Result<Self, BackendError> {
        let session = arguments.text_or("session_name", name_variables).unwrap_or_else(new_session_name);
        let single = [
            (
                "RoleArn",
                Some(
                    arguments
                        .text_or("role_arn", arn_variables)
                        .ok_or_else(|| invalid("role_arn is required to assume a role"))?,
                ),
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

    /// The role that a profile names, if any. `extra` pairs further parameters with the properties that give them.
    pub fn in_profile(profile: &Section, extra: &[(&str, &str)]) -> Option<Self> {
        let session = profile.get("role_session_name").map_or_else(new_session_name, str::to_owned);
        let mut parameters =
            vec![("RoleArn".into(), profile.get("role_arn")?.into()), ("RoleSessionName".into(), session)];
        for (parameter, property) in extra {
            parameters.extend(profile.get(property).map(|value| (parameter.to_string(), value.to_owned())));
        }
        Some(Self(parameters))
    }
}

fn new_session_name() -> String {
    format!("orogen-{}", fastrand::u32(..))
}

fn session_seconds(text: &str) -> Result<String, BackendError> {
    let duration = text.parse::<jiff::SignedDuration>().ok().and_then(|duration| Duration::try_from(duration).ok());
    let seconds =
        duration.map(|duration| duration.as_secs()).filter(|seconds| SESSION_MINUTES.contains(&(seconds / 60)));
    seconds.map(|seconds| seconds.to_string()).ok_or_else(|| invalid("a role's duration must be between 15m and 12h"))
}
