//! Signing in to a cluster. The requests expected here are those that the peers make.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use jiff::{SignedDuration, Timestamp};
use orogen_backends::Arguments;
use orogen_backends::remote::KINDS;
use orogen_state::StateStore;
use orogen_testkit::servers::{Answer, Call, Certificates, Tunnel};
use orogen_testkit::wait_until;
use serde_json::{Value, json};

use crate::stand_in::StandIn;
use crate::{Root, open, value};

/// A cluster with no state, which refuses the token `expired`. It is an OIDC issuer too.
fn answer(call: &Call, _: usize) -> Answer {
    match call.uri.path() {
        "/.well-known/openid-configuration" => {
            Answer::json(200, &json!({ "token_endpoint": format!("https://{}/token", call.header("host")) }))
        }
        "/token" if call.header("authorization") == "Basic aTpz" => {
            Answer::json(200, &json!({ "id_token": id_token(4_000_000_000), "refresh_token": "second" }))
        }
        _ if call.header("authorization") == "Bearer expired" => Answer::new(401, ""),
        path if path.ends_with("/secrets") => Answer::json(200, &json!({ "items": [] })),
        _ => Answer::new(404, ""),
    }
}

fn id_token(expiry: u64) -> String {
    format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(json!({ "exp": expiry }).to_string()))
}

/// `cluster` is the inside of a YAML mapping.
fn root(cluster: &str, user: &Value) -> Root {
    let config = format!(
        "# Mine.
current-context: it
contexts: [{{ name: it, context: {{ cluster: it, user: it }} }}]
clusters: [{{ name: it, cluster: {{ certificate-authority: ca.pem, {cluster} }} }}]
users: [{{ name: it, user: {user} }}]
"
    );
    Root::with(&[("kube/config", &config), ("kube/ca.pem", &Certificates::get().authority)])
}

fn root_of(cluster: &StandIn, user: &Value) -> Root {
    root(&format!("server: {:?}", cluster.web.url), user)
}

fn store(root: &Root) -> Box<dyn StateStore> {
    open("kubernetes", &json!({ "secret_suffix": "app", "config_path": "kube/config" }), &root.env(&[]))
}

