//! The states that failures leave in the working directory: `errored_test.tfstate`, `errored.tfstate` and their
//! numbered fellows.

use std::path::{Path, PathBuf};
use std::time::Duration;

use orogen_host::Env;
use orogen_state::encryption::is_encrypted;
use orogen_state::{Backup, Error, LocalStore, LockRequest, Options, Session};
use orogen_syntax::Diagnostic;

use crate::frontend::Frontend;
use crate::layout::is_same_file;

pub const TEST_STEM: &str = "errored_test";
pub const EXTENSION: &str = ".tfstate";

/// The records of tests.
pub fn of_tests(env: &Env) -> Vec<PathBuf> {
    numbered(env, TEST_STEM, '.')
}

pub fn is_of_a_test(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(TEST_STEM))
}

/// The results that could not be saved.
fn of_applies(env: &Env) -> Vec<PathBuf> {
    numbered(env, "errored", '-')
}

fn numbered(env: &Env, stem: &str, separator: char) -> Vec<PathBuf> {
    let names = std::fs::read_dir(env.dir()).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let fits = |name: &str| match name.strip_prefix(stem).and_then(|rest| rest.strip_suffix(EXTENSION)) {
        Some(middle) => middle.is_empty() || middle.strip_prefix(separator).is_some_and(|n| n.parse::<u32>().is_ok()),
        None => false,
    };
    let mut paths: Vec<_> = names.filter(|name| name.to_str().is_some_and(fits)).map(PathBuf::from).collect();
    paths.sort();
    paths
}

/// Locks one of these states. It has no backup and no history.
pub fn open(env: &Env, path: &Path, options: &Options) -> orogen_state::Result<Session> {
    // An `errored.tfstate` here would be taken for the state of an apply.
    let options = Options { history_length: 0, rescue_dirs: vec![env.temp_dir()], ..options.clone() };
    let lock = LockRequest::new("OperationTypeTest", Duration::ZERO);
    Session::open(Box::new(LocalStore::new(env, path, &Backup::Off)), options, Some(&lock))
}

/// Encrypts them all as the state of `session` is. That state must be under the current key already, so that a
/// mistyped passphrase, or a change of key that is never applied, cannot make them unreadable.
pub fn encrypt_like(env: &Env, session: &Session, frontend: &dyn Frontend, options: &Options) {
    if !options.cipher.encrypts() {
        return;
    }
    let mut paths = [of_tests(env), of_applies(env)].concat();
    paths.retain(|path| !is_same_file(env, path, session.location()));
    encrypt(env, &paths, frontend, options);
}

/// Encrypts those that are plain or under a fallback key, with their journals.
pub fn encrypt(env: &Env, paths: &[PathBuf], frontend: &dyn Frontend, options: &Options) {
    if !options.cipher.encrypts() {
        return;
    }
    let lenient = Options { cipher: options.cipher.with_plain_fallback(), ..options.clone() };
    for path in paths {
        // A killed test may leave an empty file, with everything in its journal.
        let is_plain = std::fs::read(env.path(path)).is_ok_and(|bytes| !is_encrypted(&bytes));
        if !is_plain && !options.cipher.has_fallback() {
            continue;
        }
        match rewrite(env, path, &lenient) {
            // Its test is still running.
            Ok(()) | Err(Error::Locked(_)) => {}
            Err(cause) if is_plain => {
                frontend.warn(Diagnostic::warning(format!("{} is not encrypted", path.display()), cause.to_string()));
            }
            // It is under a still older key, and stays so.
            Err(_) => {}
        }
    }
}

/// Keeps the serial, which decides whether `state push` takes the file.
fn rewrite(env: &Env, path: &Path, options: &Options) -> orogen_state::Result<()> {
    let mut session = open(env, path, options)?;
    if session.exists() {
        session.rewrite()?;
    }
    session.close()
}
