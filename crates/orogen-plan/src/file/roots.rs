//! The saved plan of many roots.
//!
//! Format 1 is packed as a single plan is. Its first line is `orogen roots 1`, and it holds the file of each
//! root's plan. The structs here are the format, and must not change.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{PlanFileError, pack, parse, unpack, unpacked_start};

const MAGIC: &[u8] = b"orogen roots ";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct File {
    /// Each after those that it reads.
    pub roots: Vec<Entry>,
    /// The names of the roots that have no plan.
    pub unplanned: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub path: String,
    /// The names of the roots in this file that it comes after.
    pub reads: Vec<String>,
    /// What [`super::encode`] gave.
    pub plan: ByteBuf,
}

/// Whether the bytes start as a plan of many roots does, in any version.
pub fn is_plan(bytes: &[u8]) -> bool {
    unpacked_start(bytes).starts_with(MAGIC)
}

impl File {
    pub fn encode(&self) -> Result<Vec<u8>, PlanFileError> {
        pack(MAGIC, VERSION, self)
    }

    pub fn decode(bytes: &[u8]) -> Result<File, PlanFileError> {
        let first_line = [MAGIC, format!("{VERSION}\n").as_bytes()].concat();
        let content = unpack(bytes)?;
        if !content.starts_with(&first_line) {
            return Err(PlanFileError::NewerRoots);
        }
        parse(&content, first_line.len())
    }
}
