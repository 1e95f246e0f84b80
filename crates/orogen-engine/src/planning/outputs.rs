//! The changes of the root module's outputs.

use orogen_config::ROOT_MODULE;
use orogen_plan::{Action, OutputChange, PlanMode};
use orogen_state::{Mutation, OutputState};
use orogen_value::{Str, Type, Value};

use super::Planner;
use super::farewell::last_outputs;
use crate::eval::{conceal_alike, exported, output_state};
use crate::program::Kind;

impl Planner<'_, '_> {
    /// Also puts each value that is already known into the refreshed state, so that it is stored even if apply fails.
    pub(super) fn output_changes(&self) -> Vec<OutputChange> {
        let (program, root, stored) = (self.eval.program, self.eval.root(), &self.moved.state.outputs);
        let declared = &program.modules[ROOT_MODULE].outputs;
        let is_destroy = self.options.mode == PlanMode::Destroy;
        let is_refreshed = !is_destroy || self.destroys_after_refresh();
        let mut state = self.state.borrow_mut();
        let last =
            (self.destroys_after_refresh() && self.selection.is_whole()).then(|| last_outputs(self.eval, &state));
        let mut changes = Vec::new();
        for (name, &node) in declared {
            let value = last.as_ref().map_or(root.known_value(node), |last| last.get(&node));
            let (Kind::Output(output), Some(value)) = (program.node(node).kind, value) else {
                continue;
            };
            if self.options.mode == PlanMode::Normal && self.deferrals.borrow().holds(node) {
                continue;
            }
            if is_refreshed && value.is_wholly_known() {
                state.apply(Mutation::SetOutput { name: name.clone(), output: output_state(output, value) });
            }
            changes.extend(
                (!is_destroy).then(|| change(name, stored.get(name), exported(output, value), output.sensitive)),
            );
        }
        let is_dropped = |name| self.selection.is_whole() && (is_destroy || !declared.contains_key(name));
        for (name, old) in state.outputs.iter().filter(|(name, _)| is_dropped(*name)) {
            let mut change = change(name, Some(old), Value::null(Type::Dynamic), false);
            // The walk knows what is concealed, also where the state has lost the record.
            if let Some(value) = declared.get(name).and_then(|&node| root.known_value(node)) {
                change.before = conceal_alike(&change.before, value);
            }
            changes.push(OutputChange { action: Action::Delete, ..change });
        }
        changes.sort_by(|a, b| a.name.cmp(&b.name));
        changes
    }
}

fn change(name: &Str, old: Option<&OutputState>, after: Value, after_sensitive: bool) -> OutputChange {
    let action = match old {
        None if after.is_null() => Action::NoOp,
        None => Action::Create,
        Some(old) if old.sensitive == after_sensitive && old.value.known_equality(&after) == Some(true) => Action::NoOp,
        Some(_) => Action::Update,
    };
    let after = if old.is_none() && after.is_null() { Value::null(Type::Dynamic) } else { after };
    let before = old.map_or_else(|| Value::null(Type::Dynamic), |old| conceal_alike(&old.value, &after));
    OutputChange {
        name: name.clone(),
        action,
        before,
        after,
        before_sensitive: old.is_some_and(|old| old.sensitive),
        after_sensitive,
    }
}
