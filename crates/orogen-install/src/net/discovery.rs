//! Service discovery: from a host's name to the URLs of its services.

use std::sync::Arc;

use serde_json::{Map, Value};
use url::Url;

use super::{Network, Request};
use crate::error::{Error, Result};
use crate::host::{host_of, normalize_host};
use crate::parallel::lock;

/// What one host offers.
pub struct Services {
    /// What relative URLs are resolved against.
    pub url: Url,
    pub entries: Map<String, Value>,
}

/// A base URL, and the token for requests below it.
pub struct Service {
    base: Url,
    token: Option<String>,
}

impl Service {
    pub fn request(&self, path: &str) -> Request {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        Request::new(url).bearer(self.token.as_deref())
    }
}

impl Network<'_> {
    /// Finds a service such as `providers.v1`.
    pub(crate) fn service(&self, host: &str, id: &str) -> Result<Service> {
        let host = normalize_host(host).ok_or_else(|| Error::Unavailable(format!("{host:?} is not a host name")))?;
        let services = self.discover(&host)?;
        let reference = services.entries.get(id).and_then(Value::as_str);
        let reference =
            reference.ok_or_else(|| Error::Unavailable(format!("the host {host} does not offer the service {id}")))?;
        let base = services.url.join(reference).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or_else(|| Error::answer(&services.url, format!("{id} is not an HTTP or HTTPS URL")))?;
        // A host may hand its token on to a name below its own. Only the user may send it elsewhere.
        let is_own = base.scheme() == "https" && format!(".{}", host_of(&base)).ends_with(&format!(".{host}"));
        if is_own || self.config.services.contains_key(&host) {
            return Ok(Service { token: self.token(&host)?, base });
        }
        self.service_at(&base)
    }

    /// A service's URL and its token, for a client of its own. `given` stands in for the host's stored token.
    pub fn locate(&self, host: &str, id: &str, given: Option<&str>) -> Result<(Url, Option<String>)> {
        if let (Some(host), Some(token)) = (normalize_host(host), given) {
            lock(&self.tokens).insert(host, Some(token.to_owned()));
        }
        self.service(host, id).map(|service| (service.base, service.token))
    }

    /// A service that needs no discovery, with the token of the host it is on.
    pub(crate) fn service_at(&self, base: &Url) -> Result<Service> {
        let token = if base.scheme() == "https" { self.token(&host_of(base))? } else { None };
        Ok(Service { base: base.clone(), token })
    }

    pub(crate) fn discover(&self, host: &str) -> Result<Arc<Services>> {
        let mut discovered = lock(&self.discovered);
        if let Some(services) = discovered.get(host) {
            return Ok(services.clone());
        }
        let url = Url::parse(&format!("https://{host}/.well-known/terraform.json"));
        let url = url.map_err(|_| Error::Unavailable(format!("{host:?} is not a host name")))?;
        let services = match self.config.services.get(host) {
            Some(configured) => Services {
                url,
                entries: configured.iter().map(|(id, url)| (id.clone(), url.as_str().into())).collect(),
            },
            None => self.fetch_services(host, url)?,
        };
        Ok(discovered.entry(host.to_owned()).or_insert(Arc::new(services)).clone())
    }

    fn fetch_services(&self, host: &str, url: Url) -> Result<Services> {
        let request =
            Request { accept: "application/json", ..Request::new(url.clone()) }.bearer(self.token(host)?.as_deref());
        let Some(answer) = self.fetch(&request)?.found()? else { return Ok(Services { url, entries: Map::new() }) };
        let media_type = answer.header("content-type").and_then(|value| value.split(';').next()).unwrap_or_default();
        if !media_type.trim().eq_ignore_ascii_case("application/json") {
            return Err(answer.invalid(format!("its media type is {media_type:?}, not application/json")));
        }
        Ok(Services { entries: answer.json()?, url: answer.url })
    }

    /// Asks a credentials helper once for each host at most.
    fn token(&self, host: &str) -> Result<Option<String>> {
        let mut tokens = lock(&self.tokens);
        if !tokens.contains_key(host) {
            tokens.insert(host.to_owned(), self.config.token(host)?);
        }
        Ok(tokens.get(host).cloned().flatten())
    }
}
