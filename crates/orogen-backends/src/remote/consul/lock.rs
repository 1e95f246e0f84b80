//! A lock that lasts as long as a Consul session is renewed. The session's ID is the lock's.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use orogen_host::http::Method;
use orogen_state::{LockInfo, Result};
use serde_json::Value;

use super::agent::Agent;
use super::below;
use crate::remote::failure;
use crate::remote::store::{Lock, holder_in};

/// Consul's own client refuses to lock a key that lacks these flags.
const LOCK_FLAGS: (&str, &str) = ("flags", "3304740253564472344");
const SESSION: &str = r#"{"Name": "Orogen", "TTL": "15s", "LockDelay": "5s"}"#;
const RENEWAL_INTERVAL: Duration = Duration::from_secs(5);

pub struct SessionLock {
    agent: Arc<Agent>,
    state_key: String,
    /// Dropping it ends the thread that renews the session.
    renewal: Option<Sender<()>>,
}

impl SessionLock {
    pub fn new(agent: Arc<Agent>, state_key: String) -> Self {
        Self { agent, state_key, renewal: None }
    }

    fn key(&self) -> String {
        below(&self.state_key, ".lock")
    }

    fn record_key(&self) -> String {
        below(&self.state_key, ".lockinfo")
    }

    fn create_session(&self) -> Result<String> {
        let created: Option<Value> = self.agent.call(Method::PUT, "session", "create", &[], SESSION.as_bytes())?;
        let id = created.and_then(|session| Some(session["ID"].as_str()?.to_owned()));
        id.ok_or_else(|| failure("lock", self.agent.locate(&self.state_key), "no session was created"))
    }

    fn destroy_session(&self, id: &str) -> Result<()> {
        self.agent.call::<Value>(Method::PUT, "session/destroy", id, &[], &[]).map(drop)
    }

    fn keep_alive(&mut self, id: String) {
        let (agent, (sender, stop)) = (self.agent.clone(), mpsc::channel());
        self.renewal = Some(sender);
        std::thread::spawn(move || {
            while stop.recv_timeout(RENEWAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // If the session expires, the next check of the lock says so.
                let _ = agent.call::<Value>(Method::PUT, "session/renew", &id, &[], &[]);
            }
        });
    }
}

impl Lock for SessionLock {
    fn acquire(&mut self, info: &LockInfo) -> Result<Option<String>> {
        let id = self.create_session()?;
        if !self.agent.put(&self.key(), &[("acquire", &id), LOCK_FLAGS], &[])? {
            return self.destroy_session(&id).map(|()| None);
        }
        let record = LockInfo { id: id.clone(), ..info.for_path(&self.state_key) };
        self.agent.put(&self.record_key(), &[], &record.to_json())?;
        self.keep_alive(id.clone());
        Ok(Some(id))
    }

    fn holder(&mut self) -> Result<Option<LockInfo>> {
        let Some(id) = self.agent.get(&self.key())?.and_then(|pair| pair.session) else { return Ok(None) };
        let record = self.agent.get(&self.record_key())?.map(|pair| holder_in(&pair.value));
        Ok(Some(record.filter(|record| record.id == id).unwrap_or(LockInfo { id, ..LockInfo::default() })))
    }

    fn release(&mut self, id: &str) -> Result<()> {
        self.renewal = None;
        self.agent.delete(&self.record_key(), &[])?;
        // Ending the session first would bar the next holder for the length of its lock delay.
        self.agent.put(&self.key(), &[("release", id), LOCK_FLAGS], &[])?;
        if let Some(free) = self.agent.get(&self.key())?.filter(|pair| pair.session.is_none()) {
            self.agent.delete(&self.key(), &[("cas", &free.modify_index.to_string())])?;
        }
        self.destroy_session(id)
    }
}
