//! The canonical layout. It rewrites a few outdated forms, then sets the spaces between tokens; lines stay as they are.

mod layout;
mod rewrite;
mod spacing;

use std::borrow::Cow;
use std::sync::Arc;

use crate::lexer::TokenKind;
use crate::{Diagnostics, SourceFile};

/// The file in its canonical form, or its syntax errors.
pub fn format_file(file: &Arc<SourceFile>) -> Result<String, Diagnostics> {
    let (body, tokens, diagnostics) = crate::parser::parse_file_with_tokens(file);
    if diagnostics.has_errors() {
        return Err(diagnostics);
    }
    let mut pieces = rewrite::modernize(&file.text, &tokens, &body);
    layout::arrange(&mut pieces);

    let mut out = String::with_capacity(file.text.len() + file.text.len() / 8);
    for piece in &pieces {
        out.extend(std::iter::repeat_n(' ', piece.spaces_before));
        out.push_str(&piece.text);
    }
    // Spaces at the very end of the file are the only ones that stay.
    let tokens_end = tokens.iter().nth_back(1).map_or(0, |last| last.end as usize);
    out.extend(std::iter::repeat_n(' ', file.text.len() - tokens_end));
    Ok(out)
}

/// [`format_file`] for generated text. Text that does not parse is returned as it is.
pub fn format(source: &str) -> String {
    format_file(&SourceFile::new("", source)).unwrap_or_else(|_| source.to_owned())
}

/// A token of the output.
struct Piece<'a> {
    kind: TokenKind,
    text: Cow<'a, str>,
    spaces_before: usize,
}

impl<'a> Piece<'a> {
    fn new(kind: TokenKind, text: impl Into<Cow<'a, str>>) -> Self {
        Self { kind, text: text.into(), spaces_before: 0 }
    }
}
