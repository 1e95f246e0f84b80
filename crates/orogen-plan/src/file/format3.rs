//! Formats 2 and 3. Every number that stands for a module or a block is an index into the plan's own list of addresses.

use std::collections::BTreeMap;

use orogen_value::{Str, Value};
use serde::{Deserialize, Serialize};

use super::convert::{Restored, Stores, stored_enum, stored_struct};
use super::parts;

#[derive(Serialize, Deserialize)]
pub struct File(parts::Origin, Plan);

#[derive(Serialize, Deserialize)]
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
    addresses: Addresses,
    prior_state: parts::State,
    variables: BTreeMap<Str, Value>,
    ephemeral_variables: Vec<Str>,
    schemas: parts::SchemaSet,
    timestamp: String,
    targeted: bool,
    unrefreshed: usize,
    records_change: bool,
    files: parts::FilesRead,
    pending: Vec<parts::Pending>,
    errored: bool,
    #[serde(default)]
    fingerprints: Fingerprints,
    #[serde(default)]
    recipes: BTreeMap<String, u64>,
    #[serde(default)]
    remarks: Vec<parts::Remark>,
    #[serde(default)]
    directory: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    originals: BTreeMap<Str, Str>,
}

stored_struct! {
    #[derive(Default)]
    Addresses for crate::Addresses {
        modules: Vec<parts::ModulePath>,
        blocks: Vec<(u32, BlockName)>,
    }
}

stored_struct! {
    #[derive(Default)]
    Fingerprints for crate::Fingerprints {
        meanwhile: Option<String>,
        afterwards: Option<String>,
    }
}

stored_enum! {
    BlockName for crate::BlockName {
        Variable(name: Str),
        Local(name: Str),
        Output(name: Str),
        Resource(resource: parts::Resource),
        Provider { name: Str, alias: Option<Str> },
        Check(name: Str),
        Import(to: Str),
        Action { type_name: Str, name: Str },
        Call(call: Str),
        CallOutput { call: Str, output: Str },
        CallContents(call: Str),
    }
}

stored_struct! {
    Deferred for crate::Deferred {
        addr: DeferredAddr,
        reason: String,
        place: Option<parts::Place>,
    }
}

stored_enum! {
    DeferredAddr for crate::DeferredAddr {
        Instance(addr: parts::ResourceInstance),
        Block(module: parts::ModuleInstance, name: BlockName),
    }
}

impl File {
    pub fn new(plan: &crate::Plan, origin: &crate::Origin) -> orogen_state::Result<Self> {
        let stored = Plan {
            mode: Stores::store(&plan.mode),
            changes: Stores::store(&plan.changes),
            drift: Stores::store(&plan.drift),
            discarded: Stores::store(&plan.discarded),
            outputs: Stores::store(&plan.outputs),
            invocations: Stores::store(&plan.invocations),
            deferred: Stores::store(&plan.deferred),
            checks: Stores::store(&plan.checks),
            relevant_attributes: Stores::store(&plan.relevant_attributes),
            links: Stores::store(&plan.links),
            hints: Stores::store(&plan.hints),
            steps: Stores::store(&plan.steps),
            addresses: plan.addresses.as_ref().map(Stores::store).unwrap_or_default(),
            prior_state: parts::State::store(&plan.prior_state)?,
            variables: plan.variables.clone(),
            ephemeral_variables: plan.ephemeral_variables.clone(),
            schemas: Stores::store(&plan.schemas),
            timestamp: plan.timestamp.clone(),
            targeted: plan.targeted,
            unrefreshed: plan.unrefreshed,
            records_change: plan.records_change,
            files: Stores::store(&plan.files),
            pending: Stores::store(&plan.pending),
            errored: plan.errored,
            fingerprints: Stores::store(&plan.fingerprints),
            recipes: plan.recipes.clone(),
            remarks: Stores::store(&plan.remarks),
            directory: plan.directory.clone(),
            originals: plan.originals.clone(),
        };
        Ok(Self(Stores::store(origin), stored))
    }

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
            deferred: stored.deferred.restore()?,
            checks: stored.checks.restore()?,
            relevant_attributes: stored.relevant_attributes.restore()?,
            links: stored.links.restore()?,
            hints: stored.hints.restore()?,
            steps: stored.steps.restore()?,
            addresses: Some(stored.addresses.restore()?),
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
            fingerprints: stored.fingerprints.restore()?,
            recipes: stored.recipes,
            remarks: stored.remarks.restore()?,
            directory: stored.directory,
            originals: stored.originals,
            workspace: origin.workspace.clone(),
        };
        Ok((plan, origin))
    }
}
