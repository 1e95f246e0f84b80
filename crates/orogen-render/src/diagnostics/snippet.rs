//! The source around a span.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use orogen_syntax::{SourceFile, Span, parse_file};

/// How many bytes of a long line are kept on either side of the span.
const MAX_MARGIN: usize = 160;
/// How many bytes of a long span are kept.
const MAX_HIGHLIGHT: usize = 1000;

/// The lines that a span touches, cut short where they are very long.
pub(super) struct Snippet<'a> {
    pub code: &'a str,
    pub first_line: usize,
    pub highlight: Range<usize>,
}

impl<'a> Snippet<'a> {
    /// `None` for a span that has a name and no source.
    pub fn of(span: &'a Span) -> Option<Self> {
        let text = Some(span.file.text.as_str()).filter(|text| !text.is_empty())?;
        let start = text.floor_char_boundary(span.start as usize);
        let end = text.floor_char_boundary((span.end as usize).clamp(start, start + MAX_HIGHLIGHT));
        let end = start + text[start..end].trim_end_matches(['\r', '\n']).len();
        let left = text.floor_char_boundary(start.saturating_sub(MAX_MARGIN));
        let right = text.floor_char_boundary(end + MAX_MARGIN);
        let from = text[left..start].rfind('\n').map_or(left, |at| left + at + 1);
        let to = text[end..right].find(['\r', '\n']).map_or(right, |at| end + at);
        Some(Self { code: &text[from..to], first_line: span.line(), highlight: start - from..end - from })
    }
}

/// The top-level blocks of each file seen so far, so that many diagnostics in one file cost one parse.
#[derive(Default)]
pub(crate) struct Outlines(HashMap<usize, Outline>);

struct Outline {
    /// Keeps the address that names the file from being reused.
    _file: Arc<SourceFile>,
    blocks: Vec<(Range<u32>, String)>,
}

impl Outlines {
    /// The header of the top-level block that holds a span, such as `resource "a" "b"`.
    pub(super) fn enclosing_block(&mut self, span: &Span) -> Option<&str> {
        let file = &span.file;
        if ![".tf", ".tofu", ".hcl"].iter().any(|suffix| file.name.ends_with(suffix)) {
            return None;
        }
        let blocks = &self.0.entry(Arc::as_ptr(file).addr()).or_insert_with(|| Outline::of(file)).blocks;
        let (range, header) = blocks.get(blocks.partition_point(|(range, _)| range.end <= span.start))?;
        range.contains(&span.start).then_some(header)
    }
}

impl Outline {
    fn of(file: &Arc<SourceFile>) -> Self {
        let (body, _) = parse_file(file);
        let blocks = body.as_native().map_or(&[][..], |(_, blocks)| blocks).iter().map(|block| {
            let labels = block.labels.iter().map(|(label, _)| format!(" {}", orogen_syntax::quote(label)));
            (block.header.start..block.body.span().end, format!("{}{}", block.kind, labels.collect::<String>()))
        });
        Self { _file: file.clone(), blocks: blocks.collect() }
    }
}
