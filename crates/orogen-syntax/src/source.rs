//! Source files and positions in them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use unicode_segmentation::UnicodeSegmentation;

/// The text of one file, with the name that diagnostics give it.
pub struct SourceFile {
    pub name: String,
    pub text: String,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), line_starts: OnceLock::new() })
    }

    /// The text of a line, counted from 1, without its line ending.
    pub fn line(&self, line: usize) -> Option<&str> {
        self.text.get(self.line_start(line)?..)?.lines().next().or(Some(""))
    }

    /// The byte offset at which a line, counted from 1, starts.
    pub fn line_start(&self, line: usize) -> Option<usize> {
        self.line_starts().get(line.checked_sub(1)?).map(|&start| start as usize)
    }

    /// The line, counted from 1, that holds a byte offset.
    pub fn line_of(&self, byte: u32) -> usize {
        self.line_starts().partition_point(|&start| start <= byte)
    }

    pub fn position(&self, byte: u32) -> Pos {
        let line = self.line_of(byte);
        let before = self.slice(self.line_starts()[line - 1], byte);
        let width = if before.is_ascii() { before.len() } else { before.graphemes(true).count() };
        Pos { line, column: width + 1, byte: byte as usize }
    }

    fn slice(&self, start: u32, end: u32) -> &str {
        let end = self.text.floor_char_boundary(end as usize);
        &self.text[self.text.floor_char_boundary(start as usize).min(end)..end]
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let after_newlines = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at as u32 + 1);
            std::iter::once(0).chain(after_newlines).collect()
        })
    }
}

impl fmt::Debug for SourceFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SourceFile").field(&self.name).finish()
    }
}

/// A place in a file. Lines and columns count from 1, columns in grapheme clusters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pos {
    pub line: usize,
    pub column: usize,
    pub byte: usize,
}

/// A range of bytes in a file. Spans compare by file name, then by offsets.
#[derive(Clone)]
pub struct Span {
    pub file: Arc<SourceFile>,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: &Arc<SourceFile>, start: u32, end: u32) -> Self {
        Self { file: Arc::clone(file), start, end }
    }

    pub fn whole(file: &Arc<SourceFile>) -> Self {
        Self::new(file, 0, file.text.len() as u32)
    }

    /// An empty span for something that has a name but no source, such as `<command line>`.
    pub fn synthetic(name: impl Into<String>) -> Self {
        Self { file: SourceFile::new(name, ""), start: 0, end: 0 }
    }

    pub fn text(&self) -> &str {
        self.file.slice(self.start, self.end)
    }

    /// The line on which the span starts.
    pub fn line(&self) -> usize {
        self.file.line_of(self.start)
    }

    pub fn start_pos(&self) -> Pos {
        self.file.position(self.start)
    }

    pub fn end_pos(&self) -> Pos {
        self.file.position(self.end)
    }

    /// The smallest span that covers this one and another in the same file.
    pub fn to(&self, other: &Span) -> Span {
        Span::new(&self.file, self.start.min(other.start), self.end.max(other.end))
    }

    fn key(&self) -> (&str, u32, u32) {
        (&self.file.name, self.start, self.end)
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Span {}

impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl PartialOrd for Span {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Span {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.key().cmp(&other.key())
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}..{}]", self.file.name, self.start, self.end)
    }
}
