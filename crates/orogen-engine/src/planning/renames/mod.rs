//! Finds the objects that a plan destroys at one address only to create them at another.

mod likeness;
mod namesakes;
mod replay;
mod transfers;

pub use namesakes::namesake_warnings;
pub use transfers::transfer_hints;

use foldhash::{HashMap, HashSet};
use orogen_addr::{InstanceKey, ModuleInstance, ProviderSource, ResourceInstance};
use orogen_plan::{Action, Cause, Change, Hint, Plan, Reason};
use orogen_state::State;
use orogen_value::Str;

use self::likeness::{Candidates, Fit, Kinship};
use crate::eval::Evaluation;
use crate::program::Program;

/// Each pass may settle a tie or a module, and so tell more of their dependents in the next.
const MAX_PASSES: usize = 4;

/// What two objects must share to be the same one. Another configuration of a provider may be another account.
type Family<'p> = (&'p Str, &'p ProviderSource, &'p Option<Str>, &'p InstanceKey);

fn family(change: &Change) -> Family<'_> {
    (change.addr.type_name(), &change.provider.source, &change.provider.alias, &change.provider_key)
}

struct Matching<'p> {
    candidates: HashMap<Family<'p>, Candidates<'p>>,
    /// The creates that may still be paired.
    open: HashMap<&'p ResourceInstance, &'p Change>,
    /// The removal that each create is paired with.
    pairs: HashMap<&'p ResourceInstance, &'p Change>,
    taken: HashSet<&'p ResourceInstance>,
}

/// For each removal, the creates that look like it.
type Claims<'p> = HashMap<&'p ResourceInstance, (&'p Change, Vec<(&'p ResourceInstance, Fit)>)>;

pub fn hints(eval: &Evaluation<'_>, stored: &State, plan: &Plan) -> Vec<Hint> {
    let mut candidates: HashMap<Family<'_>, Candidates<'_>> = HashMap::default();
    for change in plan.changes.iter().filter(|change| may_be_renamed(eval.program, change)) {
        let candidates = candidates.entry(family(change)).or_default();
        let drift = plan.drift.binary_search_by(|drift| drift.addr.cmp(&change.addr));
        candidates.changes.push(change);
        candidates.drifted.extend(drift.ok().map(|index| (change, &plan.drift[index].before)));
    }
    if candidates.is_empty() {
        return Vec::new();
    }
    let is_new = |change: &&Change| {
        matches!(change.causes[..], [Cause::NotInState, ..]) && candidates.contains_key(&family(change))
    };
    let creates: HashMap<_, _> = plan.changes.iter().filter(is_new).map(|change| (&change.addr, change)).collect();
    let mut matching =
        Matching { candidates, open: creates.clone(), pairs: HashMap::default(), taken: HashSet::default() };
    for _ in 0..MAX_PASSES {
        if matching.open.is_empty() {
            break;
        }
        let claims = claims(eval, stored, plan, &mut matching);
        // What depends on a create that lost its claim was judged on a false premise.
        if matching.close_contested(&claims) {
            continue;
        }
        claims.into_values().for_each(|(old, claimants)| matching.pair(claimants[0].0, old));
        if !pair_within_modules(eval, &mut matching, &creates) {
            break;
        }
    }
    let mut pairs: Vec<_> = matching.pairs.into_iter().map(|(new, old)| (&old.addr, new)).collect();
    pairs.sort();
    pairs.into_iter().map(|(from, to)| Hint::Rename { from: from.clone(), to: to.clone() }).collect()
}

/// A `removed` block has said what becomes of an object, and one that was moved by implication cannot move on.
fn may_be_renamed(program: &Program<'_>, change: &Change) -> bool {
    matches!(change.causes[..], [Cause::NotConfigured { .. }])
        && (change.moved_from.is_none() || change.reason == Some(Reason::DeleteBecauseNoMoveTarget))
        && program.removals.lookup(&change.addr.config()).is_none()
}

