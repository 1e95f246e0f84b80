//! `orogen state rm`

use clap::Args;
use orogen_addr::Target;

use super::{CommonFlags, EditFlags, commit, done, parse_address, say};
use crate::commands::Run;
use crate::context::Context;
use crate::outcome::{Exit, Outcome, error};

/// Forgets resource instances without destroying their objects.
///
/// A "removed" block does the same in a plan that others can review.
#[derive(Args)]
pub struct Remove {
    /// Modules, resources or instances
    #[arg(value_name = "ADDRESS", required = true)]
    addresses: Vec<String>,
    /// Say what would be forgotten, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    edit: EditFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Remove {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let workdir = self.common.open_with_state(context, self.edit.state.as_deref())?;
        let session = self.edit.open(&workdir, "state-rm")?;
        let mut state = session.state().clone();
        let mut removed = Vec::new();
        for text in &self.addresses {
            let target: Target = parse_address(text)?;
            let selected = session.state().select(&target).map(|(addr, _)| addr);
            removed.extend(selected.filter(|addr| state.remove_instance(addr).is_some()));
        }
        match (self.dry_run, removed.is_empty()) {
            (true, true) => done(ui, "Would have removed nothing."),
            (false, true) => Err(error(
                "Invalid target address",
                "No matching objects found. \"state list\" shows the addresses in the state.",
            )),
            (true, false) => {
                removed.iter().for_each(|addr| say(ui, format_args!("Would remove {addr}")));
                Ok(Exit::SUCCESS)
            }
            (false, false) => {
                commit(ui, session, state)?;
                removed.iter().for_each(|addr| say(ui, format_args!("Removed {addr}")));
                done(ui, format_args!("Successfully removed {} resource instance(s).", removed.len()))
            }
        }
    }
}
