//! `orogen state rm`

use clap::Args;

use super::{CommonFlags, EditFlags, done, parse_addresses};
use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, Outcome};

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
        let root = self.edit.open(context, &self.common)?;
        let removed = root.forget(&parse_addresses(&self.addresses)?, self.dry_run)?;
        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        for addr in &removed {
            ui.say(format_args!("{verb} {addr}"));
        }
        if !self.dry_run {
            return done(ui, format_args!("Successfully removed {} resource instance(s).", removed.len()));
        }
        if removed.is_empty() {
            ui.say("Would have removed nothing.");
        }
        Ok(Exit::SUCCESS)
    }
}
