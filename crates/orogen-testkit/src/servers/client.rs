//! Requests to a test's own servers.

use reqwest::blocking::Client;

pub fn client() -> Client {
    Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build().expect("an HTTP client")
}

/// The body of a successful answer.
#[cfg(unix)]
pub fn fetch(request: reqwest::blocking::RequestBuilder) -> Option<String> {
    request.send().ok()?.error_for_status().ok()?.text().ok()
}
