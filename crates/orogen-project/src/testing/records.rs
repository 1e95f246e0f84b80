//! `errored_test.tfstate` and its numbered fellows: local states that exist while a test has objects.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use orogen_config::TestFile;
use orogen_config::inputs::Inputs;
use orogen_host::Env;
use orogen_state::{Error, LocalStore, Options, Session};
use orogen_syntax::Diagnostics;
use orogen_test::{Records, SuiteFile};

use crate::error::{Fallible, error};
use crate::errored::{self, EXTENSION, TEST_STEM, open};
use crate::frontend::Frontend;
use crate::root::Root;

pub struct RecordFiles {
    env: Env,
    /// How each test file's records are stored. A fault in the encryption settings stops only a file that needs one.
    options: BTreeMap<String, Fallible<Options>>,
}

impl RecordFiles {
    /// `given` holds the variables from outside the test files.
    pub fn new(root: &Root, suite: &[SuiteFile], given: &Inputs) -> RecordFiles {
        let common = root.state_options();
        let for_file = |file: &TestFile| match &common {
            Ok(options) => Ok(options.clone()),
            Err(_) => root.with_variables(with_constants_of(file, given)).state_options(),
        };
        let options = suite.iter().map(|file| (file.file.path.clone(), for_file(&file.file))).collect();
        RecordFiles { env: root.env().clone(), options }
    }

    /// Encrypts what was left here before encryption was turned on.
    pub fn encrypt_earlier(&self, frontend: &dyn Frontend) {
        if let Some(options) = self.options.values().flatten().next() {
            errored::encrypt(&self.env, &errored::of_tests(&self.env), frontend, options);
        }
    }

    /// Opens a record that an earlier test left, with whichever settings read it. `None` if that test still runs.
    pub fn reopen(&self, path: &Path) -> Option<orogen_state::Result<Session>> {
        let mut last = None;
        for options in self.options.values().flatten() {
            match open(&self.env, path, options) {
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
        let options = match self.options.get(file) {
            Some(Ok(options)) => options,
            unusable => {
                let mut errors = failed("Give the variables of the encryption block with -var or TF_VAR_.".into());
                errors.extend(unusable.cloned().and_then(Result::err).unwrap_or_else(Diagnostics::new));
                return Err(errors);
            }
        };
        let env = &self.env;
        let session = create_in(env, Path::new(""), options).or_else(|_| create_in(env, &env.temp_dir(), options));
        session.map_err(|cause| failed(cause.to_string()))
    }

    fn erase(&self, mut session: Session) -> Fallible<()> {
        // Saving removes the journal.
        session.save()?;
        let path = PathBuf::from(session.location());
        session.close()?;
        Ok(LocalStore::erase(&self.env, &path)?)
    }
}

/// Never takes over a file or a journal, which may be all that is known of an earlier test's objects.
fn create_in(env: &Env, dir: &Path, options: &Options) -> orogen_state::Result<Session> {
    let mut number = 0;
    loop {
        number += 1;
        let path = dir.join(if number == 1 {
            format!("{TEST_STEM}{EXTENSION}")
        } else {
            format!("{TEST_STEM}.{number}{EXTENSION}")
        });
        if env.path(&path).symlink_metadata().is_ok() {
            continue;
        }
        match open(env, &path, options) {
            Ok(session) if is_blank(&session) => return Ok(session),
            Ok(_) | Err(Error::Locked(_) | Error::Encryption(_)) => {}
            Err(cause) => return Err(cause),
        }
    }
}

fn is_blank(session: &Session) -> bool {
    !session.exists() && !session.has_unsettled_records()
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
