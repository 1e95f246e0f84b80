//! Key providers that ask a service for data keys.

mod aws_kms;
mod openbao;

use orogen_provider::Block;
use orogen_state::encryption::KeyProvider;

use crate::{Arguments, BackendError};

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
        "openbao" => Some(Kind { schema: openbao::schema(), build: openbao::build }),
        _ => None,
    }
}

fn encode_meta(meta: &impl serde::Serialize) -> Result<Vec<u8>, String> {
    serde_json::to_vec(meta).map_err(|error| error.to_string())
}

fn decode_meta<T: serde::de::DeserializeOwned>(meta: &[u8]) -> Result<T, String> {
    serde_json::from_slice(meta).map_err(|error| format!("its metadata is damaged ({error})"))
}
