//! The saved plan's file.
//!
//! | format | layout |
//! |---|---|
//! | 3 | one gzip member whose blocks are not compressed; in it the line `orogen plan 3`, then MessagePack with each struct as an array |
//! | 2, only read | the same, without the fields that have defaults at the ends of the structs |
//! | 1, only read | the line `orogen plan 1`, MessagePack with each struct as a map, and a CRC-32 |
//!
//! The gzip is there for its signature, by which wrappers tell a plan from JSON, and for its checksum.
//!
//! The structs in `format1`, `format3` and `parts` are the formats. A new format may add variants and fields with
//! defaults at their ends. For any other change it gets a new module, with its own copy of each part that differs.

mod convert;
mod format1;
mod format3;
mod parts;
pub mod roots;
#[cfg(test)]
mod sample;
#[cfg(test)]
mod tests;

use std::io::{BufWriter, Read, Write};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;

use crate::{Origin, Plan};

const MAGIC: &[u8] = b"orogen plan ";
const VERSION: u32 = 3;
const MAX_FIRST_LINE: usize = MAGIC.len() + 10;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const WRITE_BUFFER: usize = 1 << 16;

#[derive(Debug, thiserror::Error)]
pub enum PlanFileError {
    #[error("it is not a saved plan")]
    NotAPlan,
    #[error("it was saved by Terraform or OpenTofu, and each tool reads only its own plans; plan again with Orogen")]
    FromPeer,
    #[error("it has format version {0}, and this release reads up to version {VERSION}; plan again, or upgrade Orogen")]
    Version(String),
    #[error("it is a plan of many roots in a format that this release does not read; plan again, or upgrade Orogen")]
    NewerRoots,
    #[error("it is damaged; plan again")]
    Damaged,
    #[error("it unpacks to more than its own size, which no saved plan does; plan again")]
    Compressed,
    #[error("the plan cannot be encoded: {0}")]
    Encode(String),
}

/// Whether the bytes start as a plan of any version does.
pub fn is_plan(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || unpacked_start(bytes).starts_with(MAGIC)
}

pub fn encode(plan: &Plan, origin: &Origin) -> Result<Vec<u8>, PlanFileError> {
    let file = format3::File::new(plan, origin).map_err(|cause| PlanFileError::Encode(cause.to_string()))?;
    pack(MAGIC, VERSION, &file)
}

fn pack(magic: &[u8], version: u32, content: &impl serde::Serialize) -> Result<Vec<u8>, PlanFileError> {
    let write = || -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let mut out = BufWriter::with_capacity(WRITE_BUFFER, GzEncoder::new(Vec::new(), Compression::none()));
        out.write_all(magic)?;
        writeln!(out, "{version}")?;
        rmp_serde::encode::write(&mut out, content)?;
        Ok(out.into_inner()?.finish()?)
    };
    write().map_err(|cause| PlanFileError::Encode(cause.to_string()))
}

pub fn decode(bytes: &[u8]) -> Result<(Plan, Origin), PlanFileError> {
    if bytes.starts_with(GZIP_MAGIC) {
        let start = length_of_first_line(&unpacked_start(bytes), 2..=VERSION)?;
        let file: format3::File = parse(&unpack(bytes)?, start)?;
        file.restore()
    } else if bytes.starts_with(ZIP_MAGIC) {
        Err(PlanFileError::FromPeer)
    } else {
        let start = length_of_first_line(bytes, 1..=1)?;
        let file: format1::File = parse(without_checksum(bytes)?, start)?;
        file.restore()
    }
}

/// Checks that the first line names an expected version.
fn length_of_first_line(content: &[u8], expected: std::ops::RangeInclusive<u32>) -> Result<usize, PlanFileError> {
    if !content.starts_with(MAGIC) {
        return Err(PlanFileError::NotAPlan);
    }
    let end = content.iter().take(MAX_FIRST_LINE).position(|&byte| byte == b'\n').ok_or(PlanFileError::Damaged)?;
    let version = String::from_utf8_lossy(&content[MAGIC.len()..end]);
    match version.parse::<u32>() {
        Ok(found) if expected.contains(&found) => Ok(end + 1),
        Ok(found) if found > VERSION => Err(PlanFileError::Version(version.into_owned())),
        _ => Err(PlanFileError::Damaged),
    }
}

/// Enough of a gzip file's content to hold a plan's first line, or as much as can be read.
fn unpacked_start(bytes: &[u8]) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = GzDecoder::new(bytes).take(MAX_FIRST_LINE as u64).read_to_end(&mut start);
    start
}

/// A plan is not compressed, so the size of its file limits its content. That stops a decompression bomb.
fn unpack(bytes: &[u8]) -> Result<Vec<u8>, PlanFileError> {
    let mut decoder = GzDecoder::new(bytes);
    let mut content = Vec::with_capacity(bytes.len());
    decoder.by_ref().take(bytes.len() as u64).read_to_end(&mut content).map_err(|_| PlanFileError::Damaged)?;
    if content.len() == bytes.len() {
        return Err(PlanFileError::Compressed);
    }
    let trailing = decoder.into_inner();
    if trailing.is_empty() { Ok(content) } else { Err(PlanFileError::Damaged) }
}

fn without_checksum(bytes: &[u8]) -> Result<&[u8], PlanFileError> {
    match bytes.split_last_chunk() {
        Some((content, checksum)) if crc32fast::hash(content) == u32::from_le_bytes(*checksum) => Ok(content),
        _ => Err(PlanFileError::Damaged),
    }
}

fn parse<T: DeserializeOwned>(content: &[u8], start: usize) -> Result<T, PlanFileError> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(content.get(start..).ok_or(PlanFileError::Damaged)?);
    reader.set_max_depth(u16::MAX.into());
    // The decoder's own message may quote a value from the plan.
    T::deserialize(&mut reader).map_err(|_| PlanFileError::Damaged)
}
