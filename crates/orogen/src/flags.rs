//! Groups of flags that several commands share. A command takes one with `#[command(flatten)]`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use orogen_config::inputs::Flag;

use crate::cli::go_flags::DISPLAY_HEADING;
use crate::outcome::{Fallible, OrError};
use crate::ui::{Output, Ui};

/// Every command takes these.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = DISPLAY_HEADING)]
pub struct DisplayFlags {
    /// Write no colours, even to a terminal
    #[arg(long)]
    pub no_color: bool,
    /// Leave out progress messages
    #[arg(long)]
    pub concise: bool,
    /// Show sensitive values instead of hiding them
    #[arg(long)]
    pub show_sensitive: bool,
    /// Show only the summaries of warnings, unless there are errors too
    #[arg(long)]
    pub compact_warnings: bool,
    /// List every place of a repeated warning
    #[arg(long, default_value_t = true)]
    pub consolidate_warnings: bool,
    /// Show a repeated error once
    #[arg(long)]
    pub consolidate_errors: bool,
    /// Whose deprecation warnings to show: module:all, module:local or module:none
    #[arg(long, value_name = "FILTER", default_value = "module:all", value_parser = parse_deprecations)]
    pub deprecation: Deprecations,
}

/// Which modules' deprecated variables and outputs are warned about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Deprecations {
    #[default]
    All,
    Local,
    None,
}

/// For commands that report progress. Pass it to [`crate::ui::Ui::start_json`].
#[derive(Args, Clone, Debug, Default)]
pub struct JsonFlags {
    /// Write a stream of JSON messages instead of text, and ask no questions
    #[arg(long)]
    pub json: bool,
    /// Write the JSON messages to FILE, as well as text to the terminal
    #[arg(long, value_name = "FILE")]
    pub json_into: Option<PathBuf>,
}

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
    /// Accepted for compatibility: it concerns only backends that run operations remotely
    #[arg(long, hide = true)]
    pub ignore_remote_version: bool,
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
    // Set by the commands whose default backup has the time in its name.
    #[arg(skip)]
    pub timestamped_backup: bool,
}

impl StateFlags {
    /// For commands that take `-state` alone.
    pub fn reading(state: Option<PathBuf>) -> StateFlags {
        StateFlags { state, ..StateFlags::default() }
    }
}

/// `-var` and `-var-file`, in the order they were typed, since the last value wins.
#[derive(Clone, Default)]
pub struct VariableFlags(pub Vec<Flag>);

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

fn parse_deprecations(text: &str) -> Result<Deprecations, &'static str> {
    match text {
        "module:all" => Ok(Deprecations::All),
        "module:local" => Ok(Deprecations::Local),
        "module:none" => Ok(Deprecations::None),
        _ => Err("expected module:all, module:local or module:none"),
    }
}
