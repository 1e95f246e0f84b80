//! The changes of the root module's outputs.

use orogen_config::ROOT_MODULE;
use orogen_plan::{Action, OutputChange, PlanMode};
use orogen_state::OutputState;
use orogen_value::{Str, Type, Value};

use super::Planner;
use crate::program::Kind;

impl Planner<'_, '_> {
    pub(super) fn output_changes(&self) -> Vec<OutputChange> {
        let (program, root, stored) = (self.eval.program, self.eval.root(), &self.moved.state.outputs);
        let declared = &program.modules[ROOT_MODULE].outputs;
        let is_destroy = self.options.mode == PlanMode::Destroy;
        let mut changes = Vec::new();
        for (name, &node) in declared.iter().filter(|_| !is_destroy) {
            if let (Kind::Output(output), Some(value)) = (program.node(node).kind, root.known_value(node))
                && !(self.options.mode == PlanMode::Normal && self.deferrals.borrow().holds(node))
            {
                changes.push(change(name, stored.get(name), value.unmarked_deep(), output.sensitive));
            }
        }
        let dropped = stored
            .iter()
            .filter(|(name, _)| self.selection.is_whole() && (is_destroy || !declared.contains_key(*name)));
        changes.extend(dropped.map(|(name, old)| OutputChange {
            action: Action::Delete,
            ..change(name, Some(old), Value::null(Type::Dynamic), false)
        }));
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
    let before = old.map_or_else(|| Value::null(Type::Dynamic), |old| old.value.clone());
    OutputChange {
        name: name.clone(),
        action,
        before,
        after,
        before_sensitive: old.is_some_and(|old| old.sensitive),
        after_sensitive,
    }
}
