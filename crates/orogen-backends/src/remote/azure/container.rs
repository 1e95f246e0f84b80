//! The blobs of one container.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::Env;
use orogen_host::http::{Method, Response};
use orogen_state::{Error, Result, Revision, Stored, Version};
use orogen_value::Value;

use super::Settings;
use super::access::{Access, Headers};
use super::listing::{self, Entry, Page};
use crate::Arguments;
use crate::error::{BackendError, invalid};
use crate::http;
use crate::remote::encoding::{customer_key, escape, escape_path, md5_base64, sha256_base64};
use crate::remote::multipart;
use crate::remote::objects::{Condition, Objects, Role};
use crate::remote::{describe, failure, refused, store_error};
use crate::signin::OnFirstUse;

const DELETIONS_IN_A_BATCH: usize = 256;

pub struct Container {
    pub name: String,
    account: String,
    /// Kept to find `access` on first use.
    arguments: Value,
    env: Env,
    access: OnFirstUse<Access>,
    /// The customer's key, for every call that touches a blob's content or metadata.
    read_headers: Headers,
    /// That key, or the encryption scope.
    write_headers: Headers,
}

pub fn headers<const N: usize>(pairs: [(&str, &str); N]) -> Headers {
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

/// The service's name for what went wrong, or nothing.
pub fn error_code(response: &Response) -> &str {
    response.header("x-ms-error-code").unwrap_or_default()
}

impl Container {
    pub fn new(settings: Settings<'_>) -> Result<Self, BackendError> {
        let (read_headers, write_headers) =
            match (settings.text("customer_provided_key"), settings.text("encryption_scope")) {
                (Some(_), Some(_)) => {
                    return Err(invalid("only one of customer_provided_key and encryption_scope may be set"));
                }
                (Some(text), None) => {
                    let key = customer_key("customer_provided_key", &text)?;
                    let both = headers([
                        ("x-ms-encryption-algorithm", "AES256"),
                        ("x-ms-encryption-key", &STANDARD.encode(&key)),
                        ("x-ms-encryption-key-sha256", &sha256_base64(&key)),
                    ]);
                    (both.clone(), both)
                }
                (None, Some(scope)) => (Headers::new(), headers([("x-ms-encryption-scope", &scope)])),
                (None, None) => Default::default(),
            };
        Ok(Self {
            name: settings.arguments.required("container_name")?,
            account: settings.arguments.required("storage_account_name")?,
            arguments: settings.arguments.value.clone(),
            env: settings.arguments.env.clone(),
            access: OnFirstUse::default(),
            read_headers,
            write_headers,
        })
    }

    /// Names a blob in messages.
    pub fn locate(&self, blob: &str) -> String {
        format!("azurerm://{}/{}/{blob}", self.account, self.name)
    }

    fn access(&self) -> Result<Arc<Access>, BackendError> {
        self.access.get(|| Access::find(Settings { arguments: Arguments::new(&self.arguments, &self.env) }))
    }

    fn send(&self, method: Method, target: &str, headers: &Headers, body: &[u8]) -> Result<Response, BackendError> {
        self.access()?.send(&method, &format!("{}{target}", escape(&self.name)), headers, body)
    }

    /// Calls an operation on a blob. `comp` is the query parameter that names it, if it has one.
    pub fn call(
        &self,
        method: Method,
        blob: &str,
        comp: Option<&str>,
        mut headers: Headers,
        body: &[u8],
    ) -> Result<Response> {
        match method {
            Method::GET | Method::HEAD => headers.extend(self.read_headers.clone()),
            Method::PUT if comp != Some("lease") => headers.extend(self.write_headers.clone()),
            _ => {}
        }
        let target = format!("/{}{}", escape_path(blob), comp.map(|name| format!("?comp={name}")).unwrap_or_default());
        self.send(method, &target, &headers, body).map_err(|cause| store_error("reach", self.locate(blob), cause))
    }

    pub fn expect_success(&self, action: &str, blob: &str, response: Response) -> Result<Response> {
        if response.status.is_success() {
            return Ok(response);
        }
        Err(match error_code(&response) {
            "ConditionNotMet" | "BlobAlreadyExists" => Error::Conflict,
            "LeaseIdMismatchWithBlobOperation" | "LeaseNotPresentWithBlobOperation" | "LeaseLost" => {
                Error::LockLost("the blob's lease was broken".into())
            }
            code @ ("BlobImmutableDueToPolicy" | "BlobImmutableDueToLegalHold") => {
                Error::Denied(describe(action, self.locate(blob), format!("Azure answered {code}")))
            }
            code => refused(&response, action, self.locate(blob), format!("Azure answered {} {code}", response.status)),
        })
    }

    /// A `GET` or a `HEAD`, which gives `None` if the blob is not there.
    pub fn find(&self, method: Method, blob: &str) -> Result<Option<Response>> {
        match self.call(method, blob, None, Headers::new(), &[])? {
            response if is_missing_blob(&response) => Ok(None),
            response => self.expect_success("read", blob, response).map(Some),
        }
    }

    pub fn put_with(&self, blob: &str, mut extra: Headers, bytes: &[u8], condition: Condition<'_>) -> Result<Revision> {
        extra.extend(headers([("x-ms-blob-type", "BlockBlob"), ("content-md5", &md5_base64(bytes))]));
        extra.extend(precondition(condition));
        let response = self.call(Method::PUT, blob, None, extra, bytes)?;
        // Someone has created the blob, and leased it too.
        if matches!(condition, Condition::Absent) && error_code(&response) == "LeaseIdMissing" {
            return Err(Error::Conflict);
        }
        Ok(revision(&self.expect_success("write", blob, response)?))
    }

    /// Lists, page after page, up to the first entry that is not wanted. `options` continues the query.
    fn entries(&self, prefix: &str, options: &str, is_wanted: impl Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
        let failed = |cause: BackendError| failure("list", self.locate(prefix), cause);
        let (mut entries, mut position) = (Vec::new(), String::new());
        loop {
            let target = format!("?restype=container&comp=list&prefix={}{options}{position}", escape(prefix));
            let sent = self.send(Method::GET, &target, &Headers::new(), &[]);
            let response = sent.map_err(|cause| store_error("list", self.locate(prefix), cause))?;
            let page: Page = http::xml(&self.expect_success("list", prefix, response)?).map_err(failed)?;
            let is_all_wanted = page.blobs.list.iter().all(&is_wanted);
            entries.extend(page.blobs.list.into_iter().take_while(&is_wanted));
            match page.next_marker.filter(|marker| !marker.is_empty() && is_all_wanted) {
                Some(marker) => position = format!("&marker={}", escape(&marker)),
                None => return Ok(entries),
            }
        }
    }
}

fn is_missing_blob(response: &Response) -> bool {
    response.status == 404 && matches!(error_code(response), "BlobNotFound" | "")
}

fn revision(response: &Response) -> Revision {
    Revision(response.header("etag").unwrap_or_default().to_owned())
}

fn precondition(condition: Condition<'_>) -> Headers {
    match condition {
        Condition::Anything => Headers::new(),
        Condition::Absent => headers([("if-none-match", "*")]),
        Condition::At(revision) => headers([("if-match", &revision.0)]),
    }
}

impl Objects for Container {
    fn get(&self, blob: &str, _: Role) -> Result<Option<Stored>> {
        Ok(self.find(Method::GET, blob)?.map(|found| Stored { revision: revision(&found), bytes: found.body }))
    }

    fn put(&self, blob: &str, _: Role, bytes: &[u8], condition: Condition<'_>) -> Result<Revision> {
        self.put_with(blob, Headers::new(), bytes, condition)
    }

    fn delete(&self, blob: &str, role: Role, condition: Condition<'_>) -> Result<()> {
        let mut extra = precondition(condition);
        if role == Role::State {
            extra.extend(headers([("x-ms-delete-snapshots", "include")]));
        }
        match self.call(Method::DELETE, blob, None, extra, &[])? {
            response if is_missing_blob(&response) => Ok(()),
            response => self.expect_success("delete", blob, response).map(drop),
        }
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        Ok(self.entries(prefix, "", |_| true)?.into_iter().map(|entry| entry.name).collect())
    }

    fn delete_many(&self, blobs: &[String]) -> Result<()> {
        let container = escape(&self.name);
        for blobs in blobs.chunks(DELETIONS_IN_A_BATCH) {
            let targets: Vec<_> = blobs.iter().map(|blob| format!("{container}/{}", escape_path(blob))).collect();
            let answer = self.access().and_then(|access| access.send_deletions(&container, &targets));
            if !answer.is_ok_and(|answer| multipart::confirms(&answer.body, blobs.len())) {
                self.delete_each(blobs)?;
            }
        }
        Ok(())
    }

    fn versions(&self, blob: &str, limit: usize) -> Result<Vec<Version>> {
        // Names come in order, so the blob's own entries are the first.
        let entries = self.entries(blob, "&include=snapshots%2Cversions", |entry| entry.name == blob)?;
        let history = listing::history(&entries);
        let history = history.ok_or_else(|| failure("list", self.locate(blob), "a version has no time"))?;
        Ok(history.into_iter().take(limit).collect())
    }

    fn get_version(&self, blob: &str, id: &str) -> Result<Option<Vec<u8>>> {
        let target = format!("/{}{}", escape_path(blob), listing::selector(id));
        let sent = self.send(Method::GET, &target, &self.read_headers, &[]);
        match sent.map_err(|cause| store_error("read", self.locate(blob), cause))? {
            response if is_missing_blob(&response) => Ok(None),
            response => Ok(Some(self.expect_success("read", blob, response)?.body)),
        }
    }
}
