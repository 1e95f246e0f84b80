//! The key providers of Google Cloud and Azure, on stand-ins to which a proxy leads every host.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use orogen_testkit::servers::{Certificates, Tunnel, Web, cloud_kms, key_vault};
use orogen_testkit::{Finished, Sandbox, require_tool};

use crate::encryption::{CONFIG, encrypt, take_turns, with_aes};
use crate::{OROGEN, configured};

const KMS_KEY: &str = "kms_encryption_key = \"projects/p/locations/global/keyRings/r/cryptoKeys/k\"\nkey_length = 32";
const VAULT_KEY: &str = "vault_uri = \"https://keys.vault.azure.test/\"\nvault_key_name = \"key\"\nkey_length = 32";

/// Gives the right token only when it is asked for the vault's audience and tenant.
const AZ: &str = r#"#!/bin/sh
case "$*" in *"--resource https://vault.azure.test --tenant tenant"*) token=good ;; *) token=wrong ;; esac
echo '{"accessToken": "'$token'", "expires_on": 4000000000, "id": "sub", "tenantId": "home"}'
"#;

struct Team {
    files: Sandbox,
    variables: [(&'static str, String); 4],
    _servers: (Web, Tunnel),
}

impl Team {
    fn using(service: Web) -> Team {
        let (files, proxy) = (configured(CONFIG), Tunnel::https_proxy(service.address.port()));
        files.write("authority.pem", &Certificates::get().authority).write("bin/az", AZ);
        std::fs::set_permissions(files.path("bin/az"), std::fs::Permissions::from_mode(0o755)).unwrap();
        let variables = [
            ("HTTPS_PROXY", format!("http://{}", proxy.address)),
            ("SSL_CERT_FILE", "authority.pem".into()),
            ("GOOGLE_OAUTH_ACCESS_TOKEN", "good".into()),
            ("PATH", files.path("bin").display().to_string()),
        ];
        Team { files, variables, _servers: (service, proxy) }
    }

    fn declare(&self, kind: &str, arguments: &str) -> &Team {
        let block = format!("key_provider \"{kind}\" \"k\" {{\n{arguments}\n}}");
        encrypt(&self.files, &with_aes(&block, &format!("{kind}.k")));
        self
    }

    fn take_turns(&self, tofu: &Path) {
        take_turns(&self.files, tofu, &self.variables.each_ref().map(|(name, value)| (*name, value.as_str())));
    }

    fn run(&self, args: &[&str]) -> Finished {
        Finished::of(self.files.command(OROGEN).args(args).envs(self.variables.clone()))
    }
}

#[test]
fn gcp_kms_takes_turns_with_opentofu() {
    let Some(tofu) = require_tool("tofu") else { return };
    Team::using(cloud_kms()).declare("gcp_kms", KMS_KEY).take_turns(&tofu);
}

#[test]
fn gcp_kms_sends_its_associated_data_and_reports_refusals() {
    let team = Team::using(cloud_kms());
    let with = |more: &str| team.declare("gcp_kms", &format!("{KMS_KEY}\n{more}"));
    with("additional_authenticated_data = base64encode(\"ours\")").run(&["apply", "-auto-approve"]).succeeds();
    assert_eq!(team.run(&["output", "-raw", "word"]).succeeds().stdout, "unset");
    with("additional_authenticated_data = base64encode(\"theirs\")").run(&["output"]).exits(1).says("400");
    let denied = with("access_token = \"s3cret\"").run(&["output"]).exits(1).says("denied");
    assert!(!denied.text().contains("s3cret"), "{}", denied.text());
}

#[test]
fn azure_vault_takes_turns_with_opentofu_and_changes_its_type_of_key() {
    let Some(tofu) = require_tool("tofu") else { return };
    let team = Team::using(key_vault());
    team.declare("azure_vault", VAULT_KEY).take_turns(&tofu);
    team.declare("azure_vault", &format!("{VAULT_KEY}\nsymmetric = true\nsymmetric_key_size = 192"));
    assert_eq!(team.run(&["output", "-raw", "word"]).succeeds().stdout, "second-word");
    team.take_turns(&tofu);
}

#[test]
fn a_wrong_argument_is_named() {
    let team = Team::using(key_vault());
    for (kind, arguments, name) in [
        ("gcp_kms", KMS_KEY.replace("32", "0"), "1024"),
        ("gcp_kms", format!("{KMS_KEY}\nadditional_authenticated_data = \"?\""), "Base64"),
        ("azure_vault", VAULT_KEY.replace("https", "http"), "vault_uri"),
        ("azure_vault", VAULT_KEY.replace("\"key\"", "\"../key\""), "vault_key_name"),
        ("azure_vault", format!("{VAULT_KEY}\nsymmetric = true"), "symmetric_key_size"),
    ] {
        team.declare(kind, &arguments).run(&["plan"]).exits(1).says(name).says("encryption.tf line");
    }
}
