//! Key providers that ask a service for data keys.

mod aws_kms;
mod azure_vault;
mod gcp_kms;
mod openbao;

use orogen_provider::Block;
use orogen_state::encryption::KeyProvider;

use crate::Arguments;
use crate::error::{BackendError, invalid};

/// A type of `key_provider` block.
pub struct Kind {
    pub schema: Block,
    pub build: Build,
}

/// Checks the arguments and reaches nothing.
pub type Build = fn(Arguments<'_>) -> Result<Box<dyn KeyProvider>, BackendError>;

pub fn kind(name: &str) -> Option<Kind> {
    match name {
        "aws_kms" => Some(Kind { schema: aws_kms::schema(), build: aws_kms::build }),
        "azure_vault" => Some(Kind { schema: azure_vault::schema(), build: azure_vault::build }),
        "gcp_kms" => Some(Kind { schema: gcp_kms::schema(), build: gcp_kms::build }),
        "openbao" => Some(Kind { schema: openbao::schema(), build: openbao::build }),
        _ => None,
    }
}

/// For a service that wraps a key of ours.
fn key_length(arguments: Arguments<'_>) -> Result<usize, BackendError> {
    match arguments.number("key_length")? {
        Some(length @ 1..=1024) => Ok(length),
        _ => Err(invalid("key_length must be from 1 to 1024")),
    }
}

fn random_key(length: usize) -> Result<Vec<u8>, String> {
    let mut key = vec![0; length];
    getrandom::fill(&mut key).map_err(|_| "the system gave no random bytes")?;
    Ok(key)
}

fn encode_meta(meta: &impl serde::Serialize) -> Result<Vec<u8>, String> {
    serde_json::to_vec(meta).map_err(|error| error.to_string())
}

fn decode_meta<T: serde::de::DeserializeOwned>(meta: &[u8]) -> Result<T, String> {
    serde_json::from_slice(meta).map_err(|error| format!("its metadata is damaged ({error})"))
}
