//! Turning a file's bytes into text.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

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
    /// [`decode_text`] as a source file. An error points at the first bytes that are not text.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Arc<SourceFile>, Diagnostic> {
        let text = decode_text(bytes).map_err(|error| {
            let detail = format!("{name} {error}.");
            if error == DecodeError::TooLarge {
                return Diagnostic::error("File too large", detail);
            }
            let file = SourceFile::new(name, UTF_8.decode(bytes).0);
            let at = file.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0) as u32;
            Diagnostic::error("Invalid character encoding", detail).at(&Span::new(&file, at, at)).without_source()
        })?;
        let file = SourceFile::new(name, text);
        // Such a file is one line, so a comment at its top would silently swallow all of it.
        if !file.text.contains('\n') && file.text.trim_end().contains('\r') {
            let detail = format!("The lines of {name} end in a carriage return alone. Save it with LF or CRLF.");
            return Err(Diagnostic::error("Invalid line endings", detail).at(&Span::new(&file, 0, 0)).without_source());
        }
        Ok(file)
    }
}
