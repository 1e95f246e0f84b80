//! Terragrunt's lists of the files that it has copied. Each tool removes what the other copied and is gone since.
//!
//! A list is a stream in Go's `gob` encoding: the description of a record, then a record for each file.

use std::path::{Component, Path, PathBuf};

pub const OF_SOURCE: &str = ".terragrunt-source-manifest";
pub const OF_UNIT: &str = ".terragrunt-module-manifest";

/// Says that type 64 has the string `Path` and the bool `IsDir`.
const DESCRIPTION: &[u8] =
    b"\x7f\x03\x01\x01\x11fileManifestEntry\x01\xff\x80\x00\x01\x02\x01\x04Path\x01\x0c\x00\x01\x05IsDir\x01\x02\x00\x00\x00";
/// Type 64, and its first field.
const RECORD_START: &[u8] = b"\xff\x80\x01";

pub fn encode(files: &[&PathBuf]) -> Vec<u8> {
    let mut stream = Vec::new();
    push_counted(&mut stream, DESCRIPTION);
    for path in files {
        let mut record = RECORD_START.to_vec();
        push_counted(&mut record, path.as_os_str().as_encoded_bytes());
        record.push(0);
        push_counted(&mut stream, &record);
    }
    stream
}

/// The files below `dir` that its list names, and the lists of the directories in it.
pub fn listed(dir: &Path, name: &str) -> Vec<PathBuf> {
    let (mut files, mut unread) = (Vec::new(), vec![dir.to_owned()]);
    while let Some(dir) = unread.pop() {
        let stream = std::fs::read(dir.join(name)).unwrap_or_default();
        let mut rest = &stream[..];
        while let Some(message) = take_counted(&mut rest) {
            let Some((path, is_dir)) = record(message) else { continue };
            // A list from another checkout names that one's files.
            let is_plain = |inside: &Path| inside.components().all(|part| matches!(part, Component::Normal(_)));
            if path == dir || !path.strip_prefix(&dir).is_ok_and(is_plain) {
                continue;
            }
            if is_dir {
                unread.push(path);
            } else {
                files.push(path);
            }
        }
    }
    files
}

/// `None` for the description of a type, whose number is odd.
fn record(mut message: &[u8]) -> Option<(PathBuf, bool)> {
    if take_number(&mut message)? % 2 == 1 || take_number(&mut message)? != 1 {
        return None;
    }
    let path = std::str::from_utf8(take_counted(&mut message)?).ok()?;
    Some((path.into(), message.starts_with(&[1, 1])))
}

fn push_counted(out: &mut Vec<u8>, bytes: &[u8]) {
    let length = bytes.len().to_be_bytes();
    let digits = &length[(bytes.len().leading_zeros() as usize / 8).min(length.len() - 1)..];
    if bytes.len() >= 0x80 {
        out.push((digits.len() as u8).wrapping_neg());
    }
    out.extend(digits.iter().chain(bytes));
}

fn take_counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_number(bytes)?;
    bytes.split_off(..length)
}

/// A small number is one byte. Any other follows the negated count of its bytes.
fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    let first = *bytes.split_off_first()?;
    if first < 0x80 {
        return Some(first.into());
    }
    let digits = bytes.split_off(..usize::from(first.wrapping_neg()))?;
    digits.iter().try_fold(0usize, |number, &digit| number.checked_mul(256)?.checked_add(digit.into()))
}
