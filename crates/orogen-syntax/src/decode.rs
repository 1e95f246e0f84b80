//! Turning a file's bytes into text.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use crate::lexer::{Mode, TokenKind, tokenize};
use crate::{Diagnostic, MAX_FILE_BYTES, SourceFile, Span};

/// Why a file's bytes cannot be read as text. Its message continues a sentence that starts with the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("is not valid {0}; save it as UTF-8")]
    Encoding(&'static str),
    #[error("is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
}

/// Reads UTF-8, or the Unicode encoding that a byte order mark names. The mark is dropped; line endings are kept.
pub fn decode_text(bytes: &[u8]) -> Result<String, DecodeError> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(DecodeError::TooLarge);
    }
    match UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => Err(DecodeError::Encoding(Encoding::name(encoding))),
    }
}

impl SourceFile {
    /// [`decode_text`] as a source file, whose comments may be in any encoding. An error points at the first bytes
    /// that are not text.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Arc<SourceFile>, Diagnostic> {
        let file = match decode_text(bytes) {
            Ok(text) => SourceFile::new(name, text),
            Err(error @ DecodeError::TooLarge) => {
                return Err(Diagnostic::error("File too large", format!("{name} {error}.")));
            }
            Err(error @ DecodeError::Encoding(encoding)) => {
                let file = SourceFile::new(name, UTF_8.decode(bytes).0);
                let fault = if encoding == UTF_8.name() {
                    first_stray_outside_comments(&file.text, bytes)
                } else {
                    file.text.find(char::REPLACEMENT_CHARACTER).or(Some(0))
                };
                if let Some(at) = fault {
                    let span = Span::new(&file, at as u32, at as u32);
                    let error = Diagnostic::error("Invalid character encoding", format!("{name} {error}."));
                    return Err(error.at(&span).without_source());
                }
                file
            }
        };
        // Such a file is one line, so a comment at its top would silently swallow all of it.
        if !file.text.contains('\n') && file.text.trim_end().contains('\r') {
            let detail = format!("The lines of {name} end in a carriage return alone. Save it with LF or CRLF.");
            return Err(Diagnostic::error("Invalid line endings", detail).at(&Span::new(&file, 0, 0)).without_source());
        }
        Ok(file)
    }
}

/// What each U+FFFD in the text of UTF-8 `bytes` stands for, in order: stray bytes, or itself.
fn replaced(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.utf8_chunks().flat_map(|chunk| {
        let genuine = chunk.valid().matches(char::REPLACEMENT_CHARACTER).map(str::as_bytes);
        genuine.chain([chunk.invalid()]).filter(|original| !original.is_empty())
    })
}

/// Where `text`, which was decoded from `bytes`, first has a stray byte that is not in a comment.
fn first_stray_outside_comments(text: &str, bytes: &[u8]) -> Option<usize> {
    let tokens = tokenize(text, Mode::Code);
    let is_in_comment = |at: usize| {
        let token = tokens.get(tokens.partition_point(|token| token.end as usize <= at));
        token.is_some_and(|token| matches!(token.kind, TokenKind::LineComment | TokenKind::BlockComment))
    };
    let mut replacements = text.match_indices(char::REPLACEMENT_CHARACTER).zip(replaced(bytes));
    let ((at, _), _) =
        replacements.find(|((at, found), original)| found.as_bytes() != *original && !is_in_comment(*at))?;
    Some(at)
}

/// The bytes of `text`, which is the text of `original` in another layout, with the stray bytes of its comments back.
pub fn with_stray_bytes(text: String, original: &[u8]) -> Vec<u8> {
    let is_utf16 = Encoding::for_bom(original).is_some_and(|(encoding, _)| encoding != UTF_8);
    if is_utf16 || !text.contains(char::REPLACEMENT_CHARACTER) {
        return text.into_bytes();
    }
    let mut originals = replaced(original);
    let mut bytes = Vec::with_capacity(text.len());
    for piece in text.split_inclusive(char::REPLACEMENT_CHARACTER) {
        if let Some(before) = piece.strip_suffix(char::REPLACEMENT_CHARACTER)
            && let Some(original) = originals.next()
        {
            bytes.extend([before.as_bytes(), original].concat());
        } else {
            bytes.extend(piece.as_bytes());
        }
    }
    bytes
}
