use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
    sign,
};
use aws_sigv4::sign::v4;
use reqwest::{Certificate, Method, NoProxy, Proxy};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Settings, credentials};
use crate::http::{self, NoAnswer, Response, with_causes};

/// Credentials are renewed this long before they expire.
const RENEWAL_MARGIN: Duration = Duration::from_secs(120);
const TRANSIENT_CODES: [&str; 9] = [
    "ConditionalRequestConflict",
    "KMS.ThrottlingException",
    "OperationAborted",
    "Throttling",
    "ThrottlingException",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestTimeout",
    "SlowDown",
];

/// Sends signed requests. It reads no file and reaches nothing until the first one.
/// Its errors are clauses that hold no secret.
pub struct Client {
    settings: Settings,
    http: OnceLock<Result<reqwest::blocking::Client, String>>,
    region: OnceLock<Result<String, String>>,
    credentials: Mutex<Option<Credentials>>,
}

pub struct Request<'a> {
    /// The name to sign with, such as `kms`.
    pub service: &'a str,
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(&'a str, String)>,
    pub body: &'a [u8],
}

/// A refusal by a service, or with an empty code, a failure to reach it.
#[derive(Debug, Default, Deserialize, thiserror::Error)]
#[error("{code}{}{message}", if code.is_empty() || message.is_empty() { "" } else { ": " })]
#[serde(default)]
pub struct ServiceError {
    #[serde(rename = "Code", alias = "__type")]
    pub code: String,
    #[serde(rename = "Message", alias = "message")]
    pub message: String,
    /// The same request may succeed later.
    #[serde(skip)]
    pub may_pass: bool,
}

impl ServiceError {
    /// Reads the JSON or XML in which AWS services explain a failure.
    pub fn of(response: &Response) -> Self {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Wrapped {
            error: ServiceError,
        }
        let body = &response.body[..];
        let xml = || {
            quick_xml::de::from_reader(body)
                .map(|wrapped: Wrapped| wrapped.error)
                .or_else(|_| quick_xml::de::from_reader(body))
        };
        let Self { code, message, .. } = serde_json::from_slice(body).ok().or_else(|| xml().ok()).unwrap_or_default();
        // JSON services may name the error in a header instead, as `namespace#Code:detail`.
        let named = response.headers.get("x-amzn-errortype").and_then(|value| value.to_str().ok()).unwrap_or(&code);
        let code = named.split(':').next().and_then(|name| name.rsplit('#').next());
        let code = code.filter(|code| !code.is_empty()).map(str::to_owned);
        let code = code.unwrap_or_else(|| format!("HTTP {}", response.status));
        let may_pass = response.is_transient() || TRANSIENT_CODES.contains(&code.as_str());
        Self { code, message, may_pass }
    }
}

impl From<String> for ServiceError {
    fn from(message: String) -> Self {
        Self { code: String::new(), message, may_pass: false }
    }
}

impl From<NoAnswer> for ServiceError {
    fn from(NoAnswer { cause, may_pass }: NoAnswer) -> Self {
        Self { code: String::new(), message: cause, may_pass }
    }
}

