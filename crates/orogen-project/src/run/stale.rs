//! Says what has happened to a state since a plan was saved.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{Mode, ResourceInstance};
use orogen_plan::{Origin, Plan};
use orogen_state::{InstanceState, Session, State};
use orogen_syntax::Diagnostics;

use crate::error::error;

const MAX_NAMED: usize = 20;

fn managed(state: &State) -> impl Iterator<Item = (ResourceInstance, &InstanceState)> {
    state.instances().filter(|(addr, ..)| addr.mode() == Mode::Managed).map(|(addr, _, instance)| (addr, instance))
}

fn checksum(instance: &InstanceState) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for (_, object) in instance.objects() {
        // The two dialects lay the same attributes out differently.
        object.attributes.split_ascii_whitespace().for_each(|word| hasher.update(word.as_bytes()));
        hasher.update(&[u8::from(object.tainted)]);
    }
    hasher.finalize()
}

/// What it takes to know the stored state from the plan's prior one. See [`Origin::stored_otherwise`].
pub fn stored_otherwise(stored: &State, prior: &State) -> Vec<(ResourceInstance, Option<u32>)> {
    let is_shared = |a: &InstanceState, b: &InstanceState| {
        a.objects().map(|(_, it)| Arc::as_ptr(it)).eq(b.objects().map(|(_, it)| Arc::as_ptr(it)))
    };
    let changed = managed(stored).filter(|(addr, old)| !prior.instance(addr).is_some_and(|new| is_shared(old, new)));
    let added = managed(prior).filter(|(addr, _)| stored.instance(addr).is_none());
    changed.map(|(addr, old)| (addr, Some(checksum(old)))).chain(added.map(|(addr, _)| (addr, None))).collect()
}

pub fn explain(plan: &Plan, origin: &Origin, session: &Session, program: &str) -> Diagnostics {
    let (then, now) = (&origin.state, session.stamp());
    let mut detail = String::from("The state has changed since the plan was made.");
    if then.lineage.is_some() && then.lineage != now.lineage {
        detail += if now.lineage.is_some() { " It has another lineage." } else { " It is gone." };
    } else if then.serial != now.serial {
        detail += &format!(" Its serial was {}, and is {}.", then.serial, now.serial);
    } else {
        detail += " Another run has left results in its journal.";
    }
    if let Some(otherwise) = &origin.stored_otherwise {
        let lines = differences(plan, otherwise, session.state());
        detail += if lines.is_empty() { " No managed object or output differs." } else { "\n" };
        lines.iter().take(MAX_NAMED).for_each(|line| detail += &format!("\n  - {line}"));
        if lines.len() > MAX_NAMED {
            detail += &format!("\n  - and {} more", lines.len() - MAX_NAMED);
        }
    }
    detail +=
        &format!("\n\nPlan again. \"{program} apply -same-as=FILE\" does, and applies if the changes are still these.");
    error("Saved plan is stale", detail)
}

fn differences(plan: &Plan, otherwise: &[(ResourceInstance, Option<u32>)], state: &State) -> Vec<String> {
    let mut then: BTreeMap<_, _> = managed(&plan.prior_state).map(|(addr, it)| (addr, Some(checksum(it)))).collect();
    then.extend(otherwise.iter().cloned());
    let mut lines = Vec::new();
    for (addr, instance) in managed(state) {
        let is_tainted = |it: &InstanceState| it.current.as_ref().is_some_and(|object| object.tainted);
        match then.remove(&addr).flatten() {
            None => lines.push(format!("{addr} was added")),
            Some(old) if old == checksum(instance) => {}
            Some(_) if is_tainted(instance) && !plan.prior_state.instance(&addr).is_some_and(is_tainted) => {
                lines.push(format!("{addr} was tainted"));
            }
            Some(_) => lines.push(format!("{addr} has changed")),
        }
    }
    lines.extend(then.iter().filter(|(_, old)| old.is_some()).map(|(addr, _)| format!("{addr} was removed")));
    let (old, new) = (&plan.prior_state.outputs, &state.outputs);
    let names = old.keys().chain(new.keys().filter(|name| !old.contains_key(*name)));
    lines
        .extend(names.filter(|name| old.get(*name) != new.get(*name)).map(|name| format!("output.{name} has changed")));
    lines
}
