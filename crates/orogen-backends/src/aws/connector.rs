//! Carries the SDK's requests over our HTTP client.

use std::time::Duration;

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use orogen_host::http;

const TOKEN_PATH: &str = "/latest/api/token";
const TOKEN_HEADER: &str = "x-aws-ec2-metadata-token";
/// The SDK speaks only IMDSv2, which is IMDSv1 with a token. It is given this one, which is never sent.
const NO_TOKEN: &str = "no-token";

/// Sends each request once. The SDK retries by itself.
#[derive(Clone, Debug)]
pub struct Connector {
    http: http::Client,
    allows_imds_v1: bool,
    /// Short for a metadata service, which most machines lack.
    timeout: Option<Duration>,
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let connector = self.clone();
        let sending = tokio::task::spawn_blocking(move || connector.answer(&request));
        HttpConnectorFuture::new(async { sending.await.map_err(failed)? })
    }
}

impl Connector {
    pub fn new(http: http::Client, allows_imds_v1: bool) -> Self {
        Self { http, allows_imds_v1, timeout: None }
    }

    pub fn with_timeout(&self, timeout: Option<Duration>) -> Self {
        Self { timeout, ..self.clone() }
    }

    fn answer(&self, request: &HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let outcome = self.send(request);
        // A hop limit keeps the answer with the token from ever reaching a container.
        let is_unserved = match &outcome {
            Ok(response) => matches!(response.status().as_u16(), 403..=405),
            Err(error) => error.is_io(),
        };
        if !(self.allows_imds_v1 && is_unserved && request.uri().ends_with(TOKEN_PATH)) {
            return outcome;
        }
        let mut answer = HttpResponse::new(200.try_into().map_err(failed)?, NO_TOKEN.into());
        // The next request asks again, in case this was a passing failure of a service that needs tokens.
        answer.headers_mut().insert("x-aws-ec2-metadata-token-ttl-seconds", "0");
        Ok(answer)
    }

    fn send(&self, request: &HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let mut builder = self.http.request(request.method().parse().map_err(failed)?, request.uri());
        for (name, value) in request.headers().iter().filter(|header| *header != (TOKEN_HEADER, NO_TOKEN)) {
            builder = builder.header(name, value);
        }
        if let Some(timeout) = self.timeout {
            builder = builder.timeout(timeout);
        }
        // The SDK's message would repeat the causes, which ours already holds.
        let response = match http::send(builder.body(request.body().bytes().unwrap_or_default().to_vec())) {
            Ok(response) => response,
            Err(error) if error.is_transient() => return Err(ConnectorError::io(error.to_string().into())),
            Err(error) => return Err(failed(error)),
        };
        let mut answer = HttpResponse::new(response.status.as_u16().try_into().map_err(failed)?, response.body.into());
        for (name, value) in &response.headers {
            if let Ok(value) = value.to_str() {
                answer.headers_mut().append(name.to_string(), value.to_owned());
            }
        }
        Ok(answer)
    }
}

fn failed(error: impl ToString) -> ConnectorError {
    ConnectorError::other(error.to_string().into(), None)
}
