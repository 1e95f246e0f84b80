//! The objects that really exist. Each has a unique token, which only the simulation looks at.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{DeposedKey, InstanceKey, ProviderConfig, ProviderSource, ResourceInstance};
use orogen_state::{Intent, Mutation, Object, Operation, Pending, State};

use crate::support::addr;

/// The secrets of objects that were last changed before encryption was turned on, and after.
pub const EARLY_SECRET: &str = "secret-early";
pub const LATE_SECRET: &str = "secret-late";

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

pub type Token = u64;

#[derive(Default)]
pub struct Cloud {
    /// With how often each has been changed.
    pub objects: BTreeMap<Token, u32>,
    last_token: Token,
    pub is_encryption_on: bool,
}

impl Cloud {
    pub fn new_token(&mut self) -> Token {
        self.last_token += 1;
        self.last_token
    }

    pub fn create(&mut self, token: Token) -> Arc<Object> {
        self.objects.insert(token, 0);
        self.read(token)
    }

    pub fn update(&mut self, token: Token) -> Arc<Object> {
        self.objects.entry(token).and_modify(|changes| *changes += 1);
        self.read(token)
    }

    /// Some objects share an ID, and some have none.
    pub fn read(&self, token: Token) -> Arc<Object> {
        let id = match token % 4 {
            0 => r#""id":"same","#.to_owned(),
            1 => String::new(),
            _ => format!(r#""id":"id-{token}","#),
        };
        let secret = if self.is_encryption_on { LATE_SECRET } else { EARLY_SECRET };
        let changes = self.objects.get(&token).unwrap_or(&0);
        let attributes = format!(r#"{{{id}"changes":{changes},"password":"{secret}","token":{token}}}"#);
        Arc::new(Object { attributes: attributes.into(), ..Object::default() })
    }
}

pub fn token_of(object: &Object) -> Token {
    object.attributes.rsplit(':').next().unwrap().trim_end_matches('}').parse().unwrap()
}

/// The object that a pending creation may have made.
pub fn token_named_by(pending: &Pending) -> Option<Token> {
    let (_, token) = pending.intent.known.iter().find(|(name, _)| name == "token")?;
    (pending.intent.operation == Operation::Create).then(|| token.parse().unwrap())
}

pub fn tokens_in(state: &State) -> Vec<Token> {
    state.instances().flat_map(|(_, _, instance)| instance.objects()).map(|(_, object)| token_of(object)).collect()
}

pub fn some_address() -> ResourceInstance {
    addr(NAMES[fastrand::usize(..NAMES.len())])
}

pub fn intent(addr: &ResourceInstance, deposed: Option<DeposedKey>, operation: Operation, token: Token) -> Intent {
    let known = vec![("token".into(), token.to_string())];
    Intent { addr: addr.clone(), deposed, operation, provider: ProviderSource::builtin_terraform(), known }
}

pub fn set(addr: &ResourceInstance, object: Arc<Object>) -> Mutation {
    let provider = ProviderConfig::root(ProviderSource::builtin_terraform());
    Mutation::Set { addr: addr.clone(), deposed: None, provider, provider_key: InstanceKey::None, object }
}

/// Gives the objects at `from` the address `to`, if there are some and it is free.
pub fn move_within(state: &mut State, from: &ResourceInstance, to: &ResourceInstance) -> bool {
    if state.instance(to).is_some() {
        return false;
    }
    let Some((provider, instance)) = state.remove_instance(from) else { return false };
    state.insert_instance(to.clone(), provider, instance);
    true
}
