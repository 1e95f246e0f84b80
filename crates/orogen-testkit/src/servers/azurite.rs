//! Azurite, which emulates Azure Blob Storage, and a stand-in for the rest of a cloud around it.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use rustix::process::Signal;
use serde_json::json;

use super::Certificates;
use super::client::{client, fetch};
use super::process::Process;
use super::web::{Answer, Call, Web};
use crate::{Sandbox, free_port, require_tool};

const ACCOUNT_PATH: &str = "/subscriptions/sub/resourceGroups/group/providers/Microsoft.Storage/storageAccounts/acct";
const BLOB_ENDPOINT: &str = "https://acct.blob.azure.test/";

/// Has the container `states` in the account `acct`, whose host is `acct.blob.azure.test`.
pub struct Azurite {
    pub port: u16,
    /// The `metadata_host`. It is also Entra ID for the tenant `tenant` and the client `app`, whose secret is `s3cret`
    /// and whose federated token is `federated`; the resource manager for `sub` and `group`; a managed identity
    /// at `/identity`; and a CI system at `/oidc`, for the request token `job`.
    pub cloud: Web,
    _process: Process,
    _files: Sandbox,
}

impl Azurite {
    pub const KEY: &str = "dGhlIGFjY291bnQncyBrZXk=";

    pub fn start() -> Option<Azurite> {
        let (files, port) = (Sandbox::new(require_tool("azurite-blob")?), free_port());
        Certificates::get().write_to(&files);
        let mut command =
            files.tool(&["--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"]);
        command.args(["--blobHost", "127.0.0.1", "--blobPort", &port.to_string(), "--oauth", "basic"]);
        command
            .args(["--cert", "server.pem", "--key", "server.key"])
            .env("AZURITE_ACCOUNTS", format!("acct:{}", Self::KEY));
        let (client, container) =
            (client(), format!("https://127.0.0.1:{port}/acct/states?restype=container&{}", Self::signature()));
        let process = Process::start(&files, &mut command, Signal::KILL, || fetch(client.put(&container)).is_some());
        let cloud = Web::start(Some(Certificates::get().server_config(false)), |call| cloud(&call));
        Some(Azurite { port, cloud, _process: process, _files: files })
    }

    /// A shared access signature for the whole account.
    pub fn signature() -> String {
        Self::signature_to("rwdlac")
    }

    /// One with only the permissions that these letters stand for.
    pub fn signature_to(permissions: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &STANDARD.decode(Self::KEY).expect("Base64"));
        let text = format!("acct\n{permissions}\nb\nsco\n\n2099-01-01T00:00:00Z\n\n\n2019-12-12\n");
        let signature = STANDARD.encode(hmac::sign(&key, text.as_bytes()));
        let signature: String = url::form_urlencoded::byte_serialize(signature.as_bytes()).collect();
        format!("sv=2019-12-12&ss=b&srt=sco&sp={permissions}&se=2099-01-01T00:00:00Z&sig={signature}")
    }

    /// A token for `resource`. Azurite checks its claims and not its signature.
    pub fn token(resource: &str) -> String {
        let claims = json!({ "aud": resource, "iss": "https://sts.windows.net/tenant/", "iat": 1, "nbf": 1, "exp": 4_000_000_000_u64 });
        [json!({ "alg": "RS256", "typ": "JWT" }), claims, json!("")]
            .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".")
    }
}

fn cloud(call: &Call) -> Answer {
    let own = format!("https://{}", call.header("host"));
    let has = |name, value: &str| call.parameter(name).is_some_and(|found| found == value);
    let bearer = call.header("authorization").trim_start_matches("Bearer ");
    let token = |name| json!({ "access_token": Azurite::token(call.parameter(name).unwrap_or_default().trim_end_matches("/.default")) });
    let is_app = has("client_id", "app") && (has("client_secret", "s3cret") || has("client_assertion", "federated"));
    let document = match (call.uri.path(), call.uri.path().strip_prefix(ACCOUNT_PATH)) {
        ("/metadata/endpoints", _) => json!({
            "name": "Test",
            "resourceManager": own,
            "microsoftGraphResourceId": own,
            "authentication": { "loginEndpoint": own, "audiences": [own], "tenant": "common", "identityProvider": "AAD" },
            "suffixes": { "storage": "azure.test" },
        }),
        ("/tenant/oauth2/v2.0/token", _) if is_app => token("scope"),
        ("/identity", _) if call.header("metadata") == "true" => token("resource"),
        ("/oidc", _) if bearer == "job" && has("audience", "api://AzureADTokenExchange") => {
            json!({ "value": "federated" })
        }
        ("/oidc", _) if bearer == "job" && has("serviceConnectionId", "link") => json!({ "oidcToken": "federated" }),
        (_, Some("/listKeys")) if bearer == Azurite::token(&own) => json!({ "keys": [{ "value": Azurite::KEY }] }),
        (_, Some("")) if bearer == Azurite::token(&own) => {
            json!({ "properties": { "primaryEndpoints": { "blob": BLOB_ENDPOINT } } })
        }
        _ => return Answer::json(401, &json!({ "error_description": "The caller is unknown." })),
    };
    Answer::json(200, &document)
}
