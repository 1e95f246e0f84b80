//! Signs requests, by the service's clock if this machine's is wrong.

use std::sync::{Mutex, PoisonError};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
    sign,
};
use aws_sigv4::sign::v4;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use orogen_host::http::Response;
use url::Position;

use super::Request;

/// Most services refuse a signature that is five minutes off.
const TOLERATED_SKEW: SignedDuration = SignedDuration::from_mins(4);

/// Holds how far the service is ahead of this machine.
#[derive(Default)]
pub struct Clock(Mutex<SignedDuration>);

impl Clock {
    pub fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        now.checked_add(*self.0.lock().unwrap_or_else(PoisonError::into_inner)).unwrap_or(now)
    }

    /// Follows the date of a refusal if the time of the signature may be its cause, and says whether it did.
    pub fn correct(&self, response: &Response, signed: Timestamp) -> bool {
        let date = response.header("date").and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        match (response.status.as_u16(), date) {
            (400 | 401 | 403, Some(date)) if date.duration_since(signed).abs() > TOLERATED_SKEW => {
                *self.0.lock().unwrap_or_else(PoisonError::into_inner) = date.duration_since(Timestamp::now());
                true
            }
            _ => false,
        }
    }
}

/// The headers that sign a request.
pub fn signature(
    request: &Request<'_>,
    region: &str,
    credentials: &Credentials,
    time: Timestamp,
) -> Result<Vec<(&'static str, String)>, Box<dyn std::error::Error>> {
    let (mut settings, mut url) = (SigningSettings::default(), request.url.to_string());
    if request.service == "s3" {
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        // S3 checks the signature against the key, in which an escaped slash is a slash.
        url = request.url[..Position::AfterPath].replace("%2F", "/") + &request.url[Position::AfterPath..];
    }
    let identity = credentials.clone().into();
    let parameters = v4::SigningParams::builder().identity(&identity).region(region).name(request.service);
    let parameters = parameters.time(time.try_into()?).settings(settings).build()?.into();
    let headers = request.headers.iter().map(|(name, value)| (*name, value.as_str()));
    let signable = SignableRequest::new(request.method.as_str(), url, headers, SignableBody::Bytes(request.body))?;
    let (headers, _) = sign(signable, &parameters)?.into_parts().0.into_parts();
    Ok(headers.iter().map(|header| (header.name(), header.value().to_owned())).collect())
}
