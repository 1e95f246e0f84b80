//! `orogen taint` and `orogen untaint`

use std::sync::Arc;

use clap::Args;
use orogen_addr::{Mode, ResourceInstance};
use orogen_syntax::Diagnostic;

use super::{CommonFlags, commit, done, parse_address};
use crate::commands::Run;
use crate::context::Context;
use crate::flags::{LockFlags, StateFlags};
use crate::outcome::{Exit, Outcome, error};

/// Marks an object as damaged, so that the next plan replaces it.
///
/// "apply -replace=ADDRESS" does the same without first changing the state.
#[derive(Args)]
pub struct Taint {
    #[command(flatten)]
    subject: Subject,
}

/// Takes back the mark that "taint" or a failed creation left on an object.
#[derive(Args)]
pub struct Untaint {
    #[command(flatten)]
    subject: Subject,
}

#[derive(Args)]
struct Subject {
    /// A resource instance
    #[arg(value_name = "ADDRESS")]
    address: String,
    /// Succeed even if the state has no such instance
    #[arg(long)]
    allow_missing: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    state: StateFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Taint {
    fn run(self, context: &Context) -> Outcome {
        self.subject.mark(context, true)
    }
}

impl Run for Untaint {
    fn run(self, context: &Context) -> Outcome {
        self.subject.mark(context, false)
    }
}

impl Subject {
    fn mark(self, context: &Context, tainted: bool) -> Outcome {
        let ui = &context.ui;
        let workdir = self.common.open_with_state(context, self.state.state.as_deref())?;
        let addr: ResourceInstance = parse_address(&self.address)?;
        if tainted && addr.mode() != Mode::Managed {
            return Err(error(
                "Invalid resource address",
                format!("Only managed resources can be tainted, and {addr} is not one."),
            ));
        }
        let session = workdir.lock_state(&self.state, &self.lock, if tainted { "taint" } else { "untaint" })?;
        let mut state = session.state().clone();
        let instance =
            state.resources.get_mut(&addr.resource).and_then(|resource| resource.instances.get_mut(&addr.key));
        let Some(object) = instance.and_then(|instance| instance.current.as_mut()) else {
            let (summary, detail) =
                ("No such resource instance", format!("The state has no current object at {addr}."));
            if !self.allow_missing {
                return Err(error(summary, detail));
            }
            ui.warn(Diagnostic::warning(summary, detail));
            return Ok(Exit::SUCCESS);
        };
        if !tainted && !object.tainted {
            return Err(error("Resource instance is not tainted", format!("{addr} has no mark to take back.")));
        }
        Arc::make_mut(object).tainted = tainted;
        commit(ui, session, state)?;
        let result = if tainted { "marked as tainted" } else { "successfully untainted" };
        done(ui, format_args!("Resource instance {addr} has been {result}."))
    }
}
