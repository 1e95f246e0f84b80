//! Length-limited canonical Huffman codes.

pub(super) struct Code {
    pub lengths: Vec<u8>,
    /// Each symbol's bits in the order in which they are written.
    pub bits: Vec<u16>,
}

impl Code {
    pub fn from_lengths(lengths: Vec<u8>) -> Self {
        let mut bits = vec![0; lengths.len()];
        let mut next = 0u32;
        for length in 1..=15 {
            for symbol in (0..lengths.len()).filter(|&symbol| lengths[symbol] == length) {
                bits[symbol] = (next as u16).reverse_bits() >> (16 - length);
                next += 1;
            }
            next <<= 1;
        }
        Self { lengths, bits }
    }

    /// The best code by package-merge. Among equal weights a package comes before a symbol, and symbols keep their order.
    pub fn optimal(counts: &[usize], max_length: usize) -> Self {
        let mut used: Vec<usize> = (0..counts.len()).filter(|&symbol| counts[symbol] > 0).collect();
        used.sort_by_key(|&symbol| counts[symbol]);
        let mut lengths = vec![0; counts.len()];
        if let [only] = used[..] {
            lengths[only] = 1;
        }

        // Each level lists (weight, is a symbol), lightest first.
        let mut levels: Vec<Vec<(usize, bool)>> = Vec::new();
        for _ in 0..max_length.min(used.len().saturating_sub(1)) {
            let below = levels.last().map_or(&[][..], Vec::as_slice);
            let packages = below.chunks_exact(2).map(|pair| (pair[0].0 + pair[1].0, false));
            let mut level: Vec<_> = packages.chain(used.iter().map(|&symbol| (counts[symbol], true))).collect();
            level.sort();
            levels.push(level);
        }
        let mut wanted = 2 * used.len().saturating_sub(1);
        for level in levels.iter().rev() {
            let symbols = level.iter().take(wanted).filter(|(_, is_symbol)| *is_symbol).count();
            used[..symbols].iter().for_each(|&symbol| lengths[symbol] += 1);
            wanted = 2 * (wanted - symbols);
        }
        Self::from_lengths(lengths)
    }

    /// The number of bits that symbols with these counts take.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, &length)| count * usize::from(length)).sum()
    }

    /// The lengths up to the last symbol in use.
    pub fn used_lengths(&self) -> &[u8] {
        &self.lengths[..self.lengths.iter().rposition(|&length| length > 0).map_or(0, |last| last + 1)]
    }
}
