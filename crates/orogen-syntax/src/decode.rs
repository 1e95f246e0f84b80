//! Turning a file's bytes into text.

use encoding_rs::{Encoding, UTF_8};

use crate::MAX_FILE_BYTES;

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
