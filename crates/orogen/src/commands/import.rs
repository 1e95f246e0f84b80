//! `orogen import`

use clap::Args;
use orogen_addr::ResourceInstance;
use orogen_project::RootOptions;

use crate::call_flags::CallFlags;
use crate::command::Run;
use crate::context::Context;
use crate::flags::{InputFlag, LockFlags, StateFlags, VariableFlags};
use crate::outcome::{Exit, OrError, Outcome};
use crate::ui::JsonFlags;

/// Adopts an existing object: records it in the state at an address that the configuration declares.
///
/// An import block does the same as part of a plan, which can be reviewed first.
#[derive(Args)]
pub struct Import {
    /// The resource instance, such as aws_instance.web or module.app.aws_s3_bucket.logs["a"]
    address: String,
    /// What the provider knows the object by; the resource type's documentation gives the form
    id: String,
    /// The directory of the configuration
    #[arg(long, value_name = "DIR", default_value = ".")]
    config: String,
    #[command(flatten)]
    calls: CallFlags,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    input: InputFlag,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    state: StateFlags,
    #[command(flatten)]
    json: JsonFlags,
}

impl Run for Import {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let root = context.open(RootOptions {
            module_dir: self.config,
            state: self.state.paths(),
            ..self.calls.added_to(context, self.lock.added_to(self.variables.options()))
        })?;
        ui.start_json(&self.json, root.dialect())?;
        ui.allow_input(self.input.input);
        let addr: ResourceInstance = self.address.parse().or_error(format!("Invalid address {:?}", self.address))?;
        root.import(addr.clone(), self.id, &mut ui.observer(None))?;
        ui.say_success(&format!("Import successful! {addr} is now in the state."));
        Ok(Exit::SUCCESS)
    }
}
