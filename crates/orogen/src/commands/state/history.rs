//! `orogen state history` and `orogen state restore`

use std::path::PathBuf;

use clap::Args;
use orogen_state::Session;
use serde_json::json;

use super::{CommonFlags, done};
use crate::command::Run;
use crate::context::Context;
use crate::flags::{LockFlags, state_at};
use crate::outcome::{Exit, Fallible, Outcome, error};

/// Lists the last snapshots of a local state, newest first.
#[derive(Args)]
pub struct History {
    /// The state file whose history to list
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for History {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let root = self.common.open(context, state_at(self.state))?;
        let session = with_history(root.lock_state_even_if_damaged("state-history")?)?;
        let history = session.history()?;
        if history.is_empty() {
            return done(ui, "The history is empty.");
        }
        ui.line(format_args!("{:>6}  {:<20}  {:>9}  {:>7}", "SERIAL", "KEPT AT", "INSTANCES", "OUTPUTS"));
        for entry in history.iter().rev() {
            let (serial, kept) = (entry.serial, format!("{:.0}", entry.kept));
            let counts =
                session.read_history(entry).ok().map(|file| (file.state.instance_count(), file.state.outputs.len()));
            let line = match counts {
                Some((instances, outputs)) => format!("{serial:>6}  {kept}  {instances:>9}  {outputs:>7}"),
                None => format!("{serial:>6}  {kept}  (damaged, or encrypted with another key)"),
            };
            ui.line(&line);
            let (instances, outputs) = counts.unzip();
            let fields = json!({ "serial": serial, "kept_at": kept, "path": entry.path.to_string_lossy(), "instances": instances, "outputs": outputs });
            ui.json(|stream| stream.message("info", "state_snapshot", line.trim(), fields));
        }
        Ok(Exit::SUCCESS)
    }
}

/// Makes a snapshot from the history the current state, under a new serial.
///
/// The real objects are not touched: plan next, to see how they differ from the restored state.
#[derive(Args)]
pub struct Restore {
    /// A serial that "state history" lists
    #[arg(value_name = "SERIAL")]
    serial: u64,
    /// The state file to restore
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Restore {
    fn run(self, context: &Context) -> Outcome {
        let root = self.common.open_to_lock(context, state_at(self.state), self.lock.options())?;
        let session = with_history(root.lock_state_even_if_damaged("state-restore")?)?;
        let new = root.write_state(session, |session| session.restore(self.serial))?;
        done(&context.ui, format_args!("Restored serial {} as serial {new}.", self.serial))
    }
}

fn with_history(session: Session) -> Fallible<Session> {
    if session.keeps_history() {
        return Ok(session);
    }
    let detail = "Only a local state has a history: a remote one leaves no copy on this machine. Use the versioning of the backend's service.";
    Err(error("The state has no history", detail))
}
