//! `orogen taint` and `orogen untaint`

use clap::Args;
use orogen_addr::ResourceInstance;
use orogen_project::Tainting;

use super::{CommonFlags, done, parse_address};
use crate::command::Run;
use crate::context::Context;
use crate::flags::{LockFlags, StateFlags};
use crate::outcome::{Exit, Outcome};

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
        let root = self.common.open_to_lock(context, self.state.paths(), &self.lock)?;
        let addr: ResourceInstance = parse_address(&self.address)?;
        if !root.set_taint(&addr, Tainting { tainted, allow_missing: self.allow_missing })? {
            return Ok(Exit::SUCCESS);
        }
        let result = if tainted { "marked as tainted" } else { "successfully untainted" };
        done(ui, format_args!("Resource instance {addr} has been {result}."))
    }
}
