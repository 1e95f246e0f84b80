//! The objects of one bucket, on S3 or a service that imitates it.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::http::{Method, Response};
use orogen_state::{Error, Result, Revision, Stored};
use serde::Deserialize;
use url::Url;

use crate::Arguments;
use crate::aws::{Client, Refusal, Request};
use crate::error::{BackendError, invalid};
use crate::http;
use crate::remote::encoding::{customer_key, escape, escape_path, md5_base64, sha256_base64};
use crate::remote::objects::{Condition, Objects, Role};
use crate::remote::{describe, failure, refused, store_error};

type Headers = Vec<(&'static str, String)>;

pub struct Bucket {
    pub name: String,
    client: Arc<Client>,
    /// Set for a service that may not be S3 itself.
    custom_endpoint: Option<Url>,
    path_style: bool,
    sends_checksum: bool,
    /// For every write: the ACL, and encryption with the service's keys.
    write_headers: Headers,
    /// For every read and write: encryption with the customer's key.
    key_headers: Headers,
    state_tags: String,
    lock_tags: String,
}

impl Bucket {
    pub fn new(client: Arc<Client>, arguments: Arguments<'_>) -> Result<Self, BackendError> {
        let tags = |name| {
            let pairs = arguments.pairs(name).into_iter().map(|(key, value)| escape(&key) + "=" + &escape(&value));
            pairs.collect::<Vec<_>>().join("&")
        };
        let endpoint = client.settings().custom_endpoint("s3");
        let mut bucket = Self {
            name: arguments.required("bucket")?,
            custom_endpoint: endpoint.map(|url| http::parse_url("the endpoint for s3", &url)).transpose()?,
            client,
            path_style: arguments.flag("use_path_style").or(arguments.flag("force_path_style")) == Some(true),
            sends_checksum: arguments.flag("skip_s3_checksum") != Some(true),
            write_headers: Vec::from_iter(arguments.text("acl").map(|acl| ("x-amz-acl", acl))),
            key_headers: Vec::new(),
            state_tags: tags("state_tags"),
            lock_tags: tags("lock_tags"),
        };
        if arguments.flag("encrypt") == Some(true) {
            bucket.encrypt(arguments)?;
        }
        Ok(bucket)
    }

    fn encrypt(&mut self, arguments: Arguments<'_>) -> Result<(), BackendError> {
        match (arguments.text("kms_key_id"), arguments.text_or("sse_customer_key", &["AWS_SSE_CUSTOMER_KEY"])) {
            (Some(_), Some(_)) => return Err(invalid("only one of kms_key_id and sse_customer_key may be set")),
            (Some(id), None) => self.write_headers.extend([
                ("x-amz-server-side-encryption", "aws:kms".into()),
                ("x-amz-server-side-encryption-aws-kms-key-id", id),
            ]),
            (None, Some(text)) => {
                let key = customer_key("sse_customer_key", &text)?;
                self.key_headers = vec![
                    ("x-amz-server-side-encryption-customer-algorithm", "AES256".into()),
                    ("x-amz-server-side-encryption-customer-key", STANDARD.encode(&key)),
                    ("x-amz-server-side-encryption-customer-key-md5", md5_base64(&key)),
                ];
            }
            (None, None) => self.write_headers.push(("x-amz-server-side-encryption", "AES256".into())),
        }
        Ok(())
    }

    /// Names an object in messages.
    pub fn locate(&self, key: &str) -> String {
        let service = self.custom_endpoint.as_ref().map(|url| format!(" at {}", http::public(url)));
        format!("s3://{}/{key}{}", self.name, service.unwrap_or_default())
    }

    fn url(&self, key: &str, query: Option<&str>) -> Result<Url, BackendError> {
        let mut url = self.client.endpoint("s3")?;
        let mut host = url.domain().map(str::to_owned);
        if self.custom_endpoint.is_none() && self.client.settings().use_dual_stack {
            // S3 had dual-stack names before the other services settled on theirs.
            let with_domain =
                |host: String| host.replace("api.amazonwebservices", "amazonaws").replace("api.aws", "amazonaws.com");
            host = host.map(|host| with_domain(host).replacen('.', ".dualstack.", 1));
        }
        // A dot would not match the wildcard certificate.
        let is_label = self.name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        let mut path = url.path().trim_end_matches('/').to_owned();
        match &mut host {
            Some(host) if is_label && !self.path_style => host.insert_str(0, &format!("{}.", self.name)),
            _ => path = format!("{path}/{}", escape(&self.name)),
        }
        if host.is_some() {
            url.set_host(host.as_deref())
                .map_err(|error| invalid(format!("the bucket has no valid host name ({error})")))?;
        }
        url.set_path(&format!("{path}/{}", escape_path(key)));
        url.set_query(query);
        Ok(url)
    }

    fn send(&self, action: &str, method: Method, key: &str, headers: Headers, body: &[u8]) -> Result<Response> {
        let sent = self
            .url(key, None)
            .and_then(|url| self.client.send(&Request { service: "s3", method, url, headers, body }));
        sent.map_err(|cause| store_error(action, self.locate(key), cause))
    }

    fn refusal(&self, action: &str, key: &str, response: &Response) -> Error {
        let elsewhere = response.header("x-amz-bucket-region").filter(|region| self.client.region() != Ok(region));
        let hint = elsewhere.map(|region| format!(" (the bucket is in {region})")).unwrap_or_default();
        let error = Refusal::of(response);
        if error.is_transient {
            return Error::Unreachable(describe(action, self.locate(key), error));
        }
        refused(response, action, self.locate(key), format!("{error}{hint}"))
    }

    fn revision(&self, key: &str, response: &Response) -> Result<Revision> {
        let tag = response.header("etag").map(|tag| Revision(tag.to_owned()));
        tag.ok_or_else(|| failure("follow changes to", self.locate(key), "the service gave no ETag"))
    }

    fn holds(&self, key: &str, condition: Condition<'_>) -> Result<bool> {
        let response = self.send("read", Method::HEAD, key, self.key_headers.clone(), &[])?;
        match (response.status.as_u16(), condition) {
            (200, Condition::At(expected)) => Ok(self.revision(key, &response)? == *expected),
            (200, _) => Ok(false),
            (404, _) => Ok(matches!(condition, Condition::Absent)),
            _ => Err(self.refusal("read", key, &response)),
        }
    }

    /// Makes a change if `condition` holds. `change` sends it with the headers that it is given.
    ///
    /// Imitations of S3 may ignore a condition, or refuse one that holds. For those it is checked by a read
    /// as well, which is not good enough to take a lock.
    fn conditionally(
        &self,
        key: &str,
        role: Role,
        condition: Condition<'_>,
        change: impl Fn(Headers) -> Result<Response>,
    ) -> Result<Response> {
        let header = match condition {
            Condition::Anything => return change(Vec::new()),
            Condition::Absent => ("if-none-match", "*".to_owned()),
            Condition::At(revision) => ("if-match", revision.0.clone()),
        };
        let is_imitation = self.custom_endpoint.is_some();
        if is_imitation && !self.holds(key, condition)? {
            return Err(Error::Conflict);
        }
        let may_fall_back = is_imitation && !(role == Role::Lock && matches!(condition, Condition::Absent));
        let response = change(vec![header])?;
        match response.status.as_u16() {
            400 | 412 | 501 if may_fall_back && self.holds(key, condition)? => change(Vec::new()),
            409 if Refusal::of(&response).is_transient => Ok(response),
            409 | 412 => Err(Error::Conflict),
            404 if is_missing_key(&response) => Err(Error::Conflict),
            _ => Ok(response),
        }
    }
}

fn is_missing_key(response: &Response) -> bool {
    response.status == 404 && Refusal::of(response).code != "NoSuchBucket"
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    contents: Vec<Entry>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
}

impl Objects for Bucket {
    fn get(&self, key: &str, _: Role) -> Result<Option<Stored>> {
        match self.send("read", Method::GET, key, self.key_headers.clone(), &[])? {
            found if found.status == 200 => {
                Ok(Some(Stored { revision: self.revision(key, &found)?, bytes: found.body }))
            }
            response if is_missing_key(&response) => Ok(None),
            response => Err(self.refusal("read", key, &response)),
        }
    }

    fn put(&self, key: &str, role: Role, bytes: &[u8], condition: Condition<'_>) -> Result<Revision> {
        let (tags, content_type) = match role {
            Role::State => (self.state_tags.as_str(), "application/json"),
            Role::Lock => (self.lock_tags.as_str(), "application/json"),
            // It holds the same secrets, and access rules may go by tags.
            Role::Journal => (self.state_tags.as_str(), "application/octet-stream"),
        };
        let mut headers = [&self.write_headers[..], &self.key_headers].concat();
        headers.extend([("content-type", content_type.to_owned()), ("content-md5", md5_base64(bytes))]);
        headers.extend(self.sends_checksum.then(|| ("x-amz-checksum-sha256", sha256_base64(bytes))));
        headers.extend((!tags.is_empty()).then(|| ("x-amz-tagging", tags.to_owned())));
        let change = |extra: Headers| self.send("write", Method::PUT, key, [&headers[..], &extra].concat(), bytes);
        match self.conditionally(key, role, condition, change)? {
            response if response.status.is_success() => self.revision(key, &response),
            response => Err(self.refusal("write", key, &response)),
        }
    }

    fn delete(&self, key: &str, role: Role, condition: Condition<'_>) -> Result<()> {
        match self.conditionally(key, role, condition, |extra| self.send("delete", Method::DELETE, key, extra, &[]))? {
            response if response.status.is_success() || is_missing_key(&response) => Ok(()),
            response => Err(self.refusal("delete", key, &response)),
        }
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let failed = |cause: BackendError| failure("list", self.locate(prefix), cause);
        let (mut keys, mut position) = (Vec::new(), String::new());
        loop {
            let url =
                self.url("", Some(&format!("list-type=2&prefix={}{position}", escape(prefix)))).map_err(failed)?;
            let request = Request { service: "s3", method: Method::GET, url, headers: Vec::new(), body: &[] };
            let response =
                self.client.send(&request).map_err(|cause| store_error("list", self.locate(prefix), cause))?;
            if !response.status.is_success() {
                return Err(self.refusal("list", prefix, &response));
            }
            let page: Page = http::xml(&response).map_err(failed)?;
            keys.extend(page.contents.into_iter().map(|entry| entry.key));
            match page.next_continuation_token.filter(|token| !token.is_empty()) {
                Some(token) => position = format!("&continuation-token={}", escape(&token)),
                None => return Ok(keys),
            }
        }
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use orogen_value::json;

    use super::*;
    use crate::aws::Settings;

    #[test]
    fn the_bucket_goes_in_the_host_name_where_it_can() {
        let table = [
            (r#""bucket": "b", "endpoints": {"s3": "https://s3.example"}"#, "https://b.s3.example/env%3A/a%20b"),
            (r#""bucket": "b.c", "endpoints": {"s3": "s3.example"}"#, "https://s3.example/b.c/env%3A/a%20b"),
            (r#""bucket": "b", "endpoints": {"s3": "http://127.0.0.1:9"}"#, "http://127.0.0.1:9/b/env%3A/a%20b"),
            (
                r#""bucket": "b", "use_path_style": true, "endpoints": {"s3": "https://s3.example/base/"}"#,
                "https://s3.example/base/b/env%3A/a%20b",
            ),
        ];
        for (arguments, expected) in table {
            let arguments = json::decode_implied(&format!(r#"{{"region": "eu-west-1", {arguments}}}"#)).unwrap();
            let client = Client::new(Settings::read(Arguments::new(&arguments, &crate::bare_env())).unwrap());
            let bucket = Bucket::new(client.into(), Arguments::new(&arguments, &crate::bare_env())).unwrap();
            assert_eq!(bucket.url("env:/a b", None).unwrap().as_str(), expected);
        }
    }
}
