//! Where a storage account is, and how requests to it are authorised.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::Retry;
use orogen_host::http::{Client, Method, RequestBuilder, Response, Settings as HttpSettings};
use url::{Position, Url};

use crate::azure::{Cloud, Identity, Settings};
use crate::error::{BackendError, invalid};
use crate::http;
use crate::remote::encoding::escape;
use crate::remote::multipart::{self, Part};
use crate::signin::Token;
use crate::signin::oauth::Answer;

const API_VERSION: &str = "2023-11-03";
const STORAGE_RESOURCE: &str = "https://storage.azure.com";
const DEFAULT_TIMEOUT_SECONDS: u64 = 300;

/// The headers that a shared key signs by position.
const SIGNED_HEADERS: [&str; 11] = [
    "content-encoding",
    "content-language",
    "content-length",
    "content-md5",
    "content-type",
    "date",
    "if-modified-since",
    "if-match",
    "if-none-match",
    "if-unmodified-since",
    "range",
];

/// By lower-case name.
pub type Headers = BTreeMap<String, String>;

pub struct Access {
    client: Client,
    account: String,
    /// The blob service, without a final slash.
    endpoint: String,
    credential: Credential,
}

enum Credential {
    SharedKey(Vec<u8>),
    /// The query of a shared access signature.
    Signature(String),
    Bearer(Token),
}

impl Credential {
    fn shared_key(text: &str) -> Result<Self, BackendError> {
        STANDARD.decode(text.trim()).map(Self::SharedKey).map_err(|_| invalid("access_key is not Base64"))
    }
}

