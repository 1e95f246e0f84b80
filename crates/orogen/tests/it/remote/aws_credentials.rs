//! Where the `s3` backend finds its credentials, against a stand-in that notes which key signs.
//! The peer is Terraform, since OpenTofu has no `endpoints.sso`.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use orogen_testkit::Finished;
use orogen_testkit::servers::{Answer, Call, Web};
use serde_json::json;

use super::{GATE, Site, Tool, mentions};

const EXPIRY: &str = "2099-01-01T00:00:00Z";

const CREDENTIALS: &str = "[default]\naws_access_key_id = DEFAULT\naws_secret_access_key = s3cret\n\
                           [keys]\naws_access_key_id = PROFILE\naws_secret_access_key = s3cret\n";

const LOOSE_CREDENTIALS: &str = r#"
before = any section
[indented]
  region = eu-west-1
  aws_access_key_id = INDENTED
  aws_secret_access_key = s3cret
[ with spaces ] # and a comment
AWS_ACCESS_KEY_ID: "QUOTED" ; and another
a stray line
aws_secret_access_key = 's3cret'
s3 =
  aws_access_key_id = NESTED
"#;

const PROFILES: &str = "
[profile program]
credential_process = cat process.json
[profile asking]
credential_process = echo Enter the code >&2; cat process.json
[profile role]
role_arn = arn:aws:iam::111122223333:role/ci
source_profile = keys
[profile sso]
sso_session = work
sso_account_id = 111122223333
sso_role_name = admin
[sso-session work]
sso_start_url = https://sso.example/start
sso_region = eu-west-1
[profile keys-first]
aws_access_key_id = KEYS-FIRST
aws_secret_access_key = s3cret
credential_process = cat process.json
[profile program-role]
role_arn = arn:aws:iam::111122223333:role/ci
credential_process = cat process.json
[profile machine-role]
role_arn = arn:aws:iam::111122223333:role/ci
[profile own-source]
role_arn = arn:aws:iam::111122223333:role/ci
source_profile = own-source
aws_access_key_id = OWN
aws_secret_access_key = s3cret
[profile past-own-source]
role_arn = arn:aws:iam::111122223333:role/ci
source_profile = own-source
[profile bare]
region = eu-west-1
[profile orphan]
role_arn = arn:aws:iam::111122223333:role/ci
source_profile = absent
[profile signed-out]
sso_start_url = https://sso.example/other
sso_region = eu-west-1
sso_account_id = 111122223333
sso_role_name = admin
";

/// Named for the SHA-1 of `work`.
const SSO_CACHE: &str = ".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json";

fn signer(call: &Call) -> &str {
    call.header("authorization").split_once("Credential=").and_then(|(_, rest)| rest.split('/').next()).unwrap_or("")
}

