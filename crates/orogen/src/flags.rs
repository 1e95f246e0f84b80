//! Groups of flags that several commands share. A command takes one with `#[command(flatten)]`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use orogen_config::inputs::Flag;
use orogen_project::{DEFAULT_TEST_DIR, LockOptions, RootOptions, StatePaths};
use orogen_state::Backup;

use crate::outcome::{Fallible, OrError};
use crate::ui::{Output, Ui};

/// For commands whose JSON is one document.
#[derive(Args, Clone, Debug)]
pub struct JsonDocumentFlags {
    /// Print JSON instead of text
    #[arg(long)]
    pub json: bool,
    /// Write the JSON to FILE, as well as text to the terminal
    #[arg(long, value_name = "FILE")]
    pub json_into: Option<PathBuf>,
}

impl JsonDocumentFlags {
    /// Lets `write` produce the document, if one is wanted.
    pub fn write(&self, ui: &Ui, write: impl FnOnce(&mut Output) -> Fallible<()>) -> Fallible<()> {
        let Some(mut output) = ui.json_destination(self.json, self.json_into.as_deref())? else { return Ok(()) };
        write(&mut output)?;
        output.close().or_error("Cannot write the output")
    }
}

/// Pass its value to [`crate::ui::Ui::allow_input`].
#[derive(Args, Clone, Debug)]
pub struct InputFlag {
    /// Fail instead of asking a question
    #[arg(long, default_value_t = true)]
    pub input: bool,
}

#[derive(Args, Clone, Debug)]
pub struct LockFlags {
    /// Do not lock the state, which is unsafe if anyone else may be using it
    #[arg(long, default_value_t = true)]
    pub lock: bool,
    /// How long to wait for the state lock
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    pub lock_timeout: Duration,
    /// Change a state in HCP Terraform although its workspace runs another release
    #[arg(long)]
    pub ignore_remote_version: bool,
}

impl LockFlags {
    /// `options`, with what these flags say.
    pub fn added_to(&self, options: RootOptions) -> RootOptions {
        let lock = if self.lock { LockOptions::Wait(self.lock_timeout) } else { LockOptions::Skip };
        RootOptions { lock, ignore_remote_version: self.ignore_remote_version, ..options }
    }
}

/// The local backend's files.
#[derive(Args, Clone, Debug, Default)]
pub struct StateFlags {
    /// Local backend only: the state file to read, and to write unless -state-out is given
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Local backend only: the state file to write
    #[arg(long, value_name = "FILE")]
    pub state_out: Option<PathBuf>,
    /// Local backend only: where to keep the previous state, or - for nowhere
    #[arg(long, value_name = "FILE")]
    pub backup: Option<PathBuf>,
}

impl StateFlags {
    pub fn paths(&self) -> StatePaths {
        let backup = Backup::from_flag(self.backup.as_deref());
        StatePaths { state: self.state.clone(), state_out: self.state_out.clone(), backup }
    }
}

/// For commands that take `-state` alone.
#[derive(Args, Clone, Debug)]
pub struct StateFlag {
    /// Local backend only: the state file to read
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
}

impl StateFlag {
    pub fn paths(&self) -> StatePaths {
        state_at(self.state.clone())
    }
}

pub fn state_at(state: Option<PathBuf>) -> StatePaths {
    StatePaths { state, ..StatePaths::default() }
}

#[derive(Args)]
pub struct TestDirectory {
    /// Where test files are, besides the root module's directory
    #[arg(long, value_name = "DIR", default_value = DEFAULT_TEST_DIR)]
    pub test_directory: String,
}

/// `-var` and `-var-file`, in the order they were typed, since the last value wins.
#[derive(Clone, Default)]
pub struct VariableFlags(pub Vec<Flag>);

impl VariableFlags {
    /// Options with these variables, and every other default.
    pub fn options(&self) -> RootOptions {
        RootOptions { variables: self.0.clone(), ..RootOptions::default() }
    }
}

impl Args for VariableFlags {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append).help_heading(None);
        command
            .arg(flag("var").value_name("NAME=VALUE").help("Set an input variable; repeatable"))
            .arg(flag("var-file").value_name("FILE").help("Set input variables from a file; repeatable"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for VariableFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name, flag: fn(String) -> Flag| {
            let values = matches.get_many::<String>(name).into_iter().flatten().cloned().map(flag);
            matches.indices_of(name).into_iter().flatten().zip(values)
        };
        let mut flags: Vec<_> = given("var", Flag::Var).chain(given("var-file", Flag::VarFile)).collect();
        flags.sort_by_key(|(position, _)| *position);
        Ok(VariableFlags(flags.into_iter().map(|(_, flag)| flag).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

/// A duration as Go writes it, such as `90s` or `1m30s`.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = if text == "0" { Some(jiff::SignedDuration::ZERO) } else { text.parse().ok() };
    parsed.and_then(|duration| Duration::try_from(duration).ok()).ok_or("expected a duration such as 30s or 5m")
}
