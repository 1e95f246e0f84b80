//! Deflate blocks, as RFC 1951 lays them out.

use super::Symbol;
use super::huffman::Code;

const END_OF_BLOCK: usize = 256;
const LENGTH_CODE_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A symbol of one of the format's alphabets, with the extra bits that follow it.
#[derive(Clone, Copy)]
struct Coded {
    symbol: usize,
    extra: usize,
    extra_bits: usize,
}

impl Coded {
    fn plain(symbol: usize) -> Self {
        Self { symbol, extra: 0, extra_bits: 0 }
    }

    /// Lengths and distances share a scheme: `1 << step_bits` symbols for each doubling of the value.
    fn bucket(value: usize, step_bits: usize, first_symbol: usize) -> Self {
        let extra_bits = (value.max(1).ilog2() as usize).saturating_sub(step_bits);
        let symbol = first_symbol + (extra_bits << step_bits) + (value >> extra_bits);
        Self { symbol, extra: value & ((1 << extra_bits) - 1), extra_bits }
    }
}

impl Symbol {
    /// The literal or length, and the distance if there is one.
    fn coded(self) -> (Coded, Option<Coded>) {
        let (length, distance) = match self {
            Symbol::Literal(byte) => return (Coded::plain(usize::from(byte)), None),
            Symbol::Copy { length, distance } => (length, distance),
        };
        let length = if length == 258 { Coded::plain(285) } else { Coded::bucket(usize::from(length) - 3, 2, 257) };
        (length, Some(Coded::bucket(usize::from(distance) - 1, 1, 0)))
    }
}

/// The two codes of a dynamic block, and their run-length coded description.
struct DynamicCodes {
    literals: Code,
    distances: Code,
    runs: Vec<Coded>,
    run_code: Code,
    run_code_count: usize,
}

impl DynamicCodes {
    fn new(literal_counts: &[usize], distance_counts: &[usize]) -> Self {
        let (literals, distances) = (Code::optimal(literal_counts, 15), Code::optimal(distance_counts, 15));
        let runs = run_length_code(&[literals.used_lengths(), distances.used_lengths()].concat());
        let mut counts = [0; 19];
        runs.iter().for_each(|run| counts[run.symbol] += 1);
        let last_used = LENGTH_CODE_ORDER.iter().rposition(|&symbol| counts[symbol] > 0);
        let run_code_count = last_used.map_or(0, |last| last + 1).max(4);
        Self { literals, distances, runs, run_code: Code::optimal(&counts, 7), run_code_count }
    }

    fn header_bits(&self) -> usize {
        let runs = self.runs.iter().map(|run| usize::from(self.run_code.lengths[run.symbol]) + run.extra_bits);
        14 + 3 * self.run_code_count + runs.sum::<usize>()
    }
}

fn run_length_code(lengths: &[u8]) -> Vec<Coded> {
    let mut coded = Vec::new();
    for run in lengths.chunk_by(|a, b| a == b) {
        let (length, mut left) = (Coded::plain(usize::from(run[0])), run.len());
        // Each way to repeat: its symbol, its least and greatest count, and its extra bits.
        let mut repeats: &[_] = &[(18, 11, 138, 7), (17, 3, 10, 3)];
        if length.symbol != 0 {
            coded.push(length);
            left -= 1;
            repeats = &[(16, 3, 6, 2)];
        }
        for &(symbol, least, most, extra_bits) in repeats {
            while left >= least {
                coded.push(Coded { symbol, extra: left.min(most) - least, extra_bits });
                left -= left.min(most);
            }
        }
        coded.extend(std::iter::repeat_n(length, left));
    }
    coded
}

fn fixed_codes() -> (Code, Code) {
    let length = |symbol| match symbol {
        144..256 => 9,
        256..280 => 7,
        _ => 8,
    };
    (Code::from_lengths((0..288).map(length).collect()), Code::from_lengths(vec![5; 30]))
}

