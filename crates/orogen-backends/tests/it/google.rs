//! Signing in to Google. The requests expected here are those that the peers make.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::hmac;
use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_2048_8192_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_state::{Error, StateStore};
use orogen_testkit::servers::Answer;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::stand_in::{StandIn, verified};
use crate::{Root, open};

const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";
const IMPERSONATION: &str = "/v1/projects/-/serviceAccounts/last@p.test:generateAccessToken";

/// Token services, a metadata server that is not ready at first, AWS's, and an empty bucket.
fn google() -> StandIn {
    StandIn::plain(|call, earlier| match call.uri.path() {
        "/refusal" => Answer::json(400, &json!({ "error": "invalid_grant", "error_description": "Sign in again." })),
        "/token" => Answer::json(200, &json!({ "access_token": format!("granted-{earlier}"), "expires_in": 3599 })),
        IMPERSONATION => Answer::json(200, &json!({ "accessToken": "other", "expireTime": "2099-01-01T00:00:00Z" })),
        "/subject" => Answer::json(200, &json!({ "value": call.header("x-job") })),
        "/computeMetadata/v1/instance/service-accounts/default/token" => match earlier {
            0 => Answer::new(503, "not ready"),
            _ => Answer::json(200, &json!({ "access_token": call.header("metadata-flavor"), "expires_in": 3599 })),
        },
        "/aws/session" if call.method == "PUT" => Answer::new(200, "session"),
        path if path.starts_with("/aws/") && call.header("x-aws-ec2-metadata-token") != "session" => {
            Answer::new(401, "")
        }
        "/aws/zone" => Answer::new(200, "eu-west-1b"),
        "/aws/roles" => Answer::new(200, "role"),
        "/aws/roles/role" => {
            Answer::json(200, &json!({ "AccessKeyId": "id", "SecretAccessKey": "key", "Token": "a+b" }))
        }
        _ => Answer::new(404, "No such object"),
    })
}

fn store(google: &StandIn, root: &Root, variables: &[(&str, &str)]) -> Box<dyn StateStore> {
    let env = root.env(variables).with_vars([("GCE_METADATA_HOST", google.web.address.to_string())]);
    open("gcs", &json!({ "bucket": "states", "storage_custom_endpoint": google.web.url }), &env)
}

/// The token and the quota project with which the bucket is read.
fn sign_in(google: &StandIn, file: &Value, variables: &[(&str, &str)]) -> Result<[String; 2], String> {
    let script = r#"printf '{"version": 1, "success": true, "token_type": "%s", "id_token": "%s-%s"}' \
        "$GOOGLE_EXTERNAL_ACCOUNT_TOKEN_TYPE" "$GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE" "$WHO$GOOGLE_EXTERNAL_ACCOUNT_IMPERSONATED_EMAIL""#;
    let root = Root::with(&[("file.json", &format!("\u{feff}{file}")), ("subject", "in-file\n"), ("program", script)]);
    let variables = [&[("GOOGLE_APPLICATION_CREDENTIALS", "file.json")], variables].concat();
    store(google, &root, &variables).read().map_err(|error| error.to_string())?;
    Ok(["authorization", "x-goog-user-project"].map(|name| google.last("/storage").header(name).to_owned()))
}

fn with(mut file: Value, more: &Value) -> Value {
    file.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    file
}

fn user(url: &str) -> Value {
    json!({ "type": "authorized_user", "client_id": "i", "client_secret": "s", "refresh_token": "r", "token_uri": url })
}

fn external(google: &StandIn, source: &Value) -> Value {
    json!({
        "type": "external_account", "audience": "pool", "subject_token_type": JWT, "token_url": google.url("/token"),
        "credential_source": source,
    })
}

