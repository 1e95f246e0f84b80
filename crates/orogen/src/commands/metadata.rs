//! `orogen metadata functions`

use clap::Args;
use serde_json::json;

use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, Outcome, error};

/// Prints the parameters and result type of every built-in function, for editors.
#[derive(Args)]
pub struct Functions {
    /// Required: JSON is the only format
    #[arg(long)]
    json: bool,
}

impl Run for Functions {
    fn run(self, context: &Context) -> Outcome {
        if !self.json {
            return Err(error("The -json option is required", "JSON is the only format of this command."));
        }
        context.ui.line(json!({ "format_version": "1.0", "function_signatures": orogen_expr::signatures() }));
        Ok(Exit::SUCCESS)
    }
}
