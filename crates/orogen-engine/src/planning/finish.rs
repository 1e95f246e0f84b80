//! Turns what the walk found into a plan.

use std::collections::BTreeMap;

use orogen_addr::{InstanceKey, Mode, ResourceInstance};
use orogen_config::ROOT_MODULE;
use orogen_plan::{Action, Change, Plan, PlanMode};
use orogen_state::{CheckResults, Mutation};
use orogen_syntax::Diagnostic;
use orogen_value::{Str, Value};

use super::Planner;
use super::actions::plan_actions;
use super::changes::{Changes, no_change};
use super::relevant::relevant_attributes;
use crate::eval::Checks;
use crate::order;

impl Planner<'_, '_> {
    pub(super) fn finish(self) -> Plan {
        let (eval, mode) = (self.eval, self.options.mode);
        let changes = self.changes.take();
        if !eval.run.has_errors() {
            let _ = self.moved.validate(eval);
            self.check_imports_were_used();
            self.warn_of_flags();
        }
        let Changes { mut planned, mut drift, mut discarded, mut reread, .. } = changes;
        planned.sort_by(|a, b| (&a.change.addr, a.change.deposed).cmp(&(&b.change.addr, b.change.deposed)));
        if !eval.run.has_errors() {
            self.report_unmatched(&planned);
        }
        discarded.sort();
        reread.sort();
        let needed = self.needed_by_deferred();
        self.postpone_removals(&needed, &mut planned);
        let invocations =
            if eval.run.has_errors() { None } else { plan_actions(eval, &planned, &self.options.invoke).ok() };
        let invocations = invocations.unwrap_or_default();
        eval.close_ephemeral();
        self.list_moves(&mut drift);
        drift.sort_by(|a, b| a.addr.cmp(&b.addr));
        let links = self.explain(&mut planned, &drift, &reread);

        let outputs = self.output_changes();
        let root_outputs = &eval.program.modules[ROOT_MODULE].outputs;
        let planned_outputs =
            outputs.iter().filter_map(|output| Some((*root_outputs.get(&output.name)?, output.action)));
        let live_outputs: Vec<_> = planned_outputs.filter(|(_, action)| *action != Action::Delete).collect();
        let changed_outputs =
            live_outputs.iter().filter(|(_, action)| *action != Action::NoOp).map(|(node, _)| eval.root().group(*node));
        let acting = planned.iter().filter(|planned| planned.change.action.puts()).filter_map(|planned| planned.group);
        let relevant_attributes = relevant_attributes(eval, acting.chain(changed_outputs));

        let mut steps = Default::default();
        if !eval.run.has_errors() {
            let deferrals = self.deferrals.borrow();
            let is_planned = |node| {
                mode != PlanMode::Destroy
                    && self.selection.visits(node)
                    && (deferrals.listed.is_empty() || !deferrals.holds(node))
            };
            steps = order::steps(eval, &mut planned, &discarded, &invocations, self.moved, &is_planned);
        }
        self.postpone_late_deletes(&needed, &planned, &mut steps);
        let mut plan = Plan {
            mode,
            changes: planned.into_iter().map(|planned| planned.change).collect(),
            drift,
            discarded,
            invocations,
            outputs,
            deferred: self.deferrals.take().listed,
            checks: match mode {
                PlanMode::Destroy => self.unchecked(),
                _ => eval.checks.borrow().results(),
            },
            records_change: self.records_change.get(),
            relevant_attributes,
            links,
            steps,
            prior_state: self.state.take(),
            variables: self.variables(),
            ephemeral_variables: eval
                .program
                .config
                .root()
                .variables
                .values()
                .filter(|v| v.ephemeral && eval.inputs.contains_key(&v.name))
                .map(|v| v.name.clone())
                .collect(),
            schemas: eval.program.schemas.clone(),
            timestamp: eval.environment.plan_timestamp.clone().unwrap_or_default(),
            targeted: self.selection.is_partial(),
            unrefreshed: self.unrefreshed.get(),
            errored: eval.run.has_errors(),
            ..Plan::default()
        };
        plan.deferred.sort_by_cached_key(|deferred| deferred.addr.to_string());
        plan.addresses = Some(eval.program.addresses());
        plan.prior_state.apply(Mutation::PruneEmpty);
        // An entry that a failed apply left empty outlives its block until an apply succeeds, as in the peers.
        for (resource, stored) in
            self.unconfigured.iter().map(|&resource| (resource, &self.moved.state.resources[resource]))
        {
            if stored.instances.is_empty() {
                plan.prior_state
                    .apply(Mutation::Declare { resource: resource.clone(), provider: stored.provider.clone() });
            }
        }
        self.conceal_lost_secrets(&mut plan);
        self.add_schemas(&mut plan);
        plan.hints = self.rename_hints(&plan);
        self.warn_of_lost_safeguards(&plan);
        plan
    }

