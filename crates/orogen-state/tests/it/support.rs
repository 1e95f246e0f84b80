use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use orogen_addr::{InstanceKey, ProviderConfig, ProviderSource, ResourceInstance};
use orogen_host::Env;
use orogen_state::encryption::{Cipher, Key, KeyProvider, Method, NewKey};
use orogen_state::{Intent, Ledger, LockRequest, Mutation, Object, Operation, Result, Session, State};

/// A root module in `dir`, which is never this process's directory.
pub fn env_in(dir: impl AsRef<Path>) -> Env {
    Env::new(dir, [("PATH", env!("PATH")), ("USER", "tester"), ("USERNAME", "tester")])
}

pub fn addr(name: &str) -> ResourceInstance {
    format!("terraform_data.{name}").parse().unwrap()
}

pub fn set(name: &str, id: &str) -> Mutation {
    Mutation::Set {
        addr: addr(name),
        deposed: None,
        provider: ProviderConfig::root(ProviderSource::builtin_terraform()),
        provider_key: InstanceKey::None,
        object: Arc::new(Object { attributes: format!(r#"{{"id":"{id}"}}"#).into(), ..Object::default() }),
    }
}

pub fn intent(name: &str, operation: Operation) -> Intent {
    Intent {
        addr: addr(name),
        deposed: None,
        operation,
        provider: ProviderSource::builtin_terraform(),
        known: Vec::new(),
    }
}

pub fn lock() -> LockRequest<'static> {
    LockRequest::new("test", Duration::ZERO)
}

/// For a store that answers at once.
pub fn make_durable(session: &mut Session) -> Result<()> {
    let mark = session.sync()?;
    while !session.is_durable(mark) {
        session.tick()?;
    }
    Ok(())
}

/// Creates an object as an apply does, up to reporting it.
pub fn create(session: &mut Session, name: &str, id: &str) {
    let begun = session.begin(intent(name, Operation::Create)).unwrap();
    make_durable(session).unwrap();
    session.record(Some(begun), vec![set(name, id)]).unwrap();
    session.flush().unwrap();
}

pub fn leave_in_flight(session: &mut Session, name: &str, operation: Operation) {
    session.begin(intent(name, operation)).unwrap();
    make_durable(session).unwrap();
}

/// The IDs of all objects, in the order of their addresses.
pub fn ids(state: &State) -> Vec<String> {
    state.instances().flat_map(|(_, _, instance)| instance.objects()).map(|(_, object)| object.id().unwrap()).collect()
}

pub fn pending_names(session: &Session) -> Vec<String> {
    session.pending().iter().map(|pending| pending.intent.addr.name().to_string()).collect()
}

struct FixedKey(u8);

impl KeyProvider for FixedKey {
    fn generate(&self, _: Option<&[u8]>) -> Result<NewKey, String> {
        Ok(NewKey { key: vec![self.0; 32], meta: b"{}".to_vec() })
    }

    fn recover(&self, _: &[u8], _: Option<&[u8]>) -> Result<Vec<u8>, String> {
        Ok(vec![self.0; 32])
    }
}

/// AES-GCM under a key that costs nothing to derive.
pub fn aes(key: u8) -> Method {
    Method::AesGcm { key: Key::new("fixed", Box::new(FixedKey(key)), None), aad: Vec::new() }
}

pub fn encrypted() -> Cipher {
    Cipher::new(vec![aes(1)])
}
