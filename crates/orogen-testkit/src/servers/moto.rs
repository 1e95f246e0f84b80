//! moto, which emulates AWS.

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::client::{client, fetch};
use super::process::Process;
use crate::{Sandbox, free_port, require_tool};

/// Has the bucket `states` and the DynamoDB table `locks`, in `eu-west-1`.
pub struct Moto {
    pub url: String,
    _process: Process,
    _files: Sandbox,
}

impl Moto {
    pub fn start() -> Option<Moto> {
        let (files, port) = (Sandbox::new(require_tool("moto_server")?), free_port().to_string());
        let (url, client) = (format!("http://127.0.0.1:{port}"), client());
        let mut command = files.tool(&["-H", "127.0.0.1", "-p", &port]);
        let is_ready = || fetch(client.put(format!("{url}/states"))).is_some();
        let moto = Moto { _process: Process::start(&files, &mut command, Signal::KILL, is_ready), url, _files: files };
        let table = json!({
            "TableName": "locks",
            "BillingMode": "PAY_PER_REQUEST",
            "KeySchema": [{ "AttributeName": "LockID", "KeyType": "HASH" }],
            "AttributeDefinitions": [{ "AttributeName": "LockID", "AttributeType": "S" }],
        });
        moto.call("dynamodb", "DynamoDB_20120810.CreateTable", &table);
        Some(moto)
    }

    /// moto reads the service and the region from a signature, and does not check it.
    pub fn request(&self, service: &str, method: Method, path: &str) -> RequestBuilder {
        let signature = format!("AWS4-HMAC-SHA256 Credential=test/20260101/eu-west-1/{service}/aws4_request");
        client().request(method, format!("{}{path}", self.url)).header("authorization", signature)
    }

    /// Calls an operation of a JSON service.
    pub fn call(&self, service: &str, target: &str, input: &Value) -> Value {
        let request = self.request(service, Method::POST, "/").header("x-amz-target", target);
        let answer = fetch(request.header("content-type", "application/x-amz-json-1.0").body(input.to_string()));
        answer.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_else(|| panic!("{target} failed"))
    }
}