#[test]
fn a_service_account_signs_its_request() {
    let (google, key) = (google(), RsaKeyPair::generate(aws_lc_rs::rsa::KeySize::Rsa2048).unwrap());
    let der = STANDARD.encode(key.as_der().unwrap().as_ref());
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{der}\n-----END PRIVATE KEY-----\n");
    let file = json!({
        "type": "service_account", "client_email": "ci@p.test", "private_key": pem, "private_key_id": "first",
        "token_uri": google.url("/token"),
    });
    let read = |token: &str| verified(token, &RSA_PKCS1_2048_8192_SHA256, key.public_key().as_ref());
    assert_eq!(sign_in(&google, &file, &[]).unwrap(), ["Bearer granted-0", ""]);
    let [header, claims] = read(&google.last("/token").parameter("assertion").unwrap());
    assert_eq!(
        [&header["kid"], &claims["iss"], &claims["aud"]],
        [&json!("first"), &file["client_email"], &file["token_uri"]]
    );

    let sovereign = with(file, &json!({ "universe_domain": "google.test" }));
    assert!(sign_in(&google, &sovereign, &[]).unwrap_err().contains("for the universe_domain google.test"));
    let [bearer, _] = sign_in(&google, &sovereign, &[("GOOGLE_CLOUD_UNIVERSE_DOMAIN", "google.test")]).unwrap();
    assert_eq!(read(bearer.trim_start_matches("Bearer "))[1]["sub"], "ci@p.test");
}

#[test]
fn the_files_of_gcloud_are_honoured() {
    let google = google();
    let billed = with(user(&google.url("/token")), &json!({ "quota_project_id": "billed" }));
    assert_eq!(sign_in(&google, &billed, &[]).unwrap(), ["Bearer granted-0", "billed"]);
    assert_eq!(sign_in(&google, &billed, &[("GOOGLE_CLOUD_QUOTA_PROJECT", "chosen")]).unwrap()[1], "chosen");

    let workforce = json!({ "type": "external_account_authorized_user", "token_url": google.url("/token") });
    sign_in(&google, &with(user(""), &workforce), &[]).unwrap();
    let request = google.last("/token");
    assert_eq!((request.header("authorization"), request.parameter("refresh_token")), ("Basic aTpz", Some("r".into())));

    let chain = json!({
        "type": "impersonated_service_account", "source_credentials": external(&google, &json!({ "file": "subject" })),
        "delegates": ["middle@p.test"], "service_account_impersonation_url": google.url(IMPERSONATION),
    });
    assert_eq!(sign_in(&google, &chain, &[]).unwrap()[0], "Bearer other");
    let request = google.last(IMPERSONATION);
    let body: Value = serde_json::from_slice(&request.body).unwrap();
    assert_eq!(request.header("authorization"), "Bearer granted-3");
    assert_eq!(body["delegates"], json!(["projects/-/serviceAccounts/middle@p.test"]));
}

