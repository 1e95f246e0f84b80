//! What the runner says of its work.

use std::time::Duration;

use orogen_config::Config;
use orogen_plan::{Plan, SchemaSet};
use orogen_state::State;
use orogen_syntax::Diagnostics;
use orogen_value::Str;

use crate::Leftover;

/// A file or a suite has the greatest status of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Skip,
    Pass,
    /// An assertion does not hold.
    Fail,
    /// The run could not be carried out, so the rest of its file is skipped.
    Error,
}

pub struct RunReport {
    pub name: Str,
    pub status: Status,
    pub diagnostics: Diagnostics,
    /// How many assertions the run has.
    pub assertions: usize,
    pub started: jiff::Timestamp,
    pub elapsed: Duration,
    /// Kept only by a verbose runner.
    pub evidence: Option<Evidence>,
}

/// What a run's assertions were checked against.
pub enum Evidence {
    Plan(Box<Plan>, Config),
    State(State, SchemaSet),
}

/// The destruction of one state.
pub struct Cleanup {
    /// The last run that was applied to the state.
    pub run: Str,
    pub diagnostics: Diagnostics,
    pub leftover: Option<Leftover>,
}

/// Follows one file. Its methods are called in this order, on the thread that called the runner.
pub trait Reporter {
    fn run_started(&mut self, run: &str);

    /// Runs are reported in the order of the file, in whichever order they end.
    fn run_ended(&mut self, report: RunReport);

    /// The runs are over, and clean-up begins.
    fn runs_ended(&mut self);

    fn cleanup_started(&mut self, run: &str);

    fn cleanup_ended(&mut self, cleanup: Cleanup);
}
