//! Finds the objects that one root destroys only for another to create them.

use foldhash::{HashMap, HashSet};
use orogen_addr::Mode;
use orogen_plan::{Action, Cause, Change, Hint, Plans};

use super::likeness::Candidates;

/// Each hint, with the position of the root that destroys the object.
pub fn transfer_hints(plans: &Plans<'_>) -> Vec<(usize, Hint)> {
    let (mut candidates, mut owners) = (HashMap::<_, Candidates<'_>>::default(), HashMap::default());
    let mut creates = Vec::new();
    for (position, plan) in plans.all().enumerate() {
        let renamed = plan.hints.iter().flat_map(|hint| match hint {
            Hint::Rename { from, to } | Hint::Transfer { from, to, .. } => [from, to],
        });
        let renamed: HashSet<_> = renamed.collect();
        let managed = plan.changes.iter().filter(|change| change.addr.mode() == Mode::Managed);
        for change in managed.filter(|change| !renamed.contains(&change.addr)) {
            match (change.action, &change.causes[..]) {
                (Action::Delete, [Cause::NotConfigured { .. }]) if change.moved_from.is_none() => {
                    candidates.entry(change.addr.type_name()).or_default().changes.push(change);
                    owners.insert(std::ptr::from_ref(change), position);
                }
                (Action::Create, [Cause::NotInState, ..]) => creates.push((position, change)),
                _ => {}
            }
        }
    }
    // By removal: the one create that looks like it, or `None` if several do.
    let mut claims: HashMap<*const Change, Option<(&Change, usize, &Change)>> = HashMap::default();
    for (position, create) in creates {
        let (Some(candidates), Some(schema)) =
            (candidates.get_mut(create.addr.type_name()), plans.roots[position].plan.schema_of(create))
        else {
            continue;
        };
        if let Some(old) = candidates.find_as_planned(&schema.block, create) {
            claims.entry(old).and_modify(|only| *only = None).or_insert(Some((old, position, create)));
        }
    }
    let mut pairs: Vec<_> = claims.into_values().flatten().map(|it| (owners[&std::ptr::from_ref(it.0)], it)).collect();
    pairs.retain(|(owner, (_, position, _))| owner != position);
    pairs.sort_by_key(|(owner, (old, ..))| (*owner, &old.addr));
    let hint = |(owner, (old, position, new)): (usize, (&Change, usize, &Change))| {
        let (from_root, to_root) = (plans.roots[owner].name.into(), plans.roots[position].name.into());
        (owner, Hint::Transfer { from_root, from: old.addr.clone(), to_root, to: new.addr.clone() })
    };
    pairs.into_iter().map(hint).collect()
}
