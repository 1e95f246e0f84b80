//! The objects of one bucket, through Cloud Storage's JSON API.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use orogen_host::http::{Client, Method, RequestBuilder, Response, Settings};
use orogen_state::{Error, Result, Revision, Stored, Version};
use serde::Deserialize;
use serde_json::Value;

use crate::Arguments;
use crate::error::{BackendError, invalid};
use crate::files::file_or_text;
use crate::google::SignIn;
use crate::http;
use crate::remote::encoding::{customer_key, escape, md5_base64, sha256_base64};
use crate::remote::multipart::{self, Part};
use crate::remote::objects::{Condition, Objects, Role};
use crate::remote::{describe, failure, refused, store_error};

const CALLS_IN_A_BATCH: usize = 100;

pub struct Bucket {
    name: String,
    client: Client,
    sign_in: SignIn,
    /// The scheme, host and port.
    origin: String,
    customer_key: Option<Vec<u8>>,
    kms_key: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    #[serde(default)]
    items: Vec<Entry>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    name: String,
    generation: String,
    time_created: Option<String>,
}

impl Bucket {
    pub fn new(arguments: Arguments<'_>) -> Result<Self, BackendError> {
        let mut sign_in = SignIn::new(arguments, &["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"])?;
        let variables = ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"];
        let url = if let Some(endpoint) = arguments.text_or("storage_custom_endpoint", &variables) {
            http::parse_url("storage_custom_endpoint", &endpoint)?
        } else if let Some(host) = arguments.variable(&["STORAGE_EMULATOR_HOST"]) {
            sign_in = SignIn::anonymous();
            http::parse_url(
                "STORAGE_EMULATOR_HOST",
                &if host.contains("://") { host } else { format!("http://{host}") },
            )?
        } else {
            http::parse_url("universe_domain", &format!("https://storage.{}", sign_in.universe))?
        };
        if !matches!(url.path().trim_end_matches('/'), "" | "/storage/v1" | "/storage/v1/b") {
            return Err(invalid("the path of storage_custom_endpoint must be /storage/v1/"));
        }
        let key = arguments.text_or("encryption_key", &["GOOGLE_ENCRYPTION_KEY"]);
        let kms_key = arguments.text_or("kms_encryption_key", &["GOOGLE_KMS_ENCRYPTION_KEY"]);
        if key.is_some() && kms_key.is_some() {
            return Err(invalid("only one of encryption_key and kms_encryption_key may be set"));
        }
        Ok(Self {
            name: arguments.required("bucket")?,
            client: Client::new(arguments.env, Settings::default())?,
            sign_in,
            origin: url.origin().ascii_serialization(),
            customer_key: key
                .map(|key| customer_key("encryption_key", &file_or_text(arguments.env, &key)?))
                .transpose()?,
            kms_key,
        })
    }

    /// Names an object in messages.
    pub fn locate(&self, name: &str) -> String {
        format!("gs://{}/{name}", self.name)
    }

    fn collection(&self, api: &str) -> String {
        format!("{}/{api}/v1/b/{}/o", self.origin, escape(&self.name))
    }

    fn object(&self, name: &str) -> String {
        format!("{}/{}", self.collection("storage"), escape(name))
    }

    /// Lock files are read by tools that send no key.
    fn with_key(&self, request: RequestBuilder, role: Role) -> RequestBuilder {
        let Some(key) = &self.customer_key else { return request };
        if role == Role::Lock {
            return request;
        }
        request
            .header("x-goog-encryption-algorithm", "AES256")
            .header("x-goog-encryption-key", STANDARD.encode(key))
            .header("x-goog-encryption-key-sha256", sha256_base64(key))
    }

    /// `None` if the object is not there.
    fn send(&self, action: &str, name: &str, request: impl Fn() -> RequestBuilder) -> Result<Option<Response>> {
        let response = self.sign_in.send(request).map_err(|cause| store_error(action, self.locate(name), cause))?;
        if response.status.is_success() {
            return Ok(Some(response));
        }
        // A download explains itself in plain text.
        let (text, document) =
            (String::from_utf8_lossy(&response.body), http::json::<Value>(&response).unwrap_or_default());
        let message = document["error"]["message"].as_str().unwrap_or_else(|| text.lines().next().unwrap_or_default());
        match response.status.as_u16() {
            404 if !message.contains("bucket does not exist") => Ok(None),
            412 if !message.contains("violates constraint") => Err(Error::Conflict),
            _ => Err(refused(&response, action, self.locate(name), format!("{}: {message:.500}", response.status))),
        }
    }

