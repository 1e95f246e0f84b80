//! Finds repeats with hash chains and lazy matching. Each constant here shapes the output.

use super::Symbol;

const WINDOW: usize = 1 << 15;
const MIN_MATCH: usize = 4;
const MAX_MATCH: usize = 258;
/// A match this long is taken without looking one byte further for a better one.
const LAZY_LIMIT: usize = 16;
/// A match this long ends the search.
const LONG_ENOUGH: usize = 128;
const MAX_CANDIDATES: usize = 128;
/// A match of the least length is only used this near.
const SHORT_MATCH_REACH: usize = 4096;
const BLOCK_SYMBOLS: usize = 1 << 14;
const HASH_BITS: u32 = 17;

#[derive(Clone, Copy)]
struct Match {
    length: usize,
    distance: usize,
}

/// For each hash the latest position, and for each position the one before it; both are stored plus one.
struct Chains<'a> {
    input: &'a [u8],
    latest: Vec<u32>,
    earlier: Vec<u32>,
}

impl Chains<'_> {
    /// Records a position and gives the latest earlier one with the same hash.
    fn insert(&mut self, at: usize) -> Option<usize> {
        let word = u32::from_be_bytes(*self.input[at..].first_chunk()?);
        let hash = word.wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
        let previous = std::mem::replace(&mut self.latest[hash as usize], at as u32 + 1);
        self.earlier[at % WINDOW] = previous;
        (previous as usize).checked_sub(1)
    }

    fn longest(&self, at: usize, first: usize, floor: usize) -> Option<Match> {
        let ahead = &self.input[at..self.input.len().min(at + MAX_MATCH)];
        let earlier = |&candidate: &usize| {
            let overwritten = candidate + WINDOW == at;
            (self.earlier[candidate % WINDOW] as usize).checked_sub(1).filter(|_| !overwritten)
        };
        let candidates = std::iter::successors(Some(first), earlier).take(MAX_CANDIDATES);
        let mut best: Option<Match> = None;
        for candidate in candidates.take_while(|&candidate| candidate >= floor) {
            let to_beat = best.map_or(MIN_MATCH - 1, |best| best.length);
            if self.input[candidate + to_beat] != ahead[to_beat] {
                continue;
            }
            let length = ahead.iter().zip(&self.input[candidate..]).take_while(|(a, b)| a == b).count();
            let distance = at - candidate;
            if length > to_beat && (length > MIN_MATCH || distance <= SHORT_MATCH_REACH) {
                best = Some(Match { length, distance });
                if length >= LONG_ENOUGH.min(ahead.len()) {
                    break;
                }
            }
        }
        best
    }
}

/// Calls `emit` with each block's symbols, and with the bytes they stand for if a streaming compressor with a
/// buffer of two windows would still have them.
pub(super) fn split_into_blocks(input: &[u8], mut emit: impl FnMut(&[Symbol], Option<&[u8]>)) {
    let mut chains = Chains { input, latest: vec![0; 1 << HASH_BITS], earlier: vec![0; WINDOW] };
    let mut symbols = Vec::new();
    let (mut at, mut buffer_start, mut block_start) = (0, 0, 0);
    // What was found at the byte before `at`, if that byte is not yet written.
    let mut pending: Option<Option<Match>> = None;

    while at < input.len() {
        let buffer_end = buffer_start + 2 * WINDOW;
        if buffer_end < input.len() && buffer_end - at < MIN_MATCH + MAX_MATCH {
            buffer_start += WINDOW;
        }
        let held = pending.flatten();
        let held_length = held.map_or(MIN_MATCH - 1, |held| held.length);
        let found = chains
            .insert(at)
            .filter(|_| held_length < LAZY_LIMIT.min(input.len() - at))
            .and_then(|first| chains.longest(at, first, at.saturating_sub(WINDOW).max(buffer_start)));

        match held.filter(|held| found.is_none_or(|found| found.length <= held.length)) {
            Some(Match { length, distance }) => {
                symbols.push(Symbol::Copy { length: length as u16, distance: distance as u16 });
                let end = at - 1 + length;
                for skipped in at + 1..end {
                    chains.insert(skipped);
                }
                (at, pending) = (end, None);
            }
            None => {
                symbols.extend(pending.map(|_| Symbol::Literal(input[at - 1])));
                (at, pending) = (at + 1, Some(found));
            }
        }
        if symbols.len() == BLOCK_SYMBOLS {
            let end = at - usize::from(pending.is_some());
            emit(&symbols, (block_start >= buffer_start).then(|| &input[block_start..end]));
            symbols.clear();
            block_start = end;
        }
    }
    symbols.extend(pending.map(|_| Symbol::Literal(input[at - 1])));
    if !symbols.is_empty() {
        emit(&symbols, (block_start >= buffer_start).then(|| &input[block_start..]));
    }
}
