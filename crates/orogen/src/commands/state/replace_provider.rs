//! `orogen state replace-provider`

use clap::Args;

use super::{CommonFlags, EditFlags, done};
use crate::command::Run;
use crate::context::Context;
use crate::outcome::Outcome;

/// Hands every resource of one provider to another, such as a fork or a mirror.
#[derive(Args)]
pub struct ReplaceProvider {
    /// The provider's source in the state, such as hashicorp/aws
    #[arg(value_name = "FROM")]
    from: String,
    /// The source to replace it with
    #[arg(value_name = "TO")]
    to: String,
    /// Do not ask first
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    edit: EditFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for ReplaceProvider {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let mut root = self.edit.open(context, &self.common)?;
        let changed = root.replace_provider(&self.from, &self.to, |from, to, resources| {
            let list: String = resources.iter().map(|addr| format!("  {addr}\n")).collect();
            ui.say(format_args!("The provider changes from {from} to {to} for:\n\n{list}"));
            if self.auto_approve {
                return Ok(true);
            }
            ui.confirm("Do you want to make these changes?", "Only 'yes' will be accepted.", "Use -auto-approve.")
        })?;
        match changed {
            None => done(ui, "Cancelled replacing providers."),
            Some(0) => done(ui, "No matching resources found."),
            Some(count) => done(ui, format_args!("Successfully replaced provider for {count} resources.")),
        }
    }
}
