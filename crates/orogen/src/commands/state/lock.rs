//! `orogen state lock-info` and `orogen force-unlock`

use std::path::PathBuf;

use clap::Args;
use orogen_project::StatePaths;
use serde_json::json;

use super::{CommonFlags, done};
use crate::command::Run;
use crate::context::Context;
use crate::flags::state_at;
use crate::outcome::{Exit, Outcome, error};

/// Shows who holds the state's lock, and since when.
#[derive(Args)]
pub struct LockInfo {
    /// Local backend only: the state file
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for LockInfo {
    fn run(self, context: &Context) -> Outcome {
        let holder = self.common.open(context, state_at(self.state))?.store()?.lock_holder()?;
        let text = holder.as_ref().map_or_else(|| "The state is not locked.".to_owned(), ToString::to_string);
        context.ui.line(&text);
        context.ui.json(|stream| stream.message("info", "lock_info", &text, json!({ "lock": holder })));
        Ok(Exit::SUCCESS)
    }
}

/// Releases a remote state's lock whose holder is gone.
///
/// If the holder is still running, two commands may then write the state at once.
#[derive(Args)]
pub struct ForceUnlock {
    /// The ID that the lock error or "state lock-info" shows
    #[arg(value_name = "LOCK_ID")]
    id: String,
    /// Do not ask first
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for ForceUnlock {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let mut store = self.common.open(context, StatePaths::default())?.store()?;
        // A local lock cannot be forced, so there is nothing to ask about.
        let asks = !self.force && store.companion_dir().is_none();
        let risk = "If its holder is still running, the state may be overwritten. Only 'yes' will be accepted.";
        if asks && !ui.confirm("Do you really want to force-unlock?", risk, "Use -force.")? {
            return Err(error("force-unlock cancelled", "The lock is still held."));
        }
        store.force_unlock(&self.id)?;
        done(ui, "The state has been successfully unlocked!")
    }
}
