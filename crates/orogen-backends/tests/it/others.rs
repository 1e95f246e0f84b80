//! The files, programs and variables of the other backends. Each stand-in refuses, quoting the credentials it was sent.

use orogen_host::Env;
use orogen_testkit::servers::{Answer, Certificates, Tunnel, Web};
use serde_json::json;

use crate::{Root, open};

fn refusal(kind: &str, arguments: &serde_json::Value, env: &Env) -> String {
    match open(kind, arguments, env).read() {
        Err(orogen_state::Error::Denied(text)) => text,
        other => panic!("{:?}", other.err()),
    }
}

#[test]
fn consul_reads_its_token_from_the_root() {
    let consul = Web::start(None, |call| Answer::new(403, call.header("x-consul-token").to_owned()));
    let root = Root::with(&[("token", "in-root"), ("home/token", "at-home")]);
    for (path, token) in [("token", "in-root"), ("~/token", "at-home")] {
        let env = root.env(&[("CONSUL_HTTP_ADDR", &consul.url), ("CONSUL_HTTP_TOKEN_FILE", path)]);
        assert!(refusal("consul", &json!({ "path": "state" }), &env).contains(token));
    }
}

#[test]
fn a_kubeconfig_runs_its_plugin_in_the_root() {
    let certificates = Certificates::get();
    let cluster = Web::start(Some(certificates.server_config(false)), |call| {
        Answer::json(403, &json!({ "message": call.header("authorization") }))
    });
    let script = r#"printf '{"status": {"token": "%s-%s"}}' "$WHO" "$(cat name)""#;
    let config = json!({
        "current-context": "it",
        "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
        "clusters": [{ "name": "it", "cluster": { "server": cluster.url, "certificate-authority": "ca.pem" } }],
        "users": [{ "name": "it", "user": { "exec": { "apiVersion": "v1", "command": "sh", "args": ["-c", script] } } }],
    });
    let root = Root::with(&[
        ("kube/config", &config.to_string()),
        ("kube/ca.pem", &certificates.authority),
        ("name", "north"),
    ]);
    let env = root.env(&[("KUBE_CONFIG_PATH", "kube/config"), ("WHO", "me")]);
    assert!(refusal("kubernetes", &json!({ "secret_suffix": "state" }), &env).contains("Bearer me-north"));
}

#[test]
fn google_credentials_are_found_from_the_root() {
    let google = Web::start(None, |call| match call.parameter("refresh_token") {
        Some(token) => Answer::json(200, &json!({ "access_token": token })),
        None => Answer::new(403, call.header("authorization").to_owned()),
    });
    let file = |token: &str| {
        json!({ "type": "authorized_user", "client_id": "i", "client_secret": "s", "refresh_token": token, "token_uri": google.url })
            .to_string()
    };
    let of_gcloud = "home/.config/gcloud/application_default_credentials.json";
    let root = Root::with(&[("user.json", &file("in-root")), (of_gcloud, &file("at-home"))]);
    let arguments = json!({ "bucket": "states", "storage_custom_endpoint": google.url });
    for (variable, token) in
        [("GOOGLE_CREDENTIALS", "in-root"), ("GOOGLE_APPLICATION_CREDENTIALS", "in-root"), ("UNREAD", "at-home")]
    {
        let env = root.env(&[(variable, "user.json"), ("GCE_METADATA_HOST", &google.address.to_string())]);
        assert!(refusal("gcs", &arguments, &env).contains(token), "{variable}");
    }
}

#[test]
fn az_is_that_of_the_root() {
    let certificates = Certificates::get();
    let azure = Web::start(Some(certificates.server_config(false)), |call| match call.uri.path() {
        "/metadata/endpoints" => {
            let authentication = json!({ "loginEndpoint": "https://127.0.0.1", "audiences": ["audience"] });
            Answer::json(200, &json!({ "authentication": authentication, "suffixes": { "storage": "azure.test" } }))
        }
        _ => Answer::new(403, "").header("x-ms-error-code", call.header("authorization")),
    });
    let proxy = Tunnel::https_proxy(azure.address.port());
    // With the shell as `az`, its first argument names the script.
    let script = r#"printf '{"accessToken": "%s"}' "$WHO""#;
    let root = Root::with(&[("account", script), ("ca.pem", &certificates.authority)]);
    std::os::unix::fs::symlink("/bin/sh", root.0.path().join("az")).unwrap();
    let env = root.env(&[
        ("PATH", root.0.path().to_str().unwrap()),
        ("WHO", "north"),
        ("ARM_METADATA_HOSTNAME", &azure.address.to_string()),
        ("HTTPS_PROXY", &proxy.address.to_string()),
        ("SSL_CERT_FILE", "ca.pem"),
    ]);
    let arguments = json!({ "storage_account_name": "a", "container_name": "c", "key": "k", "use_azuread_auth": true });
    assert!(refusal("azurerm", &arguments, &env).contains("Bearer north"));
}
