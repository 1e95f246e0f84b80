//! The `h1:` and `zh:` package hashes, and the per-user record that saves computing them again.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use aws_lc_rs::digest::{self, SHA256};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::Env;

use crate::error::{IoContext, Result};
use crate::sys::{self, FileIdentity};
use crate::{files, user};

/// Below this size, hashing a file costs about as much as looking it up.
const SMALL_FILE: u64 = 64 << 10;

/// Longer than one tick of the clock that file systems stamp files with.
const CLOCK_TICK: Duration = Duration::from_millis(20);

pub fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&SHA256, bytes))
}

/// Passes everything in `reader` to `sink`, and returns its SHA-256 in hexadecimal.
pub fn digest_stream(reader: &mut dyn Read, mut sink: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<String> {
    let mut context = digest::Context::new(&SHA256);
    let mut buffer = vec![0; 256 << 10];
    loop {
        match reader.read(&mut buffer) {
            Ok(0) => return Ok(hex::encode(context.finish())),
            Ok(count) => {
                context.update(&buffer[..count]);
                sink(&buffer[..count])?;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// The `h1:` hash of files given as (path with forward slashes, SHA-256).
pub fn h1(mut files: Vec<(String, String)>) -> String {
    files.sort();
    let listing: String = files.iter().map(|(name, digest)| format!("{digest}  {name}\n")).collect();
    format!("h1:{}", STANDARD.encode(digest::digest(&SHA256, listing.as_bytes())))
}

/// Hashes files, remembering each large one's digest for as long as its identity stays the same.
#[derive(Clone)]
pub struct Hasher {
    records: Option<PathBuf>,
}

impl Hasher {
    pub fn new(env: &Env) -> Hasher {
        Hasher { records: user::cache_dir(env).map(|dir| dir.join(crate::cache::HASHES)) }
    }

    /// The `h1:` hash of an unpacked package.
    pub fn directory(&self, dir: &Path) -> Result<String> {
        let mut digests = Vec::new();
        for entry in files::walk(dir) {
            let (relative, entry) = entry?;
            if !entry.file_type().is_dir() {
                let name = orogen_host::with_slashes(&relative);
                digests.push((name, self.file(entry.path())?));
            }
        }
        Ok(h1(digests))
    }

    /// A file's SHA-256 in hexadecimal.
    pub fn file(&self, path: &Path) -> Result<String> {
        let mut file = File::open(path).doing("read", path)?;
        let identify =
            |file: &File| sys::identity(file, &file.metadata().ok().filter(|meta| meta.len() >= SMALL_FILE)?);
        let (Some(records), Some(identity)) = (&self.records, identify(&file)) else {
            return digest_stream(&mut file, |_| Ok(())).doing("read", path);
        };
        let record = records.join(&identity.file);
        let recorded = fs::read_to_string(&record).unwrap_or_default();
        if let Some((_, digest)) =
            recorded.split_once(' ').filter(|(stamp, digest)| *stamp == identity.stamp && digest.len() == 64)
        {
            orogen_host::note_use(&record);
            return Ok(digest.to_owned());
        }
        let settled = settle(&identity);
        let digest = digest_stream(&mut file, |_| Ok(())).doing("read", path)?;
        if settled && identify(&file).as_ref() == Some(&identity) {
            // A cache that cannot be written costs time only.
            let _ = files::write_atomically(&record, format!("{} {digest}", identity.stamp).as_bytes(), files::PRIVATE);
        }
        Ok(digest)
    }
}

/// A write within the same clock tick as the last one would leave the identity unchanged.
/// Returns whether that tick is over, having waited for it if it is short.
fn settle(identity: &FileIdentity) -> bool {
    let Ok(age) = identity.changed.elapsed() else { return false };
    let whole_seconds = identity.changed.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
    if whole_seconds {
        return age > Duration::from_secs(2);
    }
    std::thread::sleep(CLOCK_TICK.saturating_sub(age));
    true
}
