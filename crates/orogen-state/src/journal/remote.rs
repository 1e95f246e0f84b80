//! How journals are found in a backend, and how they leave it.

use std::collections::BTreeMap;

use crate::{Error, RemoteJournals, Result};

/// An empty batch with this number marks a journal that is spent and could not be deleted.
const SPENT: u64 = 99_999_999;

/// The batches of each journal that is not marked as spent.
pub(crate) fn unspent(remote: &mut dyn RemoteJournals) -> Result<BTreeMap<String, Vec<u64>>> {
    let is_name = |name: &str| name.bytes().all(|byte| byte == b'-' || byte.is_ascii_alphanumeric());
    let mut index = remote.index()?;
    index.retain(|name, numbers| is_name(name) && !numbers.contains(&SPENT));
    Ok(index)
}

/// A journal up to its first missing batch. Without batch zero, nothing is left of it.
pub(crate) fn read(remote: &mut dyn RemoteJournals, name: &str, numbers: &[u64]) -> Result<Vec<u8>> {
    let unbroken = (0..).zip(numbers).take_while(|(due, found)| due == *found).count();
    remote.read_batches(name, &numbers[..unbroken])
}

/// Deletes a journal. Where that is denied, empties it and marks it as spent.
///
/// The first batch goes first, so that a part of the journal is never taken for the whole.
pub(crate) fn remove(remote: &mut dyn RemoteJournals, name: &str, numbers: &[u64]) -> Result<()> {
    let (first, rest) = numbers.split_at(numbers.len().min(1));
    match remote.delete_batches(name, first).and_then(|()| remote.delete_batches(name, rest)) {
        Err(Error::Denied(_)) => {}
        deleted => return deleted,
    }
    match remote.empty_batches(name, first).and_then(|()| remote.empty_batches(name, rest)) {
        Ok(()) | Err(Error::Denied(_)) => remote.add_batch(name, SPENT, &[]),
        Err(error) => Err(error),
    }
}
