//! The saved plan: a first line that names the format and its version, then MessagePack.
//!
//! The caller's context (configuration, backend, state serial) is stored beside the plan.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Plan;

const MAGIC: &[u8] = b"orogen plan ";
const VERSION: u32 = 1;
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

#[derive(Debug, thiserror::Error)]
pub enum PlanFileError {
    #[error("it is not a saved plan")]
    NotAPlan,
    #[error("it was saved by Terraform or OpenTofu, and each tool reads only its own plans; plan again with Orogen")]
    FromPeer,
    #[error("it has format version {0}, and this release reads version {VERSION}; plan again, or upgrade Orogen")]
    Version(String),
    #[error("it is damaged; plan again")]
    Damaged,
    #[error("the plan cannot be encoded: {0}")]
    Encode(#[from] rmp_serde::encode::Error),
}

/// Whether the bytes start as a plan of any version does.
pub fn is_plan(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub fn encode<C: Serialize>(plan: &Plan, context: &C) -> Result<Vec<u8>, PlanFileError> {
    let mut bytes = [MAGIC, format!("{VERSION}\n").as_bytes()].concat();
    // Named fields let a later release add one with a default and still read this version.
    rmp_serde::encode::write_named(&mut bytes, &(context, plan))?;
    let checksum = crc32fast::hash(&bytes);
    bytes.extend(checksum.to_le_bytes());
    Ok(bytes)
}

pub fn decode<C: DeserializeOwned>(bytes: &[u8]) -> Result<(Plan, C), PlanFileError> {
    let Some(rest) = bytes.strip_prefix(MAGIC) else {
        return Err(if bytes.starts_with(ZIP_MAGIC) { PlanFileError::FromPeer } else { PlanFileError::NotAPlan });
    };
    let line = rest.iter().take(10).position(|&byte| byte == b'\n').ok_or(PlanFileError::Damaged)?;
    let version = String::from_utf8_lossy(&rest[..line]);
    if version != VERSION.to_string() {
        return Err(PlanFileError::Version(version.into_owned()));
    }
    let (checked, checksum) = bytes.split_last_chunk().ok_or(PlanFileError::Damaged)?;
    if crc32fast::hash(checked) != u32::from_le_bytes(*checksum) {
        return Err(PlanFileError::Damaged);
    }
    let body = checked.get(MAGIC.len() + line + 1..).ok_or(PlanFileError::Damaged)?;
    let mut reader = rmp_serde::Deserializer::from_read_ref(body);
    reader.set_max_depth(u16::MAX.into());
    // The decoder's own message may quote a value from the plan.
    let (context, plan) = serde::Deserialize::deserialize(&mut reader).map_err(|_| PlanFileError::Damaged)?;
    Ok((plan, context))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved() -> Vec<u8> {
        encode(&Plan { timestamp: "2026-01-02T03:04:05Z".into(), ..Plan::default() }, &7_u8).unwrap()
    }

    #[test]
    fn round_trips_with_its_context() {
        let (plan, context) = decode::<u8>(&saved()).unwrap();
        assert_eq!((plan.timestamp.as_str(), context), ("2026-01-02T03:04:05Z", 7));
    }

    #[test]
    fn every_cut_and_every_flipped_byte_is_refused() {
        let bytes = saved();
        for at in 0..bytes.len() {
            assert!(decode::<u8>(&bytes[..at]).is_err(), "cut at {at}");
            let mut flipped = bytes.clone();
            flipped[at] ^= 0x20;
            assert!(decode::<u8>(&flipped).is_err(), "flip at {at}");
        }
    }

    #[test]
    fn other_formats_are_named() {
        assert!(matches!(decode::<u8>(b"PK\x03\x04...."), Err(PlanFileError::FromPeer)));
        assert!(matches!(decode::<u8>(b"orogen plan 2\n...."), Err(PlanFileError::Version(v)) if v == "2"));
    }
}
