//! A stand-in for HCP Terraform, written from the documentation of its API and from what the peers send.
//!
//! It has the organization `acme`, whose workspaces default to local execution, and a second host for the content of state versions.

mod versions;
mod workspaces;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use self::versions::StateVersion;
use self::workspaces::Workspace;
use super::web::{Answer, Call, Web};
use super::{Certificates, Faults};

const MEDIA_TYPE: &str = "application/vnd.api+json";
/// Far below the service's 100, so that a few items fill a page.
const LARGEST_PAGE: usize = 2;

pub struct Hcp {
    /// The value for `hostname`.
    pub host: String,
    service: Arc<Mutex<Service>>,
    faults: Arc<Mutex<Faults>>,
    _servers: [Web; 2],
}

/// What the service holds, and how it behaves.
#[derive(Default)]
pub struct Service {
    /// By name.
    pub workspaces: BTreeMap<String, Workspace>,
    pub projects: Vec<String>,
    /// Oldest first.
    pub versions: Vec<StateVersion>,
    /// The organization may only store states.
    pub lacks_runs: bool,
    /// As an old Terraform Enterprise: a state comes inside the request, and is current at once.
    pub is_old: bool,
    /// A state is fetched straight from the second host, and not through a redirect.
    pub links_directly: bool,
    pub snapshot_interval: Option<u32>,
    /// For how many requests about it an uploaded version stays pending.
    pub processing_requests: u32,
    /// The statuses with which the next unlocks are put off.
    pub delayed_unlocks: Vec<u16>,
    /// The `User-Agent` of each request that brought a token to the second host.
    pub leaked_by: Vec<String>,
    files_url: String,
}

/// Whom a token stands for.
#[derive(Clone, Copy, PartialEq)]
enum User {
    Administrator,
    Writer,
    OutputReader,
}

impl Hcp {
    pub const ADMINISTRATOR: &str = "s3cret";
    pub const WRITER: &str = "s3cret-writer";
    /// It sees workspaces and their outputs, and nothing else.
    pub const OUTPUT_READER: &str = "s3cret-outputs";

    pub fn start() -> Hcp {
        let (service, faults) = (Arc::<Mutex<Service>>::default(), Arc::<Mutex<Faults>>::default());
        let serve = |answer: fn(&mut Service, &Call) -> Answer| {
            let (service, faults) = (service.clone(), faults.clone());
            Web::start(Some(Certificates::get().server_config(false)), move |call| {
                guard(&faults).answer(&call, || answer(&mut guard(&service), &call))
            })
        };
        let (api, files) = (serve(Service::answer), serve(Service::answer_for_file));
        guard(&service).files_url.clone_from(&files.url);
        Hcp { host: api.address.to_string(), service, faults, _servers: [api, files] }
    }

    pub fn service(&self) -> MutexGuard<'_, Service> {
        guard(&self.service)
    }

    /// For both hosts.
    pub fn faults(&self) -> MutexGuard<'_, Faults> {
        guard(&self.faults)
    }
}

fn guard<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no earlier panic")
}

impl Service {
    fn answer(&mut self, call: &Call) -> Answer {
        let path: Vec<_> = call.uri.path().split('/').skip(1).collect();
        let user = match call.header("authorization").strip_prefix("Bearer ") {
            Some(Hcp::ADMINISTRATOR) => Some(User::Administrator),
            Some(Hcp::WRITER) => Some(User::Writer),
            Some(Hcp::OUTPUT_READER) => Some(User::OutputReader),
            _ => None,
        };
        let answer = match (path.as_slice(), user) {
            ([".well-known", "terraform.json"], _) => {
                return Answer::json(200, &json!({ "tfe.v2": "/api/v2/", "tfe.v2.1": "/api/v2/" }));
            }
            (["api", "v2", "ping"], _) => Answer::new(204, "").header("tfp-api-version", "2.6"),
            (_, None) => refusal(401, "unauthorized"),
            _ if !call.body.is_empty() && call.header("content-type") != MEDIA_TYPE => refusal(415, "invalid type"),
            (["api", "v2", rest @ ..], Some(user)) => self.route(call, rest, user).unwrap_or_else(not_found),
            (["api", "state-versions", id, "hosted_state"], Some(user)) if user != User::OutputReader => {
                Answer::new(302, "").header("location", &self.file_url(id, "state"))
            }
            _ => not_found(),
        };
        match self.snapshot_interval {
            Some(seconds) => answer.header("x-terraform-snapshot-interval", &seconds.to_string()),
            None => answer,
        }
    }

    /// `None` for what does not exist, and for what the user may not do.
    fn route(&mut self, call: &Call, path: &[&str], user: User) -> Option<Answer> {
        let method = call.method.as_str();
        if user == User::OutputReader && method != "GET" {
            return None;
        }
        match (method, path) {
            ("GET", ["organizations", "acme", "entitlement-set"]) => {
                let attributes = json!({ "operations": !self.lacks_runs, "state-storage": true });
                Some(document(200, json!({ "id": "org-acme", "type": "entitlement-sets", "attributes": attributes })))
            }
            ("GET", ["organizations", "acme", "projects"]) => Some(self.list_projects(call)),
            ("POST", ["organizations", "acme", "projects"]) => self.create_project(call),
            ("GET", ["organizations", "acme", "workspaces"]) => Some(self.list_workspaces(call, user)),
            ("POST", ["organizations", "acme", "workspaces"]) => self.create_workspace(call, user),
            (_, ["organizations", "acme", "workspaces", name, rest @ ..]) => self.act_on(name, call, rest, user),
            (_, ["workspaces", id, rest @ ..]) => self.act_on(id.strip_prefix("ws-")?, call, rest, user),
            ("GET", ["state-version-outputs", id]) => self.show_output(id),
            _ if user == User::OutputReader => None,
            ("GET", ["state-versions"]) => self.list_versions(call),
            ("GET", ["state-versions", id]) => self.show_version(call, id),
            _ => None,
        }
    }
}

fn body_of(call: &Call) -> Value {
    serde_json::from_slice(&call.body).unwrap_or_default()
}

fn answer_with(status: u16, document: &Value) -> Answer {
    Answer::json(status, document).header("content-type", MEDIA_TYPE)
}

fn document(status: u16, data: Value) -> Answer {
    answer_with(status, &json!({ "data": data }))
}

fn refusal(status: u16, detail: &str) -> Answer {
    answer_with(status, &json!({ "errors": [{ "status": status.to_string(), "title": "error", "detail": detail }] }))
}

fn not_found() -> Answer {
    refusal(404, "not found")
}

fn page(call: &Call, items: Vec<Value>) -> Answer {
    let number = |name, default: usize| call.parameter(name).and_then(|text| text.parse().ok()).unwrap_or(default);
    let (current, size) = (number("page[number]", 1).max(1), number("page[size]", 20).clamp(1, LARGEST_PAGE));
    let total = items.len().div_ceil(size).max(1);
    let pagination = json!({
        "current-page": current,
        "next-page": (current < total).then_some(current + 1),
        "total-pages": total,
        "total-count": items.len(),
    });
    let data: Vec<_> = items.into_iter().skip((current - 1) * size).take(size).collect();
    answer_with(200, &json!({ "data": data, "meta": { "pagination": pagination } }))
}
