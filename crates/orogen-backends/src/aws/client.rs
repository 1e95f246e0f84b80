//! Sends signed requests, and signs in again when the credentials run out.

use std::sync::{Mutex, OnceLock, PoisonError};

use aws_credential_types::Credentials;
use orogen_host::Retry;
use orogen_host::http::{self, Method, Response, Route};
use orogen_host::tls::{Check, Tls};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::profiles::Profiles;
use super::signature::{Clock, signature};
use super::{Refusal, Settings};
use crate::error::{BackendError, invalid, unexpected};
use crate::files::read_certificates;
use crate::signin::{Expiring, Held};

/// It reads no file and reaches nothing until it must.
pub struct Client {
    settings: Settings,
    profiles: OnceLock<Profiles>,
    http: OnceLock<Result<http::Client, BackendError>>,
    clock: Clock,
    identity: Mutex<Identity>,
}

#[derive(Default)]
struct Identity {
    /// What requests are signed with.
    signer: Held<Credentials>,
    /// What `assume_role` is assumed with.
    source: Held<Credentials>,
    has_signed_in: bool,
}

pub struct Request<'a> {
    /// The name to sign with, such as `kms`.
    pub service: &'a str,
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(&'a str, String)>,
    pub body: &'a [u8],
}

impl Client {
    pub fn new(settings: Settings) -> Self {
        let (profiles, http) = (OnceLock::new(), OnceLock::new());
        Self { settings, profiles, http, clock: Clock::default(), identity: Mutex::default() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(super) fn profiles(&self) -> &Profiles {
        self.profiles.get_or_init(|| Profiles::load(&self.settings))
    }

    pub(super) fn http(&self) -> Result<&http::Client, BackendError> {
        let client = self.http.get_or_init(|| self.new_http(Some(Route::ByUrl(self.settings.proxies.clone()))));
        client.as_ref().map_err(Clone::clone)
    }

    pub(super) fn new_http(&self, route: Option<Route>) -> Result<http::Client, BackendError> {
        let settings = &self.settings;
        let bundle = settings.ca_bundle.as_deref().or_else(|| self.profiles().get("ca_bundle"));
        let tls = Tls {
            check: if settings.insecure { Check::Nothing } else { Check::default() },
            extra_authorities: bundle.map(|path| read_certificates(&settings.env, path)).transpose()?,
            ..Tls::default()
        };
        Ok(http::Client::new(&settings.env, http::Settings { tls, route, ..Default::default() })?)
    }

    /// Signs and sends a request, retrying throttling, server errors and broken connections.
    pub fn send(&self, request: &Request<'_>) -> Result<Response, BackendError> {
        self.send_retrying(request, self.settings.max_retries)
    }

    /// An answer that refuses the credentials themselves is an error, since it says nothing of the request.
    pub fn send_retrying(&self, request: &Request<'_>, retries: u32) -> Result<Response, BackendError> {
        let credentials = self.credentials()?;
        let mut response = self.send_as(request, Some(&credentials), retries)?;
        if Refusal::of_credentials(&response).is_some() {
            self.identity.lock().unwrap_or_else(PoisonError::into_inner).signer.discard_if(|held| *held == credentials);
            let renewed = self.credentials()?;
            if renewed != credentials {
                response = self.send_as(request, Some(&renewed), retries)?;
            }
        }
        match Refusal::of_credentials(&response) {
            Some(refusal) => Err(BackendError::from(refusal).at_sign_in()),
            None => Ok(response),
        }
    }

    /// Calls an operation of a JSON service. `target` is its `X-Amz-Target`, and `version` is `1.0` or `1.1`.
    pub fn call<T: DeserializeOwned>(
        &self,
        service: &str,
        version: &str,
        target: &str,
        input: &impl Serialize,
    ) -> Result<T, BackendError> {
        let response = self.send(&Request {
            service,
            method: Method::POST,
            url: self.endpoint(service)?,
            headers: vec![
                ("content-type", format!("application/x-amz-json-{version}")),
                ("x-amz-target", target.to_owned()),
            ],
            body: &serde_json::to_vec(input).map_err(invalid)?,
        })?;
        if !response.status.is_success() {
            return Err(Refusal::of(&response).into());
        }
        serde_json::from_slice(&response.body)
            .map_err(|_| unexpected(format!("the answer to {target} is not what AWS sends")))
    }

    pub(super) fn send_as(
        &self,
        request: &Request<'_>,
        signer: Option<&Credentials>,
        retries: u32,
    ) -> Result<Response, BackendError> {
        let (client, region) = (self.http()?, self.place(request.service)?.region);
        let is_transient = |response: &Response| !response.status.is_success() && Refusal::of(response).is_transient;
        let build = || {
            let mut headers = request.headers.clone();
            if let Some(credentials) = signer {
                let signed = signature(request, &region, credentials, self.clock.now());
                headers.extend(signed.map_err(|error| invalid(format!("the request cannot be signed ({error})")))?);
            }
            let builder = client.request(request.method.clone(), request.url.clone()).body(request.body.to_vec());
            Ok::<_, BackendError>(headers.into_iter().fold(builder, |builder, (name, text)| builder.header(name, text)))
        };
        let started = self.clock.now();
        let response = Retry::times(retries).send_while(is_transient, build)?;
        if signer.is_some() && self.clock.correct(&response, started) {
            return Retry::times(retries).send_while(is_transient, build);
        }
        Ok(response)
    }

    pub(super) fn credentials(&self) -> Result<Credentials, BackendError> {
        let mut identity = self.identity.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(credentials) = identity.signer.current(self.clock.now()) {
            return Ok(credentials);
        }
        let outcome = self.sign_in(&mut identity).map_err(BackendError::at_sign_in);
        identity.signer.renew(outcome.map(expiring), self.clock.now())
    }

    /// The first credentials, and then the role that the settings name.
    fn sign_in(&self, identity: &mut Identity) -> Result<Credentials, BackendError> {
        let is_renewal = std::mem::replace(&mut identity.has_signed_in, true);
        let first = self.first_credentials(is_renewal);
        let credentials = match &self.settings.assume_role {
            Some(role) => self.assume_role(role, &identity.source.renew(first.map(expiring), self.clock.now())?)?,
            None => first?,
        };
        self.check_account(&credentials)?;
        Ok(credentials)
    }
}

fn expiring(credentials: Credentials) -> Expiring<Credentials> {
    Expiring { expires: credentials.expiry().and_then(|time| time.try_into().ok()), value: credentials }
}
