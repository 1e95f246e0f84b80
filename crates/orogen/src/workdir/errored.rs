//! The states that failures leave in the working directory: `errored_test.tfstate`, `errored.tfstate` and their
//! numbered fellows.

use std::path::{Path, PathBuf};
use std::time::Duration;

use orogen_state::encryption::is_encrypted;
use orogen_state::{Backup, Error, LocalStore, LockRequest, Options, Session};
use orogen_syntax::Diagnostic;

use crate::ui::Ui;

pub const TEST_STEM: &str = "errored_test";
pub const EXTENSION: &str = ".tfstate";

/// The records of tests.
pub fn of_tests() -> Vec<PathBuf> {
    numbered(TEST_STEM, '.')
}

pub fn is_of_a_test(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(TEST_STEM))
}

/// The results that could not be saved.
fn of_applies() -> Vec<PathBuf> {
    numbered("errored", '-')
}

fn numbered(stem: &str, separator: char) -> Vec<PathBuf> {
    let names = std::fs::read_dir(".").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let fits = |name: &str| match name.strip_prefix(stem).and_then(|rest| rest.strip_suffix(EXTENSION)) {
        Some(middle) => middle.is_empty() || middle.strip_prefix(separator).is_some_and(|n| n.parse::<u32>().is_ok()),
        None => false,
    };
    let mut paths: Vec<_> = names.filter(|name| name.to_str().is_some_and(fits)).map(PathBuf::from).collect();
    paths.sort();
    paths
}

/// Locks one of these states. It has no backup and no history.
pub fn open(path: &Path, options: &Options) -> orogen_state::Result<Session> {
    // An `errored.tfstate` here would be taken for the state of an apply.
    let options = Options { history_length: 0, rescue_dirs: vec![std::env::temp_dir()], ..options.clone() };
    let lock = LockRequest::new("OperationTypeTest", Duration::ZERO);
    let store = LocalStore::new(&options.env, path, &Backup::Off);
    Session::open(Box::new(store), options, Some(&lock))
}

/// Encrypts them all as the state of `session` is. That state must be under the current key already, so that a
/// mistyped passphrase, or a change of key that is never applied, cannot make them unreadable.
pub fn encrypt_like(session: &Session, ui: &Ui, options: &Options) {
    if !options.cipher.encrypts() {
        return;
    }
    let in_use = std::fs::canonicalize(session.location()).ok();
    let mut paths = [of_tests(), of_applies()].concat();
    paths.retain(|path| std::fs::canonicalize(path).ok() != in_use);
    encrypt(&paths, ui, options);
}

/// Encrypts those that are plain or under a fallback key, with their journals.
pub fn encrypt(paths: &[PathBuf], ui: &Ui, options: &Options) {
    if !options.cipher.encrypts() {
        return;
    }
    let lenient = Options { cipher: options.cipher.with_plain_fallback(), ..options.clone() };
    for path in paths {
        // A killed test may leave an empty file, with everything in its journal.
        let is_plain = std::fs::read(path).is_ok_and(|bytes| !is_encrypted(&bytes));
        if !is_plain && !options.cipher.has_fallback() {
            continue;
        }
        match rewrite(path, &lenient) {
            // Its test is still running.
            Ok(()) | Err(Error::Locked(_)) => {}
            Err(cause) if is_plain => {
                ui.warn(Diagnostic::warning(format!("{} is not encrypted", path.display()), cause.to_string()));
            }
            // It is under a still older key, and stays so.
            Err(_) => {}
        }
    }
}

/// Keeps the serial, which decides whether `state push` takes the file.
fn rewrite(path: &Path, options: &Options) -> orogen_state::Result<()> {
    let mut session = open(path, options)?;
    if session.exists() {
        session.overwrite(session.to_file(), true)?;
    }
    session.close()
}
