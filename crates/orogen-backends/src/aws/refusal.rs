//! How AWS services explain a failure.

use std::fmt;

use orogen_host::http::{self, Response};
use serde::Deserialize;

use crate::{BackendError, ErrorKind};

const TRANSIENT_CODES: [&str; 17] = [
    "ConditionalRequestConflict",
    "IDPCommunicationError",
    "KMS.ThrottlingException",
    "LimitExceededException",
    "OperationAborted",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceededException",
    "ReplicatedWriteConflictException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestTimeout",
    "RequestTimeoutException",
    "SlowDown",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
    "TransactionConflictException",
];

/// The credentials have expired, or the service does not know them. MinIO forgets a session when it ends.
const CREDENTIAL_CODES: [&str; 11] = [
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "InvalidToken",
    "InvalidTokenId",
    "RequestTimeTooSkewed",
    "SignatureDoesNotMatch",
    "TokenRefreshRequired",
    "UnrecognizedClientException",
];

pub struct Refusal {
    /// Such as `NoSuchKey`, or else the HTTP status.
    pub code: String,
    message: String,
    /// The same request may succeed later.
    pub is_transient: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Explanation {
    #[serde(rename = "Code", alias = "__type")]
    code: String,
    #[serde(rename = "Message", alias = "message")]
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Wrapped {
    error: Explanation,
}

impl Explanation {
    /// From JSON, or from XML with or without an outer element.
    fn read(body: &[u8]) -> Self {
        if let Ok(explanation) = serde_json::from_slice(body) {
            return explanation;
        }
        match quick_xml::de::from_reader(body) {
            Ok(Wrapped { error }) => error,
            Err(_) => quick_xml::de::from_reader(body).unwrap_or_default(),
        }
    }
}

impl Refusal {
    pub fn of(response: &Response) -> Self {
        let Explanation { code, message } = Explanation::read(&response.body);
        // JSON services may name the error in a header instead, as `namespace#Code:detail`.
        let name = response.header("x-amzn-errortype").unwrap_or(&code);
        let code = match name.split(':').next().and_then(|name| name.rsplit('#').next()) {
            None | Some("") => format!("HTTP {}", response.status),
            Some(code) => code.to_owned(),
        };
        let is_transient = http::is_transient(response.status) || TRANSIENT_CODES.contains(&code.as_str());
        // The further lines about a bad signature quote the request, with its session token.
        let message = message.lines().next().unwrap_or_default().to_owned();
        Self { code, message, is_transient }
    }

    /// The refusal in an answer, if it is about who signed the request and not about what was asked.
    pub fn of_credentials(response: &Response) -> Option<Self> {
        if !response.status.is_client_error() {
            return None;
        }
        Some(Self::of(response)).filter(|refusal| response.status == 401 || CREDENTIAL_CODES.contains(&&*refusal.code))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.code)?;
        if !self.message.is_empty() {
            write!(formatter, ": {}", self.message)?;
        }
        Ok(())
    }
}

/// Goes by the code, since every service but S3 answers most faults with 400.
impl From<Refusal> for BackendError {
    fn from(refusal: Refusal) -> Self {
        let kind = match refusal.code.as_str() {
            "AccessDenied" | "AccessDeniedException" => ErrorKind::Denied,
            code if CREDENTIAL_CODES.contains(&code) => ErrorKind::Denied,
            "NotFoundException" | "ResourceNotFoundException" => ErrorKind::NotFound,
            "ConditionalCheckFailedException" => ErrorKind::Conflict,
            _ if refusal.is_transient => ErrorKind::Unreachable,
            _ => ErrorKind::Unexpected,
        };
        Self::new(kind, refusal)
    }
}
