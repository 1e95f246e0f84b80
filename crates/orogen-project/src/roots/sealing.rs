//! Encrypts the plan of many roots.
//!
//! A root's plan holds values of those that it reads, so the file is encrypted whole. Its key is made of one random
//! share for each root that encrypts its plans, stored as that root would store a plan. Opening it takes them all.

use std::collections::BTreeMap;

use orogen_state::encryption::{Base64, Cipher, Key, KeyProvider, Method, NewKey};
use serde::Deserialize;

use super::Roots;
use super::member::Member;
use crate::error::{Fallible, OrError, error};

/// Names the shares in the file's metadata.
const KEY_NAME: &str = "orogen.roots";
const KEY_BYTES: usize = 32;

/// By the name of the root.
pub type Shares = BTreeMap<String, Base64>;

/// The bytes as they are, if none of the roots encrypts its plans.
pub fn seal(members: &[&Member], plain: Vec<u8>) -> Fallible<Vec<u8>> {
    let (mut key, mut shares) = (vec![0; KEY_BYTES], Shares::new());
    for member in members {
        let cipher = plan_cipher(member)?;
        if cipher.encrypts() {
            let mut share = [0; KEY_BYTES];
            getrandom::fill(&mut share).or_error("The system has no random numbers")?;
            let stored = cipher.encrypt(&share).map_err(|cause| member.label(cause.into()))?;
            shares.insert(member.name().to_owned(), Base64(stored.into_owned()));
            mix(&mut key, &share);
        }
    }
    if shares.is_empty() {
        return Ok(plain);
    }
    let meta = serde_json::to_vec(&shares).or_error("Cannot encrypt the plan")?;
    Ok(cipher_of(NewKey { key, meta }).encrypt(&plain)?.into_owned())
}

/// `None` unless [`seal`] encrypted these bytes.
pub fn shares_in(bytes: &[u8]) -> Option<Shares> {
    #[derive(Deserialize)]
    struct Envelope {
        meta: BTreeMap<String, Base64>,
    }
    let envelope: Envelope = serde_json::from_slice(bytes).ok()?;
    serde_json::from_slice(&envelope.meta.get(KEY_NAME)?.0).ok()
}

/// `name` is the file's, for messages.
pub fn open(roots: &Roots, shares: &Shares, bytes: Vec<u8>, name: &str) -> Fallible<Vec<u8>> {
    let mut key = vec![0; KEY_BYTES];
    for (root, stored) in shares {
        let member = roots.member(root)?;
        let share = plan_cipher(member)?.decrypt(stored.0.clone(), name).map_err(|cause| member.label(cause.into()))?;
        mix(&mut key, &share.bytes);
    }
    Ok(cipher_of(NewKey { key, meta: Vec::new() }).decrypt(bytes, name)?.bytes)
}

/// Refuses a file that this root has no share in, unless it accepts plain plans: anyone could have written it.
pub fn require_share(member: &Member, shares: &Shares, name: &str) -> Fallible<()> {
    if shares.contains_key(member.name()) || plan_cipher(member)?.decrypt(Vec::new(), name).is_ok() {
        return Ok(());
    }
    let detail = format!("This root encrypts its plans, and {name} was not encrypted with its key. Plan again.");
    Err(member.label(error("The saved plan is not encrypted", detail)))
}

fn plan_cipher(member: &Member) -> Fallible<&Cipher> {
    Ok(&member.root()?.encryption().map_err(|errors| member.label(errors))?.plan)
}

fn mix(key: &mut [u8], share: &[u8]) {
    key.iter_mut().zip(share).for_each(|(byte, other)| *byte ^= other);
}

fn cipher_of(key: NewKey) -> Cipher {
    Cipher::new(vec![Method::AesGcm { key: Key::new(KEY_NAME, Box::new(Assembled(key)), None), aad: Vec::new() }])
}

struct Assembled(NewKey);

impl KeyProvider for Assembled {
    fn generate(&self, _: Option<&[u8]>) -> Result<NewKey, String> {
        Ok(self.0.clone())
    }

    fn recover(&self, _: &[u8], _: Option<&[u8]>) -> Result<Vec<u8>, String> {
        Ok(self.0.key.clone())
    }
}