#[test]
fn an_external_account_trades_a_token_from_each_source() {
    let google = google();
    let sent = |name| google.last("/token").parameter(name).unwrap_or_default();
    let program = json!({ "executable": { "command": "sh program" } });
    let format = json!({ "type": "json", "subject_token_field_name": "value" });
    let url = json!({ "url": google.url("/subject"), "headers": { "x-job": "of-job" }, "format": format });
    let variables = [("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1"), ("WHO", "me")];
    for (source, subject) in [(&json!({ "file": "subject" }), "in-file"), (&url, "of-job"), (&program, "pool-me")] {
        sign_in(&google, &external(&google, source), &variables).unwrap();
        assert_eq!([sent("subject_token"), sent("audience")], [subject, "pool"]);
    }
    assert!(sign_in(&google, &external(&google, &program), &[]).unwrap_err().contains("ALLOW_EXECUTABLES"));
    let hung = external(&google, &json!({ "executable": { "command": "sleep 600", "timeout_millis": 1 } }));
    assert!(sign_in(&google, &hung, &variables).unwrap_err().contains("timed out"));

    let workforce = with(external(&google, &url), &json!({ "workforce_pool_user_project": "billed" }));
    sign_in(&google, &workforce, &[]).unwrap();
    assert_eq!(sent("options"), r#"{"userProject":"billed"}"#);
    sign_in(&google, &with(workforce, &json!({ "client_id": "i", "client_secret": "s" })), &[]).unwrap();
    assert_eq!([google.last("/token").header("authorization"), &sent("options")], ["Basic aTpz", ""]);
    assert_eq!(google.last("/subject").header("authorization"), "");
}

#[test]
fn an_aws_identity_signs_a_request_that_aws_would_accept() {
    let google = google();
    let source = json!({
        "environment_id": "aws1", "region_url": google.url("/aws/zone"), "url": google.url("/aws/roles"),
        "imdsv2_session_token_url": google.url("/aws/session"),
        "regional_cred_verification_url": "https://sts.{region}.aws.test?Action=GetCallerIdentity&Version=2011-06-15",
    });
    let file =
        with(external(&google, &source), &json!({ "service_account_impersonation_url": google.url(IMPERSONATION) }));
    let keys = [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "key"), ("AWS_SESSION_TOKEN", "a+b")];
    for (variables, region) in
        [(vec![], "eu-west-1"), ([&keys[..], &[("AWS_REGION", "us-east-2")]].concat(), "us-east-2")]
    {
        assert_eq!(sign_in(&google, &file, &variables).unwrap()[0], "Bearer other");
        let escaped = google.last("/token").parameter("subject_token").unwrap();
        let request: Value =
            serde_json::from_str(&url::form_urlencoded::parse(escaped.as_bytes()).next().unwrap().0).unwrap();
        let headers = request["headers"].as_array().unwrap();
        let header =
            |name: &str| headers.iter().find(|header| header["key"] == name).unwrap()["value"].as_str().unwrap();
        assert_eq!([header("x-amz-security-token"), header("x-goog-cloud-target-resource")], ["a+b", "pool"]);

        let names = ["host", "x-amz-date", "x-amz-security-token", "x-goog-cloud-target-resource"];
        let lines = names.map(|name| format!("{name}:{}\n", header(name))).concat();
        let digest = |text: &str| hex::encode(Sha256::digest(text));
        let canonical = format!(
            "POST\n/\nAction=GetCallerIdentity&Version=2011-06-15\n{lines}\n{}\n{}",
            names.join(";"),
            digest("")
        );
        let scope = format!("{}/{region}/sts/aws4_request", &header("x-amz-date")[..8]);
        let text = format!("AWS4-HMAC-SHA256\n{}\n{scope}\n{}", header("x-amz-date"), digest(&canonical));
        let signature = scope.split('/').chain([text.as_str()]).fold(b"AWS4key".to_vec(), |key, part| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        });
        assert!(header("Authorization").ends_with(&hex::encode(signature)), "{request}");
    }
}

#[test]
fn a_fault_is_explained() {
    let google = google();
    let refused =
        with(external(&google, &json!({ "file": "subject" })), &json!({ "token_url": google.url("/refusal") }));
    for (file, expected) in [
        (user(&google.url("/refusal")), "Sign in again."),
        (refused, "Sign in again."),
        (external(&google, &json!({ "file": "absent" })), "absent cannot be read"),
        (external(&google, &json!({ "certificate": {} })), "a file, a URL, a program or AWS"),
        (json!({ "type": "gdch_service_account" }), "\"gdch_service_account\" are not supported"),
        (json!({ "type": "service_account", "private_key": "s3cret" }), "not an RSA key"),
        (json!("s3cret"), "not a JSON object"),
    ] {
        let error = sign_in(&google, &file, &[]).unwrap_err();
        assert!(error.contains(expected) && !error.contains("s3cret"), "{error}");
    }
}

#[test]
fn a_metadata_server_that_is_not_ready_is_asked_again() {
    let (google, root) = (google(), Root::with(&[]));
    store(&google, &root, &[]).read().unwrap();
    assert_eq!(google.last("/storage").header("authorization"), "Bearer Google");
}

#[test]
fn a_refused_token_is_renewed_once() {
    let google = StandIn::plain(|call, earlier| match (call.uri.path(), call.header("authorization")) {
        ("/token", _) => Answer::json(200, &json!({ "access_token": earlier.to_string(), "expires_in": 3599 })),
        (_, "Bearer 1") if earlier < 3 => Answer::new(404, ""),
        _ => Answer::new(401, ""),
    });
    let root = Root::with(&[]);
    let mut store = store(&google, &root, &[("GOOGLE_CREDENTIALS", &user(&google.url("/token")).to_string())]);
    assert!(store.read().is_ok() && store.read().is_ok());
    assert_eq!(google.calls("/token").len(), 2);
    assert!(matches!(store.read(), Err(Error::Denied(_))));
    assert_eq!(google.calls("/token").len(), 3);
}