pub(super) struct BlockWriter {
    out: Vec<u8>,
    waiting: usize,
    waiting_bits: usize,
}

impl BlockWriter {
    pub fn new(out: Vec<u8>) -> Self {
        Self { out, waiting: 0, waiting_bits: 0 }
    }

    /// The bytes so far. They are complete after a stored block.
    pub fn into_bytes(self) -> Vec<u8> {
        self.out
    }

    pub fn stored_block(&mut self, bytes: &[u8], last: bool) {
        self.bits(usize::from(last), 3);
        self.bits(0, (8 - self.waiting_bits) % 8);
        let length = bytes.len() as u16;
        self.out.extend([length.to_le_bytes(), (!length).to_le_bytes()].as_flattened());
        self.out.extend(bytes);
    }

    /// Writes symbols with fixed codes or their own, or stores their `source`. Ties go to the earlier of those.
    pub fn smallest_block(&mut self, symbols: &[Symbol], source: Option<&[u8]>) {
        let (mut literal_counts, mut distance_counts, mut extra_bits) = ([0; 286], [0; 30], 0);
        literal_counts[END_OF_BLOCK] = 1;
        for (literal, distance) in symbols.iter().map(|symbol| symbol.coded()) {
            literal_counts[literal.symbol] += 1;
            if let Some(distance) = distance {
                distance_counts[distance.symbol] += 1;
                extra_bits += literal.extra_bits + distance.extra_bits;
            }
        }
        if distance_counts == [0; 30] {
            distance_counts[0] = 1;
        }

        let cost = |literals: &Code, distances: &Code| {
            3 + literals.cost(&literal_counts) + distances.cost(&distance_counts) + extra_bits
        };
        let (fixed, dynamic) = (fixed_codes(), DynamicCodes::new(&literal_counts, &distance_counts));
        let fixed_bits = cost(&fixed.0, &fixed.1);
        let dynamic_bits = cost(&dynamic.literals, &dynamic.distances) + dynamic.header_bits();
        match source {
            Some(bytes) if bytes.len() <= 0xffff && (bytes.len() + 5) * 8 < fixed_bits.min(dynamic_bits) => {
                self.stored_block(bytes, false);
            }
            _ if dynamic_bits < fixed_bits => {
                self.dynamic_header(&dynamic);
                self.symbols(symbols, &dynamic.literals, &dynamic.distances);
            }
            _ => {
                self.bits(0b010, 3);
                self.symbols(symbols, &fixed.0, &fixed.1);
            }
        }
    }

    fn dynamic_header(&mut self, codes: &DynamicCodes) {
        self.bits(0b100, 3);
        self.bits(codes.literals.used_lengths().len() - 257, 5);
        self.bits(codes.distances.used_lengths().len() - 1, 5);
        self.bits(codes.run_code_count - 4, 4);
        for &symbol in &LENGTH_CODE_ORDER[..codes.run_code_count] {
            self.bits(usize::from(codes.run_code.lengths[symbol]), 3);
        }
        codes.runs.iter().for_each(|&run| self.coded(run, &codes.run_code));
    }

    fn symbols(&mut self, symbols: &[Symbol], literals: &Code, distances: &Code) {
        for (literal, distance) in symbols.iter().map(|symbol| symbol.coded()) {
            self.coded(literal, literals);
            if let Some(distance) = distance {
                self.coded(distance, distances);
            }
        }
        self.coded(Coded::plain(END_OF_BLOCK), literals);
    }

    fn coded(&mut self, coded: Coded, code: &Code) {
        self.bits(usize::from(code.bits[coded.symbol]), usize::from(code.lengths[coded.symbol]));
        self.bits(coded.extra, coded.extra_bits);
    }

    fn bits(&mut self, value: usize, count: usize) {
        self.waiting |= value << self.waiting_bits;
        self.waiting_bits += count;
        while self.waiting_bits >= 8 {
            self.out.push(self.waiting as u8);
            self.waiting >>= 8;
            self.waiting_bits -= 8;
        }
    }
}
