//! Carries a set of addresses through the statements.

use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::{Mode, ResourceInstance};
use orogen_syntax::Diagnostic;

use super::order::application_order;
use super::tree::{Part, Tree, display, instance_parts, split_module};
use super::{Moves, Statement};

#[derive(Debug, Default)]
pub struct MoveOutcome {
    /// The new address of each instance that moves, by its old one. A new address may be another instance's old one,
    /// and may have another resource type.
    pub moved: BTreeMap<ResourceInstance, ResourceInstance>,
    pub blocked: BTreeSet<Blocked>,
}

/// A module, resource or instance that stays where it is, because its destination is occupied.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Blocked {
    pub actual: String,
    pub wanted: String,
}

impl MoveOutcome {
    /// Tells the user about the blocked moves, if there are any.
    pub fn warning(&self) -> Option<Diagnostic> {
        let lines = self.blocked.iter().map(|Blocked { actual, wanted }| format!("\n  - {actual} to {wanted}"));
        let detail = format!(
            "These moves were skipped, because the state already has objects at their destinations:{}\n\nWhat stays \
             at an address that is no longer declared is planned for destruction. To keep it, use \"state mv\" first.",
            lines.collect::<String>()
        );
        (!self.blocked.is_empty()).then(|| Diagnostic::warning("Some objects could not be moved", detail))
    }
}

impl Moves<'_> {
    /// Applies the written and the implied moves to the addresses of a state.
    pub fn apply<'s>(&self, instances: impl IntoIterator<Item = &'s ResourceInstance>) -> MoveOutcome {
        let instances: Vec<&ResourceInstance> = instances.into_iter().collect();
        let statements = [self.statements.clone(), self.implied(&instances)].concat();
        let mut outcome = MoveOutcome::default();
        if statements.is_empty() {
            return outcome;
        }

        let in_play: foldhash::HashSet<&Part> =
            statements.iter().flat_map(|each| [&each.from[0], &each.to[0]]).collect();
        let mut state = Tree::default();
        for (index, parts) in instances.iter().map(|instance| instance_parts(instance)).enumerate() {
            if in_play.contains(&parts[0]) {
                state.insert(&parts, index);
            }
        }
        for index in application_order(&statements) {
            apply_statement(&statements[index], &mut state, &mut outcome.blocked);
        }
        state.visit_items(&mut Vec::new(), &mut |parts, index| {
            if let (module, [Part::Resource(resource), Part::Key(key)]) = split_module(parts) {
                let new = resource.absolute(&module).instance(key.clone());
                outcome.moved.extend((new != *instances[index]).then(|| (instances[index].clone(), new)));
            }
        });
        outcome
    }
}

fn apply_statement(statement: &Statement, state: &mut Tree, blocked: &mut BTreeSet<Blocked>) {
    let mut sources = Vec::new();
    state.visit_along(&statement.from, &mut |path, _| {
        sources.extend((path.len() == statement.from.len()).then(|| path.to_vec()));
    });
    for from in sources {
        let to = [&from[..statement.base], &statement.to[statement.base..]].concat();
        if !statement.moves_modules() && state.get(&to).is_some() {
            blocked.insert(Blocked { actual: display(&from), wanted: display(&to) });
        } else if let Some(branch) = state.take(&from) {
            match statement.moves_modules() {
                true => move_modules(branch, &from, &to, state, blocked),
                false => *state.branch(&to) = branch,
            }
        }
    }
}

/// Each module instance in the branch moves by itself, with all of its own resources or none.
fn move_modules(branch: Tree, from: &[Part], to: &[Part], state: &mut Tree, blocked: &mut BTreeSet<Blocked>) {
    let is_resource = |part: &Part| matches!(part, Part::Resource(_));
    let (resources, modules): (Vec<_>, Vec<_>) = branch.children.into_iter().partition(|(part, _)| is_resource(part));
    if !resources.is_empty() {
        // A data source is read again in any case, so it is no reason to leave real objects to be destroyed.
        let is_managed = |part: &Part| matches!(part, Part::Resource(resource) if resource.mode == Mode::Managed);
        let is_occupied = state.get(to).is_some_and(|there| there.children.keys().any(is_managed));
        if is_occupied {
            blocked.insert(Blocked { actual: display(from), wanted: display(to) });
        }
        state.branch(if is_occupied { from } else { to }).children.extend(resources);
    }
    for (part, inner) in modules {
        let below = |path: &[Part]| [path, std::slice::from_ref(&part)].concat();
        move_modules(inner, &below(from), &below(to), state, blocked);
    }
}
