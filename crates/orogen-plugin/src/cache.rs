//! Schemas on disk, one file for each package.
//!
//! A file is the line [`HEADER`], a little-endian CRC-32 of the package's hash and the body, and the body: a [`Stored`].
//! The cache is only ever a shortcut: a file that cannot be read, trusted or written is a miss.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use bytes::Bytes;
use prost::Message;

use crate::fingerprint::Fingerprint;
use crate::schemas::Sent;

/// Its number changes whenever the body gains a field.
const HEADER: &[u8] = b"orogen schemas 3\n";
const MOST_ENVIRONMENTS: usize = 256;

#[derive(Message)]
struct Stored {
    #[prost(message, required, tag = "1")]
    sent: Sent,
    /// The environments in which the provider has sent exactly this, the latest first.
    #[prost(bytes = "vec", repeated, tag = "2")]
    environments: Vec<Vec<u8>>,
}

/// The place of one package's schemas, as seen from one environment.
pub(crate) struct Entry<'a> {
    pub dir: PathBuf,
    pub package_hash: &'a str,
    pub environment: Fingerprint,
}

impl Entry<'_> {
    pub fn load(&self) -> Option<Sent> {
        let stored = self.read()?;
        orogen_host::note_use(&self.path());
        stored.environments.iter().any(|known| *known == self.environment).then_some(stored.sent)
    }

    pub fn store(&self, sent: Sent) -> io::Result<()> {
        let mut environments = vec![self.environment.to_vec()];
        if let Some(stored) = self.read().filter(|stored| stored.sent == sent) {
            environments.extend(stored.environments.into_iter().take(MOST_ENVIRONMENTS - 1));
        }
        self.write(&Stored { sent, environments }.encode_to_vec())
    }

    fn read(&self) -> Option<Stored> {
        let file = Bytes::from(fs::read(self.path()).ok()?);
        let (checksum, body) = file.strip_prefix(HEADER)?.split_first_chunk()?;
        if *checksum != self.checksum(body) {
            return None;
        }
        Stored::decode(file.slice_ref(body)).ok()
    }

    /// Replaces the file atomically. It is not synced, as a torn file fails its checksum.
    fn write(&self, body: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.dir)?;
        let parts = [HEADER, &self.checksum(body), body];
        orogen_host::replace_file(&self.path(), |file| parts.into_iter().try_for_each(|part| file.write_all(part)))
    }

    fn path(&self) -> PathBuf {
        self.dir.join(hex::encode(self.package_hash) + ".schemas")
    }

    fn checksum(&self, body: &[u8]) -> [u8; 4] {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.package_hash.as_bytes());
        hasher.update(body);
        hasher.finalize().to_le_bytes()
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods)]
mod tests {
    use super::*;

    #[test]
    fn every_cut_and_every_flipped_bit_is_a_miss() {
        let dir = tempfile::tempdir().unwrap();
        let entry = Entry { dir: dir.path().into(), package_hash: "h1:a/b=", environment: [0; 32] };
        let sent = Sent { protocol: 6, ..Sent::default() };
        entry.store(sent.clone()).unwrap();
        assert_eq!(entry.load(), Some(sent));
        let good = fs::read(entry.path()).unwrap();
        for bit in 0..good.len() * 8 {
            let mut flipped = good.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            for damaged in [&flipped, &good[..bit / 8]] {
                fs::write(entry.path(), damaged).unwrap();
                assert_eq!(entry.load(), None);
            }
        }
        let other = Entry { package_hash: "h1:other", ..entry };
        fs::write(other.path(), good).unwrap();
        assert_eq!(other.load(), None);
    }
}
