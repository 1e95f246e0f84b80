//! The `http` backend: one state behind a URL.

mod server;

use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_host::http::{Method, Response};
use orogen_provider::Block;
use orogen_state::{
    DEFAULT_WORKSPACE, Error, LockInfo, Result, Revision, StateStore, Stored, Workspaces, ensure_unchanged,
};
use orogen_value::Type;

use self::server::{Endpoint, Server, is_about_the_lock};
use super::store::not_released;
use super::{Kind, Remote, failure, optional, refused, workspace_list};
use crate::{Arguments, BackendError, http};

pub const KIND: Kind = Kind {
    name: "http",
    schema,
    unknown_to: |dialect| if dialect == Dialect::Terraform { &["headers"] } else { &[] },
    connect,
};

const TEXTS: [&str; 11] = [
    "address",
    "update_method",
    "lock_address",
    "lock_method",
    "unlock_address",
    "unlock_method",
    "username",
    "password",
    "client_ca_certificate_pem",
    "client_certificate_pem",
    "client_private_key_pem",
];

fn schema() -> Block {
    Block::of(
        optional(Type::String, &TEXTS)
            .chain(optional(Type::Number, &["retry_max", "retry_wait_min", "retry_wait_max"]))
            .chain(optional(Type::Bool, &["skip_cert_verification"]))
            .chain(optional(Type::map(Type::String), &["headers"])),
    )
}

fn connect(arguments: Arguments<'_>) -> Result<Remote, BackendError> {
    Ok(Remote::new(Backend(Arc::new(Server::new(arguments)?))))
}

/// The body is left out, since an unknown server may repeat the state or a password in it.
fn refusal(action: &str, endpoint: &Endpoint, response: &Response) -> Error {
    refused(response, action, http::public(&endpoint.url), format!("the server answered {}", response.status))
}

/// A server may reformat the JSON, so a state is known by its lineage and serial.
fn revision(bytes: &[u8]) -> Revision {
    #[derive(serde::Deserialize)]
    struct Header {
        lineage: String,
        serial: u64,
    }
    let header = serde_json::from_slice(bytes);
    header.map_or_else(|_| Revision::of(bytes), |Header { lineage, serial }| Revision(format!("{lineage}/{serial}")))
}

struct Backend(Arc<Server>);

fn no_workspace(name: &str) -> Error {
    Error::Refused(format!("The http backend holds one state, so it has no workspace {name:?}."))
}

impl Workspaces for Backend {
    fn list(&self) -> Result<Vec<String>> {
        Ok(workspace_list([]))
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        if name != DEFAULT_WORKSPACE {
            return Err(no_workspace(name));
        }
        Ok(Box::new(Store { server: self.0.clone(), held: None }))
    }

    fn delete(&self, name: &str) -> Result<()> {
        Err(no_workspace(name))
    }
}

struct Store {
    server: Arc<Server>,
    held: Option<LockInfo>,
}

impl Store {
    fn release(&self, info: &LockInfo) -> Result<()> {
        let endpoint = self.server.unlock.as_ref();
        let endpoint = endpoint.ok_or_else(|| Error::Unlock("The backend has no unlock_address.".into()))?;
        let response = self.server.send("unlock", endpoint, &info.to_json())?;
        if response.status.is_success() { Ok(()) } else { Err(refusal("unlock", endpoint, &response)) }
    }
}

impl StateStore for Store {
    fn location(&self) -> String {
        // A query may tell states apart, and may hold a token.
        let url = &self.server.update.url;
        let query = url.query().map(|query| format!(" (query {})", Revision::of(query.as_bytes()).0));
        http::public(url) + query.as_deref().unwrap_or_default()
    }

    /// A password is left out: its digest would be on disk, and could be guessed from.
    fn login(&self) -> String {
        let Server { login, headers, update, .. } = &*self.server;
        let user = login.as_ref().map_or(update.url.username(), |(name, _)| name);
        let headers = headers.iter().map(|(name, value)| format!("\n{name}: {}", value.as_bytes().escape_ascii()));
        headers.fold(user.to_owned(), |all, header| all + &header)
    }

    fn read(&mut self) -> Result<Option<Stored>> {
        let endpoint = Endpoint { method: Method::GET, url: self.server.update.url.clone() };
        let response = self.server.send("read", &endpoint, &[])?;
        match response.status.as_u16() {
            200 => {
                let decoded = response.decoded_body();
                let bytes = decoded.map_err(|cause| failure("read", http::public(&endpoint.url), cause))?;
                if bytes.is_empty() { Ok(None) } else { Ok(Some(Stored { revision: revision(&bytes), bytes })) }
            }
            204 | 404 => Ok(None),
            _ => Err(refusal("read", &endpoint, &response)),
        }
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>) -> Result<Revision> {
        ensure_unchanged(self, expected)?;
        let mut endpoint = self.server.update.clone();
        if let Some(info) = &self.held {
            endpoint.url.query_pairs_mut().append_pair("ID", &info.id);
        }
        match self.server.send("write", &endpoint, bytes)? {
            response if response.status.is_success() => Ok(revision(bytes)),
            response if is_about_the_lock(&response) && self.held.is_some() => {
                Err(Error::LockLost(format!("the server answered a write with {}", response.status)))
            }
            response => Err(refusal("write", &endpoint, &response)),
        }
    }

    fn lock(&mut self, info: &LockInfo) -> Result<()> {
        let Some(endpoint) = &self.server.lock else { return Ok(()) };
        let response = self.server.send("lock", endpoint, &info.to_json())?;
        if is_about_the_lock(&response) {
            let holder = LockInfo::from_json(&response.body);
            // It may be our own, from an attempt whose answer was lost.
            if holder.as_ref().is_none_or(|holder| holder.id != info.id) {
                return Err(Error::Locked(holder.map(Box::new)));
            }
        } else if !response.status.is_success() {
            return Err(refusal("lock", endpoint, &response));
        }
        self.held = Some(info.clone());
        Ok(())
    }

    fn unlock(&mut self) -> Result<()> {
        if let (Some(info), Some(_)) = (&self.held, &self.server.unlock) {
            self.release(info).map_err(|error| not_released(error, &info.id))?;
        }
        self.held = None;
        Ok(())
    }

    /// The protocol has no way to ask. The server sees the lock's ID with each write.
    fn check_lock(&mut self) -> Result<()> {
        Ok(())
    }

    /// The server names the holder only to someone who asks for the lock.
    fn lock_holder(&mut self) -> Result<Option<LockInfo>> {
        match self.lock(&LockInfo::new(&self.server.env, "lock-info", Dialect::default())) {
            Err(Error::Locked(holder)) => Ok(Some(*holder.unwrap_or_default())),
            taken => taken.and_then(|()| self.unlock()).map(|()| None),
        }
    }

    fn force_unlock(&mut self, id: &str) -> Result<()> {
        let info =
            LockInfo { id: id.to_owned(), ..LockInfo::new(&self.server.env, "force-unlock", Dialect::default()) };
        self.release(&info).map_err(|error| Error::Unlock(error.to_string()))
    }
}
