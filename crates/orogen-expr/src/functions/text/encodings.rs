//! Base64, gzip and URL encoding.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD, STANDARD};
use orogen_value::Value;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{STR, gzip};
use crate::functions::{Args, Failure, Function, Shape};
use crate::limits::{MAX_STRING_BYTES, check_string};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("base64decode", &[STR], Shape::String, |args| utf8_text(base64_argument(args, 0)?))
        .describe("Decodes Base64 that holds UTF-8 text."),
    Function::new("base64encode", &[STR], Shape::String, |args| Ok(base64(args.str(0).as_bytes())))
        .describe("Encodes a string's UTF-8 bytes as Base64."),
    Function::new("base64gunzip", &[STR], Shape::String, gunzip)
        .describe("Decodes Base64 and decompresses it with gzip."),
    Function::new("base64gzip", &[STR], Shape::String, |args| Ok(base64(&gzip::compress(args.str(0).as_bytes()))))
        .describe("Compresses a string with gzip and encodes the result as Base64."),
    Function::new("urldecode", &[STR], Shape::String, url_decode).describe("Decodes text from a URL's query string."),
    Function::new("urlencode", &[STR], Shape::String, url_encode).describe("Encodes text for a URL's query string."),
];

pub(super) fn base64(bytes: &[u8]) -> Value {
    Value::string(STANDARD.encode(bytes))
}

/// Line breaks are skipped, and padding is required.
pub(super) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
    engine.decode(text.replace(['\r', '\n'], "")).ok()
}

pub(super) fn base64_argument(args: &Args, index: usize) -> Result<Vec<u8>, Failure> {
    decode_base64(args.str(index)).ok_or_else(|| Failure::argument(index, "this is not valid Base64 with padding"))
}

pub(super) fn utf8_text(bytes: Vec<u8>) -> Result<Value, Failure> {
    String::from_utf8(bytes).map(Value::string).map_err(|_| Failure::new("the result is not UTF-8 text"))
}

fn gunzip(args: &Args) -> Result<Value, Failure> {
    let (compressed, mut bytes) = (base64_argument(args, 0)?, Vec::new());
    flate2::read::MultiGzDecoder::new(&compressed[..])
        .take(MAX_STRING_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| Failure::argument(0, format!("this is not valid gzip data: {error}")))?;
    check_string(bytes.len())?;
    Ok(Value::string(String::from_utf8_lossy(&bytes).as_ref()))
}

fn url_encode(args: &Args) -> Result<Value, Failure> {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');
    Ok(Value::string(utf8_percent_encode(args.str(0), ESCAPED).to_string().replace(' ', "+")))
}

fn url_decode(args: &Args) -> Result<Value, Failure> {
    let text = args.str(0).replace('+', " ");
    if text.split('%').skip(1).any(|escape| escape.bytes().take(2).filter(u8::is_ascii_hexdigit).count() < 2) {
        return Err(Failure::argument(0, "each % must be followed by two hexadecimal digits"));
    }
    Ok(Value::string(percent_decode_str(&text).decode_utf8_lossy().as_ref()))
}
