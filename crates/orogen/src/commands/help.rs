//! `orogen help`

use clap::Args;

use super::{find, help_pages};
use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, Outcome, error};

/// Lists the commands, describes one of them, or explains the symbols of a plan.
#[derive(Args)]
pub struct Help {
    /// A command, or "symbols"
    #[arg(value_name = "TOPIC")]
    topic: Vec<String>,
}

impl Run for Help {
    fn run(self, context: &Context) -> Outcome {
        let program = context.identity.program();
        context.ui.print(match find(&self.topic) {
            Some((entry, [])) => help_pages::command(program, entry, &entry.definition()),
            _ if self.topic.is_empty() => help_pages::overview(program),
            _ if self.topic == ["symbols"] => orogen_render::symbols_help(&context.ui.style()),
            _ => {
                let detail = format!("{:?} is neither a command nor \"symbols\".", self.topic.join(" "));
                return Err(error("Unknown help topic", detail));
            }
        });
        Ok(Exit::SUCCESS)
    }
}
