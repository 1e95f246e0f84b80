//! Against a stand-in in which an object's content is the key that signed the request for it.

use orogen_backends::{Arguments, BackendError, ErrorKind};
use orogen_host::Env;
use orogen_testkit::servers::{Answer, Call, Certificates, Web};
use serde_json::json;

use crate::stand_in::StandIn;
use crate::{Root, open, value};

pub const EXPIRY: &str = "2099-01-01T00:00:00Z";

const PROFILES: &str = r#"
[profile one]
aws_access_key_id = ONE
aws_secret_access_key = s
[profile two]
aws_access_key_id = TWO
aws_secret_access_key = s
[profile program]
credential_process = printf '{"Version": 1, "AccessKeyId": "%s-%s", "SecretAccessKey": "s"}' "$WHO" "$(cat name)"
[profile sso]
sso_session = work
sso_account_id = 111122223333
sso_role_name = admin
[sso-session work]
sso_start_url = https://sso.test/start
sso_region = eu-west-1
[profile web]
role_arn = web
web_identity_token_file = name
[profile inner]
role_arn = inner
source_profile = program
external_id = +external
[profile outer]
role_arn = outer
source_profile = inner
[profile own]
role_arn = own
source_profile = own
aws_access_key_id = OWN
aws_secret_access_key = s
[profile past-own]
role_arn = past
source_profile = own
[profile variables]
role_arn = role
credential_source = Environment
[profile container]
role_arn = role
credential_source = EcsContainer
[profile instance]
role_arn = role
credential_source = Ec2InstanceMetadata
[profile circle]
role_arn = role
source_profile = back
[profile back]
role_arn = role
source_profile = circle
[profile sourceless]
role_arn = role
[profile roleless]
source_profile = one
[profile mfa]
role_arn = role
source_profile = one
mfa_serial = device
[profile empty]
[profile of-empty]
role_arn = role
source_profile = empty
[profile half]
aws_access_key_id = HALF
[profile no-account]
sso_session = work
credential_process = echo hunter2
[profile only-url]
sso_start_url = https://sso.test/start
[profile only-region]
sso_region = eu-west-1
[profile tokenless]
credential_process = echo '{"Version": 1, "AccessKeyId": "KEY", "SecretAccessKey": "s", "SessionToken": ""}'
[profile failing]
credential_process = exit 3
[profile garbled]
credential_process = echo hunter2
[profile trusting]
role_arn = role
source_profile = one
ca_bundle = ca.pem
[profile forbidden]
role_arn = forbidden
source_profile = one
"#;

/// Named for the SHA-1 of `work`.
const SSO_CACHE: &str = "home/.aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json";

pub fn signer(call: &Call) -> &str {
    call.header("authorization").split_once("Credential=").and_then(|(_, rest)| rest.split('/').next()).unwrap_or("")
}

pub fn answer(call: Call) -> Answer {
    let (authorization, signer) = (call.header("authorization"), signer(&call));
    let parameter = |name| call.parameter(name).unwrap_or_default();
    let of_machine = |key: &str| {
        let role = json!({ "Code": "Success", "AccessKeyId": key, "SecretAccessKey": "s", "Token": "t", "Expiration": EXPIRY });
        Answer::json(200, &role)
    };
    match call.uri.path() {
        "/" if parameter("RoleArn") == "forbidden" => Answer::new(403, "<Error><Code>AccessDenied</Code></Error>"),
        "/" => {
            let key = format!(
                "{signer}{}+{}{}",
                parameter("WebIdentityToken"),
                parameter("RoleArn"),
                parameter("ExternalId")
            );
            let session = format!(
                "<Credentials><AccessKeyId>{key}</AccessKeyId><SecretAccessKey>s</SecretAccessKey>\
                 <SessionToken>t</SessionToken><Expiration>{EXPIRY}</Expiration></Credentials>"
            );
            Answer::new(200, format!("<Response><AssumeRoleResult>{session}</AssumeRoleResult></Response>"))
        }
        "/federation/credentials" => {
            let key = format!("SSO-{}", call.header("x-amz-sso_bearer_token"));
            let role = json!({ "accessKeyId": key, "secretAccessKey": "s", "sessionToken": "t", "expiration": 4_070_908_800_000_u64 });
            Answer::json(200, &json!({ "roleCredentials": role }))
        }
        "/container" => of_machine(&format!("CONTAINER-{authorization}")),
        "/latest/api/token" => Answer::new(200, "token").header("x-aws-ec2-metadata-token-ttl-seconds", "21600"),
        "/latest/meta-data/iam/security-credentials/" => Answer::new(200, "role"),
        "/latest/meta-data/iam/security-credentials/role" => of_machine("INSTANCE"),
        "/states/key" => Answer::new(200, signer.to_owned()).header("etag", "1"),
        path => Answer::new(path.trim_start_matches("/status/").parse().unwrap_or(404), ""),
    }
}

