//! Format 1, which is only read.
//!
//! It names modules and blocks by their numbers in the program. Those are kept as they are, since only the
//! configuration can say what they stand for: see [`crate::Plan::addresses`].

use std::collections::BTreeMap;

use orogen_value::{Str, Value};
use serde::Deserialize;

use super::convert::{Restored, Stores, parsed};
use super::parts;

#[derive(Deserialize)]
pub struct File(parts::Origin, Plan);

#[derive(Deserialize)]
struct Plan {
    mode: parts::PlanMode,
    changes: Vec<parts::Change>,
    drift: Vec<parts::Change>,
    discarded: Vec<parts::ResourceInstance>,
    outputs: Vec<parts::OutputChange>,
    invocations: Vec<parts::Invocation>,
    deferred: Vec<Deferred>,
    checks: Vec<parts::CheckResults>,
    relevant_attributes: Vec<parts::RelevantAttribute>,
    links: Vec<parts::Link>,
    hints: Vec<parts::Hint>,
    steps: parts::Steps,
    prior_state: parts::State,
    variables: BTreeMap<Str, Value>,
    ephemeral_variables: Vec<Str>,
    schemas: parts::SchemaSet,
    timestamp: String,
    targeted: bool,
    unrefreshed: usize,
    #[serde(default)]
    records_change: bool,
    #[serde(default)]
    files: parts::FilesRead,
    #[serde(default)]
    pending: Vec<parts::Pending>,
    errored: bool,
}

#[derive(Deserialize)]
struct Deferred {
    addr: String,
    reason: String,
    place: Option<parts::Place>,
}

impl Deferred {
    fn restore(self) -> Restored<crate::Deferred> {
        Ok(crate::Deferred { addr: parsed(&self.addr)?, reason: self.reason, place: self.place.restore()? })
    }
}

impl File {
    pub fn restore(self) -> Restored<(crate::Plan, crate::Origin)> {
        let Self(origin, stored) = self;
        let origin: crate::Origin = origin.restore()?;
        let plan = crate::Plan {
            mode: stored.mode.restore()?,
            changes: stored.changes.restore()?,
            drift: stored.drift.restore()?,
            discarded: stored.discarded.restore()?,
            outputs: stored.outputs.restore()?,
            invocations: stored.invocations.restore()?,
            deferred: stored.deferred.into_iter().map(Deferred::restore).collect::<Restored<_>>()?,
            checks: stored.checks.restore()?,
            relevant_attributes: stored.relevant_attributes.restore()?,
            links: stored.links.restore()?,
            hints: stored.hints.restore()?,
            steps: stored.steps.restore()?,
            addresses: None,
            prior_state: stored.prior_state.restore()?,
            variables: stored.variables,
            ephemeral_variables: stored.ephemeral_variables,
            schemas: stored.schemas.restore()?,
            timestamp: stored.timestamp,
            targeted: stored.targeted,
            unrefreshed: stored.unrefreshed,
            records_change: stored.records_change,
            files: stored.files.restore()?,
            pending: stored.pending.restore()?,
            errored: stored.errored,
            workspace: origin.workspace.clone(),
            ..crate::Plan::default()
        };
        Ok((plan, origin))
    }
}
