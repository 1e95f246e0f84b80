//! Against Azurite, in a custom cloud whose storage host leads to it through a proxy.

use std::os::unix::fs::PermissionsExt;

use orogen_testkit::Finished;
use orogen_testkit::servers::{Azurite, Certificates, Proxy, Tunnel};

use super::scenarios::*;
use super::{GATE, PEERS, Site, Tool, keeps_the_secret, mentions};

pub fn site(azurite: &Azurite, tunnel: &Tunnel, key: &str, credentials: &str) -> Site {
    let declared = format!(
        "storage_account_name = \"acct\"\ncontainer_name = \"states\"\nkey = \"team/{key}\"\nmetadata_host = \"{}\"",
        azurite.cloud.address
    );
    Site::new("azurerm", declared, credentials)
        .with_variable("HTTPS_PROXY", format!("http://{}", tunnel.address))
        .with_variable("NO_PROXY", "127.0.0.1")
        .with_variable("SSL_CERT_FILE", "authority.pem")
}

fn shared_key() -> String {
    format!("access_key = {:?}", Azurite::KEY)
}

#[test]
fn shares_states_and_leases_with_the_peers() {
    let Some(azurite) = Azurite::start() else { return };
    let tunnel = Tunnel::https_proxy(azurite.port);
    for (peer, key) in PEERS.into_iter().zip(["one", "two"]) {
        take_turns(&site(&azurite, &tunnel, key, &shared_key()), peer, false);
    }
    let with_snapshots = format!("{}\nsnapshot = true", shared_key());
    share_workspaces(&site(&azurite, &tunnel, "spaces", &with_snapshots), Tool::OpenTofu);
}

#[test]
fn loses_nothing_and_takes_every_kind_of_credential() {
    let Some(azurite) = Azurite::start() else { return };
    let tunnel = Tunnel::https_proxy(azurite.port);
    never_overwrite(&site(&azurite, &tunnel, "rivals", &shared_key()));
    a_killed_apply_is_recovered_elsewhere(&site(&azurite, &tunnel, "killed", &shared_key()), true);

    // Only without a shared key can the proxy ask for small pages.
    let proxy =
        Proxy::start(&format!("https://127.0.0.1:{}", azurite.port), Some(Certificates::get().server_config(false)));
    let to_proxy = Tunnel::https_proxy(proxy.web.address.port());
    outlast_faults(
        &site(&azurite, &to_proxy, "flaky", &format!("sas_token = \"?{}\"", Azurite::signature())),
        &proxy,
        true,
    );

    let to_read = format!("sas_token = \"{}\"", Azurite::signature_to("rl"));
    a_reader_is_not_warned(&site(&azurite, &tunnel, "read", &shared_key()), &site(&azurite, &tunnel, "read", &to_read));

    sign_in(&azurite, |credentials| site(&azurite, &tunnel, "rivals", credentials));
}

fn sign_in(azurite: &Azurite, site: impl Fn(&str) -> Site) {
    let app = "tenant_id = \"tenant\"\nclient_id = \"app\"\nsubscription_id = \"sub\"\nresource_group_name = \"group\"";
    let url = &azurite.cloud.url;
    let job = format!("use_oidc = true\noidc_request_url = \"{url}/oidc?job=1\"\noidc_request_token = \"job\"");
    let attempt = |credentials: &str| {
        let desk = site(&format!("{app}\n{credentials}")).checkout(GATE);
        let az =
            format!("#!/bin/sh\necho '{{\"accessToken\": \"{}\"}}'\n", Azurite::token("https://storage.azure.com"));
        desk.files.write("token", "federated\n").write("bin/az", az);
        std::fs::set_permissions(desk.files.path("bin/az"), std::fs::Permissions::from_mode(0o755)).unwrap();
        Finished::of(
            desk.command(Tool::Orogen, &["init", "-backend-config=backend.hcl"]).env("PATH", desk.files.path("bin")),
        )
    };
    for credentials in [
        "client_secret = \"s3cret\"",
        "client_secret = \"s3cret\"\nuse_azuread_auth = true\nlookup_blob_endpoint = true",
        "use_oidc = true\noidc_token = \"federated\"",
        "use_aks_workload_identity = true\noidc_token_file_path = \"token\"",
        &job,
        &format!("{job}\nado_service_connection_id = \"link\""),
        &format!("use_msi = true\nmsi_endpoint = \"{url}/identity\"\nuse_azuread_auth = true"),
        "use_azuread_auth = true",
    ] {
        attempt(credentials).succeeds();
    }
    keeps_the_secret(mentions(attempt("client_secret = \"not-s3cret\"").exits(1), "The caller is unknown"));
    keeps_the_secret(mentions(attempt("sas_token = \"sv=2019-12-12&sig=s3cret\"").exits(1), "Azure answered 40"));
    mentions(attempt("access_key = \"AAAA\"").exits(1), "Azure answered 40");
    mentions(attempt("use_cli = false").exits(1), "no Azure credentials");
    mentions(attempt("client_certificate_path = \"app.pfx\"").exits(1), "app.pfx cannot be read");
}