#[test]
fn an_emulator_is_sent_no_credentials() {
    let (google, root) = (google(), Root::with(&[]));
    let env = root.env(&[("STORAGE_EMULATOR_HOST", &google.web.url), ("GOOGLE_OAUTH_ACCESS_TOKEN", "s3cret")]);
    open("gcs", &json!({ "bucket": "states", "universe_domain": "google.test" }), &env).read().unwrap();
    assert_eq!(google.last("/storage").header("authorization"), "");
}

#[test]
fn modules_are_fetched_with_the_same_sign_in() {
    let google = google();
    let file = with(external(&google, &json!({ "file": "subject" })), &json!({ "quota_project_id": "billed" }));
    let root = Root::with(&[("file.json", &file.to_string()), ("subject", "in-file")]);
    let headers =
        orogen_backends::google::default_headers(&root.env(&[("GOOGLE_APPLICATION_CREDENTIALS", "file.json")]));
    let expected = [("authorization", "Bearer granted-0"), ("x-goog-user-project", "billed")];
    assert_eq!(headers.unwrap(), expected.map(|(name, value)| (name.to_owned(), value.to_owned())));
}

#[test]
fn an_external_account_impersonates_as_its_file_says() {
    let google = google();
    let plain = external(&google, &json!({ "file": "subject", "url": "" }));
    let unset = with(plain.clone(), &json!({ "service_account_impersonation_url": "" }));
    assert_eq!(sign_in(&google, &unset, &[]).unwrap()[0], "Bearer granted-0");

    let impersonation = json!({
        "service_account_impersonation_url": google.url(IMPERSONATION),
        "service_account_impersonation": { "token_lifetime_seconds": 7200 },
    });
    assert_eq!(sign_in(&google, &with(plain, &impersonation), &[]).unwrap()[0], "Bearer other");
    let request = google.last(IMPERSONATION);
    assert_eq!(request.header("authorization"), "Bearer granted-1");
    assert_eq!(serde_json::from_slice::<Value>(&request.body).unwrap()["lifetime"], "7200s");

    let program = with(external(&google, &json!({ "executable": { "command": "sh program" } })), &impersonation);
    sign_in(&google, &program, &[("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1")]).unwrap();
    assert_eq!(google.last("/token").parameter("subject_token").unwrap(), "pool-last@p.test");
}

#[test]
fn delegates_mean_nothing_without_an_account() {
    let (google, root) = (google(), Root::with(&[]));
    let arguments = json!({
        "bucket": "states", "storage_custom_endpoint": google.web.url, "access_token": "own",
        "impersonate_service_account_delegates": ["middle@p.test"],
    });
    open("gcs", &arguments, &root.env(&[])).read().unwrap();
    assert_eq!(google.last("/storage").header("authorization"), "Bearer own");
}

#[test]
fn a_secret_in_place_of_a_path_is_not_shown() {
    let (google, root) = (google(), Root::with(&[("a-directory-with-a-long-name/file", "")]));
    let error =
        |path: &str| store(&google, &root, &[("GOOGLE_APPLICATION_CREDENTIALS", path)]).read().unwrap_err().to_string();
    for secret in [
        r#"{"key":"s3cret"}"#,
        "-----BEGIN KEY-----\ns3cret/a\n-----END KEY-----",
        "/s3cretMIIEvQIBADANBgkqhkiG9w0/BAQEFAASC",
        "eyJhbGciOiJSUzI1NiJ9.s3cret.c2ln",
        "s3cret00-0000-0000-0000-000000000000",
    ] {
        let error = error(secret);
        assert!(error.contains("is not shown") && !error.contains("s3cret"), "{error}");
    }
    for path in ["~/keys/application_default_credentials.json", "a-directory-with-a-long-name/absent"] {
        assert!(error(path).contains(&format!("{path} cannot be read")), "{}", error(path));
    }
}