pub fn root(name: &str) -> Root {
    Root::with(&[
        ("name", name),
        ("home/.aws/config", PROFILES),
        ("keys", &format!("[default]\naws_access_key_id = FILE-{name}\naws_secret_access_key = s\n")),
        (SSO_CACHE, &json!({ "accessToken": name, "expiresAt": EXPIRY }).to_string()),
    ])
}

/// Every service, the instance's metadata included, is the stand-in.
pub fn env_of(root: &Root, aws: &Web, variables: &[(&str, &str)]) -> Env {
    let usual =
        [("AWS_REGION", "eu-west-1"), ("AWS_ENDPOINT_URL", &aws.url), ("AWS_EC2_METADATA_SERVICE_ENDPOINT", &aws.url)];
    root.env(&usual).with_vars(variables.iter().copied())
}

pub fn read(aws: &Web, env: &Env, path: &str) -> Result<String, BackendError> {
    let url = format!("{}{path}", aws.url).parse().unwrap();
    let content = orogen_backends::aws::read_object(Arguments::new(&value(&json!({ "max_retries": 0 })), env), url)?;
    Ok(String::from_utf8(content).unwrap())
}

#[test]
fn roots_sign_as_themselves_at_the_same_time() {
    let aws = Web::start(None, answer);
    let container = [
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*format!("{}/container", aws.url)),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "name"),
    ];
    // `NAME` stands for the root's own.
    let cases: [(&[_], _); _] = [
        (&[("AWS_PROFILE", "one")], "ONE"),
        (&[("AWS_PROFILE", "two")], "TWO"),
        (&[("AWS_ACCESS_KEY_ID", "FIRST"), ("AWS_SECRET_ACCESS_KEY", "s")], "FIRST"),
        (&[("AWS_ACCESS_KEY_ID", "SECOND"), ("AWS_SECRET_ACCESS_KEY", "s")], "SECOND"),
        (&[("AWS_SHARED_CREDENTIALS_FILE", "keys")], "FILE-NAME"),
        (&[("AWS_PROFILE", "program"), ("WHO", "me")], "me-NAME"),
        (&[("AWS_PROFILE", "sso")], "SSO-NAME"),
        (&[("AWS_PROFILE", "web")], "NAME+web"),
        (&[("AWS_WEB_IDENTITY_TOKEN_FILE", "name"), ("AWS_ROLE_ARN", "role")], "NAME+role"),
        (&[("AWS_PROFILE", "outer"), ("WHO", "me")], "me-NAME+inner+external+outer"),
        (&[("AWS_PROFILE", "own")], "OWN+own"),
        (&[("AWS_PROFILE", "past-own")], "OWN+own+past"),
        (&container, "CONTAINER-NAME"),
        (&[container[0], container[1], ("AWS_PROFILE", "container")], "CONTAINER-NAME+role"),
        (&[container[0], container[1], ("AWS_PROFILE", "instance")], "INSTANCE+role"),
        (&[("AWS_PROFILE", "sourceless")], "INSTANCE+role"),
        (&[], "INSTANCE"),
        (&[("AWS_PROFILE", "empty")], "INSTANCE"),
    ];
    std::thread::scope(|scope| {
        for name in ["north", "south"] {
            for (variables, expected) in cases {
                let aws = &aws;
                scope.spawn(move || {
                    let root = root(name);
                    let mut store =
                        open("s3", &json!({ "bucket": "states", "key": "key" }), &env_of(&root, aws, variables));
                    let signer = String::from_utf8(store.read().unwrap().unwrap().bytes).unwrap();
                    assert_eq!(signer, expected.replace("NAME", name), "{variables:?}");
                });
            }
        }
    });
}