impl Client {
    pub fn new(settings: Settings) -> Self {
        Self { settings, http: OnceLock::new(), region: OnceLock::new(), credentials: Mutex::default() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn region(&self) -> Result<&str, String> {
        self.region.get_or_init(|| credentials::region(&self.settings)).as_deref().map_err(Clone::clone)
    }

    /// The base URL of a service whose host follows the common pattern, which S3's does not.
    pub fn endpoint(&self, service: &str) -> Result<Url, String> {
        self.endpoint_in(service, self.region()?)
    }

    pub(super) fn endpoint_in(&self, service: &str, region: &str) -> Result<Url, String> {
        if let Some(custom) = self.settings.custom_endpoint(service) {
            return custom.parse().map_err(|error| format!("the endpoint for {service} is not a URL ({error})"));
        }
        let domain = match (region.split('-').collect::<Vec<_>>().as_slice(), self.settings.use_dual_stack) {
            (["cn", ..], false) => "amazonaws.com.cn",
            (["cn", ..], true) => "api.amazonwebservices.com.cn",
            (["eusc", ..], _) => "amazonaws.eu",
            (_, false) => "amazonaws.com",
            (_, true) => "api.aws",
        };
        let fips = if self.settings.use_fips { "-fips" } else { "" };
        // The region becomes part of a host name.
        let is_name = region.bytes().all(|byte| byte == b'-' || byte.is_ascii_alphanumeric());
        let url = format!("https://{service}{fips}.{region}.{domain}/").parse().ok().filter(|_| is_name);
        url.ok_or_else(|| format!("{region:?} is not the name of a region"))
    }

    /// Signs and sends a request, retrying throttling, server errors and broken connections.
    pub fn send(&self, request: &Request<'_>) -> Result<Response, NoAnswer> {
        self.send_as(request, self.region()?, Some(&self.current_credentials()?))
    }

    /// Calls an operation of a JSON service. `target` is its `X-Amz-Target`, and `version` is `1.0` or `1.1`.
    pub fn call<T: DeserializeOwned>(
        &self,
        service: &str,
        version: &str,
        target: &str,
        input: &impl Serialize,
    ) -> Result<T, ServiceError> {
        let response = self.send(&Request {
            service,
            method: Method::POST,
            url: self.endpoint(service)?,
            headers: vec![
                ("content-type", format!("application/x-amz-json-{version}")),
                ("x-amz-target", target.to_owned()),
            ],
            body: &serde_json::to_vec(input).map_err(|error| error.to_string())?,
        })?;
        if !response.status.is_success() {
            return Err(ServiceError::of(&response));
        }
        serde_json::from_slice(&response.body)
            .map_err(|_| format!("the answer to {target} is not what AWS sends").into())
    }

    pub(super) fn send_as(
        &self,
        request: &Request<'_>,
        region: &str,
        signer: Option<&Credentials>,
    ) -> Result<Response, NoAnswer> {
        let client = self.http.get_or_init(|| http_client(&self.settings)).as_ref().map_err(Clone::clone)?;
        let is_transient = |response: &Response| !response.status.is_success() && ServiceError::of(response).may_pass;
        http::send(self.settings.max_retries, is_transient, || {
            let signature = signer.map(|credentials| signature(request, region, credentials)).transpose();
            let signature =
                signature.map_err(|error| format!("the request cannot be signed ({error})"))?.unwrap_or_default();
            let builder = client.request(request.method.clone(), request.url.clone()).body(request.body.to_vec());
            Ok(request
                .headers
                .iter()
                .chain(&signature)
                .fold(builder, |builder, (name, value)| builder.header(*name, value)))
        })
    }

    fn current_credentials(&self) -> Result<Credentials, String> {
        let mut cached = self.credentials.lock().unwrap_or_else(PoisonError::into_inner);
        let lasts = |credentials: &&Credentials| {
            credentials.expiry().is_none_or(|expiry| expiry > SystemTime::now() + RENEWAL_MARGIN)
        };
        match cached.as_ref().filter(lasts) {
            Some(credentials) => Ok(credentials.clone()),
            None => Ok(cached.insert(self.fresh_credentials()?).clone()),
        }
    }
}

/// The headers that sign a request.
fn signature(
    request: &Request<'_>,
    region: &str,
    credentials: &Credentials,
) -> Result<Vec<(&'static str, String)>, Box<dyn std::error::Error>> {
    let mut settings = SigningSettings::default();
    if request.service == "s3" {
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
    }
    let identity = credentials.clone().into();
    let parameters = v4::SigningParams::builder().identity(&identity).region(region).name(request.service);
    let parameters = parameters.time(SystemTime::now()).settings(settings).build()?.into();
    let headers = request.headers.iter().map(|(name, value)| (*name, value.as_str()));
    let signable = SignableRequest::new(
        request.method.as_str(),
        request.url.as_str(),
        headers,
        SignableBody::Bytes(request.body),
    )?;
    let (headers, _) = sign(signable, &parameters)?.into_parts().0.into_parts();
    Ok(headers.iter().map(|header| (header.name(), header.value().to_owned())).collect())
}

fn http_client(settings: &Settings) -> Result<reqwest::blocking::Client, String> {
    let mut builder = http::client().tls_danger_accept_invalid_certs(settings.insecure).no_proxy();
    if let Some(path) = &settings.ca_bundle {
        let pem = std::fs::read(path).map_err(|error| format!("{path} cannot be read ({error})"))?;
        builder = builder.tls_certs_merge(
            Certificate::from_pem_bundle(&pem).map_err(|_| format!("{path} holds no valid certificates"))?,
        );
    }
    // Go's tools never send loopback traffic through a proxy.
    let direct = format!("localhost,127.0.0.0/8,::1,{}", settings.no_proxy.as_deref().unwrap_or_default());
    for proxy in [settings.http_proxy.as_ref().map(Proxy::http), settings.https_proxy.as_ref().map(Proxy::https)]
        .into_iter()
        .flatten()
    {
        builder =
            builder.proxy(proxy.map_err(|_| "a proxy's address is not a URL")?.no_proxy(NoProxy::from_string(&direct)));
    }
    builder.build().map_err(|error| with_causes(&error))
}
