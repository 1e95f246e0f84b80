//! `orogen state ...`, and the other commands that act on a state without planning.

pub mod history;
pub mod list;
pub mod lock;
pub mod mv;
pub mod pending;
pub mod replace_provider;
pub mod rm;
pub mod show;
pub mod taint;
pub mod transfer;

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use orogen_addr::AddrError;
use orogen_project::{LockOptions, Root, RootOptions, StatePaths};
use orogen_state::Backup;

use crate::context::Context;
use crate::flags::{LockFlags, VariableFlags};
use crate::outcome::{Exit, Fallible, OrError, Outcome};
use crate::ui::{JsonFlags, Ui};

// Variables are accepted because the `backend` and `encryption` blocks may use them.
#[derive(Args)]
pub struct CommonFlags {
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    json: JsonFlags,
}

impl CommonFlags {
    /// For a command that only reads.
    pub fn open(&self, context: &Context, state: StatePaths) -> Fallible<Root> {
        self.open_with(context, RootOptions { state, lock: LockOptions::Skip, ..self.variables.options() })
    }

    pub fn open_to_lock(&self, context: &Context, state: StatePaths, lock: &LockFlags) -> Fallible<Root> {
        self.open_with(context, RootOptions { state, ..lock.added_to(self.variables.options()) })
    }

    fn open_with(&self, context: &Context, options: RootOptions) -> Fallible<Root> {
        let root = context.open(options)?;
        context.ui.start_json(&self.json, root.dialect())?;
        Ok(root)
    }
}

#[derive(Args)]
struct EditFlags {
    /// Edit this state file instead of the backend's state
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Where to keep the previous state, instead of beside it with the time in its name
    #[arg(long, value_name = "FILE")]
    backup: Option<PathBuf>,
    #[command(flatten)]
    lock: LockFlags,
}

impl EditFlags {
    fn open(&self, context: &Context, common: &CommonFlags) -> Fallible<Root> {
        let backup = Backup::from_flag(self.backup.as_deref());
        let state = StatePaths { state: self.state.clone(), state_out: None, backup };
        common.open_to_lock(context, state, &self.lock)
    }
}

fn parse_address<T: FromStr<Err = AddrError>>(text: &str) -> Fallible<T> {
    text.parse().or_error(format!("Invalid address {text:?}"))
}

fn parse_addresses<T: FromStr<Err = AddrError>>(texts: &[String]) -> Fallible<Vec<T>> {
    texts.iter().map(|text| parse_address(text)).collect()
}

/// Says the last line of a command that succeeded.
pub fn done(ui: &Ui, text: impl Display) -> Outcome {
    ui.say(text);
    Ok(Exit::SUCCESS)
}
