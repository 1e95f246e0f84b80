//! Compiles a configuration into a program, then validates, plans and applies it.
//!
//! The engine has no terminal or network: providers and files come from a [`Host`], the state goes to a
//! [`Ledger`](orogen_state::Ledger), and progress goes to an [`Observer`](orogen_plan::Observer).

mod apply;
mod calls;
mod engine;
mod eval;
mod fingerprints;
mod graph;
mod harness;
mod import;
mod inspect;
mod objects;
mod options;
mod order;
mod planning;
mod program;
mod survey;
mod validate;
mod walk;

pub use engine::{Engine, Inspector};
pub use graph::Adjacency;
pub use harness::{Harness, Harnessed};
pub use options::{
    BlockGraph, Durations, Host, ImportRequest, Inputs, Parallelism, PlanOptions, PlannedOutputs, Upstream,
    duration_key,
};
pub use planning::transfer_hints;
pub use survey::{RemoteRead, Survey, has_remote_states};