    fn fetch<T: serde::de::DeserializeOwned>(
        &self,
        action: &str,
        name: &str,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<T> {
        let Some(response) = self.send(action, name, request)? else {
            return Err(Error::Missing(describe(action, self.locate(name), "the bucket does not exist")));
        };
        http::json(&response).map_err(|cause| failure(action, self.locate(name), cause))
    }

    /// From all pages. Leaves out what is in folders below the prefix.
    fn entries(&self, prefix: &str, with_versions: bool) -> Result<Vec<Entry>> {
        let (mut entries, mut position) = (Vec::new(), None::<String>);
        loop {
            let query = [
                ("prefix", Some(prefix)),
                ("delimiter", Some("/")),
                ("versions", with_versions.then_some("true")),
                ("pageToken", position.as_deref()),
            ];
            let page: Page =
                self.fetch("list", prefix, || self.client.get(self.collection("storage")).query(&query))?;
            entries.extend(page.items);
            position = page.next_page_token.filter(|token| !token.is_empty());
            if position.is_none() {
                return Ok(entries);
            }
        }
    }
}

fn precondition(condition: Condition<'_>) -> [(&'static str, Option<&str>); 1] {
    let generation = match condition {
        Condition::Anything => None,
        Condition::Absent => Some("0"),
        Condition::At(revision) => Some(revision.0.as_str()),
    };
    [("ifGenerationMatch", generation)]
}

impl Objects for Bucket {
    fn get(&self, name: &str, role: Role) -> Result<Option<Stored>> {
        let request = || self.with_key(self.client.get(self.object(name)).query(&[("alt", "media")]), role);
        let Some(response) = self.send("read", name, request)? else { return Ok(None) };
        let generation = response.header("x-goog-generation").map(str::to_owned);
        let generation = generation.ok_or_else(|| failure("read", self.locate(name), "it has no generation"))?;
        Ok(Some(Stored { bytes: response.body, revision: Revision(generation) }))
    }

    fn put(&self, name: &str, role: Role, bytes: &[u8], condition: Condition<'_>) -> Result<Revision> {
        let query = [("uploadType", Some("media")), ("name", Some(name)), ("kmsKeyName", self.kms_key.as_deref())];
        let content_type = if role == Role::Journal { "application/octet-stream" } else { "application/json" };
        let written: Entry = self.fetch("write", name, || {
            let request =
                self.client.post(self.collection("upload/storage")).query(&query).query(&precondition(condition));
            let request = request.header("content-type", content_type);
            self.with_key(request.header("x-goog-hash", format!("md5={}", md5_base64(bytes))), role)
                .body(bytes.to_vec())
        })?;
        Ok(Revision(written.generation))
    }

    fn delete(&self, name: &str, _: Role, condition: Condition<'_>) -> Result<()> {
        self.send("delete", name, || {
            self.client.request(Method::DELETE, self.object(name)).query(&precondition(condition))
        })
        .map(drop)
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        Ok(self.entries(prefix, false)?.into_iter().map(|entry| entry.name).collect())
    }

    fn delete_many(&self, names: &[String]) -> Result<()> {
        for names in names.chunks(CALLS_IN_A_BATCH) {
            let target = |name| format!("/storage/v1/b/{}/o/{}", escape(&self.name), escape(name));
            let parts: Vec<_> = names.iter().map(|name| Part { target: target(name), headers: Vec::new() }).collect();
            let answer = self.send("delete", &names[0], || {
                let request = self.client.post(format!("{}/batch/storage/v1", self.origin));
                request.header("content-type", multipart::CONTENT_TYPE).body(multipart::deletions(&parts))
            });
            if !matches!(answer, Ok(Some(answer)) if multipart::confirms(&answer.body, names.len())) {
                self.delete_each(names)?;
            }
        }
        Ok(())
    }

    fn versions(&self, name: &str, limit: usize) -> Result<Vec<Version>> {
        let mut versions = Vec::new();
        for entry in self.entries(name, true)?.into_iter().filter(|entry| entry.name == name) {
            let written = entry.time_created.and_then(|time| time.parse::<Timestamp>().ok());
            let written = written.ok_or_else(|| failure("list", self.locate(name), "a version has no time"))?;
            versions.push(Version { id: entry.generation, written });
        }
        // Generations need not rise, and an object takes one write a second at most.
        versions.sort_by_key(|version| version.written);
        Ok(versions.into_iter().rev().take(limit).collect())
    }

    fn get_version(&self, name: &str, id: &str) -> Result<Option<Vec<u8>>> {
        let request = || self.client.get(self.object(name)).query(&[("alt", "media"), ("generation", id)]);
        Ok(self.send("read", name, || self.with_key(request(), Role::State))?.map(|response| response.body))
    }
}
