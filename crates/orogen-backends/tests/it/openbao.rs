//! The `openbao` key provider's way to its server.

use orogen_backends::{Arguments, keys};
use orogen_testkit::registry::{Reply, Server};
use orogen_testkit::servers::{Answer, Call, Certificates, Web};
use serde_json::json;

use crate::{Root, value};

const PATH: &str = "/v1/transit/datakey/plaintext/state";

fn data_key() -> serde_json::Value {
    json!({ "data": { "plaintext": "a2V5", "ciphertext": "vault:v1:x" } })
}

fn transit(call: Call) -> Answer {
    let is_welcome = call.header("x-vault-token") == "t" && call.header("x-vault-request") == "true";
    if is_welcome && call.uri.path() == PATH { Answer::json(200, &data_key()) } else { Answer::new(403, "") }
}

fn generate(root: &Root, variables: &[(&str, &str)]) -> Result<(), String> {
    let (arguments, env) = (value(&json!({ "key_name": "state", "token": "t" })), root.env(variables));
    let provider = (keys::kind("openbao").unwrap().build)(Arguments::new(&arguments, &env));
    assert_eq!(provider.map_err(|error| error.to_string())?.generate(None)?.key, b"key");
    Ok(())
}

#[test]
fn a_standby_node_leads_to_the_active_one() {
    let (root, active) = (Root::with(&[]), Web::start(None, transit));
    let target = format!("{}{PATH}", active.url);
    let redirect = move |_| Answer::new(307, "").header("location", &target);
    let standby = Web::start(None, redirect.clone());
    generate(&root, &[("BAO_ADDR", &standby.url)]).unwrap();
    assert!(
        generate(&root, &[("BAO_ADDR", &standby.url), ("BAO_DISABLE_REDIRECTS", "1")]).unwrap_err().contains("307")
    );

    let secure = Web::start(Some(Certificates::get().server_config(false)), redirect);
    assert!(
        generate(&root, &[("BAO_ADDR", &secure.url), ("BAO_SKIP_VERIFY", "1")]).unwrap_err().contains("less secure")
    );
}

#[test]
fn the_variables_for_certificates_are_honoured() {
    let (server, certificate) = Server::self_signed();
    server.serve(PATH, Reply::json(&data_key()));
    let (root, url) = (Root::with(&[("trusted/own.pem", &certificate)]), server.url(""));
    let with = |variables: &[(&str, &str)]| generate(&root, &[&[("BAO_ADDR", url.as_str())], variables].concat());
    assert!(with(&[]).unwrap_err().contains("certificate"));
    with(&[("BAO_SKIP_VERIFY", "true")]).unwrap();
    with(&[("VAULT_SKIP_VERIFY", "true")]).unwrap();
    with(&[("VAULT_SKIP_VERIFY", "true"), ("BAO_SKIP_VERIFY", "")]).unwrap_err();
    with(&[("BAO_CACERT", "trusted/own.pem")]).unwrap();
    with(&[("BAO_CACERT_BYTES", &certificate)]).unwrap();
    with(&[("BAO_CAPATH", "trusted")]).unwrap();
    with(&[("BAO_CAPATH", "trusted"), ("BAO_TLS_SERVER_NAME", "other.test")]).unwrap_err();

    let certificates = Certificates::get();
    let strict = Web::start(Some(certificates.server_config(true)), transit);
    let root = Root::with(&[("client.pem", &certificates.client), ("client.key", &certificates.client_key)]);
    let variables = [
        ("BAO_ADDR", strict.url.as_str()),
        ("BAO_CACERT_BYTES", &certificates.authority),
        ("BAO_CLIENT_CERT", "client.pem"),
        ("BAO_CLIENT_KEY", "client.key"),
    ];
    generate(&root, &variables).unwrap();
    generate(&root, &variables[..2]).unwrap_err();
}

#[test]
fn the_variables_for_routes_and_retries_are_honoured() {
    let (root, working, lagging) = (Root::with(&[]), Web::start(None, transit), Server::plain());
    lagging.serve(PATH, Reply::status(412));
    let url = lagging.url("");
    let with = |variables: &[(&str, &str)]| generate(&root, &[&[("BAO_ADDR", url.as_str())], variables].concat());
    for name in ["BAO_AGENT_ADDR", "BAO_PROXY_ADDR", "VAULT_HTTP_PROXY"] {
        with(&[(name, &working.url), ("BAO_CLIENT_TIMEOUT", "1m30s")]).unwrap();
    }
    assert!(with(&[("BAO_MAX_RETRIES", "1")]).unwrap_err().contains("412"));
    assert_eq!(lagging.received(PATH).len(), 2);
    for name in ["BAO_CLIENT_TIMEOUT", "BAO_MAX_RETRIES", "VAULT_SRV_LOOKUP"] {
        assert!(with(&[(name, "true")]).unwrap_err().contains(name));
    }
}
