//! `orogen import`

use std::num::NonZeroUsize;

use clap::Args;
use orogen_addr::{Mode, ResourceInstance};
use orogen_engine::{ImportRequest, Inspector};
use orogen_state::Ledger;

use super::Run;
use crate::context::Context;
use crate::flags::{InputFlag, JsonFlags, LockFlags, StateFlags, VariableFlags};
use crate::operation::Operation;
use crate::outcome::{Exit, OrError, Outcome, error};
use crate::ui::SUCCESS;
use crate::workdir::Workdir;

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
    /// The most provider calls to run at once
    #[arg(long, value_name = "N", default_value = "10")]
    parallelism: NonZeroUsize,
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
        let mut workdir = Workdir::open_with_state(context, &self.variables, self.state.state.as_deref())?;
        workdir.root_dir = self.config;
        ui.start_json(&self.json, workdir.dialect)?;
        ui.allow_input(self.input.input);
        let addr: ResourceInstance = self.address.parse().or_error(format!("Invalid address {:?}", self.address))?;
        if addr.mode() != Mode::Managed {
            return Err(error(
                "Invalid import address",
                format!("Only managed resources are imported, and {addr} is not one."),
            ));
        }
        let config = workdir.load_config_and_providers()?;
        if config.resource(&addr.config()).is_none() {
            let detail = format!(
                "Declare it first, for example:\n\n  resource {:?} {:?} {{\n  }}",
                addr.type_name(),
                addr.name()
            );
            return Err(error(format!("resource address \"{addr}\" does not exist in the configuration"), detail));
        }
        let inputs = workdir.variables().complete(config.root())?;
        let session = workdir.lock_state(&self.state, &self.lock, "OperationTypeImport")?;
        let mut operation =
            Operation::new(&workdir, config, inputs, session, self.parallelism.get(), Inspector::compile)?;

        let request = ImportRequest { addr, id: self.id };
        let imported = ui.observe(None, |observer| {
            operation.engine.import(&operation.state(), &operation.inputs, &request, observer)
        });
        let Some(state) = ui.accept(imported)? else { return Ok(Exit::FAILURE) };
        operation.rebase(state)?;
        operation.session.imported(&request.addr)?;
        operation.save()?;
        operation.finish()?;
        let message = format!("Import successful! {} is now in the state.", request.addr);
        ui.line(format_args!("\n{}", ui.paint(SUCCESS, &message)));
        ui.json(|stream| stream.log(&message));
        Ok(Exit::SUCCESS)
    }
}
