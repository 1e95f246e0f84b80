//! Finds a service's endpoint, and signs and sends requests.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
    sign,
};
use aws_sigv4::sign::v4;
use orogen_host::Retry;
use orogen_host::http::{self, Method, Response, Route};
use orogen_host::tls::{Check, Tls};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::profiles::Profiles;
use super::{Refusal, Settings};
use crate::error::{BackendError, invalid, unexpected};
use crate::files::read_certificates;

/// Credentials are renewed this long before they expire.
const RENEWAL_MARGIN: Duration = Duration::from_secs(120);

/// Sends signed requests. It reads no file and reaches nothing until the first one.
pub struct Client {
    settings: Settings,
    http: OnceLock<Result<http::Client, BackendError>>,
    region: OnceLock<Result<String, BackendError>>,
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

impl Client {
    pub fn new(settings: Settings) -> Self {
        Self { settings, http: OnceLock::new(), region: OnceLock::new(), credentials: Mutex::default() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn region(&self) -> Result<&str, BackendError> {
        if let Some(region) = &self.settings.region {
            return Ok(region);
        }
        self.region.get_or_init(|| Profiles::load(&self.settings)?.region()).as_deref().map_err(Clone::clone)
    }

    pub(super) fn http(&self) -> Result<&http::Client, BackendError> {
        self.http.get_or_init(|| http_client(&self.settings)).as_ref().map_err(Clone::clone)
    }

    /// The base URL of a service whose host follows the common pattern, which S3's does not.
    pub fn endpoint(&self, service: &str) -> Result<Url, BackendError> {
        self.endpoint_in(service, self.region()?)
    }

    pub(super) fn endpoint_in(&self, service: &str, region: &str) -> Result<Url, BackendError> {
        if let Some(custom) = self.settings.custom_endpoint(service) {
            return custom
                .parse()
                .map_err(|error| invalid(format!("the endpoint for {service} is not a URL ({error})")));
        }
        let domain = match (region.split('-').collect::<Vec<_>>().as_slice(), self.settings.use_dual_stack) {
            (["cn", ..], false) => "amazonaws.com.cn",
            (["cn", ..], true) => "api.amazonwebservices.com.cn",
            (["eusc", ..], _) => "amazonaws.eu",
            (_, false) => "amazonaws.com",
            (_, true) => "api.aws",
        };
        let fips = if self.settings.use_fips { "-fips" } else { "" };
        let not_a_region = || invalid(format!("{region:?} is not the name of a region"));
        // The region becomes part of a host name.
        if !region.bytes().all(|byte| byte == b'-' || byte.is_ascii_alphanumeric()) {
            return Err(not_a_region());
        }
        format!("https://{service}{fips}.{region}.{domain}/").parse().map_err(|_| not_a_region())
    }

    /// Signs and sends a request, retrying throttling, server errors and broken connections.
    pub fn send(&self, request: &Request<'_>) -> Result<Response, BackendError> {
        self.send_as(request, self.region()?, Some(&self.current_credentials()?))
    }

    /// Calls an operation of a JSON service. `target` is its `X-Amz-Target`, and `version` is `1.0` or `1.1`.
    pub fn call<T: DeserializeOwned>(
        &self,
        service: &str,
        version: &str,
        target: &str,
        input: &impl Serialize,
    ) -> Result<T, BackendError> {
        let response = self.send(&Request {
            service,
            method: Method::POST,
            url: self.endpoint(service)?,
            headers: vec![
                ("content-type", format!("application/x-amz-json-{version}")),
                ("x-amz-target", target.to_owned()),
            ],
            body: &serde_json::to_vec(input).map_err(invalid)?,
        })?;
        if !response.status.is_success() {
            return Err(Refusal::of(&response).into());
        }
        serde_json::from_slice(&response.body)
            .map_err(|_| unexpected(format!("the answer to {target} is not what AWS sends")))
    }

    pub(super) fn send_as(
        &self,
        request: &Request<'_>,
        region: &str,
        signer: Option<&Credentials>,
    ) -> Result<Response, BackendError> {
        let client = self.http()?;
        let is_transient = |response: &Response| !response.status.is_success() && Refusal::of(response).is_transient;
        Retry::times(self.settings.max_retries).send_while(is_transient, || {
            let mut headers = request.headers.clone();
            if let Some(credentials) = signer {
                let signed = signature(request, region, credentials);
                headers.extend(signed.map_err(|error| invalid(format!("the request cannot be signed ({error})")))?);
            }
            let builder = client.request(request.method.clone(), request.url.clone()).body(request.body.to_vec());
            Ok(headers.into_iter().fold(builder, |builder, (name, value)| builder.header(name, value)))
        })
    }

    fn current_credentials(&self) -> Result<Credentials, BackendError> {
        let mut cached = self.credentials.lock().unwrap_or_else(PoisonError::into_inner);
        let lasts = |credentials: &&Credentials| {
            credentials.expiry().is_none_or(|expiry| expiry > SystemTime::now() + RENEWAL_MARGIN)
        };
        match cached.as_ref().filter(lasts) {
            Some(credentials) => Ok(credentials.clone()),
            None => Ok(cached.insert(self.fresh_credentials().map_err(BackendError::at_sign_in)?).clone()),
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

fn http_client(settings: &Settings) -> Result<http::Client, BackendError> {
    let bundle = settings.ca_bundle.as_ref().map(|path| read_certificates(&settings.env, path));
    let tls = Tls {
        check: if settings.insecure { Check::Nothing } else { Check::default() },
        extra_authorities: bundle.transpose()?,
        ..Tls::default()
    };
    let route = Some(Route::ByUrl(settings.proxies.clone()));
    Ok(http::Client::new(&settings.env, http::Settings { tls, route, ..Default::default() })?)
}
