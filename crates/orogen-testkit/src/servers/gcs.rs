//! A stand-in for Google Cloud Storage, written from the documentation of its JSON API.

use std::collections::BTreeMap;

use bytes::Bytes;
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use rustls::ServerConfig;
use serde_json::{Value, json};

use super::web::{Answer, Call, Web};

const PAGE_SIZE: usize = 2;

struct Object {
    generation: u64,
    created: Timestamp,
    content: Bytes,
    /// The digest of the customer's key, or empty.
    key: String,
}

#[derive(Default)]
struct Bucket {
    objects: BTreeMap<String, Object>,
    /// What was replaced or deleted, oldest first.
    noncurrent: Vec<(String, Object)>,
    last_generation: u64,
}

/// The versioned bucket `states`, which admits the token `good`, and `viewer` to read.
/// The token `own` can be traded for that one, by impersonating `ci@example.com`.
pub fn cloud_storage(tls: Option<ServerConfig>) -> Web {
    let mut bucket = Bucket::default();
    Web::start(tls, move |call: Call| {
        let path = percent_decode_str(call.uri.path()).decode_utf8_lossy().into_owned();
        let object = path.strip_prefix("/storage/v1/b/states/o/");
        match (call.header("authorization"), call.method.as_str(), path.as_str()) {
            ("Bearer own", "POST", "/v1/projects/-/serviceAccounts/ci@example.com:generateAccessToken") => {
                Answer::json(200, &json!({ "accessToken": "good" }))
            }
            ("Bearer viewer", method, _) if method != "GET" => error(403, "The caller may only read."),
            (token, ..) if !matches!(token, "Bearer good" | "Bearer viewer") => error(401, "Invalid Credentials"),
            (_, "POST", "/upload/storage/v1/b/states/o") => bucket.insert(&call),
            (_, "GET", "/storage/v1/b/states/o") => bucket.list(&call),
            (_, "POST", "/batch/storage/v1") => bucket.batch(&call),
            // The peers download through the XML API.
            _ => match object.or(path.strip_prefix("/states/")) {
                Some(name) => bucket.access(&call, name),
                None => error(404, "The specified bucket does not exist."),
            },
        }
    })
}

fn error(status: u16, message: &str) -> Answer {
    Answer::json(status, &json!({ "error": { "code": status, "message": message } }))
}

fn describe(name: &str, object: &Object) -> Value {
    let (generation, created) = (object.generation.to_string(), object.created.to_string());
    json!({ "bucket": "states", "name": name, "generation": generation, "timeCreated": created })
}

/// The last part of a `multipart/related` body, or else the whole body.
fn uploaded(call: &Call) -> Option<Bytes> {
    let Some((_, boundary)) = call.header("content-type").split_once("boundary=") else {
        return Some(call.body.clone());
    };
    let part = std::str::from_utf8(&call.body).ok()?.split(&format!("\r\n--{boundary}")).nth(1)?;
    Some(part.split_once("\r\n\r\n")?.1.to_owned().into())
}

impl Bucket {
    fn admits(&self, call: &Call, name: &str) -> bool {
        let generation = self.objects.get(name).map_or(0, |object| object.generation);
        call.parameter("ifGenerationMatch").is_none_or(|wanted| wanted == generation.to_string())
    }

    fn insert(&mut self, call: &Call) -> Answer {
        let Some((name, content)) = call.parameter("name").zip(uploaded(call)) else { return error(400, "Bad upload") };
        if !self.admits(call, &name) {
            return error(412, "At least one of the pre-conditions you specified did not hold.");
        }
        self.last_generation += 1;
        let object = Object {
            generation: self.last_generation,
            created: Timestamp::now(),
            content,
            key: call.header("x-goog-encryption-key-sha256").into(),
        };
        let answer = Answer::json(200, &describe(&name, &object));
        self.retire(&name);
        self.objects.insert(name, object);
        answer
    }

    fn retire(&mut self, name: &str) -> bool {
        self.objects.remove_entry(name).map(|old| self.noncurrent.push(old)).is_some()
    }

    fn all_versions(&self) -> impl Iterator<Item = (&String, &Object)> {
        self.noncurrent.iter().map(|(name, object)| (name, object)).chain(&self.objects)
    }

    /// Takes deletions only.
    fn batch(&mut self, call: &Call) -> Answer {
        let Some((_, boundary)) = call.header("content-type").split_once("boundary=") else {
            return error(400, "No boundary");
        };
        let mut answer = String::new();
        for part in String::from_utf8_lossy(&call.body).split(&format!("--{boundary}")) {
            let Some((_, request)) = part.split_once("\r\n\r\nDELETE /storage/v1/b/states/o/") else { continue };
            let name = percent_decode_str(request.split(' ').next().unwrap_or_default()).decode_utf8_lossy();
            let status = if self.retire(&name) { "204 No Content" } else { "404 Not Found" };
            answer += &format!("--answer\r\nContent-Type: application/http\r\n\r\nHTTP/1.1 {status}\r\n\r\n");
        }
        Answer::new(200, answer + "--answer--\r\n").header("content-type", "multipart/mixed; boundary=answer")
    }

    fn access(&mut self, call: &Call, name: &str) -> Answer {
        let found = match call.parameter("generation") {
            Some(wanted) => {
                self.all_versions().find(|(own, object)| *own == name && object.generation.to_string() == wanted)
            }
            None => self.objects.get_key_value(name),
        };
        let Some((_, object)) = found else { return error(404, "No such object") };
        if !self.admits(call, name) {
            error(412, "At least one of the pre-conditions you specified did not hold.")
        } else if call.method == "DELETE" {
            self.retire(name);
            Answer::new(204, "")
        } else if call.parameter("alt").is_some_and(|form| form == "json") {
            Answer::json(200, &describe(name, object))
        } else if object.key != call.header("x-goog-encryption-key-sha256") {
            error(400, "The encryption key is not the object's.")
        } else {
            Answer::new(200, object.content.clone()).header("x-goog-generation", &object.generation.to_string())
        }
    }

    fn list(&self, call: &Call) -> Answer {
        let [prefix, delimiter, start] =
            ["prefix", "delimiter", "pageToken"].map(|name| call.parameter(name).unwrap_or_default());
        let is_listed = |name: &str| {
            name.strip_prefix(&prefix).is_some_and(|rest| delimiter.is_empty() || !rest.contains(&delimiter))
        };
        let mut matches: Vec<_> = match call.parameter("versions").as_deref() {
            Some("true") => self.all_versions().collect(),
            _ => self.objects.iter().collect(),
        };
        matches.retain(|(name, _)| is_listed(name));
        matches.sort_by_key(|(name, object)| (*name, object.generation));
        let start = start.parse().unwrap_or(0);
        let items: Vec<_> =
            matches.iter().skip(start).take(PAGE_SIZE).map(|(name, object)| describe(name, object)).collect();
        let next = Some(start + PAGE_SIZE).filter(|next| *next < matches.len());
        Answer::json(200, &json!({ "items": items, "nextPageToken": next.map(|next| next.to_string()) }))
    }
}
