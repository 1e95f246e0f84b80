//! The dangers that lie between the plans of two roots.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use orogen_addr::{Mode, ResourceInstance};
use orogen_plan::{Action, Plan, PlanMode};
use orogen_provider::builtin::REMOTE_STATE_TYPE;
use orogen_state::{Object, State};
use orogen_syntax::{Diagnostic, Severity};
use orogen_value::{Str, Value, json};

use super::locked::LockedRoots;
use super::plan::PlannedRoots;
use super::schedule::locked;

/// The attributes by which other objects refer to one.
const IDENTIFIERS: [&str; 3] = ["id", "arn", "self_link"];
/// How many objects a warning lists.
const LISTED: usize = 5;

pub fn across_roots(locks: &LockedRoots, planned: &PlannedRoots) -> Vec<Diagnostic> {
    [deleted_while_held(locks, planned), left_behind(locks, planned)].concat()
}

/// Within one root, a dependent lets go of an object before that is deleted. Between two, upstream always goes first.
fn deleted_while_held(locks: &LockedRoots, planned: &PlannedRoots) -> Vec<Diagnostic> {
    let mut deleted: HashMap<Str, (usize, &ResourceInstance)> = HashMap::default();
    for (position, plan) in planned.each() {
        let mut exported = HashSet::default();
        locked(&locks.locks[position])
            .state()
            .outputs
            .values()
            .for_each(|output| add_strings(&output.value, &mut exported));
        for change in plan.changes.iter().filter(|change| change.action.deletes()) {
            let names = IDENTIFIERS.iter().filter_map(|name| change.before.get(name)?.as_str());
            deleted.extend(
                names.filter(|name| exported.contains(*name)).map(|name| (name.into(), (position, &change.addr))),
            );
        }
    }
    if deleted.is_empty() {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    for (position, plan) in planned.each() {
        let mut imported = strings_read_from_others(locked(&locks.locks[position]).state());
        // A unit's state does not say which outputs it took.
        for other in locks.members[position].entry.units_before.iter().flat_map(|name| locks.exchange.position(name)) {
            let lock = locked(&locks.locks[other]);
            lock.state().outputs.values().for_each(|output| add_strings(&output.value, &mut imported));
        }
        if imported.is_empty() {
            continue;
        }
        let mut held = BTreeMap::<usize, BTreeSet<_>>::new();
        // A destroy goes downstream first, so only what it spares holds anything.
        let is_destroy = plan.mode == PlanMode::Destroy;
        let is_gone = |addr: &ResourceInstance| is_destroy && !plan.changes_of(addr).is_empty();
        for (addr, _, instance) in
            plan.prior_state.instances().filter(|(addr, ..)| addr.mode() == Mode::Managed && !is_gone(addr))
        {
            let mut strings = HashSet::default();
            instance.objects().for_each(|(_, object)| add_strings_of(object, &mut strings));
            let found = strings.iter().filter(|text| imported.contains(*text)).filter_map(|text| deleted.get(text));
            for &(owner, object) in found.filter(|(owner, _)| *owner != position) {
                held.entry(owner).or_default().insert((object, addr.clone()));
            }
        }
        let name = |position: usize| locks.members[position].name();
        warnings.extend(held.iter().map(|(&owner, pairs)| report_held(name(owner), name(position), pairs, is_destroy)));
    }
    warnings
}

fn report_held(
    owner: &str,
    holder: &str,
    pairs: &BTreeSet<(&ResourceInstance, ResourceInstance)>,
    is_destroy: bool,
) -> Diagnostic {
    let mut detail = if is_destroy {
        format!("The destroy spares objects in {holder} that refer to these. Exclude them too.\n")
    } else {
        format!(
            "The root {owner} is applied before {holder}, so these objects are destroyed while others still refer to \
             them. If the service refuses that, first apply a change that lets go of them in {holder}.\n"
        )
    };
    for (object, user) in pairs.iter().take(LISTED) {
        detail += &format!("\n  {owner}:{object}, held by {holder}:{user}");
    }
    if pairs.len() > LISTED {
        detail += &format!("\n  and {} more", pairs.len() - LISTED);
    }
    let severity = if is_destroy { Severity::Error } else { Severity::Warning };
    Diagnostic::new(severity, "An object that another root still holds is destroyed", detail)
}

fn strings_read_from_others(state: &State) -> HashSet<Str> {
    let mut strings = HashSet::default();
    let reads = state.resources.iter().filter(|(addr, _)| addr.resource.type_name == REMOTE_STATE_TYPE);
    for (_, object) in reads.flat_map(|(_, resource)| resource.instances.values()).flat_map(|it| it.objects()) {
        add_strings_of(object, &mut strings);
    }
    strings
}

fn add_strings_of(object: &Object, strings: &mut HashSet<Str>) {
    json::decode_implied(&object.attributes).iter().for_each(|value| add_strings(value, strings));
}

fn add_strings(value: &Value, strings: &mut HashSet<Str>) {
    strings.extend(value.as_str().filter(|text| !text.is_empty()).map(Str::from));
    value.children().for_each(|child| add_strings(child, strings));
}

/// The roots that are not chosen, and that read an output that changes.
fn left_behind(locks: &LockedRoots, planned: &PlannedRoots) -> Vec<Diagnostic> {
    let changing = |plan: &Plan| -> BTreeSet<Str> {
        plan.outputs.iter().filter(|output| output.action != Action::NoOp).map(|output| output.name.clone()).collect()
    };
    let changing: HashMap<_, _> = planned.each().map(|(position, plan)| (position, changing(plan))).collect();
    let mut lines = BTreeSet::new();
    let mut unknown = Vec::new();
    for member in locks.roots.members.iter().filter(|member| !member.is_chosen()) {
        let reads = member.findings(false).map(|findings| &findings.reads[..]);
        let outline = member.outline().and_then(Result::ok);
        if outline.is_none() && !reads.is_ok_and(|reads| reads.iter().all(|read| read.state.is_some())) {
            unknown.push(member.name());
        }
        if let (Some(outline), Some(units)) = (outline, &locks.roots.units) {
            for (dir, read) in outline.unit.outputs_read.iter().filter(|(dir, _)| outline.after.contains(*dir)) {
                let owner = units.name_of(dir);
                let names =
                    locks.exchange.position(&owner).and_then(|owner| changing.get(&owner)).into_iter().flatten();
                let taken = names.filter(|name| read.contains(&None) || read.contains(&Some((*name).clone())));
                lines.extend(taken.map(|name| format!("\n  {} reads {owner}:output.{name}", member.name())));
            }
        }
        for read in reads.unwrap_or_default() {
            let Some(owner) = read.state.as_ref().and_then(|state| locks.exchange.owner(state)) else { continue };
            let names = changing.get(&owner).into_iter().flatten();
            let taken = names.filter(|name| read.outputs.as_ref().is_none_or(|taken| taken.contains(*name)));
            let verb = if read.outputs.is_some() { "reads" } else { "may read" };
            lines.extend(
                taken.map(|name| format!("\n  {} {verb} {}:output.{name}", member.name(), locks.members[owner].name())),
            );
        }
    }
    let mut warnings = Vec::new();
    if !lines.is_empty() {
        let detail = "This plan does not show what that does to them. Plan them too.\n";
        let lines: String = lines.into_iter().collect();
        warnings
            .push(Diagnostic::warning("Roots that are left out read outputs that change", format!("{detail}{lines}")));
    }
    if !unknown.is_empty() && changing.values().any(|names| !names.is_empty()) {
        let detail = format!("It is not known which states these read: {}.", unknown.join(", "));
        warnings.push(Diagnostic::warning("Roots that are left out may read outputs that change", detail));
    }
    warnings
}
