//! A set of digests in under three letters each, however many there are.
//!
//! The digests are scaled to a range that has `ROOM` numbers for each, and sorted. The text is the gaps between them as
//! 16-bit numbers in Base64. So one look-up in `ROOM` finds a digest that is not there, and none can be read back.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

const ROOM: u128 = 1 << 14;
/// A gap of this size goes on in the next number.
const LONG_GAP: u16 = u16::MAX;
/// Fingerprints that are made in another way need another prefix.
const PREFIX: &str = "1:";

pub struct DigestSet(Vec<u64>);

fn scaled(digest: u64, count: usize) -> u64 {
    ((u128::from(digest) * (count as u128 * ROOM)) >> 64) as u64
}

impl DigestSet {
    pub fn encode(mut digests: Vec<u64>) -> String {
        digests.sort_unstable();
        digests.dedup();
        let (mut bytes, mut last) = (Vec::with_capacity(digests.len() * 2), 0);
        for &digest in &digests {
            let position = scaled(digest, digests.len());
            let mut gap = position - std::mem::replace(&mut last, position);
            while gap >= LONG_GAP.into() {
                bytes.extend(LONG_GAP.to_be_bytes());
                gap -= u64::from(LONG_GAP);
            }
            bytes.extend((gap as u16).to_be_bytes());
        }
        format!("{PREFIX}{}", BASE64_STANDARD_NO_PAD.encode(bytes))
    }

    /// `None` for text that [`Self::encode`] did not write.
    pub fn decode(text: &str) -> Option<Self> {
        let bytes = BASE64_STANDARD_NO_PAD.decode(text.strip_prefix(PREFIX)?).ok()?;
        let (mut positions, mut last) = (Vec::new(), 0);
        for pair in bytes.as_chunks().0 {
            let gap = u16::from_be_bytes(*pair);
            last += u64::from(gap);
            if gap != LONG_GAP {
                positions.push(last);
            }
        }
        Some(Self(positions))
    }

    pub fn contains(&self, digest: u64) -> bool {
        self.0.binary_search(&scaled(digest, self.0.len())).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_holds_its_digests_and_hardly_any_other() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [0, 1, 2, 100, 20_000] {
            let digests: Vec<_> = (0..count).map(|_| random.u64(..)).collect();
            let text = DigestSet::encode(digests.clone());
            assert!(text.len() <= 8 + 3 * count, "{count} digests took {} letters", text.len());
            let set = DigestSet::decode(&text).unwrap();
            assert!(digests.iter().all(|&digest| set.contains(digest)));
            assert!((0..100_000).filter(|_| set.contains(random.u64(..))).count() < 20);
        }
        assert!(DigestSet::decode("").is_none() && DigestSet::decode("2:AAAA").is_none());
    }
}
