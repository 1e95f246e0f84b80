//! The requests that are about many objects: lists of keys and of versions, and deleting together.

use std::collections::BTreeSet;

use orogen_host::http::Method;
use orogen_state::{Error, Result, Version};
use serde::Deserialize;

use super::bucket::Bucket;
use crate::aws::{Refusal, Request};
use crate::http;
use crate::remote::encoding::{escape, md5_base64};
use crate::remote::{failure, store_error};

const LARGEST_PAGE: usize = 1000;
const NO_NEXT_PAGE: &str = "the service cut the list short and does not say where it goes on";

pub enum Listing {
    Keys(Vec<String>),
    /// The policy does not allow it.
    Forbidden(Error),
}

/// The answer to any of these requests. Its elements may come in any order.
#[derive(Deserialize)]
struct Page {
    #[serde(rename = "$value", default)]
    elements: Vec<Element>,
}

#[derive(Deserialize)]
enum Element {
    Contents(Entry),
    Deleted(Entry),
    Version(VersionEntry),
    IsTruncated(bool),
    NextContinuationToken(String),
    NextKeyMarker(String),
    NextVersionIdMarker(String),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct VersionEntry {
    key: String,
    version_id: String,
    last_modified: String,
}

impl Bucket {
    /// The keys that start with `prefix`, from all pages.
    pub fn keys(&self, prefix: &str) -> Result<Listing> {
        let (mut keys, mut position) = (Vec::new(), String::new());
        loop {
            let sent = self.query("", &format!("list-type=2&prefix={}{position}", escape(prefix)), Vec::new());
            let response = sent.map_err(|cause| store_error("list", self.locate(prefix), cause))?;
            if !response.status.is_success() {
                let error = self.refusal("list", prefix, &response);
                let is_forbidden = position.is_empty() && Refusal::of(&response).code == "AccessDenied";
                return if is_forbidden { Ok(Listing::Forbidden(error)) } else { Err(error) };
            }
            let page: Page = http::xml(&response).map_err(|cause| failure("list", self.locate(prefix), cause))?;
            let (mut is_truncated, mut token) = (false, String::new());
            for element in page.elements {
                match element {
                    Element::Contents(entry) => keys.push(entry.key),
                    Element::IsTruncated(flag) => is_truncated = flag,
                    Element::NextContinuationToken(text) => token = text,
                    _ => {}
                }
            }
            if !is_truncated {
                return Ok(Listing::Keys(keys));
            }
            let next = format!("&continuation-token={}", escape(&token));
            if token.is_empty() || next == position {
                return Err(failure("list", self.locate(prefix), NO_NEXT_PAGE));
            }
            position = next;
        }
    }

    /// S3 lists by key and then newest first, so the lock's and the journals' versions come after these.
    pub fn list_versions(&self, key: &str, limit: usize) -> Result<Vec<Version>> {
        const ACTION: &str = "list the versions of";
        let (mut versions, mut position) = (Vec::new(), String::new());
        while versions.len() < limit {
            let query = format!("versions=&prefix={}&max-keys={}{position}", escape(key), limit.min(LARGEST_PAGE));
            let sent = self.query("", &query, Vec::new());
            let response = sent.map_err(|cause| store_error(ACTION, self.locate(key), cause))?;
            if !response.status.is_success() {
                return Err(self.refusal(ACTION, key, &response));
            }
            let page: Page = http::xml(&response).map_err(|cause| failure(ACTION, self.locate(key), cause))?;
            let (mut is_truncated, mut is_past_key) = (false, false);
            let (mut next_key, mut next_id) = (String::new(), String::new());
            for element in page.elements {
                match element {
                    Element::Version(entry) if entry.key == key => {
                        let written = entry.last_modified.parse();
                        let written = written.map_err(|cause| failure(ACTION, self.locate(key), cause))?;
                        versions.push(Version { id: entry.version_id, written });
                    }
                    Element::Version(_) => is_past_key = true,
                    Element::IsTruncated(flag) => is_truncated = flag,
                    Element::NextKeyMarker(text) => next_key = text,
                    Element::NextVersionIdMarker(text) => next_id = text,
                    _ => {}
                }
            }
            if !is_truncated || is_past_key {
                break;
            }
            let next = format!("&key-marker={}&version-id-marker={}", escape(&next_key), escape(&next_id));
            if next_key.is_empty() || next == position {
                return Err(failure(ACTION, self.locate(key), NO_NEXT_PAGE));
            }
            position = next;
        }
        versions.truncate(limit);
        Ok(versions)
    }

    /// Tries once, and gives the keys that the service says it has deleted.
    pub fn delete_together(&self, keys: &[String]) -> Option<BTreeSet<String>> {
        let object = |key: &String| format!("<Object><Key>{}</Key></Object>", quick_xml::escape::escape(key.as_str()));
        let objects: String = keys.iter().map(object).collect();
        let body = format!(r#"<Delete xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{objects}</Delete>"#);
        let request = Request {
            service: "s3",
            method: Method::POST,
            url: self.address.url(&self.client, "", Some("delete=")).ok()?,
            headers: vec![("content-type", "application/xml".into()), ("content-md5", md5_base64(body.as_bytes()))],
            body: body.as_bytes(),
        };
        let page: Page = http::xml(&self.client.send_retrying(&request, 0).ok()?).ok()?;
        let deleted = page.elements.into_iter().filter_map(|element| match element {
            Element::Deleted(entry) => Some(entry.key),
            _ => None,
        });
        Some(deleted.collect())
    }
}
