//! Terraform's commands that Orogen does not have. They say so, whatever their arguments.

use clap::Args;

use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Outcome, error};

/// Not supported: Terraform Stacks.
#[derive(Args)]
pub struct Stacks {
    #[arg(allow_hyphen_values = true, value_name = "ARGUMENT")]
    _arguments: Vec<String>,
}

impl Run for Stacks {
    fn run(self, _: &Context) -> Outcome {
        Err(error(
            "Stacks are not supported",
            "Stacks run in HCP Terraform. Orogen works on one root module at a time.",
        ))
    }
}
