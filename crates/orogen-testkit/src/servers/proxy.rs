//! An HTTP proxy that misbehaves on request.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use hyper::Method;
use reqwest::blocking::Client;
use rustls::ServerConfig;

use super::client::client;
use super::web::{Answer, Call, Web};

/// What a [`Proxy`] does wrong, and has done.
#[derive(Default)]
pub struct Faults {
    /// Fails the first attempt at each request. A read is throttled, gets a 5xx or is dropped, in turn.
    /// Anything else is carried out, and its answer is lost.
    pub is_flaky: bool,
    /// Answers with this status when the function says so.
    pub refuses: Option<fn(&Call) -> Option<u16>>,
    /// How often each kind of fault has happened.
    pub counts: BTreeMap<&'static str, usize>,
    attempted: HashSet<(Method, String, bytes::Bytes)>,
}

/// Passes on one request at a time, and makes S3 and Azure list two names to a page.
pub struct Proxy {
    pub web: Web,
    faults: Arc<Mutex<Faults>>,
}

impl Proxy {
    pub fn start(target: &str, tls: Option<ServerConfig>) -> Proxy {
        let faults = Arc::<Mutex<Faults>>::default();
        let (shared, target, client) = (faults.clone(), target.to_owned(), client());
        let handler = move |call: Call| {
            shared.lock().expect("no earlier panic").answer(&call, || forward(&client, &target, &call))
        };
        Proxy { web: Web::start(tls, handler), faults }
    }

    pub fn faults(&self) -> MutexGuard<'_, Faults> {
        self.faults.lock().expect("no earlier panic")
    }
}

impl Faults {
    /// Turns flaky, and counts every request as new.
    pub fn restart(&mut self) {
        self.is_flaky = true;
        self.attempted.clear();
    }

    pub(super) fn answer(&mut self, call: &Call, forward: impl Fn() -> Answer) -> Answer {
        if let Some(status) = self.refuses.and_then(|refuses| refuses(call)) {
            return self.count("refused", Answer::new(status, ""));
        }
        let is_read = matches!(call.method, Method::GET | Method::HEAD);
        let target = if is_read { call.uri.to_string() } else { call.uri.path().to_owned() };
        if !self.is_flaky || !self.attempted.insert((call.method.clone(), target, call.body.clone())) {
            let is_later_page =
                ["continuation-token", "marker", "pageToken"].iter().any(|name| call.parameter(name).is_some());
            return if is_later_page { self.count("later page", forward()) } else { forward() };
        }
        if !is_read {
            forward();
            return self.count("answer lost", Answer::HANG_UP);
        }
        let rarest = ["throttled", "unavailable", "dropped"].into_iter().min_by_key(|kind| self.counts.get(kind));
        match rarest {
            Some(kind @ "throttled") => self.count(kind, Answer::new(429, "")),
            Some(kind @ "unavailable") => self.count(kind, Answer::new(503, "")),
            _ => self.count("dropped", Answer::HANG_UP),
        }
    }

    fn count(&mut self, kind: &'static str, answer: Answer) -> Answer {
        *self.counts.entry(kind).or_default() += 1;
        answer
    }
}

fn forward(client: &Client, target: &str, call: &Call) -> Answer {
    let page_size = match (call.parameter("list-type"), call.parameter("comp").as_deref()) {
        (Some(_), _) => "&max-keys=2",
        // A shared key signs the query.
        (_, Some("list")) if !call.header("authorization").starts_with("SharedKey") => "&maxresults=2",
        _ => "",
    };
    let mut headers = call.headers.clone();
    headers.remove("transfer-encoding");
    let request = client.request(call.method.clone(), format!("{target}{}{page_size}", call.uri));
    let Ok(response) = request.headers(headers).body(call.body.clone()).send() else { return Answer::HANG_UP };
    let (status, mut headers) = (response.status().as_u16(), response.headers().clone());
    headers.remove("transfer-encoding");
    let mut answer = response.bytes().map_or(Answer::HANG_UP, |body| Answer::new(status, body));
    if let Some(response) = &mut answer.0 {
        *response.headers_mut() = headers;
    }
    answer
}