fn claims<'p>(eval: &Evaluation<'_>, stored: &State, plan: &'p Plan, matching: &mut Matching<'p>) -> Claims<'p> {
    let mut claims = Claims::default();
    replay::replay(eval, stored, &mut |instance, config| {
        let change = plan.changes_of(&instance.addr).first().filter(|change| change.deposed.is_none())?;
        if change.action != Action::Create {
            return Some(change.before.clone());
        }
        if !matching.open.contains_key(&change.addr) {
            return matching.pairs.get(&change.addr).map(|old| old.before.clone());
        }
        let old = matching.candidates.get_mut(&family(change))?.find(instance.schema(), change, &config()?);
        let (old, fit) = old.filter(|(old, _)| !matching.taken.contains(&old.addr))?;
        claims.entry(&old.addr).or_insert((old, Vec::new())).1.push((&change.addr, fit));
        Some(old.before.clone())
    });
    claims
}

/// Where the pairs show that a module instance is gone to one other address, the rest of its objects go with it,
/// even if their arguments differ or are unknown. True if that pairs any.
fn pair_within_modules<'p>(
    eval: &Evaluation<'_>,
    matching: &mut Matching<'p>,
    creates: &HashMap<&'p ResourceInstance, &'p Change>,
) -> bool {
    let mut destinations: HashMap<ModuleInstance, Option<ModuleInstance>> = HashMap::default();
    for (new, old) in matching.pairs.iter().filter(|(new, old)| new.resource.resource == old.addr.resource.resource) {
        let (mut from, mut to) = (Some(old.addr.module().clone()), Some(new.module().clone()));
        while let Some((old, new)) = from.take().zip(to.take()).filter(|(old, _)| eval.find_frame(old).is_err()) {
            if old.steps().last() == new.steps().last() {
                (from, to) = (old.parent(), new.parent());
            }
            let known = destinations.entry(old).or_insert_with(|| Some(new.clone()));
            known.take_if(|known| *known != new);
        }
    }
    let counterpart = |old: &'p Change| {
        let module = old.addr.module();
        let (outer, destination) = std::iter::successors(Some(module.clone()), ModuleInstance::parent)
            .find_map(|outer| Some((outer.steps().len(), destinations.get(&outer)?)))?;
        let module = destination.as_ref()?.join(&module.steps()[outer..].iter().cloned().collect());
        let new = creates.get(&old.addr.resource.resource.absolute(&module).instance(old.addr.key.clone()))?;
        (family(new) == family(old)).then_some((&new.addr, old))
    };
    let left = matching.candidates.values().flat_map(|candidates| candidates.changes.iter().copied());
    let mut found: HashMap<_, Option<&Change>> = HashMap::default();
    for (new, old) in left.filter(|old| !matching.taken.contains(&old.addr)).filter_map(counterpart) {
        found.entry(new).and_modify(|only| *only = None).or_insert(Some(old));
    }
    found.retain(|new, old| old.is_some() && !matching.pairs.contains_key(new));
    found.iter().for_each(|(new, old)| old.iter().for_each(|old| matching.pair(new, old)));
    !found.is_empty()
}

impl<'p> Matching<'p> {
    fn pair(&mut self, new: &'p ResourceInstance, old: &'p Change) {
        self.open.remove(new);
        self.pairs.insert(new, old);
        self.taken.insert(&old.addr);
    }

    /// Rules out the creates that share a claim, except one that is closer than the others'. True if any do.
    fn close_contested(&mut self, claims: &Claims<'p>) -> bool {
        let before = self.open.len();
        for (old, claimants) in claims.values().filter(|(_, claimants)| claimants.len() > 1) {
            let mut ranked: Vec<_> =
                claimants.iter().map(|&(new, fit)| ((fit, Kinship::between(&old.addr, new)), new)).collect();
            ranked.sort_by_key(|(closeness, _)| *closeness);
            let winners = usize::from(ranked[0].0 < ranked[1].0);
            ranked[winners..].iter().for_each(|(_, loser)| _ = self.open.remove(loser));
        }
        self.open.len() < before
    }
}