    /// A refresh-only plan has no changes to carry its moves, so they are listed with the drift.
    fn list_moves(&self, drift: &mut Vec<Change>) {
        if self.options.mode != PlanMode::RefreshOnly {
            return;
        }
        let state = self.state.borrow();
        let drifted: foldhash::HashSet<_> = drift.iter().map(|change| change.addr.clone()).collect();
        let is_unlisted = |addr: &ResourceInstance| addr.mode() == Mode::Managed && !drifted.contains(addr);
        for (addr, (old, _)) in self.moved.origins.iter().filter(|(addr, _)| is_unlisted(addr)) {
            let (Some(object), Some(resource)) = (state.object(addr, None), state.resources.get(&addr.resource)) else {
                continue;
            };
            let Ok(schema) = self.eval.schema_of(addr, &resource.provider) else { continue };
            let value = crate::eval::mark_sensitive(&schema.block, &crate::calls::decode(object, &schema), &[]);
            drift.push(Change {
                moved_from: Some(old.clone()),
                ..no_change(addr.clone(), &resource.provider, InstanceKey::None, value)
            });
        }
    }

    /// A destroy decides no condition. Of all objects, the peers list only the root outputs.
    fn unchecked(&self) -> Vec<CheckResults> {
        let program = self.eval.program;
        let mut checks = Checks::new(program);
        for &output in program.modules[ROOT_MODULE].outputs.values().filter(|&&output| self.selection.visits(output)) {
            checks.declare(output, [program.name(output)]);
        }
        checks.results()
    }

    fn warn_of_flags(&self) {
        let run = &self.eval.run;
        if self.selection.is_partial() {
            let detail = "With -target or -exclude, the plan may leave out changes that the configuration asks for.";
            run.warn(Diagnostic::warning("Resource targeting is in effect", detail));
        }
        for addr in self.options.replace.iter().filter(|addr| self.eval.find_instance(addr).is_none()) {
            let detail = format!(
                "-replace={addr} matches no instance, so it replaces nothing. An instance of a block with count or for_each needs its key."
            );
            run.warn(Diagnostic::warning("Incompletely-matched force-replace resource instance", detail));
        }
    }

    fn variables(&self) -> BTreeMap<Str, Value> {
        let lasting = self.eval.program.config.root().variables.values().filter(|variable| !variable.ephemeral);
        let value = |variable: &orogen_config::Variable| {
            let given = self.eval.inputs.get(&variable.name).map(|input| input.value.unmarked_deep());
            Some((variable.name.clone(), given.or_else(|| variable.default.clone())?))
        };
        lasting.filter_map(value).collect()
    }

    /// Adds the schemas that showing the plan needs beyond those of the configured resources.
    fn add_schemas(&self, plan: &mut Plan) {
        let engine = self.eval.run.engine;
        let stored =
            plan.prior_state.resources.iter().map(|(addr, resource)| (&addr.resource, &resource.provider.source));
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
        for module in self.eval.program.config.distinct_modules() {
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
}
