//! Notices when a root's directory is no longer the one that was opened.
//!
//! Files and commands are reached through the directory's absolute path, which may come to name another.

use std::sync::Arc;

use orogen_host::Env;
use same_file::Handle;

use crate::error::{Fallible, error};

#[derive(Clone)]
pub struct Directory(Arc<Handle>);

impl Directory {
    pub fn open(env: &Env) -> Fallible<Directory> {
        match Handle::from_path(env.dir()) {
            Ok(handle) => Ok(Directory(Arc::new(handle))),
            Err(cause) => {
                let detail = format!(
                    "{} cannot be opened: {cause}. Orogen must be able to enter each directory on that path.",
                    env.dir().display()
                );
                Err(error("Cannot use the working directory", detail))
            }
        }
    }

    pub fn check_is_in_place(&self, env: &Env) -> Fallible<()> {
        if Handle::from_path(env.dir()).is_ok_and(|found| found == *self.0) {
            return Ok(());
        }
        let detail = format!(
            "{} is no longer the directory in which this command started. The plan was not applied. Plan again.",
            env.dir().display()
        );
        Err(error("The working directory was moved or replaced", detail))
    }
}