impl Access {
    /// May ask the metadata host, Entra ID and the resource manager.
    pub fn find(settings: Settings<'_>) -> Result<Self, BackendError> {
        let account = settings.arguments.required("storage_account_name")?;
        // The name becomes part of a host name.
        if !account.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(invalid("storage_account_name can hold only letters and digits"));
        }
        let seconds =
            settings.arguments.number_or("timeout_seconds", "ARM_TIMEOUT_SECONDS")?.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        let silence_timeout = if seconds == 0 { None } else { Some(Duration::from_secs(seconds)) };
        let client = Client::new(settings.arguments.env, HttpSettings { silence_timeout, ..HttpSettings::default() })?;
        let cloud = Cloud::find(settings, &client)?;
        let identity = || Identity::choose(settings, &cloud, &client);
        let look_up = |method: Method, action: &str, pointer: &str| {
            let Some(group) = settings.arguments.text("resource_group_name") else {
                return Err(invalid(
                    "resource_group_name is required to look up the storage account's key or endpoint",
                ));
            };
            let identity = identity()?;
            let url = format!(
                "{}/subscriptions/{}/resourceGroups/{}/providers/Microsoft.Storage/storageAccounts/{account}{action}?api-version=2023-05-01",
                cloud.resource_manager,
                escape(&identity.subscription()?),
                escape(&group),
            );
            let request = || client.request(method.clone(), &url).header("content-length", "0");
            let sent = identity.token(&cloud.audience).send(|token| Ok(request().bearer_auth(token)));
            Answer::of("Azure Resource Manager", sent)?.text(pointer)
        };
        let credential = if let Some(key) = settings.text("access_key") {
            Credential::shared_key(&key)?
        } else if let Some(query) = settings.text("sas_token") {
            Credential::Signature(query.trim().trim_start_matches('?').to_owned())
        } else if settings.arguments.flag_or("use_azuread_auth", "ARM_USE_AZUREAD")? == Some(true) {
            Credential::Bearer(identity()?.token(STORAGE_RESOURCE))
        } else {
            Credential::shared_key(&look_up(Method::POST, "/listKeys", "/keys/0/value")?)?
        };
        let endpoint = match settings.arguments.flag_or("lookup_blob_endpoint", "ARM_USE_DNS_ZONE_ENDPOINT")? {
            Some(true) => look_up(Method::GET, "", "/properties/primaryEndpoints/blob")?.trim_end_matches('/').into(),
            _ => format!("https://{account}.blob.{}", cloud.storage_suffix),
        };
        Ok(Self { client, account, endpoint, credential })
    }

    /// `target` is an escaped path, with or without a query.
    pub fn send(
        &self,
        method: &Method,
        target: &str,
        headers: &Headers,
        body: &[u8],
    ) -> Result<Response, BackendError> {
        self.send_with(|token| self.request(method.clone(), target, headers.clone(), body, token))
    }

    /// Deletes blobs of one container in one request. Each deletion is authorised by itself.
    pub fn send_deletions(&self, container: &str, targets: &[String]) -> Result<Response, BackendError> {
        self.send_with(|token| {
            let mut parts = Vec::new();
            for target in targets {
                let (url, headers) = self.authorize(&Method::DELETE, target, Headers::new(), token)?;
                parts.push(Part { target: url[Position::BeforePath..].into(), headers: headers.into_iter().collect() });
            }
            let headers = Headers::from([("content-type".into(), multipart::CONTENT_TYPE.into())]);
            let target = format!("{container}?restype=container&comp=batch");
            self.request(Method::POST, &target, headers, multipart::deletions(&parts).as_bytes(), token)
        })
    }

    /// `request` is given the bearer token, if that is the credential.
    fn send_with(
        &self,
        request: impl Fn(Option<&str>) -> Result<RequestBuilder, BackendError>,
    ) -> Result<Response, BackendError> {
        match &self.credential {
            Credential::Bearer(token) => token.send(|token| request(Some(token))),
            _ => Retry::default().send(|| request(None)),
        }
    }

    fn request(
        &self,
        method: Method,
        target: &str,
        mut headers: Headers,
        body: &[u8],
        token: Option<&str>,
    ) -> Result<RequestBuilder, BackendError> {
        headers.insert("x-ms-version".into(), API_VERSION.into());
        if matches!(method, Method::PUT | Method::POST) {
            headers.insert("content-length".into(), body.len().to_string());
        }
        let (url, headers) = self.authorize(&method, target, headers, token)?;
        let request = self.client.request(method, url).body(body.to_vec());
        Ok(headers.into_iter().fold(request, |request, (name, value)| request.header(name, value)))
    }

    fn authorize(
        &self,
        method: &Method,
        target: &str,
        mut headers: Headers,
        token: Option<&str>,
    ) -> Result<(Url, Headers), BackendError> {
        let mut url = http::parse_url("the storage account's address", &format!("{}/{target}", self.endpoint))?;
        headers.insert("x-ms-date".into(), jiff::Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S GMT").to_string());
        let authorization = match &self.credential {
            Credential::SharedKey(key) => {
                let text = string_to_sign(&self.account, method, &url, &headers);
                let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes());
                Some(format!("SharedKey {}:{}", self.account, STANDARD.encode(signature)))
            }
            Credential::Signature(query) => {
                url.set_query(Some(&url.query().map_or_else(|| query.clone(), |own| format!("{own}&{query}"))));
                None
            }
            Credential::Bearer(_) => token.map(|token| format!("Bearer {token}")),
        };
        headers.extend(authorization.map(|value| ("authorization".into(), value)));
        Ok((url, headers))
    }
}

fn string_to_sign(account: &str, method: &Method, url: &Url, headers: &Headers) -> String {
    let value = |name: &str| headers.get(name).filter(|value| name != "content-length" || *value != "0").cloned();
    let mut lines = vec![method.to_string()];
    lines.extend(SIGNED_HEADERS.map(|name| value(name).unwrap_or_default()));
    lines.extend(
        headers.iter().filter(|(name, _)| name.starts_with("x-ms-")).map(|(name, value)| format!("{name}:{value}")),
    );
    lines.push(format!("/{account}{}", url.path()));
    lines.extend(url.query_pairs().collect::<BTreeMap<_, _>>().iter().map(|(name, value)| format!("{name}:{value}")));
    lines.join("\n")
}
