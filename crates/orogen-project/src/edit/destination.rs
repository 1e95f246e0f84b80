//! Keeps `state mv` out of the way of the `moved` blocks that are yet to be applied.

use std::collections::BTreeSet;

use orogen_addr::{ResourceInstance, Target};
use orogen_config::moves::{Moves, Stopped};
use orogen_state::State;

use crate::root::Root;

/// Where to put the objects so that a pending move takes them to `to`, if at `to` they would stop it. An error is a
/// clause that says why there is no such place.
pub fn destination_before(root: &Root, state: &State, from: &Target, to: &Target) -> Result<Option<Target>, String> {
    // A state may be edited while its configuration is broken, so whatever loads has to do.
    let Ok(modules) = root.installed_modules() else { return Ok(None) };
    let (config, _) = root.load_config(&modules, false);
    let Ok(moves) = Moves::new(&config) else { return Ok(None) };

    let (staying, arriving) = outcome(state, from, to)?;
    let Some(Stopped { old, new }) = moves.stopped_by(&staying, &arriving) else { return Ok(None) };
    let earlier = arriving.first().and_then(|first| {
        let before = moves.address_before(&staying, first).ok().filter(|before| before != first)?;
        enclosing(before, first, to)
    });
    let is_clear = |earlier: &Target| {
        earlier == from
            || outcome(state, from, earlier).is_ok_and(|(_, there)| moves.stopped_by(&staying, &there).is_none())
    };
    match earlier.filter(is_clear) {
        Some(earlier) => Ok(Some(earlier)),
        None => Err(format!(
            "{old} is yet to move to {new}. This would stop that, and the next plan would destroy {old}. Apply that \
             move first, or make it with state mv"
        )),
    }
}

/// The addresses that a move leaves as they are, and those that it fills.
fn outcome(
    state: &State,
    from: &Target,
    to: &Target,
) -> Result<(Vec<ResourceInstance>, Vec<ResourceInstance>), String> {
    let mut state = state.clone();
    let moved = state.take_for_move(from, to)?;
    let staying: BTreeSet<_> = state.instances().map(|(addr, ..)| addr).collect();
    state.finish_move(moved)?;
    let arriving = state.instances().map(|(addr, ..)| addr).filter(|addr| !staying.contains(addr)).collect();
    Ok((staying.into_iter().collect(), arriving))
}

/// What is to `before` as `target` is to `after`.
fn enclosing(before: ResourceInstance, after: &ResourceInstance, target: &Target) -> Option<Target> {
    Some(match target {
        Target::Instance(_) => Target::Instance(before),
        Target::Resource(_) => Target::Resource(before.resource),
        Target::Module(module) => {
            let below = after.module().steps().len().checked_sub(module.steps().len())?;
            let depth = before.module().steps().len().checked_sub(below).filter(|&depth| depth > 0)?;
            Target::Module(before.module().prefix(depth))
        }
    })
}
