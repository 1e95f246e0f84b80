//! Signing in to Azure, in a custom cloud whose every host is one stand-in.

use aws_lc_rs::signature::RSA_PSS_2048_8192_SHA256;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_backends::{Arguments, keys};
use orogen_host::Env;
use orogen_state::StateStore;
use orogen_testkit::servers::{Answer, Certificates, Tunnel};
use serde_json::{Value, json};

use crate::stand_in::{StandIn, verified};
use crate::{Root, open, value};

/// Made by OpenSSL 3 for these tests, with one key: under AES and the password `s3cret`, with its issuer; and under
/// the older ciphers, with no password.
const CHAIN: &[u8] = include_bytes!("../certificates/chain.pfx");
const LEGACY: &[u8] = include_bytes!("../certificates/legacy.pfx");
const PUBLIC_KEY: &[u8] = include_bytes!("../certificates/public.der");
const THUMBPRINT: &str = "TNb1sk1F5clffPVcyPa9ytYPPMb2GvbfZVjg2nZnook";

const TOKEN: &str = "/tenant/oauth2/v2.0/token";
const APP: [(&str, &str); 2] = [("ARM_TENANT_ID", "tenant"), ("ARM_CLIENT_ID", "app")];

struct Azure {
    cloud: StandIn,
    proxy: Tunnel,
    root: Root,
}

impl Azure {
    /// Its storage refuses the token `expired`. Its managed identity is being updated at first.
    fn start() -> Azure {
        let cloud = StandIn::with_tls(|call, earlier| {
            let own = format!("https://{}", call.header("host"));
            let token = |token: &str| Answer::json(200, &json!({ "access_token": token, "expires_in": 3599 }));
            match (call.uri.path(), earlier) {
                ("/metadata/endpoints", _) => {
                    let authentication = json!({ "loginEndpoint": own, "audiences": [own] });
                    Answer::json(
                        200,
                        &json!({ "authentication": authentication, "suffixes": { "storage": "azure.test" } }),
                    )
                }
                ("/brief/oauth2/v2.0/token", 0) => token("expired"),
                (TOKEN | "/brief/oauth2/v2.0/token", _) => token("of-app"),
                ("/identity", 0) => Answer::new(410, ""),
                ("/identity", _) => token("managed"),
                ("/oidc", _) => Answer::json(200, &json!({ "value": "federated" })),
                ("/keys/k/encrypt", _) if call.header("authorization").is_empty() => {
                    Answer::new(401, "").header("www-authenticate", "Bearer resource=\"https://vault.azure.test\"")
                }
                ("/keys/k/encrypt", _) => Answer::json(200, &json!({ "kid": "k/1", "value": "AAAA" })),
                _ if call.header("authorization") == "Bearer expired" => Answer::new(401, ""),
                _ => Answer::new(404, ""),
            }
        });
        // With the shell as `az`, its first argument names the script.
        let az = r#"printf '{"accessToken": "of-az"}'"#;
        let root = Root::with(&[
            ("account", az),
            ("pod", "of-pod\n"),
            ("empty", "\n"),
            ("ca.pem", &Certificates::get().authority),
        ]);
        std::os::unix::fs::symlink("/bin/sh", root.0.path().join("az")).unwrap();
        std::fs::write(root.0.path().join("app.pfx"), CHAIN).unwrap();
        Azure { proxy: Tunnel::https_proxy(cloud.web.address.port()), cloud, root }
    }

    fn env(&self, variables: &[(&str, &str)]) -> Env {
        self.root.env(variables).with_vars([
            ("PATH", self.root.0.path().to_str().unwrap()),
            ("ARM_METADATA_HOSTNAME", &self.cloud.web.address.to_string()),
            ("HTTPS_PROXY", &self.proxy.address.to_string()),
            ("SSL_CERT_FILE", "ca.pem"),
        ])
    }

    fn store(&self, variables: &[(&str, &str)]) -> Box<dyn StateStore> {
        let arguments =
            json!({ "storage_account_name": "a", "container_name": "c", "key": "k", "use_azuread_auth": true });
        open("azurerm", &arguments, &self.env(variables))
    }

