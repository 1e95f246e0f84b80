//! Other programs.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use crate::Env;

impl Env {
    /// A command that runs in this directory, with these variables and no others.
    /// A bare name is looked up in this `PATH`, and any other relative path starts from this directory.
    #[allow(clippy::disallowed_methods)]
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let program = Path::new(program.as_ref());
        let is_bare_name = program.file_name() == Some(program.as_os_str());
        let mut command = if is_bare_name { Command::new(program) } else { Command::new(self.path(program)) };
        command.current_dir(self.dir()).env_clear().envs(self.vars());
        command
    }
}