/// SSO, STS, a container's credential service, and an empty bucket.
fn answer(call: &Call, signers: &Mutex<BTreeSet<String>>) -> Answer {
    let session = |action: &str, key: &str| {
        let credentials = format!(
            "<AccessKeyId>{key}</AccessKeyId><SecretAccessKey>s3cret</SecretAccessKey>\
             <SessionToken>s3cret</SessionToken><Expiration>{EXPIRY}</Expiration>"
        );
        let result = format!("<{action}Result><Credentials>{credentials}</Credentials></{action}Result>");
        Answer::new(200, format!("<{action}Response>{result}</{action}Response>"))
    };
    match (call.uri.path(), call.parameter("Action").as_deref()) {
        (_, Some(action @ "AssumeRole")) => session(action, &format!("ROLE-OF-{}", signer(call))),
        (_, Some(action @ "AssumeRoleWithWebIdentity")) => {
            session(action, &call.parameter("WebIdentityToken").unwrap().to_uppercase())
        }
        ("/federation/credentials", _) if call.header("x-amz-sso_bearer_token") == "signed-in" => {
            let role = json!({ "accessKeyId": "SSO", "secretAccessKey": "s3cret", "sessionToken": "s3cret", "expiration": 4_070_908_800_000_u64 });
            Answer::json(200, &json!({ "roleCredentials": role }))
        }
        ("/container", _) => Answer::json(
            200,
            &json!({ "AccessKeyId": "CONTAINER", "SecretAccessKey": "s3cret", "Token": "s3cret", "Expiration": EXPIRY }),
        ),
        (path, _) if path.starts_with("/states") => {
            signers.lock().unwrap().insert(signer(call).to_owned());
            match call.parameter("list-type") {
                Some(_) => Answer::new(200, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"),
                None => Answer::new(404, "<Error><Code>NoSuchKey</Code></Error>"),
            }
        }
        _ => Answer::new(403, ""),
    }
}

#[test]
fn signs_with_the_same_key_as_terraform() {
    let signers = Arc::<Mutex<BTreeSet<String>>>::default();
    let noted = signers.clone();
    let aws = Web::start(None, move |call| answer(&call, &noted));
    let url = &aws.url;
    let init = |tool: Tool, arguments: &str, variables: &[(&str, &str)], has_default_profile: bool| {
        let declared = format!(
            "bucket = \"states\"\nkey = \"k\"\nuse_path_style = true\nskip_credentials_validation = true\n\
             skip_requesting_account_id = true\nendpoints = {{ s3 = {url:?}, sts = {url:?}, sso = {url:?} }}\n{arguments}"
        );
        let desk = Site::new("s3", declared, "").checkout(GATE);
        let credentials = if has_default_profile { CREDENTIALS } else { "" };
        desk.files.write(".aws/config", PROFILES).write(".aws/credentials", credentials).write("token", "web");
        desk.files.write("loose", LOOSE_CREDENTIALS);
        desk.files.write(SSO_CACHE, json!({ "accessToken": "signed-in", "expiresAt": EXPIRY }).to_string());
        desk.files.write("process.json", r#"{"Version": 1, "AccessKeyId": "PROGRAM", "SecretAccessKey": "s3cret"}"#);
        let mut command = desk.command(tool, &["init", "-no-color"]);
        command.env("HOME", desk.files.dir()).env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        // A client that overlooked an endpoint would still reach only the stand-in.
        command.env("HTTPS_PROXY", url).env_remove("AWS_ENDPOINT_URL");
        Finished::of(command.envs(variables.iter().copied()))
    };

    let keys = [("AWS_ACCESS_KEY_ID", "ENVIRONMENT"), ("AWS_SECRET_ACCESS_KEY", "s3cret")];
    let web = [("AWS_WEB_IDENTITY_TOKEN_FILE", "token"), ("AWS_ROLE_ARN", "arn:aws:iam::111122223333:role/ci")];
    let container = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*format!("{url}/container"));
    let role = "assume_role = { role_arn = \"arn:aws:iam::111122223333:role/ci\" }";
    let cases: [(_, &[_], _); _] = [
        ("access_key = \"ARGUMENT\"\nsecret_key = \"s3cret\"", &keys, "ARGUMENT"),
        ("", &keys, "ENVIRONMENT"),
        ("", &[], "DEFAULT"),
        ("", &[("AWS_PROFILE", "keys")], "PROFILE"),
        ("", &[keys[0], keys[1], ("AWS_PROFILE", "keys")], "ENVIRONMENT"),
        ("profile = \"keys\"", &keys, "PROFILE"),
        ("profile = \"program\"", &[], "PROGRAM"),
        ("profile = \"role\"", &[], "ROLE-OF-PROFILE"),
        ("profile = \"sso\"", &[], "SSO"),
        (role, &[("AWS_PROFILE", "sso")], "ROLE-OF-SSO"),
        ("", &[("AWS_DEFAULT_PROFILE", "keys")], "PROFILE"),
        ("", &[("AWS_DEFAULT_PROFILE", "keys"), ("AWS_PROFILE", "program")], "PROGRAM"),
        ("", &[("AWS_ACCESS_KEY", "OLDER"), ("AWS_SECRET_KEY", "s3cret"), web[0], web[1]], "OLDER"),
        ("shared_credentials_files = [\"~/absent\", \"$HOME/loose\"]", &[("AWS_PROFILE", "indented")], "INDENTED"),
        ("shared_credentials_files = [\"$${HOME}/loose\"]", &[("AWS_PROFILE", "with spaces")], "QUOTED"),
        ("profile = \"keys-first\"", &[], "KEYS-FIRST"),
        ("profile = \"program-role\"", &[], "ROLE-OF-PROGRAM"),
        ("profile = \"machine-role\"", &[container], "ROLE-OF-CONTAINER"),
        ("profile = \"past-own-source\"", &[], "ROLE-OF-ROLE-OF-OWN"),
        ("", &web, "WEB"),
        ("", &[container], "CONTAINER"),
        ("profile = \"bare\"", &[container], "CONTAINER"),
    ];
    for tool in [Tool::Terraform, Tool::Orogen].into_iter().filter(|tool| tool.program().is_some()) {
        for (arguments, variables, key) in cases {
            init(tool, arguments, variables, key != "CONTAINER").succeeds();
            assert_eq!(
                Vec::from_iter(std::mem::take(&mut *signers.lock().unwrap())),
                [key],
                "{arguments} {variables:?}"
            );
        }
    }
    // A profile that cannot sign in must not give way to another identity.
    for (profile, cause) in
        [("signed-out", "no AWS credentials"), ("absent", "does not exist"), ("orphan", "does not exist")]
    {
        mentions(init(Tool::Orogen, "", &[("AWS_PROFILE", profile), container], true).exits(1), cause);
    }
    assert!(signers.lock().unwrap().is_empty());
    mentions(init(Tool::Orogen, "profile = \"asking\"", &[], true).succeeds(), "Enter the code");
}