    /// The token with which the state is read.
    fn sign_in(&self, variables: &[(&str, &str)]) -> Result<String, String> {
        self.store(variables).read().map_err(|error| error.to_string())?;
        Ok(self.cloud.last("/c/k").header("authorization").trim_start_matches("Bearer ").to_owned())
    }

    fn as_app(&self, variables: &[(&str, &str)]) -> Result<String, String> {
        self.sign_in(&[&APP, variables].concat())
    }
}

#[test]
fn a_certificate_signs_the_request() {
    let (azure, legacy) = (Azure::start(), STANDARD.encode(LEGACY));
    let path = ("ARM_CLIENT_CERTIFICATE_PATH", "app.pfx");
    for variables in [
        [path, ("ARM_CLIENT_CERTIFICATE_PASSWORD", "s3cret")],
        [("ARM_CLIENT_CERTIFICATE", &legacy), ("ARM_CLIENT_SECRET", "comes-second")],
    ] {
        assert_eq!(azure.as_app(&variables).unwrap(), "of-app");
        let assertion = azure.cloud.last(TOKEN).parameter("client_assertion").unwrap();
        let [header, claims] = verified(&assertion, &RSA_PSS_2048_8192_SHA256, PUBLIC_KEY);
        assert_eq!(header, json!({ "alg": "PS256", "typ": "JWT", "x5t#S256": THUMBPRINT }));
        assert_eq!(
            Value::from_iter(["aud", "iss", "sub"].map(|name| claims[name].clone())),
            json!([azure.cloud.url(TOKEN), "app", "app"])
        );
    }
    let wrong = azure.as_app(&[path, ("ARM_CLIENT_CERTIFICATE_PASSWORD", "not-s3cret")]).unwrap_err();
    assert!(wrong.contains("client_certificate_password does not open") && !wrong.contains("s3cret"), "{wrong}");
    assert!(azure.as_app(&[("ARM_CLIENT_CERTIFICATE_PATH", "ca.pem")]).unwrap_err().contains("PKCS#12"));
}

#[test]
fn a_way_that_is_incomplete_gives_way_to_az() {
    let (azure, oidc) = (Azure::start(), ("ARM_USE_OIDC", "true"));
    assert_eq!(azure.as_app(&[oidc]).unwrap(), "of-az");
    assert_eq!(azure.sign_in(&[oidc, ("ARM_OIDC_TOKEN", "federated")]).unwrap(), "of-az");
    assert_eq!(azure.as_app(&[("ARM_OIDC_TOKEN", "federated")]).unwrap(), "of-az");
    assert_eq!(azure.as_app(&[oidc, ("ARM_OIDC_TOKEN", "federated")]).unwrap(), "of-app");
    assert!(azure.as_app(&[oidc, ("ARM_USE_CLI", "false")]).unwrap_err().contains("no OIDC token"));
    // One that is complete and fails does not.
    assert!(
        azure.as_app(&[oidc, ("ARM_OIDC_TOKEN_FILE_PATH", "absent")]).unwrap_err().contains("absent cannot be read")
    );
}

