//! Requests to the service: JSON:API documents, their pages and errors, and the files that they point at.

use std::sync::{Mutex, PoisonError};

use orogen_host::http::header::{ACCEPT, CONTENT_TYPE};
use orogen_host::http::{self, Client, MAX_REDIRECTS, Method, RequestBuilder, Response, StatusCode, redirect_target};
use orogen_host::{Env, Retry};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::{Position, Url};

use super::Discover;
use super::settings::Settings;
use crate::error::{BackendError, ErrorKind, invalid, unexpected};
use crate::http::json;

const MEDIA_TYPE: &str = "application/vnd.api+json";
const LARGEST_PAGE: usize = 100;
const LONGEST_QUOTE: usize = 400;

pub struct Api {
    client: Client,
    discover: Box<dyn Fn() -> Result<Endpoint, BackendError> + Send + Sync>,
    endpoint: Mutex<Option<Endpoint>>,
}

#[derive(Clone, PartialEq)]
struct Endpoint {
    url: Url,
    token: String,
}

pub struct Request<'a> {
    method: Method,
    path: &'a [&'a str],
    query: Vec<(String, String)>,
    body: Option<String>,
    retry: Retry,
}

#[derive(Clone, Deserialize)]
pub struct Resource<A> {
    pub id: String,
    pub attributes: A,
    #[serde(default)]
    relationships: Value,
}

#[derive(Deserialize)]
struct Document<D> {
    data: D,
    #[serde(default)]
    meta: Value,
}

impl<A> Resource<A> {
    pub fn related_id(&self, relationship: &str) -> Option<&str> {
        self.relationships[relationship]["data"]["id"].as_str()
    }
}

impl<'a> Request<'a> {
    pub fn new(method: Method, path: &'a [&'a str]) -> Self {
        Self { method, path, query: Vec::new(), body: None, retry: Retry::default() }
    }

    pub fn get(path: &'a [&'a str]) -> Self {
        Self::new(Method::GET, path)
    }

    /// It is sent again if the answer is lost, so a refusal may be due to its own first attempt.
    pub fn post(path: &'a [&'a str]) -> Self {
        Self::new(Method::POST, path)
    }

    pub fn query(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.query.push((name.into(), value.into()));
        self
    }

    pub fn body(self, document: &Value) -> Self {
        Self { body: Some(document.to_string()), ..self }
    }

    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }
}

impl Api {
    pub fn new(env: &Env, settings: &Settings, discover: Discover) -> Result<Api, BackendError> {
        let (host, service, token) = (settings.host.clone(), settings.flavor.service(), settings.token.clone());
        let discover = move || match discover(&host, service, token.as_deref())? {
            (url, Some(token)) => Ok(Endpoint { url, token }),
            (url, None) => {
                let host = &url[Position::BeforeHost..Position::AfterPort];
                Err(invalid(format!("there is no token for {host}. Run \"login {host}\", or set a TF_TOKEN_ variable")))
            }
        };
        let client = Client::new(env, http::Settings::default())?;
        Ok(Api { client, discover: Box::new(discover), endpoint: Mutex::default() })
    }

    /// Any status is an answer.
    pub fn send(&self, request: &Request) -> Result<Response, BackendError> {
        let endpoint = self.endpoint(false)?;
        let response = self.send_to(&endpoint, request)?;
        if response.status != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        // A credentials helper may give tokens that expire during an apply.
        match self.endpoint(true) {
            Ok(renewed) if renewed != endpoint => self.send_to(&renewed, request),
            _ => Ok(response),
        }
    }

