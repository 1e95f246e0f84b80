//! Cuts a command's output into lines, and keeps the last of them for an error.

use std::collections::VecDeque;

const LONGEST_LINE: usize = 1 << 20;
const KEPT_BYTES: usize = 8 << 10;

pub(crate) struct Lines<'a> {
    output: &'a (dyn Fn(&str) + Sync),
    partial: Vec<u8>,
    tail: VecDeque<u8>,
}

impl<'a> Lines<'a> {
    pub fn new(output: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self { output, partial: Vec::new(), tail: VecDeque::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.partial.extend(piece);
            if piece.ends_with(b"\n") || self.partial.len() >= LONGEST_LINE {
                self.flush();
            }
        }
        self.tail.extend(bytes);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
    }

    /// Passes on an unfinished last line, and gives the end of the output.
    pub fn finish(mut self) -> String {
        if !self.partial.is_empty() {
            self.flush();
        }
        String::from_utf8_lossy(self.tail.make_contiguous()).trim().replace("\r\n", "\n")
    }

    fn flush(&mut self) {
        (self.output)(String::from_utf8_lossy(&self.partial).trim_end_matches(['\r', '\n']));
        self.partial.clear();
    }
}
