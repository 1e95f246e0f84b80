//! Where tokens come from, where they go, and logging in.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use base64::Engine;
use orogen_install::{Login, Network, Platform};
use orogen_testkit::registry::{Reply, Server, sha256};
use serde_json::json;

use crate::user::*;

#[test]
fn a_token_goes_to_its_own_host_alone() {
    let (user, (registry, widget_source), elsewhere) = (User::new(), widget_registry(), Server::start());
    user.write(
        ".terraform.d/credentials.tfrc.json",
        json!({ "credentials": { registry.host(): { "token": "secret" } } }).to_string(),
    );
    registry.serve("/v1/providers/acme/widget/versions", Reply::redirect("/moved"));
    registry.serve("/moved", Reply::redirect(&elsewhere.url("/versions")));
    elsewhere.serve("/versions", Reply::json(&json!({ "versions": [{ "version": "1.0.0" }] })));
    user.install_fresh("a", &widget_source).unwrap();
    for path in ["terraform.json", "/versions", "/moved", &Platform::current().arch] {
        assert_eq!(registry.received(path)[0].authorization(), Some("Bearer secret"), "{path}");
    }
    assert_eq!(registry.received(".zip")[0].authorization(), None);

    registry.serve("/.well-known/terraform.json", Reply::json(&json!({ "providers.v1": elsewhere.url("/v1/") })));
    assert_fails(user.install_fresh("b", &widget_source), "was not found");
    assert_eq!(elsewhere.received("").iter().map(|request| request.authorization()).collect::<Vec<_>>(), [None, None]);
}

#[test]
fn a_redirect_away_from_tls_is_refused() {
    let (user, (registry, widget_source)) = (User::new(), widget_registry());
    registry.serve("/v1/providers/acme/widget/versions", Reply::redirect(&format!("http://{}/plain", registry.host())));
    assert_fails(user.install_fresh("a", &widget_source), "less secure");
}

#[test]
fn the_environment_outranks_files() {
    let mut user = User::new();
    user.write(
        ".tofurc",
        "credentials \"My-Host.example\" { token = \"file\" }\ncredentials \"café.example\" { token = \"accented\" }",
    );
    assert_eq!(user.config().token("my-host.example").unwrap().as_deref(), Some("file"));
    assert_eq!(user.config().token("xn--caf-dma.example").unwrap().as_deref(), Some("accented"));
    let config = user.set("TF_TOKEN_my__host_example", "variable").config();
    assert_eq!(config.token("my-host.example").unwrap().as_deref(), Some("variable"));
    assert_eq!(config.token("my-host.example:8443").unwrap(), None);
    assert_fails(config.store_token("my-host.example", "new").map_err(|error| error.to_string()), "remove that block");
}

#[test]
#[cfg(unix)]
fn tokens_are_kept_in_a_private_file_or_by_a_helper() {
    use std::os::unix::fs::PermissionsExt;

    let user = User::new();
    let file =
        user.write(".terraform.d/credentials.tfrc.json", r#"{"credentials": {"kept.example": {"token": "old"}}}"#);
    user.config().store_token("a.example", "new").unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(user.config().token("a.example").unwrap().as_deref(), Some("new"));
    assert_eq!(
        [user.config().forget_token("a.example").unwrap(), user.config().forget_token("a.example").unwrap()],
        [true, false]
    );

    user.write(".tofurc", format!("credentials_helper \"vault\" {{ args = [{:?}] }}", user.path("")));
    let script = "#!/bin/sh\ncase $2 in get) cat \"$1/$3\" 2>/dev/null || echo {};; store) cat >\"$1/$3\";; forget) rm \"$1/$3\";; esac\n";
    // Copied by another process, since a file that this one has open for writing in any thread cannot be run.
    let helper = user.write(".terraform.d/plugins/source", script);
    assert!(
        std::process::Command::new("install")
            .arg(&helper)
            .arg(helper.with_file_name("terraform-credentials-vault"))
            .status()
            .unwrap()
            .success()
    );
    let config = user.config();
    config.store_token("b.example", "helped").unwrap();
    assert_eq!(
        [config.token("b.example").unwrap(), config.token("kept.example").unwrap()],
        [Some("helped".into()), Some("old".into())]
    );
    config.forget_token("b.example").unwrap();
    assert_eq!(config.token("b.example").unwrap(), None);
}

#[test]
fn login_exchanges_a_code_and_its_proof_for_a_token() {
    let (user, host) = (User::new(), Server::start());
    host.serve(
        "/.well-known/terraform.json",
        Reply::json(&json!({ "login.v1": { "client": "cli", "authz": "/authorize", "token": "/token" } })),
    );
    host.serve("/token", Reply::json(&json!({ "access_token": "granted", "token_type": "bearer" })));
    let config = user.config();
    let network = Network::new(&config, &user);
    let Login::OAuth(flow) = Login::start(&network, &host.host()).unwrap() else { panic!("expected OAuth") };
    let asked: BTreeMap<_, _> = flow.page.query_pairs().into_owned().collect();
    let port = url::Url::parse(&asked["redirect_uri"]).unwrap().port().unwrap();
    let visit = |query: String| {
        let mut browser = TcpStream::connect(("127.0.0.1", port)).unwrap();
        browser.write_all(format!("GET /login?{query} HTTP/1.1\r\n\r\n").as_bytes()).unwrap();
        browser
    };
    let (mut forged, _genuine) =
        (visit("code=forged&state=wrong".into()), visit(format!("code=genuine&state={}", asked["state"])));
    assert_eq!(flow.finish(&network).unwrap(), "granted");

    let mut refusal = String::new();
    forged.read_to_string(&mut refusal).unwrap();
    assert!(refusal.starts_with("HTTP/1.1 400"));
    let sent: BTreeMap<_, _> =
        url::form_urlencoded::parse(host.received("/token")[0].body.as_bytes()).into_owned().collect();
    assert_eq!((sent["code"].as_str(), &sent["redirect_uri"]), ("genuine", &asked["redirect_uri"]));
    let challenge = base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(&asked["code_challenge"]).unwrap();
    assert_eq!(hex::encode(challenge), sha256(sent["code_verifier"].as_bytes()));
}
