//! Other programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Env;

/// What Windows can start. The standard library quotes a script's arguments, but by itself looks only for `.exe`.
const WINDOWS_EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

impl Env {
    /// A command that runs in this directory, with these variables and no others.
    /// A bare name is looked up in this `PATH`, and any other relative path starts from this directory.
    #[allow(clippy::disallowed_methods)]
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let program = Path::new(program.as_ref());
        let is_bare_name = program.file_name() == Some(program.as_os_str());
        let program = if is_bare_name { program.to_owned() } else { self.path(program) };
        let found = if cfg!(windows) { self.with_windows_extension(&program) } else { None };
        let mut command = Command::new(found.unwrap_or(program));
        command.current_dir(self.dir()).env_clear().envs(self.vars());
        command
    }

    /// [`Self::command`] with arguments, the last of which may be a command line for a shell.
    pub fn command_with(&self, program: &str, arguments: &[impl AsRef<str>]) -> Command {
        let mut command = self.command(program);
        let arguments: Vec<&str> = arguments.iter().map(AsRef::as_ref).collect();
        // `cmd` takes the outer quotes off its command line, and does not undo the usual escaping of the inner ones.
        #[cfg(windows)]
        if let [options @ .., last_option, line] = &arguments[..]
            && last_option.eq_ignore_ascii_case("/c")
            && Path::new(program).file_stem().is_some_and(|name| name.eq_ignore_ascii_case("cmd"))
        {
            use std::os::windows::process::CommandExt;
            command.args(options).arg(last_option).raw_arg(format!("\"{line}\""));
            return command;
        }
        command.args(arguments);
        command
    }

    /// `az` and `gcloud`, for two, are scripts there.
    fn with_windows_extension(&self, program: &Path) -> Option<PathBuf> {
        if program.extension().is_some_and(|own| WINDOWS_EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
        {
            return None;
        }
        let places: Vec<PathBuf> = if program.is_absolute() {
            vec![program.to_owned()]
        } else {
            // As in the peers, a bare name never means a file of the configuration's.
            let dirs = std::env::split_paths(self.var_os("PATH")?).filter(|dir| dir.is_absolute());
            dirs.map(|dir| dir.join(program)).collect()
        };
        let mut files = places.iter().flat_map(|place| WINDOWS_EXTENSIONS.map(|it| place.with_added_extension(it)));
        files.find(|file| file.is_file())
    }
}
