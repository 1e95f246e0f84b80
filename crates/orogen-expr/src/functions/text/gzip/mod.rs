//! A gzip writer that gives the same bytes as Go's at its default level, flushed once before it is closed.
//! The result of `base64gzip` is stored in states, where any other valid stream would show as a change.

mod block;
mod huffman;
mod matcher;

use block::BlockWriter;

/// Deflate, no name, no time, unknown operating system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

pub(super) fn compress(input: &[u8]) -> Vec<u8> {
    let mut writer = BlockWriter::new(HEADER.to_vec());
    matcher::split_into_blocks(input, |symbols, source| writer.smallest_block(symbols, source));
    writer.stored_block(&[], false);
    writer.stored_block(&[], true);
    let mut out = writer.into_bytes();
    out.extend(crc32fast::hash(input).to_le_bytes());
    out.extend((input.len() as u32).to_le_bytes());
    out
}

#[derive(Clone, Copy)]
enum Symbol {
    Literal(u8),
    Copy { length: u16, distance: u16 },
}
