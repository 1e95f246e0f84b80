//! Calls to token services and to the services around them, which all answer in JSON.

use jiff::{SignedDuration, Timestamp};
use orogen_host::Retry;
use orogen_host::http::{RequestBuilder, Response};
use serde_json::Value;

use super::Expiring;
use crate::error::{BackendError, ErrorKind, unexpected};
use crate::http;

/// A successful answer's JSON.
pub struct Answer {
    /// Names the service in messages.
    service: &'static str,
    document: Value,
}

/// The answer of `service`, after the usual retries. An error status is an error.
pub fn call(service: &str, request: impl Fn() -> RequestBuilder) -> Result<Response, BackendError> {
    successful(service, Retry::default().send(|| Ok(request())))
}

/// As [`call`], for an answer in JSON.
pub fn fetch(service: &'static str, request: impl Fn() -> RequestBuilder) -> Result<Answer, BackendError> {
    Answer::of(service, Retry::default().send(|| Ok(request())))
}

fn successful(service: &str, sent: Result<Response, BackendError>) -> Result<Response, BackendError> {
    let response = sent.map_err(|error| if error.is_from_sign_in() { error } else { error.context(service) })?;
    if response.status.is_success() {
        return Ok(response);
    }
    let document: Value = http::json(&response).unwrap_or_default();
    let places = ["/error_description", "/error/message", "/error", "/message"];
    let reason = places.iter().find_map(|place| document.pointer(place)?.as_str()?.lines().next());
    let reason = reason.map(|text| format!(" ({text:.500})")).unwrap_or_default();
    let clause = format!("{service} answered {}{reason}", response.status);
    Err(BackendError::new(ErrorKind::of_token_service(response.status), clause))
}

impl Answer {
    pub fn new(service: &'static str, document: Value) -> Self {
        Self { service, document }
    }

    /// For a request that was sent in another way than [`fetch`] has.
    pub fn of(service: &'static str, sent: Result<Response, BackendError>) -> Result<Self, BackendError> {
        let document = http::json(&successful(service, sent)?).map_err(|error| error.context(service))?;
        Ok(Self { service, document })
    }

    pub fn find(&self, pointer: &str) -> Option<&str> {
        self.document.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn text(&self, pointer: &str) -> Result<String, BackendError> {
        let missing = || unexpected(format!("the answer of {} has no {}", self.service, &pointer[1..]));
        self.find(pointer).map(str::to_owned).ok_or_else(missing)
    }

    /// The token at `pointer`, with its expiry under any of the names that issuers have for it.
    pub fn token(&self, pointer: &str) -> Result<Expiring, BackendError> {
        let moment = self.seconds("expires_on").and_then(|second| Timestamp::from_second(second).ok());
        let life = self.seconds("expires_in").map(SignedDuration::from_secs);
        let expires = moment
            .or_else(|| self.find("/expireTime")?.parse().ok())
            .or_else(|| Timestamp::now().checked_add(life?).ok());
        Ok(Expiring { value: self.text(pointer)?, expires })
    }

    /// Azure's managed identities write numbers as text.
    fn seconds(&self, name: &str) -> Option<i64> {
        let value = &self.document[name];
        value.as_i64().or_else(|| value.as_str()?.parse().ok())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_each_issuers_expiry() {
        let expiry = |mut document: Value| {
            document["token"] = json!("t");
            Answer::new("it", document).token("/token").unwrap().expires.map(Timestamp::as_second)
        };
        assert_eq!(expiry(json!({ "expires_on": "1700", "expires_in": "5" })), Some(1700));
        assert_eq!(expiry(json!({ "expires_on": 1700 })), Some(1700));
        assert_eq!(expiry(json!({ "expireTime": "1970-01-01T00:01:00Z" })), Some(60));
        assert_eq!(expiry(json!({ "expires_in": i64::MAX })), None);
        assert_eq!(expiry(json!({})), None);
        let start = Timestamp::now().as_second();
        let end = expiry(json!({ "expires_in": 3600 })).unwrap();
        assert!((start..=Timestamp::now().as_second()).contains(&(end - 3600)));
    }
}
