//! The changes of the root module's outputs.

use orogen_config::{Output, ROOT_MODULE};
use orogen_plan::{Action, OutputChange};
use orogen_state::{Mutation, OutputState};
use orogen_value::{Str, Type, Value};

use super::Planner;
use crate::eval::{conceal_alike, exported, output_state};

/// Outside a destroy.
pub fn changes(planner: &Planner<'_, '_>) -> Vec<OutputChange> {
    let (program, root) = (planner.eval.program, planner.eval.root());
    let mut changes = Vec::new();
    for (node, output) in program.root_outputs().filter(|(node, _)| !planner.deferrals.holds(*node)) {
        let Some(value) = root.known_value(node) else { continue };
        store_if_known(planner, output, value);
        let old = planner.moved.state.outputs.get(&output.name);
        changes.push(change(&output.name, old, exported(output, value), output.sensitive));
    }
    changes.extend(deletions(planner, |name| !program.config.root().outputs.contains_key(name)));
    changes.sort_by(|a, b| a.name.cmp(&b.name));
    changes
}

/// Puts a value into the prior state, so that it is stored even if apply fails.
pub fn store_if_known(planner: &Planner<'_, '_>, output: &Output, value: &Value) {
    if value.is_wholly_known() {
        let mutation = Mutation::SetOutput { name: output.name.clone(), output: output_state(output, value) };
        planner.prior.state.borrow_mut().apply(mutation);
    }
}

/// Of the stored outputs that are `dropped`. A partial plan drops none.
pub fn deletions(planner: &Planner<'_, '_>, dropped: impl Fn(&Str) -> bool) -> Vec<OutputChange> {
    let (declared, root) = (&planner.eval.program.modules[ROOT_MODULE].outputs, planner.eval.root());
    let deletion = |(name, old): (&Str, _)| {
        let mut change = change(name, Some(old), Value::null(Type::Dynamic), false);
        // The walk knows what is concealed, also where the state has lost the record.
        if let Some(value) = declared.get(name).and_then(|&node| root.known_value(node)) {
            change.before = conceal_alike(&change.before, value);
        }
        OutputChange { action: Action::Delete, ..change }
    };
    let state = planner.prior.state.borrow();
    state
        .outputs
        .iter()
        .filter(|(name, _)| planner.selection.includes_every_node() && dropped(name))
        .map(deletion)
        .collect()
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
    let before_sensitive = old.is_some_and(|old| old.sensitive);
    OutputChange {
        name: name.clone(),
        action,
        before,
        after,
        before_sensitive,
        after_sensitive,
        place: None,
        from: Vec::new(),
    }
}
