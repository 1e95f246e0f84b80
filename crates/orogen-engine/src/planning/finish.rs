//! Turns what the walk found into a plan.

use orogen_config::{ROOT_MODULE, Variable};
use orogen_plan::{Action, OutputChange, Plan, PlanMode};

use super::changes::Changes;
use super::relevant::relevant_attributes;
use super::{Planner, actions, causes, lost_secrets, renames, safeguards, unmatched};
use crate::engine::Parts;
use crate::fingerprints::LastApply;
use crate::order;
use crate::program::NodeId;

/// `is_applied` says which nodes apply evaluates for their own sake, if they are outputs or have conditions.
pub fn finish(planner: &Planner<'_, '_>, mut outputs: Vec<OutputChange>, is_applied: &dyn Fn(NodeId) -> bool) -> Plan {
    let Planner { eval, objects, options, selection, moved, prior, deferrals, .. } = planner;
    let (program, run) = (eval.program, &eval.run);
    let Changes { mut planned, mut discarded, .. } = planner.changes.take();
    let (mut drift, mut reread) = (prior.drift.take(), prior.reread.take());
    planned.sort_by(|a, b| (&a.change.addr, a.change.deposed).cmp(&(&b.change.addr, b.change.deposed)));
    drift.sort_by(|a, b| a.addr.cmp(&b.addr));
    discarded.sort();
    reread.sort();
    if !run.has_errors() {
        unmatched::report(eval, selection, moved, &planned, options.mode);
    }
    let needed = deferrals.needed_blocks(&moved.state);
    deferrals.postpone_removals(&needed, &mut planned);
    let invocations = run.no_errors().and_then(|()| actions::plan(planner, &planned));
    let invocations = invocations.unwrap_or_default();
    objects.close_ephemeral();
    let last_apply = LastApply::read(eval, &options.fingerprints);
    let found = causes::Findings { planned: &[], drift: &drift, reread: &reread, stored: &moved.state };
    let links = causes::explain(eval, &mut planned, &mut outputs, found, last_apply.as_ref());

    let changed_outputs = outputs.iter().filter(|output| matches!(output.action, Action::Create | Action::Update));
    let changed_outputs =
        changed_outputs.map(|output| (eval.root().addr.clone(), program.modules[ROOT_MODULE].outputs[&output.name]));
    let acting =
        planned.iter().filter(|planned| options.mode == PlanMode::Normal && planned.change.action != Action::NoOp);
    let acting = acting.filter_map(|planned| Some((planned.change.addr.module().clone(), planned.node?)));
    let relevant_attributes = relevant_attributes(eval, acting.chain(changed_outputs));

    planner.lateness.follow_blocks(&mut planned);
    let mut steps = Default::default();
    if !run.has_errors() {
        steps = order::steps(eval, &mut planned, &discarded, &invocations, moved, is_applied, options.by_instance);
        deferrals.postpone_late_deletes(&needed, &planned, &invocations, &mut steps);
    }
    let mut plan = Plan {
        mode: options.mode,
        changes: planned.into_iter().map(|planned| planned.change).collect(),
        drift,
        discarded,
        invocations,
        outputs,
        deferred: deferrals.listed.take(),
        checks: eval.checks.borrow().results(),
        relevant_attributes,
        links,
        steps,
        addresses: Some(program.addresses()),
        prior_state: prior.finish(),
        schemas: program.schemas.clone(),
        timestamp: eval.environment.plan_timestamp.clone().unwrap_or_default(),
        targeted: selection.is_partial(),
        ..Plan::default()
    };
    plan.deferred.sort_by_cached_key(|deferred| deferred.addr.to_string());
    for Variable { name, ephemeral, default, .. } in program.config.root().variables.values() {
        let given = eval.inputs.get(name).map(|input| input.value.only_concealed());
        if *ephemeral && given.is_some() {
            plan.ephemeral_variables.push(name.clone());
        } else if !ephemeral && let Some(value) = given.or_else(|| default.clone()) {
            plan.variables.insert(name.clone(), value);
        }
    }
    lost_secrets::conceal(run.engine, objects, &moved.state, &mut plan);
    add_schemas(run.engine, &mut plan);
    plan.hints = renames::hints(eval, &moved.state, &plan);
    safeguards::warnings(program, &plan)
        .into_iter()
        .chain(renames::namesake_warnings(&plan))
        .for_each(|warning| run.warn(warning));
    plan
}

/// Adds the schemas that showing the plan needs beyond those of the configured resources.
fn add_schemas(engine: Parts<'_>, plan: &mut Plan) {
    let stored = plan.prior_state.resources.iter().map(|(addr, resource)| (&addr.resource, &resource.provider.source));
    let gone = plan.drift.iter().map(|change| (&change.addr.resource.resource, &change.provider.source));
    for (resource, source) in stored.chain(gone) {
        let key = (source.clone(), resource.mode, resource.type_name.clone());
        if !plan.schemas.resources.contains_key(&key)
            && let Some(schema) =
                engine.providers.schemas(source).ok().and_then(|schemas| schemas.resource(key.1, &key.2))
        {
            plan.schemas.resources.insert(key, schema);
        }
    }
    for module in engine.program.config.distinct_modules() {
        for block in module.providers.values() {
            let schema = engine.providers.schemas(&block.source).map(|schemas| schemas.provider());
            plan.schemas.providers.extend(schema.ok().map(|schema| (block.source.clone(), schema)));
        }
        for block in module.resources.values().flat_map(|resource| &resource.provisioners) {
            if let Some(provisioner) = engine.host.provisioners.get(&block.kind) {
                let schema = || orogen_provider::Schema::new(provisioner.schema().clone()).into();
                plan.schemas.provisioners.entry(block.kind.clone()).or_insert_with(schema);
            }
        }
    }
}