fn plugin(script: &str) -> Value {
    json!({ "exec": { "apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script] } })
}

fn write_status(root: &Root, status: &Value) {
    std::fs::write(root.0.path().join("answer"), json!({ "status": status }).to_string()).unwrap();
}

#[test]
fn in_cluster_config_wins_over_a_kubeconfig() {
    let root = root("server: 'https://127.0.0.1:1'", &json!({}));
    let arguments = value(&json!({ "secret_suffix": "app", "config_path": "kube/config" }));
    let connect = KINDS.iter().find(|kind| kind.name == "kubernetes").unwrap().connect;
    let error = connect(Arguments::new(&arguments, &root.env(&[("KUBE_IN_CLUSTER_CONFIG", "true")]))).err().unwrap();
    assert!(error.to_string().contains("KUBERNETES_SERVICE_HOST"), "{error}");
}

#[test]
fn a_plugins_token_is_renewed_when_it_expires_or_is_refused() {
    let cluster = StandIn::with_tls(answer);
    let root = root_of(&cluster, &plugin("cat answer"));
    let mut store = store(&root);
    let mut token_used = || store.read().map(|_| cluster.last("/api").header("authorization").to_owned()).unwrap();
    let soon = Timestamp::now() + SignedDuration::from_secs(6);
    write_status(&root, &json!({ "token": "first", "expirationTimestamp": soon.to_string() }));
    assert_eq!(token_used(), "Bearer first");
    write_status(&root, &json!({ "token": "second" }));
    wait_until("the token is renewed", || token_used() == "Bearer second");

    let script = r#"[ -e ran ] && t=good || t=expired; touch ran; printf '{"status": {"token": "%s"}}' $t"#;
    self::store(&root_of(&cluster, &plugin(script))).read().unwrap();
    assert_eq!(cluster.last("/api").header("authorization"), "Bearer good");
}

#[test]
fn a_plugin_may_give_a_certificate_and_be_told_of_the_cluster() {
    let certificates = Certificates::get();
    let cluster = StandIn::start(Some(certificates.server_config(true)), answer);
    let mut user = plugin(r#"printf %s "$KUBERNETES_EXEC_INFO" > told; cat answer"#);
    user["exec"]["provideClusterInfo"] = json!(true);
    let extensions = "extensions: [{ name: client.authentication.k8s.io/exec, extension: { audience: us } }]";
    let root = root(&format!("server: {:?}, {extensions}", cluster.web.url), &user);
    write_status(
        &root,
        &json!({ "clientCertificateData": certificates.client, "clientKeyData": certificates.client_key }),
    );
    store(&root).read().unwrap();
    let told: Value = serde_json::from_slice(&std::fs::read(root.0.path().join("told")).unwrap()).unwrap();
    assert_eq!(told["spec"]["cluster"]["server"], json!(cluster.web.url));
    assert_eq!(told["spec"]["cluster"]["config"], json!({ "audience": "us" }));
}

#[test]
fn a_user_acts_as_another_through_the_clusters_proxy() {
    let cluster = StandIn::with_tls(answer);
    let proxy = Tunnel::https_proxy(cluster.web.address.port());
    let user = json!({
        "token": "own", "as": "deployer", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": { "p.test/x y": ["v"] },
    });
    store(&root(&format!("server: 'https://cluster.google.test', proxy-url: 'http://{}'", proxy.address), &user))
        .read()
        .unwrap();
    let request = cluster.last("/api");
    let names = ["authorization", "impersonate-user", "impersonate-uid", "impersonate-extra-p.test%2fx%20y"];
    assert_eq!(names.map(|name| request.header(name)), ["Bearer own", "deployer", "7", "v"]);
    assert_eq!(Vec::from_iter(request.headers.get_all("impersonate-group")), ["a", "b"]);
}

#[test]
fn an_oidc_token_is_refreshed_and_saved() {
    let cluster = StandIn::with_tls(answer);
    let config = json!({
        "idp-issuer-url": cluster.web.url, "idp-certificate-authority": "ca.pem", "client-id": "i", "client-secret": "s",
        "id-token": id_token(1), "refresh-token": "first",
    });
    let root = root_of(&cluster, &json!({ "auth-provider": { "name": "oidc", "config": config } }));
    let text = || std::fs::read_to_string(root.0.path().join("kube/config")).unwrap();
    let (before, fresh) = (text(), id_token(4_000_000_000));
    for _ in 0..2 {
        store(&root).read().unwrap();
        assert_eq!(cluster.last("/api").header("authorization"), format!("Bearer {fresh}"));
    }
    assert_eq!(
        Vec::from_iter(cluster.calls("/token").iter().filter_map(|call| call.parameter("refresh_token"))),
        ["first"]
    );
    assert_eq!(text(), before.replace(&id_token(1), &fresh).replace("first", "second"));
}

#[test]
fn no_token_is_sent_in_the_clear() {
    let cluster = StandIn::plain(answer);
    store(&root_of(&cluster, &json!({ "token": "s3cret" }))).read().unwrap();
    assert_eq!(cluster.last("/api").header("authorization"), "");
}

#[test]
fn a_role_that_may_only_get_named_secrets_reads_the_state() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    let state = vec![b'x'; 1 << 20];
    std::io::Write::write_all(&mut encoder, &state).unwrap();
    let stored = encoder.finish().unwrap();
    let cluster = StandIn::with_tls(move |call, _| {
        let data = match call.uri.path().rsplit('/').next() {
            Some("tfstate-default-app") => &stored[..1 << 20],
            Some("tfstate-default-app-part-1") => &stored[1 << 20..],
            _ => return Answer::new(403, ""),
        };
        Answer::json(
            200,
            &json!({ "metadata": { "resourceVersion": "1" }, "data": { "tfstate": STANDARD.encode(data) } }),
        )
    });
    assert!(store(&root_of(&cluster, &json!({}))).read().unwrap().unwrap().bytes == state);
}

/// The `Authorization` header, or the error.
fn sign_in(cluster: &StandIn, root: &Root, variables: &[(&str, &str)]) -> Result<String, String> {
    let arguments = value(&json!({ "secret_suffix": "app", "config_paths": ["empty", "comment", "kube/config"] }));
    for (name, text) in [("empty", ""), ("comment", "# Nothing.\n"), ("kube/token", "stored\n"), ("kube/blank", "\n")] {
        std::fs::write(root.0.path().join(name), text).unwrap();
    }
    let connect = KINDS.iter().find(|kind| kind.name == "kubernetes").unwrap().connect;
    let backend = connect(Arguments::new(&arguments, &root.env(variables))).map_err(|error| error.to_string())?;
    backend.workspaces.open("default").unwrap().read().map_err(|error| error.to_string())?;
    Ok(cluster.last("/api").header("authorization").to_owned())
}

#[test]
fn arguments_and_a_kubeconfig_give_the_identity_that_the_peers_use() {
    let cluster = StandIn::with_tls(answer);
    let (token, name, password) = (("KUBE_TOKEN", "given"), ("KUBE_USER", "i"), ("KUBE_PASSWORD", "s"));
    let both = Err("both a username and a token");
    for (user, variables, expected) in [
        (json!({ "token": "own" }), &[token][..], Ok("Bearer given")),
        (json!({ "tokenFile": "token" }), &[token], Ok("Bearer stored")),
        (json!({ "tokenFile": "token", "token": "own" }), &[], Ok("Bearer stored")),
        (json!({ "tokenFile": "gone", "token": "own" }), &[], Ok("Bearer own")),
        (json!({ "tokenFile": "blank", "token": "own" }), &[], Ok("Bearer own")),
        (json!({ "tokenFile": "blank" }), &[], Err("blank is empty")),
        (json!({ "tokenFile": "gone" }), &[], Err("gone cannot be read")),
        (json!({ "username": "other", "password": "s" }), &[name], Ok("Basic aTpz")),
        (json!({ "username": "i", "password": "other" }), &[password], Ok("Basic aTpz")),
        (json!({ "token": "own" }), &[password], Ok("Bearer own")),
        (json!({ "token": "own" }), &[name], both),
        (json!({ "tokenFile": "token" }), &[name], both),
        (json!({ "username": "i" }), &[token], both),
        (json!({ "client-key": STANDARD.encode(&Certificates::get().client_key) }), &[], Err("is not shown")),
    ] {
        match (sign_in(&cluster, &root_of(&cluster, &user), variables), expected) {
            (Err(error), Err(part)) => assert!(error.contains(part), "{user}: {error}"),
            (found, expected) => assert_eq!(found.as_deref().map_err(String::as_str), expected, "{user}"),
        }
    }
}

#[test]
fn a_kubeconfig_may_lack_its_user_and_have_more_documents() {
    let cluster = StandIn::with_tls(answer);
    let root = root_of(&cluster, &json!({ "token": "own" }));
    let path = root.0.path().join("kube/config");
    let text = std::fs::read_to_string(&path).unwrap();
    for more in ["---\n".to_owned(), format!("---\n{}", text.replace("own", "second"))] {
        std::fs::write(&path, text.clone() + &more).unwrap();
        assert_eq!(sign_in(&cluster, &root, &[]).unwrap(), "Bearer own");
    }
    std::fs::write(&path, text.replace("user: it", "user: gone")).unwrap();
    assert_eq!(sign_in(&cluster, &root, &[("KUBE_TOKEN", "given")]).unwrap(), "Bearer given");
    assert!(sign_in(&cluster, &root, &[("KUBE_CTX_AUTH_INFO", "gone")]).unwrap_err().contains("no user named"));
}