#[test]
fn a_named_profile_may_take_its_keys_from_the_variables() {
    let (aws, root) = (Web::start(None, answer), root("any"));
    let env = env_of(&root, &aws, &[("AWS_ACCESS_KEY_ID", "KEY"), ("AWS_SECRET_ACCESS_KEY", "s")]);
    let mut store = open("s3", &json!({ "bucket": "states", "key": "key", "profile": "variables" }), &env);
    assert_eq!(store.read().unwrap().unwrap().bytes, b"KEY+role");
}

#[test]
fn the_ca_bundle_covers_the_sign_in_of_a_profile() {
    let certificates = Certificates::get();
    let (aws, root) = (Web::start(Some(certificates.server_config(false)), answer), root("north"));
    std::fs::write(root.0.path().join("ca.pem"), &certificates.authority).unwrap();
    let container = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*format!("{}/container", aws.url));
    for (profile, signer) in [("own", "OWN+own"), ("sso", "SSO-north"), ("container", "CONTAINER-+role")] {
        let env = env_of(&root, &aws, &[("AWS_PROFILE", profile), container]);
        assert!(read(&aws, &env, "/states/key").unwrap_err().to_string().contains("certificate"));
        assert_eq!(read(&aws, &env.with_vars([("AWS_CA_BUNDLE", "ca.pem")]), "/states/key").unwrap(), signer);
    }
    assert_eq!(read(&aws, &env_of(&root, &aws, &[("AWS_PROFILE", "trusting")]), "/states/key").unwrap(), "ONE+role");
}

#[test]
fn a_file_that_cannot_be_read_matters_only_if_credentials_may_be_in_it() {
    let (aws, root) = (Web::start(None, answer), root("any"));
    let env = env_of(&root, &aws, &[("AWS_SHARED_CREDENTIALS_FILE", "home")]);
    let error = read(&aws, &env, "/states/key").unwrap_err();
    assert!(error.to_string().starts_with("home cannot be read"), "{error}");
    let env = env.with_vars([("AWS_ACCESS_KEY_ID", "KEY"), ("AWS_SECRET_ACCESS_KEY", "s")]);
    assert_eq!(read(&aws, &env, "/states/key").unwrap(), "KEY");
}

/// The peers pass over the first profile of most of these, and go on to another identity.
#[test]
fn files_are_read_as_people_save_them() {
    let (aws, root) = (Web::start(None, answer), root("any"));
    let plain = "[default]\r\naws_access_key_id = KEY\r\naws_secret_access_key = s\r\n";
    let marked = format!("\u{feff}{plain}");
    for content in [
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [b"# caf\xe9\n", plain.as_bytes()].concat(),
        format!("{plain}[unclosed\naws_access_key_id = OTHER\n").into_bytes(),
    ] {
        std::fs::write(root.0.path().join("home/.aws/credentials"), content).unwrap();
        assert_eq!(read(&aws, &env_of(&root, &aws, &[]), "/states/key").unwrap(), "KEY");
    }
    std::fs::write(root.0.path().join("quoted"), plain.replace("default", "profile 'a b'")).unwrap();
    let env = env_of(&root, &aws, &[("AWS_CONFIG_FILE", "quoted"), ("AWS_PROFILE", "a b")]);
    assert_eq!(read(&aws, &env, "/states/key").unwrap(), "KEY");
}