#[test]
fn a_request_url_keeps_its_audience() {
    let azure = Azure::start();
    for (path, query) in
        [("/oidc?audience=own", "audience=own"), ("/oidc?a=1", "a=1&audience=api%3A%2F%2FAzureADTokenExchange")]
    {
        let url = azure.cloud.url(path);
        let job =
            [("ARM_USE_OIDC", "1"), ("ACTIONS_ID_TOKEN_REQUEST_URL", &url), ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job")];
        azure.as_app(&job).unwrap();
        assert_eq!(azure.cloud.last("/oidc").uri.query(), Some(query));
    }
}

#[test]
fn each_host_of_a_managed_identity_is_asked_in_its_own_way() {
    let azure = Azure::start();
    let url = azure.cloud.url("/identity");
    for (endpoint, secret, header, value, parameter) in [
        ("ARM_MSI_ENDPOINT", "UNREAD", "metadata", "true", "client_id"),
        ("IDENTITY_ENDPOINT", "IDENTITY_HEADER", "x-identity-header", "s3cret", "client_id"),
        ("MSI_ENDPOINT", "MSI_SECRET", "secret", "s3cret", "clientid"),
    ] {
        assert_eq!(azure.as_app(&[("ARM_USE_MSI", "1"), (endpoint, &url), (secret, "s3cret")]).unwrap(), "managed");
        let request = azure.cloud.last("/identity");
        assert_eq!((request.header(header), request.parameter(parameter)), (value, Some("app".into())));
    }
}

#[test]
fn a_refused_token_is_renewed() {
    let variables = [("ARM_TENANT_ID", "brief"), ("ARM_CLIENT_ID", "app"), ("ARM_CLIENT_SECRET", "s3cret")];
    assert_eq!(Azure::start().sign_in(&variables).unwrap(), "of-app");
}

#[test]
fn a_failure_to_sign_in_is_not_kept() {
    let azure = Azure::start();
    let mut store = azure.store(&[APP[0], APP[1], ("ARM_CLIENT_SECRET_FILE_PATH", "late")]);
    assert!(store.read().is_err());
    std::fs::write(azure.root.0.path().join("late"), "s3cret").unwrap();
    assert!(store.read().is_ok());
}

#[test]
fn the_pods_token_serves_only_when_asked_for_and_only_for_the_pods_client() {
    let azure = Azure::start();
    let url = azure.cloud.url("/oidc");
    let pod = [("AZURE_FEDERATED_TOKEN_FILE", "pod"), ("AZURE_CLIENT_ID", "pod"), ("AZURE_TENANT_ID", "tenant")];
    let job = [("ACTIONS_ID_TOKEN_REQUEST_URL", url.as_str()), ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job")];
    let (oidc, aks) = (("ARM_USE_OIDC", "1"), ("ARM_USE_AKS_WORKLOAD_IDENTITY", "1"));
    let sent = |variables: &[(&str, &str)]| {
        assert_eq!(azure.as_app(&[&pod[..], &job, variables].concat()).unwrap(), "of-app");
        ["client_id", "client_assertion"].map(|name| azure.cloud.last(TOKEN).parameter(name).unwrap_or_default())
    };
    assert_eq!(azure.as_app(&[&pod[..], &[oidc]].concat()).unwrap(), "of-az");
    assert_eq!(sent(&[oidc]), ["app", "federated"]);
    assert_eq!(sent(&[aks]), ["pod", "of-pod"]);
    assert_eq!(sent(&[aks, ("ARM_OIDC_TOKEN", "other")]), ["pod", "of-pod"]);
    assert_eq!(sent(&[aks, oidc]), ["app", "federated"]);
    assert_eq!(sent(&[aks, ("ARM_CLIENT_SECRET", "s3cret")]), ["app", ""]);
    assert!(azure.sign_in(&[aks, pod[0], pod[2]]).unwrap_err().contains("needs AZURE_CLIENT_ID"));
}

#[test]
fn an_empty_file_is_no_secret() {
    let (azure, empty) = (Azure::start(), ("ARM_CLIENT_SECRET_FILE_PATH", "empty"));
    assert_eq!(azure.as_app(&[empty]).unwrap(), "of-az");
    assert_eq!(azure.as_app(&[empty, ("ARM_CLIENT_SECRET", "s3cret")]).unwrap(), "of-app");
    let error = azure.as_app(&[("ARM_USE_OIDC", "1"), ("ARM_OIDC_TOKEN_FILE_PATH", "empty")]).unwrap_err();
    assert!(error.contains("empty is empty"), "{error}");
}

#[test]
fn a_vault_obeys_the_backends_variables() {
    let azure = Azure::start();
    let arguments =
        value(&json!({ "vault_uri": "https://a.vault.azure.test", "vault_key_name": "k", "key_length": 32 }));
    let token_used = |variables: &[(&str, &str)]| {
        let env = azure.env(&[&APP, variables].concat());
        let provider = (keys::kind("azure_vault").unwrap().build)(Arguments::new(&arguments, &env)).unwrap();
        provider.generate(None).map(|_| azure.cloud.last("/keys").header("authorization").to_owned())
    };
    assert_eq!(token_used(&[]).unwrap(), "Bearer of-az");
    assert_eq!(token_used(&[("ARM_USE_OIDC", "1"), ("ARM_OIDC_TOKEN", "federated")]).unwrap(), "Bearer of-app");
    assert!(token_used(&[("ARM_USE_CLI", "0")]).unwrap_err().contains("use_cli is false"));
}
