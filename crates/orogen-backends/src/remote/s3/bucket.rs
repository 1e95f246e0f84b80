//! The objects of one bucket, on S3 or a service that imitates it.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::http::{Method, Response};
use orogen_state::{Error, Result, Revision, Stored, Version};

use super::address::Address;
use super::listing::Listing;
use crate::Arguments;
use crate::aws::{Client, Refusal, Request};
use crate::error::{BackendError, invalid};
use crate::remote::encoding::{customer_key, escape, md5_base64, sha256_base64};
use crate::remote::objects::{Condition, Objects, Role};
use crate::remote::{describe, failure, refused, store_error};

pub type Headers = Vec<(&'static str, String)>;

/// What DeleteObjects takes in one request.
const MOST_DELETIONS: usize = 1000;

pub struct Bucket {
    pub address: Address,
    pub client: Arc<Client>,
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
        let mut bucket = Self {
            address: Address::new(&client, arguments)?,
            client,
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
        self.address.locate(key)
    }

    fn send(&self, action: &str, method: Method, key: &str, headers: Headers, body: &[u8]) -> Result<Response> {
        let url = self.address.url(&self.client, key, None);
        let sent = url.and_then(|url| self.client.send(&Request { service: "s3", method, url, headers, body }));
        sent.map_err(|cause| store_error(action, self.locate(key), cause))
    }

    pub fn query(&self, key: &str, query: &str, headers: Headers) -> Result<Response, BackendError> {
        let url = self.address.url(&self.client, key, Some(query))?;
        self.client.send(&Request { service: "s3", method: Method::GET, url, headers, body: &[] })
    }

    pub fn refusal(&self, action: &str, key: &str, response: &Response) -> Error {
        let is_ours = |region: &str| self.client.place("s3").is_ok_and(|place| place.region == region);
        let elsewhere = response.header("x-amz-bucket-region").filter(|region| !is_ours(region));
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

    /// `None` if the object is not there.
    pub fn revision_of(&self, key: &str) -> Result<Option<Revision>> {
        let response = self.send("read", Method::HEAD, key, self.key_headers.clone(), &[])?;
        match response.status.as_u16() {
            200 => self.revision(key, &response).map(Some),
            404 => Ok(None),
            // An answer to HEAD has no body, so only GET can tell that the credentials have expired.
            400..500 => Ok(self.get(key, Role::State)?.map(|stored| stored.revision)),
            _ => Err(self.refusal("read", key, &response)),
        }
    }

    fn holds(&self, key: &str, condition: Condition<'_>) -> Result<bool> {
        let found = self.revision_of(key)?;
        Ok(match condition {
            Condition::At(expected) => found.as_ref() == Some(expected),
            _ => found.is_none(),
        })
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
        let is_imitation = self.address.is_custom();
        let was_just_read = role == Role::Lock && matches!(condition, Condition::At(_));
        if is_imitation && !was_just_read {
            match self.holds(key, condition) {
                Ok(true) => {}
                Ok(false) => return Err(Error::Conflict),
                // S3 answers so for a missing key, to those who may not list it.
                Err(Error::Denied(_)) if matches!(condition, Condition::Absent) => {}
                Err(error) => return Err(error),
            }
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

/// A missing bucket, or the page of a web server that is not the service, must not pass for an empty state.
fn is_missing_key(response: &Response) -> bool {
    response.status == 404
        && (response.body.is_empty()
            || matches!(&*Refusal::of(response).code, "NoSuchKey" | "NoSuchVersion" | "NotFound"))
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
        headers.push(("content-type", content_type.to_owned()));
        // Object Lock needs a checksum, and some services refuse two.
        if self.sends_checksum {
            headers.push(("x-amz-sdk-checksum-algorithm", "SHA256".to_owned()));
            headers.push(("x-amz-checksum-sha256", sha256_base64(bytes)));
        } else {
            headers.push(("content-md5", md5_base64(bytes)));
        }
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
        match self.keys(prefix)? {
            Listing::Keys(keys) => Ok(keys),
            Listing::Forbidden(error) => Err(error),
        }
    }

    /// Keys that a request for many leaves are deleted singly, which retries and explains as usual.
    /// That also serves a service that lacks the request.
    fn delete_many(&self, keys: &[String]) -> Result<()> {
        for chunk in keys.chunks(MOST_DELETIONS) {
            let deleted = self.delete_together(chunk).unwrap_or_default();
            let left: Vec<_> = chunk.iter().filter(|key| !deleted.contains(*key)).cloned().collect();
            self.delete_each(&left)?;
        }
        Ok(())
    }

    fn versions(&self, key: &str, limit: usize) -> Result<Vec<Version>> {
        self.list_versions(key, limit)
    }

    fn get_version(&self, key: &str, id: &str) -> Result<Option<Vec<u8>>> {
        let sent = self.query(key, &format!("versionId={}", escape(id)), self.key_headers.clone());
        match sent.map_err(|cause| store_error("read a version of", self.locate(key), cause))? {
            found if found.status == 200 => Ok(Some(found.body)),
            response if is_missing_key(&response) => Ok(None),
            response => Err(self.refusal("read a version of", key, &response)),
        }
    }
}
