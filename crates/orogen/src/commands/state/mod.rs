//! `orogen state ...`, and the other commands that act on a state without planning.

mod destination;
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
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;
use orogen_addr::AddrError;
use orogen_state::{Backup, Ledger, LocalPaths, LocalWorkspaces, Options, Session, State};

use crate::backend::Backend;
use crate::context::Context;
use crate::flags::{JsonFlags, LockFlags, StateFlags, VariableFlags};
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::ui::Ui;
use crate::workdir::{Workdir, finish};

// Variables are accepted because the `backend` and `encryption` blocks may use them.
#[derive(Args)]
pub struct CommonFlags {
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    json: JsonFlags,
}

impl CommonFlags {
    pub fn open<'a>(&self, context: &'a Context) -> Fallible<Workdir<'a>> {
        self.open_with_state(context, None)
    }

    fn open_with_state<'a>(&self, context: &'a Context, state: Option<&Path>) -> Fallible<Workdir<'a>> {
        let workdir = Workdir::open_with_state(context, &self.variables, state)?;
        context.ui.start_json(&self.json, workdir.dialect)?;
        context.ui.allow_input(!self.json.json);
        Ok(workdir)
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
    /// Locks a state that must exist.
    fn open(&self, workdir: &Workdir, purpose: &str) -> Fallible<Session> {
        existing(lock_for_edit(workdir, self.state.clone(), self.backup.clone(), &self.lock, purpose)?)
    }
}

/// An edit by hand always leaves a backup of a local state, and one that later commands do not overwrite.
fn lock_for_edit(
    workdir: &Workdir,
    state: Option<PathBuf>,
    backup: Option<PathBuf>,
    lock: &LockFlags,
    purpose: &str,
) -> Fallible<Session> {
    let backup = backup.filter(|path| path.as_os_str() != "-");
    let backend = if state.is_some() {
        let paths =
            LocalPaths { state, backup: backup.map_or(Backup::Timestamped, Backup::Path), ..LocalPaths::default() };
        Backend::from(LocalWorkspaces::new(&crate::context::process_env(), paths))
    } else {
        workdir.backend(&StateFlags { backup, timestamped_backup: true, ..StateFlags::default() })?
    };
    workdir.lock_state_in(&backend, &workdir.workspace, lock, purpose)
}

/// For commands that replace the state, and so are the way out when it is damaged.
fn open_even_if_damaged(
    workdir: &Workdir,
    state: Option<PathBuf>,
    lock: &LockFlags,
    purpose: &str,
) -> Fallible<Session> {
    let options = Options { accept_damaged: true, ..workdir.state_options()? };
    workdir.lock_state_with(&workdir.backend(&StateFlags::reading(state))?, &workdir.workspace, lock, purpose, options)
}

fn existing(session: Session) -> Fallible<Session> {
    if session.exists() {
        return Ok(session);
    }
    Err(error(
        "No state file was found!",
        format!("Nothing is stored at {}. Apply the configuration first.", session.location()),
    ))
}

fn parse_address<T: FromStr<Err = AddrError>>(text: &str) -> Fallible<T> {
    text.parse().or_error(format!("Invalid address {text:?}"))
}

/// Stores `state` in place of the session's, and releases the lock.
fn commit(ui: &Ui, mut session: Session, state: State) -> Fallible<()> {
    session.rebase(state)?;
    finish(ui, session, Session::save)
}

/// A line of text, which is also a message in the JSON stream.
pub fn say(ui: &Ui, text: impl Display) {
    let text = text.to_string();
    ui.line(&text);
    ui.json(|stream| stream.log(&text));
}

/// Says the last line of a command that succeeded.
pub fn done(ui: &Ui, text: impl Display) -> Outcome {
    say(ui, text);
    Ok(Exit::SUCCESS)
}
