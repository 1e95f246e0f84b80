//! `errored_test.tfstate` and its numbered fellows: local states that exist while a test has objects.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use orogen_config::TestFile;
use orogen_config::inputs::Inputs;
use orogen_state::{Backup, Error, LocalStore, LockRequest, Options, Session};
use orogen_syntax::Diagnostics;
use orogen_test::{Records, SuiteFile};

use crate::outcome::{Fallible, error};
use crate::workdir::Workdir;

const STEM: &str = "errored_test";
const EXTENSION: &str = ".tfstate";

/// How the records of each test file are stored. A fault in the encryption settings stops only a file that needs one.
pub struct RecordFiles(BTreeMap<String, Fallible<Options>>);

impl RecordFiles {
    /// `given` holds the variables from outside the test files.
    pub fn new(workdir: &Workdir, suite: &[SuiteFile], given: &Inputs) -> RecordFiles {
        let common = options(workdir);
        let for_file = |file: &TestFile| match &common {
            Ok(options) => Ok(options.clone()),
            Err(_) => options(&workdir.with_variables(with_constants_of(file, given))),
        };
        RecordFiles(suite.iter().map(|file| (file.file.path.clone(), for_file(&file.file))).collect())
    }

    /// Opens a record that an earlier test left, with whichever settings read it. `None` if that test still runs.
    pub fn reopen(&self, path: &Path) -> Option<orogen_state::Result<Session>> {
        let mut last = None;
        for options in self.0.values().flatten() {
            match open(path, options) {
                Err(Error::Locked(_)) => return None,
                Err(cause) => last = Some(Err(cause)),
                Ok(session) => return Some(Ok(session)),
            }
        }
        last
    }
}

impl Records for RecordFiles {
    fn create(&self, file: &str) -> Fallible<Session> {
        let failed = |cause: String| {
            error(
                "Cannot record the test's objects",
                format!("Their state must be stored before they are made. {cause}"),
            )
        };
        let options = match self.0.get(file) {
            Some(Ok(options)) => options,
            unusable => {
                let mut errors = failed("Give the variables of the encryption block with -var or TF_VAR_.".into());
                errors.extend(unusable.cloned().and_then(Result::err).unwrap_or_else(Diagnostics::new));
                return Err(errors);
            }
        };
        let session = create_in(Path::new(""), options).or_else(|_| create_in(&std::env::temp_dir(), options));
        session.map_err(|cause| failed(cause.to_string()))
    }

    fn erase(&self, mut session: Session) -> Fallible<()> {
        // Saving removes the journal.
        session.save()?;
        let path = PathBuf::from(session.location());
        session.close()?;
        Ok(LocalStore::erase(&path)?)
    }
}

/// The records in the working directory.
pub fn existing() -> Vec<PathBuf> {
    let names = std::fs::read_dir(".").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let is_record = |name: &str| match name.strip_prefix(STEM).and_then(|rest| rest.strip_suffix(EXTENSION)) {
        Some(middle) => middle.is_empty() || middle.strip_prefix('.').is_some_and(|n| n.parse::<u32>().is_ok()),
        None => false,
    };
    let mut paths: Vec<_> = names.filter(|name| name.to_str().is_some_and(is_record)).map(PathBuf::from).collect();
    paths.sort();
    paths
}

/// Never takes over a file or a journal, which may be all that is known of an earlier test's objects.
fn create_in(dir: &Path, options: &Options) -> orogen_state::Result<Session> {
    let mut number = 0;
    loop {
        number += 1;
        let path =
            dir.join(if number == 1 { format!("{STEM}{EXTENSION}") } else { format!("{STEM}.{number}{EXTENSION}") });
        if path.symlink_metadata().is_ok() {
            continue;
        }
        match open(&path, options) {
            Ok(session) if is_blank(&session) => return Ok(session),
            Ok(_) | Err(Error::Locked(_) | Error::Encryption(_)) => {}
            Err(cause) => return Err(cause),
        }
    }
}

fn is_blank(session: &Session) -> bool {
    !session.exists()
        && session.pending().is_empty()
        && session.foreign_journals().is_empty()
        && session.unreadable_journals().is_empty()
}

fn open(path: &Path, options: &Options) -> orogen_state::Result<Session> {
    let lock = LockRequest::new("OperationTypeTest", Duration::ZERO);
    Session::open(Box::new(LocalStore::new(path, &Backup::Off)), options.clone(), Some(&lock))
}

fn options(workdir: &Workdir) -> Fallible<Options> {
    // An `errored.tfstate` here would be taken for the state of an apply.
    Ok(Options { history_length: 0, rescue_dirs: vec![std::env::temp_dir()], ..workdir.state_options()? })
}

/// A passphrase may be set nowhere but in the test file.
fn with_constants_of(file: &TestFile, given: &Inputs) -> Inputs {
    let mut inputs = given.clone();
    for (name, assignment) in file.runs.iter().rev().flat_map(|run| &run.variables).chain(&file.variables) {
        if let Ok(value) = orogen_expr::evaluate_constant(&assignment.expr)
            && let Some(text) = value.as_str()
        {
            inputs.answer(name, text);
        }
    }
    inputs
}