    fn send_to(&self, endpoint: &Endpoint, request: &Request) -> Result<Response, BackendError> {
        let mut url = endpoint.url.clone();
        let no_base = |()| unexpected("the URL of the API cannot have a path");
        url.path_segments_mut().map_err(no_base)?.pop_if_empty().extend(request.path);
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&request.query);
        }
        request.retry.send(|| {
            let builder = self.client.request(request.method.clone(), url.clone());
            let builder = builder.bearer_auth(&endpoint.token).header(ACCEPT, MEDIA_TYPE);
            if request.method == Method::GET {
                return Ok(builder);
            }
            Ok(builder.header(CONTENT_TYPE, MEDIA_TYPE).body(request.body.clone().unwrap_or_default()))
        })
    }

    /// For a request whose answer says only that it succeeded.
    pub fn call(&self, request: &Request) -> Result<(), BackendError> {
        successful(&self.send(request)?)
    }

    pub fn one<A: DeserializeOwned>(&self, request: &Request) -> Result<Resource<A>, BackendError> {
        resource_in(&self.send(request)?)
    }

    /// The first `limit` items of a list. Pages are asked for by number, since a link could name another host.
    pub fn list<A: DeserializeOwned>(&self, first: Request, limit: usize) -> Result<Vec<Resource<A>>, BackendError> {
        let mut request = first.query("page[size]", limit.clamp(1, LARGEST_PAGE).to_string());
        let (mut items, mut number) = (Vec::new(), 1);
        loop {
            request = request.query("page[number]", number.to_string());
            let response = self.send(&request)?;
            request.query.pop();
            successful(&response)?;
            let page: Document<Vec<Resource<A>>> = json(&response)?;
            let is_empty = page.data.is_empty();
            items.extend(page.data);
            match page.meta["pagination"]["next-page"].as_u64() {
                Some(next) if next > number && !is_empty && items.len() < limit => number = next,
                _ => break,
            }
        }
        items.truncate(limit);
        Ok(items)
    }

    /// The link is a secret, so no message shows it.
    pub fn download(&self, link: &str) -> Result<Vec<u8>, BackendError> {
        let endpoint = self.endpoint(false)?;
        let response = self.follow(Method::GET, link, |builder, url| {
            let builder = builder.header(ACCEPT, "application/json");
            if url.origin() == endpoint.url.origin() { builder.bearer_auth(&endpoint.token) } else { builder }
        })?;
        Ok(response.decoded_body()?)
    }

    /// The link is all the authority that this needs.
    pub fn upload(&self, link: &str, bytes: &[u8]) -> Result<(), BackendError> {
        self.follow(Method::PUT, link, |builder, _| {
            builder.header(CONTENT_TYPE, "application/octet-stream").body(bytes.to_vec())
        })?;
        Ok(())
    }

    fn follow(
        &self,
        method: Method,
        link: &str,
        complete: impl Fn(RequestBuilder, &Url) -> RequestBuilder,
    ) -> Result<Response, BackendError> {
        let base = self.endpoint(false)?.url;
        let url = base.join(link).ok().filter(|url| url.scheme() == "https" || url.scheme() == base.scheme());
        let mut url = url.ok_or_else(|| unexpected("the service named a URL that is malformed or less secure"))?;
        for _ in 0..=MAX_REDIRECTS {
            let request = || Ok::<_, BackendError>(complete(self.client.request(method.clone(), url.clone()), &url));
            let response = Retry::default().send(request)?;
            match redirect_target(&method, &url, response.status, &response.headers)? {
                Some(next) => url = next,
                None if response.status.is_success() => return Ok(response),
                None => {
                    let cause = format!("{} answered {}", url.origin().ascii_serialization(), response.status);
                    return Err(BackendError::new(ErrorKind::of(response.status), cause));
                }
            }
        }
        Err(unexpected(format!("the service redirects more than {MAX_REDIRECTS} times")))
    }

    fn endpoint(&self, renews: bool) -> Result<Endpoint, BackendError> {
        let mut known = self.endpoint.lock().unwrap_or_else(PoisonError::into_inner);
        match &*known {
            Some(endpoint) if !renews => Ok(endpoint.clone()),
            _ => Ok(known.insert((self.discover)()?).clone()),
        }
    }
}

pub fn resource_in<A: DeserializeOwned>(response: &Response) -> Result<Resource<A>, BackendError> {
    successful(response)?;
    json::<Document<_>>(response).map(|document| document.data)
}

/// `None` for "404 Not Found", which is also the answer to a token that lacks a permission.
pub fn if_found<T>(outcome: Result<T, BackendError>) -> Result<Option<T>, BackendError> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub fn successful(response: &Response) -> Result<(), BackendError> {
    let status = response.status;
    let explanation = match status {
        _ if status.is_success() => return Ok(()),
        StatusCode::UNAUTHORIZED => "the token is not valid, or has expired".to_owned(),
        StatusCode::NOT_FOUND => "it does not exist, or the token lacks the permission".to_owned(),
        _ if status.is_redirection() => "the token does not follow a redirect".to_owned(),
        _ => complaints(response),
    };
    let separator = if explanation.is_empty() { "" } else { ": " };
    Err(BackendError::new(ErrorKind::of(status), format!("the service answered {status}{separator}{explanation}")))
}

/// What an error document says.
pub fn complaints(response: &Response) -> String {
    let document: Value = json(response).unwrap_or_default();
    let errors = document["errors"].as_array().into_iter().flatten();
    let texts: Vec<_> = errors.filter_map(|error| error["detail"].as_str().or(error["title"].as_str())).collect();
    texts.join("; ").replace(char::is_control, " ").chars().take(LONGEST_QUOTE).collect()
}
