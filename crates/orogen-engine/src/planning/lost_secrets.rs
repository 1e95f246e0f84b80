//! Hides the old copies of a remote state's secrets where the state has no record of them, since another tool wrote it.

use orogen_addr::{ConfigResource, ProviderSource, ResourceInstance};
use orogen_plan::{Action, Plan, PlanMode};
use orogen_provider::DataRequest;
use orogen_provider::builtin::REMOTE_STATE_TYPE;
use orogen_state::{LostSecrets, State};
use orogen_value::{Path, Value};

use crate::calls;
use crate::engine::Parts;
use crate::objects::Objects;

/// The walk has concealed what the configuration still leads to. This is for deleted blocks and changed arguments.
pub fn conceal(engine: Parts<'_>, objects: &Objects<'_, '_>, state: &State, plan: &mut Plan) {
    if !plan.has_changes() {
        return;
    }
    let Some(secrets) = LostSecrets::of(&unrecorded_remote_states(engine, objects, state, plan)) else { return };
    let conceal = |before: &Value, after: &Value| {
        // What stays as it is has the marks that its block gives it now.
        let stays = |path: &Path| before.at(path).zip(after.at(path)).is_some_and(|(old, new)| old == new);
        let mut paths = secrets.paths_in(before);
        paths.retain(|path| !stays(path));
        before.conceal(&paths)
    };
    for change in plan.changes.iter_mut().chain(&mut plan.drift).filter(|change| change.action != Action::NoOp) {
        if state.object(&change.addr, change.deposed).is_some_and(|object| secrets.may_reach(object)) {
            change.before = conceal(&change.before, &change.after);
        }
    }
    for output in plan.outputs.iter_mut().filter(|output| output.action != Action::NoOp) {
        output.before = conceal(&output.before, &output.after);
    }
}

/// The stored value of each remote state that records nothing concealed, with what its source now conceals.
fn unrecorded_remote_states(
    engine: Parts<'_>,
    objects: &Objects<'_, '_>,
    state: &State,
    plan: &Plan,
) -> Vec<(ConfigResource, Value)> {
    let mut found = Vec::new();
    for (block, resource) in &state.resources {
        if !resource.provider.source.is_builtin() || block.resource.type_name != REMOTE_STATE_TYPE {
            continue;
        }
        for (key, instance) in &resource.instances {
            let addr = block.instance(key.clone());
            let Some(stored) = instance.current.as_ref().filter(|stored| stored.memo.concealed_paths.is_empty()) else {
                continue;
            };
            let Ok(schema) = objects.schema_of(&addr, &resource.provider) else { continue };
            let value = calls::decode(stored, &schema);
            let paths = match plan.prior_state.object(&addr, None) {
                Some(read) => read.memo.concealed_paths.clone(),
                // A test may have overridden the data source so that nothing is read.
                None if plan.mode != PlanMode::Normal || engine.harness.is_some() => Vec::new(),
                None => ask_source(engine, &resource.provider.source, &addr, &value).unwrap_or_default(),
            };
            found.push((block.config(), value.conceal(&paths)));
        }
    }
    found
}

/// What a remote state conceals, when the plan does not read it: its block is gone, or it waits for the apply.
/// A failure is no fault of the plan.
fn ask_source(
    engine: Parts<'_>,
    source: &ProviderSource,
    addr: &ResourceInstance,
    stored: &Value,
) -> Option<Vec<Path>> {
    let config = &stored.unmarked_deep();
    let request = DataRequest { addr: Some(addr), type_name: REMOTE_STATE_TYPE, config, provider_meta: None };
    let read = engine.providers.unconfigured(source).ok()?.read_data_source(&request);
    Some(read.value?.concealed_paths())
}
