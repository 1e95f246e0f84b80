//! The flags that say how a command looks.

use std::path::PathBuf;

use clap::Args;

use crate::go_flags::DISPLAY_HEADING;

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

/// For commands that report progress. Pass it to [`super::Ui::start_json`].
#[derive(Args, Clone, Debug, Default)]
pub struct JsonFlags {
    /// Write a stream of JSON messages instead of text, and ask no questions
    #[arg(long)]
    pub json: bool,
    /// Write the JSON messages to FILE, as well as text to the terminal
    #[arg(long, value_name = "FILE")]
    pub json_into: Option<PathBuf>,
}

fn parse_deprecations(text: &str) -> Result<Deprecations, &'static str> {
    match text {
        "module:all" => Ok(Deprecations::All),
        "module:local" => Ok(Deprecations::Local),
        "module:none" => Ok(Deprecations::None),
        _ => Err("expected module:all, module:local or module:none"),
    }
}
