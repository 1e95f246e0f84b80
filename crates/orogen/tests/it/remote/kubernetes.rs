//! Against kube-apiserver and etcd.

use orogen_testkit::servers::Kubernetes;
use serde_json::json;

use super::scenarios::*;
use super::{GATE, PEERS, Site, Tool, keeps_the_secret, mentions};

fn kubeconfig(server: &Kubernetes) -> String {
    let answer = r#"{"kind": "ExecCredential", "status": {"token": "'$TOKEN'"}}"#;
    format!(
        "current-context: main
clusters:
- name: test
  cluster: {{ server: {:?}, certificate-authority: ../authority.pem }}
contexts:
- name: main
  context: {{ cluster: test, user: certificate }}
users:
- name: certificate
  user: {{ client-certificate: ../client.pem, client-key: ../client.key }}
- name: token
  user: {{ token: s3cret }}
- name: stranger
  user: {{ token: not-s3cret }}
- name: plugin
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1
      command: sh
      args: [-c, {:?}]
      env: [{{ name: TOKEN, value: s3cret }}]
",
        server.url,
        format!("echo '{answer}'")
    )
}

/// The server takes longer to start than all of this takes to run.
#[test]
fn shares_secrets_and_leases_with_the_peers_and_loses_nothing() {
    let Some(server) = Kubernetes::start() else { return };
    let home = Site::new("kubernetes", "", "").checkout("");
    home.files.write("kube/config", kubeconfig(&server));
    let site = |suffix: &str, arguments: &str| {
        let declared = format!("secret_suffix = {suffix:?}\nlabels = {{ team = \"core\" }}\n{arguments}");
        Site::new("kubernetes", declared, format!("config_path = {:?}", home.files.path("kube/config")))
    };
    for (peer, suffix) in PEERS.into_iter().zip(["one", "two"]) {
        take_turns(&site(suffix, ""), peer, false);
    }
    share_workspaces(&site("spaces", ""), Tool::OpenTofu);
    pass_a_large_state(&site("large", ""), Tool::Terraform);
    never_overwrite(&site("rivals", ""));

    for number in 0..101 {
        let labels =
            json!({ "tfstate": "true", "tfstateSecretSuffix": "many", "tfstateWorkspace": format!("w{number}") });
        server.create_secret(&json!({ "metadata": { "name": format!("tfstate-w{number}-many"), "labels": labels } }));
    }
    assert_eq!(site("many", "").desk().workspaces(Tool::Orogen).len(), 102);

    let as_user = |name: &str| site("one", &format!("config_context_auth_info = {name:?}")).checkout(GATE).init(&[]);
    as_user("token").succeeds();
    as_user("plugin").succeeds();
    keeps_the_secret(mentions(as_user("stranger").exits(1), "Unauthorized"));
    mentions(as_user("nobody").exits(1), "no user named \"nobody\"");

    let exec = r#"exec {
      api_version = "client.authentication.k8s.io/v1"
      command     = "echo"
      args        = [jsonencode({ status = { token = "s3cret" } })]
    }"#;
    let direct =
        Site::new("kubernetes", format!("secret_suffix = \"direct\"\n{exec}"), format!("host = {:?}", server.url));
    mentions(direct.checkout(GATE).init(&[]).exits(1), "certificate");
    direct.with_variable("KUBE_INSECURE", "true").desk().apply(Tool::Orogen, 1).succeeds();
}