#[test]
fn faulty_variables_do_not_give_way_to_the_instance() {
    let (aws, root) = (Web::start(None, answer), root("any"));
    for (name, cause) in [("AWS_DEFAULT_PROFILE", "does not exist"), ("AWS_ACCESS_KEY", "must both be set")] {
        let error = read(&aws, &env_of(&root, &aws, &[(name, "absent")]), "/states/key").unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_faulty_profile_does_not_give_way_to_the_instance() {
    let (aws, root) = (Web::start(None, answer), root("any"));
    for (profile, cause) in [
        ("absent", "\"absent\" does not exist"),
        ("default", "\"default\" does not exist"),
        ("circle", "is its own source"),
        ("roleless", "has source_profile and no role_arn"),
        ("mfa", "mfa_serial"),
        ("of-empty", "\"empty\" has no credentials"),
        ("half", "needs both"),
        ("no-account", "lacks sso_account_id, sso_role_name)"),
        ("only-url", "lacks sso_account_id, sso_role_name, sso_region)"),
        ("only-region", "lacks sso_account_id, sso_role_name, sso_start_url)"),
        ("failing", "ended with exit status: 3"),
        ("garbled", "did not print credentials"),
        ("variables", "must both be set"),
        ("container", "no AWS credentials"),
    ] {
        let error = read(&aws, &env_of(&root, &aws, &[("AWS_PROFILE", profile)]), "/states/key").unwrap_err();
        assert!(error.to_string().contains(cause) && !error.to_string().contains("hunter2"), "{profile}: {error}");
        assert_eq!((error.kind(), error.is_from_sign_in()), (ErrorKind::Invalid, true));
    }
}

#[test]
fn failures_are_told_apart() {
    let (aws, root) = (Web::start(None, answer), root("any"));
    let env = env_of(&root, &aws, &[("AWS_PROFILE", "one")]);
    for (status, kind) in [
        (403, ErrorKind::Denied),
        (404, ErrorKind::NotFound),
        (412, ErrorKind::Conflict),
        (503, ErrorKind::Unreachable),
        (400, ErrorKind::Unexpected),
    ] {
        let error = read(&aws, &env, &format!("/status/{status}")).unwrap_err();
        assert_eq!((error.kind(), error.is_from_sign_in()), (kind, false));
    }
    let silent = Web::start(None, |_| Answer::HANG_UP);
    assert_eq!(read(&silent, &env, "/states/key").unwrap_err().kind(), ErrorKind::Unreachable);
}

#[test]
fn a_refused_sign_in_is_not_a_refusal_by_the_store() {
    let (aws, root) = (Web::start(None, answer), root("any"));
    let env = env_of(&root, &aws, &[("AWS_PROFILE", "forbidden")]);
    let error = read(&aws, &env, "/states/key").unwrap_err();
    assert_eq!((error.kind(), error.is_from_sign_in()), (ErrorKind::Denied, true));
    let outcome = open("s3", &json!({ "bucket": "states", "key": "key" }), &env).read();
    assert!(matches!(outcome, Err(orogen_state::Error::NotSent(_))));
}

/// The signer, or else the error.
fn outcome(mut arguments: serde_json::Value, env: &Env) -> String {
    (arguments["bucket"], arguments["key"]) = ("states".into(), "key".into());
    match open("s3", &arguments, env).read() {
        Ok(stored) => String::from_utf8(stored.unwrap().bytes).unwrap(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn arguments_and_variables_rank_as_in_the_peers() {
    let (aws, root) = (Web::start(None, answer), root("any"));
    let keys = json!({ "access_key": "ARGUMENT", "secret_key": "s" });
    let mut keys_and_web = keys.clone();
    keys_and_web["assume_role_with_web_identity"] = json!({ "role_arn": "web", "web_identity_token": "token" });
    let file = ("AWS_SHARED_CREDENTIALS_FILE", "keys");
    let cases: [(_, &[_], _); _] = [
        (keys_and_web, &[], "ARGUMENT"),
        (keys, &[("AWS_DEFAULT_PROFILE", "absent")], "ARGUMENT"),
        (json!({ "shared_credentials_file": "keys" }), &[], "FILE-any"),
        (json!({ "shared_credentials_file": "absent" }), &[file], "FILE-any"),
        (json!({ "shared_credentials_files": ["absent"] }), &[file], "INSTANCE"),
        (json!({}), &[file, ("AWS_SECRET_ACCESS_KEY", "s")], "FILE-any"),
        (json!({ "skip_metadata_api_check": false }), &[("AWS_EC2_METADATA_DISABLED", "true")], "INSTANCE"),
    ];
    for (arguments, variables, signer) in cases {
        assert_eq!(outcome(arguments.clone(), &env_of(&root, &aws, variables)), signer, "{arguments} {variables:?}");
    }
    let skipping = json!({ "skip_metadata_api_check": true, "profile": "instance" });
    assert!(outcome(skipping, &env_of(&root, &aws, &[])).contains("no AWS credentials"));
}

#[test]
fn a_named_profile_must_exist_even_beside_keys() {
    let (aws, root) = (Web::start(None, answer), root("any"));
    let env = env_of(&root, &aws, &[("AWS_ACCESS_KEY_ID", "KEY"), ("AWS_SECRET_ACCESS_KEY", "s")]);
    for found in [
        outcome(json!({ "access_key": "ARGUMENT", "secret_key": "s", "profile": "absent" }), &env),
        outcome(json!({}), &env.with_vars([("AWS_PROFILE", "absent")])),
    ] {
        assert!(found.contains("\"absent\" does not exist"), "{found}");
    }
}

#[test]
fn an_empty_session_token_is_not_sent() {
    let (aws, root) = (StandIn::plain(|_, _| Answer::new(200, "")), root("any"));
    read(&aws.web, &env_of(&root, &aws.web, &[("AWS_PROFILE", "tokenless")]), "/states/key").unwrap();
    assert!(!aws.last("/states").headers.contains_key("x-amz-security-token"));
}

#[test]
fn an_instance_that_gives_no_token_is_asked_without_one() {
    for status in [Some(403), Some(404), Some(405), None] {
        let aws = Web::start(None, move |call| match call.uri.path() {
            "/latest/api/token" => status.map_or(Answer::HANG_UP, |status| Answer::new(status, "")),
            _ if call.headers.contains_key("x-aws-ec2-metadata-token") => Answer::new(401, ""),
            _ => answer(call),
        });
        let root = root("any");
        assert_eq!(outcome(json!({}), &env_of(&root, &aws, &[])), "INSTANCE");
        if status.is_some() {
            let env = env_of(&root, &aws, &[("AWS_EC2_METADATA_V1_DISABLED", "true")]);
            assert!(outcome(json!({}), &env).contains("no AWS credentials"));
            std::fs::write(root.0.path().join("home/.aws/config"), "[default]\nec2_metadata_v1_disabled = true")
                .unwrap();
            assert!(outcome(json!({}), &env_of(&root, &aws, &[])).contains("no AWS credentials"));
        }
    }
}

#[test]
fn an_instance_that_needs_tokens_is_asked_again_after_a_passing_failure() {
    let mut has_failed = false;
    let aws = Web::start(None, move |call| match call.uri.path() {
        "/latest/api/token" if !std::mem::replace(&mut has_failed, true) => Answer::HANG_UP,
        path if path.contains("meta-data") && call.header("x-aws-ec2-metadata-token") != "token" => {
            Answer::new(401, "")
        }
        _ => answer(call),
    });
    assert_eq!(outcome(json!({}), &env_of(&root("any"), &aws, &[])), "INSTANCE");
}
